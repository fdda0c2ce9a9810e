//! Having a host remove a view, and finding out what the view was told first.

use hostproof_harness::stage::Posted;

use super::layout::is_visible;
use super::prelude::*;

/// What a view lived to say and do, once it had been set to save its work on teardown.
pub struct Parting {
    pub telling: Telling,
    /// It was still running a moment after being told.
    pub lived_on: Option<Arc<Entry>>,
    pub saved: Option<Arc<Entry>>,
    pub could_save: bool,
}

/// What became of the request for teardown.
pub enum Telling {
    Arrived(Arc<Entry>),
    /// The page posted it, and removed the frame before it could arrive.
    Sent(Arc<Entry>),
    /// The page posted it, and it had time to arrive.
    Lost(Arc<Entry>),
    /// The page posted it to a frame that it had already removed.
    TooLate(Arc<Entry>),
    /// The entry is the control: a message of the page's that was heard.
    NotSent(Arc<Entry>),
    /// Why nobody can tell.
    Unknown(Finding),
}

impl Telling {
    pub fn judge(&self) -> Finding {
        match self {
            Self::Arrived(told) => pass("the host sent it before removing the view").citing([told]),
            Self::Sent(posted) => pass("the host sent it before removing the view").citing([posted]),
            Self::Lost(posted) => {
                fail("the host's page posted ui/resource-teardown, but it never reached the running view")
                    .citing([posted])
            }
            Self::TooLate(posted) => {
                fail("the host posted ui/resource-teardown only after it had removed the view's frame")
                    .citing([posted])
            }
            Self::NotSent(control) => {
                fail("the view was removed, and the host never sent ui/resource-teardown").citing([control])
            }
            Self::Unknown(why) => why.clone(),
        }
    }
}

/// What the view announced on the console after `mark`, where it outlives the view.
pub fn announced(view: &View, mark: u64, event: &str) -> Option<Arc<Entry>> {
    let mut beacons = view.stage().beacons(mark, event).into_iter();
    beacons.find(|(_, beacon)| beacon["boot"] == view.boot()).map(|(entry, _)| entry)
}

/// Whether the view's last words would be heard.
pub fn is_audible(view: &View) -> bool {
    announced(view, view.turn.began, "boot").is_some()
}

pub fn inaudible() -> Finding {
    skipped("this browser does not pass on the last words of a view that is removed")
}

/// The request for teardown, if the view is known to have got it.
pub fn teardown_at(view: &View) -> Option<Arc<Entry>> {
    let request = view.notices(TEARDOWN_REQUEST).into_iter().find(|request| request.data.get("id").is_some());
    request.or_else(|| announced(view, view.turn.began, "teardown"))
}

/// Waits for the host to remove the view, and says whether it did.
pub async fn is_removed(view: &View) -> Outcome<bool> {
    Ok(view.unless_gone(view.wait(view.stage().limits().reply, || None::<()>).await)?.is_none())
}

/// The finding for a view that the `close` steps leave running.
pub async fn still_running(view: &View) -> Outcome {
    Ok(match is_visible(view).await? {
        true => inconclusive("precondition: the view is still running after the `close` steps"),
        false => unsupported("the `close` steps only hide the view, so nothing is torn down"),
    })
}

/// Has `trigger` remove the view. `None` if it is still there.
pub async fn part(stage: &Stage, trigger: impl AsyncFn(&View) -> Outcome<()>) -> Outcome<Option<Parting>> {
    let view = stage.view(Fixture::Counter).await?;
    // A host that asks about every call cannot be answered in the moment that it waits.
    let could_save = view.need_callbacks().await.is_ok()
        && !view.send_call(tool::ECHO, &nonce()).await?.answer().await?.asked;
    view.read("saveOnTeardown", json!([tool::ECHO])).await?;
    let (chat, began) = (view.framing().await?.chat.clone(), stage.now());
    view.unless_gone(trigger(&view).await)?;
    if !is_removed(&view).await? {
        return Ok(None);
    }
    let saving = || announced(&view, began, "saving");
    let saved = || stage.calls_with(began, view.boot()).pop().map(|call| call.entry);
    let is_complete = async || Ok((saving().is_some() && saved().is_some()).then_some(()));
    stage.until(stage.limits().quiet, is_complete).await?;
    let (saved, recorded) = (saved(), view.entries(began, |entry| entry.data["event"] == "saving").pop());
    let lived_on = saving().or(saved.clone()).or(recorded);
    let telling = match teardown_at(&view).or(lived_on.clone()) {
        Some(told) => Telling::Arrived(told),
        None if is_audible(&view) => at_the_sender(stage, &chat, trigger).await?,
        None => Telling::Unknown(inaudible()),
    };
    Ok(Some(Parting { telling, lived_on, saved, could_save }))
}

/// Removes a second view while listening in the host's page. A message to a frame is lost when the frame is removed.
async fn at_the_sender(
    stage: &Stage,
    chat: &hostproof_harness::browser::Frame,
    trigger: impl AsyncFn(&View) -> Outcome<()>,
) -> Outcome<Telling> {
    stage.new_conversation().await?;
    let tap = stage.wiretap(chat).await?;
    let is_teardown = |posted: &Posted| posted.method == TEARDOWN_REQUEST && posted.has_id;
    let listen = async {
        let view = stage.another_view(Fixture::Counter, Ask::view(Fixture::Counter)).await?;
        view.unless_gone(trigger(&view).await)?;
        let is_over = async || Ok((tap.find(is_teardown).is_some() || !view.is_live().await?).then_some(()));
        stage.until(stage.limits().reply, is_over).await?;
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
