//! What reached an MCP server.

use std::ops::Deref;

use hostproof_evidence::finding::Evidence;
use hostproof_evidence::journal::Seq;
use hostproof_fixtures::demo::Server;
use hostproof_fixtures::view::MIME_TYPE;
use serde_json::{Value, json};

use super::Message;

/// A `tools/call` that reached a server.
#[derive(Clone)]
pub struct ToolCall(pub(crate) Message);

impl ToolCall {
    pub fn tool(&self) -> &str {
        self.params()["name"].as_str().unwrap_or_default()
    }

    /// A server takes null arguments for empty ones too.
    pub fn arguments(&self) -> Value {
        Some(self.0.arguments()).filter(|given| !given.is_null()).unwrap_or(json!({}))
    }

    pub fn is_at(&self, server: Server) -> bool {
        self.server() == server.name()
    }
}

impl Deref for ToolCall {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.0
    }
}

impl Evidence for ToolCall {
    fn entries(&self) -> Vec<Seq> {
        self.0.entries()
    }
}

/// A message in which a host states its capabilities to a server.
#[derive(Clone)]
pub struct Declaration {
    pub message: Message,
    /// What it says of the ui extension, if anything.
    pub ui: Option<Value>,
}

impl Declaration {
    pub(crate) fn of(message: Message) -> Option<Self> {
        let capabilities = match message.method()? {
            "initialize" => &message.params()["capabilities"],
            // It asks what the server speaks, and is no part of a connection yet.
            "server/discover" => return None,
            _ => message.params()["_meta"].get("io.modelcontextprotocol/clientCapabilities")?,
        };
        let ui = Some(&capabilities["extensions"]["io.modelcontextprotocol/ui"]).filter(|ui| !ui.is_null());
        Some(Self { ui: ui.cloned(), message })
    }

    pub fn has_view_type(&self) -> bool {
        let types = self.ui.as_ref().and_then(|ui| ui["mimeTypes"].as_array());
        types.is_some_and(|types| types.contains(&MIME_TYPE.into()))
    }
}

impl Evidence for Declaration {
    fn entries(&self) -> Vec<Seq> {
        self.message.entries()
    }
}
