//! A diff as one page, with the old and the new evidence of each changed check side by side.

use std::collections::HashMap;

use anyhow::Result;
use minijinja::{Value, context};
use serde_json::json;

use super::diff::{Change, Diff, describe};
use crate::report::StoredRun;
use crate::report::template::{self, Exhibits};
use crate::verdict::Verdict;

/// One of the two runs.
struct Side<'a> {
    run: &'a StoredRun,
    verdicts: HashMap<String, &'a Verdict>,
    exhibits: Exhibits<'a>,
}

impl<'a> Side<'a> {
    fn of(run: &'a StoredRun, diff: &Diff) -> Result<Self> {
        let verdicts: HashMap<_, _> =
            run.report.checks.iter().map(|verdict| (verdict.key(), verdict)).collect();
        let changes = diff.sections().flat_map(|(_, changes)| changes);
        let changed = Vec::from_iter(changes.filter_map(|change| verdicts.get(&change.key).copied()));
        Ok(Self { run, exhibits: Exhibits::gather(&run.folder, &changed, &[])?, verdicts })
    }

    fn about(&self) -> Value {
        let report = &self.run.report;
        context! {
            name => &self.run.name,
            description => describe(report),
            settings => report.settings(),
            pins => Value::from_iter(report.pins()),
            hostproof => &report.run.hostproof,
            started => &report.run.started,
        }
    }

    fn check(&self, key: &str) -> Option<Value> {
        let verdict = self.verdicts.get(key)?;
        Some(context! {
            level => self.run.report.run.gate.level(verdict).to_string(),
            because => verdict.because.as_deref(),
            expected => &verdict.expected,
            ..self.exhibits.of(verdict)
        })
    }
}

impl Diff {
    /// `old` and `new` are the runs that this diff was made from. An error means that a journal cannot be read.
    pub fn html(&self, old: &StoredRun, new: &StoredRun) -> Result<String> {
        let (old, new) = (Side::of(old, self)?, Side::of(new, self)?);
        let show = |Change { key, upgrade, .. }: &Change| {
            context! { key, upgrade => upgrade.map(|it| it.to_string()), old => old.check(key), new => new.check(key) }
        };
        let sections = self.sections().map(|(kind, changes)| {
            context! { heading => kind.heading(), changes => Value::from_iter(changes.into_iter().map(show)) }
        });
        let (outcome, word) = match self.has_regression() {
            true => ("findings", "Worse"),
            false if !old.run.report.is_whole() || !new.run.report.is_whole() => ("broken", "Incomplete"),
            false if self.compared == 0 => ("broken", "Not comparable"),
            false => ("green", "No regression"),
        };
        let contents = context! {
            outcome,
            word,
            title => new.run.report.title(),
            conclusion => self.conclusion(),
            old => old.about(),
            new => new.about(),
            sections => Value::from_iter(sections),
            data => template::data(&json!({ "old": old.exhibits.data(), "new": new.exhibits.data() })),
        };
        template::render(&template::DIFF, contents)
    }
}
