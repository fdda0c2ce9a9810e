//! junit.xml. A test fails there exactly when it keeps the gate from being green, so the two never disagree.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::wording::{account, families, provenance};
use super::{Judgement, Outcome, Report, Standing};
use crate::text;
use crate::verdict::{Status, Verdict};

pub(super) fn render(report: &Report, judgement: &Judgement) -> Result<String> {
    let mut junit = quick_junit::Report::new(text::line(&format!(
        "hostproof: {}: {}",
        report.title(),
        judgement.headline
    )));
    junit.set_time(Duration::from_millis(report.run.duration_ms));
    if let Ok(started) = chrono::DateTime::parse_from_rfc3339(&report.run.started) {
        junit.set_timestamp(started);
    }
    let mut suites = Vec::new();
    for (family, members) in families(judgement.over(report), |(verdict, _)| &verdict.id) {
        let mut suite = TestSuite::new(text::line(family));
        suite.add_test_cases(members.into_iter().map(|(verdict, standing)| case(report, verdict, standing)));
        suites.push(suite);
    }
    suites.extend(unreached(report));
    suites.extend(run_itself(report, judgement));
    if let Some(first) = suites.first_mut() {
        let facts = [("Outcome".into(), judgement.headline.clone())].into_iter().chain(provenance(report));
        first.add_properties(facts.map(|(name, value)| (text::line(&name), text::line(&value))));
    }
    junit.add_test_suites(suites);
    Ok(junit.to_string()?)
}

fn case(report: &Report, verdict: &Verdict, standing: &Standing) -> TestCase {
    let mut status = match (verdict.status, standing) {
        (Status::Error, _) => TestCaseStatus::non_success(NonSuccessKind::Error),
        (_, Standing::Unexpected(_)) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        (Status::Pass, _) => TestCaseStatus::success(),
        _ => TestCaseStatus::skipped(),
    };
    let note = if standing.note().is_empty() { String::new() } else { format!(" ({})", standing.note()) };
    status.set_message(text::line(&format!(
        "{}{note}: {}",
        verdict.status,
        text::cut(&verdict.observed, 500)
    )));
    status.set_type(verdict.status.to_string());
    status.set_description(account(report, verdict, standing));
    let mut case = TestCase::new(text::line(&verdict.key()), status);
    case.set_classname(text::line(&format!("{}.{}", report.host.name, report.run.gate.level(verdict))));
    case.add_properties(verdict.lesser_proof().map(|proof| ("proof".to_owned(), proof.to_string())));
    case
}

fn unreached(report: &Report) -> Option<TestSuite> {
    let case = |key: &String| {
        let mut status = TestCaseStatus::skipped();
        status.set_message("the run ended before this check");
        let mut case = TestCase::new(text::line(key), status);
        case.set_classname(text::line(&report.host.name));
        case
    };
    let mut suite = TestSuite::new("never reached");
    suite.add_test_cases(report.run.unreached.iter().map(case));
    (!report.run.unreached.is_empty()).then_some(suite)
}

/// A test for what no check accounts for: a run that did not finish or proved nothing, and the negative control.
fn run_itself(report: &Report, judgement: &Judgement) -> Option<TestSuite> {
    let mut status = match judgement.outcome {
        Outcome::Broken if !report.is_whole() => TestCaseStatus::non_success(NonSuccessKind::Error),
        Outcome::Findings if judgement.unexpected.is_empty() || !judgement.gone.is_empty() => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
        _ => return None,
    };
    status.set_message(text::line(&judgement.reason));
    status.set_description(text::block(report.run.broken.as_ref().unwrap_or(&judgement.headline), ""));
    let mut case = TestCase::new("the run", status);
    case.set_classname(text::line(&report.host.name));
    let mut suite = TestSuite::new("hostproof");
    suite.add_test_case(case);
    Some(suite)
}
