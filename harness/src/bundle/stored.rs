//! Writes a bundle into a run's folder, reads it back from anyone's folder, and lays it out to be run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hostproof_evidence::compare::Shards;
use hostproof_evidence::report::layout::{BUNDLE, MANIFEST};
use hostproof_evidence::report::read::{Versioned, check_format, read_inside};
use hostproof_evidence::report::{RunFolder, StoredRun, write_whole};
use hostproof_evidence::text;
use tempfile::TempDir;

use super::secrets::{self, Secrets};
use super::{Bundle, Carried, Manifest};
use crate::os::files::{private_temporary_folder, set_executable};

pub(super) const FORMAT: u32 = hostproof_evidence::report::FORMAT;

const BASELINE: &str = "baseline.toml";
/// Holds what was in the profile's folder. `parent-1` holds what was in the folder above, and so on.
const OWN: &str = "profile";
const PARENT: &str = "parent-";
const MOST_PARENTS: usize = 16;
/// More than any bundle that hostproof writes.
const SIZE_LIMIT: usize = 64 << 20;

/// Where a bundle keeps `path`, for a profile in `dir`.
pub(super) fn place(dir: &Path, path: &Path) -> Option<String> {
    let mut bases = dir.ancestors().enumerate().take(MOST_PARENTS + 1);
    let (up, within) = bases.find_map(|(up, base)| Some((up, path.strip_prefix(base).ok()?)))?;
    let base = if up == 0 { OWN.into() } else { format!("{PARENT}{up}") };
    Some(format!("{base}/{}", within.to_str()?))
}

/// The reverse: how many folders above the profile's a place starts, and its path from there.
fn origin(place: &str) -> Result<(usize, &Path)> {
    let (base, within) = place.split_once('/').unwrap_or((OWN, place));
    let up = if base == OWN { Some(0) } else { base.strip_prefix(PARENT).and_then(|up| up.parse().ok()) };
    let stays_inside = Path::new(within).components().all(|part| matches!(part, Component::Normal(_)));
    match up {
        Some(up) if up <= MOST_PARENTS && stays_inside => Ok((up, Path::new(within))),
        _ => bail!("{MANIFEST} names {}, which is outside the run's folder", text::line(place)),
    }
}

/// A private copy of a bundle's files, so that a run cannot change the evidence. It goes when this is dropped.
pub struct Unpacked {
    _root: TempDir,
    pub profile: PathBuf,
    pub baseline: Option<PathBuf>,
}

impl Bundle {
    /// Takes the baseline as it is now. There is none yet if this run is to record the first.
    pub fn take_baseline(&mut self, path: Option<&Path>) {
        self.manifest.files.remove(BASELINE);
        self.contents.remove(BASELINE);
        let file = path.filter(|path| path.is_file());
        let text = file.and_then(|path| text::read_file(path, 1 << 20).ok());
        if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
            self.manifest.files.insert(BASELINE.into(), Carried::default());
            self.contents.insert(BASELINE.into(), Secrets::new(&self.manifest.pass_env).hide(&text).into());
        }
    }

    /// It may be called again.
    pub fn write(&self, folder: &RunFolder) -> Result<()> {
        let root = folder.path().join(BUNDLE);
        let write = || {
            fs::create_dir_all(&root)?;
            // First, since it marks this folder as ours to replace.
            let manifest = serde_json::to_string_pretty(&self.manifest)? + "\n";
            write_whole(&folder.path().join(MANIFEST), manifest.as_bytes())?;
            self.contents.iter().try_for_each(|(place, contents)| put(&root.join(place), contents))
        };
        write().with_context(|| {
            format!("cannot write {}; check the disk's space and permissions", root.display())
        })
    }

    /// Every error is the user's input.
    pub fn read(run: &StoredRun) -> Result<Self> {
        let json = read_inside(&run.folder, MANIFEST)?;
        let damaged =
            |error: serde_json::Error| anyhow!("{MANIFEST} is damaged ({})", text::line(&error.to_string()));
        check_format(
            Path::new(MANIFEST),
            serde_json::from_slice::<Versioned>(&json).map_err(damaged)?.format,
        )?;
        let manifest: Manifest = serde_json::from_slice(&json).map_err(damaged)?;
        let (mut contents, mut size) = (BTreeMap::new(), 0);
        for place in manifest.files.keys() {
            origin(place)?;
            let bytes = read_inside(&run.folder, &format!("{BUNDLE}/{place}"))?;
            size += bytes.len();
            ensure!(size <= SIZE_LIMIT, "{BUNDLE}/ is larger than the limit of {} MiB", SIZE_LIMIT >> 20);
            contents.insert(place.clone(), bytes);
        }
        ensure!(contents.contains_key(&manifest.profile), "{BUNDLE}/ does not hold the profile");
        Ok(Self { manifest, contents })
    }

    /// What repeats the whole run, if the first shard still carries what repeats its part.
    pub fn of_shards(shards: &Shards) -> Option<Self> {
        let mut bundle = Self::read(shards.first()?).ok()?;
        bundle.manifest.arguments.shard = None;
        Some(bundle)
    }

    /// The run's `--set` values, except those that are `given` anew, and then those.
    pub fn settings(&self, given: &[(String, String)]) -> Result<Vec<(String, String)>> {
        let Manifest { set, hidden_settings, pass_env, .. } = &self.manifest;
        let kept = set.iter().filter(|(key, _)| given.iter().all(|(other, _)| other != *key));
        let restored = kept.map(|(key, value)| {
            let value = match hidden_settings.contains(key) {
                true => secrets::restore_setting(value, pass_env).with_context(|| {
                    format!(
                        "the run's value of `{key}` was hidden as a secret; give it with --set {key}=VALUE"
                    )
                })?,
                false => value.clone(),
            };
            Ok((key.clone(), value))
        });
        restored.chain(given.iter().cloned().map(Ok)).collect()
    }

    pub fn unpack(&self) -> Result<Unpacked> {
        let Manifest { files, folders, profile, pass_env, .. } = &self.manifest;
        let root = private_temporary_folder("hostproof-reproduce-")?;
        let ups =
            files.keys().chain(folders).map(|place| Ok(origin(place)?.0)).collect::<Result<Vec<_>>>()?;
        let depth = ups.into_iter().max().unwrap_or_default();
        let path_of = |place: &str| -> Result<PathBuf> {
            let (up, within) = origin(place)?;
            let above = "hostproof-profile/".repeat(if place == BASELINE { 0 } else { 1 + depth - up });
            Ok(root.path().join(above).join(within))
        };
        for folder in folders {
            fs::create_dir_all(path_of(folder)?)
                .with_context(|| format!("cannot copy {}", text::line(folder)))?;
        }
        for ((place, carried), contents) in files.iter().zip(self.contents.values()) {
            let (path, name) = (path_of(place)?, text::line(place));
            let contents = match carried.hidden {
                true => secrets::restore(&String::from_utf8_lossy(contents), pass_env)
                    .with_context(|| format!("a secret is hidden in {BUNDLE}/{name}"))?
                    .into(),
                false => contents.clone(),
            };
            put(&path, &contents)
                .and_then(|()| set_executable(&path, carried.executable))
                .with_context(|| format!("cannot copy {name}"))?;
        }
        let baseline = files.contains_key(BASELINE).then(|| path_of(BASELINE)).transpose()?;
        Ok(Unpacked { profile: path_of(profile)?, baseline, _root: root })
    }
}

fn put(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, contents)
}
