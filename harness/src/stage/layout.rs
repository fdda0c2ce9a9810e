//! Where a view is on the host's page, and what the page looks like around it.

use std::time::Instant;

use hostproof_evidence::finding::{Outcome, inconclusive};
use hostproof_fixtures::protocol::commands::{ReadSize, ReportSize};
use hostproof_fixtures::protocol::queries::{PlaceOfFrame, Placement, Theme, ThemeAroundFrame};

use super::view::View;
use super::waiting::Within;
use crate::events::{Dimension, Recorded};
use crate::providers::Place;

/// Borders and rounding move an edge by less than this, in pixels.
pub const SLACK: f64 = 8.0;

impl View {
    /// Whether a person can see the view.
    pub async fn is_visible(&self) -> Outcome<bool> {
        const SMALLEST: f64 = 10.0;
        for frame in self.frames_around() {
            let place = self.query(Place::Around(&frame), PlaceOfFrame {}).await?;
            if !place.painted || place.width < SMALLEST || place.height < SMALLEST {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub async fn becomes_visible(&self) -> Outcome<bool> {
        let visible = async || Ok(self.is_visible().await?.then_some(()));
        Ok(self.stage().until(Within::Reply, visible).await?.is_some())
    }

    /// Has the view report a new size in one dimension, and its present size in the other.
    pub async fn report_size(&self, dimension: Dimension, pixels: f64) -> Outcome<Recorded> {
        self.state.resting.take();
        let given = |own| (dimension == own).then_some(pixels);
        self.run(ReportSize { width: given(Dimension::Width), height: given(Dimension::Height) }).await
    }

    /// What a person can see of the view: the smaller of its own window and its frame in the host's page.
    pub async fn extent(&self, dimension: Dimension) -> Outcome<Recorded<f64>> {
        let (inner, outer) = (self.run(ReadSize {}).await?, self.placement().await?);
        let pixels = match dimension {
            Dimension::Height => inner.height.min(outer.height),
            Dimension::Width => inner.width.min(outer.width),
        };
        Ok(inner.with(pixels))
    }

    pub async fn placement(&self) -> Outcome<Placement> {
        let now = self.query(Place::Around(&self.outermost_frame().await?), PlaceOfFrame {}).await?;
        if self.state.resting.get().is_none_or(|(last, _)| last != now) {
            self.state.resting.set(Some((now, Instant::now())));
        }
        Ok(now)
    }

    /// Says that something other than the view may have moved its frame.
    pub fn disturb(&self) {
        self.state.resting.take();
    }

    /// The placement once it has not changed for the quiet period, since hosts animate. Time for which it is already
    /// known to have rested counts.
    pub async fn resting_placement(&self) -> Outcome<Placement> {
        let (stage, quiet) = (self.stage(), self.stage().limit(Within::Quiet));
        let rested = || self.state.resting.get().map(|(_, since)| since.elapsed()).unwrap_or_default();
        let mut now = self.placement().await?;
        let started = Instant::now();
        while rested() < quiet && started.elapsed() < stage.limit(Within::Reply) + quiet {
            tokio::time::sleep(quiet.saturating_sub(rested())).await;
            now = self.placement().await?;
        }
        Ok(now)
    }

    /// The theme that the page shows around the view.
    pub async fn shown_theme(&self) -> Outcome<Theme> {
        let theme = self.query(Place::Around(&self.outermost_frame().await?), ThemeAroundFrame {}).await?;
        theme.ok_or_else(|| inconclusive("the host's page is neither clearly light nor clearly dark"))
    }
}
