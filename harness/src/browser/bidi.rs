//! The WebDriver BiDi connection, and what is done with its events.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use hostproof_evidence::journal::{Journal, lock};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::console::Console;
use super::cut::Cuts;
use super::realms::{self, Realms};
use super::socket::{Command, Socket};

const EVENTS: [&str; 3] =
    ["log.entryAdded", "browsingContext.userPromptOpened", "browsingContext.userPromptClosed"];

pub(super) struct Bidi {
    pub socket: Socket,
    pub cuts: Arc<Mutex<Cuts>>,
    pub realms: Arc<Mutex<Realms>>,
    pub dialog_open: watch::Receiver<bool>,
}

impl Bidi {
    pub async fn connect(url: &str, journal: &Journal, limit: Duration) -> anyhow::Result<Self> {
        let (cuts, realms) = (Arc::<Mutex<Cuts>>::default(), Arc::<Mutex<Realms>>::default());
        let (announce_dialog, dialog_open) = watch::channel(false);
        let mut events = Events {
            console: Console::new(journal.clone()),
            cuts: cuts.clone(),
            realms: realms.clone(),
            dialog_open: announce_dialog,
        };
        let socket =
            Socket::connect(url, limit, move |method: &str, params| events.handle(method, &params)).await?;
        let subscribed = socket.ask("session.subscribe", json!({ "events": EVENTS }));
        tokio::time::timeout(limit, subscribed).await.context("no answer")??;
        Ok(Self { socket, cuts, realms, dialog_open })
    }
}

struct Events {
    console: Console,
    cuts: Arc<Mutex<Cuts>>,
    realms: Arc<Mutex<Realms>>,
    dialog_open: watch::Sender<bool>,
}

impl Events {
    fn handle(&mut self, method: &str, params: &Value) -> Option<Command> {
        match method {
            "log.entryAdded" => self.console.record(params),
            "browsingContext.userPromptOpened" if params["type"] != "beforeunload" => {
                self.dialog_open.send_replace(true);
            }
            "browsingContext.userPromptClosed" => {
                self.dialog_open.send_replace(false);
            }
            "network.beforeRequestSent" if params["isBlocked"] == true => {
                let request = &params["request"];
                let is_cut = lock(&self.cuts).hit(request["url"].as_str().unwrap_or_default());
                let method = if is_cut { "network.failRequest" } else { "network.continueRequest" };
                return Some((method, json!({ "request": request["request"] })));
            }
            "network.responseCompleted" | "network.fetchError" => self.console.record_request(params),
            _ if realms::EVENTS.contains(&method) => lock(&self.realms).follow(method, params),
            _ => {}
        }
        None
    }
}
