//! A server that is reached over HTTP: waiting for it to listen, and what lets a client in.

use std::io::ErrorKind;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use http::{HeaderMap, Method};
use reqwest::redirect::Policy;
use url::{Host, Url};

use super::sign_in::Tokens;
use crate::rig;
use crate::wait::Wait;

const PROBE_INTERVAL: Duration = Duration::from_millis(200);
/// A server that takes the connection and is slow to answer is listening.
const PROBE_LIMIT: Duration = Duration::from_secs(2);
const MOST_REDIRECTS: usize = 10;

#[derive(Clone)]
pub struct Remote {
    pub(in crate::app) url: Url,
    headers: HeaderMap,
    /// Set once the user has signed in, for all connections.
    pub(in crate::app) tokens: Arc<OnceLock<Tokens>>,
}

impl Remote {
    pub fn new(url: Url, headers: HeaderMap) -> Self {
        Self { url, headers, tokens: Arc::default() }
    }

    pub(super) fn client(&self) -> Result<reqwest::Client> {
        rig::install_crypto();
        let mut builder = reqwest::Client::builder().pool_max_idle_per_host(0);
        if !self.headers.is_empty() {
            // The user's headers are for this server alone.
            let origin = self.url.origin();
            let redirects = Policy::custom(move |attempt| {
                let is_own = attempt.url().origin() == origin && attempt.previous().len() < MOST_REDIRECTS;
                if is_own { attempt.follow() } else { attempt.stop() }
            });
            builder = builder.default_headers(self.headers.clone()).redirect(redirects);
        }
        let builder = if self.url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
        Ok(if is_loopback(&self.url) { builder.no_proxy() } else { builder }.build()?)
    }

    /// Waits while nothing listens, or while a proxy in front of the server says so. `on_wait` is called at most once.
    pub(in crate::app) async fn await_start(&self, limit: Duration, on_wait: impl FnOnce()) -> Result<()> {
        let (client, wait) = (self.client()?, Wait::up_to(limit).every(PROBE_INTERVAL));
        let mut on_wait = Some(on_wait);
        loop {
            let is_starting =
                match client.request(Method::OPTIONS, self.url.clone()).timeout(PROBE_LIMIT).send().await {
                    Ok(response) => matches!(response.status().as_u16(), 502..=504),
                    Err(error) => is_refused(&error.into()),
                };
            if !is_starting || !wait.again().await {
                return Ok(());
            }
            on_wait.take().into_iter().for_each(|tell| tell());
        }
    }
}

fn is_refused(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| cause.kind() == ErrorKind::ConnectionRefused)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        None => false,
    }
}
