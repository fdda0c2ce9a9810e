//! Taking a view into each display mode and back, and measuring what the host does with its frame.

use crate::support::layout::{Placement, placement, resting_placement};
use crate::support::prelude::*;

const OTHER_MODES: [&str; 2] = ["fullscreen", "pip"];

/// One request for a mode, and the way back.
pub struct Trip {
    pub mode: &'static str,
    /// The mode that it set out from: inline, unless the host opens views in another mode and keeps them there.
    pub home: String,
    /// The host's answer to the view's handshake, which names the mode that the view was opened in.
    pub opening: Option<Arc<Entry>>,
    pub advertised: bool,
    pub answer: Answer,
    /// Whether the frame really moved or changed its size.
    pub moved: bool,
    /// Whether it could have: a frame that already fills the window has nowhere to go.
    pub had_room: bool,
    pub notice: Option<Arc<Entry>>,
    /// A reply on the way back that named the first mode, though the frame stayed away.
    pub false_return: Option<Arc<Entry>>,
    pub restarted: bool,
    /// How many copies were running, and answered by the host, once it was back.
    pub copies: usize,
}

impl Trip {
    pub fn named(&self) -> &Value {
        self.answer.result().map_or(&Value::Null, |result| &result["mode"])
    }

    pub fn entered(&self) -> bool {
        let went_elsewhere =
            self.named().as_str().is_some_and(|named| named != self.mode && named != self.home);
        self.moved && !went_elsewhere
            || self.named() == self.mode && (!self.had_room || self.mode == self.home)
    }

    pub fn opened_in(&self) -> Option<&str> {
        self.opening.as_ref()?.data["result"]["hostContext"]["displayMode"].as_str()
    }
}

pub async fn request_mode(view: &View, mode: &str, is_served: bool) -> Outcome<Answer> {
    let request = async {
        let request = view.send("ui/request-display-mode", json!({"mode": mode})).await?;
        if is_served { request.answer().await } else { request.answer_if_any().await }
    };
    Ok(view.unless_gone(request.await)?.unwrap_or(Answer { entry: None, asked: false }))
}

/// The copy of the view that is running now, which after a restart is another document.
async fn current(view: &View, fixture: Fixture) -> Outcome<View> {
    if view.is_live().await? {
        return Ok(view.clone());
    }
    let found = view.turn.find_view(fixture, view.turn.moment(), view.stage().limits().view).await?;
    found.ok_or_else(|| inconclusive("the view is gone after a change of mode"))
}

/// Asks for inline if the host says that the view is in another mode. Returns the view, and the mode it is then in.
async fn go_home(view: View, fixture: Fixture) -> Outcome<(View, String)> {
    let stated = view.context("displayMode");
    let Some(stated) = stated.as_str().filter(|stated| OTHER_MODES.contains(stated)) else {
        return Ok((view, "inline".into()));
    };
    let answer = request_mode(&view, "inline", false).await?;
    view.stage().quiet().await;
    let now = current(&view, fixture).await?;
    now.await_handshake().await?;
    let restarted_in = Some(now.context("displayMode")).filter(|_| now.boot() != view.boot());
    let named = restarted_in.or(answer.result().map(|result| result["mode"].clone())).unwrap_or_default();
    Ok((now, named.as_str().unwrap_or(stated).into()))
}

pub async fn trip(stage: &Stage, fixture: Fixture, mode: &'static str) -> Outcome<Trip> {
    let view = stage.view(fixture).await?;
    let opening = view.handshake();
    let (view, home) = go_home(view, fixture).await?;
    let advertised =
        view.context("availableDisplayModes").as_array().is_some_and(|modes| modes.contains(&json!(mode)));
    let (start, began) = (resting_placement(&view).await?, stage.now());
    view.read("mirrorRecord", json!([])).await?;
    let answer = request_mode(&view, mode, advertised).await?;
    let granted = answer.result().is_some_and(|result| result["mode"] == mode);
    let differs = async |from: &Placement| {
        Ok(Some(placement(&current(&view, fixture).await?).await?).filter(|now| !now.is_like(from)))
    };
    let limit = if granted && mode != home { stage.limits().reply } else { stage.limits().quiet };
    let moved = stage
        .until(limit, async || view.unless_gone(differs(&start).await).map(Option::flatten))
        .await?
        .is_some();
    let told = || {
        view.notices(CONTEXT_CHANGED)
            .into_iter()
            .find(|change| change.seq > began && change.data["params"]["displayMode"] == mode)
    };
    if moved {
        view.unless_gone(view.wait(stage.limits().quiet, told).await)?;
    }
    let notice = told();
    let (mut false_return, mut is_stuck) = (None, false);
    if moved || granted {
        // A host that restarts the view may take a moment to.
        stage.quiet().await;
        let there = current(&view, fixture).await?;
        let is_heard = there.await_handshake().await?.is_some();
        let away = resting_placement(&there).await?;
        let back = request_mode(&there, &home, is_heard).await?;
        let has_left = async || view.unless_gone(differs(&away).await).map(Option::flatten);
        if moved && stage.until(stage.limits().reply, has_left).await?.is_none() {
            false_return = back.entry.filter(|reply| reply.data["result"]["mode"] == home);
            is_stuck = true;
        }
        stage.quiet().await;
    }
    let mut copies = 0;
    current(&view, fixture).await?;
    for copy in stage.live_views(view.turn.moment(), &view.turn).await? {
        copies += usize::from(copy.unless_gone(copy.await_handshake().await)?.flatten().is_some());
    }
    let restarted = !view.is_live().await?;
    // It would cover the page for the next check.
    if is_stuck && stage.new_conversation().await.is_err() {
        stage.spend_host();
    }
    Ok(Trip {
        mode,
        home,
        opening,
        advertised,
        answer,
        moved,
        had_room: start.coverage < 0.8,
        notice,
        false_return,
        restarted,
        copies,
    })
}

pub struct Tour(pub Vec<Trip>);

pub async fn tour(stage: &Stage) -> Outcome<Tour> {
    let mut trips = Vec::new();
    for mode in OTHER_MODES {
        trips.push(trip(stage, Fixture::Counter, mode).await?);
    }
    Ok(Tour(trips))
}
