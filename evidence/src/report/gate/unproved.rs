//! The second half of a headline: what passed, and beside it what the run did not prove.

use super::{Gate, Standing};
use crate::check::Proof;
use crate::report::Report;
use crate::verdict::{Status, Verdict};

pub(super) fn phrases(gate: &Gate, report: &Report, standings: &[Standing]) -> Vec<String> {
    let count =
        |wanted: &dyn Fn(&Verdict) -> bool| report.checks.iter().filter(|verdict| wanted(verdict)).count();
    let passes = |proof| count(&|verdict| verdict.status == Status::Pass && verdict.proof == proof);
    let untried = |verdict: &Verdict| verdict.status == Status::Skipped;
    let let_through = (report.checks.iter().zip(standings))
        .filter(|(verdict, standing)| {
            verdict.status == Status::Fail && verdict.is_security() && !standing.is_unexpected()
        })
        .count();
    let leave = if gate.baseline.is_some() { "as the baseline allows" } else { "below the gate" };
    let musts = count(&|verdict| untried(verdict) && gate.is_must(verdict));
    let others = count(&|verdict| untried(verdict) && verdict.is_security() && !gate.is_must(verdict));
    let other = if musts > 0 { "other " } else { "" };
    let parts = [
        (passes(Proof::Observed), "passes".into(), "pass".into()),
        (passes(Proof::Partial), "passes on partial proof".into(), "pass on partial proof".into()),
        (passes(Proof::Attested), "passes on a person's word".into(), "pass on a person's word".into()),
        (let_through, format!("security check fails {leave}"), format!("security checks fail {leave}")),
        (musts, "must-level check was not tried".into(), "must-level checks were not tried".into()),
        (
            others,
            format!("{other}security check was not tried"),
            format!("{other}security checks were not tried"),
        ),
        (
            count(&|verdict| verdict.status == Status::Unsupported),
            "is unsupported".into(),
            "are unsupported".into(),
        ),
        (report.run.unreached.len(), "was never reached".into(), "were never reached".into()),
        (report.run.unselected, "was not selected".into(), "were not selected".into()),
    ];
    let phrase = |(number, one, many): (usize, String, String)| match number {
        0 => None,
        1 => Some(format!("1 {one}")),
        _ => Some(format!("{number} {many}")),
    };
    parts.into_iter().filter_map(phrase).collect()
}
