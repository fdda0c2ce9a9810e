//! One JSON-RPC message, between a host and a view or between a host and a server.

use std::sync::Arc;

use hostproof_evidence::finding::Evidence;
use hostproof_evidence::journal::{Entry, Seq};
use hostproof_evidence::json::same;
use serde_json::{Value, json};

use super::{HostContext, Recorded, ToolResult};

/// The requests and notifications that a host sends to a view.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display, strum::IntoStaticStr)]
pub enum Notice {
    #[strum(to_string = "ui/notifications/tool-input")]
    ToolInput,
    #[strum(to_string = "ui/notifications/tool-input-partial")]
    PartialInput,
    #[strum(to_string = "ui/notifications/tool-result")]
    ToolResult,
    #[strum(to_string = "ui/notifications/tool-cancelled")]
    ToolCancelled,
    #[strum(to_string = "ui/notifications/host-context-changed")]
    ContextChanged,
    #[strum(to_string = "ui/resource-teardown")]
    Teardown,
    #[strum(to_string = "tools/list")]
    ListTools,
    #[strum(to_string = "tools/call")]
    CallTool,
    #[strum(to_string = "notifications/tools/list_changed")]
    ToolsChanged,
}

#[derive(Clone)]
pub struct Message(pub(crate) Arc<Entry>);

impl Message {
    pub fn seq(&self) -> Seq {
        self.0.seq
    }

    pub fn summary(&self) -> &str {
        &self.0.summary
    }

    pub fn seen(&self) -> Recorded {
        self.0.clone().into()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.0.mentions(text)
    }

    /// For the checks whose point is malformed data.
    pub fn raw(&self) -> &Value {
        &self.0.data
    }

    pub fn method(&self) -> Option<&str> {
        self.raw()["method"].as_str()
    }

    pub fn is(&self, notice: Notice) -> bool {
        self.method() == Some(notice.into())
    }

    pub fn id(&self) -> Option<&Value> {
        self.raw().get("id")
    }

    pub fn has_id(&self, id: &Value) -> bool {
        self.id().is_some_and(|own| same(own, id))
    }

    pub fn is_request(&self) -> bool {
        self.method().is_some() && self.id().is_some_and(|id| !id.is_null())
    }

    pub fn is_reply_to(&self, id: &Value) -> bool {
        self.raw().get("method").is_none() && self.has_id(id)
    }

    pub(crate) fn params(&self) -> &Value {
        &self.raw()["params"]
    }

    pub(crate) fn result(&self) -> Option<&Value> {
        self.raw().get("result")
    }

    pub fn error(&self) -> Option<&Value> {
        self.raw().get("error")
    }

    /// The arguments of a tool's input or call. Absent arguments are empty ones.
    pub fn arguments(&self) -> Value {
        self.params().get("arguments").cloned().unwrap_or(json!({}))
    }

    /// The result in a `tool-result` notification, or in the reply to a call.
    pub fn tool_result(&self) -> ToolResult<'_> {
        ToolResult(self.result().unwrap_or(self.params()))
    }

    /// The fields that a `host-context-changed` notification holds.
    pub fn changed_context(&self) -> HostContext {
        HostContext(self.params().clone())
    }

    /// The resource that a `resources/read` asks for.
    pub fn uri(&self) -> Option<&str> {
        self.params()["uri"].as_str()
    }

    /// The text in the reply to a `resources/read`.
    pub fn resource_text(&self) -> Option<&str> {
        self.result()?["contents"][0]["text"].as_str()
    }

    /// The page that a request for a list asks for.
    pub fn cursor(&self) -> Option<&str> {
        self.params()["cursor"].as_str()
    }

    /// The name of the server, for a message between a host and a server.
    pub fn server(&self) -> &str {
        self.0.source.split('/').next().unwrap_or_default()
    }

    /// The process or session that carried it to that server.
    pub fn connection(&self) -> &str {
        self.0.source.split('/').nth(1).unwrap_or_default()
    }
}

impl Evidence for Message {
    fn entries(&self) -> Vec<Seq> {
        vec![self.seq()]
    }
}
