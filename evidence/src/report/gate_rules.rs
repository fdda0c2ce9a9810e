//! The rules by which a run is judged, as its report records them. `gate` applies them.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check::Level;
use crate::verdict::Ending;

/// Which text of MCP Apps gates.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
pub enum Spec {
    #[default]
    #[serde(rename = "2026-01-26")]
    #[strum(serialize = "2026-01-26")]
    Stable,
    #[serde(rename = "draft")]
    #[strum(serialize = "draft")]
    Draft,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    /// Without a baseline, this level and the stronger ones gate.
    pub fail_on: Level,
    pub spec: Spec,
    /// Whether a failing security check is red whatever else applies, and so is a must or security check left untried.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// When there is one, it decides in place of the level.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
}

impl Default for Gate {
    fn default() -> Self {
        Self { fail_on: Level::Must, spec: Spec::default(), strict: false, baseline: None }
    }
}

/// What a baseline file says, as a report records it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    /// The file's name.
    pub file: String,
    /// What hostproof has added or corrected since this catalogue does not gate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub catalogue: Option<u32>,
    /// The tools, tests and files that an app's checks were run for. Each must still be there.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub subjects: BTreeSet<String>,
    /// By check id, or `id[subject]`. A check that is not listed must pass.
    pub expect: BTreeMap<String, Expectation>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Expectation {
    #[serde(flatten)]
    pub ending: Ending,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
}
