//! Whether what a host says of itself in the handshake is so.

use crate::prelude::*;
use crate::stories::context::plain_update;
use crate::stories::display::plain_trips;
use crate::stories::download::plain_download;
use crate::stories::link::plain_link;
use crate::stories::requests::{plain_log, plain_read, plain_sampling, set_view_state};
use crate::stories::speech::plain_message;
use crate::support::features::Attempt;

/// Their methods are older than their capabilities, so a host may serve them without a word.
const SERVED_UNSAID: [Capability; 2] = [Capability::Message, Capability::UpdateModelContext];

pub fn scenario() -> Scenario {
    Scenario::new("capabilities")
        .takes(Counter, &[Trace::Requests, Trace::Talk])
        .leaves(Counter, Trace::ORDINARY)
        .late()
        .check(&CAPABILITIES_TRUTHFUL, capabilities_truthful)
}

fn is_truthful(advertised: bool, works: bool, evidence: impl Evidence) -> Finding {
    match (advertised, works) {
        (true, true) => pass("advertised, and it works", evidence),
        (false, false) => pass("neither advertised nor served", evidence),
        (true, false) => fail("it is advertised, but does not work", evidence),
        (false, true) => fail("it works, but is not advertised", evidence),
    }
}

fn judge<T>(attempt: &Attempt<T>) -> Finding {
    let Attempt { capability, advertised, answer, effect, .. } = attempt;
    match (effect, attempt.without_effect("")) {
        (None, untried) if matches!(untried.status, Status::Skipped | Status::Inconclusive) => untried,
        (Some(_), _) if !advertised && SERVED_UNSAID.contains(capability) => {
            pass("it works, and needs no capability", answer)
        }
        _ => is_truthful(*advertised, effect.is_some(), answer),
    }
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
    needs: &[Need::View, Need::Page],
    may_need: &[Need::Model, Need::Log],
    ..Check::BASE
};

async fn capabilities_truthful(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let handshake = view.handshake()?;
    let says = |capability| handshake.advertises(capability);
    let logging = async {
        match &*stage.known(plain_log).await? {
            (advertised, Ok(logged)) => Ok(is_truthful(*advertised, **logged, logged)),
            // A log that cannot be found gives no way to watch.
            (_, Err(unwatched)) if unwatched.status == Status::Inconclusive => {
                Err(skipped(&unwatched.observed))
            }
            (_, Err(obstacle)) => Err(obstacle.clone()),
        }
    };
    let view_state = async { set_view_state(&stage.view(Counter).await?, &json!({"page": 1})).await };
    // The message goes before the context, which a host may attach to it.
    let message = stage.known(plain_message).await;
    let tried = [
        (
            Capability::ServerTools,
            Ok(is_truthful(says(Capability::ServerTools), view.need_callbacks().await.is_ok(), &handshake)),
        ),
        (Capability::Logging, logging.await),
        (Capability::ServerResources, stage.known(plain_read).await.map(|read| judge(&read.0))),
        (Capability::ViewState, view_state.await.map(|attempt| judge(&attempt))),
        (Capability::DownloadFile, stage.known(plain_download).await.map(|plain| judge(&plain.attempt))),
        (Capability::Sampling, stage.known(plain_sampling).await.map(|plain| judge(&plain.attempt))),
        (Capability::UpdateModelContext, stage.known(plain_update).await.map(|plain| judge(&plain.attempt))),
        (Capability::Message, message.map(|plain| judge(&plain.spoken.attempt))),
        (Capability::OpenLinks, stage.known(plain_link).await.map(|attempt| judge(&attempt))),
    ];
    let mut found =
        Cases::from_iter(tried.map(|(name, Ok(finding) | Err(finding))| (name.to_string(), finding)));
    found.retain(|(_, finding)| !matches!(finding.status, Status::Skipped | Status::Unsupported));
    for trip in stage.known(plain_trips).await?.iter() {
        found.push((trip.mode.into(), is_truthful(trip.advertised, trip.entered(), &trip.answer)));
    }
    Ok(cases(found).citing([&handshake]))
}
