//! The precondition of every check that looks at a view: the host has shown it, and it has not frozen the page.

use super::prelude::*;
use super::resource;

/// The one check that a frozen page fails. `rendering::paints` judges it.
pub const PAINTS: Check = Check {
    id: "app/paints",
    section: "lifecycle",
    requirement: "The view shows something.",
    expected: "visible text, a picture, a control or a drawing, once the view has its result",
    method: "Two screenshots are compared, with the view's content and without it. A canvas of one colour is no \
        content, unless there are controls to draw on it with.",
    fix: "look at the screenshot, and at app/no-errors and app/policy",
    revised: Some(3),
    ..Check::BASE
};

/// Goes on only if a host would show the view at all.
pub async fn showable(tested: &ToolUnderTest<'_>) -> Outcome<()> {
    after(&resource::EXISTS, tested.resource().await)?;
    after(&resource::SCHEME, passed(resource::scheme(tested).await?))?;
    after(&resource::MIME_TYPE, passed(resource::mime_type(tested).await?))
}

pub async fn shown<'a>(tested: &'a ToolUnderTest<'_>) -> Outcome<&'a Life> {
    showable(tested).await?;
    // A frozen page may not have reported all that its view did, so only one check judges it.
    let life = after(&PAINTS, tested.ordinary_life().await)?;
    if life.log.has_loaded() {
        return Ok(life);
    }
    Err(match life.log.lost() {
        Some(lost) => inconclusive(&lost.reason).citing([&lost.entry]),
        None => inconclusive("the host did not load the view"),
    })
}

/// The look of a life, as a precondition.
pub fn seen(life: &Life) -> Outcome<&Look> {
    life.look.as_ref().ok_or_else(|| skipped("the view was not on the host's page to be looked at"))
}
