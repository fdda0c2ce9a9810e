//! What a check concludes, before it is joined with the check's declaration.

use std::sync::Arc;

use crate::browser::BrowserError;
use crate::check::Check;
use crate::journal::{Entry, Seq};
use crate::verdict::{Case, Status, Verdict};

/// `Err` is a finding too: the one that kept the check from getting as far as judging.
pub type Outcome<T = Finding> = Result<T, Finding>;

#[derive(Debug, Clone)]
pub struct Finding {
    pub status: Status,
    pub observed: String,
    pub evidence: Vec<Seq>,
    pub cases: Vec<Case>,
}

fn finding(status: Status, observed: impl Into<String>) -> Finding {
    Finding { status, observed: observed.into(), evidence: Vec::new(), cases: Vec::new() }
}

pub fn pass(observed: impl Into<String>) -> Finding {
    finding(Status::Pass, observed)
}

pub fn fail(observed: impl Into<String>) -> Finding {
    finding(Status::Fail, observed)
}

pub fn unsupported(observed: impl Into<String>) -> Finding {
    finding(Status::Unsupported, observed)
}

pub fn skipped(observed: impl Into<String>) -> Finding {
    finding(Status::Skipped, observed)
}

pub fn inconclusive(observed: impl Into<String>) -> Finding {
    finding(Status::Inconclusive, observed)
}

pub fn error(observed: impl Into<String>) -> Finding {
    finding(Status::Error, observed)
}

/// One finding from several named ones: the worst decides, and speaks.
pub fn cases<N: Into<String>>(named: impl IntoIterator<Item = (N, Finding)>) -> Finding {
    let named: Vec<(String, Finding)> = named.into_iter().map(|(name, found)| (name.into(), found)).collect();
    let Some(worst) = named.iter().map(|(_, found)| found.status).max() else {
        return inconclusive("there was nothing to try");
    };
    let mut evidence = Vec::new();
    let mut alike: Vec<(Vec<&str>, &str)> = Vec::new();
    for (name, found) in named.iter().filter(|(_, found)| found.status == worst) {
        evidence.extend(&found.evidence);
        match alike.iter_mut().find(|(_, observed)| *observed == found.observed) {
            Some((names, _)) => names.push(name),
            None => alike.push((vec![name], &found.observed)),
        }
    }
    let sentences: Vec<_> =
        alike.iter().map(|(names, observed)| format!("{}: {observed}", names.join(", "))).collect();
    let cases =
        named.into_iter().map(|(name, Finding { status, observed, .. })| Case { name, status, observed });
    Finding { status: worst, observed: sentences.join("; "), evidence, cases: cases.collect() }
}

/// Keeps an obstacle to one case from hiding what the others found.
pub fn as_case(outcome: Outcome) -> Outcome {
    match outcome {
        Err(obstacle) if obstacle.status == Status::Inconclusive => Ok(obstacle),
        other => other,
    }
}

impl Finding {
    /// Adds the journal entries that decided it.
    pub fn citing<'a>(mut self, entries: impl IntoIterator<Item = &'a Arc<Entry>>) -> Self {
        self.evidence.extend(entries.into_iter().map(|entry| entry.seq));
        self
    }

    pub fn into_verdict(mut self, check: &Check) -> Verdict {
        self.evidence.sort_unstable();
        self.evidence.dedup();
        Verdict {
            evidence: self.evidence,
            cases: self.cases,
            ..Verdict::new(check, self.status, self.observed)
        }
    }
}

impl From<BrowserError> for Finding {
    fn from(cause: BrowserError) -> Self {
        match cause {
            BrowserError::Unable(_) => skipped(cause.to_string()),
            _ => error(cause.to_string()),
        }
    }
}

impl From<anyhow::Error> for Finding {
    fn from(cause: anyhow::Error) -> Self {
        error(format!("{cause:#}"))
    }
}
