//! Baselines: how each check is known to end on one host, so that any change turns the gate red.

mod file;
#[cfg(test)]
mod tests;
mod update;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::file::{BaselineFile, Target};
use crate::verdict::{Ending, Verdict};

/// What a baseline file says, as a report records it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    /// The file's name.
    pub file: String,
    /// Checks that are newer than this do not gate, unless they are listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub catalogue: Option<u32>,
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

impl Baseline {
    pub fn predates(&self, verdict: &Verdict) -> bool {
        self.catalogue.is_some_and(|catalogue| verdict.since > catalogue)
    }
}
