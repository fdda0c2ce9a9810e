//! Plays the selected scenarios, in as many rounds and jobs as were asked for, and gathers their verdicts.

use std::cell::RefCell;

use anyhow::{Result, anyhow};
use hostproof_harness::compare::fold_repeats;
use hostproof_harness::report::{Report, Terminal};
use hostproof_harness::runner::{Event, Host, Setup, Worker, negative};
use hostproof_harness::scenario::Scenario;
use hostproof_harness::verdict::{Verdict, count_sightings};
use hostproof_scenarios::NEGATIVE_TARGET;

use super::{Args, selection};
use crate::signals::interruption;

/// Fewer do not repay the start of another host and browser.
const SCENARIOS_FOR_A_JOB: usize = 6;

pub struct Play<'a> {
    pub args: &'a Args,
    pub host: &'a Host,
    pub scenarios: &'a [Scenario],
    pub setup: Setup,
    pub terminal: &'a Terminal,
}

/// What has been learned so far. It outlives a play that is cut short.
#[derive(Default)]
struct Record {
    rounds: Vec<Vec<Verdict>>,
    browser: Option<String>,
    notes: Vec<String>,
    /// How often the negative control's cut was hit.
    hits: Option<u64>,
}

impl Play<'_> {
    /// Puts into `report` all that was learned, however the play ends. Returns the signal that ended it, if one did.
    pub async fn fill(&self, report: &mut Report) -> Option<u8> {
        let record = RefCell::new(Record::default());
        let (played, stopped_by) = tokio::select! {
            biased;
            number = interruption() => (Err(anyhow!("interrupted by signal {number}")), Some(number)),
            played = self.rounds(&record) => (played, None),
        };
        let Record { mut rounds, browser, notes, hits } = record.into_inner();
        let order = selection::ids(self.scenarios);
        for round in &mut rounds {
            // Jobs finish in any order.
            round.sort_by_key(|verdict| order.iter().position(|id| *id == verdict.id));
            self.count_sightings(round);
        }
        let (checks, repeat) = fold_repeats(&rounds);
        report.complete = played.is_ok();
        report.run.broken = played.err().map(|cause| format!("{cause:#}"));
        report.run.browser = browser.unwrap_or_default();
        report.run.notes.extend(notes);
        report.run.negative = hits.map(|hits| negative::judge(&checks, NEGATIVE_TARGET, hits));
        report.run.repeat = (self.args.repeat > 1).then_some(repeat);
        let unreached = order.iter().filter(|id| !checks.iter().any(|verdict| verdict.id == **id));
        report.run.unreached = unreached.map(ToString::to_string).collect();
        report.checks = checks;
        stopped_by
    }

    /// Shows again each verdict that a later check's views have changed.
    fn count_sightings(&self, round: &mut [Verdict]) {
        let changed = count_sightings(round);
        for verdict in round.iter().filter(|verdict| changed.contains(&verdict.id)) {
            self.terminal.verdict(verdict);
        }
    }

    async fn rounds(&self, record: &RefCell<Record>) -> Result<()> {
        let on_event = |event| self.take(event, &mut record.borrow_mut());
        for round in 1..=self.args.repeat {
            if self.args.repeat > 1 {
                self.terminal.say(&format!("Round {round} of {}", self.args.repeat));
            }
            record.borrow_mut().rounds.push(Vec::new());
            if self.args.negative {
                let hits = self.with_callback_cut(&on_event).await?;
                record.borrow_mut().hits = Some(hits);
            } else {
                self.in_jobs(self.args.host.wait && round == 1, &on_event).await?;
            }
        }
        Ok(())
    }

    async fn with_callback_cut(&self, on_event: &dyn Fn(Event)) -> Result<u64> {
        let worker = Worker::new(self.setup.clone()).await?.waiting(self.args.host.wait);
        let hits = worker.run_cut(self.host, self.scenarios, on_event).await;
        worker.finish().await;
        hits
    }

    async fn in_jobs(&self, waits: bool, on_event: &dyn Fn(Event)) -> Result<()> {
        let queue = RefCell::new(self.scenarios.iter());
        let job = async |_| {
            let worker = Worker::new(Setup { journal: self.setup.journal.lane(), ..self.setup.clone() })
                .await?
                .waiting(waits);
            let played =
                worker.run(self.host, std::iter::from_fn(|| queue.borrow_mut().next()), on_event).await;
            worker.finish().await;
            played
        };
        futures::future::try_join_all((0..self.jobs()).map(job)).await.map(drop)
    }

    fn jobs(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let worthwhile = self.scenarios.len().div_ceil(SCENARIOS_FOR_A_JOB);
        self.args.jobs.map_or(self.host.loaded.profile.jobs.min(2 * cores).min(worthwhile), usize::from)
    }

    fn take(&self, event: Event, record: &mut Record) {
        match event {
            Event::Started { browser } => record.browser = browser,
            Event::Scenario(name) => self.terminal.scenario(name),
            Event::Notice(text) => self.terminal.say(&text),
            Event::Note(text) if record.notes.contains(&text) => {}
            Event::Note(text) => record.notes.push(text),
            Event::Verdict(verdict) => {
                self.terminal.verdict(&verdict);
                if let Some(round) = record.rounds.last_mut() {
                    round.push(*verdict);
                }
            }
        }
    }
}
