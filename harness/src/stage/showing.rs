//! Getting a view on screen, and finding it there by its marker, in whatever frame the host put it.

use std::time::{Duration, Instant};

use hostproof_evidence::check::Need;
use hostproof_evidence::finding::{Outcome, inconclusive};
use hostproof_fixtures::protocol::events::Note;
use hostproof_fixtures::view::Fixture;

use super::Stage;
use super::ask::Ask;
use super::knowledge::{Awaited, learn_once};
use super::turn::{Moment, Turn};
use super::view::View;
use super::waiting::Within;
use crate::browser::Frame;
use crate::events::{Notice, Recorded};
use crate::profile::Action;
use crate::traces::{Shared, Trace};

/// Hosts restart a view while its turn is still going, and some more than once.
const MOST_RESTARTS: usize = 5;
/// How often to search the frames when no view has announced itself.
const SEARCH_INTERVAL: Duration = Duration::from_millis(400);

/// A turn that ran a fixture's tool, and the view that came of it, if any.
#[derive(Clone)]
pub struct Shown {
    pub fixture: Fixture,
    pub turn: Turn,
    pub view: Option<View>,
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
        self.another_view(fixture).await
    }

    /// One more view in the current conversation.
    pub async fn another_view(&self, fixture: Fixture) -> Outcome<View> {
        self.ready(self.show(fixture, Ask::view(fixture)).await?).await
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
                let tool = fixture.tool();
                return Err(inconclusive(format!(
                    "the host showed the view of {tool} only once in two calls"
                )));
            }
            // Check that the host still shows a plain view, before blaming this kind.
            self.another_view(Fixture::Counter).await?;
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
        self.follow(fixture, turn).await
    }

    /// The same, for a turn that has begun.
    pub async fn follow(&self, fixture: Fixture, turn: Turn) -> Outcome<Shown> {
        turn.call().await?;
        let renders = &self.knowledge().renders;
        let is_hopeless = !self.has(Need::View) || renders.get() == Some(false);
        let view = if is_hopeless { None } else { turn.settled_view(fixture).await? };
        turn.end().await?;
        if view.is_some() {
            learn_once(renders, true);
            self.0.memory.lost_last_view.set(false);
        } else if fixture == Fixture::Counter && renders.get().is_none() {
            renders.set(Some(false));
            self.learn_of_no_views();
        }
        let shown = Shown { fixture, turn, view };
        self.0.shown.borrow_mut().push(shown.clone());
        Ok(shown)
    }

    /// The view of a turn, as a precondition.
    pub async fn ready(&self, Shown { fixture, view, .. }: Shown) -> Outcome<View> {
        let Some(view) = view else {
            self.need_plain_view().await?;
            if fixture == Fixture::Counter {
                // It has rendered before. The next check gets a new conversation, or after two losses a new host.
                self.0.shown.take();
                if self.0.memory.lost_last_view.replace(true) {
                    self.restart_host();
                }
            }
            return Err(inconclusive(format!("precondition: the view of {} did not render", fixture.tool())));
        };
        self.need_handshake()?;
        view.handshake()?;
        Ok(view)
    }

    /// Makes a view that was found by other means the one that [`Self::view`] gives.
    pub fn keep_on_stage(&self, fixture: Fixture, view: View) {
        self.0.shown.borrow_mut().push(Shown { fixture, turn: view.turn.clone(), view: Some(view) });
    }

    /// Whether the current conversation holds this view, so that another scenario can take it over.
    pub(crate) fn holds(&self, view: &Shared) -> bool {
        let place = self.0.shown.borrow().iter().position(|shown| shown.fixture == view.fixture);
        place.is_some_and(|place| place == 0 || view.traces.contains(&Trace::Unusual))
    }

    /// How many probes are running that started after `moment`.
    pub async fn count_views(&self, moment: Moment) -> Outcome<usize> {
        Ok(self
            .channel()?
            .views()
            .await?
            .iter()
            .filter(|(_, marker)| marker.started_at >= moment.clock)
            .count())
    }

    /// The first announcement of this fixture's start after `moment`. Only a browser with a console has them.
    pub fn announced_start(&self, fixture: Fixture, moment: Moment) -> Option<Recorded> {
        let start = Note::Boot { name: fixture.name().into() };
        self.beacons(moment.mark).iter().find(|beacon| beacon.note == start).map(Recorded::seen)
    }
}

impl Turn {
    /// Every probe that is running now and started after `moment`, in the order of the page.
    pub async fn live_views(&self, moment: Moment) -> Outcome<Vec<View>> {
        let all = self.stage.channel()?.views().await?.into_iter();
        // In a guided run, the views of many turns start together, and each names its tool.
        let is_of_other_turn = |tool: &Option<String>| tool.as_ref().is_some_and(|tool| tool != self.tool());
        let new =
            all.filter(|(_, marker)| marker.started_at >= moment.clock && !is_of_other_turn(&marker.tool));
        Ok(new.map(|(frame, marker)| View::new(self.clone(), frame, marker)).collect())
    }

    /// The probe that is running in a frame, if one is.
    pub async fn view_in(&self, frame: &Frame) -> Outcome<Option<View>> {
        let marker = self.stage.channel()?.view_in(frame).await?;
        Ok(marker.map(|marker| View::new(self.clone(), frame.clone(), marker)))
    }

    /// Waits for the fixture to start after `moment`. Of several, the one lowest on the page is this turn's.
    pub async fn find_view(&self, fixture: Fixture, moment: Moment, within: Within) -> Outcome<Option<View>> {
        let stage = &self.stage;
        let (started, mut searched) = (Instant::now(), Instant::now());
        let search = async || {
            let is_due = searched.elapsed() >= SEARCH_INTERVAL || started.elapsed() >= stage.limit(within);
            if stage.hears_console() && stage.announced_start(fixture, moment).is_none() && !is_due {
                return Ok(None);
            }
            let views = self.live_views(moment).await?;
            searched = Instant::now();
            Ok(views.into_iter().rfind(|view| view.is(fixture)))
        };
        let found = stage.user().agree_until(Action::Reveal, within, search).await?;
        stage.0.views_found.set(stage.views_found() + usize::from(found.is_some()));
        Ok(found)
    }

    /// The fixture's view, once it has had its handshake and its result and has outlived the turn.
    pub async fn settled_view(&self, fixture: Fixture) -> Outcome<Option<View>> {
        self.restored_view(fixture, self.began).await
    }

    /// The same for a view that the host starts again after `moment`, which it may also decide not to do.
    pub async fn restored_view(&self, fixture: Fixture, moment: Moment) -> Outcome<Option<View>> {
        for _ in 0..MOST_RESTARTS {
            let Some(view) = self.find_view(fixture, moment, Within::View).await? else { return Ok(None) };
            view.unless_gone(self.settle(fixture, &view).await)?;
            self.end().await?;
            if view.is_live().await? {
                return Ok(Some(view));
            }
        }
        Err(inconclusive("precondition: the host keeps restarting the view"))
    }

    /// Only the plain view teaches what the host never does, since a host may treat the others differently.
    async fn settle(&self, fixture: Fixture, view: &View) -> Outcome<()> {
        let (stage, is_plain) = (&self.stage, fixture == Fixture::Counter);
        if fixture.is_mute() {
            return Ok(());
        }
        view.await_handshake().await?;
        let shook_hands = view.handshake().is_ok();
        if is_plain {
            learn_once(&stage.knowledge().shakes_hands, shook_hands);
            stage.knowledge().learn(Awaited::Handshake, stage.limit(Within::Reply), shook_hands);
        }
        if !shook_hands || fixture == Fixture::Late {
            return Ok(());
        }
        let wait = async |within| view.notice_within(Notice::ToolResult, within).await;
        match is_plain {
            true => stage.awaiting((Awaited::ToolResult, Within::Reply), wait).await.map(drop),
            false => wait(stage.patience_for(Awaited::ToolResult, Within::Reply)).await.map(drop),
        }
    }
}
