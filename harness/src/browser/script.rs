//! Runs a script in a frame, once, and reads what it returns.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use hostproof_fixtures::script::{inline, nonce};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Browser, BrowserError, Engine, Frame, Result};

const ELEMENT_KEY: &str = "element-6066-11e4-a52e-4f735466cecf";
const FIRST_PATIENCE: Duration = Duration::from_millis(250);
const LONGEST_PATIENCE: Duration = Duration::from_secs(2);

static ENVELOPE: LazyLock<String> = LazyLock::new(|| inline(&[include_str!("../../scripts/envelope.js")]));

/// The driver's reference to an element, the same for as long as the element lives.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Element(pub(super) String);

impl Element {
    pub(super) fn reference(&self) -> Value {
        json!({ ELEMENT_KEY: self.0 })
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
    /// Whether the elements that the body keeps are wanted.
    pub keeps: bool,
    /// In place of the browser's own limit.
    pub limit: Option<Duration>,
}

/// A script in its envelope. It runs at most once, however often and by whatever way it is sent.
pub(super) struct Sealed<'a> {
    pub script: &'a Script<'a>,
    /// A function of `args`, `meant` and the element.
    pub function: String,
    pub args: String,
    pub meant: Value,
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

/// `None` if the script was misplaced.
fn open(answer: &str, kept: Vec<Element>) -> Result<Option<Returned>> {
    match serde_json::from_str(answer) {
        Ok(Answer::Value(value)) => Ok(Some(Returned { value, kept })),
        Ok(Answer::Thrown(message)) => Err(BrowserError::Script(message)),
        Ok(Answer::Misplaced) => Ok(None),
        Ok(Answer::Replaced) => Err(BrowserError::FrameGone),
        Err(error) => Err(BrowserError::Script(format!("its result cannot be read: {error}"))),
    }
}

impl Browser {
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
        Ok(self.call(&parent, Script { element: frame.iframe(), ..script }).await?.value)
    }

    pub(crate) async fn call(&self, frame: &Frame, script: Script<'_>) -> Result<Returned> {
        let sealed = self.seal(&script, frame.depth() > 0);
        if let Some((answer, kept)) = self.call_in_realm(frame, &sealed).await? {
            return open(&answer, kept)?.ok_or(BrowserError::FrameGone);
        }
        // chromedriver falls back to the top page unasked, so the remembered position can be wrong once.
        for _ in 0..2 {
            let mut position = self.enter(frame).await?;
            match self.execute(&sealed).await {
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

    /// Runs `body` in the top page of whichever window the driver is in.
    pub(super) async fn run_here(&self, body: &str, args: Value) -> Result<Value> {
        let returned = self.execute(&self.seal(&Script { body, args, ..Script::default() }, false)).await?;
        Ok(returned.map(|returned| returned.value).unwrap_or_default())
    }

    fn seal<'a>(&self, script: &'a Script<'a>, in_frame: bool) -> Sealed<'a> {
        let Script { library, body, args, .. } = script;
        let sent_at = (self.engine == Engine::Chromium).then(|| chrono::Utc::now().timestamp_millis());
        Sealed {
            script,
            function: format!(
                "(...given) => (() => {{ {} return envelope; }})()(async function (args, element, keep) {{ {library}\n{body}\n}}, ...given)",
                *ENVELOPE
            ),
            args: args.to_string(),
            meant: json!({ "id": nonce(), "inFrame": in_frame, "sentAt": sent_at }),
        }
    }

    /// Runs a script wherever the driver is. `None` if that is the top page and should be a frame.
    async fn execute(
        &self,
        Sealed { script, function, args, meant }: &Sealed<'_>,
    ) -> Result<Option<Returned>> {
        let limit = script.limit.unwrap_or_else(|| self.wire.limit());
        let command = json!({
            "script": format!("return ({function})(...arguments);"),
            "args": [args, meant, script.element.map(Element::reference)],
        });
        let reply = if self.engine == Engine::Chromium {
            self.send_until_answered(&command, limit).await?
        } else {
            self.wire.post_within("execute/sync", command, limit).await?
        };

        let Some((Value::String(answer), kept)) = reply.as_array().and_then(|items| items.split_first())
        else {
            // A dialog ends a script early, with no value.
            return Err(self.wire.dialog().await?.map_or(BrowserError::FrameGone, BrowserError::Dialog));
        };
        open(
            answer,
            kept.iter().filter_map(|item| Some(Element(item[ELEMENT_KEY].as_str()?.into()))).collect(),
        )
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
}
