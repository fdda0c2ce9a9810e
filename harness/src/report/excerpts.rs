//! Picks from the journal the messages around each verdict's evidence, for the diagrams of report.html.
//!
//! The journal is streamed twice and each picked entry is kept once, so the cost is linear and the page is bounded.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::journal_file::{Allowance, abridge};
use super::read::each_entry;
use crate::journal::{Entry, Seq};
use crate::text;
use crate::verdict::{Status, Verdict};

/// How many entries are shown before and after each piece of evidence.
const AROUND: (usize, usize) = (5, 2);
const EVIDENCE_LIMIT: usize = 16;
/// A verdict that names no evidence shows how its scenario ended.
const LAST_ENTRIES: usize = 15;
const FOR_EVIDENCE: Allowance = Allowance { string: 2000, total: 6000 };
const FOR_CONTEXT: Allowance = Allowance { string: 300, total: 1500 };

pub(super) struct Excerpts {
    /// For each verdict, the entries of its diagram.
    pub rows: Vec<BTreeSet<Seq>>,
    /// Each with its `place` in its scenario, from which a diagram knows how many it leaves out.
    pub entries: BTreeMap<Seq, Value>,
}

#[derive(Deserialize)]
struct Heading {
    seq: Seq,
    scenario: String,
}

/// Each scenario's entries in order; jobs that run at once interleave theirs in the journal.
#[derive(Default)]
struct Index {
    scenarios: HashMap<String, usize>,
    threads: Vec<Vec<Seq>>,
    places: HashMap<Seq, (usize, usize)>,
}

impl Index {
    fn add(&mut self, Heading { seq, scenario }: Heading) {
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

pub(super) fn pick(folder: &Path, verdicts: &[Verdict]) -> Result<Excerpts> {
    let mut index = Index::default();
    each_entry(folder, |heading| index.add(heading))?;
    let rows: Vec<_> = verdicts.iter().map(|verdict| index.rows(verdict)).collect();
    let wanted: HashSet<_> = rows.iter().flatten().collect();
    let evidence: HashSet<_> = verdicts.iter().flat_map(|verdict| &verdict.evidence).collect();
    let mut entries = BTreeMap::new();
    each_entry(folder, |entry: Entry| {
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
            entries.insert(entry.seq, shown);
        }
    })?;
    Ok(Excerpts { rows, entries })
}
