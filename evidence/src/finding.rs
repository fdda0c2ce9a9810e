//! What a check concludes, before it is joined with the check's declaration.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::check::{Check, Level};
use crate::journal::{Entry, Seq};
use crate::verdict::{Case, Sighting, Status, Verdict};

/// `Err` is a finding too: the one that kept the check from getting as far as judging.
pub type Outcome<T = Finding> = Result<T, Finding>;

/// Something that a witness recorded. It stands for at least one entry of the journal.
pub trait Evidence {
    fn entries(&self) -> Vec<Seq>;
}

impl Evidence for Entry {
    fn entries(&self) -> Vec<Seq> {
        vec![self.seq]
    }
}

impl<T: Evidence + ?Sized> Evidence for &T {
    fn entries(&self) -> Vec<Seq> {
        T::entries(self)
    }
}

impl<T: Evidence> Evidence for Arc<T> {
    fn entries(&self) -> Vec<Seq> {
        T::entries(self)
    }
}

impl<A: Evidence, B: Evidence> Evidence for (A, B) {
    fn entries(&self) -> Vec<Seq> {
        [self.0.entries(), self.1.entries()].concat()
    }
}

/// Only the functions of this module make one, so none can pass or fail without [`Evidence`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finding {
    pub status: Status,
    pub observed: String,
    pub evidence: Vec<Seq>,
    pub cases: Vec<Case>,
    /// See [`Case::since`]. It is kept only for a finding that becomes a case.
    pub since: Option<u32>,
    /// See [`Verdict::because`].
    pub because: Option<Cause>,
    /// Whether the draft alone asks this of such a host.
    pub only_in_draft: bool,
    pub sightings: Box<[Sighting]>,
}

/// What a finding only follows from. The harness knows no check by name, so it says what the host lacks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    Check(&'static Check),
    NoView,
    NoHandshake,
    NoCallbacks,
    NoPlugins,
}

impl From<&'static Check> for Cause {
    fn from(check: &'static Check) -> Self {
        Self::Check(check)
    }
}

pub(crate) fn finding(status: Status, observed: impl Into<String>) -> Finding {
    let (evidence, cases, since, because, only_in_draft, sightings) = Default::default();
    Finding { status, observed: observed.into(), evidence, cases, since, because, only_in_draft, sightings }
}

pub fn pass(observed: impl Into<String>, evidence: impl Evidence) -> Finding {
    finding(Status::Pass, observed).citing([evidence])
}

pub fn fail(observed: impl Into<String>, evidence: impl Evidence) -> Finding {
    finding(Status::Fail, observed).citing([evidence])
}

/// Passes with the words `right` if the condition holds, and fails with the words `wrong` if not.
pub fn pass_if(
    holds: bool,
    right: impl Into<String>,
    wrong: impl Into<String>,
    evidence: impl Evidence,
) -> Finding {
    if holds { pass(right, evidence) } else { fail(wrong, evidence) }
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
        evidence: deciding().flat_map(|(_, found)| found.evidence.clone()).collect(),
        since: deciding().map(|(_, found)| found.since).min().flatten(),
        // One case with a cause of its own makes it a finding of its own.
        because: causes().next().flatten().filter(|first| causes().all(|cause| cause == Some(*first))),
        cases: named.iter().map(|(name, found)| found.as_case(name)).collect(),
        ..finding(worst, sentences.join("; "))
    }
}

/// One finding from several that have no names: the worst decide, and speak together.
pub fn worst_of(findings: impl IntoIterator<Item = Finding>) -> Option<Finding> {
    let findings = Vec::from_iter(findings);
    let status = findings.iter().map(|found| found.status).max()?;
    let deciding = || findings.iter().filter(|found| found.status == status);
    let sentences = BTreeSet::from_iter(deciding().map(|found| found.observed.as_str()));
    let evidence = deciding().flat_map(|found| found.evidence.clone()).collect();
    Some(Finding { evidence, ..finding(status, Vec::from_iter(sentences).join(", and ")) })
}

/// Keeps an obstacle to one case from hiding what the others found.
pub fn as_case(outcome: Outcome) -> Outcome {
    match outcome {
        Err(obstacle) if obstacle.status == Status::Inconclusive => Ok(obstacle),
        other => other,
    }
}

/// For a check that cannot go on because of a finding that is the check `cause`'s to report.
pub fn as_precondition(finding: Finding, cause: &'static Check) -> Finding {
    match finding.status {
        Status::Fail => {
            inconclusive(format!("precondition: {}", finding.observed)).because(cause).resting_on(&finding)
        }
        Status::Inconclusive if finding.because.is_none() => finding.because(cause),
        _ => finding,
    }
}

impl Finding {
    /// Adds further evidence.
    pub fn citing(mut self, evidence: impl IntoIterator<Item: Evidence>) -> Self {
        self.evidence.extend(evidence.into_iter().flat_map(|item| item.entries()));
        self
    }

    /// Adds the evidence of another finding.
    pub fn resting_on(mut self, other: &Finding) -> Self {
        self.evidence.extend(&other.evidence);
        self
    }

    pub fn reworded(self, observed: impl Into<String>) -> Self {
        Self { observed: observed.into(), ..self }
    }

    /// Lowers it to advice, and keeps the check's level for `--spec draft`.
    pub fn only_in_draft(self, only_in_draft: bool) -> Self {
        Self { only_in_draft, ..self }
    }

    /// Marks a case that no earlier catalogue could have ended this way, so that older baselines stay green.
    pub fn since(self, catalogue: u32) -> Self {
        Self { since: Some(catalogue), ..self }
    }

    /// The same for a whole finding, which becomes the check's one case.
    pub fn in_new_case(self, name: &str, catalogue: u32) -> Self {
        cases([(name, self.since(catalogue))])
    }

    pub fn because(self, cause: impl Into<Cause>) -> Self {
        Self { because: Some(cause.into()), ..self }
    }

    fn as_case(&self, name: &str) -> Case {
        Case { name: name.into(), status: self.status, observed: self.observed.clone(), since: self.since }
    }

    /// Makes this a case for another check, which judges the whole run.
    pub fn into_sighting(self, check: &Check, case: &str) -> Sighting {
        Sighting { check: check.id.into(), case: self.as_case(case), evidence: self.evidence }
    }

    pub fn into_verdict(mut self, check: &Check) -> Verdict {
        self.evidence.sort_unstable();
        self.evidence.dedup();
        let because = match self.because {
            Some(Cause::Check(cause)) if cause.id != check.id && self.status != Status::Pass => {
                Some(cause.id.into())
            }
            _ => None,
        };
        let (level, draft_level) = match self.only_in_draft {
            true => (Level::Advisory, Some(check.level)),
            false => (check.level, check.draft_level),
        };
        let Self { evidence, cases, sightings, .. } = self;
        let declared = Verdict::new(check, self.status, self.observed);
        Verdict { level, draft_level, evidence, cases, because, sightings: sightings.into(), ..declared }
    }
}

impl From<anyhow::Error> for Finding {
    fn from(cause: anyhow::Error) -> Self {
        error(format!("{cause:#}"))
    }
}
