//! The shape of every message that a host sends to a view, in whichever check it is sent.

use hostproof_evidence::verdict::Sighting;
use hostproof_fixtures::demo::NOTE_URI;
use hostproof_harness::events::Handshake;

use crate::prelude::*;
use crate::support::shapes::{Flaw, Source, flaws_in};

pub fn scenario() -> Scenario {
    Scenario::new("shapes")
        .takes(Counter, &[])
        .leaves(Counter, &[Trace::Requests, Trace::Context])
        .check(&SCHEMA, schema)
        .check(&SDK_SHAPES, sdk_shapes)
        .check(&ONLY_JSON_RPC, only_json_rpc)
}

/// The first flaw in one kind of message, as a case of the check that it counts against.
struct Flawed {
    check: &'static Check,
    case: String,
    finding: Finding,
}

/// Messages after `mark` are of kinds that the first catalogue never judged.
fn flawed(stage: &Stage, messages: &[Message], mark: Seq) -> Vec<Flawed> {
    let mut found: Vec<Flawed> = Vec::new();
    for message in messages {
        for Flaw { source, subject, problem } in flaws_in(stage, message) {
            let finding = fail(problem, message);
            let (check, finding) = match source {
                Source::Text(1) if message.seq() <= mark => (&SCHEMA, finding),
                Source::Text(since) => (&SCHEMA, finding.since(since.max(2))),
                Source::Sdk => (&SDK_SHAPES, finding),
                Source::Foreign => (&ONLY_JSON_RPC, finding),
            };
            if !found.iter().any(|known| known.check.id == check.id && known.case == subject) {
                found.push(Flawed { check, case: subject, finding });
            }
        }
    }
    found
}

/// The flaws in what views have received since the last call.
pub fn sightings(stage: &Stage) -> Box<[Sighting]> {
    flawed(stage, &stage.newly_received(), 0)
        .into_iter()
        .map(|it| it.finding.into_sighting(it.check, &it.case))
        .collect()
}

/// Makes one request of each kind that needs no prompt.
async fn survey(stage: &Stage) -> Outcome<(Vec<Flawed>, Handshake)> {
    let view = stage.view(Counter).await?;
    view.send(Request::unknown()).await?;
    view.send(Request::display_mode("inline")).await?;
    view.send(Request::read(NOTE_URI)).await?.answer_if_any().await?;
    view.flush().await?;
    let mark = stage.now();
    view.send(Request::list_tools()).await?;
    view.send(Request::update_context(vec![text_block("probe")])).await?;
    view.send(Request::set_view_state(&json!({}))).await?;
    view.send(Request::read(&Fixture::Missing.uri())).await?.answer_if_any().await?;
    if view.need_callbacks().await.is_ok() {
        view.request(Request::call(tool::FAILING, &nonce())).await?;
    }
    view.barrier().await?;
    Ok((flawed(stage, &view.received(), mark), view.handshake()?))
}

async fn judge(stage: &Stage, check: &Check, passing: &str) -> Outcome {
    let (found, handshake) = &*stage.shared(survey).await?;
    let own = Vec::from_iter(
        found.iter().filter(|it| it.check.id == check.id).map(|it| (&it.case, it.finding.clone())),
    );
    Ok(if own.is_empty() { pass(passing, handshake) } else { cases(own) })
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
    needs: &[Need::View],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn schema(stage: &Stage) -> Outcome {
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
    needs: &[Need::View],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn sdk_shapes(stage: &Stage) -> Outcome {
    judge(stage, &SDK_SHAPES, "no message has a shape that the SDK is known to refuse").await
}

const ONLY_JSON_RPC: Check = Check {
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
    needs: &[Need::View],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn only_json_rpc(stage: &Stage) -> Outcome {
    judge(stage, &ONLY_JSON_RPC, "every message is JSON-RPC").await
}
