//! The form in which a script is sent to a page, and in which its result comes back. `envelope.js` is the other half.

use std::sync::LazyLock;
use std::time::Duration;

use hostproof_fixtures::script::{inline, nonce};
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{BrowserError, Result};
use super::frame::Element;
use super::options::Engine;

static ENVELOPE: LazyLock<String> = LazyLock::new(|| inline(&[include_str!("../../scripts/envelope.js")]));

pub(super) static DOM: LazyLock<String> = LazyLock::new(|| inline(&[include_str!("../../scripts/dom.js")]));

/// The body of an async function of `args`, `element` and `keep`. The body calls `keep` to return an element.
#[derive(Default)]
pub(crate) struct Script<'a> {
    /// Declarations that the body uses.
    pub library: &'a str,
    pub body: &'a str,
    pub args: Value,
    pub element: Option<&'a Element>,
    /// Whether the caller needs the elements that the body keeps.
    pub keeps: bool,
    /// Replaces the browser's own time limit.
    pub limit: Option<Duration>,
}

/// A script in its envelope. It runs at most once, however often and over whichever connection it is sent.
pub(super) struct Sealed<'a> {
    pub script: &'a Script<'a>,
    pub args: String,
    /// Where and when the script is meant to run.
    pub meant: Value,
}

impl<'a> Sealed<'a> {
    pub fn new(script: &'a Script<'a>, engine: Engine, in_frame: bool) -> Self {
        let sent_at = (engine == Engine::Chromium).then(|| chrono::Utc::now().timestamp_millis());
        let meant = json!({ "id": nonce(), "inFrame": in_frame, "sentAt": sent_at });
        Self { script, args: script.args.to_string(), meant }
    }

    /// The source of a function of `args`, `meant` and the element. `entry` names a function of `envelope.js`.
    pub fn function(&self, entry: &str) -> String {
        let Script { library, body, .. } = self.script;
        let body = format!("async function (args, element, keep) {{ {library}\n{body}\n}}");
        format!("(...given) => (() => {{ {} return {entry}; }})()({body}, ...given)", *ENVELOPE)
    }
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
    /// The document was created after the command was sent, and the body did not run in it.
    Replaced,
}

/// Reads an answer. `None` if the script was sent to the top page in place of its frame.
pub(super) fn open(answer: &str, kept: Vec<Element>) -> Result<Option<Returned>> {
    match serde_json::from_str(answer) {
        Ok(Answer::Value(value)) => Ok(Some(Returned { value, kept })),
        Ok(Answer::Thrown(message)) => Err(BrowserError::Script(message)),
        Ok(Answer::Misplaced) => Ok(None),
        Ok(Answer::Replaced) => Err(BrowserError::FrameGone),
        Err(error) => Err(BrowserError::Script(format!("its result cannot be read: {error}"))),
    }
}
