//! Whether a view survives what every host will one day do to it: an error, a cancellation and a dark theme.

use hostproof_harness::app::{Disturbance, Disturbed};

use super::excuses::fail_unless_hindered;
use super::messages::connected;
use super::policy::violations_among;
use super::prelude::*;
use super::rendering::errors_among;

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

pub async fn error(tested: &ToolUnderTest<'_>) -> Outcome {
    survives(tested, Disturbance::Error).await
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

pub async fn cancel(tested: &ToolUnderTest<'_>) -> Outcome {
    survives(tested, Disturbance::Cancel).await
}

pub const DARK: Check = Check {
    id: "app/survives-dark",
    level: Level::Should,
    basis: Basis::Field,
    section: "theming",
    requirement: "The view survives a dark theme.",
    expected: "no new uncaught error or violation, and a view that shows something as it does in the light",
    method: "A fresh view starts in the dark and gets the same result again. The theme then goes light, and dark \
        again. app/readable and app/contrast judge the colours.",
    fix: "handle theme in the host context, both at the start and in host-context-changed",
    ..Check::BASE
};

pub async fn dark(tested: &ToolUnderTest<'_>) -> Outcome {
    survives(tested, Disturbance::Dark).await
}

async fn survives(tested: &ToolUnderTest<'_>, disturbance: Disturbance) -> Outcome {
    let Life { log: ordinary, at_rest, .. } = connected(tested).await?;
    let Disturbed { life: Life { log, at_rest: after, .. }, before, .. } =
        tested.disturbed(disturbance).await?;
    let (before, after) = (*before, *after);
    passed(new_errors(log, ordinary, disturbance))?;
    passed(new_violations(log, ordinary))?;
    let was_painted = match disturbance {
        Disturbance::Dark => ordinary.is_painted_at(*at_rest),
        _ => log.is_painted_at(before),
    };
    let paint = log.paint_at(after);
    Ok(if let Some(lost) = log.lost() {
        fail(&lost.reason, &lost.entry)
    } else if !log.is_initialized() {
        no_handshake(tested, log, disturbance)
    } else if log.is_painted_at(after) {
        pass("the view raised no error, and shows something", log).citing(entries(paint.as_slice()))
    } else if let Some(request) = log.close_request() {
        pass("the view raised no error, and asked to be closed", &request.entry)
    } else if was_painted {
        fail_unless_hindered(tested, log, "the view went blank").citing(entries(paint.as_slice()))
    } else {
        pass("the view raised no error, and shows nothing, as before", log)
    })
}

/// An error that the view also raises in its ordinary life is another check's finding.
fn new_errors(log: &ViewLog, ordinary: &ViewLog, disturbance: Disturbance) -> Finding {
    // If the ordinary result was an error too, then that error result may be the cause of the usual errors.
    let had_error_result = ordinary.result().is_some_and(|(result, _)| result.is_error());
    let usual =
        if had_error_result && disturbance == Disturbance::Error { Vec::new() } else { ordinary.errors() };
    let mut errors = log.errors();
    errors.retain(|error| usual.iter().all(|known| known.text != error.text));
    errors_among(log, &errors)
}

fn new_violations(log: &ViewLog, ordinary: &ViewLog) -> Finding {
    let (mut violations, usual) = (log.violations(), ordinary.violations());
    violations.retain(|violation| usual.iter().all(|known| known.blocked != violation.blocked));
    violations_among(log, &violations)
}

/// Until the handshake, only the dark theme makes this view's life differ from the ordinary one.
fn no_handshake(tested: &ToolUnderTest, log: &ViewLog, disturbance: Disturbance) -> Finding {
    match disturbance {
        Disturbance::Dark => {
            fail_unless_hindered(tested, log, "in the dark, the view did not complete its handshake")
        }
        _ => inconclusive("this time the view did not complete its handshake"),
    }
}
