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
    /// See [`Case::since`]. It is kept only for a finding that becomes a case.
    pub since: Option<u32>,
    /// See [`Verdict::because`].
    pub because: Option<&'static str>,
}

pub fn finding(status: Status, observed: impl Into<String>) -> Finding {
    let (evidence, cases) = Default::default();
    Finding { status, observed: observed.into(), evidence, cases, since: None, because: None }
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
    let deciding = || named.iter().filter(|(_, found)| found.status == worst);
    let mut alike: Vec<(Vec<&str>, &str)> = Vec::new();
    for (name, found) in deciding() {
        match alike.iter_mut().find(|(_, observed)| *observed == found.observed) {
            Some((names, _)) => names.push(name),
            None => alike.push((vec![name], &found.observed)),
        }
    }
    let sentences: Vec<_> =
        alike.iter().map(|(names, observed)| format!("{}: {observed}", names.join(", "))).collect();
    let causes = || deciding().map(|(_, found)| found.because);
    Finding {
        status: worst,
        observed: sentences.join("; "),
        evidence: deciding().flat_map(|(_, found)| found.evidence.clone()).collect(),
        since: deciding().map(|(_, found)| found.since).min().flatten(),
        // One case with a cause of its own makes it a finding of its own.
        because: causes().next().flatten().filter(|first| causes().all(|cause| cause == Some(first))),
        cases: Vec::from_iter(
            (named.into_iter()).map(|(name, Finding { status, observed, since, .. })| Case {
                name,
                status,
                observed,
                since,
            }),
        ),
    }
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

    /// Marks a case that no earlier catalogue could have ended this way, so that older baselines stay green.
    pub fn since(self, catalogue: u32) -> Self {
        Self { since: Some(catalogue), ..self }
    }

    /// Names the check whose failure this finding only follows from.
    pub fn because(self, cause: &'static str) -> Self {
        Self { because: Some(cause), ..self }
    }

    pub fn into_verdict(mut self, check: &Check) -> Verdict {
        self.evidence.sort_unstable();
        self.evidence.dedup();
        Verdict {
            evidence: self.evidence,
            cases: self.cases,
            because: self.because.filter(|cause| *cause != check.id).map(String::from),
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
