//! Finds frames, and moves the driver among them with as few switches as possible.

use fantoccini::Client;
use hostproof_evidence::journal::lock;
use serde_json::{Value, json};
use tokio::sync::MutexGuard;

use super::envelope::{DOM, Script};
use super::error::{BrowserError, Result};
use super::frame::{Context, Element, Frame, Link, Walk};
use super::handle::Browser;

/// Without a limit, the walk through a page that frames itself would never end.
const DEEPEST: usize = 8;

impl Browser {
    /// Every frame but the top one, through open shadow roots and guest pages, each before its children.
    pub async fn frames(&self) -> Result<Vec<Frame>> {
        let mut frames = self.frames_of_page().await?;
        for guest in self.guests().await? {
            frames.extend(self.walk(guest, &[]).await?);
        }
        Ok(frames)
    }

    async fn frames_of_page(&self) -> Result<Vec<Frame>> {
        // One BiDi command tells whether the walk, at two or three commands a frame, would find anything new.
        let contexts = self.contexts().await?;
        if let (Some(contexts), Some(walk)) = (&contexts, &*lock(&self.last_walk))
            && walk.contexts == *contexts
        {
            return Ok(walk.frames.clone());
        }
        let frames = self.walk(Frame::top(), contexts.as_deref().unwrap_or_default()).await?;
        let complete = contexts.filter(|contexts| contexts.len() == frames.len() + 1);
        *lock(&self.last_walk) = complete.map(|contexts| Walk { contexts, frames: frames.clone() });
        Ok(frames)
    }

    /// The top page's context, and those of all frames. `None` if BiDi cannot tell.
    async fn contexts(&self) -> Result<Option<Vec<Context>>> {
        fn collect(tree: &Value, contexts: &mut Vec<Context>) {
            let children = tree["children"].as_array().map(Vec::as_slice).unwrap_or_default();
            let id = tree["context"].as_str().unwrap_or_default().into();
            contexts.push(Context { id, has_children: !children.is_empty() });
            children.iter().for_each(|child| collect(child, contexts));
        }
        // If a dialog is open, the walk will report it.
        if !self.has_bidi() || self.has_seen_dialog() {
            return Ok(None);
        }
        match self.ask_bidi("browsingContext.getTree", json!({ "root": self.window })).await {
            Ok(tree) => {
                let mut contexts = Vec::new();
                collect(&tree["contexts"][0], &mut contexts);
                Ok(Some(contexts))
            }
            Err(error) if error.is_fatal() => Err(error),
            Err(_) => Ok(None),
        }
    }

    async fn walk(&self, root: Frame, contexts: &[Context]) -> Result<Vec<Frame>> {
        let (mut found, mut pending) = (Vec::new(), vec![root]);
        while let Some(frame) = pending.pop() {
            let iframes = match self.iframes_in(&frame, contexts).await {
                Ok(iframes) => iframes,
                Err(BrowserError::FrameGone) => continue,
                Err(error) => return Err(error),
            };
            if frame.depth() < DEEPEST {
                pending.extend(iframes.into_iter().rev().map(|iframe| frame.child(Link::Iframe(iframe))));
            }
            if frame.depth() > 0 {
                found.push(frame);
            }
        }
        Ok(found)
    }

    async fn iframes_in(&self, frame: &Frame, contexts: &[Context]) -> Result<Vec<Element>> {
        let id = self.context_of(frame);
        if contexts.iter().any(|context| Some(&context.id) == id.as_ref() && !context.has_children) {
            return Ok(Vec::new());
        }
        let script =
            Script { library: &DOM, body: "iframes().forEach(keep);", keeps: true, ..Script::default() };
        Ok(self.call(frame, script).await?.kept)
    }

    /// Moves the driver into `frame`, where it stays while the guard is held.
    pub(super) async fn enter(&self, frame: &Frame) -> Result<MutexGuard<'_, Option<Frame>>> {
        let mut position = self.position.lock().await;
        // Unknown until the move is complete, in case it fails or is dropped halfway.
        let arrived = match position.take() {
            Some(from) => self.move_directly(&from, frame).await?,
            None => false,
        };
        if !arrived {
            self.wire.enter_top_frame().await?;
            self.descend(frame.path()).await?;
        }
        *position = Some(frame.clone());
        Ok(position)
    }

    /// Moves without going back to the top, if there is such a way and it still exists.
    async fn move_directly(&self, from: &Frame, to: &Frame) -> Result<bool> {
        let moved = match to.path().strip_prefix(from.path()) {
            Some(rest) => self.descend(rest).await,
            None if to.depth() > 0 && from.parent().as_ref() == Some(to) => {
                self.wire.send(Client::enter_parent_frame).await
            }
            None => return Ok(false),
        };
        match moved {
            Err(BrowserError::FrameGone) => Ok(false),
            other => other.map(|()| true),
        }
    }

    /// Every command in `frame` must end with this. A driver that is left in a guest page is lost when that closes.
    pub(super) async fn leave<T>(&self, frame: &Frame, outcome: Result<T>) -> Result<T> {
        if frame.guest_name().is_none() {
            return outcome;
        }
        let mut position = self.position.lock().await;
        *position = None;
        self.wire.switch_to(&self.window).await?;
        outcome.map_err(|error| match error {
            BrowserError::Dead(_) => BrowserError::FrameGone,
            other => other,
        })
    }

    async fn descend(&self, links: &[Link]) -> Result<()> {
        for link in links {
            match link {
                Link::Guest(window, _) => self.wire.switch_to(window).await?,
                Link::Iframe(iframe) => {
                    let iframe = self.wire.element(iframe);
                    self.wire.send(|_| iframe.enter_frame()).await?;
                }
            }
        }
        Ok(())
    }
}
