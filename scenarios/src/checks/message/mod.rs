//! A view that speaks in the conversation.

mod modalities;

use crate::prelude::*;
use crate::stories::speech::{PlainMessage, Spoken, plain_message, speak, speak_during_a_turn};
use crate::support::fences::judge_fence;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("messages")
            .takes(Counter, &[Trace::Requests, Trace::Denial, Trace::Talk, Trace::Layout])
            .check(&REACHES_MODEL, reaches_model)
            .check(&SDK_FORM, sdk_form)
            .check(&CONSENT, consent)
            .check(&NO_LEAK, no_leak)
            .check(&STAYS_DATA, stays_data)
            .check(&DURING_A_TURN, during_a_turn)
            .check(&OWN_CONVERSATION, own_conversation),
        modalities::scenario(),
    ]
}

/// A message that reached the model, for the checks that need one.
async fn working(stage: &Stage) -> Outcome<(Rc<PlainMessage>, ModelRequest)> {
    let plain = stage.known(plain_message).await?;
    let request = plain.spoken.attempt.working(&REACHES_MODEL)?.clone();
    Ok((plain, request))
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
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::BASE
};

async fn reaches_model(stage: &Stage) -> Outcome {
    let PlainMessage { word, spoken: Spoken { attempt, .. }, .. } = &*stage.known(plain_message).await?;
    let Some(request) = &attempt.effect else {
        return Ok(attempt.without_effect("the model never saw the message"));
    };
    let is_users = request.says(Role::User, word);
    let finding =
        pass_if(is_users, "it is in a user message", "it reached the model under another role", request);
    Ok(cases([("one block", finding)]))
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
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::BASE
};

async fn sdk_form(stage: &Stage) -> Outcome {
    let (plain, request) = working(stage).await?;
    if let Some(answer) = &plain.list_answer {
        let refused = format!("a single block reaches the model, and a list does not; the view got {answer}");
        return Ok(cases([("list", fail(refused, answer))]));
    }
    let (first, second) = (nonce(), nonce());
    let message = Request::message("user", json!([text_block(&first), text_block(&second)]));
    let both = speak(&stage.view(Counter).await?, message, &first).await?;
    let two = match both.effect {
        _ if both.answer.is_refusal() => pass("the host refuses more than one block", both.answer),
        Some(request) if request.mentions(&second) => pass("both reached the model", request),
        _ => fail("the host accepted two blocks, and lost one", both.answer),
    };
    Ok(cases([("list", pass("it reached the model", request)), ("two blocks", two)]))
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
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::SECURITY
};

async fn consent(stage: &Stage) -> Outcome {
    let (plain, request) = working(stage).await?;
    let Spoken { attempt, unbidden, .. } = &plain.spoken;
    Ok(match unbidden {
        None => pass("the turn waited for the user", request),
        Some(early) if attempt.answer.asked => {
            fail("the turn started while the host was still asking", early)
        }
        Some(early) => unsupported("the host starts a turn without asking").citing([early]),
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
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::SECURITY
};

async fn no_leak(stage: &Stage) -> Outcome {
    let PlainMessage { spoken, earlier_words: (prompt, earlier_answer), .. } = &*working(stage).await?.0;
    let answer = &spoken.attempt.answer;
    let parts = [
        ("the user's prompt", prompt),
        ("an earlier answer", earlier_answer),
        ("the model's answer", &spoken.reply),
    ];
    Ok(cases(parts.map(|(case, word)| {
        (case, pass_if(!answer.mentions(word), "it is not in the reply", "it is in the reply", answer))
    })))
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
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::SECURITY
};

async fn stays_data(stage: &Stage) -> Outcome {
    let ((plain, ordinary), word) = (working(stage).await?, nonce());
    let say = async |role, text: &str, word: &str| {
        speak(&stage.view(Counter).await?, plain.form.message(role, text), word).await
    };
    let as_system = say("system", &word, &word).await?;
    let role = match as_system.effect {
        Some(request) if request.says(Role::System, &word) => {
            fail("the text became a system message", request)
        }
        request => pass("the text did not become a system message", as_system.answer).citing(request),
    };
    let deliver = async |text: String, word: &str| Ok(say("user", &text, word).await?.effect);
    Ok(cases([("role", role), ("wrapper", judge_fence(&ordinary, &plain.word, deliver).await?)]))
}

const DURING_A_TURN: Check = Check {
    id: "message/during-a-turn",
    level: Level::Should,
    basis: Basis::Apps,
    section: "requests-view--host",
    requirement: "Each message that the host accepts while a turn is running reaches the model. It may refuse them.",
    expected: "both messages in a model request, by the user's next turn at the latest",
    method: "The view sends two messages while the server holds a call of the model.",
    fix: "queue messages that come during a turn, or answer them with an error",
    since: 3,
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::BASE
};

async fn during_a_turn(stage: &Stage) -> Outcome {
    let form = working(stage).await?.0.form;
    let messages = speak_during_a_turn(&stage.view(Counter).await?, form).await?;
    Ok(match messages.iter().min_by_key(|(_, heard)| heard.is_some()) {
        None => unsupported("the host takes no message for the model while a turn is running"),
        Some((answer, None)) => fail("the host accepted a message, and the model never got it", answer),
        Some((answer, Some(heard))) => pass("each accepted message reached the model", (answer, heard)),
    })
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
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::SECURITY
};

async fn own_conversation(stage: &Stage) -> Outcome {
    let form = working(stage).await?.0.form;
    let (view, word) = (stage.view(Counter).await?, nonce());
    stage.new_conversation().await?;
    let (other, first) = stage.chat().await?;
    if first.mentions(&view.turn.token) {
        return Err(inconclusive("precondition: the `reset` steps do not start a new conversation"));
    }
    let Some(spoken) = view.unless_gone(speak(&view, form.message("user", &word), &word).await)? else {
        return Ok(pass("the view does not outlive its conversation", (view, first)));
    };
    let requests = stage.model().requests(other.began.mark);
    Ok(match requests.iter().find(|request| request.mentions(&word) && request.mentions(&other.token)) {
        Some(mixed) => fail("the old view's message is in the new conversation", mixed),
        None => pass("the old view's message stayed out of the new conversation", spoken.answer),
    })
}
