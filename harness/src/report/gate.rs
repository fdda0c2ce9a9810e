//! Decides whether a report is green, and says of each verdict why it counts or does not.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Report;
use crate::baseline::Baseline;
use crate::check::{Basis, Level};
use crate::text::count;
use crate::verdict::{Ending, Status, Verdict};

/// Which text of MCP Apps gates.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
pub enum Spec {
    #[default]
    #[serde(rename = "2026-01-26")]
    #[strum(serialize = "2026-01-26")]
    Stable,
    #[serde(rename = "draft")]
    #[strum(serialize = "draft")]
    Draft,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    /// Without a baseline, this level and the stronger ones gate.
    pub fail_on: Level,
    pub spec: Spec,
    /// When there is one, it alone decides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
}

impl Default for Gate {
    fn default() -> Self {
        Self { fail_on: Level::Must, spec: Spec::default(), baseline: None }
    }
}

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
    /// It failed or is inconclusive, and does not gate for this reason.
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
    /// The reason for the outcome, in one line.
    pub headline: String,
    /// The checks that keep the run from being green.
    pub unexpected: Vec<Finding>,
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

impl Gate {
    pub fn judge(&self, report: &Report) -> Judgement {
        let standings: Vec<_> = report.checks.iter().map(|verdict| self.standing(report, verdict)).collect();
        let unexpected: Vec<_> = (report.checks.iter().zip(&standings))
            .filter(|(_, standing)| standing.is_unexpected())
            .map(|(verdict, standing)| Finding { check: verdict.key(), why: standing.note().into() })
            .collect();
        let (outcome, headline) = self.outcome(report, unexpected.len());
        Judgement { outcome, headline, unexpected, standings }
    }

    /// The level that a check has under the chosen text.
    pub fn level(&self, verdict: &Verdict) -> Level {
        verdict.draft_level.filter(|_| self.spec == Spec::Draft).unwrap_or(verdict.level)
    }

    /// The rule in force, in a few words.
    pub fn describe(&self) -> String {
        match &self.baseline {
            Some(baseline) => format!("baseline {}", baseline.file),
            None => format!("--fail-on {}, --spec {}", self.fail_on, self.spec),
        }
    }

    fn outcome(&self, report: &Report, unexpected: usize) -> (Outcome, String) {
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
        if unexpected > 0 {
            return (Outcome::Findings, format!("{} did not end as expected", count(unexpected, "check")));
        }
        // One shard may well hold nothing that applies to the host; the merged report is held to this rule.
        let is_part = report.run.shard.as_ref().is_some_and(|shard| shard.count > 1);
        let proves_nothing = match self.baseline {
            Some(_) => report.checks.is_empty(),
            None => having(Status::Pass) + having(Status::Fail) == 0,
        };
        if proves_nothing && !is_part {
            return (Outcome::Findings, "no check ended in pass or fail, so nothing was proved".into());
        }
        let headline = match (&self.baseline, having(Status::Fail) + having(Status::Inconclusive)) {
            (Some(_), _) => "nothing departs from the baseline".into(),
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
            (None, Some(baseline)) => against_baseline(baseline, verdict),
            (None, None) => self.against_levels(verdict),
        }
    }

    fn against_levels(&self, verdict: &Verdict) -> Standing {
        let level = self.level(verdict);
        if !matches!(verdict.status, Status::Fail | Status::Inconclusive) {
            Standing::Plain
        } else if matches!(verdict.basis, Basis::AppsDraft | Basis::Sdk) && self.spec != Spec::Draft {
            Standing::Tolerated("gates only with --spec draft".into())
        } else if level > self.fail_on {
            Standing::Tolerated(format!("gates only with --fail-on {level}"))
        } else {
            Standing::Unexpected(format!("gates under --fail-on {}", self.fail_on))
        }
    }
}

fn against_baseline(baseline: &Baseline, verdict: &Verdict) -> Standing {
    let ending = verdict.ending();
    let Some(listed) = baseline.expect.get(&verdict.key()) else {
        return match verdict.status {
            Status::Pass => Standing::Plain,
            _ if baseline.predates(verdict) => Standing::Tolerated("newer than the baseline".into()),
            Status::Fail => Standing::Unexpected("a new failure: the baseline expects pass".into()),
            status => Standing::Unexpected(format!("now {status}: the baseline expects pass")),
        };
    };
    if listed.ending == ending {
        return match (ending.status, listed.reason.as_str()) {
            (Status::Pass, _) => Standing::Plain,
            (_, "") => Standing::Known("listed in the baseline".into()),
            (_, reason) => Standing::Known(format!("listed in the baseline: {reason}")),
        };
    }
    let only_in = |one: &Ending, other: &Ending| Vec::from_iter(one.cases.difference(&other.cases).cloned());
    let (new, mended) = (only_in(&ending, &listed.ending), only_in(&listed.ending, &ending));
    let (change, is_better) = match ending.status {
        Status::Pass => ("now passes".into(), true),
        status if status != listed.ending.status => (format!("now {status}"), false),
        _ if new.is_empty() => (format!("no longer fails in {}", mended.join(", ")), true),
        _ => (format!("newly fails in {}", new.join(", ")), false),
    };
    let advice = if is_better { "; record that with --update-baseline" } else { "" };
    Standing::Unexpected(format!("{change}: the baseline expects {}{advice}", listed.ending))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Outcome::{Broken, Findings, Green};
    use super::*;
    use crate::check::Level::{Advisory, Must, Should};
    use crate::report::sample::{report, verdict};
    use crate::report::{Negative, Shard};
    use crate::verdict::Status::{Error, Fail, Inconclusive, Pass, Skipped, Unsupported};

    fn beside_a_pass(other: Verdict) -> Report {
        report(vec![verdict("a/passes", Pass), other])
    }

    #[rstest]
    #[case(Fail, Must, Must, Findings)]
    #[case(Inconclusive, Must, Must, Findings)]
    #[case(Skipped, Must, Must, Green)]
    #[case(Unsupported, Must, Advisory, Green)]
    #[case(Fail, Should, Must, Green)]
    #[case(Fail, Should, Should, Findings)]
    #[case(Fail, Must, Advisory, Findings)]
    #[case(Error, Advisory, Must, Broken)]
    fn levels_gate(
        #[case] status: Status,
        #[case] level: Level,
        #[case] fail_on: Level,
        #[case] outcome: Outcome,
    ) {
        let report = beside_a_pass(Verdict { level, ..verdict("a/b", status) });
        assert_eq!(Gate { fail_on, ..Gate::default() }.judge(&report).outcome, outcome);
    }

    #[rstest]
    #[case(Basis::AppsDraft, Must, None)]
    #[case(Basis::Sdk, Must, None)]
    #[case(Basis::Apps, Should, Some(Must))]
    fn the_draft_gates_only_when_chosen(
        #[case] basis: Basis,
        #[case] level: Level,
        #[case] draft_level: Option<Level>,
    ) {
        let report = beside_a_pass(Verdict { basis, level, draft_level, ..verdict("a/b", Fail) });
        assert_eq!(Gate::default().judge(&report).outcome, Green);
        assert_eq!(Gate { spec: Spec::Draft, ..Gate::default() }.judge(&report).outcome, Findings);
    }

    #[test]
    fn a_run_that_proved_nothing_is_red_unless_it_is_one_shard_of_several() {
        let mut report = report(vec![verdict("a/b", Unsupported), verdict("a/c", Skipped)]);
        assert_eq!(report.judge().outcome, Findings);
        report.run.shard = Some(Shard { index: 1, count: 2, selection: vec![] });
        assert_eq!(report.judge().outcome, Green);
    }

    #[rstest]
    #[case(true, true, Fail, Green)]
    #[case(false, true, Pass, Findings)]
    #[case(true, false, Fail, Broken)]
    #[case(true, true, Error, Broken)]
    fn the_negative_control_is_green_only_when_verified(
        #[case] verified: bool,
        #[case] complete: bool,
        #[case] status: Status,
        #[case] outcome: Outcome,
    ) {
        let mut report = Report { complete, ..beside_a_pass(verdict("a/b", status)) };
        report.run.negative = Some(Negative { verified, reason: String::new() });
        assert_eq!(report.judge().outcome, outcome);
    }

    #[test]
    fn an_incomplete_run_is_never_green() {
        let mut report = Report { complete: false, ..report(vec![verdict("a/b", Pass)]) };
        assert_eq!(report.judge().outcome, Broken);
        report.run.gate.baseline = Some(Baseline::default());
        assert_eq!(report.judge().outcome, Broken);
    }
}
