//! One turn of a conversation: a prompt and the model's scripted answer, or a direct call on a host without a model.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hostproof_fixtures::demo::{self, Server};
use hostproof_fixtures::script::nonce;
use hostproof_fixtures::view::Fixture;
use hostproof_mock_llm::{Answer, Call, Event, Reply};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ModelRequest, Stage, ToolCall};
use crate::finding::{Finding, Outcome, inconclusive};
use crate::journal::{Entry, Kind, Party, Seq};
use crate::profile::Action;
use crate::steps::{StepError, StepErrorKind};

/// A call for the model to make, or for the user to make where there is no model.
#[derive(Clone)]
pub struct Ask(pub Call);

impl Ask {
    pub fn tool(server: Server, tool: &str) -> Self {
        Self(Call {
            server: server.name().into(),
            tool: tool.into(),
            mark: Some(demo::mark(server, tool)),
            arguments: json!({"key": nonce()}),
            ..Call::default()
        })
    }

    /// The call that shows a fixture, with arguments of every awkward kind.
    pub fn view(fixture: Fixture) -> Self {
        let server = if fixture == Fixture::Neighbour { Server::Other } else { Server::Demo };
        Self::tool(server, &fixture.tool()).with(Self::awkward_arguments())
    }

    pub fn awkward_arguments() -> Value {
        json!({
            "key": nonce(),
            "text": "\"quoted\" \\ <b> & é 日本語 😀\nsecond line",
            "nested": {"list": [0, -1.5, false, null, "", [], {}], "deep": {"deeper": {"empty": ""}}},
        })
    }

    pub fn with(mut self, arguments: Value) -> Self {
        self.0.arguments = arguments;
        self
    }

    /// The model makes the call even if it was not offered the tool.
    pub fn regardless(mut self) -> Self {
        self.0.force = true;
        self
    }

    /// The model pauses in the middle of the arguments until [`Turn::go_on`].
    pub fn pausing(mut self) -> Self {
        self.0.hold = true;
        self
    }
}

#[derive(Clone)]
pub struct Turn {
    pub(super) stage: Stage,
    /// In the user's prompt.
    pub token: String,
    /// In the model's closing text.
    pub closing: String,
    pub began: Seq,
    /// Milliseconds on the clock that views share.
    pub(super) clock: u64,
    tool: Option<String>,
}

impl Stage {
    /// Sets a call going in the current conversation.
    pub async fn ask(&self, Ask(call): Ask) -> Outcome<Turn> {
        if let Some(reason) = self.facts().no_turns.borrow().clone() {
            return Err(reason);
        }
        let turn = self.new_turn(Some(call.tool.clone()));
        let is_plain = call.tool == Fixture::Counter.tool();
        let played = if self.has_model() {
            turn.send(vec![Reply::Call(call)]).await
        } else {
            let names = self.names().with("tool", &call.tool).with("server_name", &call.server);
            self.act_with(Action::Call, &names.with("arguments", &call.arguments)).await.map(|_| turn)
        };
        played.map_err(|cause| {
            // Steps that do not fit the host would fail again for every check, each after its time limit.
            let is_hopeless =
                is_plain && cause.kind != StepErrorKind::Broken && !self.facts().runs_tools.get();
            let finding = Finding::from(cause);
            self.facts().no_turns.replace(is_hopeless.then(|| finding.clone()));
            finding
        })
    }

    /// A whole turn of plain talk. Returns the request that it led to.
    pub async fn chat(&self) -> Outcome<(Turn, ModelRequest)> {
        self.need_model()?;
        let turn = self.new_turn(None).send(Vec::new()).await?;
        turn.end().await?;
        let request =
            turn.requests().pop().ok_or_else(|| inconclusive("the next prompt never reached the model"))?;
        Ok((turn, request))
    }

    /// Sends `text` as the user's own prompt, with no script for the model.
    pub async fn say(&self, text: &str) -> Outcome<()> {
        self.session().used.set(true);
        Ok(self.act_with(Action::Send, &self.names().with("prompt", text)).await.map(drop)?)
    }

    fn new_turn(&self, tool: Option<String>) -> Turn {
        self.session().used.set(true);
        Turn {
            stage: self.clone(),
            token: nonce(),
            closing: nonce(),
            began: self.now(),
            clock: clock(),
            tool,
        }
    }
}

pub(super) fn clock() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

impl Turn {
    async fn send(self, mut replies: Vec<Reply>) -> Result<Self, StepError> {
        replies.push(Reply::Text(format!("Done. {}", self.closing)));
        self.stage.model().script(&self.token, replies);
        let names = self.stage.names().with("prompt", format!("Please go ahead {} now", self.token));
        self.stage.act_with(Action::Send, &names).await?;
        Ok(self)
    }

    fn events(&self) -> Vec<Arc<Entry>> {
        self.stage
            .journal()
            .after(self.began, |entry| entry.kind == Kind::Model && entry.data["token"] == *self.token)
    }

    fn answered(&self, wanted: impl Fn(&Answer) -> bool) -> Option<Arc<Entry>> {
        self.events().into_iter().filter(|entry| entry.from == Party::Model).find(|entry| {
            matches!(Event::deserialize(&entry.data), Ok(Event::Replied { answer, .. }) if wanted(&answer))
        })
    }

    /// The requests that the model answered from this turn's script, oldest first.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.events()
            .into_iter()
            .filter(|entry| entry.to == Party::Model)
            .map(|entry| ModelRequest { entry })
            .collect()
    }

    /// The model's note that the tool was not among those that it was given.
    pub fn not_offered(&self) -> Option<Arc<Entry>> {
        self.answered(|answer| matches!(answer, Answer::NotOffered { .. }))
    }

    pub fn model_called(&self) -> Option<Arc<Entry>> {
        self.answered(|answer| matches!(answer, Answer::Call { .. }))
    }

    /// The name by which the model called the tool.
    pub fn name_called(&self) -> Option<String> {
        match Event::deserialize(&self.model_called()?.data) {
            Ok(Event::Replied { answer: Answer::Call { name, .. }, .. }) => Some(name),
            _ => None,
        }
    }

    pub fn is_paused(&self) -> bool {
        self.events().iter().any(|entry| entry.data["event"] == "holding")
    }

    pub fn go_on(&self) {
        self.stage.model().release(&self.token);
    }

    pub fn has_ended(&self) -> bool {
        self.answered(|answer| !matches!(answer, Answer::Call { .. })).is_some()
    }

    /// This turn's call, if it has reached a server.
    pub fn arrived(&self) -> Option<ToolCall> {
        self.stage.calls_of(self.began, self.tool.as_deref()?).into_iter().next()
    }

    /// Waits for the call to reach a server, letting it run if the host asks. `None` if it did not in time.
    ///
    /// The limit runs from the model's call, so that a host which is slow to ask the model is not taken to refuse it.
    pub async fn call_within(&self, limit: Duration) -> Outcome<Option<ToolCall>> {
        let (stage, consent) = (&self.stage, Action::ApproveModelCall);
        let is_settled = || self.arrived().is_some() || self.has_ended();
        let called = async || Ok((is_settled() || self.model_called().is_some()).then_some(()));
        if !stage.has_model() || stage.until_agreeing(consent, stage.limits().view, called).await?.is_some() {
            stage.until_agreeing(consent, limit, async || Ok(is_settled().then_some(()))).await?;
        }
        Ok(self.arrived())
    }

    /// The call at the server, as a precondition.
    pub async fn call(&self) -> Outcome<ToolCall> {
        let facts = self.stage.facts();
        if let Some(call) = self.call_within(self.stage.limits().view).await? {
            facts.runs_tools.set(true);
            return Ok(call);
        }
        let reason = self.why_no_call();
        if !facts.runs_tools.get() && self.tool == Some(Fixture::Counter.tool()) {
            facts.no_turns.replace(Some(reason.clone()));
        }
        Err(reason)
    }

    fn why_no_call(&self) -> Finding {
        let tool = self.tool.as_deref().unwrap_or_default();
        let cause = if !self.stage.has_model() {
            format!("the `call` steps ran, but {tool} never reached the server")
        } else if self.not_offered().is_some() {
            format!("the model was not offered {tool}; check that the host is connected to the server")
        } else if self.model_called().is_some() {
            format!(
                "the model called {tool}, but it never reached the server; if the host asks first, add `approve_model_call` steps"
            )
        } else if self.stage.model_saw(self.began, &self.token).is_some() {
            "the prompt reached the model with no tools; check that the host is connected to the server"
                .into()
        } else {
            "the prompt never reached the model; check the `send` steps and the host's model settings".into()
        };
        inconclusive(format!("precondition: {cause}")).citing(&self.events())
    }

    /// What the server answered to this turn's call.
    pub async fn result(&self) -> Outcome<Arc<Entry>> {
        self.stage.server_answer(&self.call().await?.entry).await
    }

    /// Waits for the model's closing text, and says whether it came.
    pub async fn end(&self) -> Outcome<bool> {
        let (stage, ends) = (&self.stage, &self.stage.facts().ends_turns);
        if !stage.has_model() {
            return Ok(true);
        }
        let hopeless = self.tool.is_some() && ends.get() == Some(false);
        let limit = if hopeless { stage.limits().quiet } else { stage.limits().view };
        let ended = stage.until(limit, async || Ok(self.has_ended().then_some(()))).await?.is_some();
        if self.tool == Some(Fixture::Counter.tool()) {
            super::facts::learn(ends, ended);
        }
        Ok(ended)
    }
}
