//! A folder that is removed however hostproof exits.

use std::io::{self, PipeWriter};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use anyhow::{Context, Result};

use super::watchdog_command;
use crate::os::files::remove_tree;

/// Dropping it removes the folder. If this process dies first, a watchdog does so.
pub struct DisposableFolder {
    path: PathBuf,
    /// `None` once the folder is to be kept.
    remover: Option<Remover>,
}

impl DisposableFolder {
    /// The name must start with [`super::FOLDER_PREFIX`]. Create the folder afterwards, so that it is always watched.
    pub fn watch(path: PathBuf) -> Result<Self> {
        Ok(Self { remover: Some(Remover::start(&path)?), path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Leaves the folder in place after all.
    pub fn keep(&mut self) {
        self.remover = None;
    }

    /// The watchdog leaves the folder in place for as long as any process holds this open.
    pub(super) fn lifeline(&self) -> io::Result<Stdio> {
        match &self.remover {
            Some(remover) => remover.lifeline.try_clone().map(Stdio::from),
            None => Ok(Stdio::null()),
        }
    }
}

impl Drop for DisposableFolder {
    fn drop(&mut self) {
        if self.remover.is_some()
            && let Err(error) = remove_tree(&self.path)
        {
            eprintln!("warning: cannot remove {}: {error}", self.path.display());
        }
    }
}

/// The watchdog that removes the folder if this process dies. Dropping it ends that watchdog.
struct Remover {
    watchdog: Child,
    lifeline: PipeWriter,
}

impl Remover {
    fn start(folder: &Path) -> Result<Self> {
        let (input, lifeline) = io::pipe().context("cannot open a pipe")?;
        let mut command = watchdog_command()?;
        command.arg("--remove").arg(folder).stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
        let watchdog =
            command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { watchdog, lifeline })
    }
}

impl Drop for Remover {
    fn drop(&mut self) {
        let _ = self.watchdog.kill();
        let _ = self.watchdog.wait();
    }
}
