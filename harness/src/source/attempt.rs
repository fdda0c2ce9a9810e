//! One try at building a cache entry. Unless it is kept, its folder and processes go, even after SIGKILL.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, setsid};

/// Reads the running process group, line by line, until its input closes: that is, until we finish or die.
const KEEPER: &str = r#"while read -r line; do last=$line; done; [ "$last" = keep ] && exit
[ -z "$last" ] || kill -s KILL -- "-$last"; rm -rf -- "$1" || { sleep 1; chmod -R u+w "$1"; rm -rf -- "$1"; }"#;

const OUTPUT_KEPT: u64 = 16 * 1024;
const LINES_SHOWN: usize = 30;

pub struct Attempt {
    dir: PathBuf,
    label: String,
    keeper: Child,
}

impl Attempt {
    pub fn start(dir: PathBuf, label: &str) -> Result<Self> {
        let keeper = Command::new("/bin/sh")
            .args(["-c", KEEPER, "hostproof-keeper"])
            .arg(&dir)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let attempt = Self { dir, label: label.to_owned(), keeper };
        fs::create_dir(&attempt.dir)?;
        Ok(attempt)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn announce(&self, what: &str) {
        eprintln!("{}: {what}", self.label);
    }

    /// Runs a command in the folder, with no input and no terminal. An error holds the end of its output.
    pub fn run(&mut self, command: &mut Command) -> Result<String> {
        self.run_with_input(command, Stdio::null())
    }

    pub fn run_with_input(&mut self, command: &mut Command, input: impl Into<Stdio>) -> Result<String> {
        let mut output = tempfile::tempfile_in(&self.dir)?;
        command.current_dir(&self.dir).stdin(input).stdout(output.try_clone()?).stderr(output.try_clone()?);
        // SAFETY: setsid is async-signal-safe. Without a terminal, a prompt for a password fails rather than hangs.
        unsafe { command.pre_exec(|| setsid().map(drop).map_err(Into::into)) };
        let program = command.get_program().display().to_string();
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot start `{program}` (install it, or correct its path)"))?;
        self.tell_keeper(&child.id().to_string())?;
        let status = child.wait()?;
        // Whatever it left running could go on writing into the finished entry.
        let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
        self.tell_keeper("")?;

        let text = read_end(&mut output)?;
        if !status.success() {
            let lines: Vec<_> = text.lines().collect();
            let end = lines.iter().skip(lines.len().saturating_sub(LINES_SHOWN));
            bail!(
                "`{program}` ended with {status}{}",
                end.map(|line| format!("\n  | {line}")).collect::<String>()
            );
        }
        Ok(text)
    }

    pub fn keep(mut self) -> Result<PathBuf> {
        self.tell_keeper("keep")?;
        Ok(self.dir.clone())
    }

    fn tell_keeper(&mut self, line: &str) -> Result<()> {
        let pipe = self.keeper.stdin.as_mut().context("the clean-up process has no input")?;
        pipe.write_all(format!("{line}\n").as_bytes()).context("the clean-up process is gone")
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.keeper.wait();
    }
}

fn read_end(file: &mut File) -> std::io::Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_KEPT)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
