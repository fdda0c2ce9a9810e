//! Reads a stored run back, for the commands that compare and combine runs.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::layout::{JOURNAL, REPORT, SCREENSHOTS};
use super::{FORMAT, Report};
use crate::text;

const SIZE_LIMIT: u64 = 64 << 20;

pub struct StoredRun {
    pub report: Report,
    /// Where the journal, screenshots and logs are, if they were kept.
    pub folder: PathBuf,
    /// The path as the user gave it.
    pub name: String,
}

#[derive(Deserialize)]
pub struct Versioned {
    pub format: u32,
}

impl StoredRun {
    /// Opens a run's folder, or its report.json. Every error is the user's input.
    pub fn open(path: &Path) -> Result<Self> {
        let file = if path.is_dir() { path.join(REPORT) } else { path.into() };
        let json = text::read_file(&file, SIZE_LIMIT).map_err(|error| {
            anyhow!("cannot read {}: {error}; name the folder of a run, or its {REPORT}", file.display())
        })?;
        check_format(&file, parse::<Versioned>(&file, &json)?.format)?;
        let report: Report = parse(&file, &json)?;
        let mut keys = std::collections::HashSet::new();
        if let Some(twice) = report.checks.iter().find(|verdict| !keys.insert(verdict.key())) {
            bail!("{} is damaged: it has two verdicts for {}", file.display(), text::line(&twice.key()));
        }
        let folder = Path::new(".").join(file.parent().unwrap_or(path));
        Ok(Self { report, folder, name: path.display().to_string() })
    }

    pub fn each_entry<T: DeserializeOwned>(&self, visit: impl FnMut(T)) -> Result<Option<usize>> {
        each_entry(&self.folder, visit)
    }

    pub fn screenshot(&self, relative: &str) -> Option<Vec<u8>> {
        screenshot(&self.folder, relative)
    }

    /// The plain files in one of the run's subfolders, as relative paths in order.
    pub fn files(&self, subfolder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.folder.join(subfolder)).into_iter().flatten().flatten();
        let paths = entries.map(|file| format!("{subfolder}/{}", file.file_name().display()));
        let mut paths: Vec<_> = paths.filter(|path| file_inside(&self.folder, path).is_some()).collect();
        paths.sort();
        paths
    }
}

fn parse<T: DeserializeOwned>(file: &Path, json: &str) -> Result<T> {
    let file = file.display();
    serde_json::from_str(json).map_err(|error| match text::line(&error.to_string()) {
        cause if error.is_eof() => anyhow!("{file} is truncated ({cause}); copy it again, or repeat the run"),
        cause => {
            anyhow!("{file} is not a hostproof report ({cause}); name the folder of a run, or its {REPORT}")
        }
    })
}

pub fn check_format(file: &Path, format: u32) -> Result<()> {
    match format {
        FORMAT => Ok(()),
        0 => bail!("{} has format 0, which no hostproof writes", file.display()),
        _ => bail!(
            "{} has the newer format {format}, and this hostproof reads format {FORMAT}; upgrade hostproof",
            file.display()
        ),
    }
}

/// Hands over each entry of a folder's journal, one at a time, and returns how many lines could not be read.
/// `None` means that the folder has no journal.
pub(super) fn each_entry<T: DeserializeOwned>(
    folder: &Path,
    mut visit: impl FnMut(T),
) -> Result<Option<usize>> {
    let path = folder.join(JOURNAL);
    let context = || format!("cannot read {}", path.display());
    if path.exists() && !path.is_file() {
        bail!("{} is not a plain file; copy the run again", path.display());
    }
    let mut lines = match File::open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => BufReader::new(file.with_context(context)?).split(b'\n'),
    };
    let first = lines.next().transpose().with_context(context)?.unwrap_or_default();
    let Ok(Versioned { format }) = serde_json::from_slice(&first) else {
        bail!("{} does not start with a journal's header; copy the run again", path.display());
    };
    check_format(&path, format)?;
    let mut unreadable = 0;
    for line in lines {
        match serde_json::from_slice(&line.with_context(context)?) {
            Ok(entry) => visit(entry),
            Err(_) => unreadable += 1,
        }
    }
    Ok(Some(unreadable))
}

/// A screenshot that a verdict names. A report may come from anywhere, so nothing else is ever read through it.
pub(super) fn screenshot(folder: &Path, relative: &str) -> Option<Vec<u8>> {
    relative.strip_prefix(SCREENSHOTS)?.strip_prefix('/').filter(|name| !name.contains('/'))?;
    read_inside(folder, relative).ok()
}

/// The plain file at `relative`, unless the way there has a link in it or leads out of the folder.
pub fn file_inside(folder: &Path, relative: &str) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for component in Path::new(relative).components() {
        path.push(component);
        if !matches!(component, Component::Normal(_)) || path.is_symlink() {
            return None;
        }
    }
    path.is_file().then_some(path)
}

/// Reads a file that a run's folder names, wherever that folder came from.
pub fn read_inside(folder: &Path, relative: &str) -> Result<Vec<u8>> {
    let name = text::line(relative);
    let path = file_inside(folder, relative)
        .with_context(|| format!("{name} is not a plain file inside the run's folder"))?;
    if path.metadata()?.len() > SIZE_LIMIT {
        bail!("{name} is larger than the limit of {} MiB", SIZE_LIMIT >> 20);
    }
    std::fs::read(path).with_context(|| format!("cannot read {name}"))
}
