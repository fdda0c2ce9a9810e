//! The work of judging a host. Every call from the scheduler and the selftest to the runner is in this file.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use anyhow::Result;
use hostproof_evidence::report::Report;

use super::{Work, in_jobs};
use crate::planner::plan;
use crate::runner::{Event, Host, Setup, Worker, negative};
use crate::scenario::Scenario;

/// With fewer scenarios than this, starting another host and browser costs more than it saves.
const SCENARIOS_FOR_A_JOB: usize = 6;

pub struct HostChecks<'a> {
    pub host: &'a Host,
    pub scenarios: &'a [Scenario],
    pub setup: Setup,
    /// How many hosts to run at once. Without it, the profile and the machine decide.
    pub jobs: Option<usize>,
    /// Whether to wait for Enter once a host that is already running can be configured.
    pub waits: bool,
    /// Workers that are kept from one run to the next, with their browsers. Without it, each ends with its round.
    pub spare: Option<&'a RefCell<Vec<Worker>>>,
    /// For the negative control: the one check that must fail when the view's callback is cut.
    pub negative_target: Option<&'static str>,
    /// How often a request ran into that cut. It starts empty.
    pub cut_hits: Cell<Option<u64>>,
}

impl Work for HostChecks<'_> {
    fn keys(&self) -> Vec<String> {
        self.scenarios.iter().flat_map(Scenario::checks).map(|check| check.id.into()).collect()
    }

    async fn play_round(&self, round: u16, on_event: &dyn Fn(Event)) -> Result<()> {
        if self.negative_target.is_some() {
            return self.play_with_callback_cut(on_event).await;
        }
        let (batches, knowledge) = (plan(self.scenarios, &self.host.loaded.profile), Rc::default());
        in_jobs(&batches, self.job_count(), async |queue| {
            let worker = match self.spare.and_then(|spare| spare.borrow_mut().pop()) {
                Some(worker) => worker,
                None => {
                    Worker::new(Setup { journal: self.setup.journal.lane(), ..self.setup.clone() }).await?
                }
            };
            let worker = worker.waiting(self.waits && round == 1);
            let played = worker.run(self.host, &knowledge, queue, on_event).await;
            match self.spare {
                Some(spare) => spare.borrow_mut().push(worker),
                None => worker.finish().await,
            }
            played
        })
        .await
    }

    fn conclude(&self, report: &mut Report) {
        let control = self.negative_target.zip(self.cut_hits.get());
        report.run.negative = control.map(|(target, hits)| negative::judge(&report.checks, target, hits));
    }
}

impl HostChecks<'_> {
    async fn play_with_callback_cut(&self, on_event: &dyn Fn(Event)) -> Result<()> {
        let worker = Worker::new(self.setup.clone()).await?.waiting(self.waits);
        let hits =
            worker.run_cut(self.host, &plan(self.scenarios, &self.host.loaded.profile), on_event).await;
        worker.finish().await;
        self.cut_hits.set(Some(hits?));
        Ok(())
    }

    fn job_count(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let worthwhile = self.scenarios.len().div_ceil(SCENARIOS_FOR_A_JOB);
        self.jobs.unwrap_or(self.host.loaded.profile.jobs.min(2 * cores).min(worthwhile))
    }
}

/// Plays all of `scenarios` in one job, on a worker that goes on to other hosts afterwards.
pub(crate) async fn play_alone(
    worker: &Worker,
    host: &Host,
    scenarios: &[Scenario],
    on_event: &dyn Fn(Event),
) -> Result<()> {
    worker.run(host, &Rc::default(), &plan(scenarios, &host.loaded.profile), on_event).await
}
