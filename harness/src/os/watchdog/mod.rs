//! Helper processes that clean up, even when hostproof is killed.
//!
//! A watchdog is this binary again, in a session of its own. Its standard input is a *lifeline*: hostproof holds the
//! other end, and the kernel closes that end however hostproof exits. One watchdog supervises each command, and one
//! more waits to remove each disposable folder.

mod folder;
mod helper;
mod supervised;
mod tree;

use std::fmt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::folder::DisposableFolder;
pub use self::helper::{remove_afterwards, supervise};
pub use self::supervised::{EndingReport, Supervised};
use super::own_binary;

/// A watchdog removes no folder whose name lacks this prefix.
pub const FOLDER_PREFIX: &str = "hostproof-";

/// The standard input of a supervised command.
#[derive(Debug, Clone, Copy)]
pub enum Input<'a> {
    Closed,
    /// Open, and never written to. Some servers exit when their input closes.
    Open,
    File(&'a Path),
    /// The standard input, and then the standard output, connect to this Unix socket.
    Socket(&'a Path),
}

/// How a supervised command ended. The watchdog sends it back up the lifeline.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Ending {
    Code(i32),
    Signal(String),
    NotStarted(String),
    Stopped,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(name) => write!(f, "was killed by {name}"),
            Self::NotStarted(cause) => write!(f, "could not start: {cause}"),
            Self::Stopped => write!(f, "was stopped"),
        }
    }
}

/// The command that starts a watchdog. Its environment is empty, and it has no terminal, so Ctrl-C does not reach it.
fn watchdog_command() -> Result<Command> {
    let mut command = Command::new(own_binary()?);
    command.arg("watchdog").env_clear();
    // SAFETY: setsid is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
    Ok(command)
}
