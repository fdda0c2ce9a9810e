//! Reporting sizes, and watching what the view's frame does.

use hostproof_fixtures::protocol::queries::Placement;
use hostproof_harness::events::Dimension;
use hostproof_harness::stage::{Awaited, SLACK, Within};

use crate::prelude::*;

/// Waits for the frame to take a size that the view has reported in `report`.
pub async fn frame_takes(view: &View, dimension: Dimension, pixels: f64, report: Recorded) -> Outcome {
    takes_within(view, (dimension, pixels), report, Within::Reply).await
}

pub async fn resize(view: &View, dimension: Dimension, pixels: f64) -> Outcome {
    frame_takes(view, dimension, pixels, view.report_size(dimension, pixels).await?).await
}

/// The same as a control, which a host that has never followed a height need not be given long for.
pub async fn resize_as_control(view: &View, height: f64) -> Outcome {
    let within = view.stage().patience_for(Awaited::NewHeight, Within::Reply);
    takes_within(
        view,
        (Dimension::Height, height),
        view.report_size(Dimension::Height, height).await?,
        within,
    )
    .await
}

async fn takes_within(
    view: &View,
    (dimension, pixels): (Dimension, f64),
    report: Recorded,
    within: Within,
) -> Outcome {
    let stage = view.stage();
    let fits =
        async || Ok(Some(view.extent(dimension).await?).filter(|extent| (**extent - pixels).abs() <= SLACK));
    let taken = stage.until(within, fits).await?;
    if dimension == Dimension::Height {
        stage.learn(Awaited::NewHeight, within, taken.is_some());
    }
    Ok(match taken {
        Some(extent) => pass("the frame followed", (report, extent)),
        None => {
            let extent = view.extent(dimension).await?;
            fail(
                format!("the view reported {pixels} px, and its frame is {:.0} px", *extent),
                (report, extent),
            )
        }
    })
}

/// What the frame did when the window became too narrow for it, and then wide again.
#[derive(serde::Serialize)]
pub struct Squeezed {
    pub overflows: bool,
    /// `None` if it never shrank, or did not last, or its container stayed narrow.
    pub grows_back: Option<bool>,
}

pub async fn squeeze(view: &View) -> Outcome<Recorded<Squeezed>> {
    let (page, wide) = (view.stage().page()?, view.placement().await?);
    let usual = page.resize_window(None).await?;
    let rest_at = async |size| {
        page.resize_window(Some(size)).await?;
        view.disturb();
        // A host may lay its page out anew for another width.
        view.unless_gone(view.resting_placement().await)
    };
    let narrow = rest_at(((wide.width * 0.75) as u32, usual.1)).await;
    let mut after = rest_at(usual).await?;
    // A panel that was squeezed may stay so.
    if after.take_if(|after| after.room < wide.room - SLACK).is_some() {
        view.stage().restart_host();
    }
    let (narrow, is_wide) = (narrow?, |place: Placement| place.width >= wide.width - SLACK);
    let squeezed = Squeezed {
        overflows: narrow.is_some_and(|narrow| narrow.width > narrow.room + SLACK && is_wide(narrow)),
        grows_back: narrow.filter(|narrow| !is_wide(*narrow)).and(after).map(is_wide),
    };
    Ok(view.stage().note("measures the frame in a narrow window, and in a wide one again", squeezed))
}

/// The plain view reports every size that it is given.
pub struct Mirroring {
    pub began: Recorded,
    pub reports: Vec<Message>,
    /// `None` if it never came to rest.
    pub squeezed: Option<Recorded<Squeezed>>,
}

pub async fn mirroring(stage: &Stage) -> Outcome<Mirroring> {
    /// Rounding can cost a step or two; a loop takes a step for every few pixels.
    const MOST_STEPS: usize = 6;
    let view = stage.view(Counter).await?;
    view.resting_placement().await?;
    let began = view.run(commands::MirrorSize {}).await?;
    view.disturb();
    view.barrier().await?;
    view.resting_placement().await?;
    view.collect().await?;
    let is_report = |sent: &Message| sent.seq() > began.seq() && sent.method() == Some(Request::SIZE_CHANGED);
    let reports = Vec::from_iter(view.sent().into_iter().filter(is_report).take(MOST_STEPS + 1));
    let squeezed = if reports.len() <= MOST_STEPS { Some(squeeze(&view).await?) } else { None };
    Ok(Mirroring { began, reports, squeezed })
}
