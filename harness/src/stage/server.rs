//! What the MCP servers saw, read from their raw frames.

use std::sync::Arc;

use hostproof_fixtures::demo::{Demo, Server};
use serde_json::{Value, json};

use super::Stage;
use crate::finding::{Outcome, inconclusive};
use crate::journal::{Entry, Kind, Party, Seq};

/// A `tools/call` that reached a server.
#[derive(Clone)]
pub struct ToolCall {
    pub entry: Arc<Entry>,
}

impl ToolCall {
    pub fn tool(&self) -> &str {
        self.entry.data["params"]["name"].as_str().unwrap_or_default()
    }

    /// Absent arguments are empty ones.
    pub fn arguments(&self) -> Value {
        self.entry.data["params"]
            .get("arguments")
            .filter(|given| !given.is_null())
            .cloned()
            .unwrap_or(json!({}))
    }

    pub fn is_at(&self, server: Server) -> bool {
        self.entry.source.split('/').next() == Some(server.name())
    }

    pub fn connection(&self) -> &str {
        self.entry.source.split('/').nth(1).unwrap_or_default()
    }
}

impl Stage {
    pub fn server(&self, server: Server) -> &Demo {
        self.session().witnesses.server(server)
    }

    /// The requests of one method that reached either server after `mark`.
    pub fn server_requests(&self, mark: Seq, method: &str) -> Vec<Arc<Entry>> {
        self.journal().after(mark, |entry| reached_server(entry) && entry.data["method"] == method)
    }

    pub fn calls(&self, mark: Seq) -> Vec<ToolCall> {
        self.server_requests(mark, "tools/call").into_iter().map(|entry| ToolCall { entry }).collect()
    }

    pub fn calls_of(&self, mark: Seq, tool: &str) -> Vec<ToolCall> {
        self.calls(mark).into_iter().filter(|call| call.tool() == tool).collect()
    }

    /// The calls whose arguments hold `text`, whatever name they came under.
    pub fn calls_with(&self, mark: Seq, text: &str) -> Vec<ToolCall> {
        self.calls(mark).into_iter().filter(|call| call.entry.mentions(text)).collect()
    }

    /// Every read of `uri` since the host started, since a host may read early and keep what it got.
    pub fn reads_of(&self, uri: &str) -> Vec<Arc<Entry>> {
        let mut reads = self.server_requests(self.host_started(), "resources/read");
        reads.retain(|read| read.data["params"]["uri"] == uri);
        reads
    }

    /// Waits for the server's answer to a request that it got.
    pub async fn server_answer(&self, request: &Entry) -> Outcome<Arc<Entry>> {
        let answers = |entry: &Entry| {
            entry.kind == Kind::Mcp
                && entry.from == Party::Server
                && entry.source == request.source
                && entry.data["id"] == request.data["id"]
        };
        let cancels = |entry: &Entry| {
            entry.source == request.source
                && entry.data["method"] == "notifications/cancelled"
                && entry.data["params"]["requestId"] == request.data["id"]
        };
        self.journal().wait(request.seq, self.limits().reply, |entry| answers(entry) || cancels(entry)).await;
        let answer = self.journal().after(request.seq, answers).into_iter().next();
        answer.ok_or_else(|| inconclusive("the host dropped its request before the server could answer"))
    }

    /// Each message in which the host stated its capabilities, with what it said of the ui extension.
    pub fn declarations(&self) -> Vec<(Arc<Entry>, Value)> {
        let stated = |entry: &Entry| match entry.data["method"].as_str()? {
            "initialize" => Some(entry.data["params"]["capabilities"].clone()),
            // It asks what the server speaks, and is no part of a connection yet.
            "server/discover" => None,
            _ => entry.data["params"]["_meta"].get("io.modelcontextprotocol/clientCapabilities").cloned(),
        };
        let frames = self.journal().after(self.host_started(), reached_server).into_iter();
        frames
            .filter_map(|entry| {
                let ui = stated(&entry)?["extensions"]["io.modelcontextprotocol/ui"].clone();
                Some((entry, ui))
            })
            .collect()
    }
}

fn reached_server(entry: &Entry) -> bool {
    entry.kind == Kind::Mcp && entry.to == Party::Server
}
