//! Holding a run against its baseline.

use std::collections::BTreeSet;

use super::Standing;
use crate::report::{Baseline, Report};
use crate::upgrade::{self, Upgrade};
use crate::verdict::{Ending, Status, Verdict, list_cases};

/// The change in hostproof, if one explains why `verdict` departs from the baseline.
pub(super) fn upgrade(baseline: &Baseline, verdict: &Verdict) -> Option<Upgrade> {
    let listed = baseline.expect.get(&verdict.key()).map(|listed| &listed.ending);
    let expected = listed.unwrap_or(const { &Ending::PASS });
    let found =
        upgrade::explain(expected, baseline.catalogue?, verdict).filter(|_| *expected != verdict.ending());
    // Whoever listed a new check has seen it.
    found.filter(|found| *found != Upgrade::NewCheck || listed.is_none())
}

pub(super) fn standing(baseline: &Baseline, verdict: &Verdict) -> Standing {
    if let Some(upgrade) = upgrade(baseline, verdict) {
        return Standing::Tolerated(format!(
            "newer than the baseline: in this version of hostproof, {upgrade}"
        ));
    }
    let ending = verdict.ending();
    let Some(listed) = baseline.expect.get(&verdict.key()) else {
        return match verdict.status {
            Status::Pass => Standing::Plain,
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
    let (new, fixed) = (only_in(&ending, &listed.ending), only_in(&listed.ending, &ending));
    let (change, is_better) = match ending.status {
        Status::Pass => ("now passes".into(), true),
        status if status != listed.ending.status => (format!("now {status}"), false),
        _ if new.is_empty() => (format!("no longer fails in {}", list_cases(&fixed)), true),
        _ => (format!("newly fails in {}", list_cases(&new)), false),
    };
    let advice = if is_better { "; record that with --update-baseline" } else { "" };
    Standing::Unexpected(format!("{change}: the baseline expects {}{advice}", listed.ending))
}

/// The subjects that the baseline knows and the run no longer has, such as a tool that has lost its view.
pub(super) fn gone_subjects(baseline: &Baseline, report: &Report) -> Vec<String> {
    // A baseline without `subjects` knows only those of its entries.
    let has_run = |id: &str| report.checks.iter().any(|verdict| verdict.id == id);
    let listed = baseline.expect.keys().filter_map(|key| key.strip_suffix(']')?.split_once('['));
    let listed = listed.filter(|(id, _)| has_run(id)).map(|(_, subject)| subject);
    let known: BTreeSet<_> = baseline.subjects.iter().map(String::as_str).chain(listed).collect();
    known.into_iter().filter(|subject| report.has_lost(subject)).map(String::from).collect()
}
