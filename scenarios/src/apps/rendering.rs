//! Whether a view shows anything, and whether it throws.

use hostproof_harness::app::{Seen, Showing, Subject, TOO_LARGE};

use super::{connected, fail_unless_hindered, fail_unless_refused, refused_origins, showable, shown};
use crate::support::prelude::*;

pub const PAINTS: Check = Check {
    id: "app/paints",
    section: "lifecycle",
    requirement: "The view shows something.",
    expected: "visible text, a picture, a control or a shape, once the view has its result",
    method: "The view's document is searched for anything visible. The screenshot shows what that is.",
    fix: "look at the screenshot, and at app/no-errors and app/policy",
    ..Check::BASE
};

pub async fn paints(subject: &Subject<'_>) -> Outcome {
    showable(subject).await?;
    // This is the check that a view fails by freezing the page.
    subject.ordinary().await?;
    let (showing, at_rest) = shown(subject).await?;
    if let Some(lost) = showing.seen(Seen::Lost).first() {
        return Ok(fail(lost.data["text"].as_str().unwrap_or_default()).citing([*lost]));
    }
    had_its_result(subject, showing)?;
    if showing.is_painted_at(at_rest) {
        // What it shows may be no more than its own complaint.
        if let Some(refusal) = refused_origins(showing) {
            connected(subject).await?;
            subject.note(&format!("{refusal}, so the view ran without it"));
        }
        let when = if subject.has_result() { "with its result" } else { "before any result" };
        return Ok(pass(format!("the view shows something {when}")).citing(showing.paint_at(at_rest)));
    }
    connected(subject).await?;
    if !subject.has_result() {
        let how = subject.permission();
        return Ok(skipped(format!("the view shows nothing without a result; to call the tool, {how}")));
    }
    Ok(fail_unless_hindered(subject, showing, "the view shows nothing").citing(showing.paint_at(at_rest)))
}

/// A view that was to get a result and did not has not been seen at work.
pub fn had_its_result(subject: &Subject, showing: &Showing) -> Outcome<()> {
    let (finished, cancelled) = (showing.seen(Seen::Finished), showing.seen(Seen::Cancelled));
    let advice = "check --args and --env";
    let why = match (finished.first().map(|entry| &entry.data["result"]), cancelled.first()) {
        _ if !subject.has_result() => return Ok(()),
        (Some(result), _) if result["isError"] != true => return Ok(()),
        (Some(result), _) => {
            format!("the tool answered with the error {}; {advice}", brief(&result["content"][0]["text"]))
        }
        (None, Some(cancelled)) if cancelled.mentions(TOO_LARGE) => TOO_LARGE.into(),
        (None, Some(cancelled)) => {
            format!("the call failed with {}; {advice}", brief(&cancelled.data["text"]))
        }
        (None, None) => "the server hangs: it did not answer the call".into(),
    };
    Err(inconclusive(why).citing(finished).citing(cancelled))
}

pub const NO_ERRORS: Check = Check {
    id: "app/no-errors",
    basis: Basis::Field,
    section: "lifecycle",
    requirement: "The view raises no uncaught error.",
    expected: "no uncaught exception and no unhandled rejection, from its start to its teardown",
    method: "A listener is in the view's document before its own scripts. What it logs does not count.",
    fix: "mend or catch the error; a line number is that of the resource's HTML",
    ..Check::BASE
};

pub async fn no_errors(subject: &Subject<'_>) -> Outcome {
    let (showing, _) = shown(subject).await?;
    let errors = showing.seen(Seen::Error);
    if !errors.is_empty() {
        had_its_result(subject, showing)?;
    }
    Ok(errors_among(showing, &errors))
}

pub fn errors_among(showing: &Showing, errors: &[&Arc<Entry>]) -> Finding {
    const NAMED: usize = 3;
    let mut distinct = Vec::new();
    for entry in errors {
        let field = |name: &str| entry.data[name].as_str().unwrap_or_default();
        let words = format!("{} ({})", field("text"), field("place"));
        if !distinct.contains(&words) && distinct.len() < NAMED {
            distinct.push(words);
        }
    }
    match distinct.is_empty() {
        true => pass("no uncaught error"),
        false => fail_unless_refused(showing, format!("the view threw {}", distinct.join("; ")))
            .citing(errors.to_vec()),
    }
}
