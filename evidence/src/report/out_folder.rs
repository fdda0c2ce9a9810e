//! Takes an `--out` folder for one command, without ever harming what someone else put there.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

/// Marks a folder as ours. It is locked for as long as a command writes there.
pub const MARKER: &str = ".hostproof-out";

/// Starts the name of a file that is still being written. Only a command that is killed leaves one behind.
const DRAFT: &str = ".hostproof-draft-";

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("{0} is not empty, and hostproof did not write it; give --out a new or empty folder")]
    Foreign(PathBuf),
    #[error(
        "a run must write {0}, but something else is there already; move it, or give --out another folder"
    )]
    InTheWay(PathBuf),
    #[error("{0} is not a folder; give --out a new or empty folder")]
    NotAFolder(PathBuf),
    #[error("another hostproof is writing to {0}; wait for it, or give --out another folder")]
    Busy(PathBuf),
    #[error("cannot write to {0}: {1}; give --out a folder that you can write to")]
    Unwritable(PathBuf, io::Error),
}

pub struct OutFolder {
    path: PathBuf,
    _lock: File,
}

impl OutFolder {
    /// Creates or takes over `path`, and removes the entries named in `replaced` that an earlier command left.
    pub fn claim(path: &Path, replaced: &[&str]) -> Result<Self, FolderError> {
        let unwritable = |error| FolderError::Unwritable(path.into(), error);
        if path.exists() && !path.is_dir() {
            return Err(FolderError::NotAFolder(path.into()));
        }
        fs::create_dir_all(path).map_err(unwritable)?;
        let marker = path.join(MARKER);
        // In this order, a rival that has just made the marker is found busy, not foreign.
        if fs::read_dir(path).map_err(unwritable)?.next().is_some() && !marker.is_file() {
            return Err(FolderError::Foreign(path.into()));
        }
        let lock = File::options().create(true).append(true).open(marker).map_err(unwritable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => FolderError::Busy(path.into()),
            TryLockError::Error(error) => unwritable(error),
        })?;
        let entries = fs::read_dir(path).map_err(unwritable)?.flatten();
        let drafts = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT));
        for stale in replaced.iter().map(|name| path.join(name)).chain(drafts.map(|draft| draft.path())) {
            remove(&stale).map_err(unwritable)?;
        }
        Ok(Self { path: std::path::absolute(path).map_err(unwritable)?, _lock: lock })
    }

    /// Whether a command of hostproof has written to this folder.
    pub fn is_ours(path: &Path) -> bool {
        path.join(MARKER).is_file()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> anyhow::Result<()> {
        let path = self.path.join(name);
        write_whole(&path, contents.as_ref()).with_context(|| {
            format!("cannot write {}; check the disk's space and permissions", path.display())
        })
    }
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

/// Replaces a file in one step, so that a kill, a full disk or a power cut leaves either the old file or the new.
pub fn write_whole(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // Opened like any other file, since a temporary one would be private to its owner.
    let mut draft = tempfile::Builder::new().prefix(DRAFT).make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file_mut().write_all(contents)?;
    // Some file systems report a full disk only now.
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    // The file is whole either way, and not every file system can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}
