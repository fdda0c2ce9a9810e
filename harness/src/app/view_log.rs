//! What the views did during one load of the reference host's page, or one conversation of another host.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use hostproof_evidence::finding::Evidence;
use hostproof_evidence::journal::{Entry, Kind, Party, Seq};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::events::{Ended, FailedLoad, Paint, Recorded, UncaughtError, Violation, What};
use super::message::{Message, ToolResult};
use super::server::Resource;

const TOOL_RESULT: &str = "ui/notifications/tool-result";

#[derive(Clone)]
pub struct ViewLog {
    /// The loading of the page.
    began: Seq,
    entries: Vec<Arc<Entry>>,
    /// The tools whose calls were left unanswered, since they are not marked read-only.
    pub withheld: BTreeSet<String>,
    /// The text that the view showed when it was last looked at.
    pub shown: String,
    /// The resources of the views, where the host is not known to read them each time.
    pub resources: Vec<Rc<Resource>>,
}

/// As evidence, it stands for its [`ViewLog::span`], or for the loading of a page on which nothing happened.
impl Evidence for ViewLog {
    fn entries(&self) -> Vec<Seq> {
        let span = Vec::from_iter(self.span().map(|entry| entry.seq));
        if span.is_empty() { vec![self.began] } else { span }
    }
}

impl ViewLog {
    pub(super) fn of(began: Seq, entries: Vec<Arc<Entry>>) -> Self {
        Self { began, entries, withheld: BTreeSet::new(), shown: String::new(), resources: Vec::new() }
    }

    /// Only the entries of one view.
    pub(super) fn of_view(&self, view: &str) -> Self {
        Self::of(self.began, self.entries.iter().filter(|entry| entry.source == view).cloned().collect())
    }

    /// Where the watch on the views began and ended. A finding that nothing happened cites these.
    pub fn span(&self) -> impl Iterator<Item = &Arc<Entry>> {
        let boot = self.entries.iter().find(|entry| entry.kind == Kind::Boot);
        let last = self.entries.iter().rfind(|entry| matches!(entry.kind, Kind::Bridge | Kind::Observation));
        boot.into_iter().chain(last)
    }

    fn messages(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<Message> {
        let on_bridge = self.entries.iter().filter(|entry| entry.kind == Kind::Bridge);
        on_bridge.filter(|entry| wanted(entry)).map(Message::of).collect()
    }

    /// The view's messages.
    pub fn sent(&self) -> Vec<Message> {
        self.messages(|entry| entry.from == Party::View)
    }

    /// The host's messages.
    pub fn received(&self) -> Vec<Message> {
        self.messages(|entry| entry.to == Party::View)
    }

    pub fn first_sent(&self, method: &str) -> Option<Message> {
        self.sent().into_iter().find(|message| message.has_method(method))
    }

    /// The other side's answer.
    pub fn reply_to(&self, request: &Message) -> Option<Message> {
        let asked = &request.entry;
        let later = self.entries.iter().filter(|entry| entry.seq > asked.seq && entry.kind == Kind::Bridge);
        let back = later.filter(|entry| entry.to == asked.from && entry.source == asked.source);
        back.map(Message::of).find(|message| message.is_reply() && message.id() == request.id())
    }

    /// The host's first answer to `ui/initialize`. A host may start a view again before it has answered.
    pub fn initialize_reply(&self) -> Option<Message> {
        self.all_sent("ui/initialize").iter().find_map(|request| self.reply_to(request))
    }

    pub fn all_sent(&self, method: &str) -> Vec<Message> {
        self.sent().into_iter().filter(|message| message.has_method(method)).collect()
    }

    pub fn first_received(&self, method: &str) -> Option<Message> {
        self.received().into_iter().find(|message| message.has_method(method))
    }

    /// The notification that gave the view its result.
    pub fn delivery(&self) -> Option<Message> {
        self.first_received(TOOL_RESULT)
    }

    /// Each height that the view asked for, unless it had just asked for the same.
    pub fn heights(&self) -> Vec<(f64, Arc<Entry>)> {
        let reports = self.all_sent("ui/notifications/size-changed").into_iter();
        let mut heights =
            Vec::from_iter(reports.filter_map(|it| Some((it.params()["height"].as_f64()?, it.entry))));
        heights.dedup_by(|later, earlier| later.0 == earlier.0);
        heights
    }

    /// The view's request to be closed.
    pub fn close_request(&self) -> Option<Message> {
        self.first_sent("ui/notifications/request-teardown")
    }

    fn reports(&self, what: What) -> impl Iterator<Item = &Arc<Entry>> {
        let reports =
            self.entries.iter().filter(|entry| matches!(entry.kind, Kind::Observation | Kind::Violation));
        reports.filter(move |entry| What::of(&entry.data) == Some(what))
    }

    fn events<Event: DeserializeOwned>(&self, what: What) -> impl Iterator<Item = Recorded<Event>> {
        self.reports(what).filter_map(Recorded::read)
    }

    pub fn errors(&self) -> Vec<Recorded<UncaughtError>> {
        self.events(What::Error).collect()
    }

    pub fn violations(&self) -> Vec<Recorded<Violation>> {
        self.events(What::Violation).collect()
    }

    pub fn failed_loads(&self) -> Vec<Recorded<FailedLoad>> {
        self.events(What::Load).collect()
    }

    /// Why the host could not show the view, or shut it down.
    pub fn lost(&self) -> Option<Recorded<Ended>> {
        self.events(What::Lost).next()
    }

    /// The result of the call that the view belongs to, and its entry.
    pub fn result(&self) -> Option<(ToolResult<'_>, &Arc<Entry>)> {
        self.reports(What::Finished).next().map(|entry| (ToolResult(&entry.data["result"]), entry))
    }

    /// Why that call ended without a result.
    pub fn cancellation(&self) -> Option<Recorded<Ended>> {
        self.events(What::Cancelled).next()
    }

    pub(super) fn has_overtaken_call(&self) -> bool {
        self.reports(What::Overtaken).next().is_some()
    }

    pub fn paints(&self) -> Vec<Recorded<Paint>> {
        self.events(What::Paint).collect()
    }

    /// The latest change in whether the view shows anything, as of `mark`.
    pub fn paint_at(&self, mark: Seq) -> Option<Recorded<Paint>> {
        self.paints().into_iter().rfind(|paint| paint.entry.seq <= mark)
    }

    pub fn is_painted_at(&self, mark: Seq) -> bool {
        self.paint_at(mark).is_some_and(|paint| paint.painted)
    }

    /// Whether the host got as far as putting a view in its frame.
    pub fn has_loaded(&self) -> bool {
        self.entries.iter().any(|entry| entry.kind == Kind::Boot)
    }

    /// Whether the host accepted the view's `ui/initialize`, and the view said that it was ready.
    pub fn is_initialized(&self) -> bool {
        self.initialize_reply().is_some_and(|reply| reply.result().is_some())
            && self.first_sent("ui/notifications/initialized").is_some()
    }

    /// Whether the handshake has succeeded or failed.
    pub(super) fn is_past_handshake(&self) -> bool {
        self.is_initialized()
            || self.initialize_reply().is_some_and(|reply| reply.error().is_some())
            || self.lost().is_some()
    }

    /// The `csp` of each resource that the host read or listed.
    fn declared_policies(&self) -> impl Iterator<Item = &Value> {
        let replies = self.entries.iter().filter(|entry| entry.kind == Kind::Mcp);
        let lists = replies.flat_map(|entry| ["contents", "resources"].map(|key| &entry.data["result"][key]));
        let items = lists.filter_map(Value::as_array).flatten();
        items
            .filter_map(|item| item.pointer("/_meta/ui/csp"))
            .chain(self.resources.iter().map(|it| &it.meta["csp"]))
    }

    /// The declared origin that names the host of `url`: in one list of `csp`, or else in any.
    pub fn declaration_of(&self, url: &str, list: Option<&str>) -> Option<&str> {
        let host = Url::parse(url).ok()?.host_str()?.to_owned();
        let lists = self.declared_policies().filter_map(Value::as_object).flatten();
        let lists = lists.filter(|(name, _)| list.is_none_or(|list| list == *name));
        lists.filter_map(|(_, list)| list.as_array()).flatten().filter_map(Value::as_str).find(|entry| {
            let rest = entry.split_once("://").map_or(*entry, |(_, rest)| rest);
            let named = rest.split([':', '/']).next().unwrap_or_default().to_lowercase();
            named == host
                || named.strip_prefix("*.").is_some_and(|domain| host.ends_with(&format!(".{domain}")))
        })
    }

    /// The URL and the entry of each request to a declared origin that the guard refused, except the browser's own.
    pub fn refused_requests(&self) -> Vec<(&str, &Arc<Entry>)> {
        let refusals =
            self.entries.iter().filter(|entry| entry.kind == Kind::Refused && entry.from != Party::Browser);
        let refusals = refusals.filter(|entry| entry.data["stubbed"] != true);
        let requests = refusals.filter_map(|entry| Some((entry.data["url"].as_str()?, entry)));
        requests.filter(|(url, _)| self.declaration_of(url, None).is_some()).collect()
    }

    /// The view's messages of the method `tools/call`.
    pub fn calls(&self) -> Vec<Message> {
        self.all_sent("tools/call")
    }

    /// Whether the view waits for an answer that will come without a person's help.
    pub fn awaits_answer(&self, notifications_only: bool) -> bool {
        let is_withheld = |call: &Message| self.withheld.iter().any(|tool| call.calls(tool));
        let is_open = |call: &Message| call.id().is_some() && self.reply_to(call).is_none();
        let unanswered = self.calls().iter().filter(|call| is_open(call) && !is_withheld(call)).count();
        // Under that condition, a notification stands in for each answer.
        let notifications = self.messages(|entry| entry.data["method"] == TOOL_RESULT).len();
        let stand_ins = notifications.saturating_sub(self.reports(What::Finished).count());
        unanswered > if notifications_only { stand_ins } else { 0 }
    }
}
