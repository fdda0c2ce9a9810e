//! All waiting, under the profile's time limits.

use std::time::{Duration, Instant};

use hostproof_evidence::finding::Outcome;

use super::Stage;
use super::knowledge::Awaited;

/// The pause between two looks at something that sends no event. It grows as a wait goes on.
const PAUSES: (Duration, Duration) = (Duration::from_millis(15), Duration::from_millis(100));

/// One of the profile's time limits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Within {
    /// No time: one look.
    Now,
    /// How long nothing must happen, where only time can prove an absence.
    Quiet,
    /// For the host to answer a view.
    Reply,
    /// For a turn to reach the server, and for a view to appear.
    View,
}

impl Stage {
    pub(crate) fn limit(&self, within: Within) -> Duration {
        let timing = self.session().timing;
        match within {
            Within::Now => Duration::ZERO,
            Within::Quiet => timing.quiet.duration(),
            Within::Reply => timing.reply.duration(),
            Within::View => timing.view.duration(),
        }
    }

    /// Waits out the quiet period.
    pub async fn quiet(&self) {
        tokio::time::sleep(self.limit(Within::Quiet)).await;
    }

    /// Waits for something that a witness puts in the journal.
    pub async fn witnessed<T>(&self, within: Within, look: impl Fn() -> Option<T>) -> Option<T> {
        let started = Instant::now();
        loop {
            let (mark, left) = (self.now(), self.limit(within).saturating_sub(started.elapsed()));
            let found = look();
            if found.is_some() || left.is_zero() {
                return found;
            }
            self.journal().changed(mark, left).await;
        }
    }

    /// Looks until something is found. The last look begins after the limit, so a busy machine misses nothing.
    pub async fn until<T>(
        &self,
        within: Within,
        mut look: impl AsyncFnMut() -> Outcome<Option<T>>,
    ) -> Outcome<Option<T>> {
        let (started, limit) = (Instant::now(), self.limit(within));
        loop {
            let (mark, is_last) = (self.now(), started.elapsed() >= limit);
            let found = look().await?;
            if found.is_some() || is_last {
                return Ok(found);
            }
            let pause = (started.elapsed() / 4).clamp(PAUSES.0, PAUSES.1);
            self.journal().changed(mark, pause.min(limit.saturating_sub(started.elapsed()))).await;
        }
    }

    /// The quiet period in place of `within`, if this host has had that long before and never did the thing.
    pub fn patience_for(&self, awaited: Awaited, within: Within) -> Within {
        if self.knowledge().is_futile(awaited, self.limit(within)) { Within::Quiet } else { within }
    }

    /// Remembers how a wait ended.
    pub fn learn(&self, awaited: Awaited, within: Within, came: bool) {
        self.knowledge().learn(awaited, self.limit(within), came);
    }

    /// Waits with [`Self::patience_for`], and remembers how the wait ended.
    pub async fn awaiting<T>(
        &self,
        (awaited, within): (Awaited, Within),
        wait: impl AsyncFnOnce(Within) -> Outcome<Option<T>>,
    ) -> Outcome<Option<T>> {
        let within = self.patience_for(awaited, within);
        let found = wait(within).await?;
        self.learn(awaited, within, found.is_some());
        Ok(found)
    }
}
