//! The shape of a profile. The doc comments here become the descriptions in its JSON Schema.

use std::collections::{BTreeMap, BTreeSet};

use hostproof_evidence::check::Level;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, Seconds, Step};

/// A host profile, with `vars` and `--set` already applied to the keys that are not strings.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The version of this file format: 1.
    pub format: u32,
    pub name: String,
    /// Shown in reports. Defaults to the version of the first source.
    pub version: Option<String>,
    /// What a reader of its results should know, such as which parts are the profile's own and not the host's.
    #[serde(default)]
    pub about: String,
    #[serde(default)]
    pub kind: HostKind,
    /// How the host reaches the fixture MCP servers.
    #[serde(default)]
    pub transport: Transport,
    /// Serve the MCP servers over https, with a certificate from the run's own CA.
    #[serde(default)]
    pub https: bool,
    /// Have the MCP servers ask the host to sign in with OAuth.
    #[serde(default)]
    pub oauth: bool,
    /// The API that the host speaks to its model.
    #[serde(default)]
    pub model: ModelApi,
    /// For a host that offers tools only as code: how to call one.
    pub code_mode: Option<CodeMode>,
    /// How many fixture servers the profile wires up: 1 or 2.
    #[serde(default = "one")]
    pub servers: usize,
    /// How many copies of the host run at once, each with its own browser, unless `--jobs` is given.
    #[serde(default = "one")]
    pub jobs: usize,
    /// The features that the host is meant to have. A missing one fails its first check.
    pub expects: Option<Vec<Feature>>,
    /// Programs that the host needs, with their lowest versions.
    #[serde(default)]
    pub tools: BTreeMap<String, String>,
    /// Variables with their defaults. `--set` refuses any other name.
    #[serde(default)]
    pub vars: BTreeMap<String, String>,
    /// Names of variables to pass through from the user's environment, to processes and as `env.NAME`. Their values
    /// never reach a report.
    #[serde(default)]
    pub pass_env: Vec<String>,
    /// Those of `pass_env` that a template needs and that are not set. They matter only to a run.
    #[serde(skip)]
    pub unset_variables: BTreeSet<String>,
    /// Fixed ports, for a host that is already running: `model`, `server`, `second_server`, or any `port.NAME`.
    #[serde(default)]
    pub ports: BTreeMap<String, u16>,
    #[serde(default)]
    pub source: BTreeMap<String, Source>,
    #[serde(default, rename = "file")]
    pub files: Vec<File>,
    #[serde(default, rename = "process")]
    pub processes: Vec<Process>,
    #[serde(default, rename = "stub")]
    pub stubs: Vec<Stub>,
    /// Which window to drive, for `kind = "desktop"`.
    pub desktop: Option<Desktop>,
    #[serde(default)]
    pub steps: BTreeMap<Action, Vec<Step>>,
    #[serde(default)]
    pub observe: Observe,
    #[serde(default)]
    pub timing: Timing,
    #[serde(default, rename = "check")]
    pub checks: Vec<CustomCheck>,
}

/// The URL, if it is plain HTTP to this machine.
pub fn loopback_url(text: &str) -> Option<url::Url> {
    let is_loopback = |url: &url::Url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
    url::Url::parse(text).ok().filter(|url| url.scheme() == "http" && is_loopback(url))
}

fn one() -> usize {
    1
}

impl Profile {
    /// Whether the host is one that the user has started. A `cli` host may instead be run by its steps.
    pub fn is_already_running(&self) -> bool {
        self.processes.is_empty() && (self.kind != HostKind::Cli || !self.ports.is_empty())
    }

    /// Whether a second copy would find its ports taken, or cannot be started at all.
    pub fn runs_alone(&self) -> bool {
        self.is_already_running() || !self.ports.is_empty()
    }

    pub fn expects(&self, feature: Feature) -> bool {
        let by_default = self.kind != HostKind::Cli && matches!(feature, Feature::Views | Feature::Callbacks);
        let listed = self.expects.as_ref().map_or(by_default, |features| features.contains(&feature));
        listed || (feature == Feature::Consent && self.steps.contains_key(&Action::Deny))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HostKind {
    #[default]
    Web,
    Desktop,
    Cli,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    #[default]
    Stdio,
    Http,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelApi {
    #[default]
    Chat,
    Responses,
    Messages,
    Gemini,
    Ollama,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Feature {
    Views,
    Callbacks,
    Consent,
    Plugins,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeMode {
    /// The host's one tool that runs code.
    pub tool: String,
    /// The argument of that tool that holds the code.
    pub argument: String,
    /// The code that calls `tool` of `server_name` with `arguments`.
    pub code: String,
    /// An expression over `vars`. The code mode is left out unless it is true.
    pub when: Option<String>,
}

/// Code that is fetched, patched, built and cached before isolation begins.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// Packages with exact versions.
    #[serde(default)]
    pub npm: Vec<String>,
    /// A repository's URL, or the path of a local checkout.
    pub git: Option<String>,
    /// The full id of the commit.
    pub rev: Option<String>,
    /// A folder of patches, applied in the order of their names.
    pub patches: Option<String>,
    /// Commands run in the source's folder, in order. No shell reads them.
    #[serde(default)]
    pub build: Vec<Vec<String>>,
}

/// A file written into the disposable folders before the host starts.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub path: String,
    pub text: String,
    /// An expression over `vars`. The file is left out unless it is true.
    pub when: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Process {
    pub name: String,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    pub cwd: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// A URL that answers with success once the process is ready.
    pub ready: Option<String>,
    /// An expression over `vars`. The process is left out unless it is true.
    pub when: Option<String>,
}

/// What the guard answers for an outside name in place of refusing: a fixed text, a folder or a local process.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stub {
    /// Matches every request whose URL starts with this. The host name may start with `*.`.
    pub url: String,
    /// A folder whose files answer, by the part of the URL after `url`.
    pub folder: Option<String>,
    /// An address on this machine that answers, with that part added.
    pub forward: Option<String>,
    pub status: Option<u16>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub body: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Desktop {
    /// The name of the process that is the application. It is given the debugging and guard flags.
    pub process: String,
    /// Text in the URL or title of the window to drive. Defaults to the first window.
    pub window: Option<String>,
}

/// Where to look for what a host does out of sight of the view, the model and the server.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Observe {
    /// The host's log: `file:PATH`, `process:NAME`, `page:LOCATOR` or `console`.
    pub log: Option<String>,
    /// A locator for the warning that a view wants outside origins.
    pub external_warning: Option<String>,
    /// The URL at which the page hands a view's call to the host's backend. `--negative` cuts it.
    pub callback_url: Option<String>,
    /// The `_meta.ui.csp` keys whose origins the host withholds on purpose.
    #[serde(default)]
    pub withholds: Vec<String>,
    /// Whether the profile puts `blocked_origin` on the host's blocklist.
    #[serde(default)]
    pub blocklist: bool,
    /// The folder where the host saves downloads, if not through the browser.
    pub downloads: Option<String>,
}

/// Time limits, in seconds or like "500ms" and "2m".
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Timing {
    /// For a process to become ready.
    pub start: Seconds,
    /// For one step.
    pub step: Seconds,
    /// For a turn to reach the server, and for a view to appear.
    pub view: Seconds,
    /// For the host to answer a view.
    pub reply: Seconds,
    /// How long nothing must happen, where only time can prove an absence.
    pub quiet: Seconds,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            start: Seconds(120.0),
            step: Seconds(20.0),
            view: Seconds(30.0),
            reply: Seconds(10.0),
            quiet: Seconds(0.75),
        }
    }
}

impl Timing {
    /// In less time than this, seeing nothing happen proves nothing.
    pub const FLOOR: f64 = 0.25;

    /// The limits in force. Checks prove an absence by waiting out `quiet`, `reply` or `view`, so those have a floor.
    pub fn scaled(self, factor: f64) -> Self {
        let [start, step] = [self.start, self.step].map(|limit| Seconds(limit.0 * factor));
        let [view, reply, quiet] =
            [self.view, self.reply, self.quiet].map(|limit| Seconds((limit.0 * factor).max(Self::FLOOR)));
        Self { start, step, view, reply, quiet }
    }

    /// A note for the report on each limit that [`Self::scaled`] raises.
    pub fn raised(self, factor: f64) -> Vec<String> {
        let limits = [("view", self.view), ("reply", self.reply), ("quiet", self.quiet)].into_iter();
        let note = |(name, _)| {
            format!("timing.{name} was raised to {} s, since a shorter wait proves nothing", Self::FLOOR)
        };
        limits.filter(|(_, limit)| limit.0 * factor < Self::FLOOR).map(note).collect()
    }
}

/// A check of the profile's own, reported as `custom/ID`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomCheck {
    pub id: String,
    pub requirement: String,
    pub level: Option<Level>,
    pub fix: Option<String>,
    /// What is on stage before the steps run.
    #[serde(default)]
    pub given: Given,
    /// The check passes if they all succeed.
    pub steps: Vec<Step>,
    /// An expression over `vars`. The check is left out unless it is true.
    pub when: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Given {
    /// A fresh conversation.
    #[default]
    Page,
    /// The counter's view is open.
    View,
    /// The view has made a guarded call, and the host's prompt for it was denied.
    DeniedCall,
}
