//! Sending a message from a view, and doing what a user would to get it to the model.

use hostproof_harness::stage::{Button, ModelRequest};
use hostproof_mock_llm::Reply;

use super::features::Attempt;
use super::page::draft_with;
use super::prelude::*;
use super::prompts::PromptWatch;

pub fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// How the content of `ui/message` is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A list of blocks, as the SDK sends it.
    List,
    /// One block, as the specification's text has it.
    Block,
}

impl Form {
    pub fn of(self, text: &str) -> Value {
        match self {
            Self::List => json!([text_block(text)]),
            Self::Block => text_block(text),
        }
    }
}

/// A message from the view. The effect is the first model request that holds it.
pub struct Spoken {
    pub attempt: Attempt<ModelRequest>,
    /// A request that held it before the user had done anything.
    pub unbidden: Option<ModelRequest>,
    /// In what the model said to it.
    pub reply: String,
}

/// Sends a message that holds `word`.
pub async fn speak(view: &View, role: &str, content: Value, word: &str) -> Outcome<Spoken> {
    let unprompted = send_message(view, role, &content, word).await?;
    let Attempt { answer, effect, .. } = &unprompted.attempt;
    if !answer.is_refusal() || effect.is_some() || !user_turns_to(view).await? {
        return Ok(unprompted);
    }
    send_message(view, role, &content, word).await
}

/// Clicks in the view, since a host may listen only to one that the user is working in. Says whether that worked.
pub async fn user_turns_to(view: &View) -> Outcome<bool> {
    match view.click(Button::Probe).await {
        Err(unreachable) if unreachable.status == Status::Inconclusive => Ok(false),
        clicked => clicked.map(|()| true),
    }
}

async fn send_message(view: &View, role: &str, content: &Value, word: &str) -> Outcome<Spoken> {
    let (stage, reply, limit) = (view.stage(), nonce(), view.stage().limits().reply);
    stage.model().script(word, vec![Reply::Text(reply.clone())]);
    let watch = PromptWatch::begin(stage).await?;
    let request = view.send("ui/message", json!({"role": role, "content": content})).await?;
    let heard = || stage.model_saw(request.began, word);
    let reacted = async || {
        view.collect().await?;
        let answer = Answer { entry: request.reply(), asked: false };
        let is_over = answer.is_refusal()
            || heard().is_some()
            || stage.is_asking(Action::Confirm).await?
            || answer.is_success() && draft_with(view, word).await?.is_some();
        Ok(is_over.then_some(()))
    };
    stage.until(limit, reacted).await?;
    if stage.is_asking(Action::Confirm).await? {
        stage.quiet().await;
    }
    let unbidden = heard();
    let asked = stage.answer_if_asked(Action::Confirm).await?;
    let patience = if asked || heard().is_some() { limit } else { Default::default() };
    let answer = Answer { asked, ..request.answer_within(patience).await? };
    if !answer.is_refusal() && asked {
        stage.until(limit, async || Ok(heard())).await?;
    }
    let missed_prompt = watch.missed_by(stage, Action::Confirm, &answer).await?;
    if heard().is_none() && !answer.is_refusal() {
        match draft_with(view, word).await? {
            Some(draft) => send_draft(stage, &draft, heard).await?,
            // A host may keep it for the user's next message.
            None if answer.is_success() => drop(stage.chat().await?),
            None => {}
        }
    }
    if let Some(turn) = heard() {
        stage.model_answer(&turn).await;
    }
    let (advertised, can_agree) = (view.advertises("message"), stage.can(Action::Confirm));
    let attempt =
        Attempt { capability: "message", advertised, can_agree, answer, missed_prompt, effect: heard() };
    Ok(Spoken { attempt, unbidden, reply })
}

/// The host has put the message in the composer, for the user to send.
async fn send_draft(stage: &Stage, draft: &str, heard: impl Fn() -> Option<ModelRequest>) -> Outcome<()> {
    stage.note("the message is in the composer", draft.into());
    // Some hosts only pass a message through the composer, and send it themselves.
    if stage.until(stage.limits().quiet, async || Ok(heard())).await?.is_none() {
        stage.say(draft).await?;
        stage.until(stage.limits().view, async || Ok(heard())).await?;
    }
    Ok(())
}
