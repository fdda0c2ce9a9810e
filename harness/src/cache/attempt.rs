//! One try at building a cache entry. Unless it is kept, its folder and processes are removed, even after SIGKILL.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::os::watchdog::{DisposableFolder, Ending, FOLDER_PREFIX, Input, Supervised};

const OUTPUT_KEPT: u64 = 16 * 1024;
const LINES_SHOWN: usize = 30;

pub struct Attempt {
    folder: DisposableFolder,
    label: String,
}

impl Attempt {
    /// Creates a folder in `parent`, with `key` in its name. `label` starts each line of progress.
    pub(super) fn start(parent: &Path, key: &str, label: &str) -> Result<Self> {
        let name = format!("{FOLDER_PREFIX}{key}.{:08x}", rand::random::<u32>());
        let folder = DisposableFolder::watch(parent.join(name))?;
        fs::create_dir(folder.path())?;
        Ok(Self { folder, label: label.to_owned() })
    }

    pub fn dir(&self) -> &Path {
        self.folder.path()
    }

    pub fn announce(&self, what: &str) {
        eprintln!("{}: {what}", self.label);
    }

    /// Runs a command in the folder, and returns the end of its output, as an error does too. The command has no
    /// input and no terminal, so a prompt for a password fails and does not hang.
    pub fn run(&mut self, command: &mut Command) -> Result<String> {
        self.supervise(command, Input::Closed)
    }

    pub fn run_with_input(&mut self, command: &mut Command, input: &[u8]) -> Result<String> {
        let mut file = tempfile::NamedTempFile::new_in(self.dir())?;
        file.write_all(input)?;
        self.supervise(command, Input::File(file.path()))
    }

    pub(super) fn keep(mut self) -> PathBuf {
        self.folder.keep();
        self.dir().to_owned()
    }

    fn supervise(&self, command: &Command, input: Input) -> Result<String> {
        let mut output = tempfile::tempfile_in(self.dir())?;
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let mut watched = Supervised::command(words, input)?;
        watched.current_dir(self.dir()).stdout(output.try_clone()?).envs(std::env::vars_os());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => watched.env(name, value),
                None => watched.env_remove(name),
            };
        }
        let program = command.get_program().display();
        let (_running, report) =
            Supervised::spawn(watched, &self.folder).with_context(|| format!("cannot start `{program}`"))?;
        let (ending, text) = (report.wait(), read_end(&mut output)?);
        match ending {
            Ending::Code(0) => Ok(text),
            Ending::NotStarted(cause) => {
                bail!("cannot start `{program}` (install it, or correct its path): {cause}")
            }
            _ => {
                let lines: Vec<_> = text.lines().collect();
                let end = lines.iter().skip(lines.len().saturating_sub(LINES_SHOWN));
                bail!(
                    "`{program}` {ending}{}",
                    String::from_iter(end.map(|line| format!(
                        "
  | {line}"
                    )))
                )
            }
        }
    }
}

fn read_end(file: &mut File) -> std::io::Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_KEPT)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
