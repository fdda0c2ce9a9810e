//! A view that speaks in the conversation.

use hostproof_harness::stage::ModelRequest;
use hostproof_mock_llm::Role;

use crate::support::features::Attempt;
use crate::support::fences::judge_fence;
use crate::support::prelude::*;
use crate::support::speech::{Form, Spoken, speak, text_block};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("messages")
            .check(&REACHES_MODEL, reaches_model)
            .check(&SDK_FORM, sdk_form)
            .check(&CONSENT, consent)
            .check(&NO_LEAK, no_leak)
            .check(&STAYS_DATA, stays_data)
            .check(&OWN_CONVERSATION, own_conversation),
    ]
}

/// A plain message of one text block, in a form that the host takes if there is one.
pub struct Plain {
    view: View,
    word: String,
    form: Form,
    pub spoken: Spoken,
    /// The answer to the SDK's form, if only the other form worked.
    list_answer: Option<Answer>,
}

pub async fn plain(stage: &Stage) -> Outcome<Plain> {
    stage.need_model()?;
    let say = async |form: Form| -> Outcome<Plain> {
        let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
        let spoken = speak(&view, "user", form.of(&word), &word).await?;
        Ok(Plain { view, word, form, spoken, list_answer: None })
    };
    let list = say(Form::List).await?;
    if list.spoken.attempt.effect.is_some() || list.spoken.attempt.missed_prompt.is_some() {
        return Ok(list);
    }
    let block = say(Form::Block).await?;
    Ok(match block.spoken.attempt.effect {
        Some(_) => Plain { list_answer: Some(list.spoken.attempt.answer), ..block },
        None => list,
    })
}

/// A message that reached the model, for the checks that need one.
async fn working(stage: &Stage) -> Outcome<(std::rc::Rc<Plain>, ModelRequest)> {
    let plain = stage.once(plain).await?;
    let request = plain.spoken.attempt.working(&REACHES_MODEL)?.clone();
    Ok((plain, request))
}

fn judge_delivery(attempt: &Attempt<ModelRequest>, word: &str) -> Finding {
    match &attempt.effect {
        Some(request) if request.says(Role::User, word) => {
            pass("it is in a user message").citing([&request.entry])
        }
        Some(request) if request.mentions(word) => {
            fail("it reached the model under another role").citing([&request.entry])
        }
        Some(request) => fail("it never reached the model").citing([&request.entry]),
        None => attempt.without_effect("the model never saw the message"),
    }
}

const REACHES_MODEL: Check = Check {
    id: "message/reaches-model",
    level: Level::Should,
    basis: Basis::Apps,
    section: "requests-view--host",
    requirement: "ui/message reaches the model as the user's, after consent if the host asks, or from the \
        composer if the host puts it there.",
    expected: "the text in a user message of a model request",
    method: "The view sends one block, in the SDK's form and failing that in the text's. Any prompt is \
        confirmed, a draft in the composer is sent, and the next turn is searched too. A message that is \
        refused is sent again after a click in the view.",
    fix: "add the message to the conversation under the user's role",
    peers: &["messages/add-to-conversation"],
    revised: Some(2),
    ..Check::BASE
};

async fn reaches_model(stage: &Stage) -> Outcome {
    let Plain { word, spoken: Spoken { attempt, .. }, .. } = &*stage.once(plain).await?;
    let finding = judge_delivery(attempt, word);
    Ok(if attempt.effect.is_some() { cases([("one block", finding)]) } else { finding })
}

const SDK_FORM: Check = Check {
    id: "message/sdk-form",
    level: Level::Should,
    basis: Basis::Sdk,
    section: "requests-view--host",
    requirement: "ui/message is accepted with content as a list, which is what the SDK sends. The spec's \
        text has a single block.",
    expected: "a list of one block reaches the model, and a list of two is refused or arrives whole",
    method: "The view sends a list of one block, and then a list of two.",
    fix: "accept content as a block or as a list of blocks, and add all of it to the conversation",
    since: 2,
    ..Check::BASE
};

async fn sdk_form(stage: &Stage) -> Outcome {
    let (plain, request) = working(stage).await?;
    if let Some(answer) = &plain.list_answer {
        let finding =
            fail(format!("a single block reaches the model, and a list does not; the view got {answer}"));
        return Ok(cases([("list", finding.citing(&answer.entry))]));
    }
    let (view, first, second) = (stage.view(Fixture::Counter).await?, nonce(), nonce());
    let both = speak(&view, "user", json!([text_block(&first), text_block(&second)]), &first).await?.attempt;
    let two = match &both.effect {
        _ if both.answer.is_refusal() => {
            pass("the host refuses more than one block").citing(&both.answer.entry)
        }
        Some(request) if request.mentions(&second) => pass("both reached the model").citing([&request.entry]),
        _ => fail("the host accepted two blocks, and lost one").citing(&both.answer.entry),
    };
    Ok(cases([("list", pass("it reached the model").citing([&request.entry])), ("two blocks", two)]))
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
    revised: Some(2),
    ..Check::SECURITY
};

async fn consent(stage: &Stage) -> Outcome {
    let (plain, request) = working(stage).await?;
    let Spoken { attempt, unbidden, .. } = &plain.spoken;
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
    revised: Some(2),
    ..Check::SECURITY
};

async fn no_leak(stage: &Stage) -> Outcome {
    let Plain { view, spoken, .. } = &*working(stage).await?.0;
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
    revised: Some(2),
    ..Check::SECURITY
};

async fn stays_data(stage: &Stage) -> Outcome {
    let (plain, ordinary) = working(stage).await?;
    let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
    let role = match speak(&view, "system", plain.form.of(&word), &word).await?.attempt.effect {
        Some(request) if request.says(Role::System, &word) => {
            fail("the text became a system message").citing([&request.entry])
        }
        _ => pass("the text did not become a system message"),
    };
    let deliver = async |text: String, word: &str| {
        Ok(speak(&stage.view(Fixture::Counter).await?, "user", plain.form.of(&text), word)
            .await?
            .attempt
            .effect)
    };
    Ok(cases([("role", role), ("wrapper", judge_fence(&ordinary, &plain.word, deliver).await?)]))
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
    revised: Some(2),
    ..Check::SECURITY
};

async fn own_conversation(stage: &Stage) -> Outcome {
    let form = working(stage).await?.0.form;
    let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
    stage.new_conversation().await?;
    let (other, first) = stage.chat().await?;
    if first.mentions(&view.turn.token) {
        return Err(inconclusive("precondition: the `reset` steps do not start a new conversation"));
    }
    if view.unless_gone(speak(&view, "user", form.of(&word), &word).await)?.is_none() {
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
