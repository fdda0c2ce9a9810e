//! Whether a view gets a frame that fits it.

use hostproof_harness::app::{Facts, Growth, Setting};

use super::content::blankness;
use super::messages::connected;
use super::prelude::*;
use super::rendering::painted;
use super::shown::seen;

/// In pixels, for rounding and for the margin of a last line.
const SLACK: f64 = 4.0;
/// A frame this low holds one line of text.
const SLIVER: f64 = 40.0;
/// A view that has asked for so much, step by step, has only been stopped by the workbench.
const RUNAWAY: f64 = 50_000.0;
const MOST_SPARE_HEIGHT: f64 = 200.0;

pub const USABLE: Check = Check {
    id: "app/size-usable",
    section: "container-dimensions",
    requirement: "The view's height settles, and leaves room for its content.",
    expected: "a last size-changed, and a frame that has not collapsed",
    method: "A fresh view gets a frame that follows it without a bound. If it keeps asking for other heights, the \
        frame stops following. A view that then stops too was following its own frame.",
    fix: "let the content decide the height: take 100vh and height: 100% off the elements that are measured",
    ..FROM_FIELD
};

pub async fn usable(tested: &ToolUnderTest<'_>) -> Outcome {
    let look = seen(connected(tested).await?)?;
    let Facts { height, content_bottom, .. } = look.facts;
    let cut = format!(
        "the view asked for so little that its frame is {height} px high, and its content {content_bottom:.0} px"
    );
    let has_room = height > SLIVER || content_bottom <= height + SLIVER / 2.0;
    let room = pass_if(has_room, "the frame has room for content", cut, look);
    Ok(cases([("settles", settling(&tested.unbounded().await?)), ("has room", room)]))
}

fn settling(Growth { life, is_restless, changes_by_itself }: &Growth) -> Finding {
    const NAMED: usize = 4;
    let heights = life.log.heights();
    let has_run_away = heights.len() > NAMED && heights.last().is_some_and(|(height, _)| *height >= RUNAWAY);
    if *changes_by_itself {
        pass("its height keeps changing, with its own content", &life.log)
    } else if *is_restless || has_run_away {
        let first =
            Vec::from_iter(heights.iter().take(NAMED).map(|(height, _)| height.to_string())).join(", ");
        let observed = format!(
            "each time the frame follows, the view asks for another height ({first} and {} more), since it measures \
             its own frame",
            heights.len().saturating_sub(NAMED)
        );
        fail(observed, &life.log).citing(heights.iter().take(NAMED).map(|(_, entry)| entry))
    } else {
        pass("its height settles", &life.log)
    }
}

pub const REPORTED: Check = Check {
    id: "app/size-reported",
    level: Level::Should,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "The view tells the host the size of its content.",
    expected: "a size-changed for content that does not fit, with a height near that of the content",
    method: "At rest, the height that the view last asked for is compared with that of its document.",
    fix: "send ui/notifications/size-changed from a ResizeObserver, as the SDK does by itself",
    ..FROM_FIELD
};

pub async fn reported(tested: &ToolUnderTest<'_>) -> Outcome {
    let (life, look) = painted(tested).await?;
    let Facts { height, scroll_height, content_bottom, .. } = look.facts;
    let asked = life.log.heights().into_iter().rfind(|(_, entry)| entry.seq <= life.at_rest);
    let most = life
        .log
        .initialize_reply()
        .and_then(|it| it.result_field("hostContext")["containerDimensions"]["maxHeight"].as_f64());
    // At the host's bound, asking for more would change nothing.
    let is_cut = scroll_height > height + SLACK && most.is_none_or(|most| height < most);
    Ok(match asked {
        None if is_cut => fail(
            format!(
                "its content is {scroll_height} px high in a frame of {height} px, and it sent no size-changed"
            ),
            look,
        ),
        None => pass("its content fits the frame that it was given", look),
        Some((asked, entry)) if is_cut && asked + SLACK < scroll_height => fail(
            format!("it asked for {asked} px, and its content is {scroll_height} px high"),
            (entry, look),
        ),
        Some((asked, entry)) if content_bottom > 0.0 && asked > content_bottom + MOST_SPARE_HEIGHT => fail(
            format!("it asked for {asked} px, and its content ends at {content_bottom:.0} px"),
            (entry, look),
        ),
        Some((asked, entry)) => {
            pass(format!("it asked for {asked} px, which fits its content"), (entry, look))
        }
    })
}

pub const PHONE: Check = Check {
    id: "app/phone-width",
    level: Level::Advisory,
    section: "container-dimensions",
    requirement: "The view fits a phone's width.",
    expected: "content that shows, and a page that does not scroll sideways",
    method: "A fresh view gets the same result in a column of 360 px.",
    fix: "use max-width in place of a fixed width, and let a wide table scroll by itself",
    ..FROM_FIELD
};

pub async fn phone(tested: &ToolUnderTest<'_>) -> Outcome {
    painted(tested).await?;
    let life = tested.in_setting(Setting::Phone).await?;
    let look = seen(&life)?;
    let Facts { width, scroll_width, widest, .. } = &look.facts;
    Ok(match blankness(&life) {
        Some(blank) => fail(format!("at {width} px, {blank}"), look),
        None if *scroll_width > width + SLACK => fail(
            format!(
                "in a frame of {width} px its content is {scroll_width} px wide; {widest} reaches farthest"
            ),
            look,
        ),
        None => pass(format!("it fits {width} px"), look),
    })
}
