//! The path of the `hostproof` binary, which runs again as a watchdog, a relay and the reference host.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};

/// Asked once, because the kernel's answer changes when the file is replaced during a run.
static BINARY: OnceLock<Option<PathBuf>> = OnceLock::new();

pub fn own_binary() -> Result<&'static Path> {
    let binary = BINARY.get_or_init(|| std::env::current_exe().ok());
    binary.as_deref().context("cannot find hostproof's own binary; check that /proc is mounted")
}

/// For a program other than `hostproof` that uses the harness, such as a test. Call it before anything starts.
pub fn set_own_binary(path: impl Into<PathBuf>) {
    BINARY.get_or_init(|| Some(path.into()));
}
