//! Keeps track of the tour's calls and views, and looks at them after each move.

use hostproof_fixtures::protocol::events::Note;
use hostproof_harness::stage::{Awaited, Moment, Turn, Within};

use super::probing::{Manners, Probed, probe};
use super::stop::{Call, Caller, Running, Seen};
use crate::prelude::*;

const FIXTURES: [Fixture; 4] = [Fixture::Tour, Fixture::TourOrigins, Fixture::TourOther, Fixture::Sdk];
/// Hosts restart a view while its turn is still going, and some more than once.
const MOST_RESTARTS: usize = 3;

pub struct Guide<'a> {
    pub stage: &'a Stage,
    began: Moment,
    pub manners: Manners,
    pub conversation: usize,
    /// Each turn that has shown a view, with its conversation.
    pub turns: Vec<(usize, Turn)>,
    calls: Vec<Call>,
    running: Vec<Running>,
    /// What has happened since the last stop.
    stop_began: Seq,
    first_new_call: usize,
    has_found_view: bool,
    pub removed: Vec<View>,
    probed: Vec<Outcome<Probed>>,
}

impl<'a> Guide<'a> {
    pub fn new(stage: &'a Stage) -> Self {
        let untried = || Err(inconclusive("precondition: the first view of the tour did not start"));
        Self {
            stage,
            began: stage.moment(),
            manners: Manners { callbacks: untried(), consent: untried(), may_refuse: false },
            conversation: 0,
            turns: Vec::new(),
            calls: Vec::new(),
            running: Vec::new(),
            stop_began: stage.now(),
            first_new_call: 0,
            has_found_view: false,
            removed: Vec::new(),
            probed: Vec::new(),
        }
    }

    /// The views of the current conversation, oldest first.
    pub fn views(&self) -> Vec<View> {
        let current = self.running.iter().filter(|running| running.conversation == self.conversation);
        current.map(|running| running.view.clone()).collect()
    }

    pub fn newest(&self) -> Outcome<View> {
        self.views().pop().ok_or_else(|| inconclusive("precondition: no view of the tour is running"))
    }

    /// Has the model call the fixture's tool, and waits for its view.
    pub async fn show(&mut self, fixture: Fixture) -> Outcome<()> {
        let turn = self.stage.ask(Ask::view(fixture)).await?;
        self.follow(fixture, turn).await
    }

    pub async fn follow(&mut self, fixture: Fixture, turn: Turn) -> Outcome<()> {
        let call = turn.call().await?;
        self.await_starts(turn.began, 1, Within::View).await?;
        turn.end().await?;
        self.add_call(Caller::Model(fixture, self.conversation), call).await?;
        self.turns.push((self.conversation, turn));
        self.take_stock().await
    }

    pub async fn add_call(&mut self, caller: Caller, request: ToolCall) -> Outcome<()> {
        let result = self.stage.server().answer_to(&request).await?;
        self.calls.push(Call { caller, request, result, state: None });
        Ok(())
    }

    fn announced_starts(&self, mark: Seq) -> usize {
        self.stage.beacons(mark).iter().filter(|beacon| matches!(beacon.note, Note::Boot { .. })).count()
    }

    /// Waits for `count` views to start after `moment`, and says whether they did.
    pub async fn await_starts(&self, moment: Moment, count: usize, within: Within) -> Outcome<bool> {
        let stage = self.stage;
        let have_started = async || {
            let started = match stage.hears_console() {
                true => self.announced_starts(moment.mark),
                false => stage.count_views(moment).await?,
            };
            Ok((started >= count).then_some(()))
        };
        Ok(stage.user().agree_until(Action::Reveal, within, have_started).await?.is_some())
    }

    /// Finds out which views have gone and which have come, and waits for the new ones to get their data.
    pub async fn take_stock(&mut self) -> Outcome<()> {
        self.find_new_views().await?;
        for _ in 0..MOST_RESTARTS {
            self.await_data().await?;
            if !self.forget_gone().await? {
                break;
            }
            self.stage.quiet().await;
            self.find_new_views().await?;
        }
        Ok(())
    }

    /// Says whether any view has gone.
    pub async fn forget_gone(&mut self) -> Outcome<bool> {
        let removed = self.removed.len();
        for running in std::mem::take(&mut self.running) {
            match running.view.is_live().await? {
                true => self.running.push(running),
                false => self.removed.push(running.view),
            }
        }
        Ok(self.removed.len() > removed)
    }

    async fn find_new_views(&mut self) -> Outcome<()> {
        self.forget_gone().await?;
        let of_conversation = self.turns.iter().rfind(|(conversation, _)| *conversation == self.conversation);
        let Some((_, turn)) = of_conversation else { return Ok(()) };
        let mut found = turn.live_views(self.began).await?;
        found.retain(|view| self.running.iter().all(|known| known.view.boot() != view.boot()));
        for view in &found {
            let Some(fixture) = FIXTURES.into_iter().find(|fixture| view.is(*fixture)) else { continue };
            let caller = Caller::Model(fixture, self.conversation);
            // Unless the host may have started an older view again, this one belongs to a call of this stop.
            let is_of_new_call = self.calls[self.first_new_call..].iter().any(|call| call.caller == caller)
                && !self.removed.iter().any(|gone| gone.is(fixture))
                && found.iter().filter(|other| other.is(fixture)).count() == 1;
            let earliest = if is_of_new_call { self.first_new_call } else { 0 };
            let may_be_of =
                (earliest..self.calls.len()).filter(|&call| self.calls[call].caller == caller).collect();
            let conversation = self.conversation;
            self.has_found_view = true;
            self.running.push(Running { view: view.clone(), conversation, may_be_of, is_new: true });
        }
        Ok(())
    }

    async fn await_data(&self) -> Outcome<()> {
        let has_data = |view: &View| {
            view.notices(Notice::ToolResult).pop().and(view.notices(Notice::ToolInput).pop()).map(drop)
        };
        let all_have_data = async || {
            for Running { view, .. } in self.running.iter().filter(|running| running.is_new) {
                if view.unless_gone(view.wait(Within::Now, || has_data(view)).await)? == Some(None) {
                    return Ok(None);
                }
            }
            Ok(Some(()))
        };
        let within = self.stage.patience_for(Awaited::ToolResult, Within::Reply);
        self.stage.until(within, all_have_data).await.map(drop)
    }

    /// Probes one new view of each tool, or else the newest view.
    pub async fn probe_news(&mut self) -> Outcome<()> {
        let last_of =
            |fixture| self.running.iter().rfind(|running| running.is_new && running.view.is(fixture));
        let mut views = Vec::from_iter(FIXTURES.into_iter().filter_map(last_of).map(|it| it.view.clone()));
        if views.is_empty() {
            views.extend(self.views().pop());
        }
        for view in views {
            self.probe(&view).await?;
        }
        Ok(())
    }

    pub async fn probe(&mut self, view: &View) -> Outcome<Option<&mut Probed>> {
        // The profile need not have the host ask about the second server's tools.
        let is_tried = self.probed.iter().flatten().any(|probed| probed.guarded.is_some());
        let with_consent = !is_tried && !view.is(Fixture::TourOther);
        let probed =
            async { view.handshake().and(Ok(probe(view, &self.manners, with_consent).await?)) }.await;
        let calls = probed.iter().flat_map(|probed| &probed.calls).flat_map(|calls| calls.at_servers.clone());
        for call in Vec::from_iter(calls) {
            self.add_call(Caller::View(view.boot().into()), call).await?;
        }
        Ok(self.probed.push_mut(probed).as_mut().ok())
    }

    /// For a view that the host may rightly remove meanwhile.
    pub async fn probe_if_it_lasts(&mut self, view: &View) -> Outcome<()> {
        if self.probe(view).await?.is_none() && !view.is_live().await? {
            self.probed.pop();
        }
        Ok(())
    }

    /// Has each new view leave a state of its own with the host.
    async fn save_states(&mut self) -> Outcome<()> {
        for running in self.running.iter().filter(|running| running.is_new) {
            let view = &running.view;
            let unsaved = running.call(&self.calls).filter(|&call| self.calls[call].state.is_none());
            let Some(call) = unsaved.filter(|_| view.advertises(Capability::ViewState)) else { continue };
            let word = nonce();
            let request = view.send(Request::set_view_state(&json!({"word": word}))).await?;
            if request.answer_within(Within::Quiet).await?.is_success() {
                self.calls[call].state = Some(word);
            }
        }
        Ok(())
    }

    /// Ends a stop, with what was seen since the one before.
    pub async fn leave(&mut self) -> Outcome<Seen> {
        self.save_states().await?;
        self.forget_gone().await?;
        let mut made =
            self.calls[self.first_new_call..].iter().filter(|it| matches!(it.caller, Caller::Model(..)));
        let new_call = made.next().map(|call| call.request.clone());
        Ok(Seen {
            began: self.stop_began,
            ended: self.stage.now(),
            calls: self.calls.clone(),
            running: self.running.clone(),
            probed: std::mem::take(&mut self.probed),
            is_live: new_call.is_some(),
            without_view: new_call.filter(|_| !self.has_found_view),
        })
    }

    pub fn begin_stop(&mut self) {
        (self.stop_began, self.first_new_call) = (self.stage.now(), self.calls.len());
        self.running.iter_mut().for_each(|running| running.is_new = false);
        self.has_found_view = false;
        self.removed.clear();
        self.probed.clear();
    }
}
