//! A running browser: what it holds, and what concerns it as a whole.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use hostproof_evidence::journal::lock;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::bidi::Bidi;
use super::devtools::DevTools;
use super::display::Display;
use super::error::{BrowserError, Result};
use super::frame::{Frame, Walk};
use super::options::Engine;
use super::wire::Wire;
use crate::rig::{Process, Workspace};

/// How often a slow BiDi command makes us check that the browser is still running.
const LIVENESS_INTERVAL: Duration = Duration::from_secs(1);

pub struct Browser {
    pub(super) engine: Engine,
    pub(super) description: String,
    pub(super) attached: bool,
    /// An application that embeds Chromium, as Electron does. It decides on windows and permissions by itself.
    pub(super) is_embedded: bool,
    /// Says so if the driver was made for another version of the browser.
    pub(super) mismatch: Option<String>,
    pub(super) wire: Wire,
    pub(super) bidi: Option<Bidi>,
    /// Only for a Chromium that we launched, and that keeps all frames of a page in one process.
    pub(super) devtools: Option<DevTools>,
    /// The window of the host's page. Its handle is also its BiDi context.
    pub(super) window: String,
    /// Windows that were there from the start, and so are never closed.
    pub(super) first_windows: Vec<String>,
    /// Whether the window of [`Browser::run_aside`] can stay open without getting in the host's way.
    pub(super) keeps_aside: bool,
    pub(super) aside: Mutex<Option<String>>,
    /// The frame that the driver is in, if known. Held for as long as a command depends on it.
    pub(super) position: tokio::sync::Mutex<Option<Frame>>,
    pub(super) last_walk: Mutex<Option<Walk>>,
    pub(super) preloads: Mutex<Vec<String>>,
    pub(super) downloads: PathBuf,
    // Dropped in this order: processes end before their folders go.
    pub(super) driver: Option<Process>,
    pub(super) _display: Option<Display>,
    pub(super) _folder: TempDir,
    pub(super) _workspace: Workspace,
}

impl Browser {
    /// The engine and its version.
    pub fn describe(&self) -> String {
        self.description.clone()
    }

    /// What a report should say of how it was driven.
    pub fn note(&self) -> Option<&str> {
        self.mismatch.as_deref()
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    pub fn has_bidi(&self) -> bool {
        self.bidi.is_some()
    }

    /// The folder that the browser saves downloads in.
    pub fn downloads(&self) -> &Path {
        &self.downloads
    }

    /// False for WebKit, whose driver has no way to answer the question where to save a file.
    pub fn saves_downloads(&self) -> bool {
        self.engine != Engine::Webkit
    }

    /// How long one command may take before the page counts as stuck. A page load gets twice as long.
    pub fn set_limit(&self, limit: Duration) {
        self.wire.set_limit(limit);
    }

    /// Runs `script` first in every new document of every frame, in the page's own realm. The same script is
    /// installed only once.
    pub async fn preload(&self, script: &str) -> Result<()> {
        if lock(&self.preloads).iter().any(|known| known == script) {
            return Ok(());
        }
        let function = format!("() => {{\n{script}\n}}");
        self.ask_bidi("script.addPreloadScript", json!({ "functionDeclaration": function })).await?;
        lock(&self.preloads).push(script.into());
        Ok(())
    }

    /// Grants the top page's origin the camera, microphone, clipboard and a position. False where the engine cannot.
    pub async fn grant_devices(&self) -> bool {
        // A grant from outside would override the application's own answer, which is what a check wants to see.
        self.is_embedded || self.try_grant_devices().await.is_ok()
    }

    async fn try_grant_devices(&self) -> Result<()> {
        let _top = self.enter(&Frame::top()).await?;
        for name in ["camera", "microphone", "geolocation", "clipboard-read", "clipboard-write"] {
            self.wire.grant_permission(name).await?;
        }
        let greenwich = json!({ "latitude": 51.4779, "longitude": 0.0, "accuracy": 10 });
        let position = json!({ "coordinates": greenwich, "contexts": [self.window] });
        self.ask_bidi("emulation.setGeolocationOverride", position).await.map(drop)
    }

    /// Makes the browser ready for another host: its pages are blank, no request is cut, and no popup, dialog, cookie
    /// or download is left.
    pub async fn clear(&self) -> Result<()> {
        if self.dialog().await?.is_some() {
            self.answer_dialog(false).await?;
        }
        self.end_cuts().await?;
        self.close_other_windows().await?;
        self.goto("about:blank").await?;
        if lock(&self.aside).is_some() {
            self.run_aside("about:blank", "", Value::Null).await?;
        }
        if self.has_bidi() {
            // Unlike storage, cookies are shared by all ports of a host name.
            self.ask_bidi("storage.deleteCookies", json!({})).await?;
        }
        std::fs::remove_dir_all(&self.downloads).and_then(|()| std::fs::create_dir(&self.downloads)).map_err(
            |error| BrowserError::Other(format!("cannot empty {}: {error}", self.downloads.display())),
        )
    }

    /// Ends the browser, whatever state it is in.
    pub async fn quit(mut self) {
        match self.driver.take() {
            Some(driver) => driver.stop().await,
            None => self.wire.end_session().await,
        }
    }

    pub(super) fn is_own_chromium(&self) -> bool {
        self.engine == Engine::Chromium && !self.attached
    }

    /// The DevTools connection, unless a dialog is open. A command sent then would run late, after the dialog closes.
    pub(super) fn direct(&self) -> Option<&DevTools> {
        self.devtools.as_ref().filter(|devtools| !devtools.has_dialog())
    }

    /// Whether an event has reported a dialog that is still open.
    pub(super) fn has_seen_dialog(&self) -> bool {
        self.bidi.as_ref().is_some_and(|bidi| *bidi.dialog_open.borrow())
            || self.devtools.as_ref().is_some_and(DevTools::has_dialog)
    }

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
                tokio::time::sleep(LIVENESS_INTERVAL).await;
                if let Err(error @ BrowserError::Dead(_)) = self.wire.windows().await {
                    return error;
                }
            }
        };
        tokio::select! {
            answer = bidi.socket.ask(method, params) => answer,
            error = death => Err(error),
            () = tokio::time::sleep(limit) => Err(BrowserError::Stuck),
        }
    }
}
