//! A view's side of the bridge: its handshake, its requests, the host's answers, and barriers.

use hostproof_evidence::finding::{Cause, Evidence, Outcome, inconclusive, unsupported};
use hostproof_evidence::journal::Seq;
use hostproof_evidence::json::brief;
use hostproof_fixtures::demo::tool;
use hostproof_fixtures::protocol::commands::Post;
use hostproof_fixtures::script::nonce;
use serde_json::{Value, json};

use super::click::Button;
use super::knowledge::Awaited;
use super::view::View;
use super::waiting::Within;
use crate::events::{Capability, Handshake, HostContext, Message, Notice, Recorded, Request};
use crate::profile::{Action, Feature};

const METHOD_NOT_FOUND: i32 = -32601;

/// A request that the view has sent.
#[derive(Clone)]
pub struct Pending {
    view: View,
    /// `None` for the call of a button, which the view numbers itself.
    id: Option<Value>,
    /// What answers a prompt about it.
    pub consent: Action,
    /// The harness's step that sent it.
    pub step: Recorded,
}

/// What came back, if anything did. As evidence, it stands for the request and its reply.
#[derive(Clone)]
pub struct Answer {
    pub step: Recorded,
    pub reply: Option<Message>,
    /// Whether the host asked the user first.
    pub asked: bool,
}

impl Answer {
    /// The place in the journal from which its effects count.
    pub fn began(&self) -> Seq {
        self.step.seq()
    }

    fn result(&self) -> Option<&Value> {
        self.reply.as_ref()?.result()
    }

    fn error(&self) -> Option<&Value> {
        self.reply.as_ref()?.error()
    }

    pub fn has_result(&self) -> bool {
        self.result().is_some()
    }

    pub fn is_error(&self) -> bool {
        self.error().is_some()
    }

    pub fn is_unknown_method(&self) -> bool {
        self.error().is_some_and(|error| error["code"] == METHOD_NOT_FOUND)
    }

    pub fn is_silent(&self) -> bool {
        self.reply.is_none()
    }

    /// An error, or a result with `isError`.
    pub fn is_refusal(&self) -> bool {
        self.is_error() || self.result().is_some_and(|result| result["isError"] == true)
    }

    pub fn is_success(&self) -> bool {
        !self.is_silent() && !self.is_refusal()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.reply.as_ref().is_some_and(|reply| reply.mentions(text))
    }

    /// The mode that the answer to a request for a display mode names, as it came.
    pub fn mode(&self) -> &Value {
        self.result().map_or(&Value::Null, |result| &result["mode"])
    }
}

impl Evidence for Answer {
    fn entries(&self) -> Vec<Seq> {
        [self.step.seq()].into_iter().chain(self.reply.as_ref().map(Message::seq)).collect()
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
    /// The place in the journal from which its effects count.
    pub fn began(&self) -> Seq {
        self.step.seq()
    }

    /// The reply, if it has been collected.
    pub fn reply(&self) -> Option<Message> {
        let is_later = |message: &Message| message.seq() > self.began();
        let clicked = || self.view.sent().into_iter().find(|it| is_later(it) && it.is(Notice::CallTool));
        let id = self.id.clone().or_else(|| clicked()?.id().cloned())?;
        self.view.received().into_iter().find(|message| is_later(message) && message.is_reply_to(&id))
    }

    /// The answer as it stands, with no waiting.
    pub fn answer_so_far(&self) -> Answer {
        Answer { step: self.step.clone(), reply: self.reply(), asked: false }
    }

    /// Waits for the answer, as a user who agrees if the host asks.
    pub async fn answer(&self) -> Outcome<Answer> {
        self.answer_within(Within::Reply).await
    }

    /// For a request that the host may rightly ignore: waits only until a later one has been answered.
    pub async fn answer_if_any(&self) -> Outcome<Answer> {
        let early = self.answer_within(Within::Quiet).await?;
        if !early.is_silent() {
            return Ok(early);
        }
        self.view.barrier().await?;
        let late = self.answer_within(Within::Quiet).await?;
        Ok(Answer { asked: early.asked || late.asked, ..late })
    }

    /// Waits in full only for an answer that the host owes.
    pub async fn answer_if(&self, is_owed: bool) -> Outcome<Answer> {
        if is_owed { self.answer().await } else { self.answer_if_any().await }
    }

    pub async fn answer_within(&self, within: Within) -> Outcome<Answer> {
        let user = self.view.stage().user();
        let prompts = user.prompts_answered();
        user.agree_until(self.consent, within, async || self.view.look(|| self.reply()).await).await?;
        Ok(Answer { asked: user.prompts_answered() > prompts, ..self.answer_so_far() })
    }

    /// Waits for the answer without touching any prompt.
    pub async fn answer_unaided(&self) -> Outcome<Answer> {
        self.view.wait(Within::Reply, || self.reply()).await?;
        Ok(self.answer_so_far())
    }
}

impl View {
    /// Posts anything at all to the host.
    pub async fn post(&self, message: Value) -> Outcome<()> {
        if message["method"] != "ping" {
            self.state.resting.take();
        }
        self.start(Post { message }).await
    }

    /// Sends it without an id. Returns the harness's step.
    pub async fn notify(&self, notification: Request) -> Outcome<Recorded> {
        let step = self.note_step(format!("send {}", notification.method), false);
        self.post(notification.as_notification()).await.map(|()| step)
    }

    pub async fn send(&self, request: Request) -> Outcome<Pending> {
        self.send_as(None, request).await
    }

    /// Sends it under this id, or else under one that no other request has.
    pub async fn send_as(&self, id: Option<Value>, request: Request) -> Outcome<Pending> {
        /// Far from the small numbers that the view uses by itself.
        const FIRST_ID: Seq = 1_000_000;
        let step = self.note_step(format!("send {}", request.method), false);
        let id = id.unwrap_or(json!(FIRST_ID + step.seq()));
        self.post(request.with_id(id.clone())).await?;
        let consent = if request.is_for_server() { Action::Approve } else { Action::Confirm };
        Ok(Pending { view: self.clone(), id: Some(id), consent, step })
    }

    pub async fn request(&self, request: Request) -> Outcome<Answer> {
        self.send(request).await?.answer().await
    }

    /// Clicks a button that calls a tool.
    pub async fn click_to_call(&self, button: Button) -> Outcome<Pending> {
        self.collect().await?;
        Ok(Pending {
            view: self.clone(),
            id: None,
            consent: Action::Approve,
            step: self.click(button).await?,
        })
    }

    /// Returns once the host has dealt with all that the view sent before. It is silent if the host answers nothing.
    pub async fn barrier(&self) -> Outcome<Answer> {
        // Either request will do, so that a host's gap in one fails only the check of that one.
        let ping = self.send(Request::ping()).await?;
        if self.wait(Within::Quiet, || ping.reply()).await?.is_some() {
            self.stage().knowledge().learn(Awaited::AnswerToBarrier, Default::default(), true);
            return Ok(ping.answer_so_far());
        }
        let other = self.send(Request::custom("hostproof/barrier", json!({}))).await?;
        let answered = || [&ping, &other].map(Pending::answer_so_far).into_iter().find(|it| !it.is_silent());
        let wait = async |within| self.wait(within, answered).await;
        let answer = self.stage().awaiting((Awaited::AnswerToBarrier, Within::Reply), wait).await?;
        Ok(answer.unwrap_or_else(|| other.answer_so_far()))
    }

    /// A barrier on the whole way to the server, or as far as this host has one.
    pub async fn flush(&self) -> Outcome<Answer> {
        match self.need_callbacks().await {
            Ok(()) => self.request(Request::call(tool::ECHO, &nonce())).await,
            Err(_) => self.barrier().await,
        }
    }

    /// The precondition and control of every check on a view's calls: a plain one gets to the server and back.
    pub async fn need_callbacks(&self) -> Outcome<()> {
        let stage = self.stage();
        if let Some(known) = stage.knowledge().callbacks.borrow().clone() {
            return known;
        }
        let answer = self.request(Request::call(tool::ECHO, &nonce())).await?;
        let found = if !answer.is_silent() && !stage.server().calls(answer.began()).is_empty() {
            Ok(())
        } else if self.owes_callbacks() {
            Err(inconclusive(format!(
                "precondition: a plain call from the view does not work; it got {answer}"
            ))
            .because(Cause::NoCallbacks))
        } else {
            Err(unsupported("the host neither advertises nor serves calls from a view"))
        };
        stage.knowledge().callbacks.replace(Some(found.clone()));
        found
    }

    pub fn owes_callbacks(&self) -> bool {
        self.stage().profile().expects(Feature::Callbacks) || self.advertises(Capability::ServerTools)
    }

    fn handshake_reply(&self) -> Option<Message> {
        let request = self.sent().into_iter().find(|sent| sent.method() == Some("ui/initialize"))?;
        self.received().into_iter().find(|reply| request.id().is_some_and(|id| reply.is_reply_to(id)))
    }

    /// Waits for whatever the host answers to `ui/initialize`.
    pub async fn await_handshake(&self) -> Outcome<Option<Message>> {
        self.wait(self.stage().patience_for(Awaited::Handshake, Within::Reply), || self.handshake_reply())
            .await
    }

    /// The host's successful answer to `ui/initialize`.
    pub fn handshake(&self) -> Outcome<Handshake> {
        let reply = self.handshake_reply().filter(|reply| reply.result().is_some());
        let unanswered = || inconclusive("precondition: ui/initialize was not answered with a result");
        reply.map(|reply| Handshake(reply.0)).ok_or_else(unanswered)
    }

    /// The view's own `initialized`, if it has sent it.
    pub fn initialized(&self) -> Option<Message> {
        self.sent().into_iter().find(|sent| sent.method() == Some("ui/notifications/initialized"))
    }

    pub fn has_initialized(&self) -> bool {
        self.initialized().is_some()
    }

    pub fn advertises(&self, capability: Capability) -> bool {
        self.handshake().is_ok_and(|handshake| handshake.advertises(capability))
    }

    /// The host's context, as last notified.
    pub fn context(&self) -> HostContext {
        let first = self.handshake().map(|handshake| handshake.context()).unwrap_or_default();
        self.notices(Notice::ContextChanged)
            .iter()
            .map(Message::changed_context)
            .fold(first, HostContext::changed)
    }
}
