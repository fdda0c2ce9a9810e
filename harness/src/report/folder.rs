//! A run's folder: the report in each format, the journal, screenshots and logs.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};
use schemars::JsonSchema;
use serde::Serialize;

use super::journal_file::JournalFile;
use super::{FolderError, Judgement, OutFolder, Report, junit, page, summary};
use crate::journal::{Entry, Journal, lock};
use crate::redact::Redactor;

pub(super) const REPORT: &str = "report.json";
pub(super) const JOURNAL: &str = "journal.jsonl";
pub(super) const PAGE: &str = "report.html";
pub(super) const JUNIT: &str = "junit.xml";
pub(super) const SUMMARY: &str = "summary.md";
pub(super) const SCREENSHOTS: &str = "screenshots";
pub(super) const LOGS: &str = "logs";

/// The result of one run of hostproof.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "hostproof report")]
pub(super) struct Stored<'a> {
    #[serde(flatten)]
    report: &'a Report,
    judgement: &'a Judgement,
}

#[derive(Clone)]
pub struct RunFolder {
    out: Arc<OutFolder>,
    redactor: Redactor,
    journal: Arc<Mutex<JournalFile>>,
}

impl RunFolder {
    /// Takes `path` until the last clone is dropped, and removes what an earlier run left there.
    pub fn claim(path: &Path, redactor: &Redactor) -> Result<Self, FolderError> {
        let out = OutFolder::claim(path, &[REPORT, JOURNAL, PAGE, JUNIT, SUMMARY, SCREENSHOTS, LOGS])?;
        let unwritable = |error| FolderError::Unwritable(path.into(), error);
        for folder in [SCREENSHOTS, LOGS] {
            fs::create_dir(path.join(folder)).map_err(unwritable)?;
        }
        let journal = JournalFile::create(&path.join(JOURNAL), redactor).map_err(unwritable)?;
        Ok(Self { out: Arc::new(out), redactor: redactor.clone(), journal: Arc::new(Mutex::new(journal)) })
    }

    /// Absolute.
    pub fn path(&self) -> &Path {
        self.out.path()
    }

    pub fn logs(&self) -> PathBuf {
        self.path().join(LOGS)
    }

    /// The run's journal. Ask once: further jobs take a [`Journal::lane`] of it.
    pub fn journal(&self) -> Result<Journal> {
        let file = self.journal.clone();
        Ok(Journal::new(move |entry| lock(&file).append(entry)))
    }

    /// Adds an entry of another run's journal, which is redacted and cut already.
    pub(crate) fn adopt(&self, entry: &Entry) {
        lock(&self.journal).append_as_is(entry);
    }

    /// Stores a picture under a name like `name` that is not yet taken, and returns its path within the folder.
    pub fn save_screenshot(&self, name: &str, png: &[u8]) -> Result<String> {
        let stem: String = name
            .chars()
            .take(100)
            .map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' })
            .collect();
        let mut relative = format!("{SCREENSHOTS}/{stem}.png");
        for copy in 2.. {
            match File::create_new(self.path().join(&relative)).and_then(|mut file| file.write_all(png)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    relative = format!("{SCREENSHOTS}/{stem}-{copy}.png");
                }
                saved => {
                    saved.with_context(|| format!("cannot write {relative} in {}", self.path().display()))?;
                    break;
                }
            }
        }
        Ok(relative)
    }

    /// Writes the report in every format, redacted, and judged by its own `run.gate`. It may be called again.
    pub fn write(&self, report: &Report) -> Result<()> {
        let mut report = report.redacted(&self.redactor);
        let lost_journal = lock(&self.journal).failure();
        report.run.notes.extend(lock(&self.journal).note());
        if let Some(failure) = &lost_journal {
            report.complete = false;
            report.run.broken.get_or_insert_with(|| failure.clone());
        }
        let judgement = report.judge();
        let stored = Stored { report: &report, judgement: &judgement };
        self.out.write(REPORT, serde_json::to_string_pretty(&stored)? + "\n")?;
        self.out.write(JUNIT, junit::render(&report, &judgement)?)?;
        self.out.write(SUMMARY, summary::render(&report, &judgement))?;
        self.out.write(PAGE, page::render(&report, &judgement, self.path())?)?;
        lost_journal.map_or(Ok(()), |failure| Err(anyhow!(failure)))
    }
}
