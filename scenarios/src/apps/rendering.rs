//! Whether a view shows anything, and whether it throws.

use hostproof_harness::app::{OrdinaryLife, TOO_LARGE, UncaughtError};

use super::excuses::{fail_unless_hindered, fail_unless_refused, refused_origins};
use super::messages::connected;
use super::prelude::*;
use super::shown::{showable, shown};

pub async fn paints(tested: &ToolUnderTest<'_>) -> Outcome {
    showable(tested).await?;
    // This is the check that a view fails by freezing the page.
    tested.ordinary_life().await?;
    let OrdinaryLife { log, at_rest, .. } = shown(tested).await?;
    if let Some(lost) = log.lost() {
        return Ok(fail(&lost.reason, &lost.entry));
    }
    had_its_result(tested, log)?;
    let paint = log.paint_at(*at_rest);
    let evidence = entries(paint.as_slice());
    if log.is_painted_at(*at_rest) {
        // A view that lacks an external script may show nothing but its own error message.
        if let Some(refusal) = refused_origins(log) {
            connected(tested).await?;
            tested.note(&format!("{refusal}, so the view ran without it"));
        }
        let when = if tested.has_result() { "with its result" } else { "before any result" };
        return Ok(pass(format!("the view shows something {when}"), log).citing(evidence));
    }
    connected(tested).await?;
    if !tested.has_result() {
        let how = tested.how_to_allow();
        return Ok(skipped(format!("the view shows nothing without a result; to call the tool, {how}")));
    }
    Ok(fail_unless_hindered(tested, log, "the view shows nothing").citing(evidence))
}

/// A view cannot be judged on its result if it was meant to get one and did not.
fn had_its_result(tested: &ToolUnderTest, log: &ViewLog) -> Outcome<()> {
    let advice = "check --args and --env";
    match (log.result(), log.cancellation()) {
        _ if !tested.has_result() => Ok(()),
        (Some((result, _)), _) if !result.is_error() => Ok(()),
        (Some((result, entry)), _) => {
            let text = brief(&result.content()[0]["text"]);
            Err(inconclusive(format!("the tool answered with the error {text}; {advice}")).citing([entry]))
        }
        (None, Some(end)) if end.reason.contains(TOO_LARGE) => {
            Err(inconclusive(TOO_LARGE).citing([&end.entry]))
        }
        (None, Some(end)) => {
            let reason = brief(&json!(end.reason));
            Err(inconclusive(format!("the call failed with {reason}; {advice}")).citing([&end.entry]))
        }
        (None, None) => Err(inconclusive("the server hangs: it did not answer the call")),
    }
}

pub const NO_ERRORS: Check = Check {
    id: "app/no-errors",
    basis: Basis::Field,
    section: "lifecycle",
    requirement: "The view raises no uncaught error.",
    expected: "no uncaught exception and no unhandled rejection, from its start to its teardown",
    method: "A listener is in the view's document before its own scripts. What it logs does not count.",
    fix: "fix or catch the error; a line number is that of the resource's HTML",
    ..Check::BASE
};

pub async fn no_errors(tested: &ToolUnderTest<'_>) -> Outcome {
    let log = &shown(tested).await?.log;
    let errors = log.errors();
    if !errors.is_empty() {
        had_its_result(tested, log)?;
    }
    Ok(errors_among(log, &errors))
}

pub fn errors_among(log: &ViewLog, errors: &[Recorded<UncaughtError>]) -> Finding {
    const MOST_NAMED: usize = 3;
    if errors.is_empty() {
        return pass("no uncaught error", log);
    }
    let mut distinct = Vec::new();
    for error in errors {
        let words = format!("{} ({})", error.text, error.place);
        if !distinct.contains(&words) && distinct.len() < MOST_NAMED {
            distinct.push(words);
        }
    }
    fail_unless_refused(log, &format!("the view threw {}", distinct.join("; ")), entries(errors))
}
