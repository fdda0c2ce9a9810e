//! Where a view is on the host's page, and what the page looks like around it.

use hostproof_fixtures::script;
use hostproof_harness::browser::{BrowserError, Frame};
use serde::Deserialize;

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

/// The frame that is in the host's own page.
pub fn outermost(view: &View) -> Frame {
    frames_around(view).last().unwrap_or_else(|| view.frame.clone())
}

async fn measure(view: &View, frame: &Frame, function: &str) -> Outcome<Value> {
    let body =
        format!("{}return {function}(element);", script::inline(&[include_str!("../../scripts/page.js")]));
    match view.stage().run_on_element(frame, &body, Value::Null).await {
        Err(BrowserError::FrameGone) => {
            view.collect().await.and(Err(inconclusive("the view's frame went away")))
        }
        measured => Ok(measured?),
    }
}

pub async fn placement_of(view: &View, frame: &Frame) -> Outcome<Placement> {
    Ok(Placement::deserialize(measure(view, frame, "placement").await?).unwrap_or_default())
}

pub async fn placement(view: &View) -> Outcome<Placement> {
    placement_of(view, &outermost(view)).await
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
    let theme = measure(view, &outermost(view), "shownTheme").await?;
    theme
        .as_str()
        .map(Into::into)
        .ok_or_else(|| inconclusive("the host's page is neither clearly light nor clearly dark"))
}
