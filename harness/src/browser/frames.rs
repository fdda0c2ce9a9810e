//! Finds frames, and moves the driver among them with as few switches as possible.

use std::sync::LazyLock;

use hostproof_fixtures::script::inline;
use serde_json::{Value, json};
use tokio::sync::MutexGuard;

use super::{Browser, BrowserError, Element, Result, Script};
use crate::journal::lock;

/// Ends the walk through a page that frames itself.
const DEEPEST: usize = 8;

pub(super) static DOM: LazyLock<String> = LazyLock::new(|| inline(&[include_str!("../../scripts/dom.js")]));

/// A path of iframe elements from the host's top page.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Frame(Vec<Element>);

impl Frame {
    pub fn top() -> Self {
        Self::default()
    }

    pub fn parent(&self) -> Option<Frame> {
        self.0.split_last().map(|(_, path)| Self(path.to_vec()))
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// Whether `other` is this frame, or lies inside it.
    pub fn contains(&self, other: &Frame) -> bool {
        other.0.starts_with(&self.0)
    }

    /// The element that holds it, unless it is the top page.
    pub(super) fn iframe(&self) -> Option<&Element> {
        self.0.last()
    }

    fn child(&self, iframe: Element) -> Self {
        Self(self.0.iter().cloned().chain([iframe]).collect())
    }
}

/// The frames that were found while the browser had these contexts.
pub(super) struct Walk {
    contexts: Vec<String>,
    frames: Vec<Frame>,
}

impl Browser {
    /// Every frame but the top one, through open shadow roots, each before its children.
    pub async fn frames(&self) -> Result<Vec<Frame>> {
        // One BiDi command tells whether the walk, at two or three commands a frame, would find anything new.
        let contexts = self.contexts().await?;
        if let (Some(contexts), Some(walk)) = (&contexts, &*lock(&self.last_walk))
            && walk.contexts == *contexts
        {
            return Ok(walk.frames.clone());
        }
        let frames = self.walk().await?;
        let complete = contexts.filter(|contexts| contexts.len() == frames.len());
        *lock(&self.last_walk) = complete.map(|contexts| Walk { contexts, frames: frames.clone() });
        Ok(frames)
    }

    async fn contexts(&self) -> Result<Option<Vec<String>>> {
        fn collect(parent: &Value, ids: &mut Vec<String>) {
            for child in parent["children"].as_array().into_iter().flatten() {
                ids.push(child["context"].to_string());
                collect(child, ids);
            }
        }
        // Under a dialog, the walk is left to report it.
        if self.bidi.as_ref().is_none_or(|bidi| *bidi.dialog_open.borrow()) {
            return Ok(None);
        }
        match self.ask_bidi("browsingContext.getTree", json!({ "root": self.window })).await {
            Ok(tree) => {
                let mut ids = Vec::new();
                collect(&tree["contexts"][0], &mut ids);
                Ok(Some(ids))
            }
            Err(error) if error.is_fatal() => Err(error),
            Err(_) => Ok(None),
        }
    }

    async fn walk(&self) -> Result<Vec<Frame>> {
        let (mut found, mut pending) = (Vec::new(), vec![Frame::top()]);
        while let Some(frame) = pending.pop() {
            let body = "iframes().forEach(keep);";
            let script = Script { library: &DOM, body, keeps: true, ..Script::default() };
            let iframes = match self.call(&frame, script).await {
                Ok(returned) => returned.kept,
                Err(BrowserError::FrameGone) => continue,
                Err(error) => return Err(error),
            };
            if frame.depth() < DEEPEST {
                pending.extend(iframes.into_iter().rev().map(|iframe| frame.child(iframe)));
            }
            if frame.depth() > 0 {
                found.push(frame);
            }
        }
        Ok(found)
    }

    /// Moves the driver into `frame`, where it stays while the guard is held.
    pub(super) async fn enter(&self, frame: &Frame) -> Result<MutexGuard<'_, Option<Frame>>> {
        let mut position = self.position.lock().await;
        // Unknown until the move is complete, in case it fails or is dropped halfway.
        let arrived = match position.take() {
            Some(from) => self.shortcut(&from, frame).await?,
            None => false,
        };
        if !arrived {
            self.wire.post("frame", json!({ "id": null })).await?;
            self.descend(&frame.0).await?;
        }
        *position = Some(frame.clone());
        Ok(position)
    }

    /// Moves without going back to the top, if there is such a way and it still exists.
    async fn shortcut(&self, from: &Frame, to: &Frame) -> Result<bool> {
        let moved = match to.0.strip_prefix(from.0.as_slice()) {
            Some(rest) => self.descend(rest).await,
            None if to.depth() > 0 && from.parent().as_ref() == Some(to) => {
                self.wire.post("frame/parent", json!({})).await.map(drop)
            }
            None => return Ok(false),
        };
        match moved {
            Err(BrowserError::FrameGone) => Ok(false),
            other => other.map(|()| true),
        }
    }

    async fn descend(&self, iframes: &[Element]) -> Result<()> {
        for iframe in iframes {
            self.wire.post("frame", json!({ "id": iframe.reference() })).await?;
        }
        Ok(())
    }
}
