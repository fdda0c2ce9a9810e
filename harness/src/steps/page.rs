//! The steps that act on a page. The waiting happens in the page, in `act.js`; the input is the browser's own.

use std::sync::LazyLock;
use std::time::Duration;

use fantoccini::key::Key;
use hostproof_fixtures::script::inline;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::{StepError, StepErrorKind};
use super::nearest::{Candidate, nearest};
use super::output::Output;
use crate::browser::{Browser, BrowserError, Element, Frame, Point, Script};
use crate::profile::{DialogAnswer, Locator, parse_chord};
use crate::wait::Wait;

/// The longest that one script waits, so that a step's limit does not depend on the browser's.
const SLICE: Duration = Duration::from_millis(500);

static LIBRARY: LazyLock<String> = LazyLock::new(|| {
    inline(&[
        include_str!("../../scripts/dom.js"),
        include_str!("../../scripts/locate.js"),
        include_str!("../../scripts/act.js"),
    ])
});

static SETTLE: LazyLock<String> = LazyLock::new(|| inline(&[include_str!("../../scripts/settle.js")]));

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Goal {
    Visible,
    Gone,
    Text,
    Click,
    Fill,
}

#[derive(Clone, Copy, Serialize)]
struct Search<'a> {
    locator: &'a Locator,
    goal: Goal,
    text: Option<&'a str>,
    /// Whether to ready the element for input, or only to look.
    act: bool,
    millis: u64,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Done,
    /// A text field has the focus, with its contents selected.
    Field,
    /// The element is ready for a click, after which it may take text.
    Editor,
    /// The element is ready for a click.
    Target,
    Absent,
    Unusable,
    Unmet,
}

#[derive(Deserialize)]
struct Finding {
    state: State,
    /// What stands in the way, if anything does.
    why: Option<String>,
    /// Where to click.
    point: Option<Point>,
    #[serde(skip)]
    element: Option<Element>,
}

impl Finding {
    fn not_yet(state: State, why: impl Into<String>) -> Self {
        Self { state, why: Some(why.into()), point: None, element: None }
    }
}

pub(super) struct Page<'a> {
    pub browser: &'a Browser,
    pub frame: &'a Frame,
    pub limit: Duration,
}

impl Page<'_> {
    pub async fn goto(&self, url: &str) -> Result<(), StepError> {
        url::Url::parse(url)
            .map_err(|error| StepError::broken(format!("{error}. Write a full URL, including http://")))?;
        Ok(self.browser.goto_within(url, self.limit).await?)
    }

    pub async fn click(&self, locator: &Locator) -> Result<(), StepError> {
        self.reach(locator, Goal::Click, None).await.map(drop)
    }

    pub async fn wait(&self, locator: &Locator, goal: Goal, text: Option<&str>) -> Result<(), StepError> {
        self.reach(locator, goal, text).await.map(drop)
    }

    pub async fn fill(&self, locator: &Locator, text: &str) -> Result<(), StepError> {
        let found = self.reach(locator, Goal::Fill, Some(text)).await?;
        match found.state {
            State::Field => {}
            State::Editor => {
                if self.call("return focusEditor();", Value::Null).await? != true {
                    return Err(StepError::broken(
                        "the element does not accept text. Name a text field, or the editor that contains one",
                    ));
                }
                // An editor keeps its own idea of the selection, which only its own shortcut changes.
                self.press(if cfg!(target_os = "macos") { "Meta+A" } else { "Control+A" }).await?;
            }
            _ => return Ok(()),
        }
        if text.is_empty() {
            return Ok(self.browser.press(self.frame, &[vec![Key::Backspace.into()]]).await?);
        }
        Ok(self.browser.insert_text(self.frame, text).await?)
    }

    pub async fn press(&self, chord: &str) -> Result<(), StepError> {
        Ok(self.browser.press(self.frame, &[parse_chord(chord)?]).await?)
    }

    pub async fn answer_dialog(&self, answer: DialogAnswer) -> Result<(), StepError> {
        let wait = Wait::up_to(self.limit);
        while self.browser.dialog().await?.is_none() {
            if !wait.again().await {
                let advice = "If the prompt is part of the page, answer it with `click`";
                let message = format!("no native dialog opened in {} s. {advice}", self.limit.as_secs_f64());
                return Err(StepError::new(StepErrorKind::NotFound, message));
            }
        }
        Ok(self.browser.answer_dialog(answer == DialogAnswer::Accept).await?)
    }

    pub async fn script(&self, body: &str) -> Result<Output, StepError> {
        // The script is outside the library's scope, so that it sees only the page's own names, in sloppy mode.
        let settle = format!("(() => {{ {} return settle; }})()", *SETTLE);
        let body = format!("return {settle}(async () => {{\n{body}\n}}, args);");
        let args = json!(self.limit.as_millis() as u64);
        let script = Script { body: &body, args, limit: Some(self.limit + SLICE * 4), ..Script::default() };
        let mut answer = self.browser.call(self.frame, script).await?.value;
        if let Some(thrown) = answer["thrown"].as_str() {
            let error = StepError::from(BrowserError::Script(thrown.into()));
            return Err(StepError { kind: StepErrorKind::Unmet, ..error });
        }
        let body = match answer.get_mut("value").map(Value::take).unwrap_or_default() {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        };
        Ok(Output { status: None, body })
    }

    pub async fn has(&self, locator: &Locator, goal: Goal) -> Result<bool, StepError> {
        match self.search(Search { locator, goal, text: None, act: false, millis: 0 }).await {
            // Behind a dialog, nothing is usable.
            Err(BrowserError::Dialog(_)) => Ok(false),
            other => Ok(other?.why.is_none()),
        }
    }

    pub async fn text_of(&self, locator: &Locator) -> Result<Option<String>, StepError> {
        Ok(self.call("return visibleText(args);", json!(locator)).await?.as_str().map(String::from))
    }

    /// Searches until the goal is met, which for a target or an editor includes a click that lands on it.
    async fn reach(&self, locator: &Locator, goal: Goal, text: Option<&str>) -> Result<Finding, StepError> {
        let wait = Wait::up_to(self.limit);
        if matches!(goal, Goal::Click | Goal::Fill) {
            self.browser.reveal(self.frame).await?;
        }
        loop {
            let millis = wait.time_left().min(SLICE).as_millis() as u64;
            let mut finding = self.search(Search { locator, goal, text, act: true, millis }).await?;
            if matches!(finding.state, State::Target | State::Editor)
                && let Some(why) = self.click_on(&finding).await?
            {
                finding = Finding::not_yet(State::Unusable, why);
            }
            if finding.why.is_none() {
                return Ok(finding);
            }
            if !wait.again().await {
                return Err(self.give_up(locator, finding).await);
            }
        }
    }

    async fn search(&self, search: Search<'_>) -> Result<Finding, BrowserError> {
        let body = "return seek(args, keep);";
        // A click in the top page goes to a point, and needs no element.
        let keeps = search.act && self.frame.depth() > 0;
        let script = Script { library: &LIBRARY, body, args: json!(search), keeps, ..Script::default() };
        match self.browser.call(self.frame, script).await {
            Ok(mut returned) => serde_json::from_value(returned.value)
                .map(|finding| Finding { element: returned.kept.pop(), ..finding })
                .map_err(|error| BrowserError::Script(error.to_string())),
            Err(BrowserError::FrameGone) if self.frame.depth() == 0 => {
                Ok(Finding::not_yet(State::Absent, "the page is still loading"))
            }
            Err(error) => Err(error),
        }
    }

    /// Clicks, and returns why the click did not land if it did not.
    async fn click_on(&self, target: &Finding) -> Result<Option<String>, BrowserError> {
        let clicked = match (target.point, &target.element) {
            (Some(point), _) if self.frame.depth() == 0 => self.browser.click_at(point).await,
            (_, Some(element)) => self.browser.click_element(self.frame, element).await,
            (_, None) => Err(BrowserError::FrameGone),
        };
        let refusal = match clicked {
            Ok(()) | Err(BrowserError::Dialog(_)) => None,
            Err(BrowserError::FrameGone) => Some("it keeps being replaced".into()),
            Err(BrowserError::Other(why)) => Some(why),
            Err(error) => return Err(error),
        };
        match self.call("return clickLanded();", Value::Null).await {
            Ok(landed) if landed == false => Ok(refusal.or_else(|| Some("it keeps moving".into()))),
            // The click may well have opened a dialog or another page.
            Ok(_) | Err(BrowserError::Dialog(_) | BrowserError::FrameGone) => Ok(refusal),
            Err(error) => Err(error),
        }
    }

    async fn give_up(&self, locator: &Locator, finding: Finding) -> StepError {
        let mut message =
            format!("after {} s, {}", self.limit.as_secs_f64(), finding.why.unwrap_or_default());
        if finding.state == State::Unmet {
            return StepError::unmet(message);
        }
        if finding.state == State::Absent
            && let Ok(found) = self.call("return [location.href, candidates()];", Value::Null).await
            && let Ok((url, candidates)) = serde_json::from_value::<(String, Vec<Candidate>)>(found)
        {
            message += &match nearest(locator, &candidates).join("\n  ") {
                nearest if nearest.is_empty() => {
                    format!(". Nothing on {url} is like it: check the steps before")
                }
                nearest => format!(". The nearest on {url} are:\n  {nearest}"),
            };
        }
        StepError::new(StepErrorKind::NotFound, message)
    }

    async fn call(&self, body: &str, args: Value) -> Result<Value, BrowserError> {
        let script = Script { library: &LIBRARY, body, args, ..Script::default() };
        Ok(self.browser.call(self.frame, script).await?.value)
    }
}
