//! Turns whose view may never come, or may come with something else on the page.

use hostproof_harness::stage::{Moment, Turn, Within};

use crate::prelude::*;

/// Waits for the host to read the fixture's resource, and opens its card if the profile says how.
pub async fn await_read(stage: &Stage, fixture: Fixture) -> Outcome<Option<Message>> {
    let read = async || Ok(stage.server().reads_of(&fixture.uri()).pop());
    stage.user().agree_until(Action::Reveal, Within::View, read).await
}

/// Runs a tool whose resource is not a view. A host may just as well refuse to offer or to run it.
pub async fn offer_non_view(stage: &Stage, fixture: Fixture, since: Moment) -> Outcome<Option<View>> {
    let Ok(turn) = stage.ask(Ask::view(fixture)).await else { return Ok(None) };
    if turn.call_if_any().await?.is_none() {
        return Ok(None);
    }
    turn.end().await?;
    turn.find_view(fixture, since, Within::Quiet).await
}

/// The view of `server` that this turn made.
///
/// A host that restarts the first view in the second turn has two new ones, and the wrong one may start first.
pub async fn twin_of(stage: &Stage, turn: &Turn, server: Server) -> Outcome<Option<View>> {
    let is_right = |view: &View| view.served_by() == server.name();
    let first_seen = turn.settled_view(Fixture::Twin).await?;
    if first_seen.as_ref().is_none_or(is_right) {
        return Ok(first_seen);
    }
    let right_one = async || Ok(turn.live_views(turn.began).await?.into_iter().find(is_right));
    match stage.until(Within::View, right_one).await? {
        Some(view) => view.await_handshake().await.map(|_| Some(view)),
        None => Ok(first_seen),
    }
}

/// Shows a view in a new conversation, and returns the text of whatever `locator` finds meanwhile.
pub async fn text_while_showing(
    stage: &Stage,
    fixture: Fixture,
    locator: &str,
) -> Outcome<Recorded<Option<String>>> {
    let page = stage.page()?;
    stage.new_conversation().await?;
    let turn = stage.ask(Ask::view(fixture)).await?;
    turn.call().await?;
    // It may be a prompt, which is gone once the view is there.
    let mut text = stage.until(Within::Reply, async || page.text_at(locator).await).await?;
    stage.follow(fixture, turn).await?;
    if text.is_none() {
        text = page.text_at(locator).await?;
    }
    Ok(stage.note(format!("looks for {locator}"), text))
}

/// Reloads the page, and returns the views of the two servers' namesakes that come back, each with its input.
pub async fn restored_twins(views: &[View]) -> Outcome<Vec<(View, Message)>> {
    let Some(View { turn, .. }) = views.last() else { return Ok(Vec::new()) };
    let (stage, mut restored) = (views[0].stage(), Vec::new());
    let moment = stage.moment();
    stage.user().act(Action::Reload).await?;
    if turn.find_view(Fixture::Twin, moment, Within::View).await?.is_some() {
        stage
            .until(
                Within::Quiet,
                async || Ok((stage.count_views(moment).await? >= views.len()).then_some(())),
            )
            .await?;
    }
    for view in turn.live_views(moment).await? {
        let input = view.unless_gone(view.await_notice(Notice::ToolInput).await)?.flatten();
        restored.extend(input.map(|input| (view, input)));
    }
    Ok(restored)
}
