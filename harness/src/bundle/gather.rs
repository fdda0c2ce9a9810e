//! Decides which of the files that a profile names a run's folder carries, and says why it lacks the others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::{BundleInfo, OutFolder};
use walkdir::WalkDir;

use super::checkout::commit_of;
use super::secrets::{self, Screened, Secrets};
use super::stored::{FORMAT, place};
use super::{Arguments, Bundle, Carried, Manifest, named};
use crate::os::files::is_executable;
use crate::profile::{Loaded, Lock};
use crate::source::is_remote;

/// For the patches and the glue together. The profile, the lock and the baseline have limits of their own.
const SIZE_LIMIT: u64 = 8 << 20;
const ENTRY_LIMIT: usize = 1000;
const REASONS_KEPT: usize = 30;

struct Gathering<'a> {
    dir: &'a Path,
    secrets: Secrets,
    bundle: Bundle,
    seen: BTreeSet<PathBuf>,
    size: u64,
    not_carried: Vec<String>,
}

impl Bundle {
    /// `redactor` is the run's own, which also hides the home folder in a value of `--set`.
    pub fn gather(
        loaded: &Loaded,
        set: &[(String, String)],
        arguments: Arguments,
        redactor: &Redactor,
    ) -> (Self, BundleInfo) {
        let pass_env = loaded.profile.pass_env.clone();
        let mut gathering = Gathering {
            dir: &loaded.dir,
            secrets: Secrets::new(&pass_env),
            bundle: Self {
                manifest: Manifest { format: FORMAT, arguments, pass_env, ..Manifest::default() },
                contents: BTreeMap::new(),
            },
            seen: BTreeSet::new(),
            size: 0,
            not_carried: Vec::new(),
        };
        gathering.settings(set, redactor);
        gathering.profile(loaded);
        gathering.named_files(loaded);
        let Gathering { bundle, mut not_carried, .. } = gathering;
        if not_carried.len() > REASONS_KEPT {
            let rest = not_carried.split_off(REASONS_KEPT);
            not_carried.push(format!("and {} more", rest.len()));
        }
        (bundle, BundleInfo { not_carried })
    }
}

impl Gathering<'_> {
    fn settings(&mut self, set: &[(String, String)], redactor: &Redactor) {
        let manifest = &mut self.bundle.manifest;
        for (key, value) in BTreeMap::from_iter(set.iter().cloned()) {
            let stored = self.secrets.hide(&redactor.apply(&value));
            if secrets::has_password(&stored) {
                // The report quotes the command line too.
                redactor.hide(&value, &stored);
            }
            if stored != value {
                manifest.hidden_settings.insert(key.clone());
            }
            manifest.set.insert(key, stored);
        }
    }

    fn profile(&mut self, loaded: &Loaded) {
        let name = loaded.file.file_name().and_then(|name| name.to_str());
        let file = self.dir.join(name.filter(|name| !name.starts_with('.')).unwrap_or("profile.toml"));
        self.bundle.manifest.profile = place(self.dir, &file).unwrap_or_default();
        self.add(&file, loaded.text.clone().into(), false);
        if let Some(lock) = &loaded.lock {
            self.add(&Lock::path_for(&file), lock.text().into(), false);
        }
        self.seen.extend([Lock::path_for(&file), file]);
        if loaded.profile.is_already_running() {
            self.not_carried.push("the host, which was already running".into());
        }
        for (name, source) in &loaded.profile.source {
            if let Some((path, rev)) =
                source.git.as_ref().filter(|git| !is_remote(git)).zip(source.rev.as_ref())
            {
                self.not_carried
                    .push(format!("the source {name}: the local checkout {path}, at commit {rev}"));
            }
        }
    }

    fn named_files(&mut self, loaded: &Loaded) {
        let named = named::by_profile(loaded);
        let folders = named.patch_folders.iter().chain(&named.working_folders);
        self.bundle.manifest.folders.extend(folders.filter_map(|folder| place(self.dir, folder)));
        named.patches.iter().for_each(|patch| self.carry(patch));
        for path in &named.paths {
            let has = |name| path.join(name).exists();
            let is_project = has(".git") || named.working_folders.contains(path) && has("node_modules");
            if self.dir.starts_with(path) || is_project {
                self.leave_checkout(path, "a whole working folder is never copied");
            } else {
                self.carry(path);
            }
        }
        for path in &named.elsewhere {
            // Outside a checkout, a file such as /bin/sh is a part of the machine.
            if path.parent().is_some() && (path.is_dir() || commit_of(path).is_some()) {
                self.leave_checkout(path, "the profile names it by an absolute path");
            }
        }
    }

    /// Carries a file or a folder, and then what its scripts name.
    fn carry(&mut self, path: &Path) {
        let mut waiting = vec![path.to_owned()];
        while let Some(path) = waiting.pop() {
            let Some(entries) = self.list(&path) else {
                let limit =
                    format!("it would exceed the limit of {} MiB or {ENTRY_LIMIT} files", SIZE_LIMIT >> 20);
                self.leave_checkout(&path, &limit);
                continue;
            };
            for (path, found) in entries {
                self.seen.insert(path.clone());
                if found.is_dir() {
                    self.bundle.manifest.folders.extend(place(self.dir, &path));
                } else if let Ok(contents) = fs::read(&path) {
                    waiting.extend(named::by_script(&path, &contents));
                    self.size += found.len();
                    self.add(&path, contents, is_executable(&found));
                } else {
                    self.leave(&path, "it cannot be read");
                }
            }
        }
    }

    /// The new files and folders at `path` that may be carried, or `None` if they pass a limit.
    fn list(&mut self, path: &Path) -> Option<Vec<(PathBuf, fs::Metadata)>> {
        let (mut entries, mut size) = (Vec::new(), self.size);
        let mut walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let (path, found) = match entry.and_then(|entry| Ok((entry.path().to_owned(), entry.metadata()?)))
            {
                Ok(entry) => entry,
                Err(error) => {
                    self.leave(error.path().unwrap_or(path), "it cannot be read");
                    continue;
                }
            };
            let is_evidence = OutFolder::is_ours(&path);
            let objection = self.objection(&path, &found);
            objection.inspect(|why| self.leave(&path, why));
            if is_evidence || objection.is_some() || self.seen.contains(&path) {
                if found.is_dir() {
                    walk.skip_current_dir();
                }
                continue;
            }
            size += if found.is_file() { found.len() } else { 0 };
            entries.push((path, found));
            if size > SIZE_LIMIT || self.seen.len() + entries.len() > ENTRY_LIMIT {
                return None;
            }
        }
        Some(entries)
    }

    fn objection(&self, path: &Path, found: &fs::Metadata) -> Option<&'static str> {
        if !found.is_file() && !found.is_dir() {
            return Some("it is not a plain file");
        }
        // A link with a harmless name may lead to a secret.
        let places = [path.to_owned(), path.canonicalize().unwrap_or_else(|_| path.into())];
        let Some(places) = places.iter().map(|path| place(self.dir, path)).collect::<Option<Vec<_>>>() else {
            return Some("its name is not UTF-8, or it is too far from the profile");
        };
        let names = || places.iter().flat_map(|place| place.split('/'));
        if names().any(|name| name == "node_modules") {
            return Some("installed packages are never copied");
        }
        names().any(secrets::is_private_name).then_some("a file of this name may hold secrets")
    }

    fn add(&mut self, path: &Path, contents: Vec<u8>, executable: bool) {
        let Some(place) = place(self.dir, path) else { return };
        let (contents, hidden) = match self.secrets.screen(&contents) {
            Screened::Same => (contents, false),
            Screened::Hidden(text) => {
                if secrets::has_password(&text) {
                    self.leave(path, "the password of a URL in it is hidden");
                }
                (text.into(), true)
            }
            Screened::Refused => return self.leave(path, "it holds a private key or another secret"),
        };
        self.bundle.manifest.files.insert(place.clone(), Carried { executable, hidden });
        self.bundle.contents.insert(place, contents);
    }

    fn leave_checkout(&mut self, path: &Path, why: &str) {
        let commit = commit_of(path).unwrap_or_else(|| "in no git commit".into());
        self.leave(path, &format!("{why}; it was {commit}"));
    }

    fn leave(&mut self, path: &Path, why: &str) {
        let name = match path.strip_prefix(self.dir) {
            Ok(within) if within == "" => "the profile's folder".into(),
            within => within.unwrap_or(path).display().to_string(),
        };
        let reason = format!("{name}: {why}");
        if !self.not_carried.contains(&reason) {
            self.not_carried.push(reason);
        }
    }
}
