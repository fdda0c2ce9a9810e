//! File modes, symbolic links, and the removal of folders.

use std::fs::{self, Metadata, Permissions};
use std::io;
pub use std::os::unix::fs::symlink;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use nix::unistd::{AccessFlags, access};
use tempfile::TempDir;

const OWNER_ONLY: u32 = 0o700;

pub fn is_executable(file: &Metadata) -> bool {
    file.permissions().mode() & 0o100 != 0
}

pub fn set_executable(file: &Path, executable: bool) -> io::Result<()> {
    fs::set_permissions(file, Permissions::from_mode(if executable { 0o755 } else { 0o644 }))
}

pub fn is_writable_folder(path: &Path) -> bool {
    path.is_dir() && access(path, AccessFlags::W_OK | AccessFlags::X_OK).is_ok()
}

/// Makes folders that no other user can open.
pub fn private_folders() -> fs::DirBuilder {
    let mut builder = fs::DirBuilder::new();
    builder.mode(OWNER_ONLY);
    builder
}

/// A temporary folder that no other user can open.
pub fn private_temporary_folder(prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(OWNER_ONLY)).tempdir()
}

/// Removes a folder, including the read-only folders that some package caches make.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            make_writable(folder);
            fs::remove_dir_all(folder)
        }
        _ => Ok(()),
    }
}

fn make_writable(path: &Path) {
    if fs::symlink_metadata(path).is_ok_and(|found| found.is_dir()) {
        let _ = fs::set_permissions(path, Permissions::from_mode(OWNER_ONLY));
        fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| make_writable(&entry.path()));
    }
}
