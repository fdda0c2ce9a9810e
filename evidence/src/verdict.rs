//! How a check ended.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check::{Basis, Check, Level, Proof, Tag};
use crate::journal::Seq;
pub use crate::status::Status;

/// One of the several things that a check covers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Case {
    pub name: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub observed: String,
    /// The first catalogue in which the case could end this way, if that is later than its check's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<u32>,
}

/// A failing case of a check that judges the whole run, seen while another check was playing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sighting {
    /// The id of the check that it counts against.
    pub check: String,
    pub case: Case,
    pub evidence: Vec<Seq>,
}

/// Moves each sighting to the verdict that it counts against. Returns the ids of the verdicts that changed.
///
/// A sighting stays where it is if that verdict is missing, since another shard may have it.
pub fn count_sightings(verdicts: &mut [Verdict]) -> BTreeSet<String> {
    let ids: BTreeSet<_> = verdicts.iter().map(|verdict| verdict.id.clone()).collect();
    let sightings: Vec<_> = (verdicts.iter_mut())
        .flat_map(|verdict| verdict.sightings.extract_if(.., |sighting| ids.contains(&sighting.check)))
        .collect();
    let mut changed = BTreeSet::new();
    for Sighting { check, case, evidence } in sightings {
        let is_news = |verdict: &&mut Verdict| {
            verdict.id == check
                && verdict.status != Status::Error
                && !verdict.ending().cases.contains(&case.name)
        };
        let Some(verdict) = verdicts.iter_mut().find(is_news) else { continue };
        let sentence = format!("{}: {}", case.name, case.observed);
        if verdict.status == Status::Fail {
            verdict.observed += &format!("; {sentence}");
            verdict.evidence.extend(evidence);
        } else {
            (verdict.observed, verdict.cases) = (sentence, Vec::new());
            (verdict.status, verdict.evidence, verdict.because) = (Status::Fail, evidence, None);
            verdict.proof = Proof::Observed;
        }
        verdict.cases.push(case);
        changed.insert(check);
    }
    changed
}

/// One picture of a filmstrip.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Still {
    /// What had just been done.
    pub caption: String,
    /// Relative to the run's folder.
    pub screenshot: String,
}

/// One check's result, with enough of its declaration to be read on its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub id: String,
    /// The tool or server, for a check that runs once for each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub level: Level,
    /// The level under `--spec draft`, where it differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draft_level: Option<Level>,
    pub basis: Basis,
    pub status: Status,
    /// What the status rests on. Only a guided run has other proofs than `observed`.
    #[serde(default)]
    pub proof: Proof,
    #[serde(default)]
    pub requirement: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spec: Option<String>,
    #[serde(default)]
    pub expected: String,
    #[serde(default)]
    pub observed: String,
    #[serde(default)]
    pub fix: String,
    /// Sequence numbers of the journal entries that decided it.
    #[serde(default)]
    pub evidence: Vec<Seq>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Case>,
    /// The scenario that produced it; journal entries carry the same name.
    #[serde(default)]
    pub scenario: String,
    /// Relative to the run's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<String>,
    /// The catalogue that first held this check.
    #[serde(default)]
    pub since: u32,
    /// The latest catalogue that corrected this check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revised: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Tag>,
    /// The id of the check whose failure this verdict only follows from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
    /// The host's page step by step, for a check that did not pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filmstrip: Vec<Still>,
    /// Sequence numbers of the journal entries that hold the page's own errors, for a check that did not pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub page_errors: Vec<Seq>,
    /// What this check's views saw that counts against a check which is not in this report. `merge` hands it over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sightings: Vec<Sighting>,
}

impl Verdict {
    pub fn new(check: &Check, status: Status, observed: impl Into<String>) -> Self {
        Self {
            id: check.id.into(),
            subject: None,
            level: check.level,
            draft_level: check.draft_level,
            basis: check.basis,
            status,
            proof: Proof::Observed,
            requirement: check.requirement.into(),
            spec: check.spec_link(),
            expected: check.expected.into(),
            observed: observed.into(),
            fix: check.fix.into(),
            evidence: Vec::new(),
            cases: Vec::new(),
            scenario: String::new(),
            screenshot: None,
            since: check.since,
            revised: check.revised,
            tags: check.tags.into(),
            because: None,
            filmstrip: Vec::new(),
            page_errors: Vec::new(),
            sightings: Vec::new(),
        }
    }

    /// Its proof, if that is less than an observation.
    pub fn lesser_proof(&self) -> Option<Proof> {
        Some(self.proof).filter(|proof| *proof != Proof::Observed)
    }

    /// Adds a lesser proof to the words for how it ended, as in "pass [partial]".
    pub fn qualified(&self, ending: impl std::fmt::Display) -> String {
        self.lesser_proof().map_or(ending.to_string(), |proof| format!("{ending} [{proof}]"))
    }

    pub fn is_security(&self) -> bool {
        self.tags.contains(&Tag::Security)
    }

    /// Whether MCP Apps 2026-01-26, core MCP or Agent Plugins 1.0.0 requires it: not a draft, the SDK or our advice.
    pub fn is_released_must(&self) -> bool {
        self.level == Level::Must && matches!(self.basis, Basis::Apps | Basis::Mcp | Basis::Plugins)
    }

    /// What names this verdict in baselines and comparisons: `id`, or `id[subject]`.
    pub fn key(&self) -> String {
        match &self.subject {
            Some(subject) => format!("{}[{subject}]", self.id),
            None => self.id.clone(),
        }
    }

    pub fn ending(&self) -> Ending {
        Ending { status: self.status, ..Ending::of(&self.cases) }
    }
}

/// The part of a verdict that must be the same from one run to the next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ending {
    pub status: Status,
    /// The names of the failing cases.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub cases: BTreeSet<String>,
}

impl Ending {
    pub const PASS: Self = Self { status: Status::Pass, cases: BTreeSet::new() };

    /// How a check with just these cases ends.
    pub fn of<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Self {
        cases.into_iter().fold(Self::PASS, |mut ending, case| {
            ending.status = ending.status.max(case.status);
            ending.cases.extend((case.status == Status::Fail).then(|| case.name.clone()));
            ending
        })
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", self.status)?;
        if !self.cases.is_empty() {
            write!(out, " ({})", list_cases(&self.cases))?;
        }
        Ok(())
    }
}

/// The names of cases as one line. A name may hold a comma, and semicolons then keep the names apart.
pub(crate) fn list_cases<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names = Vec::from_iter(names.into_iter().map(String::as_str));
    names.join(if names.iter().any(|name| name.contains(',')) { "; " } else { ", " })
}
