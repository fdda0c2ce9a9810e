//! Fails chosen requests of the page, which is how the negative control cuts a callback.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use url::Url;

use super::{Browser, BrowserError, Result};
use crate::journal::lock;

/// Lasts until [`Browser::end_cuts`] or [`Browser::clear`].
#[derive(Debug, Clone)]
pub struct Cut {
    prefix: String,
    hits: Arc<AtomicUsize>,
}

impl Cut {
    /// How many requests it has failed.
    pub fn hits(&self) -> usize {
        self.hits.load(Ordering::SeqCst)
    }
}

#[derive(Default)]
pub(super) struct Cuts {
    active: Vec<Cut>,
    /// The commands that take back what the cuts set up in the browser.
    undo: Vec<(&'static str, Value)>,
}

impl Cuts {
    pub fn is_empty(&self) -> bool {
        self.active.is_empty()
    }

    /// Whether a request for `url` is to fail. Counts it if so.
    pub fn hit(&self, url: &str) -> bool {
        let cut = self.active.iter().find(|cut| url.starts_with(&cut.prefix));
        cut.map(|cut| cut.hits.fetch_add(1, Ordering::SeqCst)).is_some()
    }
}

impl Browser {
    /// chromedriver follows every request of a window, at some cost, and only a cut has a use for that.
    pub(super) async fn hear_requests(&self, window: &str, wanted: bool) -> Result<()> {
        if !self.one_process {
            return Ok(());
        }
        let told = async {
            let found = self.ask_bidi("goog:cdp.getSession", json!({ "context": window })).await?;
            let method = if wanted { "Network.enable" } else { "Network.disable" };
            let command = json!({ "method": method, "session": found["session"] });
            self.ask_bidi("goog:cdp.sendCommand", command).await
        };
        match told.await {
            // A driver that lacks these commands goes on following.
            Ok(_) | Err(BrowserError::Other(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Fails every request of the page whose URL starts with `url_prefix`.
    pub async fn cut(&self, url_prefix: &str) -> Result<Cut> {
        let cuts = &self.bidi()?.cuts;
        let url = Url::parse(url_prefix).map_err(|error| {
            BrowserError::Other(format!("cannot cut {url_prefix:?}, which is no URL: {error}"))
        })?;
        let cut = Cut { prefix: url.to_string(), hits: Arc::default() };
        lock(cuts).active.push(cut.clone());
        self.hear_requests(&self.window, true).await?;

        let events = json!({ "events": ["network.beforeRequestSent"] });
        let subscribed = self.ask_bidi("session.subscribe", events).await?;
        lock(cuts)
            .undo
            .push(("session.unsubscribe", json!({ "subscriptions": [subscribed["subscription"]] })));

        // Patterns know no prefixes, so all of the host's requests are held, and the others let go.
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
        self.hear_requests(&self.window, false).await
    }
}
