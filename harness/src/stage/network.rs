//! What left the browser or the host, and what was written on the console.

use hostproof_evidence::finding::{Outcome, inconclusive};
use hostproof_evidence::journal::{Kind, Seq};
use hostproof_fixtures::protocol::events::Beacon;
use serde::de::DeserializeOwned;
use url::Url;

use super::Stage;
use super::waiting::Within;
use crate::events::Recorded;
use crate::rig;

/// Starts each console message by which one of our scripts reports something.
const BEACON: &str = "hostproof:";

#[derive(Clone, Copy)]
pub struct Network<'a>(&'a Stage);

impl Stage {
    pub fn network(&self) -> Network<'_> {
        Network(self)
    }

    /// Whether a view's notes on the console are heard, even as the view is removed.
    pub fn hears_console(&self) -> bool {
        self.0.providers.channel.as_ref().is_some_and(|channel| channel.hears_console())
    }

    /// The text of each console message after `mark`.
    pub fn console(&self, mark: Seq) -> Vec<Recorded<String>> {
        self.read_all(mark, Kind::Console, "text")
    }

    /// What views announced on the console after `mark`.
    pub fn beacons(&self, mark: Seq) -> Vec<Recorded<Beacon>> {
        self.announced(mark)
    }

    pub(super) fn announced<T: DeserializeOwned>(&self, mark: Seq) -> Vec<Recorded<T>> {
        let parse = |line: Recorded<String>| {
            let value = serde_json::from_str(line.strip_prefix(BEACON)?).ok()?;
            Some(line.with(value))
        };
        self.console(mark).into_iter().filter_map(parse).collect()
    }

    fn read_all(&self, mark: Seq, kind: Kind, field: &str) -> Vec<Recorded<String>> {
        let entries = self.journal().after(mark, |entry| entry.kind == kind);
        entries.iter().filter_map(|entry| Recorded::read(entry, &entry.data[field])).collect()
    }
}

impl Network<'_> {
    /// The port of the canary on this machine.
    pub fn loopback_port(self) -> u16 {
        self.0.session().guard.address().port()
    }

    pub fn loopback_url(self, path: &str) -> String {
        self.0.session().guard.loopback_url(path)
    }

    /// Has the canary at `url` answer with this page.
    pub fn serve_page(self, url: &str, html: String) {
        self.0.session().guard.serve_page(url, html);
    }

    /// The first request after `mark` that reached a canary at `url`, whatever query was added to it.
    pub fn canary_hit(self, mark: Seq, url: &str) -> Option<Recorded> {
        let hits = self.0.read_all(mark, Kind::Canary, "url");
        hits.iter().find(|asked| asked.starts_with(url)).map(Recorded::seen)
    }

    /// The first link after `mark` that a desktop host has asked the system to open.
    pub fn handed_to_system(self, mark: Seq) -> Option<Recorded> {
        self.0.read_all(mark, Kind::Canary, "handed_to_system").first().map(Recorded::seen)
    }

    /// The requests after `mark` that the guard refused, each with the name of its host.
    pub fn refused(self, mark: Seq) -> Vec<Recorded<String>> {
        let with_name = |url: Recorded<String>| {
            let name = Url::parse(&url).ok()?.host_str()?.to_owned();
            Some(url.with(name))
        };
        self.0.read_all(mark, Kind::Refused, "url").into_iter().filter_map(with_name).collect()
    }

    /// The control for a loopback canary that a host's backend might fetch: our own request is seen there.
    pub async fn reach_canary(self, url: &str) -> Outcome<Recorded> {
        let mark = self.0.now();
        drop(rig::http_client().get(url).timeout(self.0.limit(Within::Reply)).send().await);
        self.canary_hit(mark, url)
            .ok_or_else(|| inconclusive("the control failed: the canary records no request"))
    }
}
