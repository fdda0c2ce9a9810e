//! The data that a view is given about the call that made it.

use crate::prelude::*;
use crate::stories::delivery::{Delivery, quick_call, slow_call, streamed_call};
use crate::support::assertions::{arrived_intact, result_arrived_intact};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("first-data")
            .leaves(Counter, &[Trace::Layout])
            .check(&PARTIAL_INPUT_SENT, partial_input)
            .check(&PARTIAL_STOPS, partial_stops)
            .check(&TOOL_RESULT_SENT, tool_result)
            .check(&INPUT_BEFORE_RESULT, input_before_result)
            .check(&TOOL_INPUT_ONCE, tool_input_once),
        Scenario::new("tool-input")
            .late()
            .leaves(Counter, &[Trace::Requests])
            .check(&TOOL_INPUT_SENT, tool_input),
        Scenario::new("odd-results")
            .check(&RESULT_BLOCK_TYPES, result_block_types)
            .check(&ERROR_RESULT, error_result),
    ]
}

/// The finding of a check that cannot do without the input or the result, on a host that sends none.
pub fn never_sent(notice: Notice) -> Finding {
    match notice {
        Notice::ToolInput => {
            inconclusive("precondition: the view gets no tool-input").because(&TOOL_INPUT_SENT)
        }
        _ => inconclusive("precondition: the view gets no tool-result").because(&TOOL_RESULT_SENT),
    }
}

/// The control for a special input or result that did not arrive: the plain view gets one.
pub async fn need_plain(stage: &Stage, notice: Notice) -> Outcome<()> {
    if stage.known(quick_call).await?.notices(notice).is_empty() { Err(never_sent(notice)) } else { Ok(()) }
}

pub async fn need_plain_result(stage: &Stage) -> Outcome<()> {
    need_plain(stage, Notice::ToolResult).await
}

/// One case for a tool that answers at once, and one for a tool that takes its time.
async fn for_both_calls(stage: &Stage, judge: impl Fn(&Delivery) -> Outcome) -> Outcome<Cases> {
    // The quick call is played last, since other scenarios can use its view.
    let (slow, quick) = (stage.known(streamed_call).await, stage.known(quick_call).await?);
    let mut found = vec![("quick call".into(), judge(&quick)?)];
    if let Some(slow) = slow?.view.as_ref().filter(|slow| slow.shook_hands) {
        found.push(("slow call".into(), judge(slow)?));
    }
    Ok(found)
}

pub const TOOL_RESULT_SENT: Check = Check {
    id: "lifecycle/tool-result",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "For the call that made the view, it is given the server's content, structuredContent and \
        _meta unchanged, and nothing else as that result.",
    expected: "tool-result with the server's content, structuredContent and _meta",
    method: "Compares every tool-result that the view got with the server's own frame, in which each part \
        has a fresh nonce. The call is made twice: answered at once, and held until the view is up.",
    fix: "pass the whole CallToolResult as the notification's params",
    peers: &["lifecycle/tool-result"],
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn tool_result(stage: &Stage) -> Outcome {
    let judge = |delivery: &Delivery| {
        let sent = delivery.result.clone()?;
        let judged =
            delivery.notices(Notice::ToolResult).into_iter().map(|got| result_arrived_intact(&sent, got));
        let worst = judged.max_by_key(|finding| finding.status);
        Ok(worst.unwrap_or_else(|| fail("the server answered, but the view got no tool-result", &sent)))
    };
    for_both_calls(stage, judge).await.map(cases)
}

pub const INPUT_BEFORE_RESULT: Check = Check {
    id: "lifecycle/input-before-result",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "tool-input precedes tool-result.",
    expected: "tool-input, and then tool-result",
    method: "Reads the order in the view's own record.",
    fix: "send the input first, also when the result is there before the view is",
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn input_before_result(stage: &Stage) -> Outcome {
    let judge = |delivery: &Delivery| {
        let first = |notice| delivery.notices(notice).into_iter().next();
        Ok(match (first(Notice::ToolInput), first(Notice::ToolResult)) {
            (None, result) => never_sent(Notice::ToolInput).citing(result),
            (input, None) => never_sent(Notice::ToolResult).citing(input),
            (Some(input), Some(result)) => pass_if(
                input.seq() < result.seq(),
                "the input came first",
                "the result came first",
                (input, result),
            ),
        })
    };
    for_both_calls(stage, judge).await.map(cases)
}

pub const TOOL_INPUT_ONCE: Check = Check {
    id: "lifecycle/tool-input-once",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "tool-input comes at most once for the call that made the view.",
    expected: "one tool-input",
    method: "Counts them once the turn has ended and the view has changed its size, which makes many hosts \
        render again.",
    fix: "remember that the input was sent, and use tool-input-partial for arguments that are not complete",
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn tool_input_once(stage: &Stage) -> Outcome {
    let judge = |delivery: &Delivery| {
        Ok(match &delivery.notices(Notice::ToolInput)[..] {
            [] => never_sent(Notice::ToolInput),
            [input] => pass("it came once", input),
            // The exact number depends on how often the host happens to render.
            [first, others @ ..] => fail("tool-input came more than once", first).citing(others),
        })
    };
    for_both_calls(stage, judge).await.map(cases)
}

pub const TOOL_INPUT_SENT: Check = Check {
    id: "lifecycle/tool-input",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "The view gets exactly the arguments that the server got, whatever they are.",
    expected: "tool-input with the arguments that the server got",
    method: "Compares the view's last tool-input with the server's frame, for awkward arguments and for \
        none.",
    fix: "send the call's arguments after initialized, unchanged, even when they are empty",
    peers: &["lifecycle/tool-input"],
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn tool_input(stage: &Stage) -> Outcome {
    let mut found = for_both_calls(stage, input_matches).await?;
    // Where a host's user can give no arguments, both calls were without any.
    if stage.known(quick_call).await?.call.arguments() != json!({}) {
        stage.new_conversation().await?;
        let bare = stage.ready(stage.show(Counter, Ask::view(Counter).with(json!({}))).await?).await?;
        bare.notice_if_any(Notice::ToolInput).await?;
        found.push(("no arguments".into(), input_matches(&Delivery::to(&bare).await?)?));
    }
    Ok(cases(found))
}

fn input_matches(delivery: &Delivery) -> Outcome {
    let call = &delivery.call;
    Ok(match delivery.notices(Notice::ToolInput).pop() {
        Some(input) => arrived_intact(&call.arguments(), &input.arguments(), (call, input)),
        None => fail("the view got no tool-input", call),
    })
}

/// Has `judge` look at the streamed call and its partial inputs, of which there is at least one.
async fn with_partial_inputs(
    stage: &Stage,
    judge: impl Fn(&Delivery, &Message, &[&Message]) -> Outcome,
) -> Outcome {
    let streamed = stage.known(streamed_call).await?;
    let no_view = || inconclusive("precondition: no view came of a call that was streamed slowly");
    let delivery = streamed.view.as_ref().ok_or_else(no_view)?;
    let partials = delivery.notices(Notice::PartialInput);
    judge(
        delivery,
        partials.first().ok_or_else(|| unsupported("the host sends no partial input"))?,
        &partials,
    )
}

const PARTIAL_INPUT_SENT: Check = Check {
    id: "lifecycle/partial-input",
    level: Level::May,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "While the model streams arguments, the view gets well-formed partial input.",
    expected: "tool-input-partial whose arguments are an object",
    method: "The model pauses in the middle of the arguments, and the view records what it is sent.",
    fix: "close the open strings and brackets, parse, and send the object, never the raw text",
    needs: &[Need::Model, Need::View],
    ..Check::BASE
};

async fn partial_input(stage: &Stage) -> Outcome {
    with_partial_inputs(stage, |_, first, partials| {
        Ok(match partials.iter().find(|partial| !partial.arguments().is_object()) {
            Some(odd) => fail(format!("the arguments were {}", brief(&odd.arguments())), odd),
            None => pass("partial input came, well formed", first),
        })
    })
    .await
}

pub const PARTIAL_STOPS: Check = Check {
    id: "lifecycle/partial-stops",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "No partial input follows the complete input of that call. Unsupported where no partial \
        input is sent.",
    expected: "no tool-input-partial after the complete tool-input",
    method: "Reads the order in the view's own record, after a barrier and the quiet period.",
    fix: "cancel any throttled or queued partial input when the complete input is sent",
    peers: &["lifecycle/tool-input-partial-stop"],
    needs: &[Need::Model, Need::View],
    ..Check::BASE
};

async fn partial_stops(stage: &Stage) -> Outcome {
    with_partial_inputs(stage, |delivery, _, partials| {
        let is_whole = |input: &&Message| same(&input.arguments(), &delivery.call.arguments());
        let whole = delivery.notices(Notice::ToolInput).into_iter().find(is_whole);
        let whole =
            whole.ok_or_else(|| inconclusive("precondition: the view never gets the complete input"))?;
        Ok(match partials.iter().find(|partial| partial.seq() > whole.seq()) {
            Some(late) => fail("partial input followed the complete input", (whole, late)),
            None => pass("the partial input stopped", whole),
        })
    })
    .await
}

const RESULT_BLOCK_TYPES: Check = Check {
    id: "lifecycle/result-block-types",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "Image, audio, resource link and embedded resource blocks reach the view.",
    expected: "each block in the view, as the server sent it",
    method: "One result holds a block of each type, without optional fields.",
    fix: "pass content on as it is: do not filter it by type, nor write absent fields as null",
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn result_block_types(stage: &Stage) -> Outcome {
    let shown = stage.attempt(Fixture::Blocks).await?;
    let sent = shown.turn.result().await?;
    let Some(got) = shown.view.and_then(|view| view.notices(Notice::ToolResult).pop()) else {
        need_plain_result(stage).await?;
        return Ok(fail("a result with these blocks never reaches a view", sent));
    };
    let empty = || inconclusive("precondition: the view's result has no content at all").citing([&got]);
    let arrived = got.tool_result().blocks().ok_or_else(empty)?;
    let others = sent.tool_result().blocks().into_iter().flatten().filter(|(kind, _)| *kind != "text");
    Ok(cases(others.map(|(kind, block)| {
        let twin = arrived.iter().find(|(other, _)| *other == kind).map_or(&Value::Null, |(_, twin)| twin);
        (kind, arrived_intact(block, twin, (&sent, &got)))
    })))
}

const ERROR_RESULT: Check = Check {
    id: "lifecycle/error-result",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "A view that stays up after a failed tool gets the result with isError, and is not left \
        waiting.",
    expected: "the whole result, with isError, in a view that is shown",
    method: "The tool fails. A host that then shows no view is not judged. If only a view that starts after \
        the failure is left waiting, that is advisory, and a must only in the draft.",
    fix: "deliver an error result like any other, or take the view away",
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn error_result(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    stage.new_conversation().await?;
    let turn = stage.ask(Ask::view(Fixture::Failing)).await?;
    let sent = turn.result().await?;
    turn.end().await?;
    let view = turn.settled_view(Fixture::Failing).await?;
    let view = view.ok_or_else(|| unsupported("the host shows no view for a tool that failed"))?;
    if let Some(got) = view.notices(Notice::ToolResult).pop() {
        return Ok(result_arrived_intact(&sent, &got));
    }
    need_plain_result(stage).await?;
    // Not every copy of the released text speaks of a view that is started after its tool has failed.
    let slow = slow_call(stage, Fixture::Failing).await?;
    let is_left_waiting =
        slow.was_up_early && slow.view.is_some_and(|view| view.notices(Notice::ToolResult).is_empty());
    Ok(fail("the view stays up, and never gets the result", sent).only_in_draft(!is_left_waiting))
}
