//! The proxy through which the host and the browser must go, and which lets nothing leave this machine.
//!
//! It answers for `*.test` names itself (the canaries), gives a profile's stubs, and refuses the rest. The only
//! connections that it opens are a stub's, to loopback, and those that `hostproof app --allow` asks for. It records
//! requests and not connections, because a browser also opens tunnels for loads that its policy then blocks.

mod authority;
mod canary;
mod openings;
mod routes;
mod sender;
mod server;
mod stubs;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result};
use authority::Authority;
use hostproof_evidence::journal::Journal;
pub use openings::Openings;
use routes::Routes;
use server::Server;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::profile::Stub;

/// Dropping it closes its port and every connection.
pub struct Guard {
    address: SocketAddr,
    server: Arc<Server>,
    _stop: DropGuard,
}

impl Guard {
    pub async fn start(journal: &Journal) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .await
            .context("hostproof's guard proxy cannot listen on 127.0.0.1")?;
        let address = listener.local_addr()?;
        let stopped = CancellationToken::new();
        let server = Arc::new(Server {
            authority: Authority::new()
                .context("cannot create the certificate of hostproof's guard proxy")?,
            routes: Routes::new(address, journal.clone(), stopped.clone()),
            stopped: stopped.clone(),
        });
        server.spawn(server.clone().accept(listener));
        Ok(Self { address, server, _stop: stopped.drop_guard() })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The certificate that signs for every name. Its key is never stored.
    pub fn ca_pem(&self) -> &str {
        self.server.authority.pem()
    }

    /// For a server of ours that speaks TLS under this name or address.
    pub fn tls_for(&self, host: &str) -> Result<tokio_rustls::TlsAcceptor> {
        self.server.authority.acceptor(host)
    }

    /// Replaces the stubs, for the next host.
    pub fn set_stubs(&self, stubs: Vec<Stub>) {
        self.server.routes.set_stubs(stubs);
    }

    /// Makes it journal again a request that it has refused before.
    pub fn forget_refusals(&self) {
        self.server.routes.forget_refusals();
    }

    /// Unlike stubs, these stay from one host to the next.
    pub fn open(&self, openings: Openings) {
        self.server.routes.open(openings);
    }

    /// From now on `*.test` names fail, as they do in a browser that is not behind a guard.
    pub fn turn_canaries_off(&self) {
        self.server.routes.are_canaries_off.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    /// Makes this exact URL, whatever its query, answer with `html`.
    pub fn serve_page(&self, url: &str, html: String) {
        self.server.routes.serve_page(url, html);
    }

    /// A canary that needs neither DNS nor the proxy, for what a host's backend might fetch.
    pub fn loopback_url(&self, path: &str) -> String {
        format!("http://{}/{}", self.address, path.trim_start_matches('/'))
    }
}
