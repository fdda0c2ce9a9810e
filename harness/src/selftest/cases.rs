//! Proves each case of a check, and not only the check: a case that no fault moves might be unable to fail.

use std::collections::BTreeMap;

use hostproof_evidence::verdict::{Status, Verdict};

use super::trial::{Kind, Trial, is_proof};

/// For each check and case that any trial has shown, whether a fault has moved it.
#[derive(Default)]
pub(super) struct Cases(BTreeMap<(String, String), bool>);

impl Cases {
    pub fn take(&mut self, trial: &Trial, verdicts: &[Verdict]) {
        for verdict in verdicts {
            // A case that only names what kept the check from starting has nothing to prove.
            let judged = verdict
                .cases
                .iter()
                .filter(|case| case.status == Status::Pass || is_proof(case.status, verdict.level));
            for case in judged {
                let is_moved = is_proof(case.status, verdict.level) && trial.kind != Kind::Clean;
                *self.0.entry((verdict.id.clone(), case.name.clone())).or_default() |= is_moved;
            }
        }
    }

    fn of<'a>(&'a self, checks: &'a [&str]) -> impl Iterator<Item = (&'a (String, String), &'a bool)> {
        self.0.iter().filter(|((id, _), _)| checks.contains(&id.as_str()))
    }

    pub fn count(&self, checks: &[&str]) -> usize {
        self.of(checks).count()
    }

    /// Each as a phrase that follows "no fault moves".
    pub fn unproven(&self, checks: &[&str]) -> Vec<String> {
        let unmoved = self.of(checks).filter(|(_, is_moved)| !**is_moved);
        unmoved.map(|((id, case), _)| format!("the case \"{case}\" of {id}")).collect()
    }
}
