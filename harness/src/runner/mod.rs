//! Plays scenarios on a host, one check after another, and starts the host again whenever one leaves it unfit.

mod breakdown;
pub mod custom;
mod host_run;
mod judging;
mod memory;
pub mod negative;
mod pause;

use std::rc::Rc;

use anyhow::Result;
use hostproof_evidence::verdict::Verdict;

use self::host_run::HostRun;
use self::negative::Cut;
use crate::planner::Batch;
use crate::session::Job;
pub use crate::session::{Host, Setup};
use crate::stage::{Knowledge, Memory, Memos};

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

/// Plays scenarios in one job, which keeps its guard and its browser from one host to the next.
pub struct Worker {
    job: Job,
    controls: Rc<Memos>,
    waits: bool,
}

impl Worker {
    pub async fn new(setup: Setup) -> Result<Self> {
        Ok(Self { job: Job::new(setup).await?, controls: Rc::default(), waits: false })
    }

    /// Whether to wait for Enter once a host that is already running can be configured.
    pub fn waiting(self, waits: bool) -> Self {
        Self { waits, ..self }
    }

    pub(crate) fn job(&self) -> &Job {
        &self.job
    }

    /// Plays batches until `queue` is empty. An error means that the host or the browser could not be started.
    /// The jobs that play on one host share their `knowledge` of it.
    pub async fn run<'a>(
        &self,
        host: &Host,
        knowledge: &Rc<Knowledge>,
        queue: impl IntoIterator<Item = &'a Batch>,
        on_event: &dyn Fn(Event),
    ) -> Result<()> {
        HostRun::new(self, host, self.memory(knowledge.clone()), None, on_event).play_all(queue).await
    }

    /// The same with the view's callback cut. Returns how often a request ran into the cut.
    pub async fn run_cut(&self, host: &Host, batches: &[Batch], on_event: &dyn Fn(Event)) -> Result<u64> {
        let cut = Cut::default();
        HostRun::new(self, host, self.memory(Rc::default()), Some(&cut), on_event).play_all(batches).await?;
        Ok(cut.hits())
    }

    pub async fn finish(self) {
        self.job.quit().await;
    }

    fn memory(&self, knowledge: Rc<Knowledge>) -> Memory {
        Memory { knowledge, controls: self.controls.clone(), ..Memory::default() }
    }
}
