//! What left the browser, and what it wrote on its console.

use std::sync::Arc;

use serde_json::Value;

use super::Stage;
use crate::journal::{Entry, Kind, Seq};
use crate::rig::Guard;

/// Starts each console message by which a view reports something that must outlive it.
const BEACON: &str = "hostproof:";

impl Stage {
    pub fn guard(&self) -> &Guard {
        &self.session().guard
    }

    /// The first request after `mark` that reached a canary at `url`, whatever query was added to it.
    pub fn canary_hit(&self, mark: Seq, url: &str) -> Option<Arc<Entry>> {
        let hit = |entry: &Entry| {
            entry.kind == Kind::Canary
                && entry.data["url"].as_str().is_some_and(|asked| asked.starts_with(url))
        };
        self.journal().after(mark, hit).into_iter().next()
    }

    /// What views announced on the console after `mark`. Empty in a browser that does not pass its console on.
    pub fn beacons(&self, mark: Seq, event: &str) -> Vec<(Arc<Entry>, Value)> {
        let parse = |entry: Arc<Entry>| {
            let beacon: Value =
                serde_json::from_str(entry.data["text"].as_str()?.strip_prefix(BEACON)?).ok()?;
            (beacon["event"] == event).then_some((entry, beacon))
        };
        self.journal()
            .after(mark, |entry| entry.kind == Kind::Console)
            .into_iter()
            .filter_map(parse)
            .collect()
    }
}
