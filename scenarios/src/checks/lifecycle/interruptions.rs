//! How a view's life goes on through later turns, a cancellation and a reload.

use super::data::never_sent;
use crate::checks::view_state;
use crate::prelude::*;
use crate::stories::endings::{Cancelled, Reloaded, cancel_running_tool, reloaded};
use crate::support::assertions::{arrived_intact, result_arrived_intact};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("later-turn")
            .takes(Counter, &[Trace::Requests, Trace::Denial, Trace::Layout])
            .leaves(Counter, &[Trace::Talk])
            .check(&STABLE_ACROSS_TURNS, stable_across_turns),
        Scenario::new("cancel").leaves(Counter, &[Trace::Unusual]).check(&TOOL_CANCELLED, tool_cancelled),
        // A host may notify a view of its own calls too, and then nobody knows which result it should replay.
        Scenario::new("reload")
            .takes(Counter, &[Trace::Talk, Trace::Layout])
            .check(&RELOAD_REPLAY, reload_replay)
            .check(&NO_RERUN, no_rerun)
            .check(&view_state::RESTORED, view_state::restored),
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
    needs: &[Need::Model, Need::View],
    ..Check::BASE
};

async fn stable_across_turns(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let (_, request) = stage.chat().await?;
    stage.quiet().await;
    Ok(pass_if(view.is_live().await?, "the view kept running", "the view was restarted or removed", request))
}

pub const TOOL_CANCELLED: Check = Check {
    id: "lifecycle/tool-cancelled",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "A displayed view is told when its tool is cancelled.",
    expected: "ui/notifications/tool-cancelled in the view",
    method: "The server holds the call until the view is up, and the profile's cancel steps stop it.",
    fix: "notify the view whenever its call ends without a result",
    peers: &["lifecycle/tool-cancelled"],
    needs: &[Need::View, Need::Cancel],
    ..Check::BASE
};

async fn tool_cancelled(stage: &Stage) -> Outcome {
    let (call, ending) = cancel_running_tool(stage).await?;
    Ok(match ending {
        Cancelled::NoView => unsupported("the host shows no view while its tool is running"),
        Cancelled::Told(notice) => pass("the view was told", (call, notice)),
        Cancelled::Removed => unsupported("the host removes the view of a cancelled tool").citing([call]),
        Cancelled::NotTold(Some(result)) if !result.tool_result().is_error() => {
            inconclusive("the `cancel` steps did not stop the tool: its result came afterwards")
                .citing([(call, result)])
        }
        Cancelled::NotTold(result) => fail("the view is still shown, and was not told", call).citing(result),
    })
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
    needs: &[Need::View, Need::Reload],
    guided: Some(Proof::Attested),
    ..Check::BASE
};

async fn reload_replay(stage: &Stage) -> Outcome {
    let reloaded = stage.shared(reloaded).await?;
    let (original, replayed) = before_and_after(&reloaded, Notice::ToolInput)?;
    Ok(match replayed {
        Some(input) => arrived_intact(&original.arguments(), &input.arguments(), (&original, &input)),
        None => fail("the restored view got no tool-input", original),
    })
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
    needs: &[Need::View, Need::Reload],
    guided: Some(Proof::Attested),
    ..Check::BASE
};

async fn no_rerun(stage: &Stage) -> Outcome {
    let reloaded = stage.shared(reloaded).await?;
    if let Some((first, others)) = reloaded.reruns.split_first() {
        return Ok(fail("the tool ran again", first).citing(others));
    }
    Ok(match before_and_after(&reloaded, Notice::ToolResult)? {
        (original, Some(replayed)) => result_arrived_intact(&original, &replayed),
        (original, None) => fail("the restored view got no tool-result", original),
    })
}

fn before_and_after(reloaded: &Reloaded, notice: Notice) -> Outcome<(Message, Option<Message>)> {
    let after = reloaded.restored()?.notices(notice).pop();
    Ok((reloaded.before.notices(notice).pop().ok_or_else(|| never_sent(notice))?, after))
}
