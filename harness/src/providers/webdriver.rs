//! The channel to the view, and the page, both through the browser's driver.

use std::path::PathBuf;
use std::rc::Rc;

use async_trait::async_trait;
use hostproof_evidence::finding::{Outcome, skipped};
use hostproof_evidence::journal::{Kind, Party};
use hostproof_fixtures::protocol::Function;
use hostproof_fixtures::protocol::events::{Marker, Visit};
use hostproof_fixtures::protocol::queries::{self, PlaceOfFrame, SandboxOfFrame};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Channel, DISMISSAL, Page, Place, Visited};
use crate::browser::{Browser, BrowserError, Frame};
use crate::session::Session;

pub(super) struct WebDriver {
    session: Rc<Session>,
    browser: Rc<Browser>,
}

impl WebDriver {
    pub fn of(session: &Rc<Session>) -> Option<Self> {
        Some(Self { browser: session.browser.clone()?, session: session.clone() })
    }

    async fn dismiss(&self, text: String) -> Result<(), BrowserError> {
        let parties = (Party::Harness, Party::Host);
        self.session.journal.append(Kind::Step, parties, "", DISMISSAL, json!({"text": text}));
        self.browser.answer_dialog(false).await
    }

    /// Repeats `work` once if a dialog that nobody expected was in its way.
    async fn past_dialogs<T, F>(&self, work: impl Fn() -> F) -> Result<T, BrowserError>
    where
        F: Future<Output = Result<T, BrowserError>>,
    {
        match work().await {
            Err(BrowserError::Dialog(text)) => {
                self.dismiss(text).await?;
                work().await
            }
            done => done,
        }
    }
}

#[async_trait(?Send)]
impl Channel for WebDriver {
    fn hears_console(&self) -> bool {
        self.browser.has_bidi()
    }

    async fn views(&self) -> Outcome<Vec<(Frame, Marker)>> {
        let mut views = Vec::new();
        for frame in self.frames().await? {
            views.extend(self.view_in(&frame).await?.map(|marker| (frame, marker)));
        }
        Ok(views)
    }

    async fn view_in(&self, frame: &Frame) -> Outcome<Option<Marker>> {
        match self.run(Place::In(frame), "return window.hostproof?.marker ?? null", Value::Null).await {
            Ok(marker) => Ok(Marker::deserialize(marker).ok()),
            Err(BrowserError::FrameGone | BrowserError::Script(_)) => Ok(None),
            Err(broken) => Err(broken.into()),
        }
    }

    async fn visit(&self, frame: &Frame, visit: &Visit) -> Outcome<Visited> {
        const ENTER: &str = "return (await window.hostproof?.enter(args)) ?? null";
        match self.browser.run(frame, ENTER, json!(visit)).await {
            Ok(Value::Array(lines)) => Ok(Visited::Record(lines)),
            Ok(_) | Err(BrowserError::FrameGone) => Ok(Visited::Gone),
            Err(BrowserError::Dialog(_)) => Ok(Visited::BehindDialog),
            Err(broken) => Err(broken.into()),
        }
    }

    async fn press(&self, frame: &Frame, css: &str, by_key: bool) -> Outcome<bool> {
        let pressed = match by_key {
            true => self.browser.press_on(frame, css).await,
            false => self.past_dialogs(|| self.browser.click(frame, css)).await,
        };
        match pressed {
            Err(broken) if broken.is_fatal() => Err(broken.into()),
            pressed => Ok(pressed.is_ok()),
        }
    }

    async fn has_dialog(&self) -> Outcome<bool> {
        Ok(self.browser.dialog().await?.is_some())
    }

    async fn dismiss_dialog(&self) -> Outcome<()> {
        let Some(text) = self.browser.dialog().await? else { return Ok(()) };
        Ok(self.dismiss(text).await?)
    }
}

#[async_trait(?Send)]
impl Page for WebDriver {
    async fn run(&self, place: Place<'_>, body: &str, args: Value) -> Result<Value, BrowserError> {
        match place {
            Place::In(frame) => self.past_dialogs(|| self.browser.run(frame, body, args.clone())).await,
            Place::Around(frame) => {
                self.past_dialogs(|| self.browser.run_on_element(frame, body, args.clone())).await
            }
        }
    }

    async fn query(&self, place: Place<'_>, name: &str, args: Value) -> Outcome<Option<Value>> {
        let is_answerable = [PlaceOfFrame::name(), SandboxOfFrame::name()].iter().any(|it| it == name);
        if matches!(place, Place::Around(frame) if !frame.has_element()) && !is_answerable {
            return Err(skipped(
                "the view is a page of its own, with no element in the host's page to look at",
            ));
        }
        let body = format!("{}return queries(element).{name}(args) ?? null;", *queries::LIBRARY);
        match self.run(place, &body, args).await {
            Err(BrowserError::FrameGone) => Ok(None),
            returned => Ok(Some(returned?)),
        }
    }

    async fn run_aside(&self, url: &str, body: &str, args: Value) -> Outcome<Value> {
        match self.browser.run_aside(url, body, args.clone()).await {
            Err(BrowserError::Unable(_)) => self.session.controls.run(url, body, args).await,
            ran => Ok(ran?),
        }
    }

    async fn frames(&self) -> Outcome<Vec<Frame>> {
        Ok(self.past_dialogs(|| self.browser.frames()).await?)
    }

    async fn text_at(&self, locator: &str) -> Outcome<Option<String>> {
        Ok(self.session.player().text_of(&self.session.names.render(locator)?).await?)
    }

    async fn close_other_windows(&self) -> Outcome<usize> {
        self.session.controls.close_popups().await?;
        Ok(self.browser.close_other_windows().await?.len())
    }

    async fn resize_window(&self, size: Option<(u32, u32)>) -> Outcome<(u32, u32)> {
        Ok(self.browser.resize_window(size).await?)
    }

    async fn grant_devices(&self) -> bool {
        self.browser.grant_devices().await
    }

    fn download_folder(&self) -> Outcome<PathBuf> {
        match &self.session.profile.observe.downloads {
            Some(folder) => Ok(self.session.names.render(folder)?.into()),
            None if self.browser.saves_downloads() => Ok(self.browser.downloads().into()),
            None => Err(skipped("this browser's driver cannot save downloads")),
        }
    }
}
