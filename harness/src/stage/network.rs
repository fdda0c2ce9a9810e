//! What left the browser, and what it wrote on its console.

use std::sync::Arc;

use serde_json::Value;
use url::Url;

use super::Stage;
use crate::finding::{Outcome, inconclusive};
use crate::journal::{Entry, Kind, Seq};
use crate::rig::{self, Guard};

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

    /// The first request after `mark` for `host_name` that the guard refused.
    pub fn refused_request(&self, mark: Seq, host_name: &str) -> Option<Arc<Entry>> {
        let is_for_it = |url: &str| Url::parse(url).is_ok_and(|url| url.host_str() == Some(host_name));
        let refused =
            |entry: &Entry| entry.kind == Kind::Refused && entry.data["url"].as_str().is_some_and(is_for_it);
        self.journal().after(mark, refused).into_iter().next()
    }

    /// The control for a loopback canary that a host's backend might fetch: our own request is seen there.
    pub async fn reach_canary(&self, url: &str) -> Outcome<Arc<Entry>> {
        let mark = self.now();
        drop(rig::http_client().get(url).timeout(self.limits().reply).send().await);
        self.canary_hit(mark, url)
            .ok_or_else(|| inconclusive("the control failed: the canary records no request"))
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
