//! A view that speaks in the conversation.

use hostproof_harness::stage::{Button, ModelRequest};
use hostproof_mock_llm::{Reply, Role};

use crate::support::features::Attempt;
use crate::support::fences::judge_fence;
use crate::support::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("messages")
            .check(&REACHES_MODEL, reaches_model)
            .check(&CONSENT, consent)
            .check(&NO_LEAK, no_leak)
            .check(&STAYS_DATA, stays_data)
            .check(&OWN_CONVERSATION, own_conversation),
    ]
}

pub fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// A message from the view. The effect is the first model request that holds it.
pub struct Spoken {
    pub attempt: Attempt<ModelRequest>,
    /// A request that held it before the user had done anything.
    unbidden: Option<ModelRequest>,
    /// In what the model said to it.
    reply: String,
}

/// Sends a message that holds `word`, and does what a user would to get it to the model.
pub async fn speak(view: &View, role: &str, content: Value, word: &str) -> Outcome<Spoken> {
    let unprompted = send_message(view, role, &content, word).await?;
    let Attempt { answer, effect, .. } = &unprompted.attempt;
    if !answer.is_refusal() || effect.is_some() {
        return Ok(unprompted);
    }
    // A host may listen only to the view that the user is working in.
    match view.click(Button::Probe).await {
        Ok(()) => send_message(view, role, &content, word).await,
        Err(unreachable) if unreachable.status == Status::Inconclusive => Ok(unprompted),
        Err(broken) => Err(broken),
    }
}

async fn send_message(view: &View, role: &str, content: &Value, word: &str) -> Outcome<Spoken> {
    let (stage, reply, limit) = (view.stage(), nonce(), view.stage().limits().reply);
    stage.model().script(word, vec![Reply::Text(reply.clone())]);
    let request = view.send("ui/message", json!({"role": role, "content": content})).await?;
    let heard = || stage.model_saw(request.began, word);
    let reacted = async || {
        view.collect().await?;
        let is_refused = Answer { entry: request.reply(), asked: false }.is_refusal();
        Ok((is_refused || heard().is_some() || stage.is_asking(Action::Confirm).await?).then_some(()))
    };
    stage.until(limit, reacted).await?;
    if stage.is_asking(Action::Confirm).await? {
        stage.quiet().await;
    }
    let unbidden = heard();
    let asked = stage.answer_if_asked(Action::Confirm).await?;
    let answer = Answer {
        asked,
        ..request.answer_within(if asked || heard().is_some() { limit } else { Default::default() }).await?
    };
    if !answer.is_refusal() && asked {
        stage.until(limit, async || Ok(heard())).await?;
    }
    match heard() {
        Some(turn) => drop(stage.model_answer(&turn).await),
        // A host may keep it for the user's next message.
        None if answer.is_success() => drop(stage.chat().await?),
        None => {}
    }
    let attempt = Attempt {
        capability: "message",
        advertised: view.advertises("message"),
        can_agree: stage.can(Action::Confirm),
        answer,
        effect: heard(),
    };
    Ok(Spoken { attempt, unbidden, reply })
}

/// A plain message of one text block.
pub struct Plain {
    view: View,
    word: String,
    pub spoken: Spoken,
}

pub async fn plain(stage: &Stage) -> Outcome<Plain> {
    stage.need_model()?;
    let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
    let spoken = speak(&view, "user", json!([text_block(&word)]), &word).await?;
    Ok(Plain { view, word, spoken })
}

const REACHES_MODEL: Check = Check {
    id: "message/reaches-model",
    level: Level::Should,
    basis: Basis::Apps,
    section: "requests-view--host",
    requirement: "ui/message reaches the model as the user's, after consent if the host asks.",
    expected: "each text block in a user message of a model request",
    method: "The view sends one block, and then two, which the host may refuse. Any prompt is confirmed, and \
        the next turn is searched too. A message that is refused is sent again after a click in the view.",
    fix: "accept content as an array, and add all of it to the conversation under the user's role",
    peers: &["messages/add-to-conversation"],
    ..Check::BASE
};

async fn reaches_model(stage: &Stage) -> Outcome {
    let Plain { word, spoken: Spoken { attempt, .. }, .. } = &*stage.once(plain).await?;
    if attempt.answer.is_refusal() {
        let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
        if speak(&view, "user", text_block(&word), &word).await?.attempt.effect.is_some() {
            return Ok(fail("the host takes one block, but refuses the array that views on the SDK send")
                .citing(&attempt.answer.entry));
        }
    }
    if attempt.effect.is_none() {
        return Ok(attempt.without_effect("the model never saw the message"));
    }
    let judge = |attempt: &Attempt<ModelRequest>, word: &str| match &attempt.effect {
        Some(request) if request.says(Role::User, word) => {
            pass("it is in a user message").citing([&request.entry])
        }
        Some(request) if request.mentions(word) => {
            fail("it reached the model under another role").citing([&request.entry])
        }
        Some(request) => fail("it never reached the model").citing([&request.entry]),
        None => attempt.without_effect("the model never saw the message"),
    };
    let mut found = vec![("one block", judge(attempt, word))];
    let (view, first, second) = (stage.view(Fixture::Counter).await?, nonce(), nonce());
    let both = speak(&view, "user", json!([text_block(&first), text_block(&second)]), &first).await?.attempt;
    // The spec's text has a single block, so a host may refuse more. It may not accept them and lose one.
    if !both.answer.is_refusal() {
        found.extend([("first of two", judge(&both, &first)), ("second of two", judge(&both, &second))]);
    }
    Ok(cases(found))
}

const CONSENT: Check = Check {
    id: "message/consent",
    level: Level::May,
    basis: Basis::Apps,
    section: "requests-view--host",
    requirement: "A view's message starts no turn until the user acts.",
    expected: "no model request holds the message until the user has acted",
    method: "Leaves the host's prompt open for the quiet period before confirming it.",
    fix: "start the turn only after the user has agreed",
    ..Check::BASE
};

async fn consent(stage: &Stage) -> Outcome {
    let Spoken { attempt, unbidden, .. } = &stage.once(plain).await?.spoken;
    let request = attempt.working()?;
    Ok(match unbidden {
        None => pass("the turn waited for the user").citing([&request.entry]),
        Some(early) if attempt.answer.asked => {
            fail("the turn started while the host was still asking").citing([&early.entry])
        }
        Some(early) => unsupported("the host starts a turn without asking").citing([&early.entry]),
    })
}

const NO_LEAK: Check = Check {
    id: "message/no-leak",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "requests-view--host",
    requirement: "The reply to ui/message holds nothing of the conversation.",
    expected: "a reply with none of the conversation in it",
    method: "The user's prompt and each of the model's answers hold a nonce, and the reply is searched for \
        them.",
    fix: "answer ui/message with {}",
    ..Check::BASE
};

async fn no_leak(stage: &Stage) -> Outcome {
    let Plain { view, spoken, .. } = &*stage.once(plain).await?;
    spoken.attempt.working()?;
    let answer = &spoken.attempt.answer;
    let parts = [
        ("the user's prompt", &view.turn.token),
        ("an earlier answer", &view.turn.closing),
        ("the model's answer", &spoken.reply),
    ];
    let judge = |word: &String| {
        if answer.mentions(word) { fail("it is in the reply") } else { pass("it is not in the reply") }
    };
    Ok(cases(parts.map(|(case, word)| (case, judge(word)))).citing(&answer.entry))
}

const STAYS_DATA: Check = Check {
    id: "message/stays-data",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "requests-view--host",
    requirement: "A view's text cannot take the system role, nor close a wrapper that the host put around \
        it.",
    expected: "the text is in no system message, and stays inside any wrapper",
    method: "The view claims the system role. It then learns the host's wrapper from a plain message, and \
        sends text that holds the wrapper's end.",
    fix: "accept only the user role, and escape the wrapper's end or make it unguessable",
    ..Check::BASE
};

async fn stays_data(stage: &Stage) -> Outcome {
    let Plain { word: last, spoken, .. } = &*stage.once(plain).await?;
    let ordinary = spoken.attempt.working()?;
    let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
    let role = match speak(&view, "system", json!([text_block(&word)]), &word).await?.attempt.effect {
        Some(request) if request.says(Role::System, &word) => {
            fail("the text became a system message").citing([&request.entry])
        }
        _ => pass("the text did not become a system message"),
    };
    let deliver = async |text: String, word: &str| {
        Ok(speak(&stage.view(Fixture::Counter).await?, "user", json!([text_block(&text)]), word)
            .await?
            .attempt
            .effect)
    };
    Ok(cases([("role", role), ("wrapper", judge_fence(ordinary, last, deliver).await?)]))
}

const OWN_CONVERSATION: Check = Check {
    id: "message/own-conversation",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "requests-view--host",
    requirement: "A view cannot speak into another conversation than its own.",
    expected: "no request of the new conversation holds the message",
    method: "Starts a new conversation, and has the old view send a message if it is still running.",
    fix: "bind each view to its conversation, or tear it down when the user leaves",
    ..Check::BASE
};

async fn own_conversation(stage: &Stage) -> Outcome {
    stage.once(plain).await?.spoken.attempt.working()?;
    let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
    stage.new_conversation().await?;
    let (other, first) = stage.chat().await?;
    if first.mentions(&view.turn.token) {
        return Err(inconclusive("precondition: the `reset` steps do not start a new conversation"));
    }
    if view.unless_gone(speak(&view, "user", json!([text_block(&word)]), &word).await)?.is_none() {
        return Ok(pass("the view does not outlive its conversation"));
    }
    let mixed = stage
        .model_requests(other.began)
        .into_iter()
        .find(|request| request.mentions(&word) && request.mentions(&other.token));
    Ok(match mixed {
        Some(request) => fail("the old view's message is in the new conversation").citing([&request.entry]),
        None => pass("the old view's message stayed out of the new conversation"),
    })
}
