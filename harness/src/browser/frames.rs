//! Finds frames and runs scripts in them, with as few frame switches as possible.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use hostproof_fixtures::script::{inline, nonce};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::MutexGuard;

use super::{Browser, BrowserError, Engine, Result};
use crate::journal::lock;

const ELEMENT_KEY: &str = "element-6066-11e4-a52e-4f735466cecf";
/// Ends the walk through a page that frames itself.
const DEEPEST: usize = 8;
const FIRST_PATIENCE: Duration = Duration::from_millis(250);
const LONGEST_PATIENCE: Duration = Duration::from_secs(2);

static ENVELOPE: LazyLock<String> = LazyLock::new(|| inline(&[include_str!("../../scripts/envelope.js")]));
pub(super) static DOM: LazyLock<String> = LazyLock::new(|| inline(&[include_str!("../../scripts/dom.js")]));

/// The driver's reference to an element, the same for as long as the element lives.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Element(pub(super) String);

impl Element {
    pub(super) fn reference(&self) -> Value {
        json!({ ELEMENT_KEY: self.0 })
    }
}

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

    fn child(&self, iframe: Element) -> Self {
        Self(self.0.iter().cloned().chain([iframe]).collect())
    }
}

/// The body of an async function of `args`, `element`, and `keep`, which hands an element back.
#[derive(Default)]
pub(crate) struct Script<'a> {
    /// Declarations that the body uses.
    pub library: &'a str,
    pub body: &'a str,
    pub args: Value,
    pub element: Option<&'a Element>,
    /// In place of the browser's own limit.
    pub limit: Option<Duration>,
}

pub(crate) struct Returned {
    pub value: Value,
    pub kept: Vec<Element>,
}

/// What `envelope.js` answers.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Value(Value),
    Thrown(String),
    /// The driver was in the top page, and the body did not run.
    Misplaced,
    /// The document is younger than the command, and the body did not run in it.
    Replaced,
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
            let script = Script { library: &DOM, body: "iframes().forEach(keep);", ..Script::default() };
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

    /// Runs `body` in `frame`, as the body of an async function of `args`.
    pub async fn run(&self, frame: &Frame, body: &str, args: Value) -> Result<Value> {
        Ok(self.call(frame, Script { body, args, ..Script::default() }).await?.value)
    }

    /// The same in the frame's parent, with `element` its iframe.
    pub async fn run_on_element(&self, frame: &Frame, body: &str, args: Value) -> Result<Value> {
        self.call_on_iframe(frame, Script { body, args, ..Script::default() }).await
    }

    pub(super) async fn call_on_iframe(&self, frame: &Frame, script: Script<'_>) -> Result<Value> {
        let parent =
            frame.parent().ok_or_else(|| BrowserError::Other("the top page has no iframe".into()))?;
        Ok(self.call(&parent, Script { element: frame.0.last(), ..script }).await?.value)
    }

    pub(crate) async fn call(&self, frame: &Frame, script: Script<'_>) -> Result<Returned> {
        // chromedriver falls back to the top page unasked, so the remembered position can be wrong once.
        for _ in 0..2 {
            let mut position = self.enter(frame).await?;
            match self.execute(&script, frame.depth() > 0).await {
                Ok(Some(returned)) => return Ok(returned),
                Ok(None) => *position = None,
                Err(error) => {
                    *position = None;
                    return Err(error);
                }
            }
        }
        Err(BrowserError::FrameGone)
    }

    /// Runs a script wherever the driver is. `None` if that is the top page and should be a frame.
    pub(super) async fn execute(&self, script: &Script<'_>, in_frame: bool) -> Result<Option<Returned>> {
        let Script { library, body, args, element, limit } = script;
        let source = format!(
            "return (() => {{ {} return envelope; }})()(async function (args, element, keep) {{ {library}\n{body}\n}}, ...arguments);",
            *ENVELOPE
        );
        let sent_at = (self.engine == Engine::Chromium).then(|| chrono::Utc::now().timestamp_millis());
        let meant = json!({ "id": nonce(), "inFrame": in_frame, "sentAt": sent_at });
        let arguments = json!([args.to_string(), meant, element.map(Element::reference)]);
        let limit = limit.unwrap_or_else(|| self.wire.limit());
        let command = json!({ "script": source, "args": arguments });
        let reply = if self.engine == Engine::Chromium {
            self.send_until_answered(&command, limit).await?
        } else {
            self.wire.post_within("execute/sync", command, limit).await?
        };

        let Some((Value::String(text), kept)) = reply.as_array().and_then(|items| items.split_first()) else {
            // A dialog ends a script early, with no value.
            return Err(self.wire.dialog().await?.map_or(BrowserError::FrameGone, BrowserError::Dialog));
        };
        let kept = kept.iter().filter_map(|item| Some(Element(item[ELEMENT_KEY].as_str()?.into()))).collect();
        match serde_json::from_str(text) {
            Ok(Answer::Value(value)) => Ok(Some(Returned { value, kept })),
            Ok(Answer::Thrown(message)) => Err(BrowserError::Script(message)),
            Ok(Answer::Misplaced) => Ok(None),
            Ok(Answer::Replaced) => Err(BrowserError::FrameGone),
            Err(error) => Err(BrowserError::Script(format!("its result cannot be read: {error}"))),
        }
    }

    /// While a script waits, chromedriver holds back BiDi commands, such as the one that lets a request go on.
    /// So it gets a little time, again and again. The envelope knows a repeat, and only goes on waiting.
    async fn send_until_answered(&self, command: &Value, limit: Duration) -> Result<Value> {
        let (started, mut patience) = (Instant::now(), FIRST_PATIENCE);
        loop {
            match self.wire.post_within("execute/sync", command.clone(), patience).await {
                Err(BrowserError::Stuck) if started.elapsed() < limit => {
                    patience = LONGEST_PATIENCE.min(patience * 2)
                }
                other => return other,
            }
        }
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
