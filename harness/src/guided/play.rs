//! Plays the checks in passes. A check that lacks a view waits for the next prompt, which asks for what all of them lack.

use std::rc::Rc;

use hostproof_evidence::check::{Check, Need, Proof};
use hostproof_evidence::finding::{Cause, Finding, skipped};
use hostproof_evidence::verdict::{Status, Verdict};
use hostproof_fixtures::view::Fixture::Counter;

use super::client::{Client, Guarded, Halt};
use super::pool::Want;
use crate::providers::Providers;
use crate::scenario::Scenario;
use crate::stage::{Memory, Stage};
use crate::traces::Trace;

/// What a scenario asks of the person, beside prompts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Effort {
    None,
    Steps,
    /// It starts every view again, so it comes last.
    Reload,
}

fn effort(scenario: &Scenario) -> Effort {
    let of_check = |check: &Check| match [check.needs, check.may_need].concat() {
        needs if needs.contains(&Need::Reload) => Effort::Reload,
        needs if needs.contains(&Need::Confirm) || check.guided == Some(Proof::Attested) => Effort::Steps,
        _ => Effort::None,
    };
    scenario.checks().map(of_check).max().unwrap_or(Effort::None)
}

/// What needs nobody comes first. Then a plain view goes from the scenarios that mind the most traces to those that
/// mind the fewest, and last to those that spoil it.
fn turn_of(scenario: &Scenario) -> impl Ord + use<> {
    let accepted = scenario.taken().filter(|taken| taken.fixture == Counter).map(|taken| taken.traces.len());
    let left = scenario.left().filter(|left| left.fixture == Counter).map(|left| &left.traces);
    let spoils = accepted.is_some() && left.is_none_or(|left| left.contains(&Trace::Damage));
    (effort(scenario), accepted.is_none(), spoils, accepted.unwrap_or(0), left.map_or(0, |left| left.len()))
}

pub(super) struct Play<'a> {
    client: Rc<Client>,
    memory: Memory,
    stage: Stage,
    on_verdict: &'a dyn Fn(Verdict),
}

impl Drop for Play<'_> {
    fn drop(&mut self) {
        self.stage.close();
    }
}

impl<'a> Play<'a> {
    pub fn new(client: Rc<Client>, on_verdict: &'a dyn Fn(Verdict)) -> Self {
        let (session, memory) = (client.session.clone(), Memory::default());
        let providers = Providers {
            user: client.clone(),
            channel: Some(client.clone()),
            page: Some(client.clone()),
            model: None,
            servers: session.clone(),
            calls: Some(client.clone()),
        };
        Self { stage: Stage::with(providers, session, memory.clone()), client, memory, on_verdict }
    }

    pub async fn all(&self, mut scenarios: Vec<Scenario>) {
        scenarios.sort_by_cached_key(turn_of);
        while !scenarios.is_empty() {
            let (mut waiting, mut wants, mut plain_views) = (Vec::new(), Vec::new(), 0);
            for mut scenario in scenarios {
                if effort(&scenario) < Effort::Reload || wants.is_empty() {
                    let own = self.play(&mut scenario).await;
                    let plain = own.iter().filter(|want| want.fixture == Counter);
                    plain_views += plain.map(|want| want.count).max().unwrap_or(0);
                    wants.extend(own);
                } else if !self.client.pool.borrow().has_untouched_view() {
                    // Its view need not cost a prompt of its own.
                    plain_views += 1;
                    wants.push(Want { fixture: Counter, arguments: serde_json::json!({}), count: 1 });
                }
                waiting.extend((!scenario.trials.is_empty()).then_some(scenario));
            }
            if !wants.is_empty() {
                let is_one_at_a_time = self.client.exchange.board.client_asks();
                let calls = self.client.pool.borrow().choose(&wants, plain_views, is_one_at_a_time);
                self.client.session.journal.begin("prompt");
                self.client.prompt(calls).await;
            }
            scenarios = waiting;
        }
    }

    /// Leaves in the scenario the checks that must wait, and returns what they want.
    async fn play(&self, scenario: &mut Scenario) -> Vec<Want> {
        let (client, mut wants) = (&self.client, Vec::new());
        client.session.journal.begin(scenario.name);
        client.pool.borrow_mut().begin(scenario);
        client.is_attested.set(false);
        self.stage.end_scenario();
        drop(self.stage.new_conversation().await);
        for (check, judge) in std::mem::take(&mut scenario.trials) {
            let refusals = client.exchange.views().refusals;
            let ended = tokio::select! {
                biased;
                why = client.halted() => Err(why),
                () = async {}, if client.exchange.board.is_ending() => Err(Halt::Skipped("the person ended the run".into())),
                outcome = judge(self.stage.clone()) => Ok(outcome.unwrap_or_else(|obstacle| obstacle)),
            };
            client.open_requests.take();
            if ended.is_err() {
                client.guarded.set(Guarded::Settled);
                drop(self.stage.new_conversation().await);
            }
            let finding = match ended {
                Err(Halt::Wants(want)) => {
                    wants.push(want);
                    scenario.trials.push((check, judge));
                    continue;
                }
                Err(Halt::Skipped(reason)) => skipped(reason),
                Ok(_) if client.exchange.views().refusals > refusals => {
                    self.memory.knowledge.forget();
                    skipped("the client limited a view's calls meanwhile, so a refusal proves nothing")
                }
                Ok(finding) => finding,
            };
            (self.on_verdict)(Verdict { scenario: scenario.name.into(), ..self.verdict(check, finding) });
        }
        client.pool.borrow_mut().end(scenario);
        wants
    }

    fn verdict(&self, check: &'static Check, mut finding: Finding) -> Verdict {
        // What keeps the channel from working is a failure of the one check that is about it.
        let is_the_obstacle = self.client.dead_end.borrow().is_some()
            && finding.status == Status::Inconclusive
            && finding.because == Some(Cause::Check(check));
        if is_the_obstacle {
            finding.status = Status::Fail;
        }
        let mut verdict = finding.into_verdict(check);
        // A precondition that a person's client does not meet is more often the run's fault than the client's.
        for status in verdict.cases.iter_mut().map(|case| &mut case.status).chain([&mut verdict.status]) {
            if *status == Status::Inconclusive {
                *status = Status::Skipped;
            }
        }
        verdict.proof = match verdict.status {
            Status::Skipped | Status::Error => Proof::Observed,
            _ if is_the_obstacle || self.client.is_attested.get() => Proof::Attested,
            _ => check.guided.unwrap_or_default(),
        };
        verdict
    }
}
