//! One turn of a conversation: a prompt and the model's scripted answer, or a direct call on a host without a model.

use std::sync::Arc;
use std::time::SystemTime;

use hostproof_evidence::check::Need;
use hostproof_evidence::finding::{Finding, Outcome, inconclusive};
use hostproof_evidence::journal::{Entry, Kind, Party, Seq};
use hostproof_fixtures::script::nonce;
use hostproof_fixtures::view::Fixture;
use hostproof_mock_llm::{Answer, Call, Reply};

use super::Stage;
use super::ask::Ask;
use super::knowledge::Awaited;
use super::waiting::Within;
use crate::events::{Message, ModelReply, ModelRequest, Recorded, ToolCall};
use crate::profile::Action;
use crate::providers::MadeCall;
use crate::steps::{StepError, StepErrorKind};

/// A moment after which views count as new.
#[derive(Clone, Copy)]
pub struct Moment {
    pub mark: Seq,
    /// Milliseconds on the clock that the browser shares.
    pub(super) clock: f64,
}

/// How far a turn got whose call did not reach the server.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum MissingCall {
    /// The host has no model, and the `call` steps had no effect.
    StepsHadNoEffect,
    PromptNeverReachedModel,
    ModelHadNoTools,
    ToolNotOffered,
    /// The model made the call, and the host did not pass it on.
    NotPassedOn,
}

#[derive(Clone)]
pub struct Turn {
    pub(super) stage: Stage,
    /// In the user's prompt.
    pub token: String,
    /// In the model's closing text.
    pub closing: String,
    pub began: Moment,
    tool: Option<String>,
    has_model: bool,
}

impl Stage {
    pub fn moment(&self) -> Moment {
        let clock = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as f64;
        Moment { mark: self.now(), clock }
    }

    /// Starts a call in the current conversation.
    pub async fn ask(&self, Ask(call): Ask) -> Outcome<Turn> {
        if let Some(reason) = self.knowledge().no_turns.borrow().clone() {
            return Err(reason);
        }
        if let Some(calls) = &self.0.providers.calls {
            let MadeCall { tool, began: (mark, clock) } = calls.take(&call).await?;
            return Ok(Turn { began: Moment { mark, clock }, ..self.new_turn(Some(tool)) });
        }
        let turn = self.new_turn(Some(call.tool.clone()));
        let played = if self.has(Need::Model) {
            turn.send(vec![Reply::Call(call)]).await
        } else {
            self.call_by_hand(Action::Call, call).await
        };
        let Err(cause) = played else { return Ok(turn) };
        // Steps that do not fit the host would fail again for every check, each after its time limit.
        let is_lasting = cause.kind != StepErrorKind::Broken;
        let finding = Finding::from(cause);
        if is_lasting {
            turn.learn_of_no_turns(&finding);
        }
        Err(finding)
    }

    /// Has the user open a tool's view from the host's own list of apps. The model has no part in this turn.
    pub async fn open_entrypoint(&self, Ask(call): Ask) -> Outcome<Turn> {
        self.need(Need::OpenEntrypoint)?;
        let turn = Turn { has_model: false, ..self.new_turn(Some(call.tool.clone())) };
        self.call_by_hand(Action::OpenEntrypoint, call).await?;
        Ok(turn)
    }

    async fn call_by_hand(&self, action: Action, call: Call) -> Result<(), StepError> {
        let details =
            [("tool", call.tool.into()), ("server_name", call.server.into()), ("arguments", call.arguments)];
        self.user().act_with(action, &details).await.map(drop)
    }

    /// Starts a turn in which the model makes both calls in one answer. The turn's own call is the first.
    pub async fn ask_both(&self, [Ask(first), Ask(second)]: [Ask; 2]) -> Outcome<Turn> {
        self.need(Need::Model)?;
        let turn = self.new_turn(Some(first.tool.clone()));
        turn.send(vec![Reply::Calls(vec![first, second])]).await?;
        Ok(turn)
    }

    /// A whole turn of plain talk. Returns the request that it led to.
    pub async fn chat(&self) -> Outcome<(Turn, ModelRequest)> {
        self.need(Need::Model)?;
        let turn = self.new_turn(None);
        turn.send(Vec::new()).await?;
        turn.end().await?;
        let request =
            turn.requests().pop().ok_or_else(|| inconclusive("the next prompt never reached the model"))?;
        Ok((turn, request))
    }

    fn new_turn(&self, tool: Option<String>) -> Turn {
        let has_model = self.has(Need::Model);
        Turn { stage: self.clone(), token: nonce(), closing: nonce(), began: self.moment(), tool, has_model }
    }
}

impl Turn {
    async fn send(&self, mut replies: Vec<Reply>) -> Result<(), StepError> {
        replies.push(Reply::Text(format!("Done. {}", self.closing)));
        self.stage.model().script(&self.token, replies);
        self.stage.user().act_with(Action::Send, &[("prompt", self.prompt().into())]).await.map(drop)
    }

    pub(super) fn prompt(&self) -> String {
        format!("Please go ahead {} now", self.token)
    }

    /// The tool that it calls. Empty for a turn of plain talk.
    pub fn tool(&self) -> &str {
        self.tool.as_deref().unwrap_or_default()
    }

    fn is_plain(&self) -> bool {
        self.tool == Some(Fixture::Counter.tool())
    }

    fn learn_of_no_turns(&self, reason: &Finding) {
        let knowledge = self.stage.knowledge();
        if self.is_plain() && !knowledge.runs_tools.get() {
            knowledge.no_turns.replace(Some(reason.clone()));
        }
    }

    fn events(&self) -> Vec<Arc<Entry>> {
        let is_own = |entry: &Entry| entry.kind == Kind::Model && entry.data["token"] == *self.token;
        self.stage.journal().after(self.began.mark, is_own)
    }

    fn replied(&self, wanted: impl Fn(&Answer) -> bool) -> Option<ModelReply> {
        let events = self.events();
        events
            .iter()
            .filter_map(|entry| Recorded::read(entry, entry.data.get("answer")?))
            .find(|it| wanted(it))
    }

    /// The requests that the model answered from this turn's script, oldest first.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.events().into_iter().filter(|entry| entry.to == Party::Model).map(ModelRequest).collect()
    }

    /// The model's note that the tool was not among those that it was given.
    pub fn not_offered(&self) -> Option<ModelReply> {
        self.replied(|answer| matches!(answer, Answer::NotOffered { .. }))
    }

    /// Whether the host holds tools back until the model searches. Its requests then list only what was found.
    pub fn has_searched(&self) -> bool {
        self.replied(is_search).is_some()
    }

    /// The model's call, with the name by which it called the tool.
    pub fn model_called(&self) -> Option<Recorded<String>> {
        let reply = self.replied(|answer| !answer.tools_called().is_empty())?;
        let name = reply.tools_called().first()?.to_string();
        Some(reply.with(name))
    }

    /// How many calls the model made in its first answer.
    pub fn calls_made(&self) -> usize {
        self.replied(|answer| !is_search(answer)).map_or(0, |reply| reply.tools_called().len())
    }

    pub async fn await_model_call(&self) -> Option<Recorded<String>> {
        self.stage.witnessed(Within::View, || self.model_called()).await
    }

    /// Waits for the model to pause in the middle of the arguments, or to end the turn.
    pub async fn await_pause(&self) {
        let is_paused = || self.events().iter().any(|entry| entry.data["event"] == "holding");
        self.stage.witnessed(Within::View, || (is_paused() || self.has_ended()).then_some(())).await;
    }

    pub fn go_on(&self) {
        self.stage.model().release(&self.token);
    }

    pub fn has_ended(&self) -> bool {
        self.replied(|answer| answer.tools_called().is_empty() && !is_search(answer)).is_some()
    }

    /// This turn's call, if it has reached a server.
    pub fn arrived(&self) -> Option<ToolCall> {
        self.stage.server().calls_of(self.began.mark, self.tool.as_deref()?).into_iter().next()
    }

    /// Waits for the call to reach a server, and lets it run if the host asks.
    pub async fn await_call(&self) -> Outcome<Option<ToolCall>> {
        self.call_within(Within::View).await
    }

    /// The same, for a call that the host may rightly refuse.
    pub async fn call_if_any(&self) -> Outcome<Option<ToolCall>> {
        self.call_within(Within::Reply).await
    }

    /// The limit runs from the model's call, so that a host which is slow to ask the model is not taken to refuse it.
    async fn call_within(&self, within: Within) -> Outcome<Option<ToolCall>> {
        let (user, consent) = (self.stage.user(), Action::ApproveModelCall);
        let is_settled = || self.arrived().is_some() || self.has_ended();
        let called = async || Ok((is_settled() || self.model_called().is_some()).then_some(()));
        if !self.has_model || user.agree_until(consent, Within::View, called).await?.is_some() {
            user.agree_until(consent, within, async || Ok(is_settled().then_some(()))).await?;
        }
        Ok(self.arrived())
    }

    /// The call at the server, as a precondition.
    pub async fn call(&self) -> Outcome<ToolCall> {
        if let Some(call) = self.await_call().await? {
            self.stage.knowledge().runs_tools.set(true);
            return Ok(call);
        }
        let tool = self.tool();
        let cause = match self.missing_call() {
            MissingCall::StepsHadNoEffect => {
                format!("the `call` steps ran, but {tool} never reached the server")
            }
            MissingCall::ToolNotOffered => {
                format!("the model was not offered {tool}; check that the host is connected to the server")
            }
            MissingCall::NotPassedOn => format!(
                "the model called {tool}, but it never reached the server; if the host asks first, add `approve_model_call` steps"
            ),
            MissingCall::ModelHadNoTools => {
                "the prompt reached the model with no tools; check that the host is connected to the server"
                    .into()
            }
            MissingCall::PromptNeverReachedModel => {
                "the prompt never reached the model; check the `send` steps and the host's model settings"
                    .into()
            }
        };
        let reason = inconclusive(format!("precondition: {cause}")).citing(self.events());
        self.learn_of_no_turns(&reason);
        Err(reason)
    }

    /// For a turn whose call has not arrived.
    pub fn missing_call(&self) -> MissingCall {
        if !self.has_model {
            MissingCall::StepsHadNoEffect
        } else if self.not_offered().is_some() {
            MissingCall::ToolNotOffered
        } else if self.model_called().is_some() {
            MissingCall::NotPassedOn
        } else if self.stage.model().saw(self.began.mark, &self.token).is_some() {
            MissingCall::ModelHadNoTools
        } else {
            MissingCall::PromptNeverReachedModel
        }
    }

    /// What the server answered to this turn's call.
    pub async fn result(&self) -> Outcome<Message> {
        self.stage.server().answer_to(&*self.call().await?).await
    }

    /// The first request to the model that holds that answer.
    pub async fn result_at_model(&self) -> Outcome<Option<ModelRequest>> {
        let nonces = self.result().await?.tool_result().nonces()?;
        let requests = self.stage.model().requests(self.began.mark);
        Ok(requests.into_iter().find(|request| nonces.are_in(|nonce| request.mentions(nonce))))
    }

    /// Waits for the model's closing text, and says whether it came.
    pub async fn end(&self) -> Outcome<bool> {
        let stage = &self.stage;
        let wait = async |within| Ok(stage.witnessed(within, || self.has_ended().then_some(())).await);
        let ended = match self.tool {
            _ if !self.has_model => Some(()),
            _ if self.is_plain() => stage.awaiting((Awaited::EndOfTurn, Within::View), wait).await?,
            Some(_) => wait(stage.patience_for(Awaited::EndOfTurn, Within::View)).await?,
            None => wait(Within::View).await?,
        };
        Ok(ended.is_some())
    }
}

fn is_search(answer: &Answer) -> bool {
    matches!(answer, Answer::Search { .. })
}
