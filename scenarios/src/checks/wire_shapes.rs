//! The shape of every message that a host sends to a view, in whichever check it is sent.

use hostproof_fixtures::demo::NOTE_URI;
use hostproof_harness::verdict::Sighting;

use crate::support::prelude::*;
use crate::support::shapes::{Flaw, Source, flaws};
use crate::support::speech::text_block;

pub const UNKNOWN: &str = "hostproof/no-such-method";

/// The first flaw of each check and kind of message, as the check, the case's name and its finding.
///
/// Messages after `mark` are of kinds that the first catalogue never judged.
fn findings(stage: &Stage, messages: &[Arc<Entry>], mark: u64) -> Vec<(&'static Check, String, Finding)> {
    let mut found: Vec<(&Check, String, Finding)> = Vec::new();
    for message in messages {
        let request = stage.request_behind(message);
        for Flaw { source, subject, problem } in flaws(&message.data, request.as_ref().map(|sent| &sent.data))
        {
            let finding = fail(problem).citing([message]);
            let (check, finding) = match source {
                Source::Text(1) if message.seq <= mark => (&SCHEMA, finding),
                Source::Text(since) => (&SCHEMA, finding.since(since.max(2))),
                Source::Sdk => (&SDK_SHAPES, finding),
                Source::Foreign => (&ONLY_JSON_RPC, finding),
            };
            if !found.iter().any(|(known, case, _)| known.id == check.id && *case == subject) {
                found.push((check, subject, finding));
            }
        }
    }
    found
}

/// The flaws in what views have received since the last call.
pub fn sightings(stage: &Stage) -> Box<[Sighting]> {
    let found = findings(stage, &stage.newly_received(), 0).into_iter();
    found.map(|(check, case, finding)| finding.into_sighting(check, &case)).collect()
}

struct Survey {
    found: Vec<(&'static Check, String, Finding)>,
    handshake: Option<Arc<Entry>>,
}

async fn survey(stage: &Stage) -> Outcome<Survey> {
    let view = stage.view(Fixture::Counter).await?;
    view.send(UNKNOWN, json!({})).await?;
    view.send("ui/request-display-mode", json!({"mode": "inline"})).await?;
    view.send("resources/read", json!({"uri": NOTE_URI})).await?.answer_if_any().await?;
    view.flush().await?;
    let mark = stage.now();
    view.send("tools/list", json!({})).await?;
    view.send("ui/update-model-context", json!({"content": [text_block("probe")]})).await?;
    view.send("ui/set-view-state", json!({"state": {}})).await?;
    view.send("resources/read", json!({"uri": Fixture::Missing.uri()})).await?.answer_if_any().await?;
    if view.need_callbacks().await.is_ok() {
        view.send_call(tool::FAILING, &nonce()).await?.answer().await?;
    }
    view.barrier().await?;
    Ok(Survey { found: findings(stage, &view.received(), mark), handshake: view.handshake() })
}

async fn judge(stage: &Stage, check: &Check, passing: &str) -> Outcome {
    let Survey { found, handshake } = &*stage.once(survey).await?;
    let own = found.iter().filter(|(against, ..)| against.id == check.id);
    Ok(match Vec::from_iter(own.map(|(_, case, finding)| (case, finding.clone()))) {
        none if none.is_empty() => pass(passing).citing(handshake),
        flawed => cases(flawed),
    })
}

const METHOD: &str = "A view makes one request of each kind that needs no prompt. In a run with other checks, every \
    message that any of their views receives is judged too.";

pub const SCHEMA: Check = Check {
    id: "wire/schema",
    level: Level::Must,
    basis: Basis::Apps,
    section: "communication-protocol",
    requirement: "Each JSON-RPC message of the host is valid, with the types and values that its method \
        requires.",
    expected: "each message in the shape that the spec's text gives its method",
    method: METHOD,
    fix: "answer with result or error, give errors a numeric code, and hold the handshake to the spec's \
        types: a capability is an object, and theme, displayMode and platform have fixed values",
    revised: Some(2),
    ..Check::BASE
};

pub async fn schema(stage: &Stage) -> Outcome {
    judge(stage, &SCHEMA, "every message is well formed").await
}

pub const SDK_SHAPES: Check = Check {
    id: "wire/sdk-shapes",
    level: Level::Should,
    basis: Basis::Sdk,
    section: "communication-protocol",
    requirement: "No message of the host has a shape that the spec's text allows and a view on the official \
        SDK refuses.",
    expected: "params on every request, only the three known display modes, and an object for each newer \
        capability",
    method: METHOD,
    fix: "send params even when they are empty, and check your messages against the SDK's types",
    since: 2,
    ..Check::BASE
};

pub async fn sdk_shapes(stage: &Stage) -> Outcome {
    judge(stage, &SDK_SHAPES, "no message has a shape that the SDK is known to refuse").await
}

pub const ONLY_JSON_RPC: Check = Check {
    id: "wire/only-json-rpc",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "communication-protocol",
    requirement: "The view is sent nothing but JSON-RPC. The SDK ignores other messages, and a view written \
        without it may not.",
    expected: "no message of another protocol",
    method: METHOD,
    fix: "keep the host's own messages, and those of older protocols, out of the frame of an MCP App",
    since: 2,
    ..Check::BASE
};

pub async fn only_json_rpc(stage: &Stage) -> Outcome {
    judge(stage, &ONLY_JSON_RPC, "every message is JSON-RPC").await
}
