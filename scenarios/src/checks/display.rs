//! Inline, fullscreen and picture-in-picture.

use super::display_trip::{Tour, Trip, request_mode, tour, trip};
use crate::support::layout::resting_placement;
use crate::support::prelude::*;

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

/// One case for each mode that the host really enters.
async fn for_modes_entered(stage: &Stage, judge: impl AsyncFn(&Trip) -> Outcome) -> Outcome {
    let mut found = Vec::new();
    for trip in stage.once(tour).await?.0.iter().filter(|trip| trip.entered() && trip.mode != trip.home) {
        found.push((trip.mode, judge(trip).await?));
    }
    Ok(if found.is_empty() { unsupported("the host shows views in one mode only") } else { cases(found) })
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
    expected: "the reply names the new mode if the frame moved, and the old one if it did not",
    method: "The view asks for fullscreen and for pip, and its frame is measured before and after. A view \
        that the host opened in another mode first asks for inline.",
    fix: "reply with { mode } after deciding, naming the mode that is then in effect",
    peers: &["display/return-resulting-mode"],
    revised: Some(2),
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
            Some(named) if named == trip.home && trip.moved => {
                fail(format!("the reply says {named}, but the frame moved"))
            }
            Some(named) if named != trip.home && !trip.moved && trip.had_room => {
                fail(format!("the reply says {named}, but the frame stayed as it was"))
            }
            Some(_) if trip.false_return.is_some() => {
                fail(format!("on the way back the reply says {}, but the frame stayed", trip.home))
                    .citing(&trip.false_return)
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
    revised: Some(2),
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
    revised: Some(2),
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
    revised: Some(2),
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
        Ok(if trip.entered() {
            fail("the view was put in it").citing(&trip.answer.entry)
        } else if fixture == Fixture::InlineOnly && trip.opened_in() == Some(trip.mode) {
            fail("the view was opened in it").citing(&trip.opening).since(2)
        } else {
            pass("the view stayed inline").citing(&trip.answer.entry)
        })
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
    revised: Some(2),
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
    revised: Some(2),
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
        let granted = inconclusive("precondition: the host grants every mode, declared or not")
            .because(&UNDECLARED_REFUSED);
        return Ok(granted.citing(&refused.answer.entry));
    }
    let named = names_current(refused.mode, &refused.answer, &refused.home);
    // The first catalogue took any move of the frame for the mode that was asked for.
    let mut found =
        vec![(format!("from {}", refused.home), if refused.moved { named.since(2) } else { named })];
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
    revised: Some(2),
    ..Check::BASE
};

async fn resource_modes(stage: &Stage) -> Outcome {
    stays_inline(stage, Fixture::ResourceModes).await
}
