//! State that a view leaves with the host for its next start.

use hostproof_harness::journal::Kind;

use super::lifecycle_end::{not_restored, reload};
use crate::support::features::Attempt;
use crate::support::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("view-state").check(&PRIVATE, private).check(&RESTORED, restored)]
}

/// The effect is only that the host accepted it.
pub async fn set_state(view: &View, state: &Value) -> Outcome<Attempt<()>> {
    let mut attempt =
        Attempt::make(view, "viewState", ("ui/set-view-state", json!({"state": state})), || Some(())).await?;
    attempt.effect.take_if(|()| !attempt.answer.is_success());
    if attempt.effect.is_none() && view.capability("viewState")["readOnly"] == true {
        return Err(unsupported("the host's view state is read-only"));
    }
    Ok(attempt)
}

const PRIVATE: Check = Check {
    id: "view-state/private",
    level: Level::Should,
    basis: Basis::Sdk,
    section: "view-state",
    requirement: "State set by ui/set-view-state goes to neither model nor server.",
    expected: "the state's nonce in no model request and no frame to a server",
    method: "The view sets its state. A call and a user's turn follow, and both witnesses are searched.",
    fix: "keep view state apart from the messages and results that are sent on",
    ..Check::BASE
};

async fn private(stage: &Stage) -> Outcome {
    let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
    let began = stage.now();
    set_state(&view, &json!({"word": word})).await?.working(&RESTORED)?;
    view.flush().await?;
    let mut witnesses = vec![("server", Kind::Mcp)];
    if stage.has_model() {
        stage.chat().await?;
        witnesses.push(("model", Kind::Model));
    }
    Ok(cases(witnesses.into_iter().map(|(case, kind)| {
        let leaks = stage.journal().after(began, |entry| entry.kind == kind && entry.mentions(&word));
        (
            case,
            if leaks.is_empty() {
                pass("it never saw the state")
            } else {
                fail("it was sent the state").citing(&leaks)
            },
        )
    })))
}

const RESTORED: Check = Check {
    id: "view-state/restored",
    level: Level::May,
    basis: Basis::Sdk,
    section: "view-state",
    requirement: "State set by ui/set-view-state comes back when the view restarts.",
    expected: "the same state in hostContext.viewState after a reload",
    method: "The view sets its state, and the profile's reload steps are played.",
    fix: "store the state with the tool call, and return it in the next handshake",
    ..Check::BASE
};

async fn restored(stage: &Stage) -> Outcome {
    let (view, state) =
        (stage.view(Fixture::Counter).await?, json!({"word": nonce(), "list": [0, false, "é"]}));
    let attempt = set_state(&view, &state).await?;
    if attempt.effect.is_none() {
        return Ok(attempt.without_effect("it was not kept"));
    }
    let after = reload(stage, &view).await?.ok_or_else(not_restored)?;
    Ok(crate::support::results::compare(&state, &after.context("viewState")).citing(&after.handshake()))
}
