//! Getting a view on screen, and finding it there by its marker, in whatever frame the host put it.

use std::time::{Duration, Instant};

use hostproof_fixtures::view::Fixture;
use serde::Deserialize;
use serde_json::Value;

use super::facts::learn;
use super::turn::clock;
use super::view::Marker;
use super::{Ask, Stage, Turn, View};
use crate::browser::{BrowserError, Frame};
use crate::finding::{Outcome, inconclusive};
use crate::journal::Seq;
use crate::profile::{Action, HostKind};

/// Hosts restart a view while its turn is still going, and some more than once.
const MOST_RESTARTS: usize = 5;
/// How often to search the frames when no view has announced itself.
const SEARCH_INTERVAL: Duration = Duration::from_millis(400);

const READ_MARKER: &str = "const { boot, name, server, startedAt } = window.hostproof ?? {}; return { boot, name, server, startedAt }";

/// A turn that ran a fixture's tool, and the view that came of it, if any.
#[derive(Clone)]
pub struct Shown {
    pub fixture: Fixture,
    pub turn: Turn,
    pub view: Option<View>,
}

/// A moment after which views count as new.
#[derive(Clone, Copy)]
pub struct Moment {
    mark: Seq,
    clock: u64,
}

impl Stage {
    /// The fixture's view, ready for use: the one that is on stage, or else a new one in a new conversation.
    pub async fn view(&self, fixture: Fixture) -> Outcome<View> {
        self.need_views()?;
        self.need_handshake()?;
        self.ready(self.shown(fixture).await?).await
    }

    /// A view that no probe has touched, in a new conversation.
    pub async fn fresh_view(&self, fixture: Fixture) -> Outcome<View> {
        self.need_views()?;
        self.need_handshake()?;
        self.new_conversation().await?;
        self.another_view(fixture, Ask::view(fixture)).await
    }

    /// One more view in the current conversation.
    pub async fn another_view(&self, fixture: Fixture, ask: Ask) -> Outcome<View> {
        self.ready(self.show(fixture, ask).await?).await
    }

    /// For a check that judges whether a fixture renders: `view` is `None` only if the plain view does render.
    pub async fn attempt(&self, fixture: Fixture) -> Outcome<Shown> {
        self.need_views()?;
        let shown = self.shown(fixture).await?;
        if shown.view.is_none() {
            self.need_plain_view().await?;
            // A host that loses a view now and then must not be accused of refusing this kind.
            self.new_conversation().await?;
            if self.show(fixture, Ask::view(fixture)).await?.view.is_some() {
                return Err(inconclusive(format!(
                    "the host showed the view of {} only once in two calls",
                    fixture.tool()
                )));
            }
            // Nor must one that has stopped showing any.
            self.another_view(Fixture::Counter, Ask::view(Fixture::Counter)).await?;
        }
        Ok(shown)
    }

    /// The turn that runs the fixture's tool, whether or not a view comes of it.
    pub async fn shown(&self, fixture: Fixture) -> Outcome<Shown> {
        let on_stage = self.0.shown.borrow().iter().rfind(|shown| shown.fixture == fixture).cloned();
        match on_stage {
            Some(shown @ Shown { view: None, .. }) => return Ok(shown),
            Some(Shown { view: Some(view), turn, .. }) if view.is_live().await? => {
                return Ok(Shown { fixture, turn, view: Some(view) });
            }
            _ => self.new_conversation().await?,
        }
        self.show(fixture, Ask::view(fixture)).await
    }

    /// Runs a fixture's tool in the current conversation, and waits for things to settle.
    pub async fn show(&self, fixture: Fixture, ask: Ask) -> Outcome<Shown> {
        let turn = self.ask(ask).await?;
        turn.call().await?;
        let hopeless = self.profile().kind == HostKind::Cli || self.facts().renders.get() == Some(false);
        let view = if hopeless { None } else { turn.settled_view(fixture, self.limits().view).await? };
        turn.end().await?;
        if fixture == Fixture::Counter || view.is_some() {
            learn(&self.facts().renders, view.is_some());
        }
        if view.is_some() {
            self.facts().lost_last_view.set(false);
        }
        let shown = Shown { fixture, turn, view };
        self.0.shown.borrow_mut().push(shown.clone());
        Ok(shown)
    }

    /// The control for a view that did not come.
    pub async fn need_plain_view(&self) -> Outcome<()> {
        if self.facts().renders.get().is_none() && self.need_views().is_ok() {
            self.shown(Fixture::Counter).await?;
        }
        self.need_views()
    }

    async fn ready(&self, Shown { fixture, view, .. }: Shown) -> Outcome<View> {
        let Some(view) = view else {
            self.need_plain_view().await?;
            if fixture == Fixture::Counter {
                // It has rendered before. The next check gets a new conversation, or after two losses a new host.
                self.0.shown.take();
                if self.facts().lost_last_view.replace(true) {
                    self.spend_host();
                }
            }
            return Err(inconclusive(format!("precondition: the view of {} did not render", fixture.tool())));
        };
        self.need_handshake()?;
        if view.handshake().is_none() {
            return Err(inconclusive("precondition: ui/initialize was not answered with a result"));
        }
        Ok(view)
    }

    pub fn moment(&self) -> Moment {
        Moment { mark: self.now(), clock: clock() }
    }

    /// Every probe that is running now and started after `moment`, in the order of the page.
    pub async fn live_views(&self, moment: Moment, turn: &Turn) -> Outcome<Vec<View>> {
        let mut views = Vec::new();
        for frame in self.frames().await? {
            views.extend(self.probe_in(frame, turn).await?.filter(|view| view.started_at() >= moment.clock));
        }
        Ok(views)
    }

    /// The probe that is running in a frame, if one is.
    pub async fn probe_in(&self, frame: Frame, turn: &Turn) -> Outcome<Option<View>> {
        match self.run(&frame, READ_MARKER, Value::Null).await {
            Ok(marker) => {
                Ok(Marker::deserialize(marker).ok().map(|marker| View::new(turn.clone(), frame, marker)))
            }
            Err(BrowserError::FrameGone | BrowserError::Script(_)) => Ok(None),
            Err(broken) => Err(broken.into()),
        }
    }
}

impl Turn {
    pub fn moment(&self) -> Moment {
        Moment { mark: self.began, clock: self.clock }
    }

    /// Waits for the fixture to start after `moment`. Of several, the one lowest on the page is this turn's.
    pub async fn find_view(
        &self,
        fixture: Fixture,
        moment: Moment,
        limit: Duration,
    ) -> Outcome<Option<View>> {
        let stage = &self.stage;
        let announces = stage.browser()?.has_bidi();
        let (started, mut searched) = (Instant::now(), Instant::now());
        let search = async || {
            let announced =
                stage.beacons(moment.mark, "boot").iter().any(|(_, boot)| boot["name"] == fixture.name());
            if announces && !announced && searched.elapsed() < SEARCH_INTERVAL && started.elapsed() < limit {
                return Ok(None);
            }
            let views = stage.live_views(moment, self).await?;
            searched = Instant::now();
            Ok(views.into_iter().rfind(|view| view.is(fixture)))
        };
        let found = stage.until_agreeing(Action::Reveal, limit, search).await?;
        stage.0.views_found.set(stage.views_found() + usize::from(found.is_some()));
        Ok(found)
    }

    /// The fixture's view, once it has had its handshake and its result and has outlived the turn.
    pub async fn settled_view(&self, fixture: Fixture, limit: Duration) -> Outcome<Option<View>> {
        self.settled_after(fixture, self.moment(), limit).await
    }

    async fn settled_after(
        &self,
        fixture: Fixture,
        moment: Moment,
        limit: Duration,
    ) -> Outcome<Option<View>> {
        for _ in 0..MOST_RESTARTS {
            let Some(view) = self.find_view(fixture, moment, limit).await? else { return Ok(None) };
            view.unless_gone(self.settle(fixture, &view).await)?;
            self.end().await?;
            if view.is_live().await? {
                return Ok(Some(view));
            }
        }
        Err(inconclusive("precondition: the host keeps restarting the view"))
    }

    /// The same for a view that the host starts again after `moment`, which it may also decide not to do.
    pub async fn restored_view(&self, fixture: Fixture, moment: Moment) -> Outcome<Option<View>> {
        self.settled_after(fixture, moment, self.stage.limits().view).await
    }

    async fn settle(&self, fixture: Fixture, view: &View) -> Outcome<()> {
        let (facts, limits) = (self.stage.facts(), self.stage.limits());
        let shook_hands =
            view.await_handshake().await?.is_some_and(|reply| reply.data.get("result").is_some());
        if fixture == Fixture::Counter {
            learn(&facts.shakes_hands, shook_hands);
        }
        if !shook_hands || fixture == Fixture::Late {
            return Ok(());
        }
        let limit = if facts.sends_results.get() == Some(false) { limits.quiet } else { limits.reply };
        let result = view.await_notice("ui/notifications/tool-result", 0, limit).await?;
        if fixture == Fixture::Counter {
            learn(&facts.sends_results, result.is_some());
        }
        Ok(())
    }
}
