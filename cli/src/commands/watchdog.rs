use std::ffi::OsString;
use std::path::PathBuf;

use hostproof_harness::os::watchdog::{self, Input};

use crate::exit::{Exit, Failure, Outcome};

/// Clean up once standard input closes (hostproof starts this itself)
#[derive(clap::Args)]
#[command(hide = true, after_help = "Example:\n  hostproof watchdog -- my-host --port 3000")]
pub struct Args {
    /// The disposable folder to remove
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    remove: Option<PathBuf>,
    /// Keep the command's standard input open
    #[arg(long)]
    open_input: bool,
    /// Give this file to the command as its standard input
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Connect the command's standard input, and then its output, to this socket
    #[arg(long, value_name = "SOCKET")]
    stdio: Option<PathBuf>,
    /// The command to run, and to end with all that it started
    #[arg(last = true, required_unless_present = "remove")]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Outcome {
        match &self.remove {
            Some(folder) => watchdog::remove_afterwards(folder).map_err(Failure::bad_input)?,
            None => watchdog::supervise(&self.command, self.input())?,
        }
        Ok(Exit::AsExpected)
    }

    fn input(&self) -> Input<'_> {
        match (&self.stdio, &self.input) {
            (Some(socket), _) => Input::Socket(socket),
            (None, Some(file)) => Input::File(file),
            (None, None) if self.open_input => Input::Open,
            (None, None) => Input::Closed,
        }
    }
}
