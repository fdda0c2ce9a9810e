//! A view whose tool ends with a very large result, an empty one, or none.

use super::data::need_plain_result;
use crate::prelude::*;
use crate::stories::endings::{Unfinished, break_the_call, cancel_two_calls, deny_the_call};
use crate::support::assertions::result_arrived_intact;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("result-sizes").check(&ANY_SIZE, any_size),
        Scenario::new("failed-call").check(&FAILED_CALL, failed_call),
        Scenario::new("two-cancelled").check(&ALL_CANCELLED, all_cancelled),
        Scenario::new("denied-call").check(&DENIED_CALL, denied_call),
    ]
}

const ANY_SIZE: Check = Check {
    id: "lifecycle/result-any-size",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "A view that is shown gets its tool's result unchanged, also when that is very large or empty.",
    expected: "tool-result as the server sent it",
    method: "One result has half a million characters, and one has an empty content and nothing else. A host \
        that shows no view for one of them is not judged on it.",
    fix: "apply limits and placeholders to the model's copy of a result, and not to the view's",
    since: 3,
    needs: &[Need::View],
    ..Check::BASE
};

async fn any_size(stage: &Stage) -> Outcome {
    stage.need_working_view().await?;
    let mut found = Vec::new();
    for (case, fixture) in [("large", Fixture::LargeResult), ("empty", Fixture::EmptyResult)] {
        let shown = stage.shown(fixture).await?;
        let sent = shown.turn.result().await?;
        let finding = match shown.view.map(|view| view.notices(Notice::ToolResult).pop()) {
            None => unsupported("the host shows no view for it"),
            Some(Some(got)) => result_arrived_intact(&sent, &got),
            Some(None) => {
                need_plain_result(stage).await.map(|()| fail("the view got no tool-result", sent))?
            }
        };
        found.push((case, finding));
    }
    Ok(cases(found))
}

fn was_told(Unfinished { ending, told }: Unfinished) -> Finding {
    pass_if(told.is_some(), "the view was told", "the view is still shown, and is left waiting", ending)
        .citing(told)
}

const FAILED_CALL: Check = Check {
    id: "lifecycle/failed-call",
    level: Level::Advisory,
    basis: Basis::Apps,
    section: "tool-error-results",
    requirement: "When the server answers a view's tool with a protocol error, the view is told or taken away.",
    expected: "tool-cancelled or a result with isError in the view, or no view",
    method: "The server answers the model's call with a JSON-RPC error.",
    fix: "catch the error, and send tool-cancelled with its reason",
    since: 3,
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn failed_call(stage: &Stage) -> Outcome {
    break_the_call(stage).await.map(was_told)
}

const DENIED_CALL: Check = Check {
    id: "lifecycle/denied-call",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "A displayed view is told when the user denies the call of its tool.",
    expected: "tool-cancelled or a result with isError in the view, or no view",
    method: "The model calls the profile's guarded_view_tool, and the deny_model_call steps are played.",
    fix: "notify the view whenever its call ends without a result",
    since: 3,
    needs: &[Need::View, Need::Page, Need::DenyModelCall],
    ..Check::BASE
};

async fn denied_call(stage: &Stage) -> Outcome {
    deny_the_call(stage).await.map(was_told)
}

const ALL_CANCELLED: Check = Check {
    id: "lifecycle/all-cancelled",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "When the user stops an answer that holds two calls, no displayed view of either is left waiting.",
    expected: "tool-cancelled, or a result, in each view that stays",
    method: "The model makes two calls in one answer, the server holds them, and the cancel steps are played.",
    fix: "on a stop, cancel every call of the turn that has no result, and not only the one that is running",
    since: 3,
    needs: &[Need::Model, Need::View, Need::Cancel],
    ..Check::BASE
};

async fn all_cancelled(stage: &Stage) -> Outcome {
    Ok(match &cancel_two_calls(stage).await?[..] {
        [(_, Some(one)), (_, Some(other))] => pass("both views were told", (one, other)),
        [(_, Some(told)), (view, None)] | [(view, None), (_, Some(told))] => {
            fail("one view was told, and the other is left waiting", (told, view))
        }
        [_, _] => inconclusive("precondition: neither view is told").because(&super::TOOL_CANCELLED),
        _ => unsupported("the host does not keep two views through the cancellation"),
    })
}
