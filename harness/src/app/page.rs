//! One fresh page of a host: showing views there, waiting for them, and recovering if it breaks.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use hostproof_evidence::finding::{Finding, Outcome, error};
use hostproof_evidence::journal::{Kind, Party, Seq};
use hostproof_evidence::verdict::Status;
use serde_json::Value;

use super::driver::{ByProfile, ByWorkbench, Driver, Opening};
use super::plan::Conditions;
use super::reference_host::Design;
use super::server::Resource;
use super::session::AppSession;
use super::sight::Look;
use super::view_log::ViewLog;
use super::witness;
use crate::browser::{Browser, BrowserError};
use crate::profile::Seconds;
use crate::session::Host;

const FROZEN: &str =
    "the view froze the page, as an endless loop does; if it is only slow, raise --time-scale";
const POLL_INTERVAL: Duration = Duration::from_millis(60);

pub(super) struct PageOptions<'a> {
    pub conditions: &'a Conditions,
    /// Whether tools that are not marked read-only may run.
    pub may_write: bool,
    /// Further options of `workbench.js`.
    pub for_workbench: Value,
    pub design: Design,
}

pub(super) struct Page<'a> {
    pub session: &'a AppSession<'a>,
    pub browser: Rc<Browser>,
    pub driver: Box<dyn Driver>,
    began: Seq,
    notifications_only: bool,
    /// How long a view's call may stay unanswered before it is taken for one that never ends.
    longest_call: Duration,
    /// How far the console has been searched for the reports of a view's own frames and workers.
    console_read: Cell<Seq>,
    latest_view: RefCell<String>,
    resources: RefCell<Vec<Rc<Resource>>>,
    shown: RefCell<String>,
}

/// Opens a fresh page for `work`. If that ends in an error or a frozen page, the next page gets a new host and browser.
pub(super) async fn on_fresh_page<'a, T>(
    session: &'a AppSession<'a>,
    options: PageOptions<'_>,
    work: impl AsyncFnOnce(&Page<'a>) -> Outcome<T>,
) -> Outcome<T> {
    let work = async |page: Page<'a>| {
        let outcome = work(&page).await;
        session.last_log.replace(Some(page.log()));
        outcome
    };
    session.last_log.take();
    let outcome = match &session.options.host {
        None => in_reference_host(session, options, work).await,
        Some(host) => in_chosen_host(session, host, options, work).await,
    };
    if outcome.as_ref().is_err_and(|finding| finding.status == Status::Error) {
        session.discard_host_and_browser().await;
    }
    outcome.map_err(|finding| blame_view_for_freeze(session, finding))
}

async fn in_reference_host<'a, T>(
    session: &'a AppSession<'a>,
    PageOptions { conditions, may_write, for_workbench, design }: PageOptions<'_>,
    work: impl AsyncFnOnce(Page<'a>) -> Outcome<T>,
) -> Outcome<T> {
    // The last page's views must be gone before the relay's rules change.
    session.job.clear_browser().await;
    let host = session.host(design).await?;
    let load_and_work = async {
        let address = host.page_with(&session.apply_conditions(conditions, may_write, for_workbench));
        let (browser, began) = (session.browser().await?, begin(session, "loads the page"));
        let driver = ByWorkbench::load(browser.clone(), &address, session.timing.step.duration()).await?;
        work(Page::new(session, browser, Box::new(driver), began, conditions)).await
    };
    tokio::select! {
        // What a view misses after the host has died is not the view's fault.
        biased;
        cause = host.breakdown() => Err(cause.into()),
        outcome = load_and_work => outcome,
    }
}

async fn in_chosen_host<'a, T>(
    session: &'a AppSession<'a>,
    host: &Host,
    PageOptions { conditions, may_write, for_workbench, .. }: PageOptions<'_>,
    work: impl AsyncFnOnce(Page<'a>) -> Outcome<T>,
) -> Outcome<T> {
    let (running, browser) = session.chosen_host(host).await?;
    let driver = ByProfile::begin(running.clone(), browser.clone(), session.relay.clone()).await?;
    session.apply_conditions(conditions, may_write, for_workbench);
    let began = begin(session, "starts a conversation");
    let outcome = work(Page::new(session, browser, Box::new(driver), began, conditions)).await;
    running.crash().map_or(outcome, |cause| Err(error(cause)))
}

fn begin(session: &AppSession, summary: &str) -> Seq {
    session.journal().append(Kind::Observation, (Party::Harness, Party::Host), "", summary, Value::Null).seq
}

/// The reference host is known to answer, so a page of it that has stopped answering is the view's failure.
fn blame_view_for_freeze(session: &AppSession, mut finding: Finding) -> Finding {
    let stuck = BrowserError::Stuck.to_string();
    if finding.status != Status::Error || !finding.observed.contains(&stuck) || session.options.host.is_some()
    {
        return finding;
    }
    (finding.status, finding.observed) = (Status::Fail, finding.observed.replace(&stuck, FROZEN));
    let (parties, summary) = ((Party::Harness, Party::Harness), "the page has stopped answering");
    finding.citing([&session.journal().append(Kind::Observation, parties, "", summary, Value::Null)])
}

impl<'a> Page<'a> {
    fn new(
        session: &'a AppSession<'a>,
        browser: Rc<Browser>,
        driver: Box<dyn Driver>,
        began: Seq,
        conditions: &Conditions,
    ) -> Self {
        let latency = conditions.latency.map(Seconds::duration).unwrap_or_default();
        Self {
            session,
            browser,
            driver,
            began,
            notifications_only: conditions.notifications_only == Some(true),
            longest_call: session.timing.reply.duration() + latency,
            console_read: began.into(),
            latest_view: RefCell::default(),
            resources: RefCell::default(),
            shown: RefCell::default(),
        }
    }

    /// Returns once the journal holds all that the views have done so far.
    pub async fn catch_up(&self) -> Outcome<()> {
        self.driver.catch_up(self.session.timing.reply.duration()).await?;
        self.adopt_inner_reports();
        Ok(())
    }

    /// Returns once the journal holds what the page has recorded. It does not wait for the views.
    pub async fn flush(&self) -> Outcome<()> {
        self.driver.catch_up(Duration::ZERO).await
    }

    /// Counts against the view what went wrong in its own frames and workers.
    fn adopt_inner_reports(&self) {
        let (journal, Some(view_depth)) = (self.session.journal(), self.driver.view_depth()) else { return };
        for entry in journal.after(self.console_read.get(), |entry| entry.kind == Kind::Console) {
            self.console_read.set(entry.seq);
            if let Some((report, depth)) = witness::inner_report(&entry)
                && depth.is_none_or(|depth| depth > view_depth as u64)
            {
                witness::record(journal, &self.latest_view.borrow(), report);
            }
        }
    }

    /// Starts a tool's view, and returns the view's id.
    pub async fn start(&self, tool: &str, arguments: &Value, opening: Opening) -> Outcome<String> {
        let session = self.session;
        let listed = session.tools.iter().find(|listed| listed.name() == tool && listed.has_view());
        if let Some(listed) = listed.filter(|_| self.driver.is_polled()) {
            let resource = Resource::read(&session.connection, listed).await;
            self.resources.borrow_mut().extend(resource.map(Rc::new));
        }
        let summary = format!("{} {tool}", if opening == Opening::Call { "call" } else { "show" });
        session.journal().append(Kind::Step, (Party::Harness, Party::Host), "", summary, arguments.clone());
        let view = self.driver.start(tool, arguments, opening).await?;
        self.latest_view.replace(view.clone());
        Ok(view)
    }

    pub fn latest_view(&self) -> String {
        self.latest_view.borrow().clone()
    }

    pub fn log(&self) -> ViewLog {
        let entries = self.session.journal().after(self.began, |entry| entry.kind != Kind::Console);
        let mut log = ViewLog::of(self.began, entries);
        log.withheld.clone_from(&self.session.relay.page_state().withheld);
        (log.shown, log.resources) = (self.shown.borrow().clone(), self.resources.borrow().clone());
        log
    }

    /// Waits up to `limit` for the log to satisfy `wanted`, and says whether it does.
    pub async fn until(&self, limit: Duration, wanted: impl Fn(&ViewLog) -> bool) -> Outcome<bool> {
        let (journal, started) = (self.session.journal(), Instant::now());
        loop {
            if self.driver.is_polled() {
                self.catch_up().await?;
            }
            let mark = journal.mark();
            if wanted(&self.log()) {
                return Ok(true);
            }
            let Some(left) = limit.checked_sub(started.elapsed()) else { return Ok(false) };
            journal.changed(mark, if self.driver.is_polled() { left.min(POLL_INTERVAL) } else { left }).await;
        }
    }

    pub async fn await_handshake(&self, view: &str, opening: Opening) -> Outcome<()> {
        // The view's own time limit starts only once the server and the host have put it in its frame.
        let is_over = |log: &ViewLog| log.of_view(view).is_past_handshake();
        let is_due = |log: &ViewLog| {
            let own = log.of_view(view);
            let has_all = opening != Opening::Call || own.result().is_some() || own.cancellation().is_some();
            own.has_loaded() || self.driver.is_polled() && has_all
        };
        self.until(self.session.timing.start.duration(), |log| is_due(log) || is_over(log)).await?;
        self.until(self.session.timing.view.duration(), is_over).await.map(drop)
    }

    /// Waits for the end of the call that a view belongs to. Returns false if the server hangs.
    pub async fn await_call_end(&self, view: &str) -> Outcome<bool> {
        let has_ended = |log: &ViewLog| {
            let own = log.of_view(view);
            own.result().is_some() || own.cancellation().is_some()
        };
        self.until(self.session.timing.start.duration(), has_ended).await
    }

    fn is_busy(&self, log: &ViewLog) -> bool {
        let own = log.of_view(&self.latest_view.borrow());
        let awaits_result = own.is_initialized() && own.result().is_some() && own.delivery().is_none();
        log.awaits_answer(self.notifications_only)
            || self.driver.is_mid_turn()
            || self.driver.is_polled() && awaits_result
    }

    /// Lets the views finish what they have begun, and returns the journal's mark for the state that they reach.
    pub async fn settle(&self) -> Outcome<Seq> {
        let started = Instant::now();
        loop {
            self.catch_up().await?;
            self.until(self.longest_call.saturating_sub(started.elapsed()), |log| !self.is_busy(log)).await?;
            tokio::time::sleep(self.session.timing.quiet.duration()).await;
            self.catch_up().await?;
            // A view that polls never falls silent.
            if !self.is_busy(&self.log()) || started.elapsed() > self.longest_call {
                return Ok(self.session.journal().mark());
            }
        }
    }

    /// Looks at the latest view as it is now. `name` is for the screenshot.
    pub async fn look(&self, name: &str) -> Outcome<Option<Look>> {
        let Some(view) = self.driver.view().await? else { return Ok(None) };
        let look = Look::take(&self.browser, &view, self.session.journal(), name).await?;
        self.shown.replace(look.as_ref().map(|look| look.facts.text.clone()).unwrap_or_default());
        Ok(look)
    }

    /// Settles, and looks. If the view should be finished by now and does not look it, it gets more time.
    pub async fn look_at_rest(&self, name: &str, is_due: bool) -> Outcome<(Seq, Option<Look>)> {
        let started = Instant::now();
        loop {
            let (mark, look) = (self.settle().await?, self.look(name).await?);
            let is_finished =
                self.log().is_painted_at(mark) && look.as_ref().is_none_or(Look::seems_finished);
            if !is_due || is_finished || started.elapsed() > self.session.timing.reply.duration() {
                return Ok((mark, look));
            }
        }
    }

    pub async fn screenshot(&self, name: &str) -> Option<String> {
        let folder = self.session.job.setup.folder.as_ref()?;
        folder.save_screenshot(name, &self.browser.screenshot().await.ok()?).ok()
    }
}
