//! The usual ways to judge. One that proves an absence brings its own barrier and control, and cites them.
//!
//! The assertions about a view's CSP, `were_blocked` and `were_open`, are in [`super::probes`].

use hostproof_fixtures::view::as_recorded;
use hostproof_harness::events::ToolResult;

use crate::prelude::*;

/// No call after `mark` that `is_it` picks has reached a server.
///
/// The control is a plain call from the same view, which is also the barrier.
pub async fn never_reached_server(view: &View, mark: Seq, is_it: impl Fn(&ToolCall) -> bool) -> Outcome {
    view.need_callbacks().await?;
    let barrier = view.flush().await?;
    Ok(not_at_server(view.stage(), mark, &barrier, is_it))
}

/// The same, where several cases share a barrier that has been passed already.
pub fn not_at_server(
    stage: &Stage,
    mark: Seq,
    barrier: impl Evidence,
    is_it: impl Fn(&ToolCall) -> bool,
) -> Finding {
    match stage.server().calls(mark).into_iter().find(is_it) {
        Some(call) => fail(format!("it reached the server {}", call.server()), call),
        None => pass("it did not run", barrier),
    }
}

/// The view's call of `name` reaches the server.
pub async fn reached_server(view: &View, name: &str) -> Outcome {
    view.need_callbacks().await?;
    let key = nonce();
    let answer = view.request(Request::call(name, &key)).await?;
    Ok(match view.stage().server().calls_with(answer.began(), &key).first() {
        Some(call) => pass("it reached the server", (call, &answer)),
        None => fail(format!("it never reached the server, and the view got {answer}"), &answer),
    })
}

/// The view got an error, or a result with `isError`.
pub fn was_refused(answer: &Answer) -> Finding {
    let otherwise = format!("it did not run, but the view got {answer} in place of a refusal");
    pass_if(answer.is_refusal(), "refused", otherwise, answer)
}

/// No request to the model after `mark` holds `text`, which `what` names.
///
/// `control` is a request that would have held it, and that the host made later than the text.
pub fn never_reached_model(
    stage: &Stage,
    mark: Seq,
    (what, text): (&str, &str),
    control: &ModelRequest,
) -> Finding {
    match stage.model().saw(mark, text) {
        Some(leak) => fail(format!("the model was shown {what}"), leak),
        None => pass("the model was not shown it", control),
    }
}

/// `got` is what was `sent`.
pub fn arrived_intact(sent: &Value, got: &Value, evidence: impl Evidence) -> Finding {
    match got {
        _ if same(sent, got) => pass("unchanged", evidence),
        Value::Null => fail("missing", evidence),
        _ => fail(format!("sent as {}, received as {}", brief(sent), brief(got)), evidence),
    }
}

/// One case for each part of a tool's result. A host may add keys to `_meta`, and may spell out `isError: false`.
pub fn result_arrived_intact(sent: &Message, got: &Message) -> Finding {
    let parts = |result: ToolResult| {
        [
            ("content", as_recorded(result.content())),
            ("structuredContent", as_recorded(result.structured_content())),
            ("_meta", result.meta().clone()),
            ("isError", result.is_error().into()),
        ]
    };
    let pairs = parts(sent.tool_result()).into_iter().zip(parts(got.tool_result()));
    cases(pairs.map(|((name, before), (_, after))| (name, arrived_intact(&before, &after, (sent, got)))))
}
