//! What each gate makes of made-up reports.

use rstest::rstest;

use super::Outcome::{Broken, Findings, Green};
use super::*;
use crate::check::Level::{Advisory, Must, Should};
use crate::check::{CATALOGUE, Tag};
use crate::report::sample::{report, verdict};
use crate::report::{Baseline, Expectation};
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

fn security(level: Level, status: Status) -> Verdict {
    Verdict { level, tags: vec![Tag::Security], ..verdict("a/b", status) }
}

#[rstest]
#[case::advisory_security_failure(security(Advisory, Fail), Findings)]
#[case::draft_security_failure(Verdict { basis: Basis::AppsDraft, ..security(Should, Fail) }, Findings)]
#[case::untried_security(security(Advisory, Skipped), Findings)]
#[case::undecided_security(security(Advisory, Inconclusive), Findings)]
#[case::untried_must(verdict("a/b", Skipped), Findings)]
#[case::absent_feature(security(Must, Unsupported), Green)]
#[case::optional_feature_not_set_up(security(Level::May, Skipped), Green)]
#[case::untried_draft_must(Verdict { basis: Basis::AppsDraft, ..verdict("a/b", Skipped) }, Green)]
#[case::plain_advice(Verdict { level: Advisory, ..verdict("a/b", Fail) }, Green)]
fn strict_adds_security_failures_and_what_was_left_untried(#[case] other: Verdict, #[case] outcome: Outcome) {
    let listed = Expectation { ending: other.ending(), reason: "known".into() };
    let baseline = Baseline { expect: [(other.key(), listed)].into(), ..Baseline::default() };
    let mut report = beside_a_pass(other);
    report.run.catalogue = Some(CATALOGUE);
    for baseline in [None, Some(baseline)] {
        let gate = Gate { baseline, ..Gate::default() };
        assert_eq!(gate.judge(&report).outcome, Green);
        assert_eq!(Gate { strict: true, ..gate }.judge(&report).outcome, outcome);
    }
}

#[test]
fn strict_is_not_satisfied_by_a_run_that_has_no_tags() {
    let old = beside_a_pass(Verdict { level: Advisory, ..verdict("a/b", Fail) });
    assert_eq!(Gate { strict: true, ..Gate::default() }.judge(&old).outcome, Findings);
}

#[test]
fn a_green_headline_says_what_was_not_proved() {
    let mut report = beside_a_pass(security(Advisory, Fail));
    let untried_security = Verdict { id: "a/e".into(), ..security(Should, Skipped) };
    report.checks.extend([verdict("a/c", Skipped), verdict("a/d", Skipped), untried_security]);
    insta::assert_snapshot!(report.judge().headline, @"no gating check failed; 1 check outside the gate did not pass; 1 passes; 1 security check fails below the gate; 2 must-level checks were not tried; 1 other security check was not tried");
}
