//! The selftest's output: a row for each trial, with the checks that it moved, and a line for each surprise.

use std::fmt::Write;
use std::time::Duration;

use console::style;
use hostproof_harness::text::count;
use hostproof_harness::verdict::{Status, Verdict};

use super::trial::{Kind, Trial};

/// More checks of one status than this are counted, not named.
const MOST_NAMED: usize = 4;

pub fn row(trial: &Trial, verdicts: &[Verdict], took: Duration) -> String {
    let surprises = trial.surprises(verdicts);
    let mark = if surprises.is_empty() { style("ok  ").green() } else { style("FAIL").red().bold() };
    let statuses = [
        Status::Error,
        Status::Fail,
        Status::Unsupported,
        Status::Skipped,
        Status::Inconclusive,
        Status::Pass,
    ];
    let groups = statuses.into_iter().filter_map(|status| {
        let ids: Vec<_> =
            verdicts.iter().filter(|found| found.status == status).map(|found| found.id.as_str()).collect();
        let is_named = status == Status::Fail
            || status != Status::Pass && trial.kind == Kind::Fault && ids.len() <= MOST_NAMED;
        (!ids.is_empty()).then(|| {
            if is_named { format!("{status}: {}", ids.join(" ")) } else { format!("{} {status}", ids.len()) }
        })
    });
    let moved = groups.collect::<Vec<_>>().join("; ");
    let mut row =
        format!("{mark}  {:7}  {:32} {:5.1} s  {moved}\n", trial.kind, trial.name, took.as_secs_f64());
    for surprise in &surprises {
        let Verdict { id, status, observed, .. } = surprise.verdict;
        let _ = writeln!(
            row,
            "      {}: {id} is {status}, not {}: {observed}",
            surprise.name(),
            surprise.expected
        );
    }
    if let Some(first) = surprises.first() {
        let _ = writeln!(row, "      again: {}", trial.command(&first.verdict.id));
    }
    row
}

/// `proved` counts the selected checks, and their cases.
pub fn summary(
    trials: &[Trial],
    astray: &[&Trial],
    proved: (usize, usize),
    unproven: &[String],
    took: Duration,
) -> String {
    let mut summary = String::from("\n");
    for id in unproven {
        let _ = writeln!(summary, "{}  no fault moves {id}", style("FAIL").red().bold());
    }
    let counts = [(Kind::Clean, "clean runs"), (Kind::Variant, "variants"), (Kind::Fault, "faults")].map(
        |(kind, name)| {
            let all = trials.iter().filter(|trial| trial.kind == kind).count();
            format!("{} of {all} {name}", all - astray.iter().filter(|trial| trial.kind == kind).count())
        },
    );
    let _ = writeln!(summary, "As declared: {}, in {} s.", counts.join(", "), took.as_secs());
    if let (checks @ 1.., cases) = proved
        && unproven.is_empty()
    {
        let _ = writeln!(summary, "Seen to move: {}, with {}.", count(checks, "check"), count(cases, "case"));
    }
    if !astray.is_empty() {
        let names: Vec<_> = astray.iter().map(|trial| trial.name.as_str()).collect();
        let _ = writeln!(summary, "Not as declared: {}", names.join(" "));
    }
    summary
}
