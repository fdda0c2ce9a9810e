//! Starts a command under a watchdog, and stops it with all that it started.

use std::ffi::OsStr;
use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};

use anyhow::Result;

use super::{DisposableFolder, Ending, Input, watchdog_command};

/// Dropping it stops the command.
pub struct Supervised {
    watchdog: Child,
    lifeline: UnixStream,
}

/// Tells how a supervised command ended.
pub struct EndingReport(UnixStream);

impl Supervised {
    /// The command for [`Supervised::spawn`]. Give it a folder, an environment (it starts with none) and a standard
    /// output, which also takes the standard error of `words`.
    pub fn command(words: impl IntoIterator<Item = impl AsRef<OsStr>>, input: Input) -> Result<Command> {
        let mut command = watchdog_command()?;
        match input {
            Input::Closed => &mut command,
            Input::Open => command.arg("--open-input"),
            Input::File(path) => command.arg("--input").arg(path),
            Input::Socket(path) => command.arg("--stdio").arg(path),
        };
        command.arg("--").args(words);
        Ok(command)
    }

    /// If hostproof is killed, `folder` is removed only once the command and all that it started are gone.
    pub fn spawn(mut command: Command, folder: &DisposableFolder) -> io::Result<(Self, EndingReport)> {
        let (lifeline, watchdogs_end) = UnixStream::pair()?;
        let report = EndingReport(lifeline.try_clone()?);
        let watchdog = command.stdin(OwnedFd::from(watchdogs_end)).stderr(folder.lifeline()?).spawn()?;
        Ok((Self { watchdog, lifeline }, report))
    }

    /// Returns once the command and all that it started are gone.
    pub fn stop(&mut self) {
        let _ = self.lifeline.shutdown(Shutdown::Write);
        let _ = self.watchdog.wait();
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        self.stop();
    }
}

impl EndingReport {
    /// Blocks until the command and all that it started are gone.
    pub fn wait(self) -> Ending {
        serde_json::from_reader(self.0).unwrap_or(Ending::Stopped)
    }
}
