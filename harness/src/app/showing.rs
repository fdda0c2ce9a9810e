//! One load of the reference host's page: working it, and the record of what its views did.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use url::Url;

use super::Bench;
use super::plan::Conditions;
use crate::browser::{Browser, BrowserError, Frame};
use crate::finding::{Outcome, error};
use crate::journal::{Entry, Kind, Party, Seq};
use crate::profile::Seconds;

/// What the workbench reports besides messages and violations.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Seen {
    /// An uncaught error: `text` and `place`.
    Error,
    /// An element that did not load: `url`.
    Load,
    /// A change between showing something and nothing: `painted`.
    Paint,
    /// The host could not show the view, or shut it down: `text`.
    Lost,
    /// The call that the view belongs to has its `result`.
    Finished,
    /// That call ended without a result: `text`.
    Cancelled,
    /// An answer came out of order.
    Overtaken,
}

#[derive(Clone, Default)]
pub struct Showing {
    pub entries: Vec<Arc<Entry>>,
    /// The `csp` of each resource that the host read.
    pub declared: Vec<Value>,
    /// The tools whose calls were left unanswered, since they are not marked read-only.
    pub withheld: BTreeSet<String>,
    pub picture: Option<String>,
}

impl Showing {
    fn all(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<&Arc<Entry>> {
        self.entries.iter().filter(|entry| wanted(entry)).collect()
    }

    /// The view's messages.
    pub fn sent(&self) -> Vec<&Arc<Entry>> {
        self.all(|entry| entry.kind == Kind::Bridge && entry.from == Party::View)
    }

    /// The host's messages.
    pub fn received(&self) -> Vec<&Arc<Entry>> {
        self.all(|entry| entry.kind == Kind::Bridge && entry.to == Party::View)
    }

    pub fn first_sent(&self, method: &str) -> Option<&Arc<Entry>> {
        self.sent().into_iter().find(|entry| entry.data["method"] == method)
    }

    /// The other side's answer.
    pub fn reply_to(&self, request: &Entry) -> Option<&Arc<Entry>> {
        let later = self.entries.iter().filter(|entry| entry.seq > request.seq && entry.kind == Kind::Bridge);
        let mut replies =
            later.filter(|entry| entry.to == request.from && entry.data.get("method").is_none());
        replies.find(|entry| entry.source == request.source && entry.data.get("id") == request.data.get("id"))
    }

    pub fn seen(&self, what: Seen) -> Vec<&Arc<Entry>> {
        self.all(|entry| entry.kind == Kind::Observation && entry.data["what"] == <&str>::from(what))
    }

    pub fn violations(&self) -> Vec<&Arc<Entry>> {
        self.all(|entry| entry.kind == Kind::Violation)
    }

    /// The latest change in what the view shows, as of `mark`.
    pub fn paint_at(&self, mark: Seq) -> Option<&Arc<Entry>> {
        self.seen(Seen::Paint).into_iter().rfind(|entry| entry.seq <= mark)
    }

    pub fn is_painted_at(&self, mark: Seq) -> bool {
        self.paint_at(mark).is_some_and(|entry| entry.data["painted"] == true)
    }

    /// Whether the host got as far as putting a view in its frame.
    pub fn has_loaded(&self) -> bool {
        self.entries.iter().any(|entry| entry.kind == Kind::Boot)
    }

    /// Whether the host accepted the view's greeting, and the view then said that it was ready.
    pub fn is_initialized(&self) -> bool {
        let answer = self.first_sent("ui/initialize").and_then(|request| self.reply_to(request));
        answer.is_some_and(|answer| answer.data.get("result").is_some())
            && self.first_sent("ui/notifications/initialized").is_some()
    }

    /// Whether the handshake is over, for better or worse.
    fn is_past_handshake(&self) -> bool {
        let answer = self.first_sent("ui/initialize").and_then(|request| self.reply_to(request));
        self.is_initialized()
            || answer.is_some_and(|answer| answer.data.get("error").is_some())
            || !self.seen(Seen::Lost).is_empty()
    }

    /// The entry of a `csp` list, or of any list, that names the host of `url`.
    pub fn declaration_of(&self, url: &str, list: Option<&str>) -> Option<&str> {
        let host = Url::parse(url).ok()?.host_str()?.to_owned();
        let lists = self.declared.iter().filter_map(Value::as_object).flatten();
        let lists = lists.filter(|(name, _)| list.is_none_or(|list| list == *name));
        lists.filter_map(|(_, list)| list.as_array()).flatten().filter_map(Value::as_str).find(|entry| {
            let rest = entry.split_once("://").map_or(*entry, |(_, rest)| rest);
            let named = rest.split([':', '/']).next().unwrap_or_default().to_lowercase();
            named == host
                || named.strip_prefix("*.").is_some_and(|domain| host.ends_with(&format!(".{domain}")))
        })
    }

    /// The requests to declared origins that the guard refused. The browser's own requests are no part of this.
    pub fn refused(&self) -> Vec<&Arc<Entry>> {
        let is_declared = |entry: &Entry| self.declaration_of(entry.data["url"].as_str()?, None);
        self.all(|entry| {
            entry.kind == Kind::Refused && entry.from != Party::Browser && is_declared(entry).is_some()
        })
    }

    /// What concerns one view only.
    pub(super) fn of(&self, view: &str) -> Self {
        let entries = self.entries.iter().filter(|entry| entry.source == view).cloned().collect();
        Self { entries, ..Self::default() }
    }

    /// Whether the view waits for an answer that will come without a person's help.
    fn is_waiting(&self, notifications_only: bool) -> bool {
        let is_call = |entry: &Entry| entry.data["method"] == "tools/call" && entry.data.get("id").is_some();
        let is_withheld =
            |entry: &Entry| self.withheld.iter().any(|name| entry.data["params"]["name"] == **name);
        let calls = self.sent().into_iter().filter(|entry| is_call(entry) && !is_withheld(entry));
        let unanswered = calls.filter(|call| self.reply_to(call).is_none()).count();
        let results =
            self.all(|entry| entry.kind == Kind::Bridge && entry.data["method"] == TOOL_RESULT).len();
        let notified =
            if notifications_only { results.saturating_sub(self.seen(Seen::Finished).len()) } else { 0 };
        unanswered > notified
    }
}

const TOOL_RESULT: &str = "ui/notifications/tool-result";

pub(super) struct Page<'a> {
    bench: &'a Bench<'a>,
    pub browser: Rc<Browser>,
    began: Seq,
    notifications_only: bool,
    /// How long a view's call may stay unanswered before it is taken for one that never ends.
    longest_call: Duration,
}

impl<'a> Page<'a> {
    pub async fn open(
        bench: &'a Bench<'a>,
        conditions: &Conditions,
        may_write: bool,
        theme: &str,
    ) -> Outcome<Self> {
        // The last page's views must be gone before the rules change under them.
        bench.equipment.clear_browser().await;
        let browser = bench.browser().await?;
        let began = bench.journal().mark();
        let address = bench.set_scene(conditions, may_write, json!({ "theme": theme }));
        browser.goto(&address).await.map_err(|cause| match cause {
            // No view is there yet to take the blame.
            BrowserError::Stuck => {
                error("the reference host's page did not load in time; raise --time-scale")
            }
            other => other.into(),
        })?;
        let latency = conditions.latency.map(Seconds::duration).unwrap_or_default();
        let longest_call = bench.timing.reply.duration() + latency;
        let notifications_only = conditions.notifications_only == Some(true);
        Ok(Self { bench, browser, began, notifications_only, longest_call })
    }

    /// Calls a method of `workbench.js`.
    pub async fn work(&self, method: &str, argument: Value) -> Result<Value, BrowserError> {
        let body = "return (await window.workbench)[args.method](args.argument);";
        self.browser.run(&Frame::top(), body, json!({ "method": method, "argument": argument })).await
    }

    /// Starts a tool's view, with or without calling the tool. Returns the view's id.
    pub async fn start(&self, tool: &str, arguments: &Value, call: bool) -> Outcome<String> {
        let method = if call { "call" } else { "show" };
        let parties = (Party::Harness, Party::Host);
        self.bench.journal().append(Kind::Step, parties, "", format!("{method} {tool}"), arguments.clone());
        let id = self.work(method, json!({ "tool": tool, "args": arguments })).await?;
        id.as_str().map(String::from).ok_or_else(|| error("the host did not say which view it opened"))
    }

    pub fn showing(&self) -> Showing {
        let journal = self.bench.journal();
        let entries = journal.after(self.began, |entry| entry.kind != Kind::Console);
        let replies = entries.iter().filter(|entry| entry.kind == Kind::Mcp);
        let lists =
            replies.flat_map(|entry| ["contents", "resources"].map(|key| entry.data["result"].get(key)));
        let items = lists.filter_map(|list| list?.as_array()).flatten();
        let declared = items.filter_map(|item| item.pointer("/_meta/ui/csp")).cloned().collect();
        Showing { entries, declared, withheld: self.bench.relay.scene().withheld.clone(), picture: None }
    }

    /// Waits up to `limit` for the record to satisfy `wanted`, and says whether it does.
    pub async fn until(&self, limit: Duration, wanted: impl Fn(&Showing) -> bool) -> bool {
        let (journal, started) = (self.bench.journal(), Instant::now());
        loop {
            let mark = journal.mark();
            if wanted(&self.showing()) {
                return true;
            }
            let Some(left) = limit.checked_sub(started.elapsed()) else { return false };
            journal.changed(mark, left).await;
        }
    }

    pub async fn await_handshake(&self, view: &str) {
        // Until its frame is there, the time is the server's and the host's.
        let is_there = |all: &Showing| all.of(view).has_loaded();
        let is_over = |all: &Showing| all.of(view).is_past_handshake();
        self.until(self.bench.timing.start.duration(), |all| is_there(all) || is_over(all)).await;
        self.until(self.bench.timing.view.duration(), is_over).await;
    }

    /// The entry that says how a view's own call ended, unless the server hangs.
    pub async fn await_outcome(&self, view: &str) -> Option<Arc<Entry>> {
        let outcome = |all: &Showing| {
            let own = all.of(view);
            [Seen::Finished, Seen::Cancelled]
                .into_iter()
                .find_map(|what| own.seen(what).first().copied().cloned())
        };
        self.until(self.bench.timing.start.duration(), |all| outcome(all).is_some()).await;
        outcome(&self.showing())
    }

    /// Lets the views finish what they have begun, and returns the journal's mark for the state that they reach.
    pub async fn settle(&self) -> Outcome<Seq> {
        let timing = &self.bench.timing;
        let catch_up = async || self.work("catchUp", timing.reply.0.into()).await;
        let started = Instant::now();
        loop {
            catch_up().await?;
            let left = self.longest_call.saturating_sub(started.elapsed());
            self.until(left, |all| !all.is_waiting(self.notifications_only)).await;
            tokio::time::sleep(timing.quiet.duration()).await;
            catch_up().await?;
            // A view that polls never falls silent.
            if !self.showing().is_waiting(self.notifications_only) || started.elapsed() > self.longest_call {
                return Ok(self.bench.journal().mark());
            }
        }
    }

    /// The same, but a view that shows nothing gets more time.
    pub async fn settle_painted(&self) -> Outcome<Seq> {
        let mark = self.settle().await?;
        if self.showing().is_painted_at(mark) {
            return Ok(mark);
        }
        self.until(self.bench.timing.reply.duration(), |all| all.is_painted_at(Seq::MAX)).await;
        self.settle().await
    }

    pub async fn screenshot(&self, name: &str) -> Option<String> {
        let folder = self.bench.equipment.setup.folder.as_ref()?;
        folder.save_screenshot(name, &self.browser.screenshot().await.ok()?).ok()
    }
}
