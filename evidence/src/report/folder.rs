//! A run's folder: the report in each format, the journal, screenshots and logs, and their digests.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::Serialize;

use super::digests::{self, DIGESTS};
use super::journal_file::JournalFile;
use super::layout::{BUNDLE, JOURNAL, JUNIT, LOGS, MANIFEST, PAGE, REPORT, SCREENSHOTS, SUMMARY};
use super::out_folder::remove;
use super::{FolderError, Judgement, OutFolder, Report, junit, page, summary};
use crate::journal::{Entry, Journal, lock};
use crate::redact::Redactor;

/// The report comes first: once it is gone, nobody can take the rest for a result.
const RESULTS: [&str; 8] = [REPORT, JUNIT, SUMMARY, PAGE, DIGESTS, JOURNAL, SCREENSHOTS, LOGS];

/// The result of one run of hostproof.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "hostproof report")]
struct Stored<'a> {
    #[serde(flatten)]
    report: &'a Report,
    judgement: &'a Judgement,
    /// The file that gets the folder's digests when the run ends. A report without this key never had any.
    digests: Option<&'static str>,
}

/// The JSON Schema of report.json.
pub fn schema() -> serde_json::Value {
    schemars::schema_for!(Stored).to_value()
}

/// The value that [`Self::claim`] returns closes the folder when it is dropped. Its clones can only write.
pub struct RunFolder {
    out: Arc<OutFolder>,
    redactor: Redactor,
    /// `None` once the folder is closed.
    journal: Arc<Mutex<Option<JournalFile>>>,
    is_owner: bool,
}

impl Clone for RunFolder {
    fn clone(&self) -> Self {
        let Self { out, redactor, journal, .. } = self;
        Self { out: out.clone(), redactor: redactor.clone(), journal: journal.clone(), is_owner: false }
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        if self.is_owner
            && let Err(error) = self.close()
        {
            eprintln!("warning: this run has no digests, so it cannot be verified: {error:#}");
        }
    }
}

impl RunFolder {
    /// Takes `path` until the last clone is dropped, and removes what an earlier run left there.
    pub fn claim(path: &Path, redactor: &Redactor) -> Result<Self, FolderError> {
        let out = OutFolder::claim(path, &RESULTS)?;
        let journal = Arc::new(Mutex::new(Some(Self::lay_out(path, redactor)?)));
        Ok(Self { out: Arc::new(out), redactor: redactor.clone(), journal, is_owner: true })
    }

    /// Empties the folder for another run, to which its clones and its journal then write.
    pub fn begin_again(&self) -> Result<()> {
        RESULTS.iter().try_for_each(|name| remove(&self.path().join(name)))?;
        *lock(&self.journal) = Some(Self::lay_out(self.path(), &self.redactor)?);
        Ok(())
    }

    fn lay_out(path: &Path, redactor: &Redactor) -> Result<JournalFile, FolderError> {
        let unwritable = |error| FolderError::Unwritable(path.into(), error);
        let bundle = path.join(BUNDLE);
        let is_unused = !bundle.exists() || fs::remove_dir(&bundle).is_ok();
        if !is_unused && !path.join(MANIFEST).exists() {
            return Err(FolderError::InTheWay(bundle));
        }
        remove(&bundle).map_err(unwritable)?;
        for folder in [SCREENSHOTS, LOGS] {
            fs::create_dir(path.join(folder)).map_err(unwritable)?;
        }
        JournalFile::create(&path.join(JOURNAL), redactor).map_err(unwritable)
    }

    /// Removes an earlier run's results. Its profile and baseline stay for now, since the command may name them.
    pub fn invalidate(path: &Path) -> Result<(), FolderError> {
        OutFolder::claim(path, &RESULTS).map(drop)
    }

    /// Whether claiming the folder `out` would remove `input`.
    pub fn would_replace(out: &Path, input: &Path) -> bool {
        let real = out.join(BUNDLE).canonicalize().ok().zip(input.canonicalize().ok());
        real.is_some_and(|(bundle, input)| input.starts_with(bundle))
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
        Ok(Journal::new(move |entry| lock(&file).iter_mut().for_each(|file| file.append(entry))))
    }

    /// Adds an entry of another run's journal, which is redacted and cut already.
    pub fn adopt(&self, entry: &Entry) {
        lock(&self.journal).iter_mut().for_each(|file| file.append_as_is(entry));
    }

    /// Stores a picture under a name like `name` that is not yet taken, and returns its path within the folder.
    pub fn save_screenshot(&self, name: &str, png: &[u8]) -> Result<String> {
        let journal = lock(&self.journal);
        ensure!(journal.is_some(), "the run is over");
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
        let lost_journal = lock(&self.journal).as_ref().and_then(JournalFile::failure);
        report.run.notes.extend(lock(&self.journal).as_ref().and_then(JournalFile::note));
        if let Some(failure) = &lost_journal {
            report.complete = false;
            report.run.broken.get_or_insert_with(|| failure.clone());
        }
        let judgement = report.judge();
        let stored = Stored { report: &report, judgement: &judgement, digests: Some(DIGESTS) };
        self.out.write(REPORT, serde_json::to_string_pretty(&stored)? + "\n")?;
        self.out.write(JUNIT, junit::render(&report, &judgement)?)?;
        self.out.write(SUMMARY, summary::render(&report, &judgement))?;
        self.out.write(PAGE, page::render(&report, &judgement, self.path())?)?;
        lost_journal.map_or(Ok(()), |failure| Err(anyhow!(failure)))
    }

    /// Ends all writing, and then records the digests.
    fn close(&self) -> Result<()> {
        lock(&self.journal).take();
        if !self.path().join(REPORT).exists() {
            return Ok(());
        }
        // A process that is still ending may print more. That goes to the file which this copy replaces.
        for log in fs::read_dir(self.logs())?.collect::<Result<Vec<_>, _>>()? {
            if log.file_type()?.is_file() {
                self.out.write(&format!("{LOGS}/{}", log.file_name().display()), fs::read(log.path())?)?;
            }
        }
        self.out.write(DIGESTS, digests::render(self.path())?)
    }
}
