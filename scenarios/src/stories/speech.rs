//! Sending a message from a view, and doing what a user would to get it to the model.

use hostproof_harness::providers::Place;
use hostproof_harness::stage::Within;

use crate::prelude::*;
use crate::support::features::Attempt;
use crate::support::prompts::PromptWatch;

/// How the content of `ui/message` is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A list of blocks, as the SDK sends it.
    List,
    /// One block, as the specification's text has it.
    Block,
}

impl Form {
    pub fn message(self, role: &str, text: &str) -> Request {
        Request::message(role, if self == Self::List { json!([text_block(text)]) } else { text_block(text) })
    }
}

/// A message from the view.
pub struct Spoken {
    /// The effect is the first request to the model that holds it.
    pub attempt: Attempt<ModelRequest>,
    /// A request that held it before the user had done anything.
    pub unbidden: Option<ModelRequest>,
    /// A word in what the model said to it.
    pub reply: String,
}

/// A message of one text block, in a form that the host takes if there is one.
pub struct PlainMessage {
    pub word: String,
    pub form: Form,
    pub spoken: Spoken,
    /// The answer to the SDK's form, if only the other form worked.
    pub list_answer: Option<Answer>,
    /// Words from the turn that made the view: one of the user's, and one of the model's.
    pub earlier_words: (String, String),
}

pub async fn plain_message(stage: &Stage) -> Outcome<PlainMessage> {
    stage.need(Need::Model)?;
    let say = async |form: Form| -> Outcome<PlainMessage> {
        let (view, word) = (stage.view(Counter).await?, nonce());
        // A slow user leaves the host time to start the turn unasked.
        let spoken = speak_with_pause(&view, form.message("user", &word), &word, Within::Quiet).await?;
        let earlier_words = (view.turn.token.clone(), view.turn.closing.clone());
        Ok(PlainMessage { word, form, spoken, list_answer: None, earlier_words })
    };
    let list = say(Form::List).await?;
    if list.spoken.attempt.effect.is_some() || list.spoken.attempt.missed_prompt.is_some() {
        return Ok(list);
    }
    let block = say(Form::Block).await?;
    Ok(match block.spoken.attempt.effect {
        Some(_) => PlainMessage { list_answer: Some(list.spoken.attempt.answer), ..block },
        None => list,
    })
}

/// Sends a message that holds `word`. The effect is the first request to the model that holds it.
pub async fn speak(view: &View, message: Request, word: &str) -> Outcome<Attempt<ModelRequest>> {
    Ok(speak_with_pause(view, message, word, Within::Now).await?.attempt)
}

/// `pause` is how long the user looks at a prompt before agreeing.
async fn speak_with_pause(view: &View, message: Request, word: &str, pause: Within) -> Outcome<Spoken> {
    let unfocused = send(view, message.clone(), word, pause).await?;
    let Attempt { answer, effect, .. } = &unfocused.attempt;
    if !answer.is_refusal() || effect.is_some() || !view.focus().await? {
        return Ok(unfocused);
    }
    send(view, message, word, pause).await
}

async fn send(view: &View, message: Request, word: &str, pause: Within) -> Outcome<Spoken> {
    let (stage, user, reply) = (view.stage(), view.stage().user(), nonce());
    stage.model().answer_with(word, &reply);
    let watch = PromptWatch::begin(stage).await?;
    let request = view.send(message).await?;
    let heard = || stage.model().saw(request.began(), word);
    let reacted = async || {
        view.collect().await?;
        let answer = request.answer_so_far();
        let is_over = answer.is_refusal()
            || heard().is_some()
            || user.is_asked(Action::Confirm).await?
            || answer.is_success() && draft_with(view, word).await?.is_some();
        Ok(is_over.then_some(()))
    };
    stage.until(Within::Reply, reacted).await?;
    if pause != Within::Now && user.is_asked(Action::Confirm).await? {
        stage.witnessed(pause, heard).await;
    }
    let unbidden = heard();
    let asked = user.answer_if_asked(Action::Confirm).await?;
    let patience = if asked || heard().is_some() { Within::Reply } else { Within::Now };
    let answer = Answer { asked, ..request.answer_within(patience).await? };
    if !answer.is_refusal() && asked {
        stage.witnessed(Within::Reply, heard).await;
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
        stage.model().reply_to(&turn).await;
    }
    let (capability, can_agree) = (Capability::Message, user.can(Action::Confirm));
    let advertised = view.advertises(capability);
    let attempt = Attempt { capability, advertised, can_agree, answer, missed_prompt, effect: heard() };
    Ok(Spoken { attempt, unbidden, reply })
}

/// All that is in the field of the chat that holds `word`, if one does.
async fn draft_with(view: &View, word: &str) -> Outcome<Option<String>> {
    view.query(Place::In(&view.framing().await?.chat), queries::DraftWith { word: word.into() }).await
}

/// The host has put the message in the composer, for the user to send.
async fn send_draft(stage: &Stage, draft: &str, heard: impl Fn() -> Option<ModelRequest>) -> Outcome<()> {
    stage.note("the message is in the composer", draft);
    // Some hosts only pass a message through the composer, and send it themselves.
    if stage.witnessed(Within::Quiet, &heard).await.is_none() {
        stage.user().say(draft).await?;
        stage.witnessed(Within::View, heard).await;
    }
    Ok(())
}

/// Sends two messages while a turn is running. Returns those that the host accepted, each with the request that held it.
pub async fn speak_during_a_turn(view: &View, form: Form) -> Outcome<Vec<(Answer, Option<ModelRequest>)>> {
    let (stage, ask, mut accepted) = (view.stage(), Ask::tool(Server::Demo, tool::ECHO), Vec::new());
    stage.server().hold(ask.key());
    let turn = stage.ask(ask.clone()).await?;
    turn.call().await?;
    for word in [nonce(), nonce()] {
        let request = view.send(form.message("user", &word)).await?;
        let answer = request.answer_within(Within::Quiet).await?;
        if answer.is_success() && draft_with(view, &word).await?.is_none() {
            accepted.push((answer, word));
        }
    }
    stage.server().release(ask.key());
    let heard = |(answer, word): &(Answer, String)| stage.model().saw(answer.began(), word);
    let all_heard = || accepted.iter().all(|message| heard(message).is_some()).then_some(());
    if stage.user().agree_until(Action::Confirm, Within::Reply, async || Ok(all_heard())).await?.is_none() {
        // A host may keep them for the user's next message.
        stage.chat().await?;
    }
    for request in accepted.iter().filter_map(heard) {
        stage.model().reply_to(&request).await;
    }
    Ok(accepted.iter().map(|message| (message.0.clone(), heard(message))).collect())
}
