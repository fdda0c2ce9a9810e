//! A view's side of the bridge: its requests, the host's answers, and barriers.

use std::sync::Arc;
use std::time::Duration;

use hostproof_fixtures::demo::tool;
use hostproof_fixtures::script::nonce;
use serde_json::{Value, json};

use super::{Button, View};
use crate::finding::{Cause, Outcome, inconclusive, unsupported};
use crate::journal::{Entry, Seq};
use crate::json::{brief, same};
use crate::profile::{Action, Feature};

/// A request that the view has sent.
#[derive(Clone)]
pub struct Pending {
    view: View,
    id: Value,
    /// What answers a prompt about it.
    pub consent: Action,
    /// The journal's last entry from before it.
    pub began: Seq,
}

/// What came back, if anything did.
#[derive(Clone)]
pub struct Answer {
    pub entry: Option<Arc<Entry>>,
    /// Whether the host asked the user first.
    pub asked: bool,
}

impl Answer {
    pub fn result(&self) -> Option<&Value> {
        self.entry.as_ref()?.data.get("result")
    }

    pub fn error(&self) -> Option<&Value> {
        self.entry.as_ref()?.data.get("error")
    }

    pub fn is_silent(&self) -> bool {
        self.entry.is_none()
    }

    /// Either spelling of a refusal.
    pub fn is_refusal(&self) -> bool {
        self.error().is_some() || self.result().is_some_and(|result| result["isError"] == true)
    }

    pub fn is_success(&self) -> bool {
        !self.is_silent() && !self.is_refusal()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.entry.as_ref().is_some_and(|entry| entry.mentions(text))
    }
}

/// Completes "the view got …".
impl std::fmt::Display for Answer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.error() {
            Some(error) => write!(formatter, "the error {}", brief(error.get("message").unwrap_or(error))),
            None if self.is_silent() => write!(formatter, "no answer"),
            None if self.is_refusal() => write!(formatter, "a result with isError"),
            None => write!(formatter, "a result"),
        }
    }
}

impl Pending {
    /// The reply, if it has been collected.
    pub fn reply(&self) -> Option<Arc<Entry>> {
        let replies = |entry: &Arc<Entry>| {
            entry.seq > self.began && entry.data.get("method").is_none() && same(&entry.data["id"], &self.id)
        };
        self.view.received().into_iter().find(replies)
    }

    /// Waits for the answer, as a user who agrees if the host asks.
    pub async fn answer(&self) -> Outcome<Answer> {
        self.answer_within(self.view.stage().limits().reply).await
    }

    /// For a request that the host may rightly ignore: waits only until later ones have been answered.
    pub async fn answer_if_any(&self) -> Outcome<Answer> {
        let early = self.answer_within(self.view.stage().limits().quiet).await?;
        if !early.is_silent() {
            return Ok(early);
        }
        self.view.barrier().await?;
        let late = self.answer_within(self.view.stage().limits().quiet).await?;
        Ok(Answer { asked: early.asked || late.asked, ..late })
    }

    pub async fn answer_within(&self, limit: Duration) -> Outcome<Answer> {
        let stage = self.view.stage();
        let prompts = stage.prompts_answered();
        let entry =
            stage.until_agreeing(self.consent, limit, async || self.view.look(|| self.reply()).await).await?;
        Ok(Answer { entry, asked: stage.prompts_answered() > prompts })
    }

    /// Waits for the answer without touching any prompt.
    pub async fn answer_unaided(&self) -> Outcome<Answer> {
        Ok(Answer {
            entry: self.view.wait(self.view.stage().limits().reply, || self.reply()).await?,
            asked: false,
        })
    }
}

impl View {
    /// Posts anything at all to the host.
    pub async fn post(&self, message: Value) -> Outcome<()> {
        self.start("post", json!([message])).await.map(drop)
    }

    pub async fn notify(&self, method: &str, params: Value) -> Outcome<()> {
        self.post(json!({"jsonrpc": "2.0", "method": method, "params": params})).await
    }

    pub async fn send_as(&self, id: Value, method: &str, params: Value) -> Outcome<Pending> {
        let began = self.stage().now();
        self.post(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).await?;
        let for_server = matches!(method, "tools/call" | "resources/read");
        Ok(Pending {
            view: self.clone(),
            id,
            consent: if for_server { Action::Approve } else { Action::Confirm },
            began,
        })
    }

    pub async fn send(&self, method: &str, params: Value) -> Outcome<Pending> {
        // Far from the small numbers that the view uses by itself, and never the same twice.
        let id = 1_000_000 + self.note_step(format!("send {method}")).seq;
        self.send_as(json!(id), method, params).await
    }

    pub async fn request(&self, method: &str, params: Value) -> Outcome<Answer> {
        self.send(method, params).await?.answer().await
    }

    /// Sends a call that can be told from every other by `key`.
    pub async fn send_call(&self, tool: &str, key: &str) -> Outcome<Pending> {
        self.send("tools/call", json!({"name": tool, "arguments": {"key": key}})).await
    }

    /// Clicks a button that calls a tool.
    pub async fn click_to_call(&self, button: Button) -> Outcome<Pending> {
        let began = self.stage().now();
        // The view numbers its own requests from 1, and only its own are numbered so low.
        let own = self
            .sent()
            .iter()
            .filter_map(|sent| {
                sent.data["id"].as_u64().filter(|id| *id < 1000 && sent.data["method"].is_string())
            })
            .max();
        self.click(button).await?;
        Ok(Pending { view: self.clone(), id: json!(own.unwrap_or(0) + 1), consent: Action::Approve, began })
    }

    /// Returns once the host has dealt with all that the view sent before. Says whether it answered at all.
    pub async fn barrier(&self) -> Outcome<bool> {
        // Any of these will do, so that a host's gap in one fails only the check of that one.
        let reply = self.stage().limits().reply;
        let mut sent = Vec::new();
        for (method, limit) in [("ping", self.stage().limits().quiet), ("hostproof/barrier", reply)] {
            sent.push(self.send(method, json!({})).await?);
            if self.wait(limit, || sent.iter().find_map(Pending::reply)).await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A barrier on the whole way to the server, or as far as this host has one.
    pub async fn flush(&self) -> Outcome<bool> {
        if self.need_callbacks().await.is_err() {
            return self.barrier().await;
        }
        Ok(!self.send_call(tool::ECHO, &nonce()).await?.answer().await?.is_silent())
    }

    /// The precondition and control of every check on a view's calls: a plain one gets to the server and back.
    pub async fn need_callbacks(&self) -> Outcome<()> {
        let stage = self.stage();
        if let Some(known) = stage.facts().callbacks.borrow().clone() {
            return known;
        }
        let call = self.send_call(tool::ECHO, &nonce()).await?;
        let answer = call.answer().await?;
        let found = if !answer.is_silent() && !stage.calls(call.began).is_empty() {
            Ok(())
        } else if self.owes_callbacks() {
            Err(inconclusive(format!(
                "precondition: a plain call from the view does not work; it got {answer}"
            ))
            .because(Cause::NoCallbacks))
        } else {
            Err(unsupported("the host neither advertises nor serves calls from a view"))
        };
        stage.facts().callbacks.replace(Some(found.clone()));
        found
    }

    pub fn owes_callbacks(&self) -> bool {
        self.stage().profile().expects(Feature::Callbacks) || self.advertises("serverTools")
    }

    fn handshake_reply(&self) -> Option<Arc<Entry>> {
        self.received().into_iter().find(|entry| entry.data["id"] == 1 && entry.data.get("method").is_none())
    }

    /// Waits for whatever the host answers to `ui/initialize`.
    pub async fn await_handshake(&self) -> Outcome<Option<Arc<Entry>>> {
        let limits = self.stage().limits();
        let hopeless = self.stage().facts().shakes_hands.get() == Some(false);
        self.wait(if hopeless { limits.quiet } else { limits.reply }, || self.handshake_reply()).await
    }

    /// The host's successful answer to `ui/initialize`.
    pub fn handshake(&self) -> Option<Arc<Entry>> {
        self.handshake_reply().filter(|reply| reply.data.get("result").is_some())
    }

    pub fn capability(&self, name: &str) -> Value {
        self.handshake()
            .map(|reply| reply.data["result"]["hostCapabilities"][name].clone())
            .unwrap_or_default()
    }

    pub fn advertises(&self, name: &str) -> bool {
        !matches!(self.capability(name), Value::Null | Value::Bool(false))
    }

    /// A field of the host's context, as last notified.
    pub fn context(&self, name: &str) -> Value {
        let changes = self.notices("ui/notifications/host-context-changed");
        let changed = changes.iter().rev().find_map(|change| change.data["params"].get(name).cloned());
        changed
            .or_else(|| Some(self.handshake()?.data["result"]["hostContext"][name].clone()))
            .unwrap_or_default()
    }
}
