//! What a run's folder carries so that it can be verified and repeated.

mod agreement;
mod checkout;
mod commands;
mod gather;
pub(crate) mod named;
mod secrets;
mod stored;
mod verify;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::commands::commands;
pub use self::stored::Unpacked;
pub use self::verify::{Digests, Verification, verify};

/// The profile of a run, with the files that it names, the baseline and the command line.
pub struct Bundle {
    manifest: Manifest,
    /// Of each file that the manifest lists.
    contents: BTreeMap<String, Vec<u8>>,
}

/// reproduce/manifest.json. Paths start at its own folder.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    format: u32,
    profile: String,
    #[serde(flatten)]
    arguments: Arguments,
    /// The variables that were given with `--set`.
    set: BTreeMap<String, String>,
    /// Those of them whose value has a placeholder in it.
    hidden_settings: BTreeSet<String>,
    /// The variables of the environment that placeholders stand for.
    pass_env: Vec<String>,
    files: BTreeMap<String, Carried>,
    /// Listed because CI servers drop empty folders from what they store, as they drop a file's mode.
    folders: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Carried {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    executable: bool,
    /// Whether placeholders stand in it for secrets.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
}

/// The words of `hostproof run` that name no file, and are not particular to one machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Arguments {
    pub options: Vec<String>,
    pub gate: Vec<String>,
    /// The globs, `--exclude` and `--negative`.
    pub selection: Vec<String>,
    /// As `I/N`.
    pub shard: Option<String>,
}

impl Bundle {
    /// The variables of the reader's environment that may replace placeholders.
    pub fn pass_env(&self) -> &[String] {
        &self.manifest.pass_env
    }

    pub fn arguments(&self) -> &Arguments {
        &self.manifest.arguments
    }

    pub fn arguments_mut(&mut self) -> &mut Arguments {
        &mut self.manifest.arguments
    }
}
