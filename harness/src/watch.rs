//! Notices when a profile or its host's files change.
//!
//! It polls, which works alike on macOS, in containers and on network folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use hostproof_evidence::report::OutFolder;
use walkdir::{DirEntry, WalkDir};

use crate::bundle::named;
use crate::profile::Loaded;

const INTERVAL: Duration = Duration::from_millis(400);
const MOST_FILES: usize = 50_000;
const NOT_WATCHED: [&str; 2] = ["node_modules", "target"];

type Snapshot = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

#[derive(Default)]
pub struct Watcher {
    roots: BTreeSet<PathBuf>,
    before_run: Snapshot,
    /// What changed during the last run. If it does so again, the host itself writes it.
    changed_in_run: BTreeSet<PathBuf>,
}

impl Watcher {
    /// Call it before each run. Without a profile that loads, it goes on with the last one's files.
    pub fn begin(&mut self, loaded: Option<&Loaded>) -> Result<()> {
        if let Some(loaded) = loaded {
            let named = named::by_profile(loaded);
            let outside = named.paths.into_iter().filter(|path| !path.starts_with(&loaded.dir));
            self.roots = outside.chain([loaded.dir.clone()]).collect();
        }
        self.before_run = self.snapshot();
        ensure!(
            self.before_run.len() <= MOST_FILES,
            "--watch follows at most {MOST_FILES} files; move the profile to a folder with fewer"
        );
        Ok(())
    }

    /// Call it after each run. Returns a file that has changed, once the changes have come to rest.
    pub async fn change(&mut self) -> PathBuf {
        let mut last = self.snapshot();
        let in_run = changed(&self.before_run, &last);
        let mut found = in_run.difference(&self.changed_in_run).next().cloned();
        self.changed_in_run = in_run;
        loop {
            tokio::time::sleep(INTERVAL).await;
            let now = self.snapshot();
            match (changed(&last, &now).pop_first(), found) {
                (None, Some(file)) => return file,
                (new, earlier) => found = earlier.or(new),
            }
            last = now;
        }
    }

    fn snapshot(&self) -> Snapshot {
        let entries = self
            .roots
            .iter()
            .flat_map(|root| WalkDir::new(root).into_iter().filter_entry(is_watched).flatten());
        let stamp = |entry: DirEntry| {
            let file = entry.path().metadata().ok().filter(|file| file.is_file())?;
            Some((entry.into_path(), (file.modified().ok(), file.len())))
        };
        entries.filter_map(stamp).take(MOST_FILES + 1).collect()
    }
}

fn is_watched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_output = || entry.file_type().is_dir() && OutFolder::is_ours(entry.path());
    entry.depth() == 0 || !(name.starts_with('.') || NOT_WATCHED.contains(&&*name) || is_output())
}

fn changed(before: &Snapshot, after: &Snapshot) -> BTreeSet<PathBuf> {
    before.keys().chain(after.keys()).filter(|file| before.get(*file) != after.get(*file)).cloned().collect()
}
