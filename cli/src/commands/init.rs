use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::anyhow;

use crate::exit::{Exit, Failure, Outcome};
use crate::host_args::quoted;

const STARTER: &str = include_str!("init.toml");

/// Write a commented profile to start from
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hostproof init hosts/my-host.toml")]
pub struct Args {
    /// Where to write it. An existing file is never replaced
    #[arg(default_value = "hostproof.toml")]
    file: PathBuf,
}

impl Args {
    pub fn run(self) -> Outcome {
        let path = if self.file.is_dir() { self.file.join("profile.toml") } else { self.file };
        let name = path.display();
        let created = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(&path));
        let mut file = created.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                Failure::bad_input(anyhow!("{name} exists already: name another file"))
            }
            _ => Failure::bad_input(anyhow!("cannot write {name}: {error}")),
        })?;
        file.write_all(STARTER.as_bytes())?;
        let host = quoted(&[name.to_string()]);
        writeln!(
            std::io::stdout(),
            "Wrote {name}. Edit the lines marked CHANGE, then run:\n  hostproof doctor --host {host}\n  \
             hostproof run --host {host} --strict\n\
             With --strict, the run is also red if a security check fails, or if the profile leaves a must or a \
             security check untried.\nA denial is tried only once the profile has `approve` and `deny` steps."
        )?;
        Ok(Exit::AsExpected)
    }
}
