//! Two live views of one tool, and what becomes of one when the other asks for something.

use hostproof_harness::events::Dimension::Height;
use hostproof_harness::stage::{SLACK, Within};

use super::display::{is_same_place, request_mode, uncover_page};
use super::size::resize_as_control;
use super::theme::toggle_theme;
use crate::prelude::*;

/// The names of the two views, as cases.
pub const AGES: [&str; 2] = ["older view", "newer view"];

/// The older view, and then the newer. The pair that is on stage is used again while both are running.
pub async fn pair(stage: &Stage) -> Outcome<[View; 2]> {
    let [older, newer] = &*stage.shared(open_pair).await?;
    match older.is_live().await? && newer.is_live().await? {
        true => Ok([older.clone(), newer.clone()]),
        false => stage.new_conversation().await.and(open_pair(stage).await),
    }
}

async fn open_pair(stage: &Stage) -> Outcome<[View; 2]> {
    let (older, newer) = (stage.view(Counter).await?, stage.another_view(Counter).await?);
    if older.is_live().await? {
        return Ok([older, newer]);
    }
    // The host may have started the older one again.
    let running = older.turn.live_views(older.turn.began).await?;
    let again = running.into_iter().find(|view| view.is(Counter) && view.boot() != newer.boot());
    let again = again.ok_or_else(|| unsupported("the host runs one view at a time"))?;
    again.await_handshake().await?;
    again.handshake().and(Ok([again, newer]))
}

/// A call of one of the two views.
pub struct OwnCall {
    pub view: View,
    pub answer: Answer,
    /// The server's result, if the call got there.
    pub result: Option<Message>,
}

/// Both views call under the same id, and the server answers the newer first if it has both calls.
pub async fn call_under_one_id(views: &[View; 2]) -> Outcome<Vec<OwnCall>> {
    let (stage, id, mut sent) = (views[0].stage(), json!(nonce()), Vec::new());
    let server = stage.server();
    // A host may pass on one call at a time.
    for (view, within) in views.iter().zip([Within::Reply, Within::Quiet]) {
        let key = nonce();
        server.hold(&key);
        let call = view.send_as(Some(id.clone()), Request::call(tool::ECHO, &key)).await?;
        let arrived = async || Ok(server.calls_with(call.began(), &key).pop());
        stage.user().agree_until(Action::Approve, within, arrived).await?;
        sent.push((view, call, key));
    }
    for (_, call, key) in sent.iter().rev() {
        server.release(key);
        if let Some(arrived) = server.calls_with(call.began(), key).pop() {
            server.answer_to(&arrived).await?;
        }
    }
    let mut calls = Vec::new();
    for (view, call, key) in &sent {
        let (answer, arrived) = (call.answer().await?, server.calls_with(call.began(), key).pop());
        let result = if let Some(arrived) = arrived { Some(server.answer_to(&arrived).await?) } else { None };
        calls.push(OwnCall { view: (*view).clone(), answer, result });
    }
    for view in views {
        view.barrier().await?;
    }
    Ok(calls)
}

/// What came of the height that one view reported.
pub struct Resized {
    pub own: Finding,
    /// The height of the other view's frame, if that took it.
    pub stray: Option<Recorded<f64>>,
}

/// `None` if the host fixes the view's height, or keeps the view out of sight.
pub async fn resize_beside(view: &View, other: &View, share: f64) -> Outcome<Option<Resized>> {
    let context = view.context();
    if context.is_fixed(Height) || !view.is_visible().await? {
        return Ok(None);
    }
    let height = (context.maximum(Height).unwrap_or(f64::MAX).min(400.0) * share).floor();
    let before = other.extent(Height).await?;
    let (own, after) = (resize_as_control(view, height).await?, other.extent(Height).await?);
    let has_it = |extent: f64| (extent - height).abs() <= SLACK;
    Ok(Some(Resized { own, stray: Some(after).filter(|after| has_it(**after) && !has_it(*before)) }))
}

/// The older view asks for fullscreen, and then the newer does.
pub struct Rivalry {
    pub answer: Answer,
    /// A notice of fullscreen to the newer view, before it had asked.
    pub stray: Option<Message>,
    /// Whether the older view was put back where it had been, and still took itself for fullscreen.
    pub is_misled: Recorded<bool>,
}

pub async fn both_go_fullscreen([older, newer]: &[View; 2]) -> Outcome<Rivalry> {
    const MODE: &str = "fullscreen";
    let (stage, is_fullscreen) = (older.stage(), |view: &View| view.context().display_mode() == Some(MODE));
    let is_inline = |view: &View| view.context().display_mode().is_none_or(|mode| mode == "inline");
    if !older.context().offers_mode(MODE) || !is_inline(older) || !is_inline(newer) {
        return Err(unsupported("the host does not show two inline views that could go fullscreen"));
    }
    let home = older.placement().await?;
    let answer = request_mode(older, MODE, true).await?;
    newer.unless_gone(newer.barrier().await)?;
    let mut changes = newer.notices(Notice::ContextChanged).into_iter();
    let stray =
        changes.find(|it| it.seq() > answer.began() && it.changed_context().display_mode() == Some(MODE));
    let displace = async {
        let is_home = async || Ok::<_, Finding>(is_same_place(&older.placement().await?, &home));
        let has_left =
            stage.until(Within::Quiet, async || Ok((!is_home().await?).then_some(()))).await?.is_some();
        request_mode(newer, MODE, true).await?;
        older.barrier().await?;
        let is_told = || (!is_fullscreen(older)).then_some(());
        Ok(has_left && is_home().await? && older.wait(Within::Reply, is_told).await?.is_none())
    };
    let is_misled = older.unless_gone(displace.await)? == Some(true);
    let is_misled = stage.note("looks whether the older view is back in its place, untold", is_misled);
    for view in [newer, older] {
        request_mode(view, "inline", true).await?;
    }
    if stray.is_some() || !older.is_live().await? || !newer.is_live().await? {
        uncover_page(stage).await;
    }
    match *answer.mode() == MODE || stray.is_some() {
        true => Ok(Rivalry { answer, stray, is_misled }),
        false => Err(unsupported("the host keeps the older view inline")),
    }
}

/// Toggles the theme and back. Returns the notice of the new theme that each view got, or its barrier.
pub async fn theme_under_both(views: &[View; 2]) -> Outcome<Vec<Result<Message, Answer>>> {
    let (stage, newer) = (views[0].stage(), &views[1]);
    let mark = stage.now();
    let seen = async {
        let shown = json!(toggle_theme(newer).await?);
        let mut told = Vec::new();
        for view in views.iter().rev() {
            let is_it = |it: &Message| it.seq() > mark && *it.changed_context().theme() == shown;
            let notice = || view.notices(Notice::ContextChanged).into_iter().find(is_it);
            let heard = async {
                match view.wait(Within::Reply, notice).await? {
                    Some(notice) => Ok(Ok(notice)),
                    None => view.barrier().await.map(Err),
                }
            };
            let heard = view.unless_gone(heard.await)?;
            told.insert(
                0,
                heard.ok_or_else(|| unsupported("the host restarts views when the theme changes"))?,
            );
        }
        Ok(told)
    };
    let seen = seen.await;
    stage.user().act(Action::ToggleTheme).await.and(seen)
}

/// The view that is left after the other has been closed.
pub struct Survivor {
    pub view: View,
    /// A later request of it, and the same from before.
    pub barriers: [Answer; 2],
    /// What came of a call of its own that was at the server meanwhile.
    pub call: Option<Answer>,
}

pub async fn close_one(views: &[View; 2]) -> Outcome<Survivor> {
    let (stage, before) = (views[0].stage(), views[1].barrier().await?);
    let (key, mut calls) = (nonce(), Vec::new());
    if views[1].need_callbacks().await.is_ok() {
        stage.server().hold(&key);
        for view in views {
            let call = view.send(Request::call(tool::ECHO, &key)).await?;
            let arrived = async || Ok(stage.server().calls_with(call.began(), &key).pop());
            let arrived = stage.user().agree_until(Action::Approve, Within::Quiet, arrived).await?;
            calls.extend(arrived.map(|_| (view.boot(), call)));
        }
    }
    stage.user().act(Action::Close).await?;
    let left = async || {
        let are_live = [views[0].is_live().await?, views[1].is_live().await?];
        Ok(are_live.contains(&false).then_some(are_live))
    };
    let not_one = || unsupported("the `close` steps do not remove exactly one of two views");
    let are_live = stage.until(Within::Reply, left).await?.ok_or_else(not_one)?;
    let view =
        views.iter().zip(are_live).find_map(|(view, is_live)| is_live.then_some(view)).ok_or_else(not_one)?;
    let after = view.unless_gone(view.barrier().await)?.ok_or_else(not_one)?;
    // Steps that close every view may be about to remove this one too.
    if (after.is_silent() || !view.notices(Notice::Teardown).is_empty()) && view.is_removed().await? {
        return Err(not_one());
    }
    stage.server().release(&key);
    let call = match calls.iter().find(|(boot, _)| *boot == view.boot() && !after.is_silent()) {
        Some((_, call)) => view.unless_gone(call.answer().await)?,
        None => None,
    };
    Ok(Survivor { view: view.clone(), barriers: [after, before], call })
}
