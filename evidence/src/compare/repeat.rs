//! `--repeat`: one verdict from several rounds, and the names of the checks that did not agree with themselves.

use crate::report::{Repeat, grouped};
use crate::verdict::{Ending, Verdict};

/// Takes each check's worst verdict, so that a later pass never hides an earlier failure.
pub fn fold_repeats(rounds: &[Vec<Verdict>]) -> (Vec<Verdict>, Repeat) {
    let mut repeat = Repeat { times: rounds.len(), varied: Default::default() };
    let mut worst = Vec::new();
    for (key, verdicts) in grouped(rounds.iter().flatten(), |verdict| verdict.key()) {
        let endings: Vec<Ending> = verdicts.iter().map(|verdict| verdict.ending()).collect();
        if endings.iter().any(|ending| Some(ending) != endings.first()) {
            repeat.varied.insert(key, endings);
        }
        // Reversed, so that the earliest wins among equals.
        let chosen =
            verdicts.into_iter().rev().max_by_key(|verdict| (verdict.status, verdict.ending().cases.len()));
        worst.extend(chosen.cloned());
    }
    (worst, repeat)
}
