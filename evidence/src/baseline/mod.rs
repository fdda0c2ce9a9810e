//! Baselines: how each check is known to end on one host, so that any change turns the gate red.

mod file;
#[cfg(test)]
mod tests;
mod update;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::file::{BaselineFile, Target};
use crate::verdict::Ending;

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
