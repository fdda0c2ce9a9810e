//! The host's own documents and windows.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use hostproof_evidence::finding::{Outcome, error, inconclusive, unsupported};
use hostproof_evidence::journal::Seq;
use hostproof_fixtures::protocol::commands::Config;
use hostproof_fixtures::protocol::queries::{self, RemoveWiretap};
use hostproof_fixtures::protocol::{Command, Function, Query};
use hostproof_fixtures::script::nonce;
use hostproof_fixtures::view::probe_page;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Stage;
use super::waiting::Within;
use crate::browser::{BrowserError, Frame};
use crate::events::Recorded;
use crate::providers::{self, Place};

const CONTROL_PAGE: &str = "https://control.test/page.html";
/// A control runs at the browser's pace, however fast the profile says that the host is.
const LEAST_CONTROL_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub struct Page<'a> {
    stage: &'a Stage,
    provider: &'a dyn providers::Page,
}

impl Stage {
    pub fn page(&self) -> Outcome<Page<'_>> {
        let provider =
            self.0.providers.page.as_deref().ok_or_else(|| unsupported("the host has no browser"))?;
        Ok(Page { stage: self, provider })
    }
}

fn read<F: Function>(returned: Value) -> Outcome<F::Output> {
    F::Output::deserialize(returned)
        .map_err(|cause| error(format!("cannot read what {} gave: {cause}", F::name())))
}

impl Page<'_> {
    /// `None` if the frame has gone.
    pub async fn try_query<Q: Query>(self, place: Place<'_>, query: Q) -> Outcome<Option<Q::Output>> {
        self.provider.query(place, &Q::name(), json!(query)).await?.map(read::<Q>).transpose()
    }

    pub async fn query<Q: Query>(self, place: Place<'_>, query: Q) -> Outcome<Q::Output> {
        self.try_query(place, query).await?.ok_or_else(|| inconclusive("the view's frame went away"))
    }

    /// Asks the top page.
    pub async fn query_top<Q: Query>(self, query: Q) -> Outcome<Q::Output> {
        self.try_query(Place::In(&Frame::top()), query).await?.ok_or_else(|| BrowserError::FrameGone.into())
    }

    pub async fn frames(self) -> Outcome<Vec<Frame>> {
        self.provider.frames().await
    }

    /// The text of whatever a locator of the profile finds now.
    pub async fn text_at(self, locator: &str) -> Outcome<Option<String>> {
        self.provider.text_at(locator).await
    }

    /// Returns how many there were.
    pub async fn close_other_windows(self) -> Outcome<usize> {
        self.provider.close_other_windows().await
    }

    /// Returns the size that the window then has. `None` changes nothing.
    pub async fn resize_window(self, size: Option<(u32, u32)>) -> Outcome<(u32, u32)> {
        self.provider.resize_window(size).await
    }

    /// Gives the page fake devices and the user's consent to them. False where the browser cannot.
    pub async fn grant_devices(self) -> bool {
        self.provider.grant_devices().await
    }

    pub fn download_folder(self) -> Outcome<PathBuf> {
        self.provider.download_folder()
    }

    /// The barrier for a navigation that may only be slow: a later one, in a window of our own, has arrived.
    pub async fn navigation_barrier(self) -> Outcome<Recorded> {
        // A new name needs a connection of its own too, and the control's site needs no new process.
        let (mark, url) = (self.stage.now(), format!("https://{}.control.test/barrier.html", nonce()));
        self.provider.run_aside(&url, "", Value::Null).await?;
        let hit = self.stage.network().canary_hit(mark, &url);
        hit.ok_or_else(|| inconclusive("the control failed: a page of our own does not reach the canary"))
    }

    /// Runs a command on a page with no CSP and no sandbox, and waits for each of `urls` to reach the canary.
    /// `command` is given the milliseconds that it may take.
    pub async fn run_control<C: Command>(
        self,
        urls: &[&str],
        command: impl FnOnce(u32) -> C,
    ) -> Outcome<Recorded<C::Output>> {
        let (stage, mark, started) = (self.stage, self.stage.now(), Instant::now());
        let limit = stage.limit(Within::Reply).max(LEAST_CONTROL_LIMIT);
        let config = Config { name: "control".into(), mute: true, ..Config::default() };
        stage.network().serve_page(CONTROL_PAGE, probe_page(&config));
        let body = format!("return (await window.hostproof.commands.{}(args)) ?? null", C::name());
        let returned =
            self.provider.run_aside(CONTROL_PAGE, &body, json!(command(limit.as_millis() as u32))).await?;
        let all_arrived =
            || urls.iter().all(|url| stage.network().canary_hit(mark, url).is_some()).then_some(());
        while stage.witnessed(Within::Reply, all_arrived).await.is_none() && started.elapsed() < limit {}
        self.close_other_windows().await?;
        let noted = stage.note(format!("control: {} on a page with no CSP", C::name()), returned.clone());
        Ok(noted.with(read::<C>(returned)?))
    }

    /// Hears what `chat` posts to the frames that it makes from now on. It needs the browser's console.
    pub async fn wiretap(self, chat: &Frame) -> Outcome<Wiretap> {
        let began = self.stage.now();
        // `reset` steps that load the page again replace a chat that is in a frame. The control then fails.
        match self.provider.run(Place::In(chat), &queries::wiretap(), Value::Null).await {
            Ok(_) | Err(BrowserError::FrameGone) => {
                Ok(Wiretap { stage: self.stage.clone(), chat: chat.clone(), began })
            }
            Err(broken) => Err(broken.into()),
        }
    }
}

/// A JSON-RPC message on its way from the host's page.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Posted {
    /// Empty for a reply.
    pub method: String,
    pub has_id: bool,
    /// Whether its frame was still in the page.
    pub to_open_frame: bool,
}

/// Hears what the host's page posts to its frames, at the sending end.
pub struct Wiretap {
    stage: Stage,
    chat: Frame,
    began: Seq,
}

impl Wiretap {
    /// The first message so far that satisfies `wanted`.
    pub fn find(&self, wanted: impl Fn(&Posted) -> bool) -> Option<Recorded> {
        self.stage.announced::<Posted>(self.began).iter().find(|posted| wanted(posted)).map(Recorded::seen)
    }

    /// Returns whether it was still there, which it is not once the page has been replaced.
    pub async fn remove(&self) -> Outcome<bool> {
        Ok(self.stage.page()?.try_query(Place::In(&self.chat), RemoveWiretap {}).await? == Some(true))
    }
}
