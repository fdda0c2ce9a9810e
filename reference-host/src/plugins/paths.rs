//! Paths that must stay inside a package, and the folders for its data.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};

/// Only the file system can tell where a path leads, since any part of it may be a link.
pub(super) fn resolve_within(root: &Path, path: &Path) -> Result<PathBuf> {
    let resolved =
        root.join(path).canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
    ensure!(resolved.starts_with(root), "{} leads outside {}", path.display(), root.display());
    Ok(resolved)
}

pub(super) fn create(folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    folder.canonicalize()
}
