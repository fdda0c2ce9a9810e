//! The host's own page, its frames, and the other places where a profile says to look.

use std::path::PathBuf;
use std::sync::Arc;

use hostproof_fixtures::script;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Stage;
use crate::browser::{Browser, BrowserError, Frame};
use crate::finding::{Outcome, error, inconclusive, skipped, unsupported};
use crate::journal::{Entry, Kind, Party, Seq};

pub const TAP: &str = include_str!("../../scripts/tap.js");

const DISMISSAL: &str = "dismisses a dialog";

/// A request or notification that one window got from another.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Heard {
    /// Milliseconds on the browser's clock.
    pub at: u64,
    pub method: String,
    #[serde(default)]
    pub id: Value,
    pub has_html: bool,
}

impl Stage {
    pub fn browser(&self) -> Outcome<&Browser> {
        self.session().browser.as_deref().ok_or_else(|| unsupported("the host has no browser"))
    }

    /// Repeats `work` once if a dialog that nobody expected was in its way.
    pub(crate) async fn past_dialogs<T>(
        &self,
        work: impl AsyncFn(&Browser) -> Result<T, BrowserError>,
    ) -> Result<T, BrowserError> {
        let browser = self.session().browser.as_deref().ok_or(BrowserError::FrameGone)?;
        match work(browser).await {
            Err(BrowserError::Dialog(text)) => {
                let parties = (Party::Harness, Party::Host);
                self.journal().append(Kind::Step, parties, "", DISMISSAL, json!({"text": text}));
                browser.answer_dialog(false).await?;
                work(browser).await
            }
            done => done,
        }
    }

    /// The first dialog after `mark` that no step of the profile answered.
    pub fn dismissed_dialog(&self, mark: Seq) -> Option<Arc<Entry>> {
        self.journal()
            .after(mark, |entry| entry.kind == Kind::Step && entry.summary == DISMISSAL)
            .into_iter()
            .next()
    }

    /// Runs `body`, the body of an async function of `args`, in a frame.
    pub async fn run(&self, frame: &Frame, body: &str, args: Value) -> Result<Value, BrowserError> {
        self.past_dialogs(async |browser| browser.run(frame, body, args.clone()).await).await
    }

    /// The same in the frame's parent, with `element` its iframe.
    pub async fn run_on_element(
        &self,
        frame: &Frame,
        body: &str,
        args: Value,
    ) -> Result<Value, BrowserError> {
        self.past_dialogs(async |browser| browser.run_on_element(frame, body, args.clone()).await).await
    }

    pub async fn frames(&self) -> Outcome<Vec<Frame>> {
        Ok(self.past_dialogs(async |browser| browser.frames().await).await?)
    }

    /// Makes sure that `frame` is listened to from now on, and says whether it has been from its start.
    pub async fn listen_in(&self, frame: &Frame) -> Outcome<bool> {
        let body = format!("{}tap(false); return hostproofTap.early;", script::inline(&[TAP]));
        Ok(self.run(frame, &body, Value::Null).await? == true)
    }

    /// What the window around `frame` has heard from it.
    pub async fn heard_from(&self, frame: &Frame) -> Outcome<Vec<Heard>> {
        parse_heard(self.run_on_element(frame, &heard_script("element.contentWindow"), Value::Null).await?)
    }

    /// What `frame` has heard from the window around it.
    pub async fn heard_by(&self, frame: &Frame) -> Outcome<Vec<Heard>> {
        parse_heard(self.run(frame, &heard_script("parent"), Value::Null).await?)
    }

    /// The names under which the host's page has asked the browser to save files.
    pub async fn download_names(&self, chat: &Frame) -> Outcome<Vec<String>> {
        let names = self.run(chat, "return window.hostproofTap?.downloads ?? []", Value::Null).await?;
        Ok(Vec::deserialize(names).unwrap_or_default())
    }

    pub fn download_folder(&self) -> Outcome<PathBuf> {
        match &self.profile().observe.downloads {
            Some(folder) => Ok(self.session().names.render(folder)?.into()),
            None if !self.browser()?.saves_downloads() => {
                Err(skipped("this browser's driver cannot save downloads"))
            }
            None => Ok(self.browser()?.downloads().into()),
        }
    }

    /// The text of whatever a locator of the profile's finds on the page now.
    pub async fn visible_text(&self, locator: &str) -> Outcome<Option<String>> {
        Ok(self.session().player().text_of(&self.session().names.render(locator)?).await?)
    }

    /// Waits for `text` in the log that the profile names, and says whether it came.
    pub async fn is_logged(&self, text: &str) -> Outcome<bool> {
        let logged = async || Ok(self.host_log().await?.filter(|log| log.contains(text)));
        if self.until(self.limits().reply, logged).await?.is_some() {
            return Ok(true);
        }
        let missing =
            || inconclusive("the profile's `observe.log` names a file or an element that is not there");
        self.host_log().await?.map(|_| false).ok_or_else(missing)
    }

    /// The log that the profile names, as it stands. `None` if there is no such file or element.
    pub async fn host_log(&self) -> Outcome<Option<String>> {
        let session = self.session();
        let place = self.profile().observe.log.as_ref();
        let place = place.ok_or_else(|| skipped("name the host's log in the profile, as `observe.log`"))?;
        Ok(match place.split_once(':') {
            Some(("page", locator)) => self.visible_text(locator).await?,
            Some(("process", name)) => session.process(name).map(|process| process.output()),
            Some(("file", path)) => std::fs::read(session.names.render(path)?)
                .ok()
                .map(|log| String::from_utf8_lossy(&log).into()),
            _ if !self.browser()?.has_bidi() => {
                return Err(skipped("this browser does not pass its console on"));
            }
            _ => {
                let lines = self.journal().after(self.host_started(), |entry| entry.kind == Kind::Console);
                Some(
                    lines.iter().filter_map(|line| line.data["text"].as_str()).collect::<Vec<_>>().join("\n"),
                )
            }
        })
    }
}

fn heard_script(source: &str) -> String {
    format!(
        "return (window.hostproofTap?.heard ?? []).filter((heard) => heard.source === {source})
            .map(({{ at, message }}) => ({{ at, ...message }}))"
    )
}

fn parse_heard(heard: Value) -> Outcome<Vec<Heard>> {
    Vec::deserialize(heard).map_err(|cause| error(format!("cannot read what the page heard: {cause}")))
}
