//! The handshake, and the data that a view is given for the call that made it.

use hostproof_harness::profile::HostKind;

use super::streaming::slow_call;
use crate::support::layout::report_size;
use crate::support::prelude::*;
use crate::support::results::{arguments_in, compare, compare_results};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        // No check here makes a call from the view, since a host may notify the view of those too.
        Scenario::new("first-data")
            .check(&INITIALIZE, initialize)
            .check(&TOOL_RESULT_SENT, tool_result)
            .check(&INPUT_BEFORE_RESULT, input_before_result)
            .check(&TOOL_INPUT_ONCE, tool_input_once)
            .check(&TOOL_INPUT_SENT, tool_input),
        Scenario::new("late-view").check(&SILENT_UNTIL_INITIALIZED, silent_until_initialized),
        Scenario::new("odd-results")
            .check(&RESULT_BLOCK_TYPES, result_block_types)
            .check(&ERROR_RESULT, error_result),
    ]
}

pub const INITIALIZE: Check = Check {
    id: "lifecycle/initialize",
    level: Level::Must,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "ui/initialize is answered with protocolVersion, hostInfo and hostCapabilities.",
    expected: "a result with protocolVersion, hostInfo and hostCapabilities",
    method: "The view sends ui/initialize in the SDK's form as soon as it starts, and records the reply.",
    fix: "listen before the view loads, and answer under the field names of the spec",
    peers: &["lifecycle/initialize-capabilities"],
    ..Check::BASE
};

async fn initialize(stage: &Stage) -> Outcome {
    let view = stage.attempt(Fixture::Counter).await?.view;
    let view = view.ok_or_else(|| inconclusive("precondition: the plain view did not render this time"))?;
    let Some(reply) = view.await_handshake().await? else {
        return Ok(fail("ui/initialize was never answered").citing(view.sent().first()));
    };
    let Some(result) = reply.data.get("result") else {
        return Ok(
            fail(format!("ui/initialize was answered with {}", brief(&reply.data["error"]))).citing([&reply])
        );
    };
    let field = |name: &'static str, is_right: bool| {
        (name, if is_right { pass("given") } else { fail(format!("it is {}", brief(&result[name]))) })
    };
    let fields = [
        field("protocolVersion", result["protocolVersion"].is_string()),
        field(
            "hostInfo",
            result["hostInfo"]["name"].is_string() && result["hostInfo"]["version"].is_string(),
        ),
        field("hostCapabilities", result["hostCapabilities"].is_object()),
    ];
    Ok(cases(fields).citing([&reply]))
}

/// The plain view, once for a tool that answers at once and once for one that takes its time: hosts often send the
/// data by another path to a view that is already running.
struct Provoked(Vec<(&'static str, View)>);

async fn provoked(stage: &Stage) -> Outcome<Provoked> {
    let mut views =
        vec![("quick call", provoke(stage.view(Fixture::Counter).await?, Fixture::Counter).await?)];
    stage.new_conversation().await?;
    if let Some(view) =
        slow_call(stage, Fixture::Counter).await?.view.filter(|view| view.handshake().is_some())
    {
        views.push(("slow call", provoke(view, Fixture::Counter).await?));
    }
    Ok(Provoked(views))
}

/// Does what might make a host send its data again. A view that is restarted meanwhile gives way to its successor.
pub async fn provoke(view: View, fixture: Fixture) -> Outcome<View> {
    if view.unless_gone(resize_and_wait(&view).await)?.is_some() {
        return Ok(view);
    }
    let successor = view.turn.settled_view(fixture, view.stage().limits().view).await?;
    let successor =
        successor.ok_or_else(|| inconclusive("the host removed the view in the middle of the check"))?;
    resize_and_wait(&successor).await.map(|()| successor)
}

async fn resize_and_wait(view: &View) -> Outcome<()> {
    for height in [200.0, 160.0] {
        report_size(view, "height", height).await?;
    }
    view.barrier().await?;
    view.stage().quiet().await;
    view.collect().await
}

async fn for_both_calls(stage: &Stage, judge: impl AsyncFn(&View) -> Outcome) -> Outcome {
    let mut found = Vec::new();
    for (case, view) in &stage.once(provoked).await?.0 {
        found.push((*case, judge(view).await?));
    }
    Ok(cases(found))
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
    ..Check::BASE
};

async fn tool_result(stage: &Stage) -> Outcome {
    for_both_calls(stage, result_matches).await
}

async fn result_matches(view: &View) -> Outcome {
    let sent = view.turn.result().await?;
    let judged = view
        .notices(TOOL_RESULT)
        .into_iter()
        .map(|got| cases(compare_results(&sent.data["result"], &got.data["params"])).citing([&got]));
    let worst = judged.max_by_key(|finding| finding.status);
    Ok(worst.unwrap_or_else(|| fail("the server answered, but the view got no tool-result")).citing([&sent]))
}

pub fn no_input() -> Finding {
    inconclusive("precondition: the view gets no tool-input").because(&TOOL_INPUT_SENT)
}

pub fn no_result() -> Finding {
    inconclusive("precondition: the view gets no tool-result").because(&TOOL_RESULT_SENT)
}

/// The control for a special result that did not arrive.
pub async fn need_plain_result(stage: &Stage) -> Outcome<()> {
    if stage.view(Fixture::Counter).await?.notices(TOOL_RESULT).is_empty() {
        Err(no_result())
    } else {
        Ok(())
    }
}

const INPUT_BEFORE_RESULT: Check = Check {
    id: "lifecycle/input-before-result",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "tool-input precedes tool-result.",
    expected: "tool-input, and then tool-result",
    method: "Reads the order in the view's own record.",
    fix: "send the input first, also when the result is there before the view is",
    ..Check::BASE
};

async fn input_before_result(stage: &Stage) -> Outcome {
    let judge = async |view: &View| {
        let [input, result] = [TOOL_INPUT, TOOL_RESULT].map(|method| view.notices(method).into_iter().next());
        let finding = match (&input, &result) {
            (None, _) => no_input(),
            (_, None) => no_result(),
            (Some(input), Some(result)) if input.seq < result.seq => pass("the input came first"),
            _ => fail("the result came first"),
        };
        Ok(finding.citing(&input).citing(&result))
    };
    for_both_calls(stage, judge).await
}

const TOOL_INPUT_ONCE: Check = Check {
    id: "lifecycle/tool-input-once",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "tool-input comes at most once for the call that made the view.",
    expected: "one tool-input",
    method: "Counts them once the turn has ended and the view has changed its size, which makes many hosts \
        render again.",
    fix: "remember that the input was sent, and use tool-input-partial for arguments that are not complete",
    ..Check::BASE
};

async fn tool_input_once(stage: &Stage) -> Outcome {
    let judge = async |view: &View| {
        let inputs = view.notices(TOOL_INPUT);
        let finding = match inputs.len() {
            0 => no_input(),
            1 => pass("it came once"),
            // The exact number depends on how often the host happens to render.
            _ => fail("tool-input came more than once"),
        };
        Ok(finding.citing(&inputs))
    };
    for_both_calls(stage, judge).await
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
    ..Check::BASE
};

async fn tool_input(stage: &Stage) -> Outcome {
    let (mut found, mut had_arguments) = (Vec::new(), false);
    for (case, view) in &stage.once(provoked).await?.0 {
        found.push((*case, input_matches(view).await?));
        had_arguments |= view.turn.call().await?.arguments() != json!({});
    }
    if had_arguments {
        stage.new_conversation().await?;
        let bare = stage.another_view(Fixture::Counter, Ask::view(Fixture::Counter).with(json!({}))).await?;
        bare.await_notice(TOOL_INPUT, 0, stage.limits().quiet).await?;
        found.push(("no arguments", input_matches(&bare).await?));
    }
    Ok(cases(found))
}

async fn input_matches(view: &View) -> Outcome {
    let call = view.turn.call().await?;
    let finding = match view.notices(TOOL_INPUT).last() {
        Some(input) => compare(&call.arguments(), &arguments_in(input)).citing([input]),
        None => fail("the view got no tool-input"),
    };
    Ok(finding.citing([&call.entry]))
}

const SILENT_UNTIL_INITIALIZED: Check = Check {
    id: "lifecycle/silent-until-initialized",
    level: Level::Must,
    basis: Basis::Apps,
    section: "sandbox-proxy",
    requirement: "No request or notification reaches the view before it sends initialized, however late \
        that is; the data follows afterwards. On a desktop host an early message is advisory, and a must \
        only in the draft.",
    expected: "nothing but replies before initialized, and the call's data after it",
    method: "The view holds back initialized until the turn has ended, and then for the profile's whole \
        reply time.",
    fix: "queue notifications until ui/notifications/initialized, and flush them then",
    ..Check::BASE
};

async fn silent_until_initialized(stage: &Stage) -> Outcome {
    let (view, limit) = (stage.view(Fixture::Late).await?, stage.limits().reply);
    let early = || view.received().into_iter().find(|message| message.data["method"].is_string());
    match view.unless_gone(view.wait(limit, early).await)? {
        Some(Some(first)) => {
            // The released text says this under "If the Host is a web page". The draft says it of any host.
            let only_in_draft = stage.profile().kind != HostKind::Web;
            let finding = fail(format!("{} came before initialized", first.summary)).citing([&first]);
            return Ok(Finding { only_in_draft, ..finding });
        }
        None => return Ok(pass("nothing came early, and the host gave up on the view")),
        Some(None) => view.start("initialized", json!([])).await?,
    };
    let mut followed = Vec::new();
    for method in [TOOL_RESULT, TOOL_INPUT] {
        followed.push((method, view.await_notice(method, 0, limit).await?));
    }
    let Some((lost, _)) = followed.iter().find(|(_, notice)| notice.is_none()) else {
        return Ok(pass("nothing came early, and the data followed")
            .citing(followed.iter().flat_map(|(_, notice)| notice)));
    };
    if stage.view(Fixture::Counter).await?.notices(lost).is_empty() {
        return Err(if *lost == TOOL_INPUT { no_input() } else { no_result() });
    }
    Ok(fail(format!("nothing came early, but {lost} never followed")))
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
    ..Check::BASE
};

async fn result_block_types(stage: &Stage) -> Outcome {
    let shown = stage.attempt(Fixture::Blocks).await?;
    let sent = shown.turn.result().await?;
    let Some(got) = shown.view.and_then(|view| view.notices(TOOL_RESULT).pop()) else {
        need_plain_result(stage).await?;
        return Ok(fail("a result with these blocks never reaches a view").citing([&sent]));
    };
    let Some(arrived) = got.data["params"]["content"].as_array() else {
        return Err(inconclusive("precondition: the view's result has no content at all").citing([&got]));
    };
    let blocks = sent.data["result"]["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|block| block["type"] != "text");
    let found = blocks.map(|block| {
        let twin = arrived.iter().find(|twin| twin["type"] == block["type"]).unwrap_or(&Value::Null);
        (block["type"].as_str().unwrap_or_default(), compare(block, twin))
    });
    Ok(cases(found).citing([&sent, &got]))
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
    ..Check::BASE
};

async fn error_result(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    stage.new_conversation().await?;
    let turn = stage.ask(Ask::view(Fixture::Failing)).await?;
    let sent = turn.result().await?;
    turn.end().await?;
    let view = turn.settled_view(Fixture::Failing, stage.limits().view).await?;
    let view = view.ok_or_else(|| unsupported("the host shows no view for a tool that failed"))?;
    let finding = match view.notices(TOOL_RESULT).pop() {
        Some(got) => cases(compare_results(&sent.data["result"], &got.data["params"])).citing([&got]),
        None => {
            need_plain_result(stage).await?;
            // Not every copy of the released text speaks of a view that is started after its tool has failed.
            let only_in_draft = !is_left_waiting(stage).await?;
            Finding { only_in_draft, ..fail("the view stays up, and never gets the result") }
        }
    };
    Ok(finding.citing([&sent]))
}

/// Whether a view that was up while its tool ran gets no result when the tool fails.
async fn is_left_waiting(stage: &Stage) -> Outcome<bool> {
    stage.new_conversation().await?;
    let call = slow_call(stage, Fixture::Failing).await?;
    Ok(call.was_up_early && call.view.is_some_and(|view| view.notices(TOOL_RESULT).is_empty()))
}
