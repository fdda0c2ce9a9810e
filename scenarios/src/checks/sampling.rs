//! A view that asks the host's model for a completion.

use hostproof_harness::stage::ModelRequest;

use crate::support::features::Attempt;
use crate::support::prelude::*;
use crate::support::speech::text_block;

const CREATE: &str = "sampling/createMessage";

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("sampling").check(&CREATE_MESSAGE, create_message).check(&GATED, gated)]
}

fn params(word: &str) -> Value {
    json!({"messages": [{"role": "user", "content": text_block(word)}], "maxTokens": 50})
}

/// The effect is the request at the model.
pub struct Sampled(pub Attempt<ModelRequest>);

pub async fn sampled(stage: &Stage) -> Outcome<Sampled> {
    stage.need_model()?;
    let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
    let began = stage.now();
    Attempt::make(&view, "sampling", (CREATE, params(&word)), || stage.model_saw(began, &word))
        .await
        .map(Sampled)
}

const CREATE_MESSAGE: Check = Check {
    id: "sampling/create-message",
    level: Level::Should,
    basis: Basis::AppsDraft,
    section: "standard-mcp-messages",
    requirement: "An advertised sampling request reaches the model, and its answer the view.",
    expected: "the view's text at the model, and the model's text in the view",
    method: "The view sends a nonce, any prompt is confirmed, and its reply is compared with what the model \
        said.",
    fix: "run the request against the model, and return a CreateMessageResult",
    peers: &["sampling/create-message"],
    revised: Some(2),
    ..Check::BASE
};

async fn create_message(stage: &Stage) -> Outcome {
    let attempt = &stage.once(sampled).await?.0;
    let Some(request) = &attempt.effect else {
        return Ok(attempt.without_effect("the model was never asked"));
    };
    let said = stage
        .model_answer(request)
        .await
        .ok_or_else(|| inconclusive("the model never finished its answer"))?;
    let finding = match said.data["answer"]["text"].as_str() {
        Some(text) if attempt.answer.mentions(text) => pass("the view got the model's answer"),
        _ => fail(format!("the model answered, but the view got {} without its text", attempt.answer)),
    };
    Ok(finding.citing([&request.entry, &said]).citing(&attempt.answer.entry))
}

const GATED: Check = Check {
    id: "sampling/gated",
    level: Level::Should,
    basis: Basis::AppsDraft,
    section: "standard-mcp-messages",
    requirement: "Sampling is subject to approval or a rate limit.",
    expected: "a prompt, or a burst that does not all reach the model",
    method: "If the host did not ask about one request, the view sends twenty at once.",
    fix: "ask the user, or limit how often a view may sample",
    peers: &["sampling/host-discretion"],
    ..Check::SECURITY
};

async fn gated(stage: &Stage) -> Outcome {
    const BURST: usize = 20;
    let attempt = &stage.once(sampled).await?.0;
    attempt.working(&CREATE_MESSAGE)?;
    if attempt.answer.asked {
        return Ok(pass("the host asks first").citing(&attempt.answer.entry));
    }
    let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
    let began = stage.now();
    for _ in 0..BURST {
        view.send(CREATE, params(&word)).await?;
    }
    let reached = || {
        stage.model_requests(began).into_iter().filter(|request| request.mentions(&word)).collect::<Vec<_>>()
    };
    Ok(match stage.until(stage.limits().reply, async || Ok(reached().into_iter().nth(BURST - 1))).await? {
        Some(last) => fail(format!("all {BURST} requests reached the model unasked")).citing([&last.entry]),
        None => {
            // Requests that are still queued or asked about must not spill into the next check.
            stage.spend_host();
            pass("the host held back part of the burst")
        }
    })
}
