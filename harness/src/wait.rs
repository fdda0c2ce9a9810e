//! Polling with a time limit, for things that send no event when they change.

use std::time::{Duration, Instant};

const DEFAULT_INTERVAL: Duration = Duration::from_millis(15);

/// Paces a loop: look, and if the thing is not there yet, give up unless [`Wait::again`] is true.
pub struct Wait {
    started: Instant,
    limit: Duration,
    interval: Duration,
}

impl Wait {
    /// The time runs from now.
    pub fn up_to(limit: Duration) -> Self {
        Self { started: Instant::now(), limit, interval: DEFAULT_INTERVAL }
    }

    /// Sets the pause between two looks.
    #[must_use]
    pub fn every(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    pub fn time_left(&self) -> Duration {
        self.limit.saturating_sub(self.started.elapsed())
    }

    /// Pauses before the next look. Returns false at once if the time is up.
    pub async fn again(&self) -> bool {
        let has_time = !self.time_left().is_zero();
        if has_time {
            tokio::time::sleep(self.interval).await;
        }
        has_time
    }

    /// Like [`Wait::again`], for code that runs outside the async runtime.
    pub fn again_blocking(&self) -> bool {
        let has_time = !self.time_left().is_zero();
        if has_time {
            std::thread::sleep(self.interval);
        }
        has_time
    }
}
