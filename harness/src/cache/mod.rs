//! The cache, which is all that hostproof writes outside a run's folders.
//!
//! An entry is built in a folder of its own, `hostproof-KEY.RANDOM`, and published by making the link `KEY` to it. So
//! an entry is whole or absent, and a build that has written its own path into its files stays valid.

mod attempt;

use std::borrow::Cow;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

pub use self::attempt::Attempt;
use crate::os::files::symlink;

pub struct Cache {
    root: PathBuf,
}

impl Cache {
    pub fn locate() -> Result<Self> {
        let from = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let root = from("HOSTPROOF_CACHE")
            .or_else(|| {
                from("XDG_CACHE_HOME").filter(|dir| dir.is_absolute()).map(|dir| dir.join("hostproof"))
            })
            .or_else(|| Some(std::env::home_dir()?.join(".cache/hostproof")))
            .context("there is no home folder for the cache: set HOSTPROOF_CACHE to a folder")?;
        Ok(Self { root: std::path::absolute(root)? })
    }

    /// A folder of the cache, made if need be.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.root.join(name);
        fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).with_context(|| self.unusable())
    }

    fn unusable(&self) -> String {
        format!("cannot write to the cache {} (set HOSTPROOF_CACHE to another folder)", self.root.display())
    }

    /// A folder to work in, which goes when it is dropped.
    pub fn scratch(&self, label: &str) -> Result<Attempt> {
        Attempt::start(&self.folder("scratch")?, "scratch", label).with_context(|| self.unusable())
    }

    /// The folder of an entry. Of several processes that want a missing one, one builds it and the others wait.
    pub fn get_or_build(
        &self,
        section: &str,
        key: &str,
        label: &str,
        build: impl FnOnce(&mut Attempt) -> Result<()>,
    ) -> Result<PathBuf> {
        let section = self.folder(section)?;
        let link = section.join(key);
        if let Ok(built) = link.canonicalize() {
            return Ok(built);
        }
        let lock = File::create(self.folder("locks")?.join(key)).with_context(|| self.unusable())?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                eprintln!("{label}: waiting for another hostproof that is preparing it");
                lock.lock()
            }
            other => other.map_err(Into::into),
        }
        .with_context(|| self.unusable())?;
        if let Ok(built) = link.canonicalize() {
            return Ok(built);
        }

        remove_leftovers(&section, key);
        let mut attempt = Attempt::start(&section, key, label).with_context(|| self.unusable())?;
        build(&mut attempt)?;
        let built = attempt.keep();
        symlink(built.file_name().unwrap_or_default(), link).with_context(|| self.unusable())?;
        Ok(built)
    }
}

/// Removes unfinished builds of an entry, as a power failure leaves them. One that cannot be removed does no harm.
fn remove_leftovers(section: &Path, key: &str) {
    for entry in fs::read_dir(section).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().contains(key) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// A hash of a list of parts, in which the borders between them count.
#[derive(Default)]
pub struct Fingerprint(Sha256);

impl Fingerprint {
    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update((part.as_ref().len() as u64).to_le_bytes());
        self.0.update(part);
    }

    pub fn hex(self) -> String {
        format!("{:x}", self.0.finalize())
    }

    pub fn key(self) -> String {
        self.hex().chars().take(20).collect()
    }
}

/// Gives embedded files a folder, so that programs can read them.
pub fn unpack(name: &str, files: &[(String, Cow<[u8]>)]) -> Result<PathBuf> {
    let mut fingerprint = Fingerprint::default();
    for (path, bytes) in files {
        fingerprint.add(path);
        fingerprint.add(bytes);
    }
    let cache = Cache::locate()?;
    let section = cache.folder("profiles")?;
    let folder = section.join(format!("{name}-{}", fingerprint.key()));
    let write = || {
        let draft = tempfile::tempdir_in(&section)?;
        for (path, bytes) in files {
            let path = draft.path().join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, bytes)?;
        }
        // Losing a race to another process is as good as winning it.
        fs::rename(draft.path(), &folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
    };
    if !folder.is_dir() {
        write().with_context(|| cache.unusable())?;
    }
    Ok(folder)
}
