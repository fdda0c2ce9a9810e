//! Inline, fullscreen and picture-in-picture.

mod by_the_host;

use crate::prelude::*;
use crate::stories::display::{LOST_IN_CHANGE, Trip, ask_from, plain_trips, trip};

pub fn scenarios() -> Vec<Scenario> {
    let own = vec![
        Scenario::new("display-modes")
            .takes(Counter, &[Trace::Requests, Trace::Denial, Trace::Talk, Trace::Context])
            .leaves(Counter, &[Trace::Requests, Trace::Layout])
            .check(&RETURNS_MODE, returns_mode)
            .check(&NOTIFIED, notified)
            .check(&STATE_KEPT, state_kept)
            .check(&DIMENSIONS_TRUE, dimensions_true)
            .check(&ONE_LIVE_VIEW, one_live_view),
        Scenario::new("display-limits")
            .late()
            .check(&UNDECLARED_REFUSED, undeclared_refused)
            .check(&UNAVAILABLE_CURRENT, unavailable_current)
            .check(&RESOURCE_MODES, resource_modes),
    ];
    [own, by_the_host::scenarios()].concat()
}

/// The plain view's trips. A host with one mode need not know the method.
async fn served_trips(stage: &Stage) -> Outcome<Rc<Vec<Trip>>> {
    let trips = stage.known(plain_trips).await?;
    if !trips.iter().any(Trip::was_served) {
        return Err(unsupported(
            "the host advertises no other mode than inline, and does not serve requests for one",
        ));
    }
    Ok(trips)
}

/// One case for each mode that the host really enters.
async fn for_modes_entered(stage: &Stage, judge: impl AsyncFn(&Trip) -> Outcome) -> Outcome {
    let mut found = Vec::new();
    for trip in stage.known(plain_trips).await?.iter().filter(|trip| trip.entered() && trip.mode != trip.home)
    {
        found.push((trip.mode, judge(trip).await?));
    }
    Ok(if found.is_empty() { unsupported("the host shows views in one mode only") } else { cases(found) })
}

const RETURNS_MODE: Check = Check {
    id: "display/returns-mode",
    level: Level::Must,
    basis: Basis::Apps,
    section: "display-modes",
    requirement: "The reply to a mode request names the mode that is really in effect.",
    expected: "the reply names the new mode if the frame moved, and the old one if it did not",
    method: "The view asks for fullscreen and for pip, and its frame is measured before and after. A view \
        that the host opened in another mode first asks for inline.",
    fix: "reply with { mode } after deciding, naming the mode that is then in effect",
    peers: &["display/return-resulting-mode"],
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn returns_mode(stage: &Stage) -> Outcome {
    let judge = |trip: &Trip| {
        let Trip { answer, home, .. } = trip;
        match (answer.mode().as_str(), &trip.false_return) {
            (None, _) if trip.restarted && answer.is_silent() => {
                inconclusive("the view was restarted before the reply could reach it")
            }
            (None, _) => fail(format!("the view got {answer} that names no mode"), answer),
            (Some(named), _) if named == home && trip.moved => {
                fail(format!("the reply says {named}, but the frame moved"), answer)
            }
            (Some(named), _) if named != home && !trip.moved && trip.had_room => {
                fail(format!("the reply says {named}, but the frame stayed as it was"), answer)
            }
            (_, Some(back)) => {
                fail(format!("on the way back the reply says {home}, but the frame stayed"), (answer, back))
            }
            (Some(named), None) => pass(format!("the reply says {named}, and so it is"), answer),
        }
    };
    // What a host answers for a mode that it lacks is another check's affair, unless it claims to have entered it.
    Ok(cases(
        served_trips(stage)
            .await?
            .iter()
            .filter(|trip| trip.was_served())
            .map(|trip| (trip.mode, judge(trip))),
    ))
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
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn notified(stage: &Stage) -> Outcome {
    for_modes_entered(stage, async |trip| {
        Ok(trip
            .notice
            .as_ref()
            .map_or_else(|| unsupported("not notified"), |notice| pass("notified", notice)))
    })
    .await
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
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn state_kept(stage: &Stage) -> Outcome {
    // A guided run cannot find a document that has taken the view's place, if the host does not answer it.
    if stage.is_guided()
        && let Err(lost) = stage.known(plain_trips).await
    {
        let is_lost = lost.observed == LOST_IN_CHANGE;
        return Ok(if is_lost {
            fail(LOST_IN_CHANGE, stage.note("finds no view that answers", ()))
        } else {
            lost
        });
    }
    for_modes_entered(stage, async |trip| {
        Ok(pass_if(!trip.restarted, "the view kept running", "the view was restarted", &trip.answer))
    })
    .await
}

const DIMENSIONS_TRUE: Check = Check {
    id: "display/dimensions-true",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "container-dimensions",
    requirement: "After a change of mode and back, a height or width that the host states as fixed is the frame's.",
    expected: "no fixed dimension that is more than 48 px off",
    method: "Compares the view's latest containerDimensions with its frame, after each mode.",
    fix: "send the whole of containerDimensions anew on each change of mode, also on the way back",
    since: 3,
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn dimensions_true(stage: &Stage) -> Outcome {
    /// A host may state the size of a container that has padding or a title bar.
    const MOST_OFF: f64 = 48.0;
    for_modes_entered(stage, async |trip| {
        Ok(match trip.fixed.iter().find(|(_, stated, real)| (stated - **real).abs() > MOST_OFF) {
            Some((dimension, _, real)) => fail(format!("the stated {dimension} is not the frame's"), real),
            None => pass("no stated dimension is wrong", &trip.answer),
        })
    })
    .await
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
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn one_live_view(stage: &Stage) -> Outcome {
    for_modes_entered(stage, async |Trip { copies, .. }| {
        let otherwise = format!("{} copies are running and answered by the host", **copies);
        Ok(pass_if(**copies == 1, "one copy", otherwise, copies))
    })
    .await
}

/// A view that declares only inline asks for fullscreen.
async fn undeclared_fullscreen(stage: &Stage) -> Outcome<Trip> {
    trip(stage, Fixture::InlineOnly, "fullscreen").await
}

fn stayed_inline(trip: &Trip) -> Finding {
    pass_if(!trip.entered(), "the view stayed inline", "the view was put in it", &trip.answer)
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
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn undeclared_refused(stage: &Stage) -> Outcome {
    for_modes_entered(stage, async |control| {
        let trip = match control.mode {
            "fullscreen" => stage.shared(undeclared_fullscreen).await?,
            other => trip(stage, Fixture::InlineOnly, other).await?.into(),
        };
        if !trip.entered() && trip.opening.context().display_mode() == Some(trip.mode) {
            return Ok(fail("the view was opened in it", &trip.opening).since(2));
        }
        Ok(stayed_inline(&trip))
    })
    .await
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
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn unavailable_current(stage: &Stage) -> Outcome {
    let trips = served_trips(stage).await?;
    let Some(lacking) = trips.iter().find(|trip| !trip.advertised && !trip.entered()) else {
        let undeclared = stage.shared(undeclared_fullscreen).await?;
        if undeclared.entered() {
            let all_granted = inconclusive("precondition: the host grants every mode, declared or not");
            return Ok(all_granted.because(&UNDECLARED_REFUSED).citing([&undeclared.answer]));
        }
        return Ok(cases([refused_at_home(&undeclared)]));
    };
    let mut found = vec![refused_at_home(lacking)];
    // Only a view that outlives the change can ask again from there.
    for away in trips.iter().filter(|trip| trip.moved && *trip.answer.mode() == trip.mode && !trip.restarted)
    {
        let answer = ask_from(stage, away.mode, lacking.mode).await?;
        found.extend(answer.map(|answer| names_current(lacking.mode, &answer, away.mode)));
    }
    Ok(cases(found))
}

fn refused_at_home(trip: &Trip) -> (String, Finding) {
    let (case, finding) = names_current(trip.mode, &trip.answer, &trip.home);
    // The first catalogue took any move of the frame for the mode that was asked for.
    (case, if trip.moved { finding.since(2) } else { finding })
}

fn names_current(asked: &str, answer: &Answer, current: &str) -> (String, Finding) {
    let finding = match answer.mode() {
        named if named == current => {
            pass(format!("a request for {asked} was answered with {current}"), answer)
        }
        Value::Null => fail(format!("a request for {asked} got {answer}"), answer),
        named => fail(format!("a request for {asked} was answered with {}", brief(named)), answer),
    };
    (format!("from {current}"), finding)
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
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn resource_modes(stage: &Stage) -> Outcome {
    for_modes_entered(stage, async |control| {
        Ok(stayed_inline(&trip(stage, Fixture::ResourceModes, control.mode).await?))
    })
    .await
}
