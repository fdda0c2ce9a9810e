//! What the user asked `hostproof app` to try, and which tools the user lets it call.

use std::time::Duration;

use serde_json::Value;

use super::plan::Plan;
use super::server::{Address, OAuth, Tool};
use crate::rig::Openings;
use crate::scheduler::Part;
use crate::session::Host;

/// How far the user lets a tool be used.
pub(super) struct Access {
    pub arguments: Value,
    pub may_call: bool,
    /// Whether its view may call tools that are not marked read-only.
    pub view_may_write: bool,
    /// What it answered when a plan called it, to be shown again without another call.
    pub known_result: Option<Value>,
}

pub struct Options {
    pub server: Address,
    pub oauth: Option<OAuth>,
    /// How long the server may take to start, in place of the usual limit.
    pub start_limit: Option<Duration>,
    /// Shows the views in place of the reference host with its workbench.
    pub host: Option<Host>,
    pub openings: Openings,
    /// The names of the user's variables that the server gets.
    pub pass_env: Vec<String>,
    /// The one tool to try, with its arguments if the user gave any.
    pub tool: Option<(String, Option<Value>)>,
    /// Whether tools that are not marked read-only may be called.
    pub all_tools: bool,
    pub plan: Option<Plan>,
    pub update_golden: bool,
    /// The ids of the checks that the user's globs, or the choice of a host, leave out.
    pub unselected: Vec<&'static str>,
    pub shard: Option<Part>,
}

impl Options {
    /// Runs every check, and calls only the tools that are marked read-only.
    pub fn new(server: Address) -> Self {
        let (pass_env, tool, all_tools, plan, update_golden, unselected, shard) = Default::default();
        let (oauth, start_limit, host, openings) = Default::default();
        Self {
            server,
            oauth,
            start_limit,
            host,
            openings,
            pass_env,
            tool,
            all_tools,
            plan,
            update_golden,
            unselected,
            shard,
        }
    }

    pub(super) fn selects(&self, id: &str) -> bool {
        !self.unselected.contains(&id)
    }

    /// `planned_call` holds the arguments and the result of the plan's call of the tool, if the plan made one.
    pub(super) fn access_to(&self, tool: &Tool, planned_call: Option<&(Value, Value)>) -> Access {
        let given = self.tool.as_ref().and_then(|(_, arguments)| arguments.as_ref());
        let chosen = given.or(planned_call.map(|(arguments, _)| arguments)).cloned();
        let arguments = chosen.unwrap_or_else(|| tool.suggested_arguments());
        let is_trusted = self.all_tools || self.tool.is_some();
        let may_call = (is_trusted || tool.is_read_only()) && tool.missing(&arguments).is_empty();
        let known_result = planned_call.filter(|_| !may_call).map(|(_, result)| result.clone());
        Access { arguments, may_call, view_may_write: is_trusted, known_result }
    }
}
