//! Real clicks and keys: the browser delivers them as it would a person's, with user activation.

use std::time::Duration;

use fantoccini::actions::{
    Actions, InputSource, KeyAction, KeyActions, MOUSE_BUTTON_LEFT, MouseActions, PointerAction,
};
use fantoccini::key::Key;
use serde::Deserialize;
use serde_json::{Value, json};

use super::envelope::{DOM, Script};
use super::error::{BrowserError, Result};
use super::frame::{Element, Frame, Point};
use super::handle::Browser;
use super::options::Engine;

impl Browser {
    /// Clicks the first match of `css`. A click can miss without an error, so let the page confirm it.
    pub async fn click(&self, frame: &Frame, css: &str) -> Result<()> {
        if !self.is_own_chromium() {
            self.reveal(frame).await?;
            let element = self.find(frame, css, "keep(only(args));").await?;
            return delivered(self.click_element(frame, &element).await);
        }
        match self.aim(frame, css).await? {
            Some(point) => delivered(self.click_at(point).await),
            // Something covers the element, such as one of the host's buttons, and must not get the click.
            None => self.press_on(frame, css).await,
        }
    }

    /// Scrolls to the element and finds where it is in the top page, unless it is covered.
    ///
    /// chromedriver's Element Click is slower, and ignores a frame's scale.
    async fn aim(&self, frame: &Frame, css: &str) -> Result<Option<Point>> {
        let script = |body, args| Script { library: &DOM, body, args, ..Script::default() };
        let mut point = self.call(frame, script("return aimAt(only(args));", css.into())).await?.value;
        let mut inner = frame.clone();
        while let Some(parent) = inner.parent().filter(|_| !point.is_null()) {
            point = self.call_on_iframe(&inner, script("return aimThrough(element, args);", point)).await?;
            inner = parent;
        }
        Ok(Point::deserialize(point).ok())
    }

    /// Focuses the first match of `css` and presses Enter, which works even if something covers the element.
    pub async fn press_on(&self, frame: &Frame, css: &str) -> Result<()> {
        let element =
            self.find(frame, css, "const found = only(args); focus(); found.focus(); keep(found);").await?;
        let element = self.wire.element(&element);
        delivered(self.act(frame, self.wire.send(|_| element.send_keys(&Key::Return))).await)
    }

    /// Scrolls each iframe on the way to `frame` into view, outermost first.
    pub(crate) async fn reveal(&self, frame: &Frame) -> Result<()> {
        let path: Vec<_> = std::iter::successors(Some(frame.clone()), Frame::parent).collect();
        for frame in path.iter().rev().filter(|frame| frame.has_element()) {
            let script = Script { library: &DOM, body: "await reveal(element);", ..Script::default() };
            self.call_on_iframe(frame, script).await?;
        }
        Ok(())
    }

    pub(crate) async fn click_element(&self, frame: &Frame, element: &Element) -> Result<()> {
        let element = self.wire.element(element);
        self.act(frame, self.wire.send(|_| element.click())).await
    }

    /// Clicks at a point in the top page's viewport.
    pub(crate) async fn click_at(&self, point @ Point { x, y }: Point) -> Result<()> {
        if let Some(devtools) = self.direct() {
            return devtools.click(point, self.wire.limit()).await;
        }
        let mouse = MouseActions::new("mouse".into())
            .then(PointerAction::MoveTo { duration: Some(Duration::ZERO), x, y })
            .then(PointerAction::Down { button: MOUSE_BUTTON_LEFT })
            .then(PointerAction::Up { button: MOUSE_BUTTON_LEFT });
        self.perform(&Frame::top(), mouse.into()).await
    }

    /// Presses each chord in turn: its keys go down in order, and come up in reverse.
    pub(crate) async fn press(&self, frame: &Frame, chords: &[Vec<char>]) -> Result<()> {
        if self.engine == Engine::Webkit {
            // Its driver leaves the keyboard with the last inner frame that it entered.
            self.run(frame, "focus();", Value::Null).await?;
        }
        let strokes = chords.iter().flat_map(|chord| {
            let down = chord.iter().map(|&value| KeyAction::Down { value });
            down.chain(chord.iter().rev().map(|&value| KeyAction::Up { value }))
        });
        self.perform(frame, strokes.fold(KeyActions::new("keyboard".into()), KeyActions::then).into()).await
    }

    /// Puts `text` in place of the selection, all at once where the browser can, as an input method would.
    pub(crate) async fn insert_text(&self, frame: &Frame, text: &str) -> Result<()> {
        if let Some(devtools) = self.direct() {
            return devtools
                .ask("Input.insertText", json!({ "text": text }), self.wire.limit())
                .await
                .map(drop);
        }
        if self.engine == Engine::Chromium {
            return self
                .act(frame, self.wire.devtools("Input.insertText", json!({ "text": text })))
                .await
                .map(drop);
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

    async fn perform(&self, frame: &Frame, actions: Actions) -> Result<()> {
        self.act(frame, self.wire.send(|client| client.perform_actions(actions))).await
    }

    /// Moves the driver into `frame`, and then starts `command`.
    async fn act<T>(&self, frame: &Frame, command: impl Future<Output = Result<T>>) -> Result<T> {
        let acted = async {
            let mut position = self.enter(frame).await?;
            command.await.inspect_err(|_| *position = None)
        };
        self.leave(frame, acted.await).await
    }
}

/// A dialog that opens during input was opened by that input. It is no error, or the caller would repeat the input.
fn delivered(outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(BrowserError::Dialog(_)) => Ok(()),
        other => other,
    }
}
