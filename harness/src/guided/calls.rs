//! The client's own model as a provider: it makes the calls that the person's prompts ask for.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use hostproof_evidence::finding::{Cause, Finding, Outcome, inconclusive, skipped};
use hostproof_evidence::journal::{Kind, Party, Seq};
use hostproof_fixtures::guided::Offer;
use hostproof_fixtures::view::Fixture;
use hostproof_mock_llm::Call;
use serde_json::{Value, json};
use strum::VariantArray;

use super::client::{Client, Halt};
use super::exchange::Views;
use super::pool::{Fate, Pooled, Want};
use super::remote::clock;
use super::task::{Choice, Task};
use crate::providers::{Calls, MadeCall};

/// Some hosts start a view again when the model ends its answer, and only the person can see that end.
const CALM_AFTER_CALLS: Duration = Duration::from_secs(10);
/// A view that reports this many milliseconds after another has started has lived beside it.
const SIDE_BY_SIDE: f64 = 1500.0;

impl Client {
    /// Whether the server has had a call of this tool after `mark`.
    pub fn was_called(&self, mark: Seq, tool: &str, key: Option<&str>) -> bool {
        let calls = self.session.journal.after(mark, |entry| {
            let is_named = entry.data["params"]["name"].as_str().is_some_and(|name| name.ends_with(tool));
            entry.kind == Kind::Mcp && entry.to == Party::Server && is_named
        });
        calls.iter().any(|call| key.is_none_or(|key| call.mentions(key)))
    }

    /// Has the person send a prompt for these calls, and puts what came of it in the pool.
    pub async fn prompt(&self, calls: Vec<(Offer, Value)>) {
        let began = if self.pool.borrow().calls.is_empty() {
            (self.session.began, 0.0)
        } else {
            (self.session.journal.mark(), clock())
        };
        let is_called = |offer: &Offer| self.was_called(began.0, &offer.tool(), None);
        let complete = std::cell::OnceCell::new();
        let is_calm = || {
            calls.iter().all(|(offer, _)| is_called(offer))
                && complete.get_or_init(Instant::now).elapsed() > CALM_AFTER_CALLS
        };
        let task =
            Task::Prompt(calls.iter().map(|(offer, arguments)| (offer.tool(), arguments.clone())).collect());
        let is_skipped = self.ask(task, is_calm).await.is_some_and(|(choice, _)| choice == Choice::Skip);
        let pooled = calls.iter().enumerate().map(|(place, (offer, _))| Pooled {
            offer: *offer,
            began,
            fate: match is_called(offer) {
                true => Fate::Called,
                false if is_skipped => Fate::Skipped,
                false => Fate::NotCalled,
            },
            is_last_of_prompt: place + 1 == calls.len(),
            traces: Default::default(),
            is_spoilt: false,
        });
        self.pool.borrow_mut().calls.extend(pooled);
    }

    /// Gives the check a view, or halts it until there is one.
    async fn take_from_pool(&self, fixture: Fixture, wanted: &Call) -> (usize, Pooled) {
        let halt = {
            let (mut pool, views) = (self.pool.borrow_mut(), self.exchange.views());
            let has_lost_view = |call: &Pooled| {
                let tool = call.offer.tool();
                views.of(&tool, call.began.1).map(|view| view.is_gone).reduce(|one, other| one && other)
                    == Some(true)
            };
            let is_evicted =
                |call: &Pooled| has_lost_view(call) && !call.is_last_of_prompt && !keeps_several(&views);
            pool.shows_one_view |= pool.calls.iter().any(is_evicted);
            match pool.take(fixture, has_lost_view) {
                Some(place) => return (place, pool.calls[place].clone()),
                None if pool.left_of(fixture).next().is_none() => Halt::Skipped(format!(
                    "the client does not keep enough views of {} running",
                    fixture.tool()
                )),
                None => {
                    // One call has arguments, since each costs words in the prompt.
                    let arguments =
                        if fixture == Fixture::Streamed { wanted.arguments.clone() } else { json!({}) };
                    Halt::Wants(Want { fixture, arguments, count: pool.needed(fixture) })
                }
            }
        };
        self.halt(halt).await
    }

    /// Whether the call's view is running. If it is not, the person has said that there is none.
    async fn find_view(&self, place: usize, call: &Pooled, wanted: &Call) -> Outcome<bool> {
        let tool = call.offer.tool();
        let is_running = |views: &Views| views.of(&tool, call.began.1).next().is_some();
        if self.exchange.until(self.session.timing.view.duration(), is_running).await {
            return Ok(true);
        }
        if !call.is_last_of_prompt && !keeps_several(&self.exchange.views()) {
            // The next view may have taken its place before it could call.
            self.pool.borrow_mut().shows_one_view = true;
            self.pool.borrow_mut().calls[place].is_spoilt = true;
            self.take_from_pool(call.offer.fixture, wanted).await;
            return self
                .halt(Halt::Skipped(format!("the client did not keep the view of {tool} running")))
                .await;
        }
        match self.ask(Task::FindBox(tool.clone()), || is_running(&self.exchange.views())).await {
            None => return Ok(true),
            Some((Choice::NoBox, _)) => {
                self.pool.borrow_mut().calls[place].fate = Fate::WithoutView;
                return Ok(false);
            }
            Some(said) if call.offer == Offer::FIRST => drop(self.dead_end.replace(Some(said))),
            Some(_) => self.pool.borrow_mut().calls[place].fate = Fate::Skipped,
        }
        Err(self.obstacle().unwrap_or_else(|| nothing_heard(&tool)))
    }

    /// How each check ends that needs a view, if the first view cannot be heard.
    fn obstacle(&self) -> Option<Finding> {
        let (choice, said) = self.dead_end.borrow().clone()?;
        let finding = match choice {
            Choice::NoHandshake => inconclusive("the person saw a view that got no answer to ui/initialize")
                .because(Cause::NoHandshake),
            Choice::CallsLost | Choice::CallsRefused => {
                inconclusive("the person saw a view whose calls do not get through")
                    .because(Cause::NoCallbacks)
            }
            Choice::CallsNotOffered => {
                skipped("a guided run needs calls from a view, and the client offers none")
            }
            _ => nothing_heard(&Offer::FIRST.tool()),
        };
        Some(finding.citing([said]))
    }
}

fn nothing_heard(tool: &str) -> Finding {
    skipped(format!("the person skipped the view of {tool}, or nothing was heard from it"))
}

/// Whether any view has been heard from after a view of another tool had started.
fn keeps_several(views: &Views) -> bool {
    views.all.iter().any(|older| {
        let heard = older.marker.started_at + older.update.age;
        let is_beside = |start: f64| start > older.marker.started_at && heard > start + SIDE_BY_SIDE;
        views.all.iter().any(|newer| newer.tool() != older.tool() && is_beside(newer.marker.started_at))
    })
}

#[async_trait(?Send)]
impl Calls for Client {
    async fn take(&self, wanted: &Call) -> Outcome<MadeCall> {
        self.obstacle().map_or(Ok(()), Err)?;
        let fixture = Fixture::VARIANTS.iter().copied().find(|fixture| fixture.tool() == wanted.tool);
        let Some(fixture) = fixture.filter(|fixture| Offer::all().any(|offer| offer.fixture == *fixture))
        else {
            return self.halt(Halt::Skipped(format!("a guided run does not offer {}", wanted.tool))).await;
        };
        let (place, call) = self.take_from_pool(fixture, wanted).await;
        let tool = call.offer.tool();
        let has_view = match call.fate {
            Fate::Called => self.find_view(place, &call, wanted).await?,
            Fate::WithoutView => false,
            Fate::NotCalled => return Err(skipped(format!("the client's model did not call {tool}"))),
            Fate::Skipped => return Err(nothing_heard(&tool)),
        };
        self.is_attested.set(self.is_attested.get() || !has_view);
        Ok(MadeCall { tool, began: call.began })
    }

    fn is_web(&self) -> bool {
        self.exchange.views().all.first().is_none_or(|view| view.update.window.is_web)
    }
}
