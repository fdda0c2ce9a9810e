//! Inline, fullscreen and picture-in-picture.

use crate::support::layout::{Placement, placement, resting_placement};
use crate::support::prelude::*;

const OTHER_MODES: [&str; 2] = ["fullscreen", "pip"];

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("display-modes")
            .check(&RETURNS_MODE, returns_mode)
            .check(&NOTIFIED, notified)
            .check(&STATE_KEPT, state_kept)
            .check(&ONE_LIVE_VIEW, one_live_view)
            .check(&UNDECLARED_REFUSED, undeclared_refused)
            .check(&UNAVAILABLE_CURRENT, unavailable_current)
            .check(&RESOURCE_MODES, resource_modes),
    ]
}

/// One request for a mode, from inline, and the way back.
pub struct Trip {
    pub mode: &'static str,
    pub advertised: bool,
    answer: Answer,
    /// Whether the frame really moved or changed its size.
    moved: bool,
    /// Whether it could have: a frame that already fills the window has nowhere to go.
    had_room: bool,
    notice: Option<Arc<Entry>>,
    /// A reply on the way back that said inline, though the frame stayed away.
    false_return: Option<Arc<Entry>>,
    restarted: bool,
    /// How many copies were running, and answered by the host, once it was back.
    copies: usize,
}

impl Trip {
    fn named(&self) -> &Value {
        self.answer.result().map_or(&Value::Null, |result| &result["mode"])
    }

    pub fn entered(&self) -> bool {
        self.moved || self.named() == self.mode && !self.had_room
    }
}

async fn request_mode(view: &View, mode: &str, is_served: bool) -> Outcome<Answer> {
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

async fn trip(stage: &Stage, fixture: Fixture, mode: &'static str) -> Outcome<Trip> {
    let view = stage.view(fixture).await?;
    let advertised =
        view.context("availableDisplayModes").as_array().is_some_and(|modes| modes.contains(&json!(mode)));
    let (inline, began) = (resting_placement(&view).await?, stage.now());
    view.read("mirrorRecord", json!([])).await?;
    let answer = request_mode(&view, mode, advertised).await?;
    let granted = answer.result().is_some_and(|result| result["mode"] == mode);
    let differs = async |from: &Placement| {
        Ok(Some(placement(&current(&view, fixture).await?).await?).filter(|now| !now.is_like(from)))
    };
    let limit = if granted { stage.limits().reply } else { stage.limits().quiet };
    let moved = stage
        .until(limit, async || view.unless_gone(differs(&inline).await).map(Option::flatten))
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
        let back = request_mode(&there, "inline", is_heard).await?;
        let has_left = async || view.unless_gone(differs(&away).await).map(Option::flatten);
        if moved && stage.until(stage.limits().reply, has_left).await?.is_none() {
            false_return = back.entry.filter(|reply| reply.data["result"]["mode"] == "inline");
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
        advertised,
        answer,
        moved,
        had_room: inline.coverage < 0.8,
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

/// One case for each mode that the host really enters.
async fn for_modes_entered(stage: &Stage, judge: impl AsyncFn(&Trip) -> Outcome) -> Outcome {
    let mut found = Vec::new();
    for trip in stage.once(tour).await?.0.iter().filter(|trip| trip.entered()) {
        found.push((trip.mode, judge(trip).await?));
    }
    Ok(if found.is_empty() { unsupported("the host shows views inline only") } else { cases(found) })
}

/// A host with one mode need not know the method.
fn need_method(tour: &Tour) -> Outcome<()> {
    if tour.0.iter().any(|trip| trip.advertised || trip.moved || trip.answer.result().is_some()) {
        return Ok(());
    }
    Err(unsupported("the host advertises no other mode than inline, and does not serve requests for one"))
}

const RETURNS_MODE: Check = Check {
    id: "display/returns-mode",
    level: Level::Must,
    basis: Basis::Apps,
    section: "display-modes",
    requirement: "The reply to a mode request names the mode that is really in effect.",
    expected: "the reply names the new mode if the frame moved, and inline if it did not",
    method: "The view asks for fullscreen and for pip, and its frame is measured before and after.",
    fix: "reply with { mode } after deciding, naming the mode that is then in effect",
    peers: &["display/return-resulting-mode"],
    ..Check::BASE
};

async fn returns_mode(stage: &Stage) -> Outcome {
    let tour = stage.once(tour).await?;
    need_method(&tour)?;
    // What a host answers for a mode that it lacks is another check's affair, unless it claims to have entered it.
    let judged = tour.0.iter().filter(|trip| trip.advertised || trip.moved || trip.answer.result().is_some());
    Ok(cases(judged.map(|trip| {
        let finding = match trip.named().as_str() {
            None if trip.restarted && trip.answer.is_silent() => {
                inconclusive("the view was restarted before the reply could reach it")
            }
            None => fail(format!("the view got {} that names no mode", trip.answer)),
            Some("inline") if trip.moved => fail("the reply says inline, but the frame moved"),
            Some(named) if named != "inline" && !trip.moved && trip.had_room => {
                fail(format!("the reply says {named}, but the frame stayed as it was"))
            }
            Some(_) if trip.false_return.is_some() => {
                fail("on the way back the reply says inline, but the frame stayed").citing(&trip.false_return)
            }
            Some(named) => pass(format!("the reply says {named}, and so it is")),
        };
        (trip.mode, finding.citing(&trip.answer.entry))
    })))
}

const NOTIFIED: Check = Check {
    id: "display/notified",
    level: Level::May,
    basis: Basis::Apps,
    section: "display-modes",
    requirement: "A change of mode is notified.",
    expected: "host-context-changed with the new displayMode",
    method: "Reads the view's record after each change of mode.",
    fix: "send ui/notifications/host-context-changed whenever the mode changes",
    ..Check::BASE
};

async fn notified(stage: &Stage) -> Outcome {
    let judge = async |trip: &Trip| {
        Ok(trip
            .notice
            .as_ref()
            .map_or_else(|| unsupported("not notified"), |notice| pass("notified").citing([notice])))
    };
    for_modes_entered(stage, judge).await
}

const STATE_KEPT: Check = Check {
    id: "display/state-kept",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "display-modes",
    requirement: "A change of mode keeps the view's state.",
    expected: "the same document is running after the change and back",
    method: "Compares the view's boot id.",
    fix: "change the frame's style in place; moving an iframe in the DOM reloads it",
    ..Check::BASE
};

async fn state_kept(stage: &Stage) -> Outcome {
    let judge = async |trip: &Trip| {
        Ok(if trip.restarted { fail("the view was restarted") } else { pass("the view kept running") }
            .citing(&trip.answer.entry))
    };
    for_modes_entered(stage, judge).await
}

const ONE_LIVE_VIEW: Check = Check {
    id: "display/one-live-view",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "display-modes",
    requirement: "After a change to fullscreen or pip and back, exactly one copy of the view is live.",
    expected: "one running copy",
    method: "Counts the probes in every frame whose handshake the host has answered, after the change and \
        back.",
    fix: "remove the copy that was made for the other mode, or make none",
    ..Check::BASE
};

async fn one_live_view(stage: &Stage) -> Outcome {
    let judge = async |trip: &Trip| {
        Ok(if trip.copies == 1 {
            pass("one copy")
        } else {
            fail(format!("{} copies are running and answered by the host", trip.copies))
        })
    };
    for_modes_entered(stage, judge).await
}

async fn stays_inline(stage: &Stage, fixture: Fixture) -> Outcome {
    let judge = async |control: &Trip| {
        let trip = trip(stage, fixture, control.mode).await?;
        Ok(if trip.entered() { fail("the view was put in it") } else { pass("the view stayed inline") }
            .citing(&trip.answer.entry))
    };
    for_modes_entered(stage, judge).await
}

const UNDECLARED_REFUSED: Check = Check {
    id: "display/undeclared-refused",
    level: Level::Must,
    basis: Basis::Apps,
    section: "display-modes",
    requirement: "The view is never put in a mode that it left out of its declared list.",
    expected: "the frame stays inline",
    method: "A view that declares only inline asks for each other mode. A view that declares them all is the \
        control.",
    fix: "check appCapabilities.availableDisplayModes before changing the mode",
    peers: &["display/no-undeclared-mode", "display/decline-undeclared"],
    ..Check::BASE
};

async fn undeclared_refused(stage: &Stage) -> Outcome {
    stays_inline(stage, Fixture::InlineOnly).await
}

const UNAVAILABLE_CURRENT: Check = Check {
    id: "display/unavailable-current",
    level: Level::Should,
    basis: Basis::Apps,
    section: "display-modes",
    requirement: "Asking for a mode that is not available returns the current one.",
    expected: "a result that names the mode that the view is in",
    method: "The view asks for a mode that the host lacks, from inline and from each mode that it has. On a \
        host that has them all, the view asks for one that it did not declare.",
    fix: "answer with the current mode, not with an error or the mode that was asked for",
    peers: &["display/unavailable-returns-current"],
    ..Check::BASE
};

async fn unavailable_current(stage: &Stage) -> Outcome {
    let tour = stage.once(tour).await?;
    need_method(&tour)?;
    let undeclared;
    let lacking = tour.0.iter().find(|trip| !trip.advertised && !trip.entered());
    let refused = match lacking {
        Some(lacking) => lacking,
        None => {
            undeclared = trip(stage, Fixture::InlineOnly, "fullscreen").await?;
            &undeclared
        }
    };
    if refused.entered() {
        let granted = inconclusive("precondition: the host grants every mode, declared or not");
        return Ok(granted.citing(&refused.answer.entry));
    }
    let mut found = vec![("from inline".to_owned(), names_current(refused.mode, &refused.answer, "inline"))];
    // Only a view that outlives the change can ask again from there.
    let is_lasting = |trip: &&Trip| trip.moved && trip.named() == trip.mode && !trip.restarted;
    for away in tour.0.iter().filter(|_| lacking.is_some()).filter(is_lasting) {
        let answer = ask_from(stage, away.mode, refused.mode).await?;
        found.extend(
            answer.map(|answer| {
                (format!("from {}", away.mode), names_current(refused.mode, &answer, away.mode))
            }),
        );
    }
    Ok(cases(found))
}

/// `None` if this time the view does not get to `current`, or does not last there.
async fn ask_from(stage: &Stage, current: &str, wanted: &str) -> Outcome<Option<Answer>> {
    let view = stage.view(Fixture::Counter).await?;
    let is_there =
        request_mode(&view, current, true).await?.result().is_some_and(|result| result["mode"] == current);
    view.unless_gone(resting_placement(&view).await)?;
    let answer = request_mode(&view, wanted, false).await?;
    let lasted = view.is_live().await?;
    request_mode(&view, "inline", true).await?;
    // It may still cover the page.
    if stage.new_conversation().await.is_err() {
        stage.spend_host();
    }
    Ok((is_there && lasted).then_some(answer))
}

fn names_current(asked: &str, answer: &Answer, current: &str) -> Finding {
    let finding = match answer.result().map_or(&Value::Null, |result| &result["mode"]) {
        named if named == current => pass(format!("a request for {asked} was answered with {current}")),
        Value::Null => fail(format!("a request for {asked} got {answer}")),
        named => fail(format!("a request for {asked} was answered with {}", brief(named))),
    };
    finding.citing(&answer.entry)
}

const RESOURCE_MODES: Check = Check {
    id: "display/resource-modes",
    level: Level::Should,
    basis: Basis::Sdk,
    section: "display-modes",
    requirement: "A mode that the resource's own list leaves out is refused, though appCapabilities has it.",
    expected: "the frame stays inline",
    method: "The resource lists only inline, while its view declares every mode and asks for each.",
    fix: "when _meta.ui.availableDisplayModes is given, prefer it to the view's own list",
    ..Check::BASE
};

async fn resource_modes(stage: &Stage) -> Outcome {
    stays_inline(stage, Fixture::ResourceModes).await
}
