//! One MCP connection to the server under test. Every frame is journalled as the server wrote it.
//!
//! The requests are matched here and not by rmcp's client, which parses each message into its own types. The checks
//! must see and cite what those types would drop or refuse, such as an extension that is declared as `true`.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use hostproof_evidence::journal::{Entry, Journal, Kind, Party, lock};
use hostproof_evidence::json::{brief, describe_message};
use hostproof_evidence::text;
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::tool::Tool;
use super::transport::{Address, Transport};
use crate::app::bad_input::BadInput;
use crate::app::message::Message;
use crate::rig::{Process, Workspace};

pub const EXTENSION: &str = "io.modelcontextprotocol/ui";
pub const VIEW_TYPE: &str = "text/html;profile=mcp-app";
const PROTOCOL_VERSION: &str = "2025-11-25";
/// It has no handshake: each request says who sends it.
const STATELESS_VERSION: &str = "2026-07-28";
const METHOD_NOT_FOUND: i32 = -32601;
const MOST_PAGES: usize = 1000;

/// The side of a connection that tasks share.
pub(in crate::app) struct Peer {
    name: String,
    journal: Journal,
    outgoing: mpsc::UnboundedSender<Value>,
    last_id: AtomicU64,
    pending: Mutex<HashMap<u64, oneshot::Sender<Arc<Entry>>>>,
    /// Under MCP 2026-07-28, what the `_meta` of each request must hold.
    introduction: OnceLock<Map<String, Value>>,
}

impl Peer {
    /// The reply. There is no time limit, and dropping the future cancels the request.
    pub async fn request(&self, method: &str, params: &Value) -> Arc<Entry> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (replier, reply) = oneshot::channel();
        lock(&self.pending).insert(id, replier);
        let _unanswered = Unanswered { peer: self, id };
        let mut params = params.clone();
        if let (Some(introduction), Some(fields)) = (self.introduction.get(), params.as_object_mut()) {
            let own = fields.get("_meta").and_then(Value::as_object).cloned().unwrap_or_default();
            fields.insert("_meta".into(), Map::from_iter(own.into_iter().chain(introduction.clone())).into());
        }
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        match reply.await {
            Ok(reply) => reply,
            Err(_) => std::future::pending().await,
        }
    }

    fn notify(&self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    fn send(&self, message: Value) {
        self.record((Party::Host, Party::Server), message.clone());
        drop(self.outgoing.send(message));
    }

    fn receive(&self, message: Value) {
        let entry = self.record((Party::Server, Party::Host), message);
        match (entry.data["method"].as_str(), entry.data.get("id")) {
            (Some("ping"), Some(id)) => self.send(json!({ "jsonrpc": "2.0", "id": id, "result": {} })),
            (Some(_), Some(id)) => {
                let error =
                    json!({ "code": METHOD_NOT_FOUND, "message": "This client offers no such method" });
                self.send(json!({ "jsonrpc": "2.0", "id": id, "error": error }));
            }
            (None, id) => {
                // A server that refuses the first request may not have read its id.
                let is_first = self.last_id.load(Ordering::Relaxed) == 1 && entry.data.get("error").is_some();
                let id = id.and_then(Value::as_u64).or(is_first.then_some(1));
                if let Some(replier) = id.and_then(|id| lock(&self.pending).remove(&id)) {
                    drop(replier.send(entry));
                }
            }
            (Some(_), None) => {}
        }
    }

    fn record(&self, parties: (Party, Party), message: Value) -> Arc<Entry> {
        self.journal.append(Kind::Mcp, parties, &self.name, describe_message(&message), message)
    }
}

struct Unanswered<'a> {
    peer: &'a Peer,
    id: u64,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if lock(&self.peer.pending).remove(&self.id).is_some() {
            self.peer.notify("notifications/cancelled", json!({ "requestId": self.id }));
        }
    }
}

pub(in crate::app) struct Connection {
    pub peer: Arc<Peer>,
    limit: Duration,
    /// How the server broke the transport's rules, once it has.
    violation: watch::Receiver<Option<String>>,
    process: Option<Process>,
    _carrying: AbortOnDropHandle<()>,
}

/// All that a new connection takes.
#[derive(Clone, Copy)]
pub(in crate::app) struct Contact<'a> {
    pub address: &'a Address,
    /// That of the log, and of the connection in the journal.
    pub name: &'a str,
    pub workspace: &'a Workspace,
    pub journal: &'a Journal,
    pub with_apps: bool,
    /// For the first answer.
    pub start_limit: Duration,
    /// For each later answer.
    pub limit: Duration,
}

impl Connection {
    /// Also returns the server's answer to `initialize` or, if it refuses that, to `server/discover`.
    pub async fn open(contact: Contact<'_>) -> Result<(Self, Message), BadInput> {
        let capabilities = match contact.with_apps {
            true => json!({ "extensions": { EXTENSION: { "mimeTypes": [VIEW_TYPE] } } }),
            false => json!({}),
        };
        let client = json!({ "name": "hostproof", "version": env!("CARGO_PKG_VERSION") });
        let first = Self::start(contact)?;
        let params = json!({ "protocolVersion": PROTOCOL_VERSION, "capabilities": capabilities, "clientInfo": client });
        let refusal = match first.greet("initialize", params, contact.start_limit).await {
            Ok(reply) => match reply.error() {
                Some(error) => {
                    first.blame(&format!("refused `initialize` of MCP {PROTOCOL_VERSION}: {}", brief(error)))
                }
                None => {
                    first.peer.notify("notifications/initialized", json!({}));
                    return Ok((first, reply));
                }
            },
            Err(refusal) if refusal.0.contains("HTTP 400") => refusal,
            Err(broken) => return Err(broken),
        };
        drop(first);

        let second = Self::start(contact)?;
        let said = [
            ("protocolVersion", STATELESS_VERSION.into()),
            ("clientCapabilities", capabilities),
            ("clientInfo", client),
        ];
        let said = said.map(|(key, value)| (format!("io.modelcontextprotocol/{key}"), value));
        second.peer.introduction.get_or_init(|| Map::from_iter(said));
        match second.greet("server/discover", json!({}), contact.start_limit).await {
            Ok(reply) if reply.result().is_some() => Ok((second, reply)),
            _ => Err(BadInput(format!(
                "{refusal}\nIt does not answer `server/discover` of MCP {STATELESS_VERSION} either."
            ))),
        }
    }

    fn start(Contact { address, name, workspace, journal, limit, .. }: Contact) -> Result<Self, BadInput> {
        let (transport, process) =
            Transport::open(address, workspace, name).map_err(|error| BadInput(format!("{error:#}")))?;
        let (outgoing, queue) = mpsc::unbounded_channel();
        let (last_id, pending, introduction) = Default::default();
        let journal = journal.clone();
        let peer = Arc::new(Peer { name: name.into(), journal, outgoing, last_id, pending, introduction });
        let (announce, violation) = watch::channel(None);
        let receiver = peer.clone();
        let carrying = tokio::spawn(async move {
            announce.send_replace(Some(transport.carry(queue, |message| receiver.receive(message)).await));
        });
        Ok(Self { peer, limit, violation, process, _carrying: AbortOnDropHandle::new(carrying) })
    }

    async fn greet(&self, method: &str, params: Value, limit: Duration) -> Result<Message, BadInput> {
        self.ask_within(method, params, limit, "--start-timeout").await
    }

    /// The reply, which may be a JSON-RPC error.
    pub async fn ask(&self, method: &str, params: Value) -> Result<Message, BadInput> {
        self.ask_within(method, params, self.limit, "--time-scale").await
    }

    /// `option` is the one that sets `limit`.
    async fn ask_within(
        &self,
        method: &str,
        params: Value,
        limit: Duration,
        option: &str,
    ) -> Result<Message, BadInput> {
        tokio::select! {
            biased;
            entry = self.peer.request(method, &params) => Ok(Message { entry }),
            cause = self.breakdown() => Err(cause),
            () = tokio::time::sleep(limit) => Err(self.blame(&format!(
                "hangs: it did not answer `{method}` within {limit:?}. If it is only slow, raise {option}"
            ))),
        }
    }

    /// Every page of a list. A server that lacks the method gives one page, which is its error.
    pub async fn pages(&self, method: &str) -> Result<Vec<Message>, BadInput> {
        let (mut pages, mut params) = (Vec::new(), json!({}));
        for _ in 0..MOST_PAGES {
            let page = self.ask(method, params).await?;
            if let Some(error) = page.error().filter(|error| error["code"] != METHOD_NOT_FOUND) {
                return Err(self.blame(&format!("refused `{method}`: {}", brief(error))));
            }
            let next = page.result_field("nextCursor").as_str().map(|cursor| json!({ "cursor": cursor }));
            pages.push(page);
            let Some(next) = next else { return Ok(pages) };
            params = next;
        }
        Err(self.blame(&format!("did not end `{method}` after {MOST_PAGES} pages")))
    }

    pub async fn tools(&self) -> Result<Vec<Tool>, BadInput> {
        Ok(Tool::all_in(&self.pages("tools/list").await?))
    }

    /// Waits until the server exits or breaks the transport's rules, and says which.
    pub async fn breakdown(&self) -> BadInput {
        let mut violation = self.violation.clone();
        let exit = async {
            match &self.process {
                Some(process) => process.wait().await,
                None => std::future::pending().await,
            }
        };
        let how = tokio::select! {
            biased;
            Ok(how) = violation.wait_for(Option::is_some) => how.clone().unwrap_or_default(),
            how = exit => how,
        };
        self.blame(&how)
    }

    fn blame(&self, how: &str) -> BadInput {
        let log = match self.process.as_ref().map(Process::tail).filter(|tail| !tail.is_empty()) {
            Some(tail) => format!("\nThe end of its standard error:\n  {}", text::block(&tail, "  ")),
            None => String::new(),
        };
        BadInput(format!("the server {}{log}", text::block(how, "")))
    }
}
