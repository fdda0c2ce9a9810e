//! Takes a small picture of the host's window soon after each step, in Chromium, and keeps the latest in memory.
//!
//! The pictures come over a DevTools connection of their own, so no step and no check ever waits for one. Each is a
//! screencast of one frame: a screencast that stays on costs a third more processor time, and a scaled screenshot
//! resizes the page.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use hostproof_evidence::journal::{Entry, Journal, Kind, Party, lock};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::devtools;
use super::driver::START_LIMIT;
use super::error::{BrowserError, Result};
use super::handle::Browser;
use super::socket::Socket;

/// Lets the page react. Steps that follow within this time share the picture.
const DELAY: Duration = Duration::from_millis(120);
/// A page that is stuck, or behind a dialog, may draw nothing.
const FRAME_LIMIT: Duration = Duration::from_secs(2);
const WIDTH: u32 = 640;
const MOST_SHOTS: usize = 128;

pub struct Shot {
    /// The steps that began since the picture before.
    pub steps: Vec<Arc<Entry>>,
    /// In base64, since most are never looked at.
    pub png: String,
    /// Where the picture is in the run's folder, once a verdict has needed it.
    pub stored: OnceLock<Option<String>>,
}

type Film = Arc<Mutex<VecDeque<Arc<Shot>>>>;

/// Dropping it stops the filming.
pub struct Camera {
    film: Film,
    _filming: AbortOnDropHandle<Option<()>>,
}

impl Camera {
    /// `None` for a browser that has no DevTools port.
    pub fn start(browser: &Browser, journal: &Journal) -> Option<Self> {
        let url = devtools::url(browser.wire.devtools_address()?, &browser.window);
        let film = Film::default();
        let filming = tokio::spawn(follow_steps(url, journal.clone(), film.clone()));
        Some(Self { film, _filming: AbortOnDropHandle::new(filming) })
    }

    /// Oldest first.
    pub fn shots(&self) -> Vec<Arc<Shot>> {
        lock(&self.film).iter().cloned().collect()
    }

    /// The steps whose picture has not come yet.
    pub fn awaited(&self, journal: &Journal) -> Vec<Arc<Entry>> {
        let last = lock(&self.film).back().and_then(|shot| Some(shot.steps.last()?.seq));
        journal.after(last.unwrap_or(0), is_pictured)
    }
}

/// Only what a person would do on the page during a check, since pictures of the other steps cost half as much again.
fn is_pictured(entry: &Entry) -> bool {
    let is_preparation = matches!(entry.data["action"].as_str(), Some("setup" | "reset"));
    let is_request_of_view = entry.to == Party::View && entry.summary.starts_with("send ");
    entry.kind == Kind::Step && entry.data["on_page"] != false && !is_preparation && !is_request_of_view
}

/// Runs until the camera is dropped. `None` if it cannot connect.
async fn follow_steps(url: String, journal: Journal, film: Film) -> Option<()> {
    let mut mark = journal.mark();
    let (sender, mut frames) = mpsc::unbounded_channel();
    let listener = move |method: &str, mut params: Value| {
        if let ("Page.screencastFrame", Some(Value::String(png))) =
            (method, params.get_mut("data").map(Value::take))
        {
            let _ = sender.send(png);
        }
        None
    };
    let socket = Socket::connect(&url, START_LIMIT, listener).await.ok()?;
    loop {
        journal.wait(mark, Duration::MAX, is_pictured).await;
        tokio::time::sleep(DELAY).await;
        let steps = journal.after(mark, is_pictured);
        let Some(last) = steps.last() else { continue };
        mark = last.seq;
        if let Ok(png) = one_frame(&socket, &mut frames).await {
            let mut film = lock(&film);
            if film.len() == MOST_SHOTS {
                film.pop_front();
            }
            film.push_back(Arc::new(Shot { steps, png, stored: OnceLock::new() }));
        }
    }
}

/// The next picture, unless none comes in time.
async fn one_frame(socket: &Socket, frames: &mut mpsc::UnboundedReceiver<String>) -> Result<String> {
    let settings = json!({ "format": "png", "maxWidth": WIDTH, "maxFramesInFlight": 1 });
    // Its reply is not awaited, since a stuck page sends none.
    drop(socket.ask("Page.startScreencast", settings));
    let frame = tokio::time::timeout(FRAME_LIMIT, frames.recv()).await;
    socket.ask("Page.stopScreencast", json!({})).await?;
    // Frames that were still under way must not be mistaken for the next picture.
    while frames.try_recv().is_ok() {}
    frame.ok().flatten().ok_or(BrowserError::Stuck)
}
