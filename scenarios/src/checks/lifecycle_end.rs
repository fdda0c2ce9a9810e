//! How a view's life goes on and ends: later turns, cancellation, teardown and reload.

use hostproof_harness::stage::Moment;

use crate::support::prelude::*;
use crate::support::results::{arguments_in, compare, compare_results};

const TEARDOWN_REQUEST: &str = "ui/resource-teardown";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("later-turn").check(&STABLE_ACROSS_TURNS, stable_across_turns),
        Scenario::new("cancel").check(&TOOL_CANCELLED, tool_cancelled),
        Scenario::new("close").check(&TEARDOWN, teardown).check(&TEARDOWN_AWAITED, teardown_awaited),
        Scenario::new("self-close").check(&REQUEST_TEARDOWN, request_teardown),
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

/// What a view lived to say and do, once it had been set to save its work on teardown.
struct Parting {
    told: Option<Arc<Entry>>,
    /// It was still running a moment after being told.
    lived_on: Option<Arc<Entry>>,
    saved: Option<Arc<Entry>>,
    could_save: bool,
    /// Whether its last words would have been heard.
    audible: bool,
}

/// Has `trigger` remove the view. `None` if it is still there.
async fn part(stage: &Stage, trigger: impl AsyncFnOnce(&View) -> Outcome<()>) -> Outcome<Option<Parting>> {
    let view = stage.view(Fixture::Counter).await?;
    // A host that asks about every call cannot be answered in the moment that it waits.
    let could_save = view.need_callbacks().await.is_ok()
        && !view.send_call(tool::ECHO, &nonce()).await?.answer().await?.asked;
    view.read("saveOnTeardown", json!([tool::ECHO])).await?;
    let began = stage.now();
    view.unless_gone(trigger(&view).await)?;
    if view.unless_gone(view.wait(stage.limits().reply, || None::<()>).await)?.is_some() {
        return Ok(None);
    }
    let said = |mark, event| {
        stage
            .beacons(mark, event)
            .into_iter()
            .find(|(_, beacon)| beacon["boot"] == view.boot())
            .map(|(entry, _)| entry)
    };
    let saved = || stage.calls_with(began, view.boot()).pop().map(|call| call.entry);
    let is_complete = async || Ok((said(began, "saving").is_some() && saved().is_some()).then_some(()));
    stage.until(stage.limits().quiet, is_complete).await?;
    let lived_on = said(began, "saving")
        .or(saved())
        .or(view.entries(began, |entry| entry.data["event"] == "saving").pop());
    Ok(Some(Parting {
        told: view
            .notices(TEARDOWN_REQUEST)
            .into_iter()
            .find(|request| request.data.get("id").is_some())
            .or(said(began, "teardown"))
            .or(lived_on.clone()),
        lived_on,
        saved: saved(),
        could_save,
        audible: said(view.turn.began, "boot").is_some(),
    }))
}

impl Parting {
    fn judge_told(&self) -> Finding {
        match &self.told {
            Some(told) => pass("the view was told before it was removed").citing([told]),
            None if self.audible => fail("the view was removed, and ui/resource-teardown never reached it"),
            None => skipped("this browser does not pass on the last words of a view that is removed"),
        }
    }
}

async fn closed(stage: &Stage) -> Outcome<Parting> {
    stage.need_plain_view().await?;
    stage.need(Action::Close)?;
    let parting = part(stage, async |_| stage.act(Action::Close).await.map(drop)).await?;
    parting.ok_or_else(|| inconclusive("precondition: the view is still running after the `close` steps"))
}

const TEARDOWN: Check = Check {
    id: "lifecycle/teardown",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "ui/resource-teardown comes before the view is removed by the profile's close action. (A \
        page reload is not judged.)",
    expected: "ui/resource-teardown in the view before it is removed",
    method: "Plays the profile's close steps. The view reports the request at once on the console, which \
        outlives it.",
    fix: "send ui/resource-teardown, and keep the frame until the reply or a short time-out",
    peers: &["lifecycle/teardown-notify"],
    ..Check::BASE
};

async fn teardown(stage: &Stage) -> Outcome {
    Ok(stage.once(closed).await?.judge_told())
}

const TEARDOWN_AWAITED: Check = Check {
    id: "lifecycle/teardown-awaited",
    level: Level::Should,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "The host waits for the reply to teardown, and the view can still save its work meanwhile.",
    expected: "the view is still running, and can still call a tool, until it replies",
    method: "On teardown the view waits 150 ms, calls a tool, and only then replies.",
    fix: "await the reply, with a limit of a second or more, before closing the bridge and removing the \
        frame",
    peers: &["lifecycle/teardown-await"],
    ..Check::BASE
};

async fn teardown_awaited(stage: &Stage) -> Outcome {
    let parting = stage.once(closed).await?;
    let told = parting.told.as_ref().ok_or_else(|| match parting.audible {
        true => inconclusive("precondition: the view is not told of its teardown"),
        false => parting.judge_told(),
    })?;
    let finding = match (&parting.lived_on, &parting.saved) {
        (_, Some(call)) => pass("the view saved its work before it was removed").citing([call]),
        (Some(alive), None) if parting.could_save => {
            fail("the view lived on, but its call no longer reached the server").citing([alive])
        }
        (Some(alive), None) => pass("the view was left running to finish its work").citing([alive]),
        (None, None) => fail("the view was removed within 150 ms, before it had replied"),
    };
    Ok(finding.citing([told]))
}

const REQUEST_TEARDOWN: Check = Check {
    id: "lifecycle/request-teardown",
    level: Level::Must,
    basis: Basis::AppsDraft,
    section: "notifications-view--host",
    requirement: "A host that grants the view's request to close sends teardown first.",
    expected: "ui/resource-teardown before the view is removed",
    method: "The view sends ui/notifications/request-teardown. A host that leaves it running is not judged.",
    fix: "close a view that asks for it in the same way as one that the user closes",
    ..Check::BASE
};

async fn request_teardown(stage: &Stage) -> Outcome {
    let parting =
        part(stage, async |view| view.notify("ui/notifications/request-teardown", json!({})).await).await?;
    Ok(parting.map_or_else(
        || unsupported("the host does not close a view that asks for it"),
        |parting| parting.judge_told(),
    ))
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
    let original = before
        .notices(TOOL_INPUT)
        .pop()
        .ok_or_else(|| inconclusive("precondition: the view gets no tool-input"))?;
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
    let original = before
        .notices(TOOL_RESULT)
        .pop()
        .ok_or_else(|| inconclusive("precondition: the view gets no tool-result"))?;
    let finding = match after.notices(TOOL_RESULT).pop() {
        Some(result) => {
            cases(compare_results(&original.data["params"], &result.data["params"])).citing([&result])
        }
        None => fail("the restored view got no tool-result"),
    };
    Ok(finding.citing([&original]))
}
