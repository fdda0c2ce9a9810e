//! Cancelling a view's tool, reloading its page, and taking its permissions away.

use hostproof_harness::stage::Within;

use super::requests::set_view_state;
use crate::prelude::*;
use crate::support::features::Attempt;

/// What became of a view whose tool the user cancelled.
pub enum Cancelled {
    /// The host shows no view while the tool is running.
    NoView,
    Told(Message),
    Removed,
    /// It is still shown. This is any result that it was sent afterwards.
    NotTold(Option<Message>),
}

pub async fn cancel_running_tool(stage: &Stage) -> Outcome<(ToolCall, Cancelled)> {
    stage.need_plain_view().await?;
    stage.new_conversation().await?;
    let (server, held) = (stage.server(), Counter.tool());
    server.hold(&held);
    let turn = stage.ask(Ask::view(Counter)).await?;
    let call = turn.call().await?;
    let Some(view) = turn.find_view(Counter, turn.began, Within::View).await? else {
        server.release(&held);
        turn.end().await?;
        return Ok((call, Cancelled::NoView));
    };
    if view.await_handshake().await?.is_none() {
        return Err(inconclusive("precondition: ui/initialize was not answered"));
    }
    view.barrier().await?;
    stage.user().act(Action::Cancel).await?;
    let told = view.unless_gone(view.await_notice(Notice::ToolCancelled).await)?;
    server.release(&held);
    let ending = match told {
        Some(Some(notice)) => {
            stage.keep_on_stage(Counter, view);
            Cancelled::Told(notice)
        }
        Some(None) => Cancelled::NotTold(view.await_notice(Notice::ToolResult).await?),
        None => Cancelled::Removed,
    };
    Ok((call, ending))
}

/// The plain view's attempt to leave this state with the host.
pub async fn kept_state(stage: &Stage) -> Outcome<(Value, Attempt<()>)> {
    let state = json!({"word": nonce(), "list": [0, false, "é"]});
    let attempt = set_view_state(&stage.view(Counter).await?, &state).await?;
    Ok((state, attempt))
}

/// The plain view, before and after a reload of the host's page.
pub struct Reloaded {
    pub before: View,
    after: Option<View>,
    /// The calls of its tool since the reload.
    pub reruns: Vec<ToolCall>,
}

impl Reloaded {
    pub fn restored(&self) -> Outcome<&View> {
        self.after.as_ref().ok_or_else(|| unsupported("the host does not bring a view back after a reload"))
    }
}

pub async fn reloaded(stage: &Stage) -> Outcome<Reloaded> {
    // Whether the host takes the state is another check's affair.
    drop(stage.shared(kept_state).await);
    let (before, began) = (stage.view(Counter).await?, stage.moment());
    stage.user().act(Action::Reload).await?;
    if before.is_live().await? {
        return Err(inconclusive("precondition: the view is still running after the `reload` steps"));
    }
    let after = before.turn.restored_view(Counter, began).await?;
    stage.quiet().await;
    if let Some(view) = &after {
        view.collect().await?;
    }
    Ok(Reloaded { before, after, reruns: stage.server().calls_of(began.mark, &Counter.tool()) })
}

/// Revokes the view's permissions. Returns the copy of it that runs afterwards, if any does.
pub async fn revoke(view: &View, fixture: Fixture) -> Outcome<Option<View>> {
    let moment = view.stage().moment();
    view.stage().user().act(Action::Revoke).await?;
    if view.is_removed().await? {
        view.turn.restored_view(fixture, moment).await
    } else {
        Ok(Some(view.clone()))
    }
}
