//! One load of the reference host's page: working it through the workbench, and recovering if it breaks.

use std::rc::Rc;
use std::time::{Duration, Instant};

use hostproof_evidence::finding::{Finding, Outcome, error};
use hostproof_evidence::journal::{Kind, Party, Seq};
use hostproof_evidence::verdict::Status;
use serde_json::{Value, json};

use super::plan::Conditions;
use super::session::AppSession;
use super::view_log::ViewLog;
use crate::browser::{Browser, BrowserError, Frame};
use crate::profile::Seconds;

const FROZEN: &str =
    "the view froze the page, as an endless loop does; if it is only slow, raise --time-scale";

pub(super) struct PageOptions<'a> {
    pub conditions: &'a Conditions,
    /// Whether tools that are not marked read-only may run.
    pub may_write: bool,
    pub theme: &'a str,
}

pub(super) struct Page<'a> {
    session: &'a AppSession<'a>,
    pub browser: Rc<Browser>,
    began: Seq,
    notifications_only: bool,
    /// How long a view's call may stay unanswered before it is taken for one that never ends.
    longest_call: Duration,
}

/// Loads a fresh page for `work`. If that ends in an error or a frozen page, the next page gets a new host and browser.
pub(super) async fn on_fresh_page<'a, T>(
    session: &'a AppSession<'a>,
    options: PageOptions<'_>,
    work: impl AsyncFnOnce(&Page<'a>) -> Outcome<T>,
) -> Outcome<T> {
    let host = session.host().await?;
    let load_and_work = async {
        // The last page's views must be gone before the relay's rules change.
        session.job.clear_browser().await;
        let PageOptions { conditions, may_write, theme } = options;
        let for_workbench = session.apply_conditions(conditions, may_write, json!({ "theme": theme }));
        work(&Page::load(session, &host.page_with(&for_workbench), conditions).await?).await
    };
    let outcome = tokio::select! {
        // What a view misses after the host has died is not the view's fault.
        biased;
        cause = host.breakdown() => Err(cause.into()),
        outcome = load_and_work => outcome,
    };
    match outcome {
        Err(finding) if finding.status == Status::Error => {
            session.discard_host_and_browser().await;
            Err(blame_view_for_freeze(session, finding))
        }
        other => other,
    }
}

/// The reference host is known to answer, so a page that has stopped answering is the view's failure.
fn blame_view_for_freeze(session: &AppSession, mut finding: Finding) -> Finding {
    let stuck = BrowserError::Stuck.to_string();
    if !finding.observed.contains(&stuck) {
        return finding;
    }
    (finding.status, finding.observed) = (Status::Fail, finding.observed.replace(&stuck, FROZEN));
    let (parties, summary) = ((Party::Harness, Party::Harness), "the page has stopped answering");
    finding.citing([&session.journal().append(Kind::Observation, parties, "", summary, Value::Null)])
}

impl<'a> Page<'a> {
    async fn load(session: &'a AppSession<'a>, address: &str, conditions: &Conditions) -> Outcome<Self> {
        let browser = session.browser().await?;
        let parties = (Party::Harness, Party::Host);
        let began =
            session.journal().append(Kind::Observation, parties, "", "loads the page", Value::Null).seq;
        browser.goto(address).await.map_err(|cause| match cause {
            // There is no view yet that could have frozen the page.
            BrowserError::Stuck => {
                error("the reference host's page did not load in time; raise --time-scale")
            }
            other => other.into(),
        })?;
        let latency = conditions.latency.map(Seconds::duration).unwrap_or_default();
        let longest_call = session.timing.reply.duration() + latency;
        let notifications_only = conditions.notifications_only == Some(true);
        Ok(Self { session, browser, began, notifications_only, longest_call })
    }

    /// Calls a method of `workbench.js`.
    pub async fn command(&self, method: &str, argument: Value) -> Result<Value, BrowserError> {
        let body = "return (await window.workbench)[args.method](args.argument);";
        self.browser.run(&Frame::top(), body, json!({ "method": method, "argument": argument })).await
    }

    /// Returns once the journal holds all that the views have done so far.
    pub async fn catch_up(&self) -> Outcome<()> {
        Ok(self.command("catchUp", self.session.timing.reply.0.into()).await.map(drop)?)
    }

    /// Returns once the journal holds what the page has recorded. It does not wait for the views.
    pub async fn flush(&self) -> Outcome<()> {
        Ok(self.command("catchUp", 0.into()).await.map(drop)?)
    }

    /// Starts a tool's view, with or without calling the tool. Returns the view's id.
    pub async fn start(&self, tool: &str, arguments: &Value, call: bool) -> Outcome<String> {
        let method = if call { "call" } else { "show" };
        let parties = (Party::Harness, Party::Host);
        self.session.journal().append(Kind::Step, parties, "", format!("{method} {tool}"), arguments.clone());
        let id = self.command(method, json!({ "tool": tool, "args": arguments })).await?;
        id.as_str().map(String::from).ok_or_else(|| error("the host did not say which view it opened"))
    }

    pub fn log(&self) -> ViewLog {
        let entries = self.session.journal().after(self.began, |entry| entry.kind != Kind::Console);
        let mut log = ViewLog::of(self.began, entries);
        log.withheld.clone_from(&self.session.relay.page_state().withheld);
        log
    }

    /// Waits up to `limit` for the log to satisfy `wanted`, and says whether it does.
    pub async fn until(&self, limit: Duration, wanted: impl Fn(&ViewLog) -> bool) -> bool {
        let (journal, started) = (self.session.journal(), Instant::now());
        loop {
            let mark = journal.mark();
            if wanted(&self.log()) {
                return true;
            }
            let Some(left) = limit.checked_sub(started.elapsed()) else { return false };
            journal.changed(mark, left).await;
        }
    }

    pub async fn await_handshake(&self, view: &str) {
        // The view's own time limit starts only once the server and the host have put it in its frame.
        let has_loaded = |log: &ViewLog| log.of_view(view).has_loaded();
        let is_over = |log: &ViewLog| log.of_view(view).is_past_handshake();
        self.until(self.session.timing.start.duration(), |log| has_loaded(log) || is_over(log)).await;
        self.until(self.session.timing.view.duration(), is_over).await;
    }

    /// Waits for the end of the call that a view belongs to. Returns false if the server hangs.
    pub async fn await_call_end(&self, view: &str) -> bool {
        let has_ended = |log: &ViewLog| {
            let own = log.of_view(view);
            own.result().is_some() || own.cancellation().is_some()
        };
        self.until(self.session.timing.start.duration(), has_ended).await
    }

    /// Lets the views finish what they have begun, and returns the journal's mark for the state that they reach.
    pub async fn settle(&self) -> Outcome<Seq> {
        let started = Instant::now();
        loop {
            self.catch_up().await?;
            let left = self.longest_call.saturating_sub(started.elapsed());
            self.until(left, |log| !log.awaits_answer(self.notifications_only)).await;
            tokio::time::sleep(self.session.timing.quiet.duration()).await;
            self.catch_up().await?;
            // A view that polls never falls silent.
            if !self.log().awaits_answer(self.notifications_only) || started.elapsed() > self.longest_call {
                return Ok(self.session.journal().mark());
            }
        }
    }

    /// The same, but a view that shows nothing gets more time.
    pub async fn settle_painted(&self) -> Outcome<Seq> {
        let mark = self.settle().await?;
        if self.log().is_painted_at(mark) {
            return Ok(mark);
        }
        self.until(self.session.timing.reply.duration(), |log| log.is_painted_at(Seq::MAX)).await;
        self.settle().await
    }

    pub async fn screenshot(&self, name: &str) -> Option<String> {
        let folder = self.session.job.setup.folder.as_ref()?;
        folder.save_screenshot(name, &self.browser.screenshot().await.ok()?).ok()
    }
}
