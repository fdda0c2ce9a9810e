//! Real clicks and keys: the browser delivers them as it would a person's, with user activation.

use fantoccini::key::Key;
use serde_json::{Value, json};

use super::frames::DOM;
use super::{Browser, BrowserError, Element, Engine, Frame, Result, Script};

impl Browser {
    /// Clicks the first match of `css`. A click can miss without an error, so let the page confirm it.
    pub async fn click(&self, frame: &Frame, css: &str) -> Result<()> {
        if !self.one_process {
            self.reveal(frame).await?;
            let element = self.find(frame, css, "keep(only(args));").await?;
            return delivered(self.click_element(frame, &element).await);
        }
        match self.aim(frame, css).await? {
            Some(point) => delivered(self.click_at(&point).await),
            // Whatever covers it, such as one of the host's buttons, must not get the click.
            None => self.press_on(frame, css).await,
        }
    }

    /// Scrolls to the element and finds where it is in the top page, unless it is covered.
    ///
    /// chromedriver's own aim is slower, and ignores a frame's scale. It is needed only where frames have processes
    /// of their own, since a point is then routed by what was last drawn.
    async fn aim(&self, frame: &Frame, css: &str) -> Result<Option<Value>> {
        let script = |body, args| Script { library: &DOM, body, args, ..Script::default() };
        let mut point = self.call(frame, script("return aimAt(only(args));", css.into())).await?.value;
        let mut inner = frame.clone();
        while let Some(parent) = inner.parent().filter(|_| !point.is_null()) {
            point = self.call_on_iframe(&inner, script("return aimThrough(element, args);", point)).await?;
            inner = parent;
        }
        Ok(Some(point).filter(|point| !point.is_null()))
    }

    /// Focuses the first match of `css` and presses Enter, which needs no aim.
    pub async fn press_on(&self, frame: &Frame, css: &str) -> Result<()> {
        let element =
            self.find(frame, css, "const found = only(args); focus(); found.focus(); keep(found);").await?;
        let keys = json!({ "text": char::from(Key::Return) });
        delivered(self.act(frame, &format!("element/{}/value", element.0), keys).await)
    }

    /// Scrolls each iframe on the way to `frame` into view, outermost first.
    pub(crate) async fn reveal(&self, frame: &Frame) -> Result<()> {
        let path: Vec<_> = std::iter::successors(Some(frame.clone()), Frame::parent).collect();
        for frame in path.iter().rev().skip(1) {
            let script = Script { library: &DOM, body: "await reveal(element);", ..Script::default() };
            self.call_on_iframe(frame, script).await?;
        }
        Ok(())
    }

    pub(crate) async fn click_element(&self, frame: &Frame, element: &Element) -> Result<()> {
        self.act(frame, &format!("element/{}/click", element.0), json!({})).await
    }

    /// Clicks at `{x, y}` in the top page's viewport.
    pub(crate) async fn click_at(&self, point: &Value) -> Result<()> {
        let actions = json!([
            { "type": "pointerMove", "x": point["x"], "y": point["y"], "duration": 0 },
            { "type": "pointerDown", "button": 0 },
            { "type": "pointerUp", "button": 0 },
        ]);
        self.perform(&Frame::top(), json!({ "type": "pointer", "id": "mouse", "actions": actions })).await
    }

    /// Presses each chord in turn: its keys go down in order, and come up in reverse.
    pub(crate) async fn press(&self, frame: &Frame, chords: &[Vec<char>]) -> Result<()> {
        if self.engine == Engine::Webkit {
            // Its driver leaves the keyboard with the last inner frame that it entered.
            self.run(frame, "focus();", Value::Null).await?;
        }
        let mut actions = Vec::new();
        for chord in chords {
            actions.extend(chord.iter().map(|key| json!({ "type": "keyDown", "value": key })));
            actions.extend(chord.iter().rev().map(|key| json!({ "type": "keyUp", "value": key })));
        }
        self.perform(frame, json!({ "type": "key", "id": "keyboard", "actions": actions })).await
    }

    /// Puts `text` in place of the selection, all at once where the browser can, as an input method would.
    pub(crate) async fn insert_text(&self, frame: &Frame, text: &str) -> Result<()> {
        if self.engine == Engine::Chromium {
            let command = json!({ "cmd": "Input.insertText", "params": { "text": text } });
            return self.act(frame, "goog/cdp/execute", command).await;
        }
        if self.run(frame, "return document.execCommand('insertText', false, args);", text.into()).await?
            == true
        {
            return Ok(());
        }
        // A bare Enter would send a chat message halfway.
        let chord = |key| if key == '\n' { vec![Key::Shift.into(), Key::Return.into()] } else { vec![key] };
        self.press(frame, &text.chars().map(chord).collect::<Vec<_>>()).await
    }

    async fn find(&self, frame: &Frame, css: &str, body: &str) -> Result<Element> {
        let script = Script { library: &DOM, body, args: css.into(), keeps: true, ..Script::default() };
        self.call(frame, script).await?.kept.pop().ok_or(BrowserError::FrameGone)
    }

    async fn perform(&self, frame: &Frame, source: Value) -> Result<()> {
        self.act(frame, "actions", json!({ "actions": [source] })).await
    }

    async fn act(&self, frame: &Frame, path: &str, body: Value) -> Result<()> {
        let mut position = self.enter(frame).await?;
        self.wire.post(path, body).await.map(drop).inspect_err(|_| *position = None)
    }
}

/// A dialog that opens this late is taken for the input's effect, so that nobody repeats the input.
fn delivered(outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(BrowserError::Dialog(_)) => Ok(()),
        other => other,
    }
}
