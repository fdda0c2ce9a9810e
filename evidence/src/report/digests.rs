//! digests.json: the SHA-256 of every file in a run's folder, from which a later change shows.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::FORMAT;
use super::out_folder::MARKER;
use super::read::{Versioned, check_format, read_inside};
use crate::text;

pub const DIGESTS: &str = "digests.json";

/// In place of the digest of a link or a pipe, which is never opened.
const NOT_PLAIN: &str = "not a plain file";

#[derive(Serialize, Deserialize)]
struct Digests {
    format: u32,
    /// By path within the folder.
    sha256: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Change {
    Edited,
    Missing,
    Added,
}

/// How a folder compares with its digests.
pub struct Comparison {
    /// How many files the digests list.
    pub files: usize,
    pub changes: BTreeMap<String, Change>,
}

impl Change {
    pub fn describe(self, file: &str) -> String {
        let what = match self {
            Self::Edited => "was edited after the run",
            Self::Missing => "is missing",
            Self::Added => "was added after the run",
        };
        format!("{} {what}", text::line(file))
    }
}

pub(super) fn render(folder: &Path) -> Result<String> {
    Ok(serde_json::to_string_pretty(&Digests { format: FORMAT, sha256: measure(folder)? })? + "\n")
}

/// `None` if the folder has no digests. The paths that they list are only compared, and never opened.
pub fn compare(folder: &Path) -> Result<Option<Comparison>> {
    let path = folder.join(DIGESTS);
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    let json = read_inside(folder, DIGESTS).unwrap_or_default();
    if let Ok(Versioned { format }) = serde_json::from_slice(&json) {
        check_format(&path, format)?;
    }
    let Ok(Digests { sha256: listed, .. }) = serde_json::from_slice(&json) else {
        return Ok(Some(Comparison { files: 0, changes: [(DIGESTS.into(), Change::Edited)].into() }));
    };
    let (mut found, mut changes) = (measure(folder)?, BTreeMap::new());
    for (file, digest) in &listed {
        match found.remove(file) {
            Some(now) if now == *digest => None,
            Some(_) => changes.insert(file.clone(), Change::Edited),
            None => changes.insert(file.clone(), Change::Missing),
        };
    }
    changes.extend(found.into_keys().map(|file| (file, Change::Added)));
    Ok(Some(Comparison { files: listed.len(), changes }))
}

fn measure(folder: &Path) -> Result<BTreeMap<String, String>> {
    let mut digests = BTreeMap::new();
    for entry in WalkDir::new(folder).min_depth(1) {
        let entry = entry.with_context(|| format!("cannot read all of {}", folder.display()))?;
        let within = entry.path().strip_prefix(folder)?.as_os_str();
        // The marker is left out because CI servers drop hidden files from what they store.
        if entry.file_type().is_dir() || within == DIGESTS || within == MARKER {
            continue;
        }
        let digest = match entry.file_type().is_file() {
            true => {
                sha256(entry.path()).with_context(|| format!("cannot read {}", entry.path().display()))?
            }
            false => NOT_PLAIN.into(),
        };
        let escaped = || within.as_encoded_bytes().escape_ascii().to_string();
        digests.insert(within.to_str().map_or_else(escaped, str::to_owned), digest);
    }
    Ok(digests)
}

fn sha256(path: &Path) -> std::io::Result<String> {
    let mut hash = Sha256::new();
    std::io::copy(&mut File::open(path)?, &mut hash)?;
    Ok(format!("{:x}", hash.finalize()))
}
