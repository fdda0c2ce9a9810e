//! Works any host by the steps of its profile. The mock model calls the tool, and each view's witness is collected from.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hostproof_evidence::finding::{Outcome, inconclusive, skipped};
use hostproof_evidence::journal::{Kind, Party, Seq};
use hostproof_evidence::json::brief;
use hostproof_fixtures::demo::Server;
use hostproof_fixtures::script::nonce;
use hostproof_mock_llm::{Call, Reply};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::contract::{Act, Driver, Opening};
use crate::app::plan::HostAction;
use crate::app::relay::Relay;
use crate::app::witness;
use crate::browser::{Browser, BrowserError, Frame};
use crate::needs::missing_steps;
use crate::profile::Action;
use crate::providers::User;
use crate::session::Session;
use crate::wait::Wait;

/// What the user agrees to without being told to by a plan.
const CONSENTS: [Action; 3] = [Action::ApproveModelCall, Action::Reveal, Action::Approve];

pub(in crate::app) struct ByProfile {
    session: Rc<Session>,
    browser: Rc<Browser>,
    relay: Arc<Relay>,
    /// In milliseconds, on the clock that the browser shares. Older views belong to an earlier conversation.
    began_at: i64,
    turn: RefCell<Option<Turn>>,
    /// For each witness that has been met, the id of its view.
    witnesses: RefCell<HashMap<String, String>>,
    latest: RefCell<Option<Frame>>,
}

struct Turn {
    view: String,
    tool: String,
    began: Seq,
    /// In the model's closing text. A host without a model has none.
    closing: Option<String>,
    /// How many replies the relay had given before.
    replies: usize,
    has_result: bool,
    /// Answers a call that is kept from the server.
    held: Option<oneshot::Sender<Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Collected {
    id: String,
    started_at: i64,
    lines: Vec<String>,
}

impl ByProfile {
    pub async fn begin(session: Rc<Session>, browser: Rc<Browser>, relay: Arc<Relay>) -> Outcome<Self> {
        session.start_afresh().await?;
        let (turn, witnesses, latest) = Default::default();
        Ok(Self {
            session,
            browser,
            relay,
            began_at: chrono::Utc::now().timestamp_millis(),
            turn,
            witnesses,
            latest,
        })
    }

    /// Has the model or the user make the call. Returns what the model will say at the end.
    async fn ask(&self, tool: &str, arguments: &Value) -> Outcome<Option<String>> {
        let (session, server) = (&self.session, Server::Demo.name());
        if !session.can(Action::Send) {
            let details =
                [("tool", tool.into()), ("server_name", server.into()), ("arguments", arguments.clone())];
            return Ok(session.act(Action::Call, &details).await.map(|_| None)?);
        }
        let call = Call {
            server: server.into(),
            tool: tool.into(),
            arguments: arguments.clone(),
            ..Call::default()
        };
        let (token, closing) = (nonce(), nonce());
        session
            .witnesses
            .model
            .script(&token, vec![Reply::Call(call), Reply::Text(format!("Done. {closing}"))]);
        session.act(Action::Send, &[("prompt", format!("Please go ahead {token} now").into())]).await?;
        Ok(Some(closing))
    }

    async fn await_arrival(&self, tool: &str, known: usize) -> Outcome<()> {
        let wait = Wait::up_to(self.session.timing.view.duration());
        while !self.relay.page_state().arrived.iter().skip(known).any(|name| name == tool) {
            self.session.answer_if_asked(Action::ApproveModelCall).await?;
            if !wait.again().await {
                let advice =
                    "check that the tool is visible to the model, and try `hostproof doctor` on this host";
                return Err(inconclusive(format!("the host never called {tool}; {advice}")));
            }
        }
        Ok(())
    }

    fn record_result(&self) {
        let Some(turn) = &mut *self.turn.borrow_mut() else { return };
        let state = self.relay.page_state();
        let own = state.replies.iter().skip(turn.replies).find(|(tool, _)| *tool == turn.tool);
        let Some((_, reply)) = own.filter(|_| !turn.has_result) else { return };
        turn.has_result = true;
        let report = match reply.result() {
            Some(result) => json!({ "what": "finished", "result": result }),
            None => json!({ "what": "cancelled", "text": reply.error().map(brief) }),
        };
        witness::record(&self.session.journal, &turn.view, report);
    }

    async fn collect(&self) -> Result<(), BrowserError> {
        let mut newest = None;
        for frame in self.browser.frames().await? {
            let collected = match self
                .browser
                .run(&frame, "return window.hostproofCollect?.() ?? null", Value::Null)
                .await
            {
                Err(BrowserError::FrameGone | BrowserError::Script(_)) => continue,
                returned => Collected::deserialize(returned?),
            };
            let Some(collected) = collected.ok().filter(|it| it.started_at >= self.began_at) else {
                continue;
            };
            self.record(&collected);
            if newest.as_ref().is_none_or(|(started_at, _)| collected.started_at >= *started_at) {
                newest = Some((collected.started_at, frame));
            }
        }
        self.latest.replace(newest.map(|(_, frame)| frame));
        Ok(())
    }

    fn record(&self, Collected { id, lines, .. }: &Collected) {
        let (Some(turn), journal) = (&*self.turn.borrow(), &self.session.journal) else { return };
        let mut witnesses = self.witnesses.borrow_mut();
        let view = witnesses.entry(id.clone()).or_insert_with(|| {
            witness::record(journal, &turn.view, json!({ "what": "boot", "tool": turn.tool }));
            turn.view.clone()
        });
        lines.iter().for_each(|line| witness::record(journal, view, witness::parse(line)));
    }

    async fn answer_prompt(&self, action: Action) -> Outcome<()> {
        let wait = Wait::up_to(self.session.timing.reply.duration());
        // A host that does not ask has agreed already.
        while !self.session.answer_if_asked(action).await? {
            if !self.session.can(action) || !wait.again().await {
                let unasked = || skipped("this host did not ask the user, so there was nothing to decline");
                return if action == Action::Confirm { Ok(()) } else { Err(unasked()) };
            }
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Driver for ByProfile {
    async fn start(&self, tool: &str, arguments: &Value, opening: Opening) -> Outcome<String> {
        // The last turn's call must end before the host takes another prompt.
        self.turn.take();
        let (sender, result) = oneshot::channel();
        let (known, replies) = {
            let mut state = self.relay.page_state();
            state.held = (opening != Opening::Call).then(|| (tool.into(), result));
            (state.arrived.len(), state.replies.len())
        };
        let (view, began) = (nonce(), self.session.journal.mark());
        let closing = self.ask(tool, arguments).await?;
        let held = (opening != Opening::Call).then_some(sender);
        let turn =
            Turn { view: view.clone(), tool: tool.into(), began, closing, replies, has_result: false, held };
        self.turn.replace(Some(turn));
        self.await_arrival(tool, known).await.map(|()| view)
    }

    async fn act(&self, act: Act<'_>) -> Outcome<()> {
        let action = match act {
            Act::Deliver { result, arguments: None } => {
                let held = self.turn.borrow_mut().as_mut().and_then(|turn| turn.held.take());
                let once = || {
                    skipped("a real host gives a view one result, so `deliver` works only once, after `show`")
                };
                return held.ok_or_else(once).map(|held| drop(held.send(result.clone())));
            }
            Act::Host(HostAction::ExpireHandle) => {
                self.relay.expire_handle();
                return Ok(());
            }
            Act::Host(HostAction::Confirm) => return self.answer_prompt(Action::Confirm).await,
            Act::Host(HostAction::Decline) => return self.answer_prompt(Action::Decline).await,
            Act::Host(HostAction::ToggleTheme) => Action::ToggleTheme,
            Act::Host(HostAction::Cancel) => Action::Cancel,
            Act::Host(HostAction::Close) => Action::Close,
            Act::Host(HostAction::Fullscreen) => Action::Maximize,
            Act::Host(HostAction::Inline | HostAction::Pip) | Act::Deliver { .. } | Act::IgnoreSizes => {
                return Err(skipped("a profile has no steps for this, so it is played only without --host"));
            }
        };
        if !self.session.can(action) {
            return Err(missing_steps(action));
        }
        Ok(self.session.act(action, &[]).await.map(drop)?)
    }

    async fn catch_up(&self, _: Duration) -> Outcome<()> {
        self.record_result();
        if self.browser.dialog().await?.is_none() {
            match self.collect().await {
                // The views cannot be reached until the dialog is answered.
                Err(BrowserError::Dialog(_)) => {}
                collected => collected?,
            }
        }
        for consent in CONSENTS {
            self.session.answer_if_asked(consent).await?;
        }
        Ok(())
    }

    async fn view(&self) -> Outcome<Option<Frame>> {
        self.catch_up(Duration::ZERO).await?;
        let latest = self.latest.borrow().clone();
        if latest.is_none() && self.turn.borrow().as_ref().is_some_and(|turn| turn.held.is_some()) {
            return Err(skipped("this host shows no view while the call has no result"));
        }
        Ok(latest)
    }

    fn view_depth(&self) -> Option<usize> {
        self.latest.borrow().as_ref().map(Frame::depth)
    }

    fn is_polled(&self) -> bool {
        true
    }

    fn is_mid_turn(&self) -> bool {
        let Some(Turn { closing: Some(closing), has_result: true, began, .. }) = &*self.turn.borrow() else {
            return false;
        };
        let journal = &self.session.journal;
        journal
            .after(*began, |it| it.kind == Kind::Model && it.from == Party::Model && it.mentions(closing))
            .is_empty()
    }
}
