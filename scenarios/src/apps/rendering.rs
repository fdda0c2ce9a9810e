//! Whether a view shows anything, and whether it throws or shows an error.

use hostproof_harness::app::{TOO_LARGE, UncaughtError};

use super::content::{blankness, error_line, quoted};
use super::excuses::{fail_unless_hindered, fail_unless_refused, refused_origins};
use super::messages::connected;
use super::policy::in_words;
use super::prelude::*;
use super::shown::{PAINTS, seen, showable, shown};

pub async fn paints(tested: &ToolUnderTest<'_>) -> Outcome {
    showable(tested).await?;
    // This is the check that a view fails by freezing the page.
    tested.ordinary_life().await?;
    let life @ Life { log, at_rest, look } = shown(tested).await?;
    if let Some(lost) = log.lost() {
        return Ok(fail(&lost.reason, &lost.entry));
    }
    had_its_result(tested, log)?;
    let paint = log.paint_at(*at_rest);
    let evidence = entries(paint.as_slice());
    let Some(blank) = blankness(life) else {
        // A view that lacks an external script may show nothing but its own error message.
        if let Some(refusal) = refused_origins(log) {
            connected(tested).await?;
            tested.note(&format!("{refusal}, so the view ran without it"));
        }
        let when = if tested.has_result() { "with its result" } else { "before any result" };
        return Ok(pass(format!("the view shows something {when}"), log).citing(evidence).citing(look));
    };
    connected(tested).await?;
    if !tested.has_result() {
        let why = tested.why_not_called();
        return Ok(skipped(format!(
            "the view shows nothing without a result. Its tool was not called, since {why}"
        )));
    }
    Ok(fail_unless_hindered(tested, log, blank).citing(evidence).citing(look))
}

/// Goes on only for a view that completed its handshake and shows something.
pub async fn painted<'a>(tested: &'a ToolUnderTest<'_>) -> Outcome<(&'a Life, &'a Look)> {
    let life = connected(tested).await?;
    let found = after(&PAINTS, paints(tested).await.and_then(passed));
    found.map_err(|finding| if finding.because.is_none() { finding.because(&PAINTS) } else { finding })?;
    Ok((life, seen(life)?))
}

pub const SHOWS_NO_ERROR: Check = Check {
    id: "app/shows-no-error",
    section: "lifecycle",
    requirement: "The view shows no error message when its tool has succeeded.",
    expected: "content, and not the text of an exception that the view caught",
    method: "The view's visible text is searched for the words of an exception, and for an apology such as \
        \"Error: …\" that is most of what it says. Text that the server sent as data does not count.",
    fix: "fix what the view caught; app/policy says whether the CSP is the cause",
    ..FROM_FIELD
};

pub async fn shows_no_error(tested: &ToolUnderTest<'_>) -> Outcome {
    let life = shown(tested).await?;
    let (log, look) = (&life.log, seen(life)?);
    let Some(line) = error_line(life, tested.resource().await?) else {
        return Ok(pass("the view shows no error message", look));
    };
    had_its_result(tested, log)?;
    let observed = format!("the view shows {}{}", quoted(line), hint_at_csp(log));
    if !tested.has_result() {
        return Ok(skipped(format!(
            "{observed}, but its tool was not called, since {}",
            tested.why_not_called()
        )));
    }
    let failed_call = log.received().into_iter().find(|reply| reply.tool_result().is_error());
    Ok(match failed_call {
        Some(reply) => inconclusive(format!("{observed}, after a call of its own failed; check --env"))
            .citing([&reply.entry]),
        None => fail_unless_hindered(tested, log, &observed).citing([look]),
    })
}

/// What the CSP blocked, as a further sentence.
pub fn hint_at_csp(log: &ViewLog) -> String {
    let first = log.violations().into_iter().next();
    first.map(|violation| format!(". {}", in_words(log, &violation))).unwrap_or_default()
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
    method: "A listener is in the view's document before its own scripts, and in the frames and workers that the \
        view makes. What it logs does not count.",
    revised: Some(3),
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
