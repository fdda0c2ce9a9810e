//! All that goes into one source, from which come both its cache key and its build.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::patch::{self, Patch};
use super::tools::Tools;
use super::{SourceInfo, fetch, npm};
use crate::cache::Attempt;
use crate::cache::{Cache, Fingerprint};
use crate::profile::LockedSource;
use crate::profile::{Loaded, Names, Source};

/// Raise this when the same recipe would be built differently.
const BUILDER_VERSION: &str = "1";

/// Stand-ins for folders whose place must not change the key.
const PROFILE_DIR: &str = "\0profile";
const OWN_DIR: &str = "\0source";

pub struct Recipe<'a> {
    name: &'a str,
    source: &'a Source,
    profile_dir: &'a Path,
    locked: Option<&'a LockedSource>,
    patches: Vec<Patch>,
    /// Rendered, with the stand-ins.
    commands: Vec<Vec<String>>,
}

impl<'a> Recipe<'a> {
    pub fn new(
        name: &'a str,
        source: &'a Source,
        loaded: &'a Loaded,
        built: &BTreeMap<String, PathBuf>,
    ) -> Result<Self> {
        let files =
            source.patches.as_ref().map(|folder| patch::files_in(&loaded.dir.join(folder))).transpose()?;
        let patches = files.iter().flatten().map(|path| Patch::read(path)).collect::<Result<_>>()?;
        let mut dirs = built.clone();
        dirs.insert(name.to_owned(), OWN_DIR.into());
        let names = Names::default()
            .with("vars", &loaded.profile.vars)
            .with("profile_dir", PROFILE_DIR)
            .with("source", dirs);
        let render = |command: &Vec<String>| command.iter().map(|word| names.render(word)).collect();
        let commands = source.build.iter().map(render).collect::<Result<_>>()?;
        let locked = loaded.lock.as_ref().and_then(|lock| lock.sources.get(name));
        Ok(Self { name, source, profile_dir: &loaded.dir, locked, patches, commands })
    }

    /// A commit's id stands for its content, so where it is fetched from is no part of the key.
    pub fn key(&self, tools: &Tools) -> Result<String> {
        let mut key = Fingerprint::default();
        let machine = (std::env::consts::OS, std::env::consts::ARCH, tools.node_major());
        key.add(serde_json::to_vec(&(
            BUILDER_VERSION,
            machine,
            self.pin(),
            self.patches_sha256(),
            &self.commands,
        ))?);
        if let Some(locked) = self.locked {
            key.add(serde_json::to_vec(locked)?);
        }
        for within in self.commands.iter().flatten().flat_map(|word| word.split(PROFILE_DIR).skip(1)) {
            let used = path_at_start(self.profile_dir, within).with_context(|| {
                format!("the build uses {}{within}, which does not exist", self.profile_dir.display())
            })?;
            add_content(&mut key, &used).with_context(|| format!("cannot read {}", used.display()))?;
        }
        Ok(key.key())
    }

    pub fn build(&self, attempt: &mut Attempt, tools: &Tools, cache: &Cache) -> Result<()> {
        if let Some(repository) = &self.source.git {
            fetch::commit(attempt, repository, &self.pin(), self.profile_dir)?;
            self.patches.iter().try_for_each(|patch| patch.commit(attempt))?;
        } else {
            let npm = tools.command("npm", cache)?;
            match self.locked {
                Some(locked) => npm::install_locked(attempt, npm, locked)?,
                None => npm::install(attempt, npm, &self.source.npm)?,
            }
            self.patches.iter().try_for_each(|patch| patch.apply(attempt))?;
        }
        let (profile_dir, own_dir) =
            (self.profile_dir.to_string_lossy(), attempt.dir().display().to_string());
        for (written, command) in self.source.build.iter().zip(&self.commands) {
            let mut words =
                command.iter().map(|word| word.replace(PROFILE_DIR, &profile_dir).replace(OWN_DIR, &own_dir));
            let program = words.next().unwrap_or_default();
            let program = if program.contains('/') { attempt.dir().join(program) } else { program.into() };
            let shown = written.join(" ");
            attempt.announce(&format!("running {shown}"));
            attempt
                .run(tools.command(program, cache)?.args(words))
                .with_context(|| format!("the build command `{shown}` failed"))?;
        }
        Ok(())
    }

    pub fn info(&self) -> SourceInfo {
        SourceInfo { name: self.name.to_owned(), pin: self.pin(), patches_sha256: self.patches_sha256() }
    }

    /// The version of the first package, or the short id of the commit.
    pub fn version(&self) -> String {
        let of_package = self.source.npm.first().and_then(|package| package.rsplit_once('@'));
        let version = of_package
            .map_or_else(|| self.pin().chars().take(12).collect(), |(_, version)| version.to_owned());
        if self.patches.is_empty() { version } else { version + "+patched" }
    }

    fn pin(&self) -> String {
        self.source.rev.as_ref().map_or_else(|| self.source.npm.join(" "), |rev| rev.to_lowercase())
    }

    fn patches_sha256(&self) -> Option<String> {
        let mut series = Fingerprint::default();
        self.patches.iter().for_each(|patch| series.add(&patch.bytes));
        (!self.patches.is_empty()).then(|| series.hex())
    }
}

/// The file or folder in `dir` that `text` starts with. The text may go on after it, as in a script for a shell.
pub fn path_at_start(dir: &Path, text: &str) -> Option<PathBuf> {
    let ends = text.match_indices([' ', '"', '\'', ';', ':', ',', ')', '\n']).map(|(end, _)| end);
    let paths = ends.chain([text.len()]).rev().filter_map(|end| text.get(..end));
    paths.map(|path| dir.join(path.trim_start_matches('/'))).find(|path| path.exists())
}

fn add_content(key: &mut Fingerprint, path: &Path) -> std::io::Result<()> {
    if !path.is_dir() {
        key.add(fs::read(path)?);
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.collect::<Result<Vec<_>, _>>()?;
    entries.retain(|entry| entry.file_name() != ".git");
    entries.sort_by_key(fs::DirEntry::file_name);
    key.add(entries.len().to_string());
    for entry in entries {
        key.add(entry.file_name().as_encoded_bytes());
        let path = entry.path();
        // Following a link to a folder could go round in a circle.
        if path.is_symlink() && !path.is_file() {
            key.add(fs::read_link(path)?.as_os_str().as_encoded_bytes());
        } else if path.is_file() || path.is_dir() {
            add_content(key, &path)?;
        }
    }
    Ok(())
}
