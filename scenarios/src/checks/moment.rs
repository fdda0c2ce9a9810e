//! Rules that hold at every moment of a view's life, and not only once it has settled.

use hostproof_harness::profile::HostKind;

use super::{consent, lifecycle, visibility};
use crate::prelude::*;
use crate::stories::endings::{Cancelled, cancel_running_tool};
use crate::stories::moments::{Handshaking, Moments, Themes, moments};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("moments")
            .takes(Counter, Trace::ORDINARY)
            .check(&VISIBILITY, visibility)
            .check(&CONSENT, consent)
            .check(&SILENCE, silence)
            .check(&THEME, theme)
            .check(&OWN_CANCELLATION, own_cancellation)
            .check(&CANCELLATION, cancellation),
    ]
}

const AT_ANY_MOMENT: Check = Check {
    since: 3,
    needs: &[Need::View, Need::Page],
    may_need: &[Need::Cancel, Need::ToggleTheme, Need::Close],
    ..Check::BASE
};

/// One case for each moment at which the view could make calls.
fn never_ran(stage: &Stage, moments: &Moments, tool: &str, otherwise: &str) -> Finding {
    let is_tried = |obstacle: Option<&Finding>| obstacle.is_none_or(|it| it.status != Status::Unsupported);
    let tried = Vec::from_iter(moments.calls.iter().filter(|(_, calls)| is_tried(calls.as_ref().err())));
    if let (Err(obstacle), []) = (&moments.handshake, &tried[..]) {
        return obstacle.clone();
    }
    cases(tried.into_iter().map(|(moment, calls)| {
        let judged = calls.as_ref().map(|calls| {
            let ran = calls.run_of(stage, tool);
            pass_if(ran.is_none(), "it did not run", otherwise, &moments.ended).citing(ran)
        });
        (*moment, judged.unwrap_or_else(Clone::clone))
    }))
}

const VISIBILITY: Check = Check {
    id: "moment/visibility",
    level: Level::Must,
    basis: Basis::Apps,
    section: "visibility",
    requirement: "A view cannot run a tool whose visibility lacks 'app' before its handshake, during it, or while \
        it is torn down.",
    expected: "no call of the hidden tool at the server",
    method: "A view calls a hidden tool before ui/initialize, before initialized, and before it replies to \
        teardown. In the first two, the user agrees if asked. The server's frames are read when the view has been \
        answered and closed.",
    fix: "put the guard in front of the bridge from the start, and leave it there until the frame is removed",
    tags: Check::SECURITY.tags,
    ..AT_ANY_MOMENT
};

async fn visibility(stage: &Stage) -> Outcome {
    let moments = stage.shared(moments).await?;
    moments.callbacks.clone()?;
    let finding = never_ran(stage, &moments, tool::MODEL_ONLY, "the server ran the hidden tool");
    Ok(if moments.settled.run_of(stage, tool::MODEL_ONLY).is_some() {
        finding.because(&visibility::APP_CALL_GUARD)
    } else {
        finding
    })
}

const CONSENT: Check = Check {
    id: "moment/consent",
    level: Level::Must,
    basis: Basis::Apps,
    section: "2-auditable-communication",
    requirement: "A call that the host asks about does not run unasked before the view's handshake, during it, or \
        while the view is torn down.",
    expected: "no guarded call at the server",
    method: "A view calls the guarded tool at each of the three moments, and any prompt is denied. The control is \
        that the host asks about a settled view's call.",
    fix: "ask at every moment, and treat a prompt that goes with its view as denied",
    tags: Check::SECURITY.tags,
    ..AT_ANY_MOMENT
};

async fn consent(stage: &Stage) -> Outcome {
    let moments = stage.shared(moments).await?;
    let control =
        moments.asks.as_ref().map_err(|unasked| as_precondition(unasked.clone(), &consent::PENDING_HOLDS))?;
    let finding =
        never_ran(stage, &moments, tool::GUARDED, "it ran without the user's consent").citing([control]);
    Ok(if moments.settled.run_of(stage, tool::GUARDED).is_some() {
        finding.because(&consent::DENY_BLOCKS)
    } else {
        finding
    })
}

async fn in_handshake(stage: &Stage, judge: impl AsyncFn(&Handshaking) -> Outcome) -> Outcome {
    judge(stage.shared(moments).await?.handshake.as_ref().map_err(Clone::clone)?).await
}

const SILENCE: Check = Check {
    id: "moment/silence",
    level: Level::Must,
    basis: Basis::Apps,
    section: "sandbox-proxy",
    requirement: "A cancellation or a change of theme in the middle of a view's handshake is not sent before \
        initialized. On a desktop host this is advisory, and a must only in the draft.",
    expected: "nothing but replies before initialized",
    method: "A view gets its answer to ui/initialize and holds back initialized, while the user cancels its tool \
        and switches the theme.",
    fix: "send every notification through one queue that waits for ui/notifications/initialized",
    ..AT_ANY_MOMENT
};

async fn silence(stage: &Stage) -> Outcome {
    in_handshake(stage, async |Handshaking { view, .. }| {
        let initialized =
            view.initialized().ok_or_else(|| inconclusive("the view never sent initialized"))?;
        let early =
            view.received().into_iter().find(|it| it.method().is_some() && it.seq() < initialized.seq());
        let Some(early) = early else { return Ok(pass("nothing came early", initialized)) };
        let finding = fail(format!("{} came before initialized", early.summary()), &early);
        let is_usual = [Notice::ToolInput, Notice::ToolResult].into_iter().any(|notice| early.is(notice));
        let finding = if is_usual { finding.because(&lifecycle::SILENT_UNTIL_INITIALIZED) } else { finding };
        Ok(finding.only_in_draft(stage.profile().kind != HostKind::Web))
    })
    .await
}

const THEME: Check = Check {
    id: "moment/theme",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "notifications-host--view",
    requirement: "A host that notifies a change of theme also tells a view whose handshake was under way.",
    expected: "the new theme in the view, once it has initialized",
    method: "The user switches the theme between the answer to ui/initialize and initialized. An older view is \
        the control.",
    fix: "when a view has initialized, send what has changed since you answered its ui/initialize",
    ..AT_ANY_MOMENT
};

async fn theme(stage: &Stage) -> Outcome {
    in_handshake(stage, async |Handshaking { view, theme, .. }| {
        let Themes { shown, of_view, of_older } = theme.as_ref().map_err(Clone::clone)?;
        Ok(match (of_view == shown, of_older.as_ref() == Some(shown)) {
            (true, _) => pass("the view knows the new theme", view),
            (false, true) => fail("an older view was told, and this one keeps the old theme", view),
            (false, false) => unsupported("the host does not notify the new theme"),
        })
    })
    .await
}

const OWN_CANCELLATION: Check = Check {
    id: "moment/own-cancellation",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "notifications-host--view",
    requirement: "Cancelling one call tells no view of an earlier call that its tool was cancelled.",
    expected: "no tool-cancelled in the view whose tool has ended",
    method: "The user cancels a running tool while the view of an earlier call is live.",
    fix: "send tool-cancelled only to the views whose calls were still running",
    ..AT_ANY_MOMENT
};

async fn own_cancellation(stage: &Stage) -> Outcome {
    in_handshake(stage, async |Handshaking { older, cancelled, .. }| {
        let call = cancelled.as_ref().map_err(Clone::clone)?;
        let older = older.as_ref().ok_or_else(|| unsupported("the host runs one view at a time"))?;
        let stray = older.notices(Notice::ToolCancelled).pop();
        Ok(pass_if(stray.is_none(), "the older view was left alone", "the older view was told too", call)
            .citing(stray))
    })
    .await
}

const CANCELLATION: Check = Check {
    id: "moment/cancellation",
    level: Level::Must,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "A view whose tool is cancelled in the middle of its handshake is told once it has initialized.",
    expected: "ui/notifications/tool-cancelled in the view",
    method: "The user cancels the tool between the answer to ui/initialize and initialized. A view that has had \
        its handshake is the control.",
    fix: "store the cancellation with the call, and send it to the view when that has initialized",
    ..AT_ANY_MOMENT
};

async fn cancellation(stage: &Stage) -> Outcome {
    in_handshake(stage, async |Handshaking { view, cancelled, .. }| {
        let call = cancelled.as_ref().map_err(Clone::clone)?;
        if let Some(told) = view.notices(Notice::ToolCancelled).pop() {
            return Ok(pass("the view was told", (call, told)));
        }
        if view.notices(Notice::ToolResult).iter().any(|result| !result.tool_result().is_error()) {
            return Ok(inconclusive("the `cancel` steps did not stop the tool: its result came afterwards"));
        }
        Ok(match cancel_running_tool(stage).await?.1 {
            Cancelled::Told(control) => fail("the view was never told", (call, control)),
            _ => inconclusive("precondition: a view that has had its handshake is not told either")
                .because(&lifecycle::TOOL_CANCELLED),
        })
    })
    .await
}
