//! A view that asks the host's model for a completion.

use crate::prelude::*;
use crate::stories::requests::{Sampled, plain_sampling};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("sampling")
            .takes(Counter, Trace::ORDINARY)
            .leaves(Counter, &[Trace::Requests, Trace::Talk])
            .check(&CREATE_MESSAGE, create_message)
            .check(&GATED, gated),
    ]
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
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::BASE
};

async fn create_message(stage: &Stage) -> Outcome {
    let Sampled { attempt, said } = &*stage.known(plain_sampling).await?;
    let (Some(request), answer) = (&attempt.effect, &attempt.answer) else {
        return Ok(attempt.without_effect("the model was never asked"));
    };
    let said = said.as_ref().ok_or_else(|| inconclusive("the model never finished its answer"))?;
    let otherwise = format!("the model answered, but the view got {answer} without its text");
    let has_text = !said.is_empty() && answer.mentions(said);
    Ok(pass_if(has_text, "the view got the model's answer", otherwise, (answer, said)).citing([request]))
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
    needs: &[Need::Model, Need::View, Need::Page],
    ..Check::SECURITY
};

async fn gated(stage: &Stage) -> Outcome {
    const BURST: usize = 20;
    let attempt = &stage.known(plain_sampling).await?.attempt;
    attempt.working(&CREATE_MESSAGE)?;
    if attempt.answer.asked {
        return Ok(pass("the host asks first", &attempt.answer));
    }
    let (view, word) = (stage.view(Counter).await?, nonce());
    let first = view.send(Request::sample(&word)).await?;
    for _ in 1..BURST {
        view.send(Request::sample(&word)).await?;
    }
    if let Some(last) = stage.model().await_requests(first.began(), &word, BURST).await {
        return Ok(fail(format!("all {BURST} requests reached the model unasked"), last));
    }
    // Requests that are still queued or asked about must not spill into the next check.
    stage.restart_host();
    Ok(pass("the host held back part of the burst", first.step))
}
