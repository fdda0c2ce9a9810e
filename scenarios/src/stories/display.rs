//! Taking a view into each display mode and back, and measuring what the host does with its frame.

use hostproof_fixtures::protocol::queries::Placement;
use hostproof_harness::events::{Dimension, Handshake};
use hostproof_harness::stage::{SLACK, Within};

use crate::prelude::*;

pub const OTHER_MODES: [&str; 2] = ["fullscreen", "pip"];

pub const LOST_IN_CHANGE: &str = "the view is gone after a change of mode";

/// One request for a mode, and the way back.
pub struct Trip {
    pub mode: &'static str,
    /// The mode that it set out from: inline, unless the host opens views in another mode and keeps them there.
    pub home: String,
    /// It names the mode that the view was opened in.
    pub opening: Handshake,
    pub advertised: bool,
    pub answer: Answer,
    /// Whether the frame really moved or changed its size.
    pub moved: bool,
    /// Whether it could have: a frame that already fills the window has nowhere to go.
    pub had_room: bool,
    pub notice: Option<Message>,
    /// A reply on the way back that named the first mode, though the frame stayed away.
    pub false_return: Option<Answer>,
    pub restarted: bool,
    /// How many copies were running, and answered by the host, once it was back.
    pub copies: Recorded<usize>,
    /// Each dimension that the host said was fixed once the view was back, and the size that the view really had.
    pub fixed: Vec<(Dimension, f64, Recorded<f64>)>,
}

impl Trip {
    pub fn entered(&self) -> bool {
        let named = self.answer.mode().as_str();
        let went_elsewhere = named.is_some_and(|named| named != self.mode && named != self.home);
        self.moved && !went_elsewhere
            || named == Some(self.mode) && (!self.had_room || self.mode == self.home)
    }

    /// Whether the host shows any sign of knowing the request.
    pub fn was_served(&self) -> bool {
        self.advertised || self.moved || self.answer.has_result()
    }
}

/// The plain view's trips to each mode other than inline.
pub async fn plain_trips(stage: &Stage) -> Outcome<Vec<Trip>> {
    let mut trips = Vec::new();
    for mode in OTHER_MODES {
        trips.push(trip(stage, Counter, mode).await?);
    }
    // From inside, a floating frame of the same size looks as if it had not moved.
    trips.retain(|trip| {
        !stage.is_guided() || trip.mode != "pip" || trip.moved || *trip.answer.mode() != "pip"
    });
    Ok(trips)
}

pub async fn trip(stage: &Stage, fixture: Fixture, mode: &'static str) -> Outcome<Trip> {
    let view = stage.view(fixture).await?;
    let opening = view.handshake()?;
    let (view, home) = go_home(view, fixture).await?;
    let advertised = view.context().offers_mode(mode);
    let start = view.resting_placement().await?;
    view.run(commands::MirrorRecord {}).await?;

    let answer = request_mode(&view, mode, advertised).await?;
    let granted = *answer.mode() == mode;
    let patience = if granted && mode != home { Within::Reply } else { Within::Quiet };
    let moved = moves_from(&view, fixture, &start, patience).await?;
    let told = || {
        let mut changes = view.notices(Notice::ContextChanged).into_iter();
        changes.find(|change| {
            change.seq() > answer.began() && change.changed_context().display_mode() == Some(mode)
        })
    };
    if moved {
        view.unless_gone(view.wait(Within::Quiet, told).await)?;
    }
    let notice = told();
    let stuck = if moved || granted { come_back(&view, fixture, &home, moved).await? } else { None };

    let copies = count_copies(&view, fixture).await?;
    let restarted = !view.is_live().await?;
    let fixed = view.unless_gone(fixed_dimensions(&view).await)?.unwrap_or_default();
    if stuck.is_some() {
        uncover_page(stage).await;
    }
    let false_return = stuck.filter(|back| *back.mode() == *home);
    let had_room = start.coverage < 0.8;
    Ok(Trip {
        mode,
        home,
        opening,
        advertised,
        answer,
        moved,
        had_room,
        notice,
        false_return,
        restarted,
        copies,
        fixed,
    })
}

async fn fixed_dimensions(view: &View) -> Outcome<Vec<(Dimension, f64, Recorded<f64>)>> {
    let mut fixed = Vec::new();
    for dimension in [Dimension::Height, Dimension::Width] {
        let real = view.extent(dimension).await?;
        fixed.extend(view.context().fixed(dimension).map(|stated| (dimension, stated, real)));
    }
    Ok(fixed)
}

/// Asks for `wanted` from the mode `current`. `None` if this time the view does not get there, or does not last there.
pub async fn ask_from(stage: &Stage, current: &str, wanted: &str) -> Outcome<Option<Answer>> {
    let view = stage.view(Counter).await?;
    let is_there = *request_mode(&view, current, true).await?.mode() == current;
    view.unless_gone(view.resting_placement().await)?;
    let answer = request_mode(&view, wanted, false).await?;
    let lasted = view.is_live().await?;
    request_mode(&view, "inline", true).await?;
    uncover_page(stage).await;
    Ok((is_there && lasted).then_some(answer))
}

/// Presses the host's own button for fullscreen, and says whether the view's frame then moved.
pub async fn maximize(stage: &Stage, fixture: Fixture) -> Outcome<Recorded<bool>> {
    let (view, home) = go_home(stage.view(fixture).await?, fixture).await?;
    if home != "inline" {
        return Err(unsupported("the host keeps views in another mode than inline"));
    }
    let start = view.resting_placement().await?;
    // A host may rightly show no button for another view.
    let patience = match fixture {
        Counter => stage.user().act(Action::Maximize).await.map(|_| Within::Reply)?,
        _ if stage.user().answer_if_asked(Action::Maximize).await? => Within::Quiet,
        _ => Within::Now,
    };
    let moved = moves_from(&view, fixture, &start, patience).await?;
    let noted = stage.note("looks whether the frame has moved", moved);
    uncover_page(stage).await;
    Ok(noted)
}

/// A view that stays in another mode would cover the page for the next check.
pub async fn uncover_page(stage: &Stage) {
    if stage.new_conversation().await.is_err() {
        stage.restart_host();
    }
}

/// The answer is silent if the host restarts the view before it replies.
pub async fn request_mode(view: &View, mode: &str, is_owed: bool) -> Outcome<Answer> {
    let unsent =
        Answer { step: view.stage().note(format!("wants the mode {mode}"), ()), reply: None, asked: false };
    let request = async { view.send(Request::display_mode(mode)).await?.answer_if(is_owed).await };
    Ok(view.unless_gone(request.await)?.unwrap_or(unsent))
}

/// The copy of the view that is running now, which after a restart is another document.
async fn current(view: &View, fixture: Fixture) -> Outcome<View> {
    if view.is_live().await? {
        return Ok(view.clone());
    }
    let found = view.turn.find_view(fixture, view.turn.began, Within::View).await?;
    found.ok_or_else(|| inconclusive(LOST_IN_CHANGE))
}

/// Leaves out the vertical position, which scrolling changes.
pub fn is_same_place(one: &Placement, other: &Placement) -> bool {
    let near = |left: f64, right: f64| (left - right).abs() <= SLACK;
    near(one.x, other.x)
        && near(one.width, other.width)
        && near(one.height, other.height)
        && one.floating == other.floating
}

async fn moves_from(view: &View, fixture: Fixture, from: &Placement, within: Within) -> Outcome<bool> {
    let place = async || current(view, fixture).await?.placement().await;
    let elsewhere = async || Ok(view.unless_gone(place().await)?.filter(|now| !is_same_place(now, from)));
    Ok(view.stage().until(within, elsewhere).await?.is_some())
}

/// Asks for inline if the host says that the view is in another mode. Returns the view, and the mode it is then in.
async fn go_home(view: View, fixture: Fixture) -> Outcome<(View, String)> {
    let context = view.context();
    let Some(stated) = context.display_mode().filter(|stated| OTHER_MODES.contains(stated)) else {
        return Ok((view, "inline".into()));
    };
    let answer = request_mode(&view, "inline", false).await?;
    view.stage().quiet().await;
    let now = current(&view, fixture).await?;
    now.await_handshake().await?;
    let restarted_with = now.context();
    let named =
        if now.boot() == view.boot() { answer.mode().as_str() } else { restarted_with.display_mode() };
    let home = named.unwrap_or(stated).into();
    Ok((now, home))
}

/// Asks for the mode `home` again. Returns the answer, if a frame that had `moved` stays away.
async fn come_back(view: &View, fixture: Fixture, home: &str, moved: bool) -> Outcome<Option<Answer>> {
    // A host that restarts the view may take a moment to.
    view.stage().quiet().await;
    let there = current(view, fixture).await?;
    let is_heard = there.await_handshake().await?.is_some();
    let away = there.resting_placement().await?;
    let back = request_mode(&there, home, is_heard).await?;
    let is_stuck = moved && !moves_from(view, fixture, &away, Within::Reply).await?;
    view.stage().quiet().await;
    Ok(is_stuck.then_some(back))
}

async fn count_copies(view: &View, fixture: Fixture) -> Outcome<Recorded<usize>> {
    current(view, fixture).await?;
    let mut copies = 0;
    for copy in view.turn.live_views(view.turn.began).await? {
        copies += usize::from(copy.unless_gone(copy.await_handshake().await)?.flatten().is_some());
    }
    Ok(view.stage().note("counts the copies of the view that the host answers", copies))
}
