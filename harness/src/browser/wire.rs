//! Classic WebDriver commands, each under a time limit, and what their errors mean.
//!
//! Drivers report the same event with many different messages. This is the one place that knows those messages.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use fantoccini::Client;
use fantoccini::error::{CmdError, ErrorStatus};
use fantoccini::wd::{TimeoutConfiguration, WebDriverCompatibleCommand};
use hostproof_evidence::journal::lock;
use http::Method;
use serde_json::{Value, json};
use url::Url;

use super::error::{BrowserError, Result};
use super::frame::Element;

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
    pub fn extend_limit(&self) -> ExtendedLimit<'_> {
        let usual = self.limit();
        self.set_limit(DEFAULT_LIMIT.max(usual * WINDOW_FACTOR));
        ExtendedLimit { wire: self, usual }
    }

    /// Sends one of fantoccini's commands.
    pub async fn send<'a, T, F: Reply<T>>(&'a self, command: impl FnOnce(&'a Client) -> F) -> Result<T> {
        self.in_frame(command(&self.client), self.limit()).await
    }

    /// For scripts and page loads, which the driver also times.
    pub async fn send_within<'a, T, F: Reply<T>>(
        &'a self,
        limit: Duration,
        command: impl FnOnce(&'a Client) -> F,
    ) -> Result<T> {
        if *lock(&self.driver_limit) != Some(limit) {
            lock(&self.driver_limit).take();
            let timeouts = TimeoutConfiguration::new(Some(limit), Some(limit), None);
            self.send(|client| client.update_timeouts(timeouts)).await?;
            *lock(&self.driver_limit) = Some(limit);
        }
        self.in_frame(command(&self.client), limit).await
    }

    pub fn element(&self, element: &Element) -> fantoccini::elements::Element {
        fantoccini::elements::Element::from_element_id(self.client.clone(), element.0.clone().into())
    }

    /// The handle of the window that the driver is in.
    pub async fn window(&self) -> Result<String> {
        Ok(self.in_window(self.client.window()).await?.into())
    }

    pub async fn windows(&self) -> Result<Vec<String>> {
        Ok(self.send(Client::windows).await?.into_iter().map(String::from).collect())
    }

    pub async fn switch_to(&self, window: &str) -> Result<()> {
        self.in_window(async { self.client.switch_to_window(window.to_owned().try_into()?).await }).await
    }

    pub async fn close_window(&self) -> Result<()> {
        self.in_window(self.client.close_window()).await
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
        // If the driver does not answer, there is nothing more to try.
        let _ = tokio::time::timeout(GRACE * 2, self.client.clone().close()).await;
    }

    pub async fn enter_top_frame(&self) -> Result<()> {
        self.send_custom("frame", Some(json!({ "id": null }))).await.map(drop)
    }

    /// Width and height. fantoccini's own command fails for a window at a negative position.
    pub async fn window_size(&self) -> Result<(u32, u32)> {
        let rectangle = self.send_custom("window/rect", None).await?;
        let side = |name: &str| rectangle[name].as_f64().unwrap_or_default() as u32;
        Ok((side("width"), side("height")))
    }

    pub async fn grant_permission(&self, name: &str) -> Result<()> {
        let grant = json!({ "descriptor": { "name": name }, "state": "granted" });
        self.send_custom("permissions", Some(grant)).await.map(drop)
    }

    /// Has chromedriver pass a DevTools command on to the window that it is in.
    pub async fn devtools(&self, method: &str, params: Value) -> Result<Value> {
        self.send_custom("goog/cdp/execute", Some(json!({ "cmd": method, "params": params }))).await
    }

    async fn send_custom(&self, path: &'static str, body: Option<Value>) -> Result<Value> {
        self.send(|client| client.issue_cmd(CustomCommand { path, body })).await
    }

    async fn in_frame<T>(&self, reply: impl Reply<T>, limit: Duration) -> Result<T> {
        match timed(reply, limit).await? {
            // WebKit also says "no such window" when only the frame has gone.
            (Err(error), _) if error.is_no_such_window() && self.has_window().await => {
                Err(BrowserError::FrameGone)
            }
            (reply, overdue) => self.interpret(reply, overdue).await,
        }
    }

    async fn in_window<T>(&self, reply: impl Reply<T>) -> Result<T> {
        let (reply, overdue) = timed(reply, self.limit()).await?;
        self.interpret(reply, overdue).await
    }

    async fn interpret<T>(&self, reply: Result<T, CmdError>, overdue: bool) -> Result<T> {
        match reply {
            Err(error) if error.is_unexpected_alert_open() => {
                Err(BrowserError::Dialog(self.dialog().await?.unwrap_or_default()))
            }
            reply => reply.map_err(|error| classify(&error, overdue)),
        }
    }

    async fn has_window(&self) -> bool {
        matches!(tokio::time::timeout(self.limit(), self.client.window()).await, Ok(Ok(_)))
    }
}

/// What a command of fantoccini's returns.
pub(super) trait Reply<T>: Future<Output = Result<T, CmdError>> {}

impl<T, F: Future<Output = Result<T, CmdError>>> Reply<T> for F {}

/// The reply, and whether it took nearly all of `limit`.
async fn timed<T>(reply: impl Reply<T>, limit: Duration) -> Result<(Result<T, CmdError>, bool)> {
    let started = Instant::now();
    let reply = tokio::time::timeout(limit + GRACE, reply).await.map_err(|_| BrowserError::Stuck)?;
    Ok((reply, started.elapsed() >= limit.mul_f64(0.9)))
}

pub(super) struct ExtendedLimit<'a> {
    wire: &'a Wire,
    usual: Duration,
}

impl Drop for ExtendedLimit<'_> {
    fn drop(&mut self) {
        self.wire.set_limit(self.usual);
    }
}

/// chromedriver also reports a time-out, at once, when a script's document is replaced. `overdue` marks a real one.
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

/// A command that fantoccini does not have. It is a POST if it has a body, and otherwise a GET.
#[derive(Debug)]
struct CustomCommand {
    path: &'static str,
    body: Option<Value>,
}

impl WebDriverCompatibleCommand for CustomCommand {
    fn endpoint(&self, base: &Url, session: Option<&str>) -> Result<Url, url::ParseError> {
        base.join(&format!("session/{}/{}", session.unwrap_or_default(), self.path))
    }

    fn method_and_body(&self, _: &Url) -> (Method, Option<String>) {
        let method = if self.body.is_some() { Method::POST } else { Method::GET };
        (method, self.body.as_ref().map(Value::to_string))
    }
}
