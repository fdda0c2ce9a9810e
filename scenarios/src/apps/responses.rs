//! Whether what a view shows follows from what it is told.

use hostproof_harness::app::{Disturbance, Disturbed};

use super::content::{placeholder_line, quoted, result_on_show, waiting_line};
use super::excuses::fail_unless_hindered;
use super::prelude::*;
use super::rendering::{hint_at_csp, painted};

pub const SHOWS_RESULT: Check = Check {
    id: "app/shows-result",
    section: "data-passing",
    requirement: "The view moves on once it has its input and its result.",
    expected: "a view that no longer says that it is loading, or that it has no data",
    method: "The view at rest is compared with a fresh one before and after a late input and result. One that stays \
        the same fails only if it shows a placeholder and has no other way to its data. app/responds judges the rest.",
    fix: "handle ui/notifications/tool-result, and set the handler before connecting",
    ..FROM_FIELD
};

pub async fn shows_result(tested: &ToolUnderTest<'_>) -> Outcome {
    let (life, look) = painted(tested).await?;
    let log = &life.log;
    if !tested.has_result() {
        return Ok(skipped(format!("the tool was not called, since {}", tested.why_not_called())));
    }
    let on_show = result_on_show(log, look);
    let stuck = |observed: &str| Ok(fail_unless_hindered(tested, log, observed).citing([look]));
    if log.delivery().is_none()
        && on_show.is_none()
        && (depends_on_result(log) || waiting_line(life).is_some())
    {
        return stuck("the host never sent the view its result");
    }
    let late =
        if tested.is_in_chosen_host() { None } else { Some(tested.disturbed(Disturbance::Late).await?) };
    tested.point_at(Some(look));
    if late.is_some_and(|late| misses_an_early_result(life, late)) {
        return stuck(
            "the view shows a result that comes late, and misses one that comes straight after the handshake",
        );
    }
    if let Some(line) = waiting_line(life) {
        let observed = format!("the view still says {} after its result{}", quoted(line), hint_at_csp(log));
        return match log.awaits_answer(false) && !tested.is_in_chosen_host() {
            true => Ok(inconclusive(format!("{observed}, and waits for the server; raise --time-scale"))
                .citing([look])),
            false => stuck(&observed),
        };
    }
    let untold = late.and_then(|late| late.look_before.as_ref());
    Ok(match (on_show, untold) {
        (Some(value), _) => pass(format!("the view shows {} from its result", quoted(&value)), look),
        (None, Some(untold)) if look.differs_from(untold) => {
            pass("the view differs from one that was told nothing", (untold, look))
        }
        (None, Some(untold)) if depends_on_result(log) && !look.facts.has_controls => {
            match placeholder_line(look) {
                Some(line) => {
                    stuck(&format!("the view says {}, as it did before it was told anything", quoted(line)))?
                        .citing([untold])
                }
                None => pass("the view does not change, and seems to be a static page", (untold, look)),
            }
        }
        (None, _) => pass("the view shows content, and is not waiting", look),
    })
}

/// Whether the result has data for the view, and the view has fetched none by itself.
fn depends_on_result(log: &ViewLog) -> bool {
    let data = log.result().and_then(|(result, _)| result.structured_content().as_object());
    data.is_some_and(|fields| !fields.is_empty())
        && log.calls().is_empty()
        && log.first_sent("resources/read").is_none()
}

fn misses_an_early_result(ordinary: &Life, late: &Disturbed) -> bool {
    let (Some(look), Some(untold), Some(told)) = (&ordinary.look, &late.look_before, &late.life.look) else {
        return false;
    };
    let shows_it =
        result_on_show(&late.life.log, told).is_some_and(|value| !untold.facts.text.contains(&value));
    shows_it && look.facts.text == untold.facts.text
}

pub const RESPONDS: Check = Check {
    id: "app/responds",
    level: Level::Advisory,
    section: "notifications-host--view",
    requirement: "The view changes when it is told of a result, an error, a cancellation or another theme.",
    expected: "another picture after each event, and other colours under another theme",
    method: "Each event is a case, and a fresh view is compared before and after it. A view that does not depend on \
        its call need not respond to how the call ends.",
    fix: "show the user what has happened, so that the view does not seem to be still at work",
    ..FROM_FIELD
};

pub async fn responds(tested: &ToolUnderTest<'_>) -> Outcome {
    let (life, look) = painted(tested).await?;
    let mut found = Vec::new();
    let events =
        [("result", Disturbance::Late), ("error", Disturbance::Error), ("cancellation", Disturbance::Cancel)];
    let mut shown = look;
    for (name, disturbance) in events.into_iter().skip(usize::from(!tested.has_result())) {
        let Disturbed { life: after, look_before, .. } = survived(tested, disturbance).await?;
        let finding = match look_before.as_ref().zip(after.look.as_ref()) {
            None => pass("the view is gone", &after.log),
            Some(both @ (before, after)) if after.differs_from(before) => pass("the view changed", both),
            Some(both @ (_, after)) if after.waiting_line().is_none() && !depends_on_result(&life.log) => {
                pass("the view does not depend on its call", both)
            }
            Some(both @ (_, after)) => {
                shown = after;
                fail("the view did not change", both)
            }
        };
        found.push((name, finding));
    }
    let Disturbed { look_before, look_between, .. } = survived(tested, Disturbance::Dark).await?;
    found.extend(look_before.as_ref().zip(look_between.as_ref()).map(|both @ (dark, light)| {
        // Behind a clear view the host's own colour changes, so the picture alone proves nothing.
        let follows =
            dark.facts.palette != light.facts.palette || light.has_drawing() && light.differs_from(dark);
        (
            "theme",
            pass_if(follows, "the view changed", "the view keeps its colours when the theme changes", both),
        )
    }));
    tested.point_at(Some(shown));
    Ok(cases(found))
}

/// A view that freezes the page is another check's finding.
pub async fn survived<'a>(tested: &'a ToolUnderTest<'_>, disturbance: Disturbance) -> Outcome<&'a Disturbed> {
    tested.disturbed(disturbance).await.map_err(|finding| match finding.status {
        Status::Fail => skipped(format!("this cannot be tried, since {}", finding.observed)),
        _ => finding,
    })
}
