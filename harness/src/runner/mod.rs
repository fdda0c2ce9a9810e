//! Plays scenarios on a host, one check after another, and starts the host anew whenever one leaves it unfit.

pub mod custom;
pub mod negative;

use std::rc::Rc;

use anyhow::{Result, anyhow};
use futures::future::LocalBoxFuture;

use self::negative::Cut;
use crate::check::Check;
use crate::finding::{Outcome, error};
use crate::journal::Journal;
use crate::scenario::Scenario;
use crate::session::{Equipment, Session};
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
}

impl Worker {
    pub async fn new(setup: Setup) -> Result<Self> {
        Ok(Self { equipment: Equipment::new(setup).await?, controls: Rc::default() })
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

    pub async fn finish(self) {
        self.equipment.quit().await;
    }

    fn performance<'a>(
        &'a self,
        host: &'a Host,
        cut: Option<&'a Cut>,
        on_event: &'a dyn Fn(Event),
    ) -> Performance<'a> {
        Performance { worker: self, host, cut, on_event, facts: Rc::default(), session: None, starts: 0 }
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
}

/// A stage in use, and its latest picture.
struct Set {
    stage: Stage,
    picture: Option<(usize, String)>,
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
                None => Set { stage: self.new_stage(scenario.name).await?, picture: None },
            };
            let verdict = self.judge(check, judge(set.stage.clone()), &mut set).await;
            (self.on_event)(Event::Verdict(Box::new(Verdict { scenario: scenario.name.into(), ..verdict })));
            if set.stage.session().spent.get() {
                set.stage.strike();
            } else {
                current = Some(set);
            }
        }
        current.into_iter().for_each(|set| set.stage.strike());
        Ok(())
    }

    async fn judge(&self, check: &Check, trial: LocalBoxFuture<'static, Outcome>, set: &mut Set) -> Verdict {
        let (Ok(mut finding) | Err(mut finding)) = trial.await;
        let session = set.stage.session();
        // Whatever was missed while the host lay dead says nothing of its conformance.
        if let Some(crash) = session.crash() {
            finding = error(crash);
        }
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
            set.picture = self.screenshot(session, check.id).await.map(|path| (views, path));
        }
        if !matches!(verdict.status, Status::Skipped | Status::Unsupported) {
            verdict.screenshot = set.picture.as_ref().map(|(_, path)| path.clone());
        }
        verdict
    }

    async fn screenshot(&self, session: &Session, name: &str) -> Option<String> {
        let folder = self.worker.equipment.setup.folder.as_ref()?;
        let png = session.browser.as_ref()?.screenshot().await.ok()?;
        folder.save_screenshot(&name.replace('/', "-"), &png).ok()
    }

    async fn new_stage(&mut self, scenario: &str) -> Result<Stage> {
        if let Some(session) = self.session.clone().filter(|session| !session.spent.get()) {
            match session.start_afresh().await {
                Ok(()) => return Ok(self.stage_on(session, scenario)),
                // What one scenario left on the page must not become the next one's error.
                Err(cause) => {
                    (self.on_event)(Event::Note(format!("restarted the host before {scenario}: {cause:#}")))
                }
            }
        }
        self.stop_host().await;
        self.worker.journal().begin(scenario);
        let session = self.start_host().await?;
        Ok(self.stage_on(session, scenario))
    }

    fn stage_on(&self, session: Rc<Session>, scenario: &str) -> Stage {
        self.worker.journal().begin(scenario);
        Stage::new(session, self.facts.clone(), self.worker.controls.clone())
    }

    async fn start_host(&mut self) -> Result<Rc<Session>> {
        let session = Rc::new(Session::start(self.host, &self.worker.equipment).await?);
        self.session = Some(session.clone());
        self.starts += 1;
        if self.starts == 1 && session.profile.processes.is_empty() && !session.profile.ports.is_empty() {
            (self.on_event)(Event::Notice(session.witnesses.directions()));
        }
        if self.worker.equipment.setup.keep_state {
            (self.on_event)(Event::Notice(format!(
                "The host's state is kept in {}",
                session.sandbox.root().display()
            )));
        }
        (self.on_event)(Event::Started {
            browser: session.browser.as_ref().map(|browser| browser.describe()),
        });
        if let Err(cause) = session.set_up().await {
            let picture =
                self.screenshot(&session, "setup").await.map(|path| format!("\nThe page is in {path}"));
            let cause = session.crash().unwrap_or_else(|| format!("{cause:#}"));
            return Err(anyhow!("{cause}{}", picture.unwrap_or_default()));
        }
        if let Some(cut) = self.cut {
            cut.apply(&session).await?;
        }
        Ok(session)
    }

    async fn stop_host(&mut self) {
        let Some(session) = self.session.take() else { return };
        self.worker.equipment.clear_browser().await;
        if let Some(session) = Rc::into_inner(session) {
            session.stop().await;
        }
        self.worker.journal().forget();
    }
}
