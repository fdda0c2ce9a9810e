//! What the MCP servers saw, and how the first of them behaves.

use hostproof_evidence::finding::{Outcome, inconclusive};
use hostproof_evidence::journal::{Kind, Party, Seq};
use hostproof_fixtures::demo::Server::Demo;
use hostproof_fixtures::view::Fixture;

use super::Stage;
use super::waiting::Within;
use crate::events::{Declaration, Message, Notice, ToolCall};
use crate::profile::Action;
use crate::providers;

#[derive(Clone, Copy)]
pub struct Servers<'a>(&'a Stage);

impl Stage {
    pub fn server(&self) -> Servers<'_> {
        Servers(self)
    }
}

fn is_answer(message: &Message, request: &Message) -> bool {
    let id = request.id().cloned().unwrap_or_default();
    message.0.source == request.0.source && message.0.from == Party::Server && message.raw()["id"] == id
}

impl<'a> Servers<'a> {
    fn provider(self) -> &'a dyn providers::Servers {
        &*self.0.0.providers.servers
    }

    /// Holds back the answer to each call that has `key` as its tool or its key. If it is a URI, reading that fails.
    pub fn hold(self, key: &str) {
        self.provider().hold(Demo, key);
    }

    pub fn release(self, key: &str) {
        self.provider().release(Demo, key);
    }

    pub fn expire_handle(self) {
        self.provider().expire_handle(Demo);
    }

    /// Drops the server's connections and stops it. The host is started again afterwards.
    pub fn kill(self) {
        self.0.restart_host();
        self.provider().kill(Demo);
    }

    pub fn change_tools(self) {
        self.provider().change_tools(Demo);
    }

    /// Takes back the invalid fixtures that the scenario offers, except these.
    pub fn list_only(self, invalid: &[Fixture]) {
        self.provider().list_invalid(Demo, invalid);
    }

    /// Whether the host has been sent a list with the fixture's tool.
    pub fn has_listed(self, fixture: Fixture) -> bool {
        let mark = hostproof_fixtures::demo::mark(Demo, &fixture.tool());
        self.messages(self.0.host_started())
            .iter()
            .any(|message| message.0.from == Party::Server && message.mentions(&mark))
    }

    /// The notice of a changed list that the server has sent after `mark`, if any client could be sent one.
    pub fn notice_of_change(self, mark: Seq) -> Option<Message> {
        self.messages(mark).into_iter().find(|message| message.is(Notice::ToolsChanged))
    }

    /// Drops the server's connections. The host is started again once this stage is done with.
    pub fn restart(self) {
        self.0.restart_host_later();
        self.provider().restart(Demo);
    }

    pub fn has_sdk(self) -> bool {
        self.provider().has_sdk(Demo)
    }

    /// An origin with a nonce in it, which the view `Granted` declares.
    pub fn audited_origin(self) -> String {
        self.provider().audited_origin(Demo)
    }

    /// Every message to or from any server after `mark`.
    pub fn messages(self, mark: Seq) -> Vec<Message> {
        self.0.journal().after(mark, |entry| entry.kind == Kind::Mcp).into_iter().map(Message).collect()
    }

    fn received(self, mark: Seq) -> impl Iterator<Item = Message> {
        self.messages(mark).into_iter().filter(|message| message.0.to == Party::Server)
    }

    /// The requests of one method that reached any server after `mark`.
    pub fn requests(self, mark: Seq, method: &str) -> Vec<Message> {
        self.received(mark).filter(|request| request.method() == Some(method)).collect()
    }

    pub fn calls(self, mark: Seq) -> Vec<ToolCall> {
        self.requests(mark, "tools/call").into_iter().map(ToolCall).collect()
    }

    pub fn calls_of(self, mark: Seq, tool: &str) -> Vec<ToolCall> {
        self.calls(mark).into_iter().filter(|call| call.tool() == tool).collect()
    }

    /// The calls whose arguments hold `text`, whatever name they came under.
    pub fn calls_with(self, mark: Seq, text: &str) -> Vec<ToolCall> {
        self.calls(mark).into_iter().filter(|call| call.mentions(text)).collect()
    }

    /// Waits for any call after `mark`, and approves it if the host asks.
    pub async fn await_call(self, mark: Seq) -> Outcome<Option<ToolCall>> {
        self.0.user().agree_until(Action::Approve, Within::Reply, async || Ok(self.calls(mark).pop())).await
    }

    /// Every request for a list of tools since the host started.
    pub fn tool_lists(self) -> Vec<Message> {
        self.requests(self.0.host_started(), "tools/list")
    }

    /// Every read of `uri` since the host started, since a host may read early and keep what it got.
    pub fn reads_of(self, uri: &str) -> Vec<Message> {
        let reads = self.requests(self.0.host_started(), "resources/read");
        reads.into_iter().filter(|read| read.uri() == Some(uri)).collect()
    }

    /// Whether the server has answered it so far. A request in a session that it has forgotten never is.
    pub fn has_answered(self, request: &Message) -> bool {
        self.messages(request.seq()).iter().any(|message| is_answer(message, request))
    }

    /// Waits for the server's answer to a request that it got.
    pub async fn answer_to(self, request: &Message) -> Outcome<Message> {
        let id = request.id().cloned().unwrap_or_default();
        let later = || self.messages(request.seq()).into_iter().filter(|it| it.0.source == request.0.source);
        let answers = |it: &Message| is_answer(it, request);
        let cancels =
            |it: &Message| it.method() == Some("notifications/cancelled") && it.params()["requestId"] == id;
        self.0.witnessed(Within::Reply, || later().find(|it| answers(it) || cancels(it))).await;
        let answer = later().find(answers);
        answer.ok_or_else(|| inconclusive("the host dropped its request before the server could answer"))
    }

    /// Each message in which the host has stated its capabilities.
    pub fn declarations(self) -> Vec<Declaration> {
        self.received(self.0.host_started()).filter_map(Declaration::of).collect()
    }
}
