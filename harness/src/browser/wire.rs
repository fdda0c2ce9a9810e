//! Classic WebDriver commands, each under a time limit, and what their errors mean.
//!
//! Drivers word the same event in many ways. This is the one place that knows their words.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use fantoccini::Client;
use fantoccini::error::{CmdError, ErrorStatus};
use fantoccini::wd::WebDriverCompatibleCommand;
use http::Method;
use serde_json::{Value, json};
use url::Url;

use super::{BrowserError, Result};
use crate::journal::lock;

const DEFAULT_LIMIT: Duration = Duration::from_secs(30);
/// How much longer than a command the work on other windows may take.
const WINDOW_FACTOR: u32 = 5;
/// Lets the driver's own time-out come first, which leaves the session usable.
const GRACE: Duration = Duration::from_secs(2);

const BROWSER_GONE: &[&str] = &[
    "not reachable",
    "disconnected",
    "crashed",
    "session deleted",
    "without establishing a connection",
    "failed to decode response",
    "failed to write",
];
const DOCUMENT_GONE: &[&str] = &[
    "aborted by navigation",
    "frame detached",
    "execution context",
    "cannot find context",
    "document was unloaded",
    "document unloaded",
    "has been discarded",
    "does not belong to the document",
    "no node",
    "no frame",
    "unload event",
];

pub(super) struct Wire {
    client: Client,
    limit: Mutex<Duration>,
    /// The limit that the driver was last told.
    driver_limit: Mutex<Option<Duration>>,
}

impl Wire {
    pub fn new(client: Client) -> Self {
        Self { client, limit: Mutex::new(DEFAULT_LIMIT), driver_limit: Mutex::default() }
    }

    pub fn limit(&self) -> Duration {
        *lock(&self.limit)
    }

    /// Where Chromium listens for DevTools connections, as `HOST:PORT`.
    pub fn devtools_address(&self) -> Option<&str> {
        self.client.capabilities()?.get("goog:chromeOptions")?["debuggerAddress"].as_str()
    }

    pub fn set_limit(&self, limit: Duration) {
        *lock(&self.limit) = limit;
    }

    /// Raises the limit until the result is dropped. A host's profile says how fast the host is, and not how fast
    /// a browser opens and closes windows.
    pub fn be_patient(&self) -> Patience<'_> {
        let usual = self.limit();
        self.set_limit(DEFAULT_LIMIT.max(usual * WINDOW_FACTOR));
        Patience { wire: self, usual }
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, None, self.limit()).await
    }

    pub async fn delete(&self, path: &str) -> Result<Value> {
        self.send(Method::DELETE, path, None, self.limit()).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send(Method::POST, path, Some(body), self.limit()).await
    }

    /// For scripts and page loads, which the driver times as well.
    pub async fn post_within(&self, path: &str, body: Value, limit: Duration) -> Result<Value> {
        if *lock(&self.driver_limit) != Some(limit) {
            lock(&self.driver_limit).take();
            let millis = limit.as_millis() as u64;
            self.post("timeouts", json!({ "script": millis, "pageLoad": millis })).await?;
            *lock(&self.driver_limit) = Some(limit);
        }
        self.send(Method::POST, path, Some(body), limit).await
    }

    /// The text of the open native dialog.
    pub async fn dialog(&self) -> Result<Option<String>> {
        match tokio::time::timeout(self.limit(), self.client.get_alert_text()).await {
            Err(_) => Err(BrowserError::Stuck),
            Ok(Ok(text)) => Ok(Some(text)),
            Ok(Err(error)) => match classify(&error, false) {
                _ if error.is_no_such_alert() => Ok(None),
                BrowserError::FrameGone => Ok(None),
                other => Err(other),
            },
        }
    }

    pub async fn end_session(&self) {
        // A driver that does not answer cannot be helped.
        let _ = tokio::time::timeout(GRACE * 2, self.client.clone().close()).await;
    }

    async fn has_window(&self) -> bool {
        matches!(tokio::time::timeout(self.limit(), self.client.window()).await, Ok(Ok(_)))
    }

    async fn send(&self, method: Method, path: &str, body: Option<Value>, limit: Duration) -> Result<Value> {
        let started = Instant::now();
        let command = Command { method, path: path.into(), body };
        match tokio::time::timeout(limit + GRACE, self.client.issue_cmd(command)).await {
            Err(_) => Err(BrowserError::Stuck),
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) if error.is_unexpected_alert_open() => {
                Err(BrowserError::Dialog(self.dialog().await?.unwrap_or_default()))
            }
            // WebKit says the same of a frame that has gone.
            Ok(Err(error)) if error.is_no_such_window() && path != "window" && self.has_window().await => {
                Err(BrowserError::FrameGone)
            }
            Ok(Err(error)) => Err(classify(&error, started.elapsed() >= limit.mul_f64(0.9))),
        }
    }
}

pub(super) struct Patience<'a> {
    wire: &'a Wire,
    usual: Duration,
}

impl Drop for Patience<'_> {
    fn drop(&mut self) {
        self.wire.set_limit(self.usual);
    }
}

/// `overdue` tells a real time-out from the one that chromedriver reports at once when a script's document goes.
fn classify(error: &CmdError, overdue: bool) -> BrowserError {
    let (status, message) = match error {
        CmdError::Standard(error) => (Some(&error.error), first_line(&error.message)),
        CmdError::Failed(_) | CmdError::FailedC(_) | CmdError::Lost(_) => {
            return BrowserError::Dead("the driver does not answer".into());
        }
        other => (None, first_line(&other.to_string())),
    };
    let message = if message.is_empty() {
        status.map(ErrorStatus::description).unwrap_or_default().into()
    } else {
        message
    };
    let lowercase = message.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
    match status {
        Some(ErrorStatus::InvalidSessionId) => BrowserError::Dead(message),
        Some(ErrorStatus::ScriptTimeout | ErrorStatus::Timeout) if overdue => BrowserError::Stuck,
        Some(
            ErrorStatus::NoSuchFrame
            | ErrorStatus::NoSuchElement
            | ErrorStatus::StaleElementReference
            | ErrorStatus::ScriptTimeout,
        ) => BrowserError::FrameGone,
        _ if mentions(DOCUMENT_GONE) => BrowserError::FrameGone,
        Some(ErrorStatus::JavascriptError) => BrowserError::Script(message),
        Some(ErrorStatus::NoSuchWindow) => BrowserError::Dead(message),
        Some(ErrorStatus::Timeout) if mentions(&["from renderer"]) => BrowserError::Stuck,
        Some(ErrorStatus::Timeout) => BrowserError::FrameGone,
        Some(ErrorStatus::UnknownError) | None if mentions(BROWSER_GONE) => BrowserError::Dead(message),

        _ => BrowserError::Other(message),
    }
}

fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().into()
}

/// Any command of the session. fantoccini's typed ones lack frames by element, permissions and vendor commands.
#[derive(Debug)]
struct Command {
    method: Method,
    path: String,
    body: Option<Value>,
}

impl WebDriverCompatibleCommand for Command {
    fn endpoint(&self, base: &Url, session: Option<&str>) -> Result<Url, url::ParseError> {
        base.join(&format!("session/{}/{}", session.unwrap_or_default(), self.path))
    }

    fn method_and_body(&self, _: &Url) -> (Method, Option<String>) {
        (self.method.clone(), self.body.as_ref().map(Value::to_string))
    }
}
