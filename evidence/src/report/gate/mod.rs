//! Decides whether a report is green, and says of each verdict why it counts or does not.

mod listed;
#[cfg(test)]
mod tests;
mod unproved;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Gate, Report, Spec};
use crate::check::{Basis, FIRST_CATALOGUE, Level};
use crate::text::count;
use crate::verdict::{Ending, Status, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    /// Exit code 0.
    Green,
    /// Exit code 1.
    Findings,
    /// Exit code 3.
    Broken,
}

/// What the gate makes of one verdict.
#[derive(Debug, Clone, PartialEq)]
pub enum Standing {
    /// There is nothing to add to its status.
    Plain,
    /// It keeps the run from being green, for this reason.
    Unexpected(String),
    /// It did not pass, just as the baseline or the negative control says.
    Known(String),
    /// It did not pass, or departs from the baseline, and does not gate for this reason.
    Tolerated(String),
}

impl Standing {
    pub fn note(&self) -> &str {
        match self {
            Self::Plain => "",
            Self::Unexpected(note) | Self::Known(note) | Self::Tolerated(note) => note,
        }
    }

    pub fn is_unexpected(&self) -> bool {
        matches!(self, Self::Unexpected(_))
    }
}

/// What the gate made of the run. It follows from the rest of the report, and is not read back.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Judgement {
    pub outcome: Outcome,
    /// The reason for the outcome, what passed, and what was not proved, in one line.
    pub headline: String,
    /// The first of those alone.
    #[serde(skip)]
    pub reason: String,
    /// The checks that keep the run from being green.
    pub unexpected: Vec<Finding>,
    /// The subjects that the baseline knows and the run no longer has. They keep it from being green too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gone: Vec<String>,
    /// The checks that depart from the baseline only because hostproof was upgraded. They do not gate.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub upgraded: Vec<Finding>,
    /// One for each of the report's checks, in their order.
    #[serde(skip)]
    pub standings: Vec<Standing>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Finding {
    /// The check's id, or `id[subject]`.
    pub check: String,
    pub why: String,
}

impl Judgement {
    /// Each of the report's verdicts with its standing.
    pub fn over<'a>(&'a self, report: &'a Report) -> impl Iterator<Item = (&'a Verdict, &'a Standing)> {
        report.checks.iter().zip(&self.standings)
    }

    /// The outcome as a person reads it.
    pub fn word(&self) -> &'static str {
        match self.outcome {
            Outcome::Green => "Green",
            Outcome::Findings => "Red",
            Outcome::Broken => "Broken",
        }
    }
}

impl Report {
    /// Judges by the gate that the report itself records.
    pub fn judge(&self) -> Judgement {
        self.run.gate.judge(self)
    }
}

impl Gate {
    pub fn judge(&self, report: &Report) -> Judgement {
        let standings: Vec<_> = report.checks.iter().map(|verdict| self.standing(report, verdict)).collect();
        let unexpected: Vec<_> = (report.checks.iter().zip(&standings))
            .filter(|(_, standing)| standing.is_unexpected())
            .map(|(verdict, standing)| Finding { check: verdict.key(), why: standing.note().into() })
            .collect();
        let (mut gone, mut upgraded) = (Vec::new(), Vec::new());
        if let Some(baseline) = self.baseline.as_ref().filter(|_| report.run.negative.is_none()) {
            gone = listed::gone_subjects(baseline, report);
            let tolerated =
                report.checks.iter().zip(&standings).filter(|(_, standing)| !standing.is_unexpected());
            upgraded.extend(tolerated.filter_map(|(verdict, _)| {
                Some(Finding { check: verdict.key(), why: listed::upgrade(baseline, verdict)?.to_string() })
            }));
        }
        let (outcome, reason) = self.outcome(report, unexpected.len(), &gone, upgraded.len());
        let unproved = report.run.negative.is_none().then(|| unproved::phrases(self, report, &standings));
        let headline = [vec![reason.clone()], unproved.unwrap_or_default()].concat().join("; ");
        Judgement { outcome, headline, reason, unexpected, gone, upgraded, standings }
    }

    fn is_ahead_of_spec(&self, verdict: &Verdict) -> bool {
        matches!(verdict.basis, Basis::AppsDraft | Basis::Sdk) && self.spec != Spec::Draft
    }

    /// Whether the chosen text requires it.
    fn is_must(&self, verdict: &Verdict) -> bool {
        self.level(verdict) == Level::Must && !self.is_ahead_of_spec(verdict)
    }

    /// The level that a check has under the chosen text.
    pub fn level(&self, verdict: &Verdict) -> Level {
        verdict.draft_level.filter(|_| self.spec == Spec::Draft).unwrap_or(verdict.level)
    }

    /// The rule in force, in a few words.
    pub fn describe(&self) -> String {
        let strict = if self.strict { ", --strict" } else { "" };
        match &self.baseline {
            Some(baseline) => format!("baseline {}{strict}", baseline.file),
            None => format!("--fail-on {}, --spec {}{strict}", self.fail_on, self.spec),
        }
    }

    fn outcome(
        &self,
        report: &Report,
        unexpected: usize,
        gone: &[String],
        upgraded: usize,
    ) -> (Outcome, String) {
        let having = |status| report.checks.iter().filter(|verdict| verdict.status == status).count();
        if !report.is_whole() {
            return (Outcome::Broken, "the run did not finish".into());
        }
        if let errors @ 1.. = having(Status::Error) {
            return (Outcome::Broken, format!("{} ended in error", count(errors, "check")));
        }
        if let Some(negative) = &report.run.negative {
            return match negative.verified {
                true => (Outcome::Green, format!("the negative control is verified: {}", negative.reason)),
                false => {
                    (Outcome::Findings, format!("the negative control is not verified: {}", negative.reason))
                }
            };
        }
        let objections = [
            (unexpected > 0).then(|| format!("{} did not end as expected", count(unexpected, "check"))),
            (!gone.is_empty())
                .then(|| format!("the baseline lists {}, which this run no longer has", gone.join(", "))),
            (self.strict && report.catalogue() == FIRST_CATALOGUE).then(|| {
                "--strict needs the `security` tags, and this older report has none; repeat the run".into()
            }),
        ];
        if let objections @ [_, ..] = &Vec::from_iter(objections.into_iter().flatten())[..] {
            return (Outcome::Findings, objections.join("; "));
        }
        let proves_nothing = match self.baseline {
            Some(_) => report.checks.is_empty(),
            None => having(Status::Pass) + having(Status::Fail) == 0,
        };
        // One shard may well hold nothing that applies to the host; the merged report is held to this rule.
        if proves_nothing && !report.is_one_of_several_shards() {
            return (Outcome::Findings, "no check ended in pass or fail, so nothing was proved".into());
        }
        let headline = match (&self.baseline, having(Status::Fail) + having(Status::Inconclusive)) {
            (Some(_), _) if upgraded > 0 => {
                format!(
                    "nothing differs from the baseline except {} that the upgrade changed",
                    count(upgraded, "check")
                )
            }
            (Some(_), _) => "nothing differs from the baseline".into(),
            (None, 0) => "no check failed".into(),
            (None, others) => {
                format!("no gating check failed; {} outside the gate did not pass", count(others, "check"))
            }
        };
        (Outcome::Green, headline)
    }

    fn standing(&self, report: &Report, verdict: &Verdict) -> Standing {
        if verdict.status == Status::Error {
            return Standing::Unexpected("the harness, the browser or the profile's steps broke".into());
        }
        if let Some(endings) = report.run.repeat.as_ref().and_then(|repeat| repeat.varied.get(&verdict.key()))
        {
            let endings: Vec<_> = endings.iter().map(Ending::to_string).collect();
            return Standing::Unexpected(format!("varies between repeats: {}", endings.join(", ")));
        }
        match (&report.run.negative, &self.baseline) {
            (Some(_), _) if verdict.status == Status::Pass => Standing::Plain,
            (Some(negative), _) if negative.verified => {
                Standing::Known("as the negative control intends".into())
            }
            (Some(_), _) => Standing::Unexpected("the negative control is not verified".into()),
            (None, Some(baseline)) => self.if_strict(verdict, listed::standing(baseline, verdict)),
            (None, None) => self.if_strict(verdict, self.against_levels(verdict)),
        }
    }

    /// `--strict` only ever adds to what is red.
    fn if_strict(&self, verdict: &Verdict, otherwise: Standing) -> Standing {
        // A profile that does not set up an optional feature gives no sign that the host has it.
        let binds = self.is_must(verdict) || verdict.is_security() && verdict.level != Level::May;
        let objection = match verdict.status {
            _ if !self.strict || otherwise.is_unexpected() => return otherwise,
            Status::Fail if verdict.is_security() => "a security check fails",
            Status::Skipped if binds => {
                "the check was skipped; give it what it needs, or --exclude it if it cannot apply"
            }
            Status::Pass if binds && verdict.lesser_proof().is_some() => "the pass was not fully observed",
            Status::Inconclusive if binds => "the check was inconclusive",
            _ => return otherwise,
        };
        Standing::Unexpected(format!("gates under --strict: {objection}"))
    }

    fn against_levels(&self, verdict: &Verdict) -> Standing {
        let level = self.level(verdict);
        if !matches!(verdict.status, Status::Fail | Status::Inconclusive) {
            Standing::Plain
        } else if self.is_ahead_of_spec(verdict) {
            Standing::Tolerated("gates only with --spec draft".into())
        } else if level > self.fail_on {
            Standing::Tolerated(format!("gates only with --fail-on {level}"))
        } else {
            Standing::Unexpected(format!("gates under --fail-on {}", self.fail_on))
        }
    }
}
