//! Reporting sizes, and watching what the view's frame does.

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

/// Whether the frame keeps its width when the window becomes too narrow for it.
pub async fn overflows_when_narrowed(view: &View) -> Outcome<Recorded<bool>> {
    let (page, wide) = (view.stage().page()?, view.placement().await?);
    let usual = page.resize_window(None).await?;
    let rest_at = async |size| {
        page.resize_window(Some(size)).await?;
        view.disturb();
        // A host may lay its page out anew for another width.
        view.unless_gone(view.resting_placement().await)
    };
    let narrow = rest_at(((wide.width * 0.75) as u32, usual.1)).await;
    // A panel that was squeezed may stay so.
    if rest_at(usual).await?.is_some_and(|after| after.room < wide.room - SLACK) {
        view.stage().restart_host();
    }
    let overflows = narrow?
        .is_some_and(|narrow| narrow.width > narrow.room + SLACK && narrow.width >= wide.width - SLACK);
    Ok(view.stage().note("looks whether the frame overflows a narrow window", overflows))
}
