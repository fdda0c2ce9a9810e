//! What a turn is to call, and with which arguments.

use hostproof_fixtures::demo::{self, Server};
use hostproof_fixtures::plugin::Part;
use hostproof_fixtures::script::nonce;
use hostproof_fixtures::view::Fixture;
use hostproof_mock_llm::Call;
use serde_json::{Value, json};

/// A call for the model to make, or for the user to make where there is no model.
#[derive(Clone)]
pub struct Ask(pub(super) Call);

impl Ask {
    fn marked(server: &str, tool: &str, mark: String) -> Self {
        let arguments = json!({"key": nonce()});
        Self(Call {
            server: server.into(),
            tool: tool.into(),
            mark: Some(mark),
            arguments,
            ..Call::default()
        })
    }

    pub fn tool(server: Server, tool: &str) -> Self {
        Self::marked(server.name(), tool, demo::mark(server, tool))
    }

    /// The one tool of a plugin's server.
    pub fn plugin_tool(server: &Part) -> Self {
        Self::marked(&server.name(), &server.tool(), server.mark())
    }

    /// A tool that a view offers.
    pub fn tool_of_view(tool: &str) -> Self {
        Self::marked(Server::Demo.name(), tool, format!("[view/{tool}]"))
    }

    /// The same, in the view with this boot id.
    pub fn tool_in_view(tool: &str, boot: &str) -> Self {
        Self::marked(Server::Demo.name(), tool, format!("[view/{tool}/{boot}]"))
    }

    /// The call that shows a fixture, with arguments of every awkward kind.
    pub fn view(fixture: Fixture) -> Self {
        let server = if fixture.is_on_second_server_alone() { Server::Other } else { Server::Demo };
        let mut arguments = Self::awkward_arguments();
        if matches!(fixture, Fixture::Tour | Fixture::TourOrigins | Fixture::TourOther) {
            arguments["nested"]["nothing"] = Value::Null;
        }
        Self::tool(server, &fixture.tool()).with(arguments)
    }

    pub fn awkward_arguments() -> Value {
        json!({
            "key": nonce(),
            "text": "\"quoted\" \\ <b> & é 日本語 😀\nsecond line",
            "nested": {"list": [0, -1.5, false, null, "", [], {}], "deep": {"deeper": {"empty": ""}}},
        })
    }

    pub fn arguments(&self) -> &Value {
        &self.0.arguments
    }

    /// The nonce in its arguments, by which the server can hold it back.
    pub fn key(&self) -> &str {
        self.0.arguments["key"].as_str().unwrap_or_default()
    }

    pub fn with(mut self, arguments: Value) -> Self {
        self.0.arguments = arguments;
        self
    }

    /// The model makes the call even if it was not offered the tool.
    pub fn regardless(mut self) -> Self {
        self.0.force = true;
        self
    }

    /// The model pauses in the middle of the arguments until [`super::Turn::go_on`].
    pub fn pausing(mut self) -> Self {
        self.0.hold = true;
        self
    }
}
