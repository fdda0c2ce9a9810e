//! The WebDriver BiDi connection: commands out, replies and events in.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use tokio_util::task::AbortOnDropHandle;

use super::console::Console;
use super::cut::Cuts;
use super::realms::{self, Realms};
use super::{Browser, BrowserError, Result};
use crate::journal::{Journal, lock};

/// How often a command that is taking long asks the driver whether the browser still lives.
const PULSE: Duration = Duration::from_secs(1);

const EVENTS: [&str; 3] =
    ["log.entryAdded", "browsingContext.userPromptOpened", "browsingContext.userPromptClosed"];

pub(super) type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;
type Reply = oneshot::Sender<Result<Value>>;

pub(super) struct Bidi {
    commands: mpsc::UnboundedSender<(&'static str, Value, Reply)>,
    pub cuts: Arc<Mutex<Cuts>>,
    pub realms: Arc<Mutex<Realms>>,
    pub dialog_open: watch::Receiver<bool>,
    _pump: AbortOnDropHandle<()>,
}

impl Bidi {
    pub async fn connect(url: &str, journal: &Journal, limit: Duration) -> anyhow::Result<Self> {
        // One huge console message must not cost the connection.
        let config = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
        let connecting = tokio_tungstenite::connect_async_with_config(url, Some(config), true);
        let (socket, _) = tokio::time::timeout(limit, connecting).await.context("no answer")??;
        let (commands, queue) = mpsc::unbounded_channel();
        let cuts = Arc::<Mutex<Cuts>>::default();
        let realms = Arc::<Mutex<Realms>>::default();
        let (announce_dialog, dialog_open) = watch::channel(false);
        let pump = Pump {
            socket,
            last_id: 0,
            waiting: HashMap::new(),
            console: Console::new(journal.clone()),
            cuts: cuts.clone(),
            realms: realms.clone(),
            dialog_open: announce_dialog,
        };
        let pump = AbortOnDropHandle::new(tokio::spawn(pump.run(queue)));
        let bidi = Self { commands, cuts, realms, dialog_open, _pump: pump };
        let events = json!({ "events": EVENTS });
        tokio::time::timeout(limit, bidi.ask("session.subscribe", events)).await.context("no answer")??;
        Ok(bidi)
    }

    async fn ask(&self, method: &'static str, params: Value) -> Result<Value> {
        let closed = || BrowserError::Dead("the BiDi connection closed".into());
        let (reply, answer) = oneshot::channel();
        self.commands.send((method, params, reply)).map_err(|_| closed())?;
        answer.await.map_err(|_| closed())?
    }
}

impl Browser {
    pub(super) fn bidi(&self) -> Result<&Bidi> {
        let missing =
            || BrowserError::Other(format!("{} has no WebDriver BiDi connection", self.description));
        self.bidi.as_ref().ok_or_else(missing)
    }

    pub(super) async fn ask_bidi(&self, method: &'static str, params: Value) -> Result<Value> {
        self.ask_bidi_within(method, params, self.wire.limit()).await
    }

    pub(super) async fn ask_bidi_within(
        &self,
        method: &'static str,
        params: Value,
        limit: Duration,
    ) -> Result<Value> {
        let bidi = self.bidi()?;
        // A driver may keep the connection open after its browser has died.
        let death = async {
            loop {
                tokio::time::sleep(PULSE).await;
                if let Err(error @ BrowserError::Dead(_)) = self.wire.get("window/handles").await {
                    return error;
                }
            }
        };
        tokio::select! {
            answer = bidi.ask(method, params) => answer,
            error = death => Err(error),
            () = tokio::time::sleep(limit) => Err(BrowserError::Stuck),
        }
    }
}

/// The task that owns the socket. When it ends, everyone who waits for a reply learns of it.
struct Pump {
    socket: Socket,
    last_id: u64,
    waiting: HashMap<u64, Reply>,
    console: Console,
    cuts: Arc<Mutex<Cuts>>,
    realms: Arc<Mutex<Realms>>,
    dialog_open: watch::Sender<bool>,
}

impl Pump {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<(&'static str, Value, Reply)>) {
        loop {
            tokio::select! {
                Some((method, params, reply)) = queue.recv() => {
                    let id = self.send(method, params).await;
                    self.waiting.insert(id, reply);
                }
                message = self.socket.next() => match message {
                    Some(Ok(Message::Text(text))) => self.receive(&text).await,
                    Some(Ok(_)) => {}
                    Some(Err(_)) | None => return,
                },
            }
        }
    }

    async fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let command = json!({ "id": self.last_id, "method": method, "params": params });
        // A broken socket also ends the stream of messages, and with it this task.
        let _ = self.socket.send(Message::text(command.to_string())).await;
        self.last_id
    }

    async fn receive(&mut self, text: &str) {
        let Ok(message) = serde_json::from_str::<Value>(text) else { return };
        let params = &message["params"];
        match message["method"].as_str() {
            Some("log.entryAdded") => self.console.record(params),
            Some("browsingContext.userPromptOpened") if params["type"] != "beforeunload" => {
                self.dialog_open.send_replace(true);
            }
            Some("browsingContext.userPromptClosed") => {
                self.dialog_open.send_replace(false);
            }
            Some("network.beforeRequestSent") if params["isBlocked"] == true => {
                let request = &params["request"];
                let is_cut = lock(&self.cuts).hit(request["url"].as_str().unwrap_or_default());
                let method = if is_cut { "network.failRequest" } else { "network.continueRequest" };
                self.send(method, json!({ "request": request["request"] })).await;
            }
            Some(method) if realms::EVENTS.contains(&method) => lock(&self.realms).follow(method, params),
            Some(_) => {}
            None => {
                if let Some(reply) = message["id"].as_u64().and_then(|id| self.waiting.remove(&id)) {
                    // The asker may have run out of time.
                    let _ = reply.send(outcome(&message));
                }
            }
        }
    }
}

fn outcome(reply: &Value) -> Result<Value> {
    let Some(error) = reply["error"].as_str() else { return Ok(reply["result"].clone()) };
    Err(BrowserError::Other(
        reply["message"].as_str().filter(|text| !text.is_empty()).unwrap_or(error).into(),
    ))
}
