//! The step language, in which a profile says how a person would work the host.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Seconds;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    /// Once for each browser.
    Setup,
    /// Starts a fresh conversation. Defaults to `setup`.
    Reset,
    /// Sends `prompt`.
    Send,
    /// Runs `tool` with `arguments`, on a host without a model.
    Call,
    /// Lets the model's call run, if the host asks.
    ApproveModelCall,
    /// Refuses the model's call, if the host asks.
    DenyModelCall,
    /// Expands a collapsed view.
    Reveal,
    /// Allows a view's call, once.
    Approve,
    /// Refuses a view's call.
    Deny,
    /// Accepts a link, message, download or sampling prompt.
    Confirm,
    /// Refuses such a prompt.
    Decline,
    /// Stops the running tool.
    Cancel,
    /// Removes the view.
    Close,
    /// Reloads the page and returns to the same conversation.
    Reload,
    /// Goes back to the conversation before this one, which began with `prompt`.
    Reopen,
    /// Presses the host's own button that shows the view in fullscreen, if there is one.
    Maximize,
    /// Opens the view of `tool` from the host's own list of apps, without the model.
    OpenEntrypoint,
    /// Switches between light and dark.
    ToggleTheme,
    /// Takes back the permissions granted to the view.
    Revoke,
    /// Installs the package at `plugin.dir`.
    InstallPlugin,
    /// Makes the host use the changed package at `plugin.dir`.
    UpdatePlugin,
    /// Removes the plugin `plugin.name`.
    RemovePlugin,
    /// Prints the skills that the host has loaded, where it does not show them to the model.
    ListSkills,
    /// Prints what the host has reported about invalid or failing plugins, and nothing about valid ones.
    ListPluginProblems,
}

/// Exactly one verb, with the options that it takes.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// Opens a URL.
    pub goto: Option<String>,
    /// Clicks the element of a locator.
    pub click: Option<String>,
    /// Replaces the contents of a locator's element with `text`.
    pub fill: Option<String>,
    /// Presses a key, such as `Enter` or `Control+A`.
    pub press: Option<String>,
    /// Waits for a locator's element to be visible.
    pub wait: Option<String>,
    /// Waits until a locator finds nothing visible.
    pub wait_gone: Option<String>,
    /// Waits for a locator's element to contain `text`.
    pub expect: Option<String>,
    /// Answers a native dialog.
    pub dialog: Option<DialogAnswer>,
    /// Runs JavaScript in the page. It may `await` and `return`.
    pub script: Option<String>,
    /// Requests a URL.
    pub http: Option<String>,
    /// Runs a program with its arguments. No shell reads them.
    pub exec: Option<Vec<String>>,
    /// Waits this many seconds. Prefer `wait`.
    pub sleep: Option<Seconds>,

    /// What to type or expect; for `http` and `exec`, what the output must contain.
    pub text: Option<String>,
    /// For `http`. Defaults to POST with `json`, else GET.
    pub method: Option<String>,
    /// For `http`.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// For `http`: user and password.
    pub basic_auth: Option<[String; 2]>,
    /// For `http`: the body.
    pub json: Option<Value>,
    /// For `http`: the status to expect. Defaults to any success.
    pub status: Option<u16>,
    /// For `http`: repeat until this expression over `status`, `body` and `json` is true.
    pub until: Option<String>,
    /// Values for later steps, as `saved.NAME`: expressions over `status`, `body` and `json`.
    #[serde(default)]
    pub save: BTreeMap<String, String>,
    /// For `exec`.
    pub cwd: Option<String>,
    /// For `exec`.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Seconds. Defaults to `timing.step`.
    pub timeout: Option<Seconds>,
    /// Go on if the step fails.
    #[serde(default)]
    pub optional: bool,
    /// An expression over `vars`. The step is left out unless it is true.
    pub when: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DialogAnswer {
    Accept,
    Dismiss,
}
