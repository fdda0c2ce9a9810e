//! The model and the MCP servers of one session, wired to the journal.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use hostproof_evidence::journal::{Journal, Kind, Party};
use hostproof_evidence::json::describe_message;
use hostproof_fixtures::demo::{Access, Demo, Frame, Server};
use hostproof_fixtures::plugin::PluginServers;
use hostproof_fixtures::sdk::Sdk;
use hostproof_mock_llm::{Answer, Event, MODEL_NAME, Model};
use serde::Serialize;
use serde_json::json;
use strum::VariantArray;
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::OnceCell;
use tokio_util::task::AbortOnDropHandle;

use crate::profile::{Names, Profile};
use crate::rig::{Guard, own_binary};
use crate::wait::Wait;

/// The keys of `ports` that fix where each server listens.
const SERVER_PORTS: [&str; 2] = ["server", "second_server"];
/// The last session's servers let go of a fixed port in the background.
const RELEASE_LIMIT: Duration = Duration::from_secs(2);

/// Names the folder of the official SDK, for the view that runs on it.
const SDK_VARIABLE: &str = "HOSTPROOF_SDK";

pub struct Witnesses {
    pub model: Model,
    pub demo: Demo,
    pub other: Demo,
    /// Opened for the first package.
    pub plugins: OnceCell<PluginServers>,
    pub(crate) model_origin: String,
    /// One for each server that the profile wires up.
    pub(crate) addresses: Vec<Address>,
    _serving: AbortOnDropHandle<()>,
}

/// How a host reaches a server, over either transport.
#[derive(Serialize)]
pub(crate) struct Address {
    pub name: &'static str,
    pub command: PathBuf,
    pub args: [String; 3],
    pub url: String,
}

impl Witnesses {
    pub async fn start(
        profile: &Profile,
        journal: &Journal,
        sockets: &Path,
        guard: &Guard,
        demo: Option<Demo>,
    ) -> Result<Self> {
        let model = Model::new(record_model(journal.clone()));
        let listener = listen(profile, "model").await?;
        let model_origin = format!("http://{}", listener.local_addr()?);
        let serving = axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), model.router());
        let mut witnesses = Self {
            model,
            demo: demo.unwrap_or_else(|| Demo::new(Server::Demo, record_mcp(journal.clone()))),
            other: Demo::new(Server::Other, record_mcp(journal.clone())),
            plugins: OnceCell::new(),
            model_origin,
            addresses: Vec::new(),
            _serving: AbortOnDropHandle::new(tokio::spawn(async { drop(serving.await) })),
        };
        if let Some(sdk) = official_sdk()? {
            witnesses.demo.use_sdk(sdk);
        }
        let access = Access {
            tls: profile.https.then(|| guard.tls_for(&Ipv4Addr::LOCALHOST.to_string())).transpose()?,
            oauth: profile.oauth,
            on_refusal: Some(Arc::new(record_refusal(journal.clone()))),
        };
        for (&server, port) in Server::VARIANTS.iter().zip(SERVER_PORTS).take(profile.servers) {
            let socket = sockets.join(format!("{}.sock", server.name()));
            let listener = listen(profile, port).await?;
            witnesses.addresses.push(Address {
                name: server.name(),
                command: own_binary()?.into(),
                args: ["mcp-server".into(), "--relay".into(), socket.to_string_lossy().into()],
                url: format!("{}/mcp", access.origin(&listener)?),
            });
            witnesses.server(server).serve_socket(UnixListener::bind(&socket)?);
            witnesses.server(server).serve_http_with(listener, access.clone());
        }
        Ok(witnesses)
    }

    pub fn server(&self, server: Server) -> &Demo {
        match server {
            Server::Demo => &self.demo,
            Server::Other => &self.other,
        }
    }

    pub fn add_names(&self, names: Names) -> Names {
        let origin = &self.model_origin;
        names
            .with("model", json!({"url": format!("{origin}/v1"), "origin": origin, "name": MODEL_NAME, "key": "hostproof"}))
            .with("servers", &self.addresses)
            .with("server", self.addresses.first())
    }
}

impl Drop for Witnesses {
    fn drop(&mut self) {
        self.demo.die();
        self.other.die();
    }
}

fn official_sdk() -> Result<Option<Arc<Sdk>>> {
    let Some(folder) = std::env::var_os(SDK_VARIABLE).filter(|folder| !folder.is_empty()) else {
        return Ok(None);
    };
    let advice = || {
        format!(
            "cannot read the SDK in {}: set {SDK_VARIABLE} to the folder of the npm package \
             @modelcontextprotocol/ext-apps, or unset it",
            folder.display()
        )
    };
    Ok(Some(Sdk::read(folder.as_ref()).with_context(advice)?.into()))
}

async fn listen(profile: &Profile, name: &str) -> Result<TcpListener> {
    let port = profile.ports.get(name).copied().unwrap_or(0);
    let wait = Wait::up_to(RELEASE_LIMIT);
    let bound = loop {
        match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
            Err(_) if wait.again().await => {}
            bound => break bound,
        }
    };
    bound.with_context(|| {
        format!("cannot listen on port {port}: free it, or change ports.{name} in the profile")
    })
}

fn record_refusal(journal: Journal) -> impl Fn(String) + Send + Sync {
    move |why| {
        let data = json!({"server_refused": why});
        journal.append(
            Kind::Observation,
            (Party::Harness, Party::Host),
            "",
            format!("at the MCP server, {why}"),
            data,
        );
    }
}

fn record_mcp(journal: Journal) -> impl Fn(Frame) + Send + Sync {
    move |Frame { server, connection, inbound, message }| {
        let parties = if inbound { (Party::Host, Party::Server) } else { (Party::Server, Party::Host) };
        let source = format!("{}/{connection}", server.name());
        journal.append(Kind::Mcp, parties, &source, describe_message(message), message.clone());
    }
}

fn record_model(journal: Journal) -> impl Fn(Event) + Send + Sync {
    move |event| {
        let summary = match &event {
            Event::Request(request) => {
                format!("request: {} messages, {} tools", request.messages.len(), request.tools.len())
            }
            Event::Refused { status, reason, .. } => format!("refuses a request with {status}: {reason}"),
            Event::Holding { .. } => "pauses in the middle of the arguments".into(),
            Event::Replied { answer: Answer::Text { .. }, .. } => "text".into(),
            Event::Replied { answer: Answer::NotOffered { tool }, .. } => format!("was not offered {tool}"),
            Event::Replied { answer: Answer::Search { query }, .. } => {
                format!("calls the tool search for {query}")
            }
            Event::Replied { answer, .. } => format!("calls {}", answer.tools_called().join(" and ")),
        };
        let asked = matches!(event, Event::Request(_));
        let parties = if asked { (Party::Host, Party::Model) } else { (Party::Model, Party::Host) };
        journal.append(Kind::Model, parties, "", summary, json!(event));
    }
}
