//! Checks that the judgement and the summaries of a stored run say what its verdicts say.
//!
//! It compares outcomes, statuses and counts, and no wording, so that a run of another version is not accused.

use std::collections::{BTreeMap, BTreeSet};

use hostproof_evidence::check::{CATALOGUE, Level};
use hostproof_evidence::report::digests::Change;
use hostproof_evidence::report::layout::{JUNIT, PAGE, REPORT, SUMMARY};
use hostproof_evidence::report::read::{file_inside, read_inside};
use hostproof_evidence::report::{Report, StoredRun};
use hostproof_evidence::text;
use hostproof_evidence::verdict::Status;
use quick_junit::TestCaseStatus;
use serde::Deserialize;
use serde_json::Value;

/// Each outcome as report.json stores it, and as a person reads it.
const OUTCOMES: [(&str, &str); 3] = [("green", "Green"), ("findings", "Red"), ("broken", "Broken")];

#[derive(Deserialize)]
struct Judged {
    outcome: String,
    unexpected: Vec<Unexpected>,
}

#[derive(Deserialize)]
struct Unexpected {
    check: String,
}

pub fn disagreements(run: &StoredRun, judgement: &Value) -> Vec<String> {
    let Ok(judged) = Judged::deserialize(judgement) else {
        return vec![format!("{REPORT} has no judgement")];
    };
    let mut all =
        Vec::from_iter(in_judgement(&run.report, &judged).iter().map(|it| format!("{REPORT} {it}")));
    type Comparison = fn(&str, &Report, &Judged) -> Vec<String>;
    let summaries: [(&str, Comparison); 3] = [(JUNIT, in_junit), (SUMMARY, in_summary), (PAGE, in_page)];
    for (file, compare) in summaries {
        match read_inside(&run.folder, file) {
            Ok(bytes) => {
                let found = compare(&String::from_utf8_lossy(&bytes), &run.report, &judged);
                all.extend(found.iter().map(|problem| format!("{file} {problem}")));
            }
            Err(_) if file_inside(&run.folder, file).is_none() => all.push(Change::Missing.describe(file)),
            Err(error) => all.push(format!("{error:#}")),
        }
    }
    all.iter().map(|problem| text::line(problem)).collect()
}

fn in_judgement(report: &Report, judged: &Judged) -> Vec<String> {
    let contradicted = report.checks.iter().filter(|verdict| {
        verdict.status == Status::Pass && verdict.cases.iter().any(|case| case.status >= Status::Fail)
    });
    let mut problems =
        Vec::from_iter(contradicted.map(|it| format!("passes {}, which has a failing case", it.key())));
    // Another version may have read a baseline by other rules. The levels gate in the same way in every version.
    let is_ours = report.run.hostproof == env!("CARGO_PKG_VERSION") && report.catalogue() == CATALOGUE;
    if !is_ours && (report.run.gate.baseline.is_some() || report.catalogue() > CATALOGUE) {
        if judged.outcome == "green" && !(report.is_whole() && judged.unexpected.is_empty()) {
            problems.push("is judged green, but is incomplete or has unexpected checks".into());
        }
        return problems;
    }
    let due = report.judge();
    if judged.outcome != due.outcome.to_string() {
        problems.push(format!("has the outcome {}, but its verdicts give {}", judged.outcome, due.outcome));
    }
    let listed = BTreeSet::from_iter(judged.unexpected.iter().map(|finding| &finding.check));
    let due = BTreeSet::from_iter(due.unexpected.iter().map(|finding| &finding.check));
    problems.extend(
        listed
            .difference(&due)
            .map(|key| format!("lists {key} as unexpected, but its verdict is as expected")),
    );
    problems.extend(
        due.difference(&listed).map(|key| format!("does not list {key}, whose verdict is unexpected")),
    );
    problems
}

fn in_junit(xml: &str, report: &Report, judged: &Judged) -> Vec<String> {
    let Ok(junit) = quick_junit::Report::deserialize_from_str(xml) else {
        return vec!["is not JUnit XML".into()];
    };
    let (mut tests, mut is_red) = (BTreeMap::new(), false);
    for test in junit.test_suites.iter().flat_map(|suite| &suite.test_cases) {
        is_red |= matches!(test.status, TestCaseStatus::NonSuccess { .. });
        let status = match &test.status {
            // The type is the check's status, even where the test fails because the check now passes.
            TestCaseStatus::NonSuccess { ty, .. } | TestCaseStatus::Skipped { ty, .. } => {
                ty.as_ref().and_then(|status| status.as_str().parse::<Status>().ok())
            }
            TestCaseStatus::Success { .. } => Some(Status::Pass),
        };
        tests.extend(status.map(|status| (test.name.as_str().trim().to_owned(), status)));
    }
    let mut problems = Vec::new();
    for verdict in &report.checks {
        let (key, due) = (text::line(&verdict.key()), verdict.status);
        match tests.remove(key.trim()) {
            Some(status) if status == due => {}
            Some(status) => problems.push(format!("has {key} as {status}, but {REPORT} has it as {due}")),
            None => problems.push(format!("lacks {key}, which {REPORT} has")),
        }
    }
    let judged_elsewhere = tests.iter().filter(|(_, status)| matches!(status, Status::Pass | Status::Fail));
    problems.extend(
        judged_elsewhere.map(|(key, status)| format!("has {key} as {status}, but {REPORT} lacks it")),
    );
    if is_red == (judged.outcome == "green") {
        let how = if is_red { "has a failing test" } else { "has no failing test" };
        problems.push(format!("{how}, but {REPORT} has the outcome {}", judged.outcome));
    }
    problems
}

fn in_summary(markdown: &str, report: &Report, judged: &Judged) -> Vec<String> {
    let mut problems = in_outcome(markdown, judged, |(_, word)| format!("\n**{word}:**"));
    let rows = markdown.lines().filter_map(|line| line.strip_prefix('|'));
    let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.split('|').map(str::trim))));
    let is_level = |row: &&Vec<&str>| row.first().is_some_and(|name| name.parse::<Level>().is_ok());
    for status in Status::SHOWN {
        let column = rows.first().and_then(|names| names.iter().position(|name| *name == status.to_string()));
        let counts = rows.iter().filter(is_level).filter_map(|row| row.get(column?)?.parse::<usize>().ok());
        let shown = counts.fold(0, usize::saturating_add);
        let due = report.checks.iter().filter(|verdict| verdict.status == status).count();
        if shown != due {
            problems.push(format!("counts {shown} as {status}, but {REPORT} has {due}"));
        }
    }
    problems
}

fn in_page(html: &str, _: &Report, judged: &Judged) -> Vec<String> {
    in_outcome(html, judged, |(outcome, _)| format!("class=\"verdict {outcome}\""))
}

/// `mark` is how a file writes an outcome. The first such mark counts.
fn in_outcome(text: &str, judged: &Judged, mark: fn((&str, &str)) -> String) -> Vec<String> {
    let first =
        OUTCOMES.into_iter().filter_map(|outcome| Some((text.find(&mark(outcome))?, outcome.0))).min();
    match first {
        Some((_, shown)) if shown == judged.outcome => Vec::new(),
        Some((_, shown)) => vec![format!("shows the outcome {shown}, but {REPORT} has {}", judged.outcome)],
        None => vec!["shows no outcome".into()],
    }
}
