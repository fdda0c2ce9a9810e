//! Having a host remove a view, and finding out what the view was told first.

use hostproof_fixtures::protocol::events::Note;
use hostproof_harness::browser::Frame;
use hostproof_harness::stage::{Posted, Within};

use crate::prelude::*;

/// What a view lived to say and do, once it had been set to save its work on teardown.
pub struct Parting {
    pub telling: Telling,
    /// It was still running a moment after being told.
    pub lived_on: Option<Recorded>,
    pub saved: Option<ToolCall>,
    pub could_save: bool,
}

/// What became of the request for teardown.
#[derive(Clone)]
pub enum Telling {
    Arrived(Recorded),
    /// The page posted it, and removed the frame before it could arrive.
    Sent(Recorded),
    /// The page posted it, and it had time to arrive.
    Lost(Recorded),
    /// The page posted it to a frame that it had already removed.
    TooLate(Recorded),
    /// The entry is the control: a message of the page's that was heard.
    NotSent(Recorded),
    /// Why nobody can tell.
    Unknown(Finding),
}

/// What the view announced on the console, where it outlives the view.
fn announced(view: &View, is_it: impl Fn(&Note) -> bool) -> Option<Recorded> {
    let beacons = view.stage().beacons(view.turn.began.mark);
    beacons.iter().find(|beacon| beacon.boot == view.boot() && is_it(&beacon.note)).map(Recorded::seen)
}

/// The control for a view's silence as it is removed: its start was heard on the console.
pub fn need_audible(view: &View) -> Outcome<Recorded> {
    announced(view, |note| matches!(note, Note::Boot { .. }))
        .ok_or_else(|| skipped("this browser does not pass on the last words of a view that is removed"))
}

/// The request for teardown, if the view is known to have got it.
pub fn teardown_at(view: &View) -> Option<Recorded> {
    let request =
        view.notices(Notice::Teardown).iter().find(|request| request.id().is_some()).map(Message::seen);
    request.or_else(|| announced(view, |note| *note == Note::Teardown))
}

/// The view's note that it was still running a moment after that request.
pub fn saving_at(view: &View) -> Option<Recorded> {
    announced(view, |note| *note == Note::Saving)
}

/// The finding for a view that the `close` steps leave running.
pub async fn still_running(view: &View) -> Outcome {
    Ok(match view.is_visible().await? {
        true => inconclusive("precondition: the view is still running after the `close` steps"),
        false => unsupported("the `close` steps only hide the view, so nothing is torn down"),
    })
}

/// The user closes the plain view.
pub async fn closed(stage: &Stage) -> Outcome<Parting> {
    match part(stage, async |_| stage.user().act(Action::Close).await.map(drop)).await? {
        Some(parting) => Ok(parting),
        None => Err(still_running(&stage.view(Counter).await?).await?),
    }
}

/// The plain view asks to be closed.
pub async fn closed_on_request(stage: &Stage) -> Outcome<Parting> {
    let parting = part(stage, async |view| view.notify(Request::teardown()).await.map(drop)).await?;
    parting.ok_or_else(|| unsupported("the host does not close a view that asks for it"))
}

/// Has `trigger` remove the view. `None` if it is still there.
async fn part(stage: &Stage, trigger: impl AsyncFn(&View) -> Outcome<()>) -> Outcome<Option<Parting>> {
    let view = stage.view(Counter).await?;
    // A host that asks about every call cannot be answered in the moment that it waits.
    let could_save = view.need_callbacks().await.is_ok()
        && !view.request(Request::call(tool::ECHO, &nonce())).await?.asked;
    view.run(commands::SaveOnTeardown { tools: vec![tool::ECHO.into()] }).await?;
    let (chat, began) = (view.framing().await?.chat, stage.now());
    view.unless_gone(trigger(&view).await)?;
    if !view.is_removed().await? {
        return Ok(None);
    }
    let saving = || saving_at(&view);
    let saved = || stage.server().calls_with(began, view.boot()).pop();
    stage.witnessed(Within::Quiet, || saving().and(saved())).await;
    let (saved, recorded) =
        (saved(), view.notes(began).iter().find(|note| ***note == Note::Saving).map(Recorded::seen));
    let lived_on = saving().or(saved.as_ref().map(|call| call.seen())).or(recorded);
    let telling = match (teardown_at(&view).or(lived_on.clone()), need_audible(&view)) {
        (Some(told), _) => Telling::Arrived(told),
        (None, Ok(_)) => at_the_sender(stage, &chat, trigger).await?,
        (None, Err(inaudible)) => Telling::Unknown(inaudible),
    };
    Ok(Some(Parting { telling, lived_on, saved, could_save }))
}

/// Removes a second view while listening in the host's page. A message to a frame is lost when the frame is removed.
pub async fn at_the_sender(
    stage: &Stage,
    chat: &Frame,
    trigger: impl AsyncFn(&View) -> Outcome<()>,
) -> Outcome<Telling> {
    stage.new_conversation().await?;
    let tap = stage.page()?.wiretap(chat).await?;
    let is_teardown = |posted: &Posted| posted.method == Notice::Teardown.to_string() && posted.has_id;
    let listen = async {
        let view = stage.another_view(Counter).await?;
        view.unless_gone(trigger(&view).await)?;
        let is_over = async || Ok((tap.find(is_teardown).is_some() || !view.is_live().await?).then_some(()));
        stage.until(Within::Reply, is_over).await?;
        stage.quiet().await;
        Ok((view.is_live().await?, view))
    };
    let listened: Outcome<_> = listen.await;
    let is_same_page = tap.remove().await?;
    let (is_live, view) = listened?;
    let in_time = tap.find(|posted| is_teardown(posted) && posted.to_open_frame);
    let control = tap.find(|posted| posted.method.is_empty());
    let unknown =
        |why: &str| Telling::Unknown(inconclusive(format!("the view heard no teardown, and {why}")));
    Ok(match (teardown_at(&view), in_time, tap.find(is_teardown), control) {
        (Some(told), ..) => Telling::Sent(told),
        (_, Some(posted), ..) if is_live => Telling::Lost(posted),
        (_, Some(posted), ..) => Telling::Sent(posted),
        (.., Some(posted), _) => Telling::TooLate(posted),
        (.., None) => unknown("what the host's page sends cannot be heard"),
        _ if !is_same_page => unknown("the `close` steps load another page, which is not judged"),
        _ if is_live => unknown("a second view was not removed in the same way"),
        (.., Some(control)) => Telling::NotSent(control),
    })
}
