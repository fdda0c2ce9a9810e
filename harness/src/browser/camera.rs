//! Takes a small picture of the host's window soon after each step, in Chromium, and keeps the latest in memory.
//!
//! The pictures come over a DevTools connection of their own, so no step and no check ever waits for one. Each is a
//! screencast of one frame: a screencast that stays on costs a third more processor time, and a scaled screenshot
//! resizes the page.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;
use tokio_util::task::AbortOnDropHandle;

use super::Browser;
use super::bidi::Socket;
use crate::journal::{Entry, Journal, Kind, Party, lock};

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
        let url = format!("ws://{}/devtools/page/{}", browser.wire.devtools_address()?, browser.window);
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

/// Ends when the connection does.
async fn follow_steps(url: String, journal: Journal, film: Film) -> Option<()> {
    let mut mark = journal.mark();
    let (mut socket, _) = tokio_tungstenite::connect_async_with_config(url, None, true).await.ok()?;
    loop {
        journal.wait(mark, Duration::MAX, is_pictured).await;
        tokio::time::sleep(DELAY).await;
        let steps = journal.after(mark, is_pictured);
        let Some(last) = steps.last() else { continue };
        mark = last.seq;
        if let Value::String(png) = one_frame(&mut socket).await? {
            let mut film = lock(&film);
            if film.len() == MOST_SHOTS {
                film.pop_front();
            }
            film.push_back(Arc::new(Shot { steps, png, stored: OnceLock::new() }));
        }
    }
}

/// The picture, or null if none came in time.
async fn one_frame(socket: &mut Socket) -> Option<Value> {
    let command = |id: u8, method: &str, params: Value| {
        Message::text(json!({ "id": id, "method": method, "params": params }).to_string())
    };
    let wish = json!({ "format": "png", "maxWidth": WIDTH, "maxFramesInFlight": 1 });
    socket.send(command(1, "Page.startScreencast", wish)).await.ok()?;
    let frame = receive(socket, |message| message["method"] == "Page.screencastFrame");
    let mut frame = tokio::time::timeout(FRAME_LIMIT, frame).await.unwrap_or(Some(Value::Null))?;
    socket.send(command(2, "Page.stopScreencast", json!({}))).await.ok()?;
    // Frames that were still under way must not be taken for the next picture.
    receive(socket, |message| message["id"] == 2).await?;
    Some(frame.pointer_mut("/params/data").map(Value::take).unwrap_or_default())
}

async fn receive(socket: &mut Socket, wanted: impl Fn(&Value) -> bool) -> Option<Value> {
    loop {
        let message = serde_json::from_slice(&socket.next().await?.ok()?.into_data()).unwrap_or_default();
        if wanted(&message) {
            return Some(message);
        }
    }
}
