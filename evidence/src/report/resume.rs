//! Takes up a guided run that was interrupted, in the folder that it left.

use std::path::Path;

use anyhow::{Result, bail};

use super::digests::{self, Change};
use super::folder::RunFolder;
use super::layout::REPORT;
use super::read::StoredRun;
use crate::check::CATALOGUE;
use crate::journal::{Entry, Seq};
use crate::verdict::{Status, Verdict};

/// What the earlier part of a run found. It is read before the folder is claimed, which empties it.
#[derive(Default)]
pub struct EarlierPart {
    /// Without those that were skipped, which get another try.
    pub verdicts: Vec<Verdict>,
    entries: Vec<Entry>,
}

impl EarlierPart {
    /// Empty unless `folder` holds an unfinished guided run. One that cannot be taken up is refused, and not replaced.
    pub fn read(folder: &Path, name: &str) -> Result<Self> {
        let stored = folder.join(REPORT).exists().then(|| StoredRun::open(folder).ok()).flatten();
        let Some(run) = stored.filter(|run| run.report.run.guided && !run.report.complete) else {
            return Ok(Self::default());
        };
        let changes = digests::compare(folder)?.into_iter().flat_map(|found| found.changes);
        let obstacle = match changes.into_iter().find(|(_, change)| *change == Change::Edited) {
            Some((file, change)) => Some(change.describe(&file)),
            None if run.report.host.name != name => Some(format!("its --name is {}", run.report.host.name)),
            None => {
                (run.report.catalogue() != CATALOGUE).then(|| "another version of hostproof began it".into())
            }
        };
        if let Some(obstacle) = obstacle {
            bail!(
                "cannot take up the run in {}: {obstacle}. To start again, choose another --out",
                folder.display()
            );
        }
        let mut entries = Vec::new();
        run.each_entry(|entry| entries.push(entry))?;
        let mut verdicts = run.report.checks;
        verdicts.retain(|verdict| !matches!(verdict.status, Status::Skipped | Status::Error));
        for verdict in &mut verdicts {
            verdict.screenshot = None;
        }
        Ok(Self { verdicts, entries })
    }

    /// Puts its journal back, and returns the number of the last entry.
    pub fn restore(&mut self, folder: &RunFolder) -> Seq {
        let entries = std::mem::take(&mut self.entries);
        entries.iter().for_each(|entry| folder.adopt(entry));
        entries.iter().map(|entry| entry.seq).max().unwrap_or(0)
    }
}
