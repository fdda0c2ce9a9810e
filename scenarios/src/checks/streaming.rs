//! What a view and its server see while the model is still writing a call.

use hostproof_harness::stage::Turn;

use super::lifecycle_data::provoke;
use crate::support::prelude::*;
use crate::support::results::arguments_in;

const PARTIAL_INPUT: &str = "ui/notifications/tool-input-partial";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("streaming")
            .check(&PREFETCH, prefetch)
            .check(&PARTIAL_INPUT_SENT, partial_input)
            .check(&PARTIAL_STOPS, partial_stops),
    ]
}

/// A turn in which the model paused half way through the arguments, and the server before its answer.
pub struct Streamed {
    /// The reads of the resource by the end of that pause.
    early_reads: Vec<Arc<Entry>>,
    /// Whether the view was up before the server answered.
    pub was_up_early: bool,
    pub view: Option<View>,
}

async fn streamed(stage: &Stage) -> Outcome<Streamed> {
    stage.need_plain_view().await?;
    stage.new_conversation().await?;
    let mut streamed = slow_call(stage, Fixture::Streamed).await?;
    if let Some(view) = streamed.view {
        streamed.view = Some(provoke(view, Fixture::Streamed).await?);
    }
    Ok(streamed)
}

pub async fn slow_call(stage: &Stage, fixture: Fixture) -> Outcome<Streamed> {
    let (server, limits) = (stage.server(Server::Demo), stage.limits());
    let mut early_reads = stage.reads_of(&fixture.uri());
    server.hold(&fixture.tool());
    let turn = stage.ask(Ask::view(fixture).pausing()).await?;
    if stage.has_model() {
        let waited = wait_in_the_pause(stage, &turn, fixture).await;
        early_reads = stage.reads_of(&fixture.uri());
        turn.go_on();
        waited?;
    }
    turn.call().await?;
    let early = turn.find_view(fixture, turn.moment(), limits.reply).await?;
    if let Some(view) = &early {
        view.unless_gone(view.await_handshake().await)?;
        view.unless_gone(view.barrier().await)?;
    }
    server.release(&fixture.tool());
    Ok(Streamed {
        early_reads,
        was_up_early: early.is_some(),
        view: turn.settled_view(fixture, limits.view).await?,
    })
}

async fn wait_in_the_pause(stage: &Stage, turn: &Turn, fixture: Fixture) -> Outcome<()> {
    let limits = stage.limits();
    stage.until(limits.view, async || Ok((turn.is_paused() || turn.has_ended()).then_some(()))).await?;
    if let Some(view) = turn.find_view(fixture, turn.moment(), limits.reply).await? {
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
