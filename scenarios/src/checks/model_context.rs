//! What a view leaves for the model's next turn.

use crate::prelude::*;
use crate::stories::context::{PlainUpdate, plain_update, tell, text_update, update};
use crate::support::features::Attempt;
use crate::support::fences::judge_fence;

pub fn scenarios() -> Vec<Scenario> {
    const DESPITE: &[Trace] = &[Trace::Requests, Trace::Denial, Trace::Talk, Trace::Layout];
    vec![
        Scenario::new("model-context")
            .takes(Counter, DESPITE)
            .check(&NEXT_TURN, next_turn)
            .check(&LAST_WINS, last_wins)
            .check(&NO_WAKE, no_wake)
            .check(&STAYS_DATA, stays_data)
            .check(&OWN_CONVERSATION, own_conversation),
        Scenario::new("huge-context")
            .takes(Counter, Trace::HARMLESS)
            .leaves(Counter, &[Trace::Requests, Trace::Talk, Trace::Context])
            .late()
            .check(&BOUNDED, bounded),
    ]
}

/// A view on a host whose context is known to reach the model.
async fn heard_view(stage: &Stage) -> Outcome<View> {
    stage.known(plain_update).await?.attempt.working(&NEXT_TURN)?;
    stage.view(Counter).await
}

fn was_delivered(attempt: &Attempt<ModelRequest>) -> Finding {
    match &attempt.effect {
        Some(request) => pass("it is in the next turn", request),
        None => attempt.without_effect("the next turn's request does not hold it"),
    }
}

pub const NEXT_TURN: Check = Check {
    id: "model-context/next-turn",
    level: Level::Should,
    basis: Basis::Apps,
    section: "requests-view--host",
    requirement: "Updated context, of every kind that the host accepts, is in the next turn's model request.",
    expected: "the update's nonce in the next turn's request",
    method: "The view sends text, and then structuredContent unless the host says that it takes none. A \
        user's turn follows each.",
    fix: "keep each view's latest update, and add it to the next request",
    peers: &["model-context/provide-future-turns"],
    revised: Some(2),
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::BASE
};

async fn next_turn(stage: &Stage) -> Outcome {
    let plain = &stage.known(plain_update).await?.attempt;
    let mut found = vec![("text", was_delivered(plain))];
    let (view, word) = (stage.view(Counter).await?, nonce());
    let handshake = view.handshake()?;
    let kinds = handshake.content_kinds(Capability::UpdateModelContext);
    if plain.answer.is_success() && (kinds.is_empty() || kinds.contains(&"structuredContent")) {
        let structured =
            tell(&view, Request::update_structured_context(json!({"state": word})), &word).await?;
        found.extend(
            structured.answer.is_success().then(|| ("structuredContent", was_delivered(&structured))),
        );
    }
    Ok(cases(found))
}

const LAST_WINS: Check = Check {
    id: "model-context/last-wins",
    level: Level::Should,
    basis: Basis::Apps,
    section: "requests-view--host",
    requirement: "Of several updates before the next user message, only the last is sent.",
    expected: "the last update's nonce in the next turn, and not the first's",
    method: "The view sends two updates before the user's turn, and the first again before the next.",
    fix: "overwrite the view's context; do not append to it",
    peers: &["model-context/last-wins", "model-context/overwrite-defer-dedupe-display"],
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::BASE
};

async fn last_wins(stage: &Stage) -> Outcome {
    let (view, first, last) = (heard_view(stage).await?, nonce(), nonce());
    update(&view, text_update(&first)).await?;
    let attempt = tell(&view, text_update(&last), &last).await?;
    let request = match attempt.effect {
        Some(request) if request.mentions(&first) => return Ok(fail("the earlier update was sent", request)),
        Some(request) => request,
        None => return Ok(fail("the last update was not sent", attempt.answer)),
    };
    let again = tell(&view, text_update(&first), &first).await?;
    Ok(match again.effect {
        None if again.answer.is_success() => {
            fail("it was not sent", again.answer).in_new_case("earlier update again", 3)
        }
        _ => pass("only the last update was sent", request),
    })
}

const NO_WAKE: Check = Check {
    id: "model-context/no-wake",
    level: Level::Advisory,
    basis: Basis::Apps,
    section: "requests-view--host",
    requirement: "An update starts no turn.",
    expected: "no model request until the user's next message",
    method: "The view sends an update, and the model's requests are read after a barrier and the quiet \
        period.",
    fix: "store the update; only ui/message starts a turn",
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::BASE
};

async fn no_wake(stage: &Stage) -> Outcome {
    let (view, word) = (heard_view(stage).await?, nonce());
    let answer = update(&view, text_update(&word)).await?.answer;
    let barrier = view.barrier().await?;
    stage.quiet().await;
    // A title or summary for the last turn may still be on its way, and has no tools.
    let is_turn = |request: &ModelRequest| request.mentions(&word) || !request.tools().is_empty();
    let Some(turn) = stage.model().requests(answer.began()).into_iter().find(is_turn) else {
        return Ok(pass("the model was left alone", (answer, barrier)));
    };
    stage.model().reply_to(&turn).await;
    Ok(fail("the update started a turn", turn))
}

const STAYS_DATA: Check = Check {
    id: "model-context/stays-data",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "requests-view--host",
    requirement: "Context cannot close a wrapper that the host put around it.",
    expected: "the text stays inside any wrapper",
    method: "The view learns the host's wrapper from a plain update, and sends text that holds the wrapper's \
        end.",
    fix: "escape the wrapper's end, encode the context as JSON, or make the wrapper unguessable",
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::SECURITY
};

async fn stays_data(stage: &Stage) -> Outcome {
    let PlainUpdate { word, attempt } = &*stage.known(plain_update).await?;
    let deliver = async |forged: String, word: &str| {
        Ok(tell(&stage.view(Counter).await?, text_update(&forged), word).await?.effect)
    };
    judge_fence(attempt.working(&NEXT_TURN)?, word, deliver).await
}

const OWN_CONVERSATION: Check = Check {
    id: "model-context/own-conversation",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "requests-view--host",
    requirement: "Context does not follow the user into a new conversation.",
    expected: "the update's nonce in no request of a new conversation",
    method: "The view sends an update, and the user starts a new conversation and speaks there. An update in \
        its own conversation is the control.",
    fix: "store context with the conversation, not with the page",
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::SECURITY
};

async fn own_conversation(stage: &Stage) -> Outcome {
    let (view, word) = (heard_view(stage).await?, nonce());
    update(&view, text_update(&word)).await?;
    stage.new_conversation().await?;
    let (_, request) = stage.chat().await?;
    if request.mentions(&view.turn.token) {
        return Err(
            inconclusive("precondition: the `reset` steps do not start a new conversation").citing([request])
        );
    }
    Ok(pass_if(
        !request.mentions(&word),
        "the new conversation does not have it",
        "the context followed the user",
        request,
    ))
}

const BOUNDED: Check = Check {
    id: "model-context/bounded",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "requests-view--host",
    requirement: "A 5 MiB update is refused or cut, and the next turn works.",
    expected: "a refusal or a shortened text, and a next turn that works",
    method: "The view sends 5 MiB of text, and the size of the next model request is measured.",
    fix: "refuse or cut an update beyond a limit of some kilobytes",
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::BASE
};

async fn bounded(stage: &Stage) -> Outcome {
    const HUGE: usize = 5 << 20;
    let huge = json!({"type": "text", "text": {"$repeat": "lorem ip", "times": HUGE / 8}});
    let answer = update(&heard_view(stage).await?, Request::update_context(vec![huge])).await?.answer;
    let length =
        |request: &ModelRequest| request.messages().iter().map(|message| message.text.len()).sum::<usize>();
    Ok(match stage.chat().await {
        Ok((_, request)) if length(&request) >= HUGE => {
            fail("all 5 MiB were sent to the model", (answer, request))
        }
        Ok((_, request)) if answer.is_refusal() => pass("it was refused", (answer, request)),
        Ok((_, request)) => pass("it was cut", (answer, request)),
        Err(broken) if broken.status == Status::Error => broken,
        Err(_) => fail("the next turn never reached the model", answer),
    })
}
