//! Orders scenarios so that each takes over the view of the one before it, since views are most of a run's cost.
//!
//! The plan decides only how many views are opened. Whether a scenario may take a view is checked again as it is played.

use std::cmp::Reverse;

use crate::needs::first_unmet;
use crate::profile::Profile;
use crate::scenario::Scenario;
use crate::traces::Shared;

/// Scenarios that one job plays in this order.
#[derive(Clone, Default)]
pub struct Batch(pub Vec<Scenario>);

impl Batch {
    fn checks(&self) -> usize {
        self.0.iter().map(|scenario| scenario.checks().count()).sum()
    }

    /// How many kinds of trace are on the view that it ends with.
    fn traces(&self) -> usize {
        let left = self.0.iter().fold(None, |view: Option<Shared>, scenario| scenario.after(view.as_ref()));
        left.map_or(0, |view| view.traces.len())
    }

    fn is_late(&self) -> bool {
        self.0.iter().any(|scenario| scenario.is_late)
    }

    fn is_long(&self) -> bool {
        self.0.iter().any(|scenario| scenario.is_long)
    }

    /// The first place from the end at which `scenario` fits in, so that each still takes over from the one before.
    fn place_for(&self, scenario: &Scenario) -> Option<usize> {
        let with_it_at = |place| self.0[..place].iter().chain([scenario]).chain(&self.0[place..]);
        (0..=self.0.len()).rev().find(|&place| is_unbroken(with_it_at(place)))
    }
}

fn is_unbroken<'a>(mut scenarios: impl Iterator<Item = &'a Scenario>) -> bool {
    let mut view: Option<Shared> = scenarios.next().and_then(|first| first.after(None));
    scenarios.all(|scenario| {
        let taken = view.take().filter(|view| scenario.accepts(view));
        view = scenario.after(taken.as_ref());
        taken.is_some()
    })
}

/// The batches in the order in which jobs should take them: long ones first, so that the jobs end together.
pub fn plan(scenarios: &[Scenario], profile: &Profile) -> Vec<Batch> {
    let can_run = |scenario: &&Scenario| scenario.checks().any(|check| first_unmet(check, profile).is_none());
    let (mut runnable, untried): (Vec<_>, Vec<_>) = scenarios.iter().partition(can_run);
    runnable.sort_by_key(|scenario| (Role::of(scenario), scenario.taken().map(|taken| taken.traces.len())));
    let mut batches: Vec<Batch> = Vec::new();
    for scenario in runnable {
        // What is late must not hold up a batch that the others wait for.
        let fitting = batches.iter_mut().filter(|batch| batch.is_late() == scenario.is_late);
        let places = fitting.filter_map(|batch| Some((batch.place_for(scenario)?, batch)));
        // What ends a view takes the one with the most traces, which leaves the cleaner ones to others.
        let closeness = |batch: &Batch| if Role::of(scenario) <= Role::Ends { batch.traces() } else { 0 };
        match places.min_by_key(|(_, batch)| (Reverse(closeness(batch)), batch.checks())) {
            Some((place, batch)) => batch.0.insert(place, scenario.clone()),
            None => batches.push(Batch(vec![scenario.clone()])),
        }
    }
    batches.sort_by_key(|batch| {
        (batch.is_late(), Reverse(batch.is_long()), Reverse(batch.0.len()), Reverse(batch.checks()))
    });
    batches.extend(untried.into_iter().map(|scenario| Batch(vec![scenario.clone()])));
    batches
}

/// What a scenario does with a shared view. Those with the fewest places to go come first, and are placed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// It needs a view that no other scenario has changed.
    Begins,
    /// It takes the view of one fixture, and leaves that of another.
    Replaces,
    Ends,
    Changes,
    Reads,
}

impl Role {
    fn of(scenario: &Scenario) -> Self {
        match (scenario.taken(), scenario.after(None)) {
            _ if scenario.only_reads() => Self::Reads,
            (None, _) => Self::Begins,
            (Some(taken), _) if taken.traces.is_empty() => Self::Begins,
            (Some(_), None) => Self::Ends,
            (Some(taken), Some(left)) if taken.fixture != left.fixture => Self::Replaces,
            _ => Self::Changes,
        }
    }
}

#[cfg(test)]
mod tests {
    use hostproof_evidence::check::{Check, Need};
    use hostproof_evidence::finding::unsupported;
    use hostproof_fixtures::view::Fixture::{Counter, Granted};

    use super::*;
    use crate::traces::Trace;

    const ANY_HOST: Check = Check::BASE;
    const NEEDS_CANCEL: Check = Check { needs: &[Need::Cancel], ..Check::BASE };

    fn scenario(name: &'static str) -> Scenario {
        Scenario::new(name).check(&ANY_HOST, async |_| Ok(unsupported("")))
    }

    fn planned(scenarios: &[Scenario]) -> Vec<String> {
        let profile = crate::profile::load("inspector", &[]).unwrap().profile;
        let profile = Profile { steps: Default::default(), ..profile };
        let names = |batch: &Batch| Vec::from_iter(batch.0.iter().map(|scenario| scenario.name)).join(" ");
        plan(scenarios, &profile).iter().map(names).collect()
    }

    #[test]
    fn one_view_is_read_then_used_then_destroyed() {
        let scenarios = [
            scenario("destroys").takes(Counter, Trace::ANY),
            scenario("uses").uses(Counter, &[Trace::Requests]),
            scenario("reads").reads(Counter),
        ];
        assert_eq!(planned(&scenarios), ["reads uses destroys"]);
    }

    #[test]
    fn nothing_follows_a_trace_that_it_minds_or_another_fixture() {
        let first_call = |name| scenario(name).takes(Counter, &[]).leaves(Counter, &[Trace::Requests]);
        let scenarios =
            [first_call("one"), first_call("two"), scenario("other").reads(Granted), scenario("own")];
        assert_eq!(planned(&scenarios), ["own", "one", "two", "other"]);
    }

    #[test]
    fn a_scenario_that_cannot_run_breaks_no_batch() {
        let untried = Scenario::new("untried").check(&NEEDS_CANCEL, async |_| Ok(unsupported("")));
        let scenarios = [untried.takes(Counter, Trace::ANY), scenario("reads").reads(Counter)];
        assert_eq!(planned(&scenarios), ["reads", "untried"]);
    }
}
