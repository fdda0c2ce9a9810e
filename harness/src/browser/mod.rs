//! One browser, driven over WebDriver, with a BiDi connection beside it where the engine has one.
//!
//! Classic WebDriver does all that every engine must do. BiDi adds what only it can: console messages, preload
//! scripts, request interception, and a short way into frames. Every method has a time limit of its own.

mod attach;
mod bidi;
mod camera;
mod console;
mod cut;
mod display;
mod engine;
mod frames;
mod input;
mod launch;
mod programs;
mod realms;
mod script;
mod windows;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

pub use camera::{Camera, Shot};
pub use cut::Cut;
pub use display::Display;
pub use engine::{Engine, desktop_flags};
pub use frames::Frame;
pub use launch::{BrowserOptions, Surroundings};
pub(crate) use programs::{browser as find_browser, driver as find_driver};
pub(crate) use script::{Element, Script};

use crate::finding::{Finding, error, skipped};
use crate::journal::lock;
use crate::rig::{Process, Sandbox};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BrowserError {
    /// The frame was removed, or its document was replaced while a script ran.
    #[error("the frame is gone")]
    FrameGone,
    /// A native dialog is open, and stays open.
    #[error("a native dialog is open: {0:?}")]
    Dialog(String),
    #[error("a script failed in the page: {0}")]
    Script(String),
    #[error("the page did not answer in time; it may be in an endless loop")]
    Stuck,
    #[error("the browser or its driver is gone: {0}")]
    Dead(String),
    /// An application that was attached to lacks something that browsers have.
    #[error("this application does not let its driver {0}")]
    Unable(String),
    #[error("{0}")]
    Other(String),
}

impl From<BrowserError> for Finding {
    fn from(cause: BrowserError) -> Self {
        match cause {
            BrowserError::Unable(_) => skipped(cause.to_string()),
            _ => error(cause.to_string()),
        }
    }
}

impl BrowserError {
    /// Whether only a fresh browser can go on.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Stuck | Self::Dead(_))
    }
}

type Result<T, E = BrowserError> = std::result::Result<T, E>;

pub struct Browser {
    engine: Engine,
    description: String,
    /// Whether all frames of a page share one process, as in a Chromium that we launched.
    one_process: bool,
    attached: bool,
    wire: wire::Wire,
    bidi: Option<bidi::Bidi>,
    /// The window of the host's page. Its handle is also its BiDi context.
    window: String,
    /// Windows that were there from the start, and so are never closed.
    first_windows: Vec<String>,
    /// Whether the window of [`Browser::run_aside`] can stay open without getting in the host's way.
    keeps_aside: bool,
    aside: Mutex<Option<String>>,
    /// The frame that the driver is in, if known. Held for as long as a command depends on it.
    position: tokio::sync::Mutex<Option<Frame>>,
    last_walk: Mutex<Option<frames::Walk>>,
    preloads: Mutex<Vec<String>>,
    downloads: PathBuf,
    // Dropped in this order: processes end before their folders go.
    driver: Option<Process>,
    _display: Option<Display>,
    _folder: TempDir,
    _sandbox: Sandbox,
}

impl Browser {
    /// The engine and its version.
    pub fn describe(&self) -> String {
        self.description.clone()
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
        self.try_grant_devices().await.is_ok()
    }

    async fn try_grant_devices(&self) -> Result<()> {
        let _top = self.enter(&Frame::top()).await?;
        for name in ["camera", "microphone", "geolocation", "clipboard-read", "clipboard-write"] {
            self.wire
                .post("permissions", json!({ "descriptor": { "name": name }, "state": "granted" }))
                .await?;
        }
        let greenwich = json!({ "latitude": 51.4779, "longitude": 0.0, "accuracy": 10 });
        let position = json!({ "coordinates": greenwich, "contexts": [self.window] });
        self.ask_bidi("emulation.setGeolocationOverride", position).await.map(drop)
    }

    /// Makes the browser ready for another host: blank pages, and no popup, dialog, cut, cookie or download.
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
}
