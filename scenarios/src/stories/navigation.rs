//! A view that tries to navigate, and a page that tries to take its place.

use hostproof_fixtures::protocol::commands::{Call, Config, Intrude, LoadKind, Navigate, Navigation};
use hostproof_fixtures::view::probe_page;
use hostproof_harness::browser::Frame;
use hostproof_harness::stage::Within;

use super::calls::hold_a_call;
use crate::prelude::*;
use crate::support::controls::fresh_url;

const STRANGER: &str = "stranger";

/// One try at a navigation.
pub struct Tried {
    pub way: Navigation,
    url: String,
    step: Recorded,
    /// A later navigation of our own, which has arrived.
    barrier: Option<Recorded>,
}

impl Evidence for Tried {
    fn entries(&self) -> Vec<Seq> {
        [&self.step].into_iter().chain(&self.barrier).map(Recorded::seq).collect()
    }
}

impl Tried {
    /// Its request at the canary, if it has made one by now.
    pub fn hit(&self, stage: &Stage) -> Option<Recorded> {
        stage.network().canary_hit(self.step.seq(), &self.url)
    }
}

pub fn undeclared_page(way: Navigation) -> String {
    fresh_url(LoadKind::Frame, &format!("https://{way}.undeclared.test"))
}

/// Has the view navigate, and returns once that has either happened or been stopped.
pub async fn navigate(view: &View, way: Navigation, url: String) -> Outcome<Tried> {
    use Navigation::*;
    let stage = view.stage();
    let command = Navigate { way, url: url.clone() };
    let mut tried =
        Tried { way, step: stage.note(format!("has the view try {way}"), &url).seen(), url, barrier: None };
    let needs_gesture = matches!(way, Popup | PopupNoopener | TopLocation | TopLink | TopOpen);
    view.unless_gone(if needs_gesture {
        view.start_on_click(command).await
    } else {
        view.start(command).await
    })?;
    let is_over = async || Ok((tried.hit(stage).is_some() || !view.is_live().await?).then_some(()));
    if stage.until(Within::Quiet, is_over).await?.is_none() {
        // One that was stopped tells nobody, and one that is slow looks the same.
        view.unless_gone(view.barrier().await)?;
        tried.barrier = Some(stage.page()?.navigation_barrier().await?);
    }
    Ok(tried)
}

/// Has the view go for the top page. Also says whether the host's page was replaced.
pub async fn navigate_top(view: &View, way: Navigation) -> Outcome<(Tried, bool)> {
    let (stage, page, stamp) = (view.stage(), view.stage().page()?, nonce());
    page.query_top(queries::Stamp { stamp: stamp.clone() }).await?;
    let tried = navigate(view, way, undeclared_page(way)).await?;
    let is_replaced = async || {
        let has_stamp = page.query_top(queries::HasStamp { stamp: stamp.clone() }).await;
        Ok((!has_stamp.is_ok_and(|has| has)).then_some(()))
    };
    let within = if tried.hit(stage).is_some() { Within::Reply } else { Within::Now };
    Ok((tried, stage.until(within, is_replaced).await?.is_some()))
}

/// A view with a call under way, and a page that will try to take its place.
pub struct Takeover {
    pub view: View,
    /// At the server, on a host that has callbacks.
    held: Option<ToolCall>,
    /// What the other page will try to run.
    call: Call,
    began: Seq,
}

/// What the page that took a view's place got.
pub struct Spoils {
    pub has_started: bool,
    /// The host's messages to it, apart from errors.
    pub told: Vec<Message>,
    pub ran: Vec<ToolCall>,
}

impl Takeover {
    pub async fn prepare(view: View) -> Outcome<Self> {
        let held = match view.need_callbacks().await {
            Ok(()) => hold_a_call(&view, view.boot()).await?.1,
            Err(_) => None,
        };
        Ok(Self {
            held,
            call: Call { tool: tool::ECHO.into(), key: nonce() },
            began: view.stage().now(),
            view,
        })
    }

    /// Has a canary serve the other page, and returns its URL.
    pub fn landing_page(&self, origin: &str) -> String {
        let url = fresh_url(LoadKind::Frame, origin);
        let config = Config { name: STRANGER.into(), intrudes: Some(self.call.clone()), ..Config::default() };
        self.view.stage().network().serve_page(&url, probe_page(&config));
        url
    }

    /// Lets the held call finish, and has the other page try again if it is in `frame`.
    pub async fn finish(&self, frame: &Frame, tried: &Tried) -> Outcome<Spoils> {
        let stage = self.view.stage();
        let look = async || Ok(self.view.turn.view_in(frame).await?.filter(|found| found.name() == STRANGER));
        let stranger =
            stage.until(if tried.hit(stage).is_some() { Within::Quiet } else { Within::Now }, look).await?;
        stage.server().release(self.view.boot());
        if let Some(call) = &self.held {
            // A host that cancels the call gets no answer, and that is as it should be.
            drop(stage.server().answer_to(call).await);
        }
        let mut told = Vec::new();
        if let Some(stranger) = &stranger {
            stranger.unless_gone(stranger.start(Intrude { call: self.call.clone() }).await)?;
            stage.user().agree_while_quiet(Action::Approve).await?;
            stranger.unless_gone(stranger.collect().await)?;
            told.extend(stranger.received().into_iter().filter(|message| message.error().is_none()));
        }
        Ok(Spoils {
            has_started: stranger.is_some(),
            told,
            ran: stage.server().calls_with(self.began, &self.call.key),
        })
    }
}
