//! Where a view is on the host's page, and what the page looks like around it.

use hostproof_harness::browser::Frame;
use serde::Deserialize;

use super::page::calling;
use super::prelude::*;

/// Borders and rounding move an edge by less than this, in pixels.
pub const SLACK: f64 = 8.0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Placement {
    pub x: f64,
    pub width: f64,
    pub height: f64,
    /// The width of the narrowest thing that it is in.
    pub room: f64,
    /// The share of the window that it covers.
    pub coverage: f64,
    /// How many of the elements around it are taken out of the flow.
    pub floating: u32,
    pub painted: bool,
}

impl Placement {
    /// Leaves out the vertical position, which scrolling changes.
    pub fn is_like(&self, other: &Self) -> bool {
        let near = |left: f64, right: f64| (left - right).abs() <= SLACK;
        near(self.x, other.x)
            && near(self.width, other.width)
            && near(self.height, other.height)
            && self.floating == other.floating
    }
}

/// The view's frame and each frame around it, innermost first, without the host's page.
pub fn frames_around(view: &View) -> impl Iterator<Item = Frame> {
    std::iter::successors(Some(view.frame.clone()), Frame::parent).filter(|frame| frame.depth() > 0)
}

/// The frame that is in the chat's own document.
pub async fn outermost(view: &View) -> Outcome<&Frame> {
    Ok(view.framing().await?.frames.last().unwrap_or(&view.frame))
}

async fn measure(view: &View, frame: &Frame, function: &str) -> Outcome<Value> {
    let measured = view.stage().run_on_element(frame, &calling(function, "element"), Value::Null).await;
    view.unless_frame_gone(measured).await
}

/// Whether a person can see the view.
pub async fn is_visible(view: &View) -> Outcome<bool> {
    const SMALLEST: f64 = 10.0;
    for frame in frames_around(view) {
        let place = placement_of(view, &frame).await?;
        if !place.painted || place.width < SMALLEST || place.height < SMALLEST {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Has the view report a new size in one dimension, and its present size in the other.
pub async fn report_size(view: &View, dimension: &str, pixels: f64) -> Outcome<()> {
    view.read("reportSize", json!([{dimension: pixels}])).await.map(drop)
}

pub async fn placement_of(view: &View, frame: &Frame) -> Outcome<Placement> {
    Ok(Placement::deserialize(measure(view, frame, "placement").await?).unwrap_or_default())
}

pub async fn placement(view: &View) -> Outcome<Placement> {
    placement_of(view, outermost(view).await?).await
}

/// The placement once it has stopped changing, since hosts animate.
pub async fn resting_placement(view: &View) -> Outcome<Placement> {
    let (stage, mut last) = (view.stage(), placement(view).await?);
    let at_rest = async || {
        stage.quiet().await;
        let now = placement(view).await?;
        Ok((std::mem::replace(&mut last, now) == now).then_some(()))
    };
    stage.until(stage.limits().reply, at_rest).await?;
    Ok(last)
}

pub async fn shown_theme(view: &View) -> Outcome<String> {
    let theme = measure(view, outermost(view).await?, "shownTheme").await?;
    theme
        .as_str()
        .map(Into::into)
        .ok_or_else(|| inconclusive("the host's page is neither clearly light nor clearly dark"))
}
