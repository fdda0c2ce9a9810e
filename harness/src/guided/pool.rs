//! The calls that the client's model has made, and which of their views a scenario may still use.
//!
//! A prompt costs the person's time, so one prompt asks for many views, and a view is used until it is spoilt.

use std::collections::BTreeSet;

use hostproof_evidence::journal::Seq;
use hostproof_fixtures::guided::{Offer, companions_of};
use hostproof_fixtures::view::Fixture::{self, Counter};
use serde_json::Value;

use crate::scenario::Scenario;
use crate::traces::Trace;

/// Hosts end a turn after some number of calls.
const MOST_CALLS_IN_PROMPT: usize = 10;
const MOST_PLAIN_VIEWS_IN_PROMPT: usize = 3;
/// A client may remove one view to make room for another. After this many tries, it is not asked again.
const MOST_TRIES: usize = 2;

/// So many views of a fixture, for one check.
pub(super) struct Want {
    pub fixture: Fixture,
    pub arguments: Value,
    pub count: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Called,
    /// The person has said that no view came of the call.
    WithoutView,
    NotCalled,
    Skipped,
}

#[derive(Clone)]
pub(super) struct Pooled {
    pub offer: Offer,
    pub began: (Seq, f64),
    pub fate: Fate,
    pub is_last_of_prompt: bool,
    /// Only plain views are told apart by these. The checks of the others leave them as they were.
    pub traces: BTreeSet<Trace>,
    pub is_spoilt: bool,
}

#[derive(Default)]
pub(super) struct Pool {
    pub calls: Vec<Pooled>,
    /// The traces that the current scenario does not mind.
    accepted: BTreeSet<Trace>,
    /// Places in `calls`.
    in_conversation: Vec<usize>,
    in_scenario: BTreeSet<usize>,
    /// The tools whose views the current scenario has given orders.
    pub touched: BTreeSet<String>,
    /// Whether the client removes a view when another starts.
    pub shows_one_view: bool,
}

impl Pool {
    pub fn begin(&mut self, scenario: &Scenario) {
        let taken = scenario.taken().filter(|taken| taken.fixture == Counter);
        self.accepted = taken.map(|taken| taken.traces.clone()).unwrap_or_default();
        self.in_scenario.clear();
        self.touched.clear();
    }

    pub fn end(&mut self, scenario: &Scenario) {
        let left = scenario.left().filter(|left| left.fixture == Counter);
        let is_changed =
            |call: &&mut Pooled| call.offer.fixture == Counter && self.touched.contains(&call.offer.tool());
        for call in self.calls.iter_mut().filter(is_changed) {
            call.traces.extend(left.iter().flat_map(|left| &left.traces));
            call.is_spoilt |= left.is_none();
        }
    }

    /// From now on a view that was taken can be taken again, as if a new conversation had shown it.
    pub fn start_conversation(&mut self) {
        self.in_conversation.clear();
    }

    /// The scenario's own view if it has one, or else the most used that it accepts, which leaves the cleaner to others.
    pub fn take(&mut self, fixture: Fixture, has_lost_view: impl Fn(&Pooled) -> bool) -> Option<usize> {
        let is_fit = |(place, call): &(usize, &Pooled)| {
            let is_free = !self.in_conversation.contains(place) && !call.is_spoilt && !has_lost_view(call);
            call.offer.fixture == fixture && call.traces.is_subset(&self.accepted) && is_free
        };
        let rank = |(place, call): &(usize, &Pooled)| {
            (call.fate != Fate::Called, !self.in_scenario.contains(place), usize::MAX - call.traces.len())
        };
        let (place, _) = self.calls.iter().enumerate().filter(is_fit).min_by_key(rank)?;
        self.in_conversation.push(place);
        self.in_scenario.insert(place);
        Some(place)
    }

    pub fn has_untouched_view(&self) -> bool {
        self.calls
            .iter()
            .any(|call| call.offer.fixture == Counter && call.traces.is_empty() && !call.is_spoilt)
    }

    /// How many views of the fixture a scenario needs that has just run out of them.
    pub fn needed(&self, fixture: Fixture) -> usize {
        let is_lost = |place: &&usize| !self.in_conversation.contains(place);
        1 + self
            .in_scenario
            .iter()
            .filter(is_lost)
            .filter(|place| self.calls[**place].offer.fixture == fixture)
            .count()
    }

    /// The offers of a fixture that a prompt can still ask for.
    pub fn left_of(&self, fixture: Fixture) -> impl Iterator<Item = Offer> {
        let most = if fixture == Counter { 1 } else { MOST_TRIES };
        let tries = |offer: &Offer| self.calls.iter().filter(|call| call.offer == *offer).count();
        Offer::all().filter(move |offer| offer.fixture == fixture && tries(offer) < most)
    }

    /// The calls for the next prompt. `wants` has one entry for each check that waits, and what most wait for comes first.
    pub fn choose(&self, wants: &[Want], plain_views: usize, is_one_at_a_time: bool) -> Vec<(Offer, Value)> {
        let waiting = |fixture| wants.iter().filter(|want| want.fixture == fixture).count();
        let mut wants = Vec::from_iter(wants);
        wants.sort_by_key(|want| (std::cmp::Reverse(waiting(want.fixture)), want.fixture.name()));
        wants.dedup_by_key(|want| want.fixture);
        let calls = wants.into_iter().flat_map(|want| {
            let count =
                if want.fixture == Counter { plain_views.clamp(1, MOST_PLAIN_VIEWS_IN_PROMPT) } else { 1 };
            let is_new = |offer: &Offer| self.calls.iter().all(|call| call.offer != *offer);
            let companions = companions_of(want.fixture).filter(is_new);
            self.left_of(want.fixture)
                .take(count)
                .chain(companions)
                .map(|offer| (offer, want.arguments.clone()))
        });
        let is_first = self.calls.is_empty();
        match is_first {
            true => vec![(Offer::FIRST, serde_json::json!({}))],
            false => calls
                .take(if is_one_at_a_time || self.shows_one_view { 1 } else { MOST_CALLS_IN_PROMPT })
                .collect(),
        }
    }
}
