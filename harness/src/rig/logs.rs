//! What a process prints: redacted into a log of bounded size, and its latest part kept in memory.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use hostproof_evidence::journal::lock;
use hostproof_evidence::redact::Redactor;

/// The size in bytes at which a log file is truncated.
pub const LOG_LIMIT: usize = 8 << 20;

const OUTPUT_LIMIT: usize = 1 << 20;
const LONGEST_WAITING_LINE: usize = 64 << 10;
const TAIL_LINES: usize = 20;
const TAIL_LINE_CHARACTERS: usize = 400;

/// The names of the logs in `folder` that were truncated at [`LOG_LIMIT`], in order.
pub fn truncated_logs(folder: &Path) -> Vec<String> {
    let logs = fs::read_dir(folder).into_iter().flatten().flatten();
    let full = logs.filter(|log| log.metadata().is_ok_and(|found| found.len() > LOG_LIMIT as u64));
    let mut names: Vec<_> = full.map(|log| log.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// The end of a process's output, unredacted.
#[derive(Clone, Default)]
pub(super) struct Output {
    latest: Arc<Mutex<VecDeque<u8>>>,
}

impl Output {
    /// Reads `source` to its end. It goes on past every limit, so that the process never blocks on its output.
    pub fn record(&self, mut source: impl Read, mut log: Option<Log>) {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let chunk = match source.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => break,
                Ok(length) => buffer.get(..length).unwrap_or_default(),
            };
            log.take_if(|log| log.append(chunk).is_none());
            let mut latest = lock(&self.latest);
            latest.extend(chunk);
            let excess = latest.len().saturating_sub(OUTPUT_LIMIT);
            latest.drain(..excess);
        }
        if let Some(mut log) = log {
            log.write_waiting(log.waiting.len());
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(lock(&self.latest).make_contiguous()).into_owned()
    }

    /// The last lines, redacted and without colours, for an error message.
    pub fn tail(&self, redactor: &Redactor) -> String {
        let text = self.text();
        let lines = text.lines().rev().filter(|line| !line.trim().is_empty()).take(TAIL_LINES);
        let mut lines: Vec<_> =
            lines.map(|line| shorten(&redactor.apply(&console::strip_ansi_codes(line)))).collect();
        lines.reverse();
        lines.join("\n")
    }
}

fn shorten(line: &str) -> String {
    let mut characters = line.chars();
    let start: String = characters.by_ref().take(TAIL_LINE_CHARACTERS).collect();
    if characters.next().is_some() { start + "…" } else { start }
}

/// A log file, which the successive processes of one name share.
pub(super) struct Log {
    file: File,
    redactor: Redactor,
    /// An unfinished line: a secret may arrive in two pieces.
    waiting: Vec<u8>,
}

impl Log {
    pub fn open(folder: &Path, name: &str, redactor: &Redactor) -> Result<Self> {
        let name = name.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "-");
        let path = folder.join(format!("{name}.log"));
        let file = fs::create_dir_all(folder)
            .and_then(|()| File::options().create(true).append(true).open(&path))
            .with_context(|| format!("cannot write {}; choose another folder with --out", path.display()))?;
        Ok(Self { file, redactor: redactor.clone(), waiting: Vec::new() })
    }

    /// Returns `None` once the file takes no more.
    fn append(&mut self, chunk: &[u8]) -> Option<()> {
        self.waiting.extend(chunk);
        match self.waiting.iter().rposition(|byte| *byte == b'\n') {
            Some(end) => self.write_waiting(end + 1),
            None if self.waiting.len() > LONGEST_WAITING_LINE => {
                self.write_waiting(self.redactor.settled_length(&self.waiting))
            }
            None => Some(()),
        }
    }

    fn write_waiting(&mut self, length: usize) -> Option<()> {
        let room = LOG_LIMIT.checked_sub(usize::try_from(self.file.metadata().ok()?.len()).ok()?)?;
        let mut text = self.redactor.apply_bytes(self.waiting.drain(..length).as_slice());
        let fits = text.len() <= room;
        if !fits {
            text.truncate(text.floor_char_boundary(room));
            text += &format!("\n[hostproof truncated this log at {} MiB]\n", LOG_LIMIT >> 20);
        }
        self.file.write_all(text.as_bytes()).ok()?;
        fits.then_some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "0123456789abcdef";

    fn record(folder: &Path, name: &str, source: impl Read) -> (Output, String) {
        let redactor = Redactor::default();
        redactor.hide(SECRET, "[secret]");
        let output = Output::default();
        output.record(source, Some(Log::open(folder, name, &redactor).unwrap()));
        (output, fs::read_to_string(folder.join(format!("{name}.log"))).unwrap())
    }

    #[test]
    fn a_secret_that_arrives_in_pieces_is_hidden() {
        let folder = tempfile::tempdir().unwrap();
        let (output, log) =
            record(folder.path(), "host", b"a\xff\nkey 01234".chain(&b"56789abcdef, no newline"[..]));
        assert_eq!(log, "a\u{fffd}\nkey [secret], no newline");
        assert!(output.text().contains(SECRET));
    }

    #[test]
    fn secrets_are_hidden_in_an_endless_line() {
        let folder = tempfile::tempdir().unwrap();
        let (_, log) = record(folder.path(), "host", format!("{SECRET} ").repeat(10_000).as_bytes());
        assert_eq!(log, "[secret] ".repeat(10_000));
    }

    #[test]
    fn a_flood_is_truncated_once_and_its_end_stays_in_memory() {
        let folder = tempfile::tempdir().unwrap();
        record(folder.path(), "quiet", &b"hello\n"[..]);
        let flood = io::repeat(b'\n').take(2 * LOG_LIMIT as u64).chain(&b"last words\n"[..]);
        let (output, log) = record(folder.path(), "loud", flood);
        assert_eq!(log.split_at(LOG_LIMIT).1, "\n[hostproof truncated this log at 8 MiB]\n");
        assert_eq!(output.text().len(), OUTPUT_LIMIT);
        assert_eq!(output.tail(&Redactor::default()), "last words");

        assert!(record(folder.path(), "loud", &b"restarted\n"[..]).1 == log);
        assert_eq!(truncated_logs(folder.path()), ["loud.log"]);
    }
}
