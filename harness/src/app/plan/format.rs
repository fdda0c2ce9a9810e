//! A plan as it is written. Doc comments here become the descriptions in its JSON Schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::profile::{Seconds, Step};

/// Tests of an MCP App, for `hostproof app --plan`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "hostproof plan")]
pub(super) struct PlanFile {
    /// The version of this format: 1.
    #[serde(rename = "format")]
    _format: u32,
    /// For every test, and for `--open`.
    #[serde(default)]
    pub conditions: Conditions,
    #[serde(default, rename = "test")]
    pub tests: Vec<TestTable>,
}

/// Starts on a fresh page, and is reported as `app/plan[NAME]`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TestTable {
    pub name: String,
    /// Each key replaces the plan's.
    #[serde(default)]
    pub conditions: Conditions,
    /// Fail if a view that has shown something ever shows nothing.
    #[serde(default)]
    pub never_blank: bool,
    #[schemars(with = "Vec<EitherStep>")]
    pub steps: Vec<BTreeMap<String, IgnoredAny>>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "only the schema is used: each step is read by its verb, for better messages")]
enum EitherStep {
    OfPlans(Box<PlanStep>),
    InView(Box<Step>),
}

/// Difficult conditions that a view must cope with.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    /// Seconds by which each answer to a view's call is late.
    pub latency: Option<Seconds>,
    /// Of each two calls of a view, the second is answered first.
    pub out_of_order: Option<bool>,
    /// The tools that the user denies whenever a view calls them.
    pub deny: Option<Vec<String>>,
    /// A view's calls get no reply, only a tool-result notification, as from older hosts.
    pub notifications_only: Option<bool>,
    pub gate: Option<GateSettings>,
}

/// A session gate in front of the server.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Gate")]
pub struct GateSettings {
    /// The tool that mints a handle. The server need not have it.
    pub mint: String,
    /// The argument in which other calls carry the handle.
    #[serde(default = "default_argument")]
    pub argument: String,
    /// A JSON pointer to the handle in the minting tool's result. It may go on into a text that holds JSON.
    #[serde(default = "default_handle_at")]
    pub handle_at: String,
    /// The result of a call without a live handle. `isError` is set on it.
    #[serde(default = "default_refusal")]
    pub refusal: Map<String, Value>,
    #[serde(default)]
    pub minting: Minting,
}

fn default_argument() -> String {
    "handle".into()
}

fn default_handle_at() -> String {
    "/structuredContent/handle".into()
}

fn default_refusal() -> Map<String, Value> {
    Map::from_iter([(
        "content".into(),
        json!([{ "type": "text", "text": "A live session handle is needed" }]),
    )])
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Minting {
    /// The minting tool gives a handle.
    #[default]
    Works,
    /// It gives an error result.
    Fails,
    /// It gives no handle, and no call needs one.
    Off,
}

/// Exactly one verb, with the options that it takes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PlanStep {
    /// Calls a tool as the user would, and shows its view if it has one.
    pub call: Option<String>,
    /// Shows a tool's view without calling the tool.
    pub show: Option<String>,
    /// Gives the view a canned result: a table, or the path of a JSON or golden file.
    pub deliver: Option<Value>,
    /// Answers this tool's next call with `result`, in the server's place.
    pub answer: Option<String>,
    /// Waits for a locator's element to be visible without `text`.
    pub expect_absent: Option<String>,
    /// All the calls that views have made since the last such step, in order.
    pub expect_calls: Option<Vec<ExpectedCall>>,
    /// Compares the latest result with this file.
    pub golden: Option<String>,
    /// Compares a picture of the view with this PNG file.
    pub screenshot: Option<String>,
    /// Waits for the view to send the chat a message that holds this text.
    pub expect_message: Option<String>,
    /// Waits for the view to ask the host to open this address.
    pub expect_link: Option<String>,
    /// Waits for the view's latest model context to hold this text, or to have these fields in `structuredContent`.
    pub expect_context: Option<Value>,
    /// Does something in the host, as a user would.
    pub host: Option<HostAction>,
    /// Changes what the gate's minting tool does.
    pub minting: Option<Minting>,

    /// For `call` and `show`; for `deliver`, the input that is sent before the result.
    pub arguments: Option<Map<String, Value>>,
    /// For `call`: values for later steps, as `saved.NAME`. They are expressions over `json`, the result.
    #[serde(default)]
    pub save: BTreeMap<String, String>,
    /// For `answer`: a table, or the path of a JSON or golden file.
    pub result: Option<Value>,
    /// For `expect_absent`.
    pub text: Option<String>,
    /// For `expect_calls`: tools whose calls do not count.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// For `golden`: take the latest result of this tool.
    pub tool: Option<String>,
    /// For `golden`: JSON pointers to the fields that vary. `*` stands for every key or index.
    #[serde(default)]
    pub normalise: Vec<String>,
    /// For `screenshot`: the share of the pixels that may differ, from 0 to 1. It is 0.001 unless given.
    pub tolerance: Option<f64>,
    /// Seconds, for the verbs that start with `expect_`.
    pub timeout: Option<Seconds>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, like { tool = \"search\" }")]
pub(in crate::app) struct ExpectedCall {
    pub tool: String,
    /// The call may have further arguments.
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(in crate::app) enum HostAction {
    /// Makes every handle of the gate stale.
    ExpireHandle,
    ToggleTheme,
    /// Cancels the call of a view that has no result yet.
    Cancel,
    /// Tears the view down.
    Close,
    /// Accepts a link, message, download or sampling prompt.
    Confirm,
    /// Refuses such a prompt.
    Decline,
    Inline,
    Fullscreen,
    Pip,
}

impl Conditions {
    pub(super) fn over(self, base: &Self) -> Self {
        Self {
            latency: self.latency.or(base.latency),
            out_of_order: self.out_of_order.or(base.out_of_order),
            deny: self.deny.or_else(|| base.deny.clone()),
            notifications_only: self.notifications_only.or(base.notifications_only),
            gate: self.gate.or_else(|| base.gate.clone()),
        }
    }

    /// Whether any of them is one that only the workbench can bring about.
    pub(in crate::app) fn need_workbench(&self) -> bool {
        self.latency.is_some_and(|latency| latency.0 > 0.0)
            || self.deny.as_ref().is_some_and(|tools| !tools.is_empty())
            || [self.out_of_order, self.notifications_only].contains(&Some(true))
    }

    /// What `conditions.js` takes.
    pub(in crate::app) fn for_workbench(&self) -> Value {
        let all = [
            ("latency", self.latency.map(|latency| json!(latency))),
            ("out_of_order", self.out_of_order.map(Value::from)),
            ("deny", self.deny.clone().map(Value::from)),
            ("notifications_only", self.notifications_only.map(Value::from)),
            ("gate", self.gate.as_ref().map(|_| true.into())),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

pub fn schema() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<PlanFile>().to_value()
}
