//! Turns one check's trial into its verdict, with the pictures that go with it.

use futures::future::LocalBoxFuture;
use hostproof_evidence::check::Check;
use hostproof_evidence::finding::{Outcome, error};
use hostproof_evidence::journal::{Kind, Seq};
use hostproof_evidence::verdict::{Status, Verdict};

use super::breakdown::Watch;
use crate::profile::HostKind;
use crate::session::{Job, page_errors};
use crate::stage::{Memory, Stage};

/// Before this catalogue, a desktop host had no controls, resizing or witness of links, so its baseline may list any
/// check as skipped.
const DESKTOP_REVISED: u32 = 3;

/// A stage that is in use. Dropping it closes the stage.
pub(super) struct OpenStage {
    pub stage: Stage,
    /// The scenarios that have played on it, the current one last.
    scenarios: Vec<String>,
    /// The journal's last entry from before this stage.
    began: Seq,
    /// The latest screenshot, and how many views had been found by then.
    picture: Option<(usize, String)>,
    /// What broke before the first check could begin.
    breakdown: Option<String>,
}

impl Drop for OpenStage {
    fn drop(&mut self) {
        self.stage.close();
    }
}

impl OpenStage {
    pub fn new(stage: Stage, scenario: &str, began: Seq, breakdown: Option<String>) -> Self {
        Self { stage, scenarios: vec![scenario.into()], began, picture: None, breakdown }
    }

    pub fn begin_scenario(&mut self, name: &str) {
        self.stage.end_scenario();
        self.scenarios.push(name.into());
    }

    pub async fn judge(
        &mut self,
        check: &Check,
        trial: LocalBoxFuture<'static, Outcome>,
        job: &Job,
        memory: &Memory,
    ) -> Verdict {
        let began = self.stage.now();
        let tried = match self.breakdown.take() {
            Some(breakdown) => Err(breakdown),
            None => {
                let watch = Watch::begin(&self.stage);
                let (Ok(finding) | Err(finding)) = trial.await;
                watch.explain(&self.stage, &finding).await.map_or(Ok(finding), Err)
            }
        };
        let finding = tried.unwrap_or_else(|breakdown| {
            memory.knowledge.forget();
            error(breakdown)
        });
        if finding.status == Status::Error
            && (self.stage.session().used.get() || !memory.knowledge.is_hopeless())
        {
            self.stage.restart_host();
            memory.controls.clear();
        }
        let scenario = self.scenarios.last().cloned().unwrap_or_default();
        let mut verdict = Verdict { scenario, ..finding.into_verdict(check) };
        if self.stage.profile().kind == HostKind::Desktop {
            verdict.revised = verdict.revised.max(Some(DESKTOP_REVISED));
        }
        self.take_picture(&mut verdict, job).await;
        if verdict.status >= Status::Inconclusive {
            self.illustrate(&mut verdict, job, began);
        }
        verdict
    }

    /// Checks that pass on one view share its picture.
    async fn take_picture(&mut self, verdict: &mut Verdict, job: &Job) {
        let (session, views) = (self.stage.session(), self.stage.views_found());
        let is_stale = views > 0 && self.picture.as_ref().is_none_or(|(pictured, _)| *pictured != views);
        if verdict.status >= Status::Inconclusive && session.used.get()
            || verdict.status == Status::Pass && is_stale
        {
            self.picture = session.screenshot(job, &verdict.id).await.map(|path| (views, path));
        }
        if !matches!(verdict.status, Status::Skipped | Status::Unsupported) {
            verdict.screenshot = self.picture.as_ref().map(|(_, path)| path.clone());
        }
    }

    /// Adds the filmstrip and the page's errors of a check that began after the entry `began`.
    fn illustrate(&self, verdict: &mut Verdict, job: &Job, began: Seq) {
        let (journal, session) = (self.stage.journal(), self.stage.session());
        let took_steps = !journal.after(began, |entry| entry.kind == Kind::Step).is_empty();
        let steps = match verdict.evidence.last() {
            // It judged steps that an earlier check took, perhaps on an earlier stage.
            Some(&last) if !took_steps && last <= self.began => session.began + 1..=last,
            Some(&last) if !took_steps => self.began + 1..=last,
            _ => self.began + 1..=journal.mark(),
        };
        verdict.filmstrip = job.filmstrip(steps, verdict.screenshot.as_deref());
        // By scenario, so that errors from the loading of a new host's page count. The first scenario opened the view.
        let is_own =
            |scenario: &String| *scenario == verdict.scenario || Some(scenario) == self.scenarios.first();
        let errors = journal.after(session.began, |entry| {
            entry.kind == Kind::Console && entry.data["level"] == "error" && is_own(&entry.scenario)
        });
        verdict.page_errors = page_errors(&errors);
    }
}
