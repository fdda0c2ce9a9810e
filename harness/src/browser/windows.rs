//! What concerns a whole window: navigation, native dialogs, screenshots, and the windows beside the host's.

use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use fantoccini::Client;
use hostproof_evidence::journal::lock;
use serde_json::{Value, json};

use super::envelope::{DOM, Script};
use super::error::{BrowserError, Result};
use super::frame::Frame;
use super::handle::Browser;
use crate::wait::Wait;

/// How long a window that has just opened may stay blank before that counts as its URL.
const BLANK_FOR: Duration = Duration::from_secs(1);

impl Browser {
    /// Opens `url` in the host's window, and waits for it to load or to open a dialog.
    pub async fn goto(&self, url: &str) -> Result<()> {
        self.goto_within(url, Duration::ZERO).await
    }

    /// Like [`Self::goto`], but waits for `limit` if that is longer than the browser's own limit.
    pub(crate) async fn goto_within(&self, url: &str, limit: Duration) -> Result<()> {
        let mut position = self.position.lock().await;
        *position = None;
        self.navigate(&self.window, url, limit).await
    }

    pub(super) async fn navigate(&self, window: &str, url: &str, limit: Duration) -> Result<()> {
        let limit = limit.max(self.wire.limit() * 2);
        let Some(bidi) = &self.bidi else {
            return self.navigate_without_bidi(url, limit).await;
        };
        if let Some(text) = self.wire.dialog().await? {
            return Err(BrowserError::Dialog(text));
        }
        let mut dialog_open = bidi.dialog_open.clone();
        dialog_open.mark_unchanged();
        let dialog_opened = async {
            dialog_open.changed().await?;
            dialog_open.wait_for(|open| *open).await.map(drop)
        };
        let target = json!({ "context": window, "url": url, "wait": "complete" });
        let loaded = tokio::select! {
            loaded = self.ask_bidi_within("browsingContext.navigate", target, limit) => loaded,
            Ok(()) = dialog_opened => return Ok(()),
        };
        match loaded {
            Err(BrowserError::Other(reason)) if is_redirect(&reason) => Ok(()),
            Err(BrowserError::Other(reason)) => {
                Err(BrowserError::Other(format!("cannot open {url}: {reason}")))
            }
            other => other.map(drop),
        }
    }

    async fn navigate_without_bidi(&self, url: &str, limit: Duration) -> Result<()> {
        self.wire.send_within(limit, |client| client.goto(url)).await?;
        // WebKit reports no failure. It shows the reason on a blank page.
        let body = "return location.href === 'about:blank' ? document.body?.textContent : '';";
        match self.run_here(body, Value::Null).await {
            Ok(shown) => match shown.as_str() {
                None | Some("") => Ok(()),
                Some(reason) => Err(BrowserError::Other(format!("cannot open {url}: {reason}"))),
            },
            Err(error) if error.is_fatal() => Err(error),
            _ => Ok(()),
        }
    }

    /// Sends a DevTools command to the host's window. Only Chromium takes one.
    pub async fn devtools(&self, method: &str, params: Value) -> Result<Value> {
        self.wire.devtools(method, params).await
    }

    /// The window's contents, as PNG.
    pub async fn screenshot(&self) -> Result<Vec<u8>> {
        let Some(devtools) = self.direct() else {
            let _top = self.enter(&Frame::top()).await?;
            return self.wire.send(Client::screenshot).await;
        };
        // The driver's own command spends most of its time on compression.
        let settings = json!({ "optimizeForSpeed": true });
        let image = devtools.ask("Page.captureScreenshot", settings, self.wire.limit()).await?;
        BASE64_STANDARD
            .decode(image["data"].as_str().unwrap_or_default())
            .map_err(|error| BrowserError::Other(format!("the screenshot cannot be read: {error}")))
    }

    /// Gives the host's window another size, if one is named, and returns its width and height.
    pub async fn resize_window(&self, size: Option<(u32, u32)>) -> Result<(u32, u32)> {
        if self.is_embedded {
            return self.resize_from_inside(size).await;
        }
        let resized = async {
            if let Some((width, height)) = size {
                self.wire.send(|client| client.set_window_size(width, height)).await?;
            }
            self.wire.window_size().await
        };
        resized.await.map_err(self.unable_to("resize its window"))
    }

    /// Electron refuses the driver's command, and lets a page resize its own window.
    async fn resize_from_inside(&self, size: Option<(u32, u32)>) -> Result<(u32, u32)> {
        let body = "return resizeWindow(args);";
        let script = Script { library: &DOM, body, args: json!(size), ..Script::default() };
        serde_json::from_value(self.call(&Frame::top(), script).await?.value)
            .map_err(|cause| BrowserError::Other(format!("cannot read the window's size: {cause}")))
    }

    /// The text of the native dialog, if one is open.
    pub async fn dialog(&self) -> Result<Option<String>> {
        self.wire.dialog().await
    }

    pub async fn answer_dialog(&self, accept: bool) -> Result<()> {
        if accept {
            self.wire.send(Client::accept_alert).await
        } else {
            self.wire.send(Client::dismiss_alert).await
        }
    }

    /// Opens `url` in a second window, and runs `body` there as [`Browser::run`] would.
    pub async fn run_aside(&self, url: &str, body: &str, args: Value) -> Result<Value> {
        let mut position = self.position.lock().await;
        *position = None;
        let _extended = self.wire.extend_limit();
        let window = self.aside_window().await?;
        self.wire.switch_to(&window).await?;
        let outcome = async {
            self.navigate(&window, url, Duration::ZERO).await?;
            self.run_here(body, args).await
        };
        let outcome = outcome.await;
        if outcome.as_ref().is_err_and(BrowserError::is_fatal) {
            return outcome;
        }
        let closed = if self.keeps_aside { Ok(()) } else { self.close_window().await };
        self.wire.switch_to(&self.window).await?;
        closed.and(outcome)
    }

    /// A new window costs as much as two views, so it stays open unless it would cover the host's window.
    async fn aside_window(&self) -> Result<String> {
        let open = self.wire.windows().await?;
        if let Some(window) = lock(&self.aside).clone().filter(|window| open.contains(window)) {
            return Ok(window);
        }
        // A tab would hide the host's page, and so slow its timers.
        let opened = self.wire.send(|client| client.new_window(false)).await;
        let opened = opened.map_err(self.unable_to("open a window, which the control needs"))?;
        let window = String::from(opened.handle);
        self.track_requests(&window, false).await?;
        *lock(&self.aside) = self.keeps_aside.then(|| window.clone());
        Ok(window)
    }

    /// Closes the windows that the page has opened, and returns their URLs.
    pub async fn close_other_windows(&self) -> Result<Vec<String>> {
        let _extended = self.wire.extend_limit();
        let (mut others, own) = (self.wire.windows().await?, self.own_windows().await?);
        others.retain(|window| !own.contains(window));
        others.retain(|window| {
            !self.first_windows.contains(window) && lock(&self.aside).as_ref() != Some(window)
        });
        if others.is_empty() {
            return Ok(Vec::new());
        }
        let mut position = self.position.lock().await;
        *position = None;
        let (mut urls, mut failure) = (Vec::new(), None);
        for window in &others {
            match self.read_and_close(window).await {
                Ok(url) => urls.push(url),
                // It closed by itself. If the whole browser went, the next command says so.
                Err(BrowserError::Dead(_) | BrowserError::FrameGone) => {}
                Err(error) => failure = Some(error),
            }
        }
        self.wire.switch_to(&self.window).await?;
        failure.map_or(Ok(urls), Err)
    }

    fn unable_to(&self, act: &str) -> impl Fn(BrowserError) -> BrowserError {
        move |error| match error {
            BrowserError::Other(reason) if self.attached => BrowserError::Unable(format!("{act} ({reason})")),
            error => error,
        }
    }

    async fn read_and_close(&self, window: &str) -> Result<String> {
        self.wire.switch_to(window).await?;
        let wait = Wait::up_to(BLANK_FOR);
        let url = loop {
            let url = match self.wire.send(Client::current_url).await {
                Err(BrowserError::Dialog(_)) => self.answer_dialog(false).await.map(|()| None)?,
                Err(BrowserError::FrameGone) => None,
                other => Some(other?),
            };
            let url = url.as_ref().map_or("about:blank", |url| url.as_str());
            if url != "about:blank" || !wait.again().await {
                break url.to_owned();
            }
        };
        self.close_window().await?;
        Ok(url)
    }

    async fn close_window(&self) -> Result<()> {
        if self.wire.dialog().await?.is_some() {
            self.answer_dialog(false).await?;
        }
        self.wire.close_window().await
    }
}

/// Whether a navigation ended because the page started another, as a sign-in page does.
fn is_redirect(reason: &str) -> bool {
    let reason = reason.to_lowercase();
    ["canceled", "aborted"].iter().any(|word| reason.contains(word))
}
