//! Runs a script in a frame, once, and reads what it returns.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::envelope::{Returned, Script, Sealed, open};
use super::error::{BrowserError, Result};
use super::frame::{Element, Frame};
use super::handle::Browser;
use super::options::Engine;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(2);

impl Browser {
    /// Runs `body` in `frame`, as the body of an async function of `args`.
    pub async fn run(&self, frame: &Frame, body: &str, args: Value) -> Result<Value> {
        Ok(self.call(frame, Script { body, args, ..Script::default() }).await?.value)
    }

    /// Like [`Self::run`], but in the frame's parent, where `element` holds the frame. For a guest page that no element
    /// holds, it runs in that page, and `element` is null.
    pub async fn run_on_element(&self, frame: &Frame, body: &str, args: Value) -> Result<Value> {
        self.call_on_iframe(frame, Script { body, args, ..Script::default() }).await
    }

    pub(super) async fn call_on_iframe(&self, frame: &Frame, script: Script<'_>) -> Result<Value> {
        let parent =
            frame.parent().ok_or_else(|| BrowserError::Other("the top page has no iframe".into()))?;
        let place = if frame.has_element() { &parent } else { frame };
        Ok(self.call(place, Script { element: frame.element(), ..script }).await?.value)
    }

    pub(crate) async fn call(&self, frame: &Frame, script: Script<'_>) -> Result<Returned> {
        self.leave(frame, self.call_there(frame, script).await).await
    }

    async fn call_there(&self, frame: &Frame, script: Script<'_>) -> Result<Returned> {
        let sealed = Sealed::new(&script, self.engine, frame.is_iframe());
        if let Some((answer, kept)) = self.call_in_realm(frame, &sealed).await? {
            return open(&answer, kept)?.ok_or(BrowserError::FrameGone);
        }
        // chromedriver silently falls back to the top page, so the remembered position can be wrong once.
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
        let script = Script { body, args, ..Script::default() };
        let returned = self.execute(&Sealed::new(&script, self.engine, false)).await?;
        Ok(returned.map(|returned| returned.value).unwrap_or_default())
    }

    /// Runs a script wherever the driver is. `None` if that is the top page and should be a frame.
    async fn execute(&self, sealed: &Sealed<'_>) -> Result<Option<Returned>> {
        let limit = sealed.script.limit.unwrap_or_else(|| self.wire.limit());
        let source = format!("return ({})(...arguments);", sealed.function("envelope"));
        let element = sealed.script.element.map(Element::to_json).unwrap_or_default();
        let args = vec![sealed.args.as_str().into(), sealed.meant.clone(), element];
        let send =
            async |limit| self.wire.send_within(limit, |client| client.execute(&source, args.clone())).await;
        let reply = match self.engine {
            Engine::Chromium => send_until_answered(send, limit).await?,
            Engine::Firefox | Engine::Webkit => send(limit).await?,
        };

        let Some((Value::String(answer), kept)) = reply.as_array().and_then(|items| items.split_first())
        else {
            // A dialog ends a script early, with no value.
            return Err(self.wire.dialog().await?.map_or(BrowserError::FrameGone, BrowserError::Dialog));
        };
        open(answer, kept.iter().filter_map(Element::from_json).collect())
    }
}

/// While a script waits, chromedriver holds back BiDi commands, such as the one that releases a held request. So the
/// script is sent repeatedly, with a short limit each time. The envelope recognises a repeat, and only keeps waiting.
async fn send_until_answered(
    send: impl AsyncFn(Duration) -> Result<Value>,
    limit: Duration,
) -> Result<Value> {
    let (started, mut wait) = (Instant::now(), FIRST_WAIT);
    loop {
        match send(wait).await {
            Err(BrowserError::Stuck) if started.elapsed() < limit => wait = LONGEST_WAIT.min(wait * 2),
            other => return other,
        }
    }
}
