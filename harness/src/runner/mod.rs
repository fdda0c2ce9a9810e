//! Plays scenarios on a host, one check after another, and starts the host anew whenever one leaves it unfit.

pub mod custom;
mod memory;
mod mishap;
pub mod negative;

use std::rc::Rc;

use anyhow::{Result, anyhow};
use futures::future::LocalBoxFuture;

use self::mishap::Watch;
use self::negative::Cut;
use crate::check::Check;
use crate::finding::{Outcome, error};
use crate::journal::{Journal, Kind, Seq};
use crate::scenario::Scenario;
use crate::session::{Equipment, Session, page_errors, running};
pub use crate::session::{Host, Setup};
use crate::stage::{Facts, Memos, Stage};
use crate::verdict::{Status, Verdict};

pub enum Event {
    /// The host is up, in this browser.
    Started {
        browser: Option<String>,
    },
    Scenario(&'static str),
    Verdict(Box<Verdict>),
    /// Something for the user to read now.
    Notice(String),
    /// Something for the report to say.
    Note(String),
}

/// One job. It keeps its guard and its browser from one host to the next.
pub struct Worker {
    equipment: Equipment,
    controls: Rc<Memos>,
    waits: bool,
}

impl Worker {
    pub async fn new(setup: Setup) -> Result<Self> {
        Ok(Self { equipment: Equipment::new(setup).await?, controls: Rc::default(), waits: false })
    }

    /// Whether to wait for Enter once a host that is already running can be configured.
    pub fn waiting(self, waits: bool) -> Self {
        Self { waits, ..self }
    }

    /// Plays scenarios until `queue` is empty. An error means that the host or the browser could not be started.
    pub async fn run<'a>(
        &self,
        host: &Host,
        queue: impl IntoIterator<Item = &'a Scenario>,
        on_event: &dyn Fn(Event),
    ) -> Result<()> {
        self.performance(host, None, on_event).play_all(queue).await
    }

    /// The same with the view's callback cut. Returns how often a request ran into the cut.
    pub async fn run_cut(
        &self,
        host: &Host,
        scenarios: &[Scenario],
        on_event: &dyn Fn(Event),
    ) -> Result<u64> {
        let cut = Cut::default();
        self.performance(host, Some(&cut), on_event).play_all(scenarios).await?;
        Ok(cut.hits())
    }

    pub fn equipment(&self) -> &Equipment {
        &self.equipment
    }

    pub async fn finish(self) {
        self.equipment.quit().await;
    }

    fn performance<'a>(
        &'a self,
        host: &'a Host,
        cut: Option<&'a Cut>,
        on_event: &'a dyn Fn(Event),
    ) -> Performance<'a> {
        Performance {
            worker: self,
            host,
            cut,
            on_event,
            facts: Rc::default(),
            session: None,
            starts: 0,
            noted: 0,
        }
    }

    fn journal(&self) -> &Journal {
        &self.equipment.setup.journal
    }
}

/// One worker's run on one host.
struct Performance<'a> {
    worker: &'a Worker,
    host: &'a Host,
    cut: Option<&'a Cut>,
    on_event: &'a dyn Fn(Event),
    facts: Rc<Facts>,
    session: Option<Rc<Session>>,
    starts: usize,
    /// How far the journal has been searched for cuts.
    noted: Seq,
}

/// A stage in use, and its latest picture.
struct Set {
    stage: Stage,
    /// The journal's last entry from before this stage.
    began: Seq,
    picture: Option<(usize, String)>,
    /// What broke before the first check could begin.
    mishap: Option<String>,
}

impl Performance<'_> {
    async fn play_all<'s>(mut self, queue: impl IntoIterator<Item = &'s Scenario>) -> Result<()> {
        let mut played = Ok(());
        for scenario in queue {
            played = self.play(scenario).await;
            if played.is_err() {
                break;
            }
        }
        self.stop_host().await;
        played
    }

    async fn play(&mut self, scenario: &Scenario) -> Result<()> {
        (self.on_event)(Event::Scenario(scenario.name));
        let mut current: Option<Set> = None;
        for (check, judge) in &scenario.trials {
            let mut set = match current.take() {
                Some(set) => set,
                None => self.new_set(scenario.name).await?,
            };
            let began = self.worker.journal().mark();
            let verdict = self.judge(check, judge(set.stage.clone()), &mut set).await;
            let mut verdict = Verdict { scenario: scenario.name.into(), ..verdict };
            if verdict.status >= Status::Inconclusive {
                self.illustrate(&mut verdict, &set, began);
            }
            self.note_cuts();
            (self.on_event)(Event::Verdict(Box::new(verdict)));
            if set.stage.session().spent.get() {
                set.stage.strike();
            } else {
                current = Some(set);
            }
        }
        current.into_iter().for_each(|set| set.stage.strike());
        Ok(())
    }

    /// Adds the filmstrip and the page's errors of a check that began after the entry `began`.
    fn illustrate(&self, verdict: &mut Verdict, set: &Set, began: Seq) {
        let (journal, session) = (self.worker.journal(), set.stage.session());
        let took_steps = !journal.after(began, |entry| entry.kind == Kind::Step).is_empty();
        let steps = match verdict.evidence.last() {
            // It judged steps that an earlier check took, perhaps on an earlier stage.
            Some(&last) if !took_steps && last <= set.began => session.began + 1..=last,
            Some(&last) if !took_steps => set.began + 1..=last,
            _ => set.began + 1..=journal.mark(),
        };
        verdict.filmstrip = self.worker.equipment.filmstrip(steps, verdict.screenshot.as_deref());
        // By scenario and not by stage, so that errors from the loading of a new host's page count.
        let errors = journal.after(session.began, |entry| {
            entry.kind == Kind::Console
                && entry.data["level"] == "error"
                && entry.scenario == verdict.scenario
        });
        verdict.page_errors = page_errors(&errors);
    }

    /// Has the report mention each limit that a flood ran into.
    fn note_cuts(&mut self) {
        let journal = self.worker.journal();
        let since = std::mem::replace(&mut self.noted, journal.mark());
        let ours = |kind| matches!(kind, Kind::Console | Kind::Observation);
        for cut in journal.after(since, |entry| ours(entry.kind) && entry.data["cut"] == true) {
            (self.on_event)(Event::Note(cut.data["text"].as_str().unwrap_or_default().into()));
        }
    }

    async fn judge(
        &mut self,
        check: &Check,
        trial: LocalBoxFuture<'static, Outcome>,
        set: &mut Set,
    ) -> Verdict {
        let tried = match set.mishap.take() {
            Some(mishap) => Err(mishap),
            None => {
                let watch = Watch::begin(&set.stage);
                let (Ok(finding) | Err(finding)) = trial.await;
                watch.explain(&set.stage, &finding).await.map_or(Ok(finding), Err)
            }
        };
        let finding = tried.unwrap_or_else(|mishap| {
            // What the host seemed to lack may have been lost in the accident.
            self.facts = Rc::default();
            error(mishap)
        });
        let session = set.stage.session();
        if finding.status == Status::Error && (session.used.get() || !self.facts.is_hopeless()) {
            session.spent.set(true);
            self.worker.controls.clear();
        }
        let mut verdict = finding.into_verdict(check);
        let views = set.stage.views_found();
        let is_stale = views > 0 && set.picture.as_ref().is_none_or(|(pictured, _)| *pictured != views);
        if verdict.status >= Status::Inconclusive && session.used.get()
            || verdict.status == Status::Pass && is_stale
        {
            set.picture =
                session.screenshot(&self.worker.equipment, check.id).await.map(|path| (views, path));
        }
        if !matches!(verdict.status, Status::Skipped | Status::Unsupported) {
            verdict.screenshot = set.picture.as_ref().map(|(_, path)| path.clone());
        }
        verdict
    }

    async fn new_set(&mut self, scenario: &str) -> Result<Set> {
        if let Some(session) = self.session.clone().filter(|session| !session.spent.get()) {
            let Err(cause) = session.start_afresh().await else { return Ok(self.set_on(session, scenario)) };
            if let mishap @ Some(_) = mishap::breakdown(&session).await {
                return Ok(Set { mishap, ..self.set_on(session, scenario) });
            }
            // What one scenario left on the page must not become the next one's error.
            (self.on_event)(Event::Note(format!("restarted the host before {scenario}: {cause:#}")));
        }
        self.worker.journal().begin(scenario);
        let session = self.start_host().await?;
        Ok(self.set_on(session, scenario))
    }

    fn set_on(&self, session: Rc<Session>, scenario: &str) -> Set {
        memory::trim(self.worker.journal());
        let began = self.worker.journal().begin(scenario);
        let stage = Stage::new(session, self.facts.clone(), self.worker.controls.clone());
        Set { stage, began, picture: None, mishap: None }
    }

    async fn new_session(&mut self) -> Result<Session> {
        let equipment = &self.worker.equipment;
        // A host that is already running would lose its connections if its servers were replaced.
        let unending = self.session.take_if(|session| session.profile.is_already_running());
        if let Some(session) = unending.and_then(Rc::into_inner) {
            return session.resume(equipment).await;
        }
        self.stop_host().await;
        Session::start(self.host, equipment).await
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
        if self.worker.equipment.setup.keep_state {
            (self.on_event)(Event::Notice(session.where_state_is()));
        }
        (self.on_event)(Event::Started {
            browser: session.browser.as_ref().map(|browser| browser.describe()),
        });
        if let Err(cause) = session.set_up().await {
            let picture = session
                .screenshot(&self.worker.equipment, "setup")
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
            self.worker.equipment.clear_browser().await;
        }
        if let Some(session) = Rc::into_inner(session) {
            session.stop().await;
        }
        if !keeps_browser {
            self.worker.equipment.discard_browser().await;
        }
        self.worker.journal().forget();
    }
}
