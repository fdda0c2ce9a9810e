//! The reference host: a web chat host that implements MCP Apps, with most of the draft.
//!
//! This is its backend, which is thin on purpose. It holds the MCP connections and the model's key, and serves the
//! page and the sandbox proxy. What a host must get right about views is in the page, under `reference-host/web/`.
//!
//! This crate is an internal part of the `hostproof` binary: use the command line, which is the stable interface.
#![doc(hidden)]

mod api;
mod assets;
mod connection;
mod files;
mod overlay;
mod plugins;
mod rules;
mod sse;
mod views;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use axum::serve::ListenerExt;
pub use connection::Endpoint;
pub use overlay::{Overlay, faults, variants};
use tokio::net::TcpListener;

/// Where the command takes its secrets from, since other users can read its arguments. Servers inherit neither.
pub const SECRET_VARIABLE: &str = "HOSTPROOF_REFERENCE_SECRET";
pub const MODEL_KEY_VARIABLE: &str = "HOSTPROOF_MODEL_KEY";

pub struct Config {
    /// 0 takes any free port.
    pub port: u16,
    /// What a caller of the API must know.
    pub secret: String,
    pub model: Option<Model>,
    pub servers: BTreeMap<String, Endpoint>,
    /// The folders of the Agent Plugins to begin with.
    pub plugins: Vec<PathBuf>,
    /// Where plugins keep their data.
    pub plugin_data: PathBuf,
    /// The tools that run only once the user agrees.
    pub ask: Vec<String>,
    /// The origins that no view may reach.
    pub block: Vec<String>,
    /// Applied in order.
    pub overlays: Vec<&'static Overlay>,
    /// Where `hostproof app` listens, if that is what started the host.
    pub workbench: Option<String>,
}

impl Config {
    fn http_client(&self) -> anyhow::Result<reqwest::Client> {
        let of_servers = self.servers.values().filter_map(Endpoint::url);
        let mut urls = of_servers.chain(self.model.iter().map(|model| model.url.as_str()));
        let builder = reqwest::Client::builder().pool_max_idle_per_host(0);
        // Reading the system's certificates takes longer than all the rest of starting.
        let builder =
            if urls.all(|url| url.starts_with("http:")) { builder.tls_certs_only([]) } else { builder };
        Ok(builder.build()?)
    }
}

/// A server of the Chat Completions API.
pub struct Model {
    /// What comes before `/chat/completions`.
    pub url: String,
    pub name: String,
    pub key: Option<String>,
}

/// What the routes share.
struct Backend {
    config: Config,
    http: reqwest::Client,
    rules: rules::Rules,
    scripts: assets::Scripts,
    connections: BTreeMap<String, Arc<connection::Connection>>,
    plugins: plugins::Plugins,
    views: views::Views,
}

/// A reference host that has its port, and has yet to serve.
pub struct Host {
    listener: TcpListener,
    backend: Arc<Backend>,
}

impl Host {
    pub async fn bind(mut config: Config) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, config.port))
            .await
            .with_context(|| format!("cannot listen on port {}; choose another with --port", config.port))?;
        config.port = listener.local_addr()?.port();

        let http = config.http_client()?;
        let rules = overlay::rules(&config.overlays);
        let connect = |(name, endpoint): (&String, &Endpoint)| {
            let capabilities = (rules.client_capabilities)(name);
            let connection = connection::Connection::new(name, endpoint, capabilities, &http);
            (name.clone(), Arc::new(connection))
        };
        let connections = config.servers.iter().map(connect).collect();
        let scripts = assets::Scripts::new(&config.overlays, config.workbench.as_deref());
        let plugins =
            plugins::Plugins::new(rules.plugins, rules.client_capabilities, config.plugin_data.clone());
        config.plugins.iter().try_for_each(|folder| plugins.install(folder).map(drop))?;
        let backend =
            Backend { config, http, rules, scripts, connections, plugins, views: views::Views::default() };
        Ok(Self { listener, backend: Arc::new(backend) })
    }

    /// The address to open, with the secret in it.
    pub fn url(&self) -> String {
        let Config { port, secret, .. } = &self.backend.config;
        let secret: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        format!("http://127.0.0.1:{port}/?secret={secret}")
    }

    pub async fn serve(self) -> anyhow::Result<()> {
        for connection in self.backend.connections.values() {
            let connection = connection.clone();
            tokio::spawn(async move {
                if let Err(error) = connection.peer().await {
                    eprintln!("{error:#}");
                }
            });
        }
        let routes = assets::routes(&self.backend, api::routes(&self.backend));
        // Streamed answers come in small writes, which Nagle's algorithm would hold back.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(axum::serve(listener, routes.with_state(self.backend)).await?)
    }
}
