//! Ending a view's tool without a result, reloading its page, and taking its permissions away.

use hostproof_harness::stage::{Awaited, Turn, Within};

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
    Ok(Reloaded { after, reruns: stage.server().calls_of(began.mark, before.turn.tool()), before })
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

/// A view's tool that ended without a result.
pub struct Unfinished {
    /// How it ended.
    pub ending: Recorded,
    /// What told the view so: a cancellation, or a result with `isError`.
    pub told: Option<Message>,
}

/// The user denies the model's call of a tool that has a view.
pub async fn deny_the_call(stage: &Stage) -> Outcome<Unfinished> {
    stage.need_working_view().await?;
    stage.new_conversation().await?;
    let (user, turn) = (stage.user(), stage.ask(Ask::view(Fixture::Guarded)).await?);
    let reaction = async || {
        let asks = user.is_asked(Action::DenyModelCall).await?;
        Ok((asks || turn.arrived().is_some() || turn.has_ended()).then_some(asks))
    };
    if stage.until(Within::View, reaction).await? != Some(true) {
        turn.end().await?;
        return Err(unsupported("the host does not ask about the model's call of `guarded_view_tool`"));
    }
    // A host may remember a denial.
    stage.restart_host_later();
    user.answer_if_asked(Action::DenyModelCall).await?;
    let found = await_ending(&turn, Fixture::Guarded, stage.note("has denied the call", ())).await;
    turn.arrived().map_or(found, |_| Err(inconclusive("the `deny_model_call` steps did not stop the tool")))
}

/// The server answers the call with a JSON-RPC error.
pub async fn break_the_call(stage: &Stage) -> Outcome<Unfinished> {
    stage.need_working_view().await?;
    stage.new_conversation().await?;
    let turn = stage.ask(Ask::view(Fixture::Erroring)).await?;
    let error = turn.result().await?.seen();
    await_ending(&turn, Fixture::Erroring, error).await
}

async fn await_ending(turn: &Turn, fixture: Fixture, ending: Recorded) -> Outcome<Unfinished> {
    let no_view = || unsupported("the host keeps no view of such a call");
    let view = turn.find_view(fixture, turn.began, Within::Reply).await?.ok_or_else(no_view)?;
    let failure = || view.notices(Notice::ToolResult).into_iter().find(|it| it.tool_result().is_error());
    let told = view.wait(Within::Reply, || view.notices(Notice::ToolCancelled).pop().or_else(failure)).await;
    let told = view.unless_gone(told)?.ok_or_else(no_view)?;
    if told.is_none() && !view.is_visible().await? {
        return Err(no_view());
    }
    Ok(Unfinished { ending, told })
}

/// The user cancels an answer of the model that holds two calls. Returns each view that stays, with what told it.
pub async fn cancel_two_calls(stage: &Stage) -> Outcome<Vec<(View, Option<Message>)>> {
    stage.need_working_view().await?;
    stage.new_conversation().await?;
    stage.server().hold(&Counter.tool());
    let turn = stage.ask_both([Ask::view(Counter), Ask::view(Counter)]).await?;
    turn.call().await?;
    let within = stage.patience_for(Awaited::ViewWhileRunning, Within::Reply);
    if turn.find_view(Counter, turn.began, within).await?.is_some() {
        stage
            .until(Within::Reply, async || Ok((stage.count_views(turn.began).await? > 1).then_some(())))
            .await?;
    }
    let (views, mut told) = (turn.live_views(turn.began).await?, Vec::new());
    for view in &views {
        view.unless_gone(view.await_handshake().await)?;
    }
    stage.user().act(Action::Cancel).await?;
    for view in views {
        let notice = view.unless_gone(view.await_notice(Notice::ToolCancelled).await)?;
        told.extend(notice.map(|notice| (view, notice)));
    }
    stage.server().release(&Counter.tool());
    for (view, notice) in told.iter_mut().filter(|(_, notice)| notice.is_none()) {
        // The host may go on to run the second call.
        *notice = view.unless_gone(view.await_notice(Notice::ToolResult).await)?.flatten();
    }
    Ok(told)
}
