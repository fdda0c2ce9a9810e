//! What a check declares about itself. Listings, explanations, reports and the checks page are all made from this.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Raised in each release that adds or corrects a check, so that a baseline can tell what it has never seen.
pub const CATALOGUE: u32 = 3;
pub const FIRST_CATALOGUE: u32 = 1;

/// How strongly a requirement binds, strongest first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Must,
    Should,
    May,
    Advisory,
}

/// Where a requirement comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Basis {
    /// MCP Apps 2026-01-26.
    Apps,
    /// The draft of MCP Apps.
    AppsDraft,
    /// The official SDK, ahead of any text.
    Sdk,
    /// Core MCP or JSON-RPC.
    Mcp,
    /// Agent Plugins 1.0.0.
    Plugins,
    /// Learned from real hosts.
    Field,
    /// Written in the host's own profile.
    Custom,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tag {
    /// A failure lets a view run, read or reach something that the user or the CSP did not allow.
    Security,
}

/// What a verdict rests on, strongest first.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Proof {
    /// The rules of proof held.
    #[default]
    Observed,
    /// It was seen from inside the view alone, without the second witness or the control.
    Partial,
    /// It rests on what a person said.
    Attested,
}

/// Something that a run must provide before a check can be tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Need {
    /// A view, and a channel to it.
    View,
    /// The host's own page: its frames, layout and windows.
    Page,
    /// The host is a web page, and not a desktop application.
    WebHost,
    /// The mock model, which shows what the host tells a model.
    Model,
    SecondServer,
    /// hostproof starts the host, so it can also start it again.
    Restart,
    Log,
    ExternalWarning,
    Blocklist,
    // What the user can do.
    ApproveModelCall,
    DenyModelCall,
    Approve,
    Deny,
    Confirm,
    Decline,
    Cancel,
    Close,
    Reload,
    Reopen,
    Maximize,
    OpenEntrypoint,
    ToggleTheme,
    Revoke,
    InstallPlugin,
    UpdatePlugin,
    RemovePlugin,
    ListPluginProblems,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Check {
    pub id: &'static str,
    pub level: Level,
    /// The level under `--spec draft`, where the draft differs.
    pub draft_level: Option<Level>,
    pub basis: Basis,
    /// The anchor of the section that states the requirement, or that is nearest to it. A whole URL
    /// names one in another text than that of the basis.
    #[serde(skip)]
    pub section: &'static str,
    pub requirement: &'static str,
    /// What a conforming host is seen to do.
    pub expected: &'static str,
    /// How it is observed.
    pub method: &'static str,
    /// The usual fix.
    pub fix: &'static str,
    /// The matching ids in alpic-ai/mcp-app-conformance or agentplugins/agent-plugins-conformance.
    pub peers: &'static [&'static str],
    /// The [`CATALOGUE`] that first held this check.
    pub since: u32,
    /// The latest [`CATALOGUE`] that corrected it, so that a status which an older baseline lists may be out of date.
    pub revised: Option<u32>,
    pub tags: &'static [Tag],
    /// The check is not tried unless all of these are met. The first that is not met gives the verdict.
    pub needs: &'static [Need],
    /// What it needs only on some hosts, such as `deny` steps on a host that asks the user.
    pub may_need: &'static [Need],
    /// The best proof that a guided run has of it. Without one, a guided run skips it.
    pub guided: Option<Proof>,
}

impl Check {
    /// Defaults for the fields that most checks leave out.
    pub const BASE: Check = Check {
        id: "",
        level: Level::Must,
        draft_level: None,
        basis: Basis::Apps,
        section: "",
        requirement: "",
        expected: "",
        method: "",
        fix: "",
        peers: &[],
        since: FIRST_CATALOGUE,
        revised: None,
        tags: &[],
        needs: &[],
        may_need: &[],
        guided: None,
    };
    /// The same defaults, for a check with [`Tag::Security`].
    pub const SECURITY: Check = Check { tags: &[Tag::Security], ..Check::BASE };

    pub fn spec_link(&self) -> Option<String> {
        const APPS: &str = "https://github.com/modelcontextprotocol/ext-apps/blob/main";
        const PLUGINS: &str = "https://github.com/agentplugins/agent-plugins-spec/blob/main/spec/1.0.0.md";
        let section = self.section;
        Some(match self.basis {
            _ if section.starts_with("https://") => section.into(),
            Basis::Apps | Basis::Field => format!("{APPS}/specification/2026-01-26/apps.mdx#{section}"),
            Basis::AppsDraft => format!("{APPS}/specification/draft/apps.mdx#{section}"),
            Basis::Sdk => format!("{APPS}/src/spec.types.ts"),
            Basis::Mcp => format!("https://modelcontextprotocol.io/specification/2025-11-25/{section}"),
            Basis::Plugins => format!("{PLUGINS}#{section}"),
            Basis::Custom => return None,
        })
    }
}
