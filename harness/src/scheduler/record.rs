//! What a run has learned so far. It is kept apart from the jobs, so that it outlives an interruption.

use std::collections::{HashMap, HashSet};

use hostproof_evidence::compare::fold_repeats;
use hostproof_evidence::report::Report;
use hostproof_evidence::verdict::{Verdict, count_sightings};

use crate::runner::Event;

/// What to show while a run goes on.
pub enum Progress<'a> {
    /// One of several rounds begins.
    Round {
        number: u16,
        of: u16,
    },
    Scenario(&'a str),
    Notice(&'a str),
    /// A verdict comes a second time if the views of a later check have changed it.
    Verdict(&'a Verdict),
}

pub(super) struct Record<'a> {
    planned_rounds: u16,
    on_progress: &'a dyn Fn(Progress),
    rounds: Vec<Vec<Verdict>>,
    browser: Option<String>,
    notes: Vec<String>,
}

impl<'a> Record<'a> {
    pub fn new(planned_rounds: u16, on_progress: &'a dyn Fn(Progress)) -> Self {
        Self { planned_rounds, on_progress, rounds: Vec::new(), browser: None, notes: Vec::new() }
    }

    pub fn begin_round(&mut self, number: u16) {
        if self.planned_rounds > 1 {
            (self.on_progress)(Progress::Round { number, of: self.planned_rounds });
        }
        self.rounds.push(Vec::new());
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Started { browser } => self.browser = browser,
            Event::Scenario(name) => (self.on_progress)(Progress::Scenario(name)),
            Event::Notice(text) => (self.on_progress)(Progress::Notice(&text)),
            Event::Note(text) if self.notes.contains(&text) => {}
            Event::Note(text) => self.notes.push(text),
            Event::Verdict(verdict) => {
                (self.on_progress)(Progress::Verdict(&verdict));
                if let Some(round) = self.rounds.last_mut() {
                    round.push(*verdict);
                }
            }
        }
    }

    /// `keys` name every verdict that was to come, in order.
    pub fn write_into(mut self, report: &mut Report, mut keys: Vec<String>) {
        let places: HashMap<&String, usize> = keys.iter().zip(0..).collect();
        for round in &mut self.rounds {
            // Jobs finish in any order.
            round.sort_by_cached_key(|verdict| places.get(&verdict.key()).copied());
            let changed = count_sightings(round);
            for verdict in round.iter().filter(|verdict| changed.contains(&verdict.id)) {
                (self.on_progress)(Progress::Verdict(verdict));
            }
        }
        if self.planned_rounds > 1 {
            let (worst, repeat) = fold_repeats(&self.rounds);
            (report.checks, report.run.repeat) = (worst, Some(repeat));
        } else {
            report.checks = self.rounds.pop().unwrap_or_default();
        }
        let reached: HashSet<String> = report.checks.iter().map(Verdict::key).collect();
        keys.retain(|key| !reached.contains(key));
        report.run.unreached = keys;
        report.run.browser = self.browser.unwrap_or_default();
        report.run.notes.extend(self.notes);
    }
}
