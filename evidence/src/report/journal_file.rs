//! journal.jsonl: entries on their way to disk, redacted and cut to size, and on their way back.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::FORMAT;
use crate::journal::Entry;
use crate::redact::Redactor;
use crate::text;

/// How much of one entry's data is kept.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// Bytes of each string.
    pub string: usize,
    /// Bytes of the whole, roughly.
    pub total: usize,
}

const ON_DISK: Allowance = Allowance { string: 16 << 10, total: 256 << 10 };
const SUMMARY_LIMIT: usize = 500;
/// Past this size, entries are written without their data.
const FILE_LIMIT: usize = 256 << 20;
/// Deeper data could not be parsed again.
const DEPTH_LIMIT: usize = 64;

pub(super) struct JournalFile {
    file: File,
    redactor: Redactor,
    written: usize,
    failure: Option<io::Error>,
}

impl JournalFile {
    pub fn create(path: &Path, redactor: &Redactor) -> io::Result<Self> {
        let mut file = File::create(path)?;
        file.write_all(format!("{}\n", json!({ "format": FORMAT })).as_bytes())?;
        Ok(Self { file, redactor: redactor.clone(), written: 0, failure: None })
    }

    /// Writes at once, so that a run that is killed keeps its record. A failure is kept for [`Self::failure`].
    pub fn append(&mut self, entry: &Entry) {
        let redact = |text: &str| self.redactor.apply(text);
        let entry = Entry {
            scenario: entry.scenario.clone(),
            source: text::cut(&redact(&entry.source), SUMMARY_LIMIT),
            summary: text::cut(&redact(&entry.summary), SUMMARY_LIMIT),
            data: if self.written > FILE_LIMIT {
                Value::Null
            } else {
                abridge(&entry.data, ON_DISK, &redact)
            },
            ..*entry
        };
        self.append_as_is(&entry);
    }

    pub fn append_as_is(&mut self, entry: &Entry) {
        if self.failure.is_none() {
            self.failure = self.write(entry).err();
        }
    }

    fn write(&mut self, entry: &Entry) -> io::Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        self.written += line.len();
        self.file.write_all(&line)
    }

    pub fn failure(&self) -> Option<String> {
        let error = self.failure.as_ref()?;
        Some(format!("cannot write journal.jsonl: {error}; check the disk's space and permissions"))
    }

    pub fn note(&self) -> Option<String> {
        (self.written > FILE_LIMIT).then(|| {
            format!(
                "The journal grew past {} MiB, so later entries are stored without their data.",
                FILE_LIMIT >> 20
            )
        })
    }
}

/// A copy of `data` within `allowance` that says where it was cut. Each text is mended before it is cut, so that a
/// cut cannot leave half of a secret.
pub(super) fn abridge(data: &Value, allowance: Allowance, mend: &dyn Fn(&str) -> String) -> Value {
    Abridger { left: allowance, mend }.value(data, 0)
}

struct Abridger<'a> {
    left: Allowance,
    mend: &'a dyn Fn(&str) -> String,
}

impl Abridger<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Value {
        self.left.total = self.left.total.saturating_sub(8);
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Number(number) => match (self.mend)(&number.to_string()) {
                same if same == number.to_string() => value.clone(),
                hidden => hidden.into(),
            },
            Value::Array(_) | Value::Object(_) if depth == DEPTH_LIMIT => "… [deeper levels cut]".into(),
            Value::Array(items) => {
                let mut kept: Vec<_> = items
                    .iter()
                    .map_while(|item| (self.left.total > 0).then(|| self.value(item, depth + 1)))
                    .collect();
                if kept.len() < items.len() {
                    kept.push(format!("… [{} more items cut]", items.len() - kept.len()).into());
                }
                kept.into()
            }
            Value::Object(fields) => {
                let mut kept = serde_json::Map::new();
                for (index, (key, field)) in fields.iter().enumerate() {
                    if self.left.total == 0 {
                        kept.insert("…".into(), format!("[{} more fields cut]", fields.len() - index).into());
                        break;
                    }
                    kept.insert(self.text(key), self.value(field, depth + 1));
                }
                kept.into()
            }
            Value::Null | Value::Bool(_) => value.clone(),
        }
    }

    fn text(&mut self, text: &str) -> String {
        let kept = text::cut(&(self.mend)(text), self.left.string);
        self.left.total = self.left.total.saturating_sub(kept.len());
        kept
    }
}
