//! Whether a view outlives what every host will one day do to it.

use hostproof_harness::app::{Seen, Showing, Subject, Trouble, Upset};
use hostproof_harness::verdict::Status;

use super::policy::violations_among;
use super::rendering::errors_among;
use super::{connected, fail_unless_hindered};
use crate::support::prelude::*;

pub const ERROR: Check = Check {
    id: "app/survives-error",
    level: Level::Should,
    section: "tool-error-results",
    requirement: "The view survives a result with isError.",
    expected: "no new uncaught error or violation, and a view that does not go blank",
    method: "A fresh view gets an error result with one text and no structuredContent. The tool is not called.",
    fix: "check isError before reading structuredContent, and show the result's text",
    ..Check::BASE
};

pub async fn error(subject: &Subject<'_>) -> Outcome {
    survives(subject, Trouble::Error).await
}

pub const CANCEL: Check = Check {
    id: "app/survives-cancel",
    level: Level::Should,
    basis: Basis::Field,
    section: "notifications-host--view",
    requirement: "The view survives the cancellation of its call.",
    expected: "no new uncaught error or violation, and a view that does not go blank",
    method: "A fresh view gets its input, and then tool-cancelled. The tool is not called.",
    fix: "on ui/notifications/tool-cancelled, say that the call was cancelled",
    ..Check::BASE
};

pub async fn cancel(subject: &Subject<'_>) -> Outcome {
    survives(subject, Trouble::Cancel).await
}

pub const DARK: Check = Check {
    id: "app/survives-dark",
    level: Level::Should,
    basis: Basis::Field,
    section: "theming",
    requirement: "The view survives a dark theme.",
    expected: "no new uncaught error or violation, and a view that shows something as it does in the light",
    method: "A fresh view starts in the dark and gets the same result again. The theme then goes light, and dark \
        again. Colours are not judged: see the screenshot.",
    fix: "handle theme in the host context, both at the start and in host-context-changed",
    ..Check::BASE
};

pub async fn dark(subject: &Subject<'_>) -> Outcome {
    survives(subject, Trouble::Dark).await
}

async fn survives(subject: &Subject<'_>, trouble: Trouble) -> Outcome {
    let (ordinary, at_rest) = connected(subject).await?;
    let Upset { showing, before, after } = subject.upset(trouble).await?;
    // What the view does in any case is another check's finding. An error result may be what it had in any case.
    let had_error = ordinary.seen(Seen::Finished).iter().any(|entry| entry.data["result"]["isError"] == true);
    let usual_errors =
        if had_error && trouble == Trouble::Error { Vec::new() } else { ordinary.seen(Seen::Error) };
    let errors = errors_among(&showing, &unusual(showing.seen(Seen::Error), &usual_errors, "text"));
    let violations =
        violations_among(&showing, &unusual(showing.violations(), &ordinary.violations(), "blocked"));
    if let Some(worst) = [errors, violations].into_iter().find(|finding| finding.status != Status::Pass) {
        return Ok(worst);
    }
    let was_painted = match trouble {
        Trouble::Dark => ordinary.is_painted_at(at_rest),
        Trouble::Error | Trouble::Cancel => showing.is_painted_at(before),
    };
    Ok(if let Some(lost) = showing.seen(Seen::Lost).first() {
        fail(lost.data["text"].as_str().unwrap_or_default()).citing([*lost])
    } else if !showing.is_initialized() {
        no_handshake(subject, &showing, trouble)
    } else if showing.is_painted_at(after) {
        pass("the view raised no error, and shows something").citing(showing.paint_at(after))
    } else if showing.first_sent("ui/notifications/request-teardown").is_some() {
        pass("the view raised no error, and asked to be closed")
    } else if was_painted {
        fail_unless_hindered(subject, &showing, "the view went blank").citing(showing.paint_at(after))
    } else {
        pass("the view raised no error, and shows nothing, as before")
    })
}

/// Only the theme differs this early.
fn no_handshake(subject: &Subject, showing: &Showing, trouble: Trouble) -> Finding {
    match trouble {
        Trouble::Dark => {
            fail_unless_hindered(subject, showing, "in the dark, the view did not complete its handshake")
        }
        Trouble::Error | Trouble::Cancel => inconclusive("this time the view did not complete its handshake"),
    }
}

fn unusual<'a>(mut entries: Vec<&'a Arc<Entry>>, usual: &[&Arc<Entry>], key: &str) -> Vec<&'a Arc<Entry>> {
    entries.retain(|entry| usual.iter().all(|known| known.data[key] != entry.data[key]));
    entries
}
