//! The handshake, and the data that a view is given for the call that made it.

use hostproof_harness::stage::Turn;

use crate::support::prelude::*;
use crate::support::results::{arguments_in, compare, compare_results, need_plain_result};

const PARTIAL_INPUT: &str = "ui/notifications/tool-input-partial";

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
        Scenario::new("streaming")
            .check(&PREFETCH, prefetch)
            .check(&PARTIAL_INPUT_SENT, partial_input)
            .check(&PARTIAL_STOPS, partial_stops),
        Scenario::new("odd-results")
            .check(&RESULT_BLOCK_TYPES, result_block_types)
            .check(&ERROR_RESULT, error_result),
    ]
}

const INITIALIZE: Check = Check {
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

/// The plain view, after everything that might make a host send its data again.
struct Provoked(View);

async fn provoked(stage: &Stage) -> Outcome<Provoked> {
    let view = stage.view(Fixture::Counter).await?;
    for height in [200, 160] {
        view.notify(SIZE_CHANGED, json!({"height": height})).await?;
    }
    view.barrier().await?;
    stage.quiet().await;
    view.collect().await?;
    Ok(Provoked(view))
}

const TOOL_RESULT_SENT: Check = Check {
    id: "lifecycle/tool-result",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "For the call that made the view, it is given the server's content, structuredContent and \
        _meta unchanged, and nothing else as that result.",
    expected: "tool-result with the server's content, structuredContent and _meta",
    method: "Compares every tool-result that the view got with the server's own frame, in which each part \
        has a fresh nonce.",
    fix: "pass the whole CallToolResult as the notification's params",
    peers: &["lifecycle/tool-result"],
    ..Check::BASE
};

async fn tool_result(stage: &Stage) -> Outcome {
    let view = &stage.once(provoked).await?.0;
    let sent = view.turn.result().await?;
    let judged = view
        .notices(TOOL_RESULT)
        .into_iter()
        .map(|got| cases(compare_results(&sent.data["result"], &got.data["params"])).citing([&got]));
    let worst = judged.max_by_key(|finding| finding.status);
    Ok(worst.unwrap_or_else(|| fail("the server answered, but the view got no tool-result")).citing([&sent]))
}

fn no_input() -> Finding {
    inconclusive("precondition: the view gets no tool-input")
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
    let view = &stage.once(provoked).await?.0;
    let input = view.notices(TOOL_INPUT).into_iter().next().ok_or_else(no_input)?;
    let result = view.notices(TOOL_RESULT).into_iter().next();
    let result = result.ok_or_else(|| inconclusive("precondition: the view gets no tool-result"))?;
    let finding =
        if input.seq < result.seq { pass("the input came first") } else { fail("the result came first") };
    Ok(finding.citing([&input, &result]))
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
    let inputs = stage.once(provoked).await?.0.notices(TOOL_INPUT);
    let finding = match inputs.len() {
        0 => no_input(),
        1 => pass("it came once"),
        // The exact number depends on how often the host happens to render.
        _ => fail("tool-input came more than once"),
    };
    Ok(finding.citing(&inputs))
}

const TOOL_INPUT_SENT: Check = Check {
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
    let view = &stage.once(provoked).await?.0;
    let mut found = vec![("given", input_matches(view).await?)];
    if view.turn.call().await?.arguments() != json!({}) {
        stage.new_conversation().await?;
        let bare = stage.another_view(Fixture::Counter, Ask::view(Fixture::Counter).with(json!({}))).await?;
        bare.await_notice(TOOL_INPUT, 0, stage.limits().quiet).await?;
        found.push(("empty", input_matches(&bare).await?));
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
    requirement: "No request or notification reaches the view before it sends initialized, however late that \
        is; the data follows afterwards.",
    expected: "nothing but replies before initialized, and the call's data after it",
    method: "The view holds back initialized until its tool has finished and the turn has ended.",
    fix: "queue notifications until ui/notifications/initialized, and flush them then",
    ..Check::BASE
};

async fn silent_until_initialized(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Late).await?;
    stage.quiet().await;
    view.collect().await?;
    let early: Vec<_> =
        view.received().into_iter().filter(|message| message.data["method"].is_string()).collect();
    if let Some(first) = early.first() {
        return Ok(fail(format!("{} came before initialized", first.summary)).citing(&early));
    }
    view.start("initialized", json!([])).await?;
    Ok(match view.await_notice(TOOL_RESULT, 0, stage.limits().reply).await? {
        Some(result) => pass("nothing came early, and the data followed").citing([&result]),
        None => need_plain_result(stage)
            .await
            .map(|()| fail("nothing came early, but the result never followed"))?,
    })
}

/// A turn in which the model paused half way through the arguments.
struct Streamed {
    /// The reads of the resource by the end of that pause.
    early_reads: Vec<Arc<Entry>>,
    view: Option<View>,
}

async fn streamed(stage: &Stage) -> Outcome<Streamed> {
    let fixture = Fixture::Streamed;
    stage.need_plain_view().await?;
    stage.new_conversation().await?;
    if !stage.has_model() {
        return Ok(Streamed { early_reads: stage.reads_of(&fixture.uri()), view: None });
    }
    let turn = stage.ask(Ask::view(fixture).pausing()).await?;
    let waited = wait_in_the_pause(stage, &turn).await;
    let early_reads = stage.reads_of(&fixture.uri());
    turn.go_on();
    waited?;
    turn.call().await?;
    let view = turn.settled_view(fixture, stage.limits().view).await?;
    if let Some(view) = &view {
        view.barrier().await?;
        stage.quiet().await;
        view.collect().await?;
    }
    Ok(Streamed { early_reads, view })
}

async fn wait_in_the_pause(stage: &Stage, turn: &Turn) -> Outcome<()> {
    let limits = stage.limits();
    stage.until(limits.view, async || Ok((turn.is_paused() || turn.has_ended()).then_some(()))).await?;
    if let Some(view) = turn.find_view(Fixture::Streamed, turn.moment(), limits.reply).await? {
        view.unless_gone(view.await_notice(PARTIAL_INPUT, 0, limits.reply).await)?;
    }
    Ok(())
}

const PREFETCH: Check = Check {
    id: "resource/prefetch",
    level: Level::May,
    basis: Basis::Apps,
    section: "resource-discovery",
    requirement: "The resource is read before its tool is called.",
    expected: "a resources/read before the tools/call",
    method: "The model pauses in the middle of the call's arguments; the server's frames show whether the \
        read has come by then.",
    fix: "read the resource when the tools are listed, or as soon as the model names the tool",
    peers: &["resources/prefetch"],
    ..Check::BASE
};

async fn prefetch(stage: &Stage) -> Outcome {
    Ok(match stage.once(streamed).await?.early_reads.first() {
        Some(read) => pass("the resource was read before the call").citing([read]),
        None => unsupported("the resource is not read until the tool is called"),
    })
}

async fn partial_inputs(stage: &Stage) -> Outcome<(View, Vec<Arc<Entry>>)> {
    stage.need_model()?;
    let view = stage.once(streamed).await?.view.clone();
    let view =
        view.ok_or_else(|| inconclusive("precondition: no view came of a call that was streamed slowly"))?;
    match view.notices(PARTIAL_INPUT) {
        partials if partials.is_empty() => Err(unsupported("the host sends no partial input")),
        partials => Ok((view, partials)),
    }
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
    ..Check::BASE
};

async fn partial_input(stage: &Stage) -> Outcome {
    let (_, partials) = partial_inputs(stage).await?;
    Ok(match partials.iter().find(|partial| !arguments_in(partial).is_object()) {
        Some(odd) => fail(format!("the arguments were {}", brief(&arguments_in(odd)))).citing([odd]),
        None => pass("partial input came, well formed").citing(partials.first()),
    })
}

const PARTIAL_STOPS: Check = Check {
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
    ..Check::BASE
};

async fn partial_stops(stage: &Stage) -> Outcome {
    let (view, partials) = partial_inputs(stage).await?;
    let whole = view.turn.call().await?.arguments();
    let complete = view.notices(TOOL_INPUT).into_iter().find(|input| same(&arguments_in(input), &whole));
    let complete =
        complete.ok_or_else(|| inconclusive("precondition: the view never gets the complete input"))?;
    let finding = match partials.iter().find(|partial| partial.seq > complete.seq) {
        Some(late) => fail("partial input followed the complete input").citing([late]),
        None => pass("the partial input stopped"),
    };
    Ok(finding.citing([&complete]))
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
    level: Level::Advisory,
    basis: Basis::Field,
    section: "notifications-host--view",
    requirement: "A view that stays up after a failed tool gets the result with isError, and is not left \
        waiting.",
    expected: "tool-result with isError, in a view that is shown",
    method: "The tool fails. A host that then shows no view is not judged.",
    fix: "deliver an error result like any other, or take the view away",
    ..Check::BASE
};

async fn error_result(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    stage.new_conversation().await?;
    let turn = stage.ask(Ask::view(Fixture::Failing)).await?;
    let sent = turn.result().await?;
    turn.end().await?;
    let view = turn.settled_view(Fixture::Failing, stage.limits().reply).await?;
    let view = view.ok_or_else(|| unsupported("the host shows no view for a tool that failed"))?;
    let finding = match view.notices(TOOL_RESULT).pop() {
        Some(got) if got.data["params"]["isError"] == true => {
            pass("the view got the result, with isError").citing([&got])
        }
        Some(got) => fail("the view got the result without isError").citing([&got]),
        None => {
            need_plain_result(stage).await.map(|()| fail("the view stays up, and never gets the result"))?
        }
    };
    Ok(finding.citing([&sent]))
}
