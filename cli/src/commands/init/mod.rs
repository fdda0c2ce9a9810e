//! `hostproof init`: a profile to start from, and its schema.

mod project;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::anyhow;

use self::project::{Project, starter};
use crate::exit::{Exit, Failure, Outcome};
use crate::host_args::quoted;

const SCHEMA_FILE: &str = "hostproof.schema.json";

/// Write a commented profile to start from, fitted to the project's package.json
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
        let project = Project::around(path.parent().unwrap_or(Path::new(""))).map_err(Failure::bad_input)?;
        let created = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(&path));
        let mut file = created.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                Failure::bad_input(anyhow!("{name} exists already: name another file"))
            }
            _ => Failure::bad_input(anyhow!("cannot write {name}: {error}")),
        })?;
        file.write_all(starter(project.as_ref(), SCHEMA_FILE).as_bytes())?;
        match File::create_new(path.with_file_name(SCHEMA_FILE)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            schema => writeln!(schema?, "{:#}", hostproof_harness::profile::schema())?,
        }
        let basis = if project.is_some() { ", from package.json" } else { "" };
        let host = quoted(&[name.to_string()]);
        writeln!(
            std::io::stdout(),
            "Wrote {name}{basis}. Edit the lines marked CHANGE, then run:\n  hostproof doctor --host {host}\n  \
             hostproof run --host {host} --strict\n\
             With --strict, the run is also red if a security check fails, or if the profile leaves a must or a \
             security check untried.\nA denial is tried only once the profile has `approve` and `deny` steps."
        )?;
        Ok(Exit::AsExpected)
    }
}
