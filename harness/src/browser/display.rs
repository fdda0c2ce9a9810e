//! An X display, for browsers and applications that cannot run without one.

use std::collections::BTreeMap;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use super::capabilities::{HEIGHT, WIDTH};
use super::programs;
use crate::rig::{Launch, Process, Workspace};
use crate::wait::Wait;

const START_LIMIT: Duration = Duration::from_secs(30);

/// Dropping it ends the Xvfb that it started, if any.
pub struct Display {
    name: String,
    authority: Option<String>,
    _xvfb: Option<Process>,
}

impl Display {
    /// The user's display if it is usable, or else an Xvfb.
    pub async fn start(workspace: &Workspace) -> Result<Self> {
        match Self::of_user() {
            Some(display) => Ok(display),
            None => Self::start_xvfb(workspace).await,
        }
    }

    /// The value for `DISPLAY`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The variables that a program needs to use it: `DISPLAY`, and `XAUTHORITY` for the user's own.
    pub fn env(&self) -> BTreeMap<String, String> {
        let authority = self.authority.clone().map(|path| ("XAUTHORITY".into(), path));
        [("DISPLAY".into(), self.name.clone())]
            .into_iter()
            .filter(|_| !self.name.is_empty())
            .chain(authority)
            .collect()
    }

    pub(super) fn of_user() -> Option<Self> {
        if crate::os::IS_MACOS {
            // Windows there need no X display.
            return Some(Self { name: String::new(), authority: None, _xvfb: None });
        }
        let name = std::env::var("DISPLAY").ok()?;
        // Only the socket file can be reached from inside a network namespace.
        let number = name.strip_prefix(':')?.split('.').next()?;
        UnixStream::connect(format!("/tmp/.X11-unix/X{number}")).ok()?;
        let in_home = || std::env::var("HOME").ok().map(|home| format!("{home}/.Xauthority"));
        let authority =
            std::env::var("XAUTHORITY").ok().or_else(in_home).filter(|path| Path::new(path).exists());
        Some(Self { name, authority, _xvfb: None })
    }

    pub(super) async fn start_xvfb(workspace: &Workspace) -> Result<Self> {
        let screen = format!("{WIDTH}x{HEIGHT}x24");
        // It picks a free number and prints it. With only an abstract socket, even a kill leaves no file behind.
        let flags =
            ["-displayfd", "1", "-screen", "0", &screen, "-nolisten", "tcp", "-nolisten", "unix", "-noreset"];
        let mut command = vec![programs::xvfb()?.to_string_lossy().into_owned()];
        command.extend(flags.map(String::from));
        let xvfb = Process::spawn(workspace, Launch { name: "xvfb".into(), command, ..Launch::default() })?;
        let wait = Wait::up_to(START_LIMIT);
        loop {
            if let Some(number) = xvfb.output().lines().find_map(|line| line.parse::<u16>().ok()) {
                return Ok(Self { name: format!(":{number}"), authority: None, _xvfb: Some(xvfb) });
            }
            if xvfb.exited().is_some() || !wait.again().await {
                bail!(
                    "Xvfb did not start. Set DISPLAY to a working display instead. Its log ends:\n{}",
                    xvfb.tail()
                );
            }
        }
    }
}
