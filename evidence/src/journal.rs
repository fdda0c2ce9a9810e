//! The one ordered record that every witness appends to, and that every check judges from.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Notify;

use crate::verdict::Status;

pub type Seq = u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    /// hostproof itself, acting as the user or taking a measurement.
    Harness,
    Model,
    Host,
    Server,
    View,
    /// The browser itself, calling a service of its maker. No page asked for that.
    Browser,
    Network,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A profile step, or a click in a view.
    Step,
    /// A request to the model, or its reply.
    Model,
    /// A raw MCP frame; `source` is `SERVER/CONNECTION`.
    Mcp,
    /// A message to or from a view; `source` is the view's boot id.
    Bridge,
    /// A view started.
    Boot,
    /// The browser raised a policy violation in a view.
    Violation,
    /// A request reached a canary; `data.url` is its URL.
    Canary,
    /// The guard refused a request to a name that is no canary.
    Refused,
    /// A console message or uncaught error; `data.text` is its text.
    Console,
    /// A probe's outcome, or something measured in the page.
    Observation,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: Seq,
    /// Milliseconds since the run began.
    pub at_ms: u64,
    pub scenario: String,
    pub kind: Kind,
    pub from: Party,
    pub to: Party,
    /// Which connection or view, where there can be several.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub source: String,
    /// One line for a diagram.
    pub summary: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub data: Value,
}

impl Entry {
    pub fn mentions(&self, text: &str) -> bool {
        crate::json::mentions(&self.data, text)
    }
}

/// The data of the `observation` that says how one step of an app's plan ended.
#[derive(Debug, Serialize, Deserialize)]
pub struct PlanStep {
    /// The test's verdict, as `app/plan[NAME]`.
    pub check: String,
    /// From 1.
    pub number: usize,
    pub did: String,
    pub status: Status,
    pub observed: String,
    /// The entry with which the step began.
    pub first: Option<Seq>,
}

type Sink = Box<dyn FnMut(&Entry) + Send>;

/// Numbers the entries of all of a run's jobs, and hands each to the sink in that order.
struct Ledger {
    started: Instant,
    last: Seq,
    sink: Sink,
}

#[derive(Default)]
struct Lane {
    scenario: String,
    entries: Vec<Arc<Entry>>,
}

/// One job's side of the record: it sees only what its own witnesses appended.
#[derive(Clone)]
pub struct Journal {
    ledger: Arc<Mutex<Ledger>>,
    lane: Arc<Mutex<Lane>>,
    appended: Arc<Notify>,
}

impl Journal {
    pub fn new(sink: impl FnMut(&Entry) + Send + 'static) -> Self {
        let ledger = Ledger { started: Instant::now(), last: 0, sink: Box::new(sink) };
        Self { ledger: Arc::new(Mutex::new(ledger)), lane: Arc::default(), appended: Arc::default() }
    }

    /// Numbers the entries to come on from `last`, which an earlier part of the run reached.
    pub fn go_on_from(&self, last: Seq) {
        lock(&self.ledger).last = last;
    }

    /// A journal for another job of the same run.
    pub fn lane(&self) -> Self {
        Self { ledger: self.ledger.clone(), lane: Arc::default(), appended: Arc::default() }
    }

    /// Names the scenario of the entries to come, and returns the number of the last one before it.
    pub fn begin(&self, scenario: &str) -> Seq {
        scenario.clone_into(&mut lock(&self.lane).scenario);
        self.mark()
    }

    /// Drops this job's entries from memory, once the host that they describe is gone.
    pub fn forget(&self) {
        self.keep_only(|_| false);
    }

    /// Drops from memory the entries of this job that are not `wanted`, which is asked oldest first.
    pub fn keep_only(&self, mut wanted: impl FnMut(&Entry) -> bool) {
        lock(&self.lane).entries.retain(|entry| wanted(entry));
    }

    /// The number of the latest entry. Whatever happens next has a greater one.
    pub fn mark(&self) -> Seq {
        lock(&self.ledger).last
    }

    pub fn append(
        &self,
        kind: Kind,
        (from, to): (Party, Party),
        source: &str,
        summary: impl Into<String>,
        data: Value,
    ) -> Arc<Entry> {
        let mut ledger = lock(&self.ledger);
        let mut lane = lock(&self.lane);
        ledger.last += 1;
        let entry = Arc::new(Entry {
            seq: ledger.last,
            at_ms: ledger.started.elapsed().as_millis() as u64,
            scenario: lane.scenario.clone(),
            kind,
            from,
            to,
            source: source.into(),
            summary: summary.into(),
            data,
        });
        (ledger.sink)(&entry);
        lane.entries.push(entry.clone());
        self.appended.notify_waiters();
        entry
    }

    /// The entries after `mark` that satisfy `wanted`, oldest first.
    pub fn after(&self, mark: Seq, wanted: impl Fn(&Entry) -> bool) -> Vec<Arc<Entry>> {
        let lane = lock(&self.lane);
        let first = lane.entries.partition_point(|entry| entry.seq <= mark);
        lane.entries[first..].iter().filter(|entry| wanted(entry)).cloned().collect()
    }

    /// Waits up to `limit` for the first entry after `mark` that satisfies `wanted`.
    pub async fn wait(
        &self,
        mark: Seq,
        limit: Duration,
        wanted: impl Fn(&Entry) -> bool,
    ) -> Option<Arc<Entry>> {
        let found = async {
            loop {
                let appended = self.appended.notified();
                if let Some(entry) = self.after(mark, &wanted).into_iter().next() {
                    return entry;
                }
                appended.await;
            }
        };
        tokio::time::timeout(limit, found).await.ok()
    }

    /// Waits up to `limit` for anything to be appended after `mark`.
    pub async fn changed(&self, mark: Seq, limit: Duration) {
        self.wait(mark, limit, |_| true).await;
    }
}

/// Locks a mutex whose contents stay valid even if a holder panicked.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
