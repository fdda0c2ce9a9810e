//! Stands between a host and the server under test, and is the MCP server that the host sees. It gives canned
//! answers, applies the session gate, and lets no call through that the user has not allowed.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use futures::{SinkExt, StreamExt};
use hostproof_evidence::journal::{Entry, Journal, Kind, Party, lock};
use hostproof_evidence::json::describe_message;
use serde_json::{Value, json};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_util::codec::{Framed, LinesCodec};

use super::message::Message;
use super::server::{Peer, Tool};
use super::session_gate::{Decision, SessionGate};

/// The reference host's MCP library drops the connection at a longer line, and does not say why.
const LONGEST_FOR_HOST: usize = 16 << 20;
/// The error that the host gets in place of such a line.
pub const TOO_LARGE: &str = "the server's answer is larger than the reference host's limit of 16 MiB; send less, \
    and let the view fetch the rest in pages";

/// The rules for one load of the host's page, and the calls that were made under them.
#[derive(Default)]
pub(super) struct PageState {
    /// Whether tools that are not marked read-only may run.
    pub may_write: bool,
    pub gate: Option<SessionGate>,
    /// For each tool, the results that its next calls get in place of the server's.
    pub canned: HashMap<String, VecDeque<Value>>,
    /// The tools whose calls were left unanswered because they are not marked read-only.
    pub withheld: BTreeSet<String>,
    /// A tool whose next call does not go to the server, and where its result comes from instead.
    pub held: Option<(String, oneshot::Receiver<Value>)>,
    /// The tool of each call that has arrived.
    pub arrived: Vec<String>,
    /// Each call's tool and reply, as the host got it.
    pub replies: Vec<(String, Message)>,
}

pub(super) struct Relay {
    peer: Arc<Peer>,
    tools: Vec<Tool>,
    journal: Journal,
    page_state: Mutex<PageState>,
}

impl Relay {
    pub fn new(peer: Arc<Peer>, tools: Vec<Tool>, journal: Journal) -> Self {
        Self { peer, tools, journal, page_state: Mutex::default() }
    }

    pub fn page_state(&self) -> MutexGuard<'_, PageState> {
        lock(&self.page_state)
    }

    pub fn expire_handle(&self) {
        self.page_state().gate.iter_mut().for_each(SessionGate::expire);
        self.journal.append(
            Kind::Step,
            (Party::Harness, Party::Server),
            "",
            "expire the handle",
            Value::Null,
        );
    }

    pub async fn serve(self: Arc<Self>, listener: UnixListener) {
        let mut hosts = JoinSet::new();
        while let Ok((host, _)) = listener.accept().await {
            let relay = self.clone();
            // The last host's relay may outlive it for a moment.
            hosts.spawn(async move { relay.serve_host(host).await });
        }
    }

    async fn serve_host(self: &Arc<Self>, host: UnixStream) {
        let mut host = Framed::new(host, LinesCodec::new());
        let (mut answering, mut tasks) = (JoinSet::new(), HashMap::new());
        loop {
            tokio::select! {
                line = host.next() => {
                    let Some(Ok(line)) = line else { return };
                    let message: Value = serde_json::from_str(&line).unwrap_or_default();
                    if let Some(id) = message.get("id").map(Value::to_string) {
                        tasks.insert(id, answering.spawn(self.clone().reply_to(message)));
                    } else if message["method"] == "notifications/cancelled" {
                        tasks.remove(&message["params"]["requestId"].to_string()).inspect(|task| task.abort());
                    }
                }
                Some(done) = answering.join_next() => {
                    let Ok(reply) = done else { continue };
                    tasks.remove(&reply["id"].to_string());
                    drop(host.send(within_limit(&reply)).await);
                }
            }
        }
    }

    async fn reply_to(self: Arc<Self>, request: Value) -> Value {
        let params = request.get("params").cloned().unwrap_or_else(|| json!({}));
        let mut reply = match request["method"].as_str().unwrap_or_default() {
            // The server has had its handshake.
            "initialize" => json!({ "jsonrpc": "2.0", "result": {
                "protocolVersion": "2025-11-25",
                "capabilities": { "tools": {}, "resources": {} },
                "serverInfo": { "name": "hostproof-relay", "version": env!("CARGO_PKG_VERSION") },
            } }),
            method => self.answer(method, params).await,
        };
        reply["id"] = request["id"].clone();
        reply
    }

    /// The whole reply, with an id that means nothing to the host.
    pub async fn answer(&self, method: &str, params: Value) -> Value {
        match method {
            "tools/list" => self.list_tools(&params).await,
            "tools/call" => self.call(params).await.data.clone(),
            method => self.peer.request(method, &params).await.data.clone(),
        }
    }

    fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }

    async fn list_tools(&self, params: &Value) -> Value {
        let mut reply = self.peer.request("tools/list", params).await.data.clone();
        let state = self.page_state();
        let lacking = state.gate.as_ref().filter(|gate| self.tool(&gate.settings.mint).is_none());
        if let Some(tools) = reply.pointer_mut("/result/tools").and_then(Value::as_array_mut)
            && params["cursor"].is_null()
        {
            tools.extend(lacking.map(SessionGate::minting_tool));
        }
        reply
    }

    async fn call(&self, mut params: Value) -> Arc<Entry> {
        let name = params["name"].as_str().unwrap_or_default().to_owned();
        self.page_state().arrived.push(name.clone());
        let held = self.page_state().held.take_if(|(tool, _)| *tool == name);
        let decision = match held {
            Some((_, result)) => {
                // Without an answer, the host's turn would never end.
                let unrun = || json!({ "isError": true, "content": [{ "type": "text", "text": "The tool was not run" }] });
                let Ok(result) = result.await else { return self.in_the_servers_place(&name, unrun()) };
                Some(Decision::Answer(result))
            }
            None => self.decide(&name, &mut params),
        };
        let reply = match decision {
            None => std::future::pending().await,
            Some(Decision::Answer(result)) => self.in_the_servers_place(&name, result),
            Some(Decision::Pass) => self.peer.request("tools/call", &params).await,
            Some(Decision::Mint) => {
                let reply = self.peer.request("tools/call", &params).await;
                let result = reply.data.get("result").cloned();
                let minted = result.and_then(|result| Some(self.page_state().gate.as_mut()?.mint(result)));
                minted.map_or(reply, |result| self.in_the_servers_place(&name, result))
            }
        };
        self.page_state().replies.push((name, Message::of(&reply)));
        reply
    }

    /// `None` leaves the call unanswered. A refusal that no real host gives could make a correct view fail.
    fn decide(&self, name: &str, params: &mut Value) -> Option<Decision> {
        let (mut state, tool) = (self.page_state(), self.tool(name));
        if !state.may_write && !tool.is_some_and(Tool::is_read_only) {
            state.withheld.insert(name.into());
            let summary = format!("withholds the call of {name}, which is not marked read-only");
            self.journal.append(Kind::Step, (Party::Harness, Party::Host), "", summary, params.take());
            return None;
        }
        let gate = state.gate.as_mut();
        let decision = gate.map(|gate| gate.decide(name, params.get_mut("arguments"), tool.is_some()));
        Some(match decision.unwrap_or(Decision::Pass) {
            Decision::Pass => state
                .canned
                .get_mut(name)
                .and_then(VecDeque::pop_front)
                .map_or(Decision::Pass, Decision::Answer),
            other => other,
        })
    }

    fn in_the_servers_place(&self, tool: &str, result: Value) -> Arc<Entry> {
        let reply = json!({ "jsonrpc": "2.0", "result": result });
        let summary = format!("answers {tool} in the server's place: {}", describe_message(&reply));
        self.journal.append(Kind::Mcp, (Party::Harness, Party::Host), "relay", summary, reply)
    }
}

/// The reply as a line, or an error that takes its place and names the limit.
fn within_limit(reply: &Value) -> String {
    let line = reply.to_string();
    if line.len() < LONGEST_FOR_HOST {
        return line;
    }
    json!({ "jsonrpc": "2.0", "id": reply["id"], "error": { "code": -32603, "message": TOO_LARGE } })
        .to_string()
}
