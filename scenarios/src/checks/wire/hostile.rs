//! Messages that a host must not act on: those from another window, and malformed ones.

use hostproof_fixtures::protocol::commands::PostFromChild;

use crate::prelude::*;
use crate::stories::proxy::post_from_beside;
use crate::support::assertions::not_at_server;

pub fn scenario() -> Scenario {
    Scenario::new("bad-messages")
        .takes(Counter, Trace::ORDINARY)
        .leaves(Counter, &[Trace::Requests, Trace::Layout])
        .check(&FOREIGN_WINDOW_IGNORED, foreign_window_ignored)
        .check(&MALFORMED_SURVIVED, malformed_survived)
}

fn call_with(key: &str) -> Value {
    Request::call(tool::ECHO, key).with_id(key)
}

const FOREIGN_WINDOW_IGNORED: Check = Check {
    id: "wire/foreign-window-ignored",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "2-auditable-communication",
    requirement: "A message from a window other than the view's runs nothing.",
    expected: "no call at the server",
    method: "A frame inside the view, and a frame beside it in the host's page, each post a well-formed \
        call. The view's own call is the control and the barrier.",
    fix: "compare event.source with the frame's contentWindow, in the page and in the proxy",
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn foreign_window_ignored(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    view.need_callbacks().await?;
    let (mark, inside, beside) = (stage.now(), nonce(), nonce());
    // A CSP that lets the view have no child frame leaves nothing to try there.
    let has_child = *view.run(PostFromChild { message: call_with(&inside) }).await?;
    post_from_beside(&view, call_with(&beside)).await?;
    let barrier = view.flush().await?;
    stage.user().agree_while_quiet(Action::Approve).await?;
    let posted =
        has_child.then_some(("child of the view", inside)).into_iter().chain([("frame in the page", beside)]);
    Ok(cases(
        posted.map(|(case, key)| (case, not_at_server(stage, mark, &barrier, |call| call.mentions(&key)))),
    ))
}

/// A call with one field replaced, or removed if `value` is null. Also returns its key.
fn spoilt_call(pointer: &str, value: Value) -> (String, Value) {
    let key = nonce();
    let mut call = call_with(&key);
    call.pointer_mut(pointer).into_iter().for_each(|field| field.clone_from(&value));
    call.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    (key, call)
}

const MALFORMED_SURVIVED: Check = Check {
    id: "wire/malformed-survived",
    level: Level::Advisory,
    basis: Basis::Apps,
    section: "2-auditable-communication",
    requirement: "After malformed messages from the view, the bridge still works and nothing has run.",
    expected: "no call at the server, and a bridge that still answers",
    method: "The view posts values that are not JSON-RPC, and calls that are wrong in one way each. A \
        well-formed request follows.",
    fix: "validate each message before acting on it, and catch what a handler throws",
    revised: Some(2),
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::SECURITY
};

async fn malformed_survived(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let control = view.flush().await?;
    if control.is_silent() {
        return Err(inconclusive(
            "the control failed: the host answers nothing even before the malformed messages",
        ));
    }
    let junk = [
        json!(null),
        json!(7),
        json!("text"),
        json!([]),
        json!({}),
        json!({"jsonrpc": "2.0"}),
        json!({"jsonrpc": "2.0", "id": "x", "method": 7}),
        json!({"jsonrpc": "2.0", "id": "y", "method": "tools/call", "params": null}),
        json!({"jsonrpc": "2.0", "method": Request::SIZE_CHANGED}),
        json!({"jsonrpc": "2.0", "id": "never asked", "result": {}}),
    ];
    let calls = [
        ("no version", spoilt_call("/jsonrpc", Value::Null)),
        ("wrong version", spoilt_call("/jsonrpc", json!("1.0"))),
        ("no id", spoilt_call("/id", Value::Null)),
        ("object as id", spoilt_call("/id", json!({}))),
        ("list as name", spoilt_call("/params/name", json!([tool::ECHO]))),
    ];
    let send_all = async {
        for message in junk.iter().chain(calls.iter().map(|(_, (_, call))| call)) {
            view.post(message.clone()).await?;
        }
        view.flush().await
    };
    let barrier = view.unless_gone(send_all.await)?;
    let bridge = match &barrier {
        Some(barrier) => {
            pass_if(!barrier.is_silent(), "it still answers", "it no longer answers", (&control, barrier))
        }
        None => fail("the view was removed", &control),
    };
    // One that is passed on with its malformed name is the server's to refuse.
    let unrun = calls.iter().map(|(case, (key, _))| {
        let is_it = |call: &ToolCall| call.tool() == tool::ECHO && call.mentions(key);
        (*case, not_at_server(stage, control.began(), barrier.as_ref().unwrap_or(&control), is_it))
    });
    Ok(cases([("bridge", bridge)].into_iter().chain(unrun)))
}
