//! How a view's life goes on: later turns, cancellation and reload.

use hostproof_harness::stage::Moment;

use super::lifecycle_data::{no_input, no_result};
use crate::support::prelude::*;
use crate::support::results::{arguments_in, compare, compare_results};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("later-turn").check(&STABLE_ACROSS_TURNS, stable_across_turns),
        Scenario::new("cancel").check(&TOOL_CANCELLED, tool_cancelled),
        Scenario::new("reload").check(&RELOAD_REPLAY, reload_replay).check(&NO_RERUN, no_rerun),
    ]
}

const STABLE_ACROSS_TURNS: Check = Check {
    id: "lifecycle/stable-across-turns",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "notifications-host--view",
    requirement: "A later turn does not restart a live view.",
    expected: "the same document is still running",
    method: "Compares the view's boot id before and after another turn.",
    fix: "give the view's component a stable key, and do not move its frame in the DOM",
    ..Check::BASE
};

async fn stable_across_turns(stage: &Stage) -> Outcome {
    stage.need_model()?;
    let view = stage.view(Fixture::Counter).await?;
    let (_, request) = stage.chat().await?;
    stage.quiet().await;
    let finding = if view.is_live().await? {
        pass("the view kept running")
    } else {
        fail("the view was restarted or removed")
    };
    Ok(finding.citing([&request.entry]))
}

const TOOL_CANCELLED: Check = Check {
    id: "lifecycle/tool-cancelled",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "A displayed view is told when its tool is cancelled.",
    expected: "ui/notifications/tool-cancelled in the view",
    method: "The server holds the call until the view is up, and the profile's cancel steps stop it.",
    fix: "notify the view whenever its call ends without a result",
    peers: &["lifecycle/tool-cancelled"],
    ..Check::BASE
};

async fn tool_cancelled(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    stage.need(Action::Cancel)?;
    stage.new_conversation().await?;
    let (server, held, limit) = (stage.server(Server::Demo), Fixture::Counter.tool(), stage.limits().reply);
    server.hold(&held);
    let turn = stage.ask(Ask::view(Fixture::Counter)).await?;
    let call = turn.call().await?;
    let Some(view) = turn.find_view(Fixture::Counter, turn.moment(), stage.limits().view).await? else {
        server.release(&held);
        turn.end().await?;
        return Ok(unsupported("the host shows no view while its tool is running"));
    };
    if view.await_handshake().await?.is_none() {
        return Err(inconclusive("precondition: ui/initialize was not answered"));
    }
    view.barrier().await?;
    stage.act(Action::Cancel).await?;
    let told = view.unless_gone(view.await_notice("ui/notifications/tool-cancelled", 0, limit).await)?;
    server.release(&held);
    let finding = match told {
        Some(Some(notice)) => pass("the view was told").citing([&notice]),
        None => unsupported("the host removes the view of a cancelled tool"),
        Some(None) => match view.await_notice(TOOL_RESULT, 0, limit).await? {
            Some(result) if result.data["params"]["isError"] != true => {
                inconclusive("the `cancel` steps did not stop the tool: its result came afterwards")
                    .citing([&result])
            }
            result => fail("the view is still shown, and was not told").citing(&result),
        },
    };
    Ok(finding.citing([&call.entry]))
}

struct Reloaded {
    before: View,
    after: Option<View>,
    reruns: Vec<Arc<Entry>>,
}

/// Reloads the page, and waits for the plain view to come back.
pub async fn reload(stage: &Stage, view: &View) -> Outcome<Option<View>> {
    let moment: Moment = stage.moment();
    stage.act(Action::Reload).await?;
    if view.is_live().await? {
        return Err(inconclusive("precondition: the view is still running after the `reload` steps"));
    }
    view.turn.restored_view(Fixture::Counter, moment).await
}

pub fn not_restored() -> Finding {
    unsupported("the host does not bring a view back after a reload")
}

async fn reloaded(stage: &Stage) -> Outcome<Reloaded> {
    stage.need_plain_view().await?;
    stage.need(Action::Reload)?;
    let before = stage.view(Fixture::Counter).await?;
    let began = stage.now();
    let after = reload(stage, &before).await?;
    stage.quiet().await;
    if let Some(view) = &after {
        view.collect().await?;
    }
    let reruns = stage.calls_of(began, &Fixture::Counter.tool()).into_iter().map(|call| call.entry).collect();
    Ok(Reloaded { before, after, reruns })
}

const RELOAD_REPLAY: Check = Check {
    id: "lifecycle/reload-replay",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "A view that is started again after a reload gets its original input.",
    expected: "the same tool-input as before the reload",
    method: "Plays the profile's reload steps, and compares what the new document is sent with what the \
        first one was.",
    fix: "store the call's arguments with the conversation, and send them to every view that initializes",
    ..Check::BASE
};

async fn reload_replay(stage: &Stage) -> Outcome {
    let Reloaded { before, after, .. } = &*stage.once(reloaded).await?;
    let after = after.as_ref().ok_or_else(not_restored)?;
    let original = before.notices(TOOL_INPUT).pop().ok_or_else(no_input)?;
    let finding = match after.notices(TOOL_INPUT).pop() {
        Some(input) => compare(&arguments_in(&original), &arguments_in(&input)).citing([&input]),
        None => fail("the restored view got no tool-input"),
    };
    Ok(finding.citing([&original]))
}

const NO_RERUN: Check = Check {
    id: "lifecycle/no-rerun",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "notifications-host--view",
    requirement: "A restored view gets its original result, and its tool does not run again.",
    expected: "the same tool-result as before the reload, and no second call at the server",
    method: "Plays the profile's reload steps, compares the two results, and reads the server's frames.",
    fix: "store the whole result with the conversation, and replay it",
    ..Check::BASE
};

async fn no_rerun(stage: &Stage) -> Outcome {
    let Reloaded { before, after, reruns } = &*stage.once(reloaded).await?;
    if !reruns.is_empty() {
        return Ok(fail("the tool ran again").citing(reruns));
    }
    let after = after.as_ref().ok_or_else(not_restored)?;
    let original = before.notices(TOOL_RESULT).pop().ok_or_else(no_result)?;
    let finding = match after.notices(TOOL_RESULT).pop() {
        Some(result) => {
            cases(compare_results(&original.data["params"], &result.data["params"])).citing([&result])
        }
        None => fail("the restored view got no tool-result"),
    };
    Ok(finding.citing([&original]))
}
