//! Checks that a run's folder is as hostproof left it, and that it holds all that its verdicts cite.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Result, bail};
use hostproof_evidence::journal::Seq;
use hostproof_evidence::report::StoredRun;
use hostproof_evidence::report::digests::{self, Change, DIGESTS};
use hostproof_evidence::report::layout::{BUNDLE, JOURNAL, REPORT};
use hostproof_evidence::report::read::{file_inside, read_inside};
use hostproof_evidence::text::{self, count};
use serde::Deserialize;
use serde_json::Value;

use super::agreement;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Digests {
    /// Of this many files.
    Compared(usize),
    /// The run was written by a hostproof that records none.
    NeverRecorded,
    /// The run was killed before it could record them, or is still going.
    NotYetRecorded,
    Missing,
}

pub struct Verification {
    pub digests: Digests,
    /// One safe line for each, which starts with the name of a file.
    pub problems: Vec<String>,
    /// Whether one of them is in the report, or in what repeats the run.
    pub touches_reproduction: bool,
    /// `None` if the report cannot be read, which is then among the problems.
    pub run: Option<StoredRun>,
    /// How many journal entries and pictures the verdicts cite.
    pub entries: usize,
    pub pictures: usize,
}

/// Takes a run's folder, or its report.json. An error means that it is no run at all, or one of a newer format.
pub fn verify(path: &Path) -> Result<Verification> {
    let folder = match path.parent() {
        Some(folder) if path.ends_with(REPORT) && !path.is_dir() => &Path::new(".").join(folder),
        _ => path,
    };
    if !folder.is_dir() {
        bail!("{} is not a folder; name the folder of a run", path.display());
    }
    let compared = digests::compare(folder)?;
    let changes = Vec::from_iter(compared.iter().flat_map(|compared| &compared.changes));
    let is_needed =
        |file: &str| [REPORT, DIGESTS, BUNDLE].iter().any(|ours| file.split('/').next() == Some(ours));
    let mut found = Verification {
        digests: Digests::Compared(compared.as_ref().map_or(0, |compared| compared.files)),
        problems: changes.iter().map(|(file, change)| change.describe(file)).collect(),
        touches_reproduction: changes
            .iter()
            .any(|(file, change)| is_needed(file) && **change != Change::Added),
        run: None,
        entries: 0,
        pictures: 0,
    };
    let (run, stored) = match open(folder) {
        Ok(opened) => opened,
        Err(_) if changes.iter().any(|(file, _)| *file == REPORT) => return Ok(found),
        Err(error) => return Err(error),
    };
    if compared.is_none() {
        found.digests = match (stored["digests"].is_null(), run.report.complete) {
            (true, _) => Digests::NeverRecorded,
            (false, false) => Digests::NotYetRecorded,
            (false, true) => Digests::Missing,
        };
    }
    if found.digests == Digests::Missing {
        found.problems.push(Change::Missing.describe(DIGESTS));
    }
    found.check_entries(&run);
    found.check_pictures(&run);
    // A run that was killed may have replaced only some of its reports.
    if found.digests != Digests::NotYetRecorded {
        found.problems.extend(agreement::disagreements(&run, &stored["judgement"]));
    }
    let mut said = HashSet::new();
    found.problems.retain(|problem| said.insert(problem.clone()));
    Ok(Verification { run: Some(run), ..found })
}

fn open(folder: &Path) -> Result<(StoredRun, Value)> {
    if file_inside(folder, REPORT).is_none() {
        bail!("{} has no {REPORT}; name the folder of a run", folder.display());
    }
    let (run, json) = (StoredRun::open(folder)?, read_inside(folder, REPORT)?);
    Ok((run, serde_json::from_slice(text::without_bom(&json))?))
}

impl Verification {
    fn check_entries(&mut self, run: &StoredRun) {
        #[derive(Deserialize)]
        struct Numbered {
            seq: Seq,
        }
        if file_inside(&run.folder, JOURNAL).is_none() {
            return self.problems.push(Change::Missing.describe(JOURNAL));
        }
        let mut numbers = HashSet::new();
        match run.each_entry(|Numbered { seq }| _ = numbers.insert(seq)) {
            Err(error) => return self.problems.push(text::line(&format!("{error:#}"))),
            // A run that breaks may leave half a line.
            Ok(Some(lines @ 1..)) if run.report.is_whole() => {
                self.problems.push(format!("{JOURNAL} has {} that cannot be read", count(lines, "line")));
            }
            Ok(_) => {}
        }
        let mut all = HashSet::new();
        for verdict in &run.report.checks {
            let cited = BTreeSet::from_iter(verdict.evidence.iter().chain(&verdict.page_errors).copied());
            if let Some(lost) = cited.iter().find(|seq| !numbers.contains(seq)) {
                let key = text::line(&verdict.key());
                self.problems.push(format!("{JOURNAL} lacks the entry {lost}, which {key} cites"));
            }
            all.extend(cited);
        }
        self.entries = all.len();
    }

    fn check_pictures(&mut self, run: &StoredRun) {
        let mut all = HashSet::new();
        for verdict in &run.report.checks {
            let stills = verdict.filmstrip.iter().map(|still| &still.screenshot);
            for picture in verdict.screenshot.iter().chain(stills) {
                if all.insert(picture) && run.screenshot(picture).is_none() {
                    let problem =
                        format!("{picture} is not among the screenshots, but {} cites it", verdict.key());
                    self.problems.push(text::line(&problem));
                }
            }
        }
        self.pictures = all.len();
    }
}
