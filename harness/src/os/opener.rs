//! Stands in for the system's way to open a link, so that a desktop host's links are seen and no browser starts.
//!
//! On Linux, applications run `xdg-open`. On macOS they call the system directly, and nothing is seen.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::sys::stat::Mode;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio_util::task::AbortOnDropHandle;

const PROGRAMS: [&str; 4] = ["xdg-open", "xdg-email", "sensible-browser", "x-www-browser"];
const SCRIPT: &str = "#!/bin/sh\nprintf '%s\\0' \"$1\" >\"${0%/*}/links\"\n";

pub struct Opener {
    folder: PathBuf,
    /// Without a writer of our own, the pipe would end with the first link.
    _writer: pipe::Sender,
    _listening: AbortOnDropHandle<()>,
}

impl Opener {
    pub fn install(folder: PathBuf, witness: impl Fn(&str) + Send + 'static) -> Result<Self> {
        fs::create_dir(&folder)?;
        for program in PROGRAMS.map(|name| folder.join(name)) {
            fs::write(&program, SCRIPT)?;
            fs::set_permissions(&program, fs::Permissions::from_mode(0o700))?;
        }
        let links = folder.join("links");
        nix::unistd::mkfifo(&links, Mode::S_IRUSR | Mode::S_IWUSR)?;
        let mut reader = BufReader::new(pipe::OpenOptions::new().open_receiver(&links)?).split(0);
        let writer = pipe::OpenOptions::new().open_sender(&links)?;
        let listening = tokio::spawn(async move {
            while let Ok(Some(link)) = reader.next_segment().await {
                witness(&String::from_utf8_lossy(&link));
            }
        });
        Ok(Self { folder, _writer: writer, _listening: AbortOnDropHandle::new(listening) })
    }

    /// To be put first on the host's PATH.
    pub fn folder(&self) -> &Path {
        &self.folder
    }
}
