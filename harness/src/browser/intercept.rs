//! Makes the browser hold the page's requests, so that chosen ones can be failed.

use hostproof_evidence::journal::lock;
use serde_json::json;
use url::Url;

use super::cut::Cut;
use super::error::{BrowserError, Result};
use super::handle::Browser;

impl Browser {
    /// By default chromedriver tracks every request of a window. That costs time, and only a cut needs it.
    pub(super) async fn track_requests(&self, window: &str, wanted: bool) -> Result<()> {
        if !self.is_own_chromium() {
            return Ok(());
        }
        let told = async {
            let found = self.ask_bidi("goog:cdp.getSession", json!({ "context": window })).await?;
            let method = if wanted { "Network.enable" } else { "Network.disable" };
            let command = json!({ "method": method, "session": found["session"] });
            self.ask_bidi("goog:cdp.sendCommand", command).await
        };
        match told.await {
            // A driver that lacks these commands keeps tracking requests.
            Ok(_) | Err(BrowserError::Other(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// From now on, the journal gets each request of the page that fails.
    pub async fn record_failed_requests(&self) -> Result<()> {
        self.track_requests(&self.window, true).await?;
        let events = json!({ "events": ["network.responseCompleted", "network.fetchError"] });
        self.ask_bidi("session.subscribe", events).await.map(drop)
    }

    /// Where a debugger can connect to a Chromium.
    pub fn devtools_address(&self) -> Option<&str> {
        self.wire.devtools_address()
    }

    /// Fails every request of the page whose URL starts with `url_prefix`.
    pub async fn cut(&self, url_prefix: &str) -> Result<Cut> {
        let cuts = &self.bidi()?.cuts;
        let url = Url::parse(url_prefix).map_err(|error| {
            BrowserError::Other(format!("cannot cut requests to {url_prefix:?}, which is not a URL: {error}"))
        })?;
        let cut = lock(cuts).add(url.as_str());
        self.track_requests(&self.window, true).await?;

        let events = json!({ "events": ["network.beforeRequestSent"] });
        let subscribed = self.ask_bidi("session.subscribe", events).await?;
        lock(cuts)
            .undo
            .push(("session.unsubscribe", json!({ "subscriptions": [subscribed["subscription"]] })));

        // A pattern cannot match a prefix. So every request to this host name is held, and those not cut are released.
        let pattern = json!({ "type": "pattern", "hostname": url.host_str() });
        let intercept = json!({ "phases": ["beforeRequestSent"], "urlPatterns": [pattern] });
        let added = self.ask_bidi("network.addIntercept", intercept).await?;
        lock(cuts).undo.push(("network.removeIntercept", added));
        Ok(cut)
    }

    pub async fn end_cuts(&self) -> Result<()> {
        let Some(bidi) = &self.bidi else { return Ok(()) };
        let ended = std::mem::take(&mut *lock(&bidi.cuts));
        if ended.is_empty() {
            return Ok(());
        }
        for (method, params) in ended.undo.into_iter().rev() {
            self.ask_bidi(method, params).await?;
        }
        self.track_requests(&self.window, false).await
    }
}
