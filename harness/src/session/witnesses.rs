//! The model and the MCP servers of one session, wired to the journal.

use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use hostproof_fixtures::demo::{Demo, Frame, Server};
use hostproof_mock_llm::{Answer, Event, MODEL_NAME, Model};
use serde_json::{Value, json};
use strum::VariantArray;
use tokio::net::{TcpListener, UnixListener};
use tokio_util::task::AbortOnDropHandle;

use crate::journal::{Journal, Kind, Party};
use crate::json::describe_message;
use crate::profile::{Names, Profile};
use crate::rig::own_binary;

/// The keys of `ports` that fix where each server listens.
const SERVER_PORTS: [&str; 2] = ["server", "second_server"];

pub struct Witnesses {
    pub model: Model,
    pub demo: Demo,
    pub other: Demo,
    model_url: String,
    /// How a host reaches each server that its profile wires up.
    addresses: Vec<Value>,
    _serving: AbortOnDropHandle<()>,
}

impl Witnesses {
    pub async fn start(profile: &Profile, journal: &Journal, sockets: &Path) -> Result<Self> {
        let model = Model::new(record_model(journal.clone()));
        let listener = listen(profile, "model").await?;
        let model_url = format!("http://{}/v1", listener.local_addr()?);
        let serving = axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), model.router());
        let mut witnesses = Self {
            model,
            demo: Demo::new(Server::Demo, record_mcp(journal.clone())),
            other: Demo::new(Server::Other, record_mcp(journal.clone())),
            model_url,
            addresses: Vec::new(),
            _serving: AbortOnDropHandle::new(tokio::spawn(async { drop(serving.await) })),
        };
        for (&server, port) in Server::VARIANTS.iter().zip(SERVER_PORTS).take(profile.servers) {
            let socket = sockets.join(format!("{}.sock", server.name()));
            let listener = listen(profile, port).await?;
            witnesses.addresses.push(json!({
                "name": server.name(),
                "command": own_binary()?,
                "args": ["mcp-server", "--relay", socket],
                "url": format!("http://{}/mcp", listener.local_addr()?),
            }));
            witnesses.server(server).serve_socket(UnixListener::bind(&socket)?);
            witnesses.server(server).serve_http(listener);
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
        names
            .with("model", json!({"url": self.model_url, "name": MODEL_NAME, "key": "hostproof"}))
            .with("servers", &self.addresses)
            .with("server", self.addresses.first())
    }

    /// What to enter in a host that hostproof does not start.
    pub fn directions(&self) -> String {
        let servers = self.addresses.iter().filter_map(|address| {
            Some(format!(
                "\n  MCP server {}: {} (Streamable HTTP)",
                address["name"].as_str()?,
                address["url"].as_str()?
            ))
        });
        format!(
            "This profile starts no host. Configure the running one with:\n  model {MODEL_NAME}: {} (any key){}",
            self.model_url,
            servers.collect::<String>()
        )
    }
}

impl Drop for Witnesses {
    fn drop(&mut self) {
        self.demo.die();
        self.other.die();
    }
}

async fn listen(profile: &Profile, name: &str) -> Result<TcpListener> {
    let port = profile.ports.get(name).copied().unwrap_or(0);
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.with_context(|| {
        format!("cannot listen on port {port}: free it, or change ports.{name} in the profile")
    })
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
            Event::Replied { answer: Answer::Call { name, .. }, .. } => format!("calls {name}"),
            Event::Replied { answer: Answer::NotOffered { tool }, .. } => format!("was not offered {tool}"),
        };
        let asked = matches!(event, Event::Request(_));
        let parties = if asked { (Party::Host, Party::Model) } else { (Party::Model, Party::Host) };
        journal.append(Kind::Model, parties, "", summary, json!(event));
    }
}
