//! A DevTools connection of our own to the host's window in Chromium.
//!
//! It passes through neither chromedriver nor its BiDi mapper, which is a script in a hidden tab. It knows nothing of
//! WebDriver's elements, or of frames in other processes.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Context;
use hostproof_evidence::journal::lock;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::envelope::Sealed;
use super::error::{BrowserError, Result};
use super::frame::Point;
use super::socket::Socket;

pub(super) struct DevTools {
    socket: Socket,
    /// The text of the open native dialog.
    dialog: watch::Receiver<Option<String>>,
    compiled: Mutex<Compiled>,
}

/// Functions that have been sent to one realm. Only this connection can reach them, and they end with the document.
#[derive(Default)]
struct Compiled {
    realm: String,
    /// The id of each function, by its source.
    ids: HashMap<String, Value>,
}

impl DevTools {
    pub async fn connect(address: &str, window: &str, limit: Duration) -> anyhow::Result<Self> {
        let (announce, dialog) = watch::channel(None);
        let listener = move |method: &str, params: Value| {
            if method == "Page.javascriptDialogOpening" && params["type"] != "beforeunload" {
                announce.send_replace(Some(params["message"].as_str().unwrap_or_default().to_owned()));
            } else if method == "Page.javascriptDialogClosed" {
                announce.send_replace(None);
            }
            None
        };
        let socket = Socket::connect(&url(address, window), limit, listener).await?;
        tokio::time::timeout(limit, socket.ask("Page.enable", json!({}))).await.context("no answer")??;
        Ok(Self { socket, dialog, compiled: Mutex::default() })
    }

    pub fn has_dialog(&self) -> bool {
        self.dialog.borrow().is_some()
    }

    /// A dialog blocks the page, so the wait for the reply ends when one opens.
    pub async fn ask(&self, method: &'static str, params: Value, limit: Duration) -> Result<Value> {
        let mut dialog = self.dialog.clone();
        tokio::select! {
            biased;
            reply = self.socket.ask(method, params) => reply,
            Ok(text) = dialog.wait_for(Option::is_some) => Err(BrowserError::Dialog(text.clone().unwrap_or_default())),
            () = tokio::time::sleep(limit) => Err(BrowserError::Stuck),
        }
    }

    /// Runs a script that neither takes nor keeps an element, and returns what its envelope answered.
    pub async fn call(&self, realm: &str, sealed: &Sealed<'_>, limit: Duration) -> Result<Option<String>> {
        let mut params = json!({
            "arguments": [{ "value": sealed.args }, { "value": sealed.meant }, { "value": null }],
            "awaitPromise": true,
            "returnByValue": true,
        });
        let function = sealed.function("envelope");
        // A library is large, and the top page gets the same few scripts again and again.
        if !sealed.script.library.is_empty() && sealed.meant["inFrame"] == false {
            params["objectId"] = self.compile_once(realm, function, limit).await?;
            params["functionDeclaration"] = "function (...given) { return this(...given); }".into();
        } else {
            params["uniqueContextId"] = realm.into();
            params["functionDeclaration"] = function.into();
        }
        let reply = self.ask("Runtime.callFunctionOn", params, limit).await?;
        Ok(reply["result"]["value"][0].as_str().map(String::from))
    }

    async fn compile_once(&self, realm: &str, function: String, limit: Duration) -> Result<Value> {
        if let Some(id) = lock(&self.compiled).in_realm(realm).get(&function) {
            return Ok(id.clone());
        }
        let params = json!({ "expression": function, "uniqueContextId": realm });
        let id = self.ask("Runtime.evaluate", params, limit).await?["result"]["objectId"].clone();
        lock(&self.compiled).in_realm(realm).insert(function, id.clone());
        Ok(id)
    }

    /// Sends the mouse events that chromedriver would send for a click.
    pub async fn click(&self, Point { x, y }: Point, limit: Duration) -> Result<()> {
        let events =
            [("mouseMoved", "none", 0, 0), ("mousePressed", "left", 1, 1), ("mouseReleased", "left", 0, 1)];
        for (kind, button, buttons, count) in events {
            let event = json!({ "type": kind, "x": x, "y": y, "button": button, "buttons": buttons, "clickCount": count });
            self.ask("Input.dispatchMouseEvent", event, limit).await?;
        }
        Ok(())
    }
}

impl Compiled {
    fn in_realm(&mut self, realm: &str) -> &mut HashMap<String, Value> {
        if self.realm != realm {
            *self = Self { realm: realm.into(), ids: HashMap::new() };
        }
        &mut self.ids
    }
}

pub(super) fn url(address: &str, window: &str) -> String {
    format!("ws://{address}/devtools/page/{window}")
}
