//! Plays the work of a run in as many rounds as were asked for, and fills the run's report.
//!
//! The scheduler does not know what is under test. [`HostChecks`] is the work of `hostproof run`, and
//! `app::AppChecks` is that of `hostproof app`.

mod host;
mod jobs;
mod record;
mod shard;

use std::cell::RefCell;

use anyhow::Result;
use hostproof_evidence::report::Report;

pub use self::host::HostChecks;
pub(crate) use self::host::play_alone;
pub(crate) use self::jobs::{Queue, in_jobs};
pub use self::record::Progress;
use self::record::Record;
pub use self::shard::Part;
use crate::runner::Event;

/// The selected checks of one run, and the means to play them.
pub trait Work {
    /// The key of each verdict that a round gives, in the order of the report.
    fn keys(&self) -> Vec<String>;

    /// Plays everything once. Rounds count from 1. An error means that the run cannot go on.
    fn play_round(&self, round: u16, on_event: &dyn Fn(Event)) -> impl Future<Output = Result<()>>;

    /// Adds to a report that has its verdicts whatever only this kind of work knows.
    fn conclude(&self, _report: &mut Report) {}
}

/// Why a run ended early.
pub enum Stop {
    Signal(u8),
    Error(anyhow::Error),
}

impl Stop {
    pub fn cause(&self) -> String {
        match self {
            Self::Signal(number) => format!("interrupted by signal {number}"),
            Self::Error(error) => format!("{error:#}"),
        }
    }
}

/// Drops `work` as soon as `interruption` gives the number of a signal.
pub async fn unless_interrupted<T>(
    interruption: impl Future<Output = u8>,
    work: impl Future<Output = Result<T>>,
) -> Result<T, Stop> {
    tokio::select! {
        biased;
        number = interruption => Err(Stop::Signal(number)),
        done = work => done.map_err(Stop::Error),
    }
}

pub struct Scheduler<'a> {
    pub rounds: u16,
    pub on_progress: &'a dyn Fn(Progress),
}

impl Scheduler<'_> {
    /// Plays `work`, and puts into `report` all that was learned, even if the run ends early.
    pub async fn fill(
        &self,
        report: &mut Report,
        work: &impl Work,
        interruption: impl Future<Output = u8>,
    ) -> Result<(), Stop> {
        let record = RefCell::new(Record::new(self.rounds, self.on_progress));
        let played = unless_interrupted(interruption, async {
            for round in 1..=self.rounds {
                record.borrow_mut().begin_round(round);
                work.play_round(round, &|event| record.borrow_mut().take(event)).await?;
            }
            Ok(())
        })
        .await;
        record.into_inner().write_into(report, work.keys());
        report.complete = played.is_ok();
        report.run.broken = played.as_ref().err().map(Stop::cause);
        work.conclude(report);
        played
    }
}
