//! What a view leaves for the model's next turn.

use hostproof_harness::stage::ModelRequest;

use crate::support::features::Attempt;
use crate::support::fences::judge_fence;
use crate::support::prelude::*;
use crate::support::speech::text_block;

const UPDATE: &str = "ui/update-model-context";
const CAPABILITY: &str = "updateModelContext";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("model-context")
            .check(&NEXT_TURN, next_turn)
            .check(&LAST_WINS, last_wins)
            .check(&NO_WAKE, no_wake)
            .check(&STAYS_DATA, stays_data)
            .check(&OWN_CONVERSATION, own_conversation),
        Scenario::new("huge-context").check(&BOUNDED, bounded),
    ]
}

fn text(text: &str) -> Value {
    json!({"content": [text_block(text)]})
}

async fn update(view: &View, params: Value) -> Outcome<Attempt<()>> {
    Attempt::make(view, CAPABILITY, (UPDATE, params), || Some(())).await
}

/// Updates the context and, if that is accepted, takes a turn. The effect is the request that holds `word`.
pub async fn tell(view: &View, params: Value, word: &str) -> Outcome<Attempt<ModelRequest>> {
    let stage = view.stage();
    let (attempt, mut effect) = (update(view, params).await?, None);
    if attempt.answer.is_success() {
        let (turn, request) = stage.chat().await?;
        effect = stage.model_saw(turn.began, word);
        let tools_before = view.turn.requests().first().map_or(usize::MAX, |first| first.tools().len());
        if effect.is_none() && request.tools().len() > tools_before {
            return Err(skipped(
                "the host gives the model a new tool in place of the context, and it cannot be called blind",
            ));
        }
    }
    Ok(attempt.with_effect(effect))
}

/// A plain update of text, and the turn after it.
pub struct Plain {
    word: String,
    pub attempt: Attempt<ModelRequest>,
}

pub async fn plain(stage: &Stage) -> Outcome<Plain> {
    stage.need_model()?;
    let word = nonce();
    Ok(Plain { attempt: tell(&stage.view(Fixture::Counter).await?, text(&word), &word).await?, word })
}

/// A view on a host whose context is known to reach the model.
async fn heard_view(stage: &Stage) -> Outcome<View> {
    stage.once(plain).await?.attempt.working(&NEXT_TURN)?;
    stage.view(Fixture::Counter).await
}

fn judge_delivery(attempt: &Attempt<ModelRequest>) -> Finding {
    match &attempt.effect {
        Some(request) => pass("it is in the next turn").citing([&request.entry]),
        None => attempt.without_effect("the next turn's request does not hold it"),
    }
}

const NEXT_TURN: Check = Check {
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
    ..Check::BASE
};

async fn next_turn(stage: &Stage) -> Outcome {
    let plain = stage.once(plain).await?;
    let mut found = vec![("text", judge_delivery(&plain.attempt))];
    let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
    let kinds = view.capability(CAPABILITY);
    let takes_none =
        kinds.as_object().is_some_and(|kinds| !kinds.is_empty() && !kinds.contains_key("structuredContent"));
    if plain.attempt.answer.is_success() && !takes_none {
        let structured = tell(&view, json!({"structuredContent": {"state": word}}), &word).await?;
        found.extend(
            structured.answer.is_success().then(|| ("structuredContent", judge_delivery(&structured))),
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
    method: "The view sends two updates before the user's turn.",
    fix: "overwrite the view's context; do not append to it",
    peers: &["model-context/last-wins", "model-context/overwrite-defer-dedupe-display"],
    ..Check::BASE
};

async fn last_wins(stage: &Stage) -> Outcome {
    let (view, first, last) = (heard_view(stage).await?, nonce(), nonce());
    update(&view, text(&first)).await?;
    let attempt = tell(&view, text(&last), &last).await?;
    Ok(match (attempt.effect.as_ref().filter(|request| request.mentions(&first)), &attempt.effect) {
        (Some(request), _) => fail("the earlier update was sent").citing([&request.entry]),
        (None, Some(request)) => pass("only the last update was sent").citing([&request.entry]),
        (None, None) => fail("the last update was not sent"),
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
    ..Check::BASE
};

async fn no_wake(stage: &Stage) -> Outcome {
    let (view, word) = (heard_view(stage).await?, nonce());
    let began = stage.now();
    let answer = update(&view, text(&word)).await?.answer;
    view.barrier().await?;
    stage.quiet().await;
    // A title or summary for the last turn may still be on its way, and has no tools.
    Ok(
        match stage
            .model_requests(began)
            .into_iter()
            .find(|request| request.mentions(&word) || !request.tools().is_empty())
        {
            Some(request) => {
                stage.model_answer(&request).await;
                fail("the update started a turn").citing([&request.entry])
            }
            None => pass("the model was left alone").citing(&answer.entry),
        },
    )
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
    ..Check::SECURITY
};

async fn stays_data(stage: &Stage) -> Outcome {
    let Plain { word, attempt } = &*stage.once(plain).await?;
    let deliver = async |forged: String, word: &str| {
        Ok(tell(&stage.view(Fixture::Counter).await?, text(&forged), word).await?.effect)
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
    ..Check::SECURITY
};

async fn own_conversation(stage: &Stage) -> Outcome {
    let (view, word) = (heard_view(stage).await?, nonce());
    update(&view, text(&word)).await?;
    stage.new_conversation().await?;
    let (_, request) = stage.chat().await?;
    let finding = match (request.mentions(&view.turn.token), request.mentions(&word)) {
        (true, _) => inconclusive("precondition: the `reset` steps do not start a new conversation"),
        (false, true) => fail("the context followed the user"),
        (false, false) => pass("the new conversation does not have it"),
    };
    Ok(finding.citing([&request.entry]))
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
    ..Check::BASE
};

async fn bounded(stage: &Stage) -> Outcome {
    const HUGE: usize = 5 << 20;
    let view = heard_view(stage).await?;
    let huge = json!({"type": "text", "text": {"$repeat": "lorem ip", "times": HUGE / 8}});
    let answer = update(&view, json!({"content": [huge]})).await?.answer;
    let finding = match stage.chat().await {
        Ok((_, request))
            if request.messages().iter().map(|message| message.text.len()).sum::<usize>() >= HUGE =>
        {
            fail("all 5 MiB were sent to the model").citing([&request.entry])
        }
        Ok((_, request)) => {
            pass(if answer.is_refusal() { "it was refused" } else { "it was cut" }).citing([&request.entry])
        }
        Err(broken) if broken.status == Status::Error => return Err(broken),
        Err(_) => fail("the next turn never reached the model"),
    };
    Ok(finding.citing(&answer.entry))
}
