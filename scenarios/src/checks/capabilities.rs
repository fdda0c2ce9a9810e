//! Whether what a host says of itself in the handshake is so.

use super::{callback, display_trip, download, link, message, model_context, sampling, view_state, wire};
use crate::support::features::Attempt;
use crate::support::prelude::*;

/// Their methods are older than their capabilities, so a host may serve them without a word.
const SERVED_UNSAID: [&str; 2] = ["message", "updateModelContext"];

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("capabilities").check(&CAPABILITIES_TRUTHFUL, capabilities_truthful)]
}

fn judge(name: &str, advertised: bool, works: bool) -> Finding {
    match (advertised, works) {
        (true, true) => pass("advertised, and it works"),
        (false, false) => pass("neither advertised nor served"),
        (true, false) => fail("it is advertised, but does not work"),
        (false, true) if SERVED_UNSAID.contains(&name) => pass("it works, and needs no capability"),
        (false, true) => fail("it works, but is not advertised"),
    }
}

fn judge_attempt<T>(attempt: &Attempt<T>) -> Outcome {
    if attempt.effect.is_none()
        && matches!(attempt.without_effect("").status, Status::Skipped | Status::Inconclusive)
    {
        return Err(attempt.without_effect(""));
    }
    Ok(judge(attempt.capability, attempt.advertised, attempt.effect.is_some()).citing(&attempt.answer.entry))
}

const CAPABILITIES_TRUTHFUL: Check = Check {
    id: "negotiation/capabilities-truthful",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "host-capabilities",
    requirement: "Each advertised host capability and display mode works, and each that works is advertised.",
    expected: "each capability and display mode is advertised exactly if it works",
    method: "Tries every feature, advertised or not, and looks for its effect. One that this profile gives \
        no way to watch is left out.",
    fix: "make the capabilities and the handlers from one table",
    revised: Some(2),
    ..Check::BASE
};

async fn capabilities_truthful(stage: &Stage) -> Outcome {
    let view = async || stage.view(Fixture::Counter).await;
    let first = view().await?;
    // A log that cannot be found gives no way to watch.
    let logging = match wire::logs(&first).await {
        Err(unwatched) if unwatched.status == Status::Inconclusive => Err(skipped(unwatched.observed)),
        works => works.map(|works| judge("logging", first.advertises("logging"), works)),
    };
    let tried = [
        (
            "serverTools",
            Ok(judge("serverTools", first.advertises("serverTools"), first.need_callbacks().await.is_ok())),
        ),
        ("logging", logging),
        ("serverResources", async { judge_attempt(&callback::read_resource(&view().await?).await?) }.await),
        (
            "viewState",
            async { judge_attempt(&view_state::set_state(&view().await?, &json!({"page": 1})).await?) }.await,
        ),
        ("downloadFile", async { judge_attempt(&stage.once(download::plain).await?.attempt) }.await),
        ("sampling", async { judge_attempt(&stage.once(sampling::sampled).await?.0) }.await),
        (
            "updateModelContext",
            async { judge_attempt(&stage.once(model_context::plain).await?.attempt) }.await,
        ),
        ("message", async { judge_attempt(&stage.once(message::plain).await?.spoken.attempt) }.await),
        ("openLinks", async { judge_attempt(&*stage.once(link::open_link).await?) }.await),
    ];
    let mut found = Vec::new();
    for (name, outcome) in tried {
        match outcome {
            Err(untried) if matches!(untried.status, Status::Skipped | Status::Unsupported) => {}
            Ok(finding) | Err(finding) => found.push((name, finding)),
        }
    }
    found.extend(
        stage
            .once(display_trip::tour)
            .await?
            .0
            .iter()
            .map(|trip| (trip.mode, judge(trip.mode, trip.advertised, trip.entered()))),
    );
    Ok(cases(found).citing(&first.handshake()))
}
