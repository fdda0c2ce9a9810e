//! The selftest's output: a row for each trial, with the checks that it moved, and a line for each surprise.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Duration;

use console::style;
use hostproof_evidence::text::count;
use hostproof_evidence::verdict::{Status, Verdict};
use hostproof_harness::selftest::{Kind, Plan, Played, Summary, Surprise};

/// More checks of one status than this are counted, not named.
const MOST_NAMED: usize = 4;
const WORST_FIRST: [Status; 6] =
    [Status::Error, Status::Fail, Status::Unsupported, Status::Skipped, Status::Inconclusive, Status::Pass];

pub fn row(Played { trial, verdicts, surprises, took }: &Played) -> String {
    let mark = if surprises.is_empty() { style("ok  ").green() } else { style("FAIL").red().bold() };
    let groups = WORST_FIRST.into_iter().filter_map(|status| group(trial.kind, verdicts, status));
    let moved = Vec::from_iter(groups).join("; ");
    let mut row =
        format!("{mark}  {:7}  {:32} {:5.1} s  {moved}\n", trial.kind, trial.name, took.as_secs_f64());
    for surprise in surprises {
        let _ = writeln!(row, "      {}", describe(surprise));
    }
    if let Some(command) = surprises.first().and_then(|first| trial.command(&first.id)) {
        let _ = writeln!(row, "      again: {command}");
    }
    row
}

/// The checks that ended in `status`, by name or as a count.
fn group(kind: Kind, verdicts: &[Verdict], status: Status) -> Option<String> {
    let found = verdicts.iter().filter(|verdict| verdict.status == status);
    let mut ids = Vec::from_iter(found.map(|verdict| verdict.id.as_str()));
    if ids.is_empty() {
        return None;
    }
    let is_named =
        status == Status::Fail || status != Status::Pass && kind == Kind::Fault && ids.len() <= MOST_NAMED;
    if !is_named {
        return Some(format!("{} {status}", ids.len()));
    }
    // An app check has a verdict for each test of a plan.
    let mut seen = BTreeSet::new();
    ids.retain(|id| seen.insert(*id));
    Some(format!("{status}: {}", ids.join(" ")))
}

fn describe(Surprise { id, expected, found }: &Surprise) -> String {
    let Some(Verdict { status, observed, .. }) = found else { return format!("{id} was not tried") };
    let kind = match (expected, status) {
        (_, Status::Error) => "error",
        (Status::Pass, _) => "false alarm",
        (_, Status::Pass) => "survived",
        _ => "wrong status",
    };
    format!("{kind}: {id} is {status}, not {expected}: {observed}")
}

pub fn summary(Plan { trials, untried, .. }: &Plan, summary: &Summary, took: Duration) -> String {
    let Summary { surprising, checks, cases, unproven } = summary;
    let mut text = String::from("\n");
    for what in unproven {
        let _ = writeln!(text, "{}  no fault moves {what}", style("FAIL").red().bold());
    }
    let kinds = [
        (Kind::Clean, "clean runs"),
        (Kind::Variant, "variants"),
        (Kind::Fault, "faults"),
        (Kind::App, "apps"),
    ];
    let counts = kinds.into_iter().filter_map(|(kind, name)| {
        let all = trials.iter().filter(|trial| trial.kind == kind).count();
        let as_declared = all - surprising.iter().filter(|trial| trial.kind == kind).count();
        (all > 0).then(|| format!("{as_declared} of {all} {name}"))
    });
    let _ = writeln!(text, "As declared: {}, in {} s.", Vec::from_iter(counts).join(", "), took.as_secs());
    if *checks > 0 && unproven.is_empty() {
        let _ = writeln!(text, "Seen to move: {}, with {}.", count(*checks, "check"), count(*cases, "case"));
    }
    for (name, program) in untried {
        let _ = writeln!(text, "{}  {name}: {program} is not on PATH", style("NOT TESTED").yellow().bold());
    }
    if !surprising.is_empty() {
        let names = Vec::from_iter(surprising.iter().map(|trial| trial.name.as_str()));
        let _ = writeln!(text, "Not as declared: {}", names.join(" "));
    }
    text
}
