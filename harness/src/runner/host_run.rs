//! One worker's run on one host: starting the host, and giving each scenario its stage.

use std::rc::Rc;

use anyhow::{Result, anyhow};
use hostproof_evidence::finding::inconclusive;
use hostproof_evidence::journal::{Journal, Kind, Seq};
use hostproof_evidence::verdict::{Status, Verdict};
use hostproof_fixtures::view::Fixture;

use super::judging::OpenStage;
use super::negative::Cut;
use super::{Event, Worker, breakdown, memory, pause};
use crate::needs::first_unmet;
use crate::planner::Batch;
use crate::scenario::Scenario;
use crate::session::{Host, Session, running};
use crate::stage::{Memory, Stage};
use crate::traces::Shared;

pub(super) struct HostRun<'a> {
    worker: &'a Worker,
    host: &'a Host,
    memory: Memory,
    cut: Option<&'a Cut>,
    on_event: &'a dyn Fn(Event),
    session: Option<Rc<Session>>,
    /// The invalid fixtures that the session's server was started with.
    invalid: &'static [Fixture],
    starts: usize,
    /// How far the journal has been searched for records that were cut short.
    noted: Seq,
}

/// A stage whose view the next scenario may take over.
struct Handover {
    stage: OpenStage,
    view: Shared,
}

impl<'a> HostRun<'a> {
    pub fn new(
        worker: &'a Worker,
        host: &'a Host,
        memory: Memory,
        cut: Option<&'a Cut>,
        on_event: &'a dyn Fn(Event),
    ) -> Self {
        let noted = worker.job.setup.journal.mark();
        Self { worker, host, memory, cut, on_event, session: None, invalid: &[], starts: 0, noted }
    }

    fn journal(&self) -> &Journal {
        &self.worker.job.setup.journal
    }

    pub async fn play_all<'s>(mut self, queue: impl IntoIterator<Item = &'s Batch>) -> Result<()> {
        let played = async {
            for Batch(scenarios) in queue {
                let mut handover = None;
                for scenario in scenarios {
                    let can_run = scenario
                        .checks()
                        .any(|check| first_unmet(check, &self.host.loaded.profile).is_none());
                    handover = match scenario.invalid {
                        [_, ..] if can_run => self.play_apart(scenario).await.map(|()| None)?,
                        _ => self.play(scenario, handover).await?,
                    };
                }
            }
            Ok(())
        };
        let played = played.await;
        self.stop_host().await;
        played
    }

    /// Plays a scenario that offers invalid fixtures. Neither its host nor what it learns is passed on.
    async fn play_apart(&mut self, scenario: &Scenario) -> Result<()> {
        let own = Memory { knowledge: self.memory.knowledge.apart().into(), ..self.memory.clone() };
        let shared = std::mem::replace(&mut self.memory, own);
        self.list_from_now_on(scenario.invalid);
        let played = self.play(scenario, None).await.map(drop);
        self.memory = shared;
        self.list_from_now_on(&[]);
        let Err(cause) = played else { return Ok(()) };
        // If it does not start without them either, the run is broken.
        self.start_host().await?;
        for check in scenario.checks() {
            let finding =
                inconclusive(format!("the host does not start with this check's invalid tools: {cause:#}"));
            let verdict = Verdict { scenario: scenario.name.into(), ..finding.into_verdict(check) };
            (self.on_event)(Event::Verdict(verdict.into()));
        }
        Ok(())
    }

    fn list_from_now_on(&mut self, invalid: &'static [Fixture]) {
        self.invalid = invalid;
        self.session.iter().for_each(|session| session.needs_restart.set(true));
    }

    async fn play(&mut self, scenario: &Scenario, offered: Option<Handover>) -> Result<Option<Handover>> {
        (self.on_event)(Event::Scenario(scenario.name));
        let (mut current, taken) = match offered.filter(|offered| scenario.accepts(&offered.view)) {
            Some(Handover { mut stage, view }) => {
                self.journal().begin(scenario.name);
                stage.begin_scenario(scenario.name);
                (Some(stage), Some(view))
            }
            None => (None, None),
        };
        let conversations = current.as_ref().map(|open| open.stage.conversations());
        let mut worst = Status::Pass;
        for (check, judge) in &scenario.trials {
            let mut open = match current.take() {
                Some(open) => open,
                None => self.open_stage(scenario.name).await?,
            };
            let verdict = open.judge(check, judge(open.stage.clone()), &self.worker.job, &self.memory).await;

            worst = worst.max(verdict.status);
            self.note_cuts();
            let pauses = self.worker.job.setup.pauses && verdict.status >= Status::Inconclusive;
            (self.on_event)(Event::Verdict(Box::new(verdict)));
            if pauses {
                (self.on_event)(Event::Notice(pause::directions(open.stage.session(), check.id).await));
                running::enter_pressed().await;
            }
            current = Some(open).filter(|open| !open.stage.session().needs_restart.get());
        }
        let Some(stage) = current else { return Ok(None) };
        let kept = taken.filter(|_| conversations == Some(stage.stage.conversations()));
        // Where a host misbehaved, nobody knows what else was left behind.
        let is_as_declared = worst < Status::Inconclusive || worst == Status::Fail && scenario.only_reads();
        let view = scenario.after(kept.as_ref());
        let view = view.filter(|view| is_as_declared && stage.stage.holds(view));
        Ok(view.map(|view| Handover { stage, view }))
    }

    /// Has the report mention each limit that a flood ran into.
    fn note_cuts(&mut self) {
        let now = self.journal().mark();
        let since = std::mem::replace(&mut self.noted, now);
        let ours = |kind| matches!(kind, Kind::Console | Kind::Observation);
        for cut in self.journal().after(since, |entry| ours(entry.kind) && entry.data["cut"] == true) {
            (self.on_event)(Event::Note(cut.data["text"].as_str().unwrap_or_default().into()));
        }
    }

    async fn open_stage(&mut self, scenario: &str) -> Result<OpenStage> {
        if let Some(session) = self.session.clone().filter(|session| !session.needs_restart.get()) {
            let Err(cause) = session.start_afresh().await else {
                return Ok(self.stage_on(session, scenario, None));
            };
            if let broken @ Some(_) = breakdown::find(&session).await {
                return Ok(self.stage_on(session, scenario, broken));
            }
            // What one scenario left on the page must not become the next one's error.
            (self.on_event)(Event::Note(format!("restarted the host before {scenario}: {cause:#}")));
        }
        self.journal().begin(scenario);
        let session = self.start_host().await?;
        Ok(self.stage_on(session, scenario, None))
    }

    fn stage_on(&self, session: Rc<Session>, scenario: &str, breakdown: Option<String>) -> OpenStage {
        memory::trim(self.journal());
        let began = self.journal().begin(scenario);
        OpenStage::new(Stage::new(session, self.memory.clone()), scenario, began, breakdown)
    }

    async fn new_session(&mut self) -> Result<Session> {
        let job = &self.worker.job;
        // A host that is already running would lose its connections if its servers were replaced.
        let unending = self.session.take_if(|session| session.profile.is_already_running());
        if let Some(session) = unending.and_then(Rc::into_inner) {
            session.witnesses.demo.list_invalid(self.invalid);
            return session.resume(job).await;
        }
        self.stop_host().await;
        Session::start_with(self.host, job, None, self.invalid).await
    }

    async fn start_host(&mut self) -> Result<Rc<Session>> {
        let session = Rc::new(self.new_session().await?);
        self.session = Some(session.clone());
        self.starts += 1;
        if self.starts == 1 && session.profile.is_already_running() {
            (self.on_event)(Event::Notice(session.directions()));
            if self.worker.waits {
                (self.on_event)(Event::Notice(running::PRESS_ENTER.into()));
                running::enter_pressed().await;
            }
        }
        if self.worker.job.setup.keep_state {
            (self.on_event)(Event::Notice(session.where_state_is()));
        }
        (self.on_event)(Event::Started {
            browser: session.browser.as_ref().map(|browser| browser.describe()),
        });
        if let Some(note) = session.browser.as_ref().and_then(|browser| browser.note()) {
            (self.on_event)(Event::Note(note.into()));
        }
        if let extra @ [_, ..] = self.worker.job.setup.browser.args.as_slice() {
            (self.on_event)(Event::Note(format!("the browser was also given {}", extra.join(" "))));
        }
        if let Err(cause) = session.set_up().await {
            let picture = session
                .screenshot(&self.worker.job, "setup")
                .await
                .map(|path| format!("\nThe page is in {path}"));
            let cause = session.crash().unwrap_or_else(|| format!("{cause:#}"));
            let advice = match session.profile.is_already_running() {
                true => "\nThis profile starts no host: start it first, or give --wait",
                false => "",
            };
            return Err(anyhow!("{cause}{}{advice}", picture.unwrap_or_default()));
        }
        if let Some(cut) = self.cut {
            cut.apply(&session).await?;
        }
        Ok(session)
    }

    async fn stop_host(&mut self) {
        let Some(session) = self.session.take() else { return };
        // On a fixed port, the next host would find this one's storage.
        let keeps_browser = session.profile.ports.is_empty();
        if keeps_browser {
            self.worker.job.clear_browser().await;
        }
        if let Some(session) = Rc::into_inner(session) {
            session.stop().await;
        }
        if !keeps_browser {
            self.worker.job.discard_browser().await;
        }
        self.journal().forget();
    }
}
