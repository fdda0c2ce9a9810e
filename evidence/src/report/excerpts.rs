//! Picks from the journal the messages around each verdict's evidence, for the diagrams of the HTML pages.
//!
//! The journal is streamed and each picked entry is kept once, so the cost is linear and the page is bounded.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::journal_file::{Allowance, abridge};
use super::read::each_entry;
use crate::journal::{Entry, Party, PlanStep, Seq};
use crate::text;
use crate::verdict::{Status, Verdict};

/// How many entries are shown before and after each piece of evidence.
const AROUND: (usize, usize) = (5, 2);
const EVIDENCE_LIMIT: usize = 16;
/// A verdict that names no evidence shows how its scenario ended.
const LAST_ENTRIES: usize = 15;
const ERROR_LIMIT: usize = 1000;
const FOR_EVIDENCE: Allowance = Allowance { string: 2000, total: 6000 };
const FOR_CONTEXT: Allowance = Allowance { string: 300, total: 1500 };

#[derive(Default)]
pub(super) struct Excerpts {
    /// For each verdict's key, the entries of its diagram.
    pub rows: HashMap<String, BTreeSet<Seq>>,
    /// Each with its `place` in its scenario, from which a diagram knows how many it leaves out.
    pub entries: BTreeMap<Seq, Value>,
    /// For the key of each test of an app's plan, its steps.
    pub steps: HashMap<String, Vec<(Seq, PlanStep)>>,
    /// The text of each of the page's errors that a verdict names.
    pub errors: HashMap<Seq, String>,
}

#[derive(Deserialize)]
struct Heading {
    seq: Seq,
    scenario: String,
    from: Party,
    to: Party,
}

/// Each scenario's entries in order; jobs that run at once interleave theirs in the journal.
#[derive(Default)]
struct Index {
    scenarios: HashMap<String, usize>,
    threads: Vec<Vec<Seq>>,
    places: HashMap<Seq, (usize, usize)>,
    /// Whether hostproof wrote notes to itself, which is how the steps of a plan are recorded.
    has_notes: bool,
}

impl Index {
    fn add(&mut self, Heading { seq, scenario, from, to }: Heading) {
        self.has_notes |= (from, to) == (Party::Harness, Party::Harness);
        let number = *self.scenarios.entry(scenario).or_insert(self.threads.len());
        self.threads.resize_with(self.scenarios.len(), Vec::new);
        if let Some(thread) = self.threads.get_mut(number) {
            self.places.insert(seq, (number, thread.len()));
            thread.push(seq);
        }
    }

    fn around(&self, seq: Seq) -> Option<&[Seq]> {
        let &(number, place) = self.places.get(&seq)?;
        let thread = self.threads.get(number)?;
        thread.get(place.saturating_sub(AROUND.0)..thread.len().min(place + AROUND.1 + 1))
    }

    fn rows(&self, verdict: &Verdict) -> BTreeSet<Seq> {
        if verdict.evidence.is_empty() && !matches!(verdict.status, Status::Skipped | Status::Unsupported) {
            let thread = self.scenarios.get(&verdict.scenario).and_then(|number| self.threads.get(*number));
            return thread.into_iter().flatten().rev().take(LAST_ENTRIES).copied().collect();
        }
        let evidence = verdict.evidence.iter().take(EVIDENCE_LIMIT);
        evidence.filter_map(|seq| self.around(*seq)).flatten().copied().collect()
    }
}

pub(super) fn pick(folder: &Path, verdicts: &[&Verdict]) -> Result<Excerpts> {
    let (mut index, mut picked) = (Index::default(), Excerpts::default());
    each_entry(folder, |heading| index.add(heading))?;
    if index.has_notes {
        picked.steps = plan_steps(folder)?;
    }
    for verdict in verdicts {
        let steps = picked.steps.get(&verdict.key()).into_iter().flatten();
        let mut rows = index.rows(verdict);
        rows.extend(steps.filter_map(|(ending, step)| Some([step.first?, *ending])).flatten());
        picked.rows.insert(verdict.key(), rows);
    }
    let wanted: HashSet<_> = picked.rows.values().flatten().collect();
    let evidence: HashSet<_> = verdicts.iter().flat_map(|verdict| &verdict.evidence).collect();
    let errors: HashSet<_> = verdicts.iter().flat_map(|verdict| &verdict.page_errors).collect();
    each_entry(folder, |entry: Entry| {
        if errors.contains(&entry.seq) {
            let text = entry.data["text"].as_str().unwrap_or(&entry.summary);
            picked.errors.insert(entry.seq, text::cut(text, ERROR_LIMIT));
        }
        if wanted.contains(&entry.seq) {
            let allowance = if evidence.contains(&entry.seq) { FOR_EVIDENCE } else { FOR_CONTEXT };
            let shown = json!({
                "place": index.places.get(&entry.seq).map(|(_, place)| place),
                "at": entry.at_ms,
                "kind": entry.kind,
                "from": entry.from,
                "to": entry.to,
                "source": text::line(&entry.source),
                "summary": text::line(&entry.summary),
                "data": abridge(&entry.data, allowance, &str::to_owned),
            });
            picked.entries.insert(entry.seq, shown);
        }
    })?;
    Ok(picked)
}

fn plan_steps(folder: &Path) -> Result<HashMap<String, Vec<(Seq, PlanStep)>>> {
    let mut steps: HashMap<_, Vec<_>> = HashMap::new();
    each_entry(folder, |entry: Entry| {
        if (entry.from, entry.to) == (Party::Harness, Party::Harness)
            && let Ok(step) = PlanStep::deserialize(entry.data)
        {
            steps.entry(step.check.clone()).or_default().push((entry.seq, step));
        }
    })?;
    Ok(steps)
}
