//! What the user asked `hostproof app` to try, and which tools the user lets it call.

use serde_json::{Value, json};

use super::plan::Plan;
use super::server::{Address, Tool};
use super::tool_under_test::Access;
use crate::scheduler::Part;

pub struct Options {
    pub server: Address,
    /// The names of the user's variables that the server gets.
    pub pass_env: Vec<String>,
    /// The one tool to try, with its arguments.
    pub tool: Option<(String, Value)>,
    /// Whether tools that are not marked read-only may be called.
    pub all_tools: bool,
    pub plan: Option<Plan>,
    pub update_golden: bool,
    /// The ids of the checks that the user's globs leave out.
    pub unselected: Vec<&'static str>,
    pub shard: Option<Part>,
}

impl Options {
    /// Runs every check, and calls only the tools that are marked read-only.
    pub fn new(server: Address) -> Self {
        let (pass_env, tool, all_tools, plan, update_golden, unselected, shard) = Default::default();
        Self { server, pass_env, tool, all_tools, plan, update_golden, unselected, shard }
    }

    pub(super) fn selects(&self, id: &str) -> bool {
        !self.unselected.contains(&id)
    }

    /// `planned_call` holds the arguments and the result of the plan's call of the tool, if the plan made one.
    pub(super) fn access_to(&self, tool: &Tool, planned_call: Option<&(Value, Value)>) -> Access {
        let given = self.tool.as_ref().map(|(_, arguments)| arguments);
        let arguments =
            given.or(planned_call.map(|(arguments, _)| arguments)).cloned().unwrap_or_else(|| json!({}));
        let is_trusted = self.all_tools || self.tool.is_some();
        let may_call = is_trusted || tool.is_read_only();
        let known_result = planned_call.filter(|_| !may_call).map(|(_, result)| result.clone());
        Access { arguments, may_call, view_may_write: is_trusted, known_result }
    }
}
