//! Tells a change in hostproof from a change in the host, so that an upgrade turns nobody red.

use crate::verdict::{Case, Ending, Status, Verdict};

/// The change in hostproof that makes a verdict differ from what an older catalogue gave.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
pub enum Upgrade {
    #[strum(to_string = "the check is new")]
    NewCheck,
    #[strum(to_string = "the check has a new case")]
    NewCase,
    #[strum(to_string = "the check was corrected")]
    Corrected,
}

/// Why `now` may differ from `before` on an unchanged host. `before` is from `catalogue`.
///
/// `None` if the difference is the host's. A case that `catalogue` had, and that starts to fail, always is.
pub fn explain(before: &Ending, catalogue: u32, now: &Verdict) -> Option<Upgrade> {
    if now.since > catalogue {
        return Some(Upgrade::NewCheck);
    }
    let is_known = |case: &&Case| case.since <= Some(catalogue) || before.cases.contains(&case.name);
    let known = match Vec::from_iter(now.cases.iter().filter(is_known)) {
        all if all.len() == now.cases.len() => now.ending(),
        known if known.is_empty() => return Some(Upgrade::NewCase),
        known => Ending::of(known),
    };
    if known == *before {
        return Some(Upgrade::NewCase).filter(|_| now.ending() != *before);
    }
    // A check that failed as a whole may have gained cases since.
    let failed_already =
        before.status == Status::Fail && (before.cases.is_empty() || known.cases.is_subset(&before.cases));
    let starts_to_fail = known.status >= Status::Fail && !failed_already;
    let is_corrected = now.revised > Some(catalogue) && before.status != Status::Pass;
    (is_corrected && !starts_to_fail).then_some(Upgrade::Corrected)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Upgrade::{Corrected, NewCase, NewCheck};
    use super::*;
    use crate::check::Check;
    use crate::finding::{Finding, cases, finding, inconclusive, unsupported};
    use crate::verdict::Status::{Fail, Inconclusive, Pass, Unsupported};

    const OLD: Check = Check::BASE;
    const NEW: Check = Check { since: 2, ..Check::BASE };
    const REVISED: Check = Check { revised: Some(2), ..Check::BASE };

    fn old_and_new(old: Finding, new: Finding) -> Finding {
        cases([("old", old), ("new", new.since(2))])
    }

    #[rstest]
    #[case::new_check(Pass, &[], NEW, finding(Fail, ""), Some(NewCheck))]
    #[case::new_case_fails(Pass, &[], OLD, old_and_new(finding(Pass, ""), finding(Fail, "")), Some(NewCase))]
    #[case::new_case_is_untried(Pass, &[], OLD, old_and_new(finding(Pass, ""), unsupported("")), Some(NewCase))]
    #[case::new_case_beside_a_listed_one(Fail, &["old"], OLD, old_and_new(finding(Fail, ""), finding(Fail, "")), Some(NewCase))]
    #[case::only_new_cases(Inconclusive, &[], OLD, cases([("new", finding(Fail, "").since(2))]), Some(NewCase))]
    #[case::accusation_withdrawn(Fail, &[], REVISED, finding(Pass, ""), Some(Corrected))]
    #[case::fewer_cases(Fail, &["a", "b"], REVISED, cases([("a", finding(Fail, ""))]), Some(Corrected))]
    #[case::now_has_cases(Fail, &[], REVISED, cases([("a", finding(Fail, ""))]), Some(Corrected))]
    #[case::old_case_starts_to_fail(Pass, &[], REVISED, old_and_new(finding(Fail, ""), finding(Fail, "")), None)]
    #[case::old_case_joins_a_listed_one(Fail, &["a"], REVISED, cases([("b", finding(Fail, ""))]), None)]
    #[case::absent_feature_now_fails(Unsupported, &[], REVISED, finding(Fail, ""), None)]
    #[case::feature_lost(Pass, &[], REVISED, unsupported(""), None)]
    #[case::feature_lost_behind_a_new_case(Pass, &[], OLD, old_and_new(inconclusive(""), finding(Fail, "")), None)]
    #[case::host_was_fixed(Fail, &[], OLD, finding(Pass, ""), None)]
    fn tells_our_changes_from_those_of_the_host(
        #[case] status: Status,
        #[case] failing: &[&str],
        #[case] check: Check,
        #[case] now: Finding,
        #[case] expected: Option<Upgrade>,
    ) {
        let before = Ending { status, cases: failing.iter().map(ToString::to_string).collect() };
        let now = now.into_verdict(&check);
        assert_eq!(explain(&before, 1, &now), expected);
        assert_eq!(explain(&before, 2, &now), None, "nothing is excused under the same catalogue");
    }
}
