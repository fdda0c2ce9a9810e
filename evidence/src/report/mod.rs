//! What a run leaves behind: the report, the gate that judges it, and each form in which it is shown.

mod bug_report;
mod data;
pub mod digests;
mod excerpts;
mod folder;
mod gate;
mod gate_rules;
mod github;
mod journal_file;
mod junit;
pub mod layout;
mod out_folder;
pub(crate) mod page;
pub mod read;
mod resume;
#[cfg(test)]
pub(crate) mod sample;
mod summary;
pub(crate) mod template;
mod terminal;
#[cfg(test)]
mod tests;
mod wording;

pub use data::*;
pub use folder::{RunFolder, schema};
pub use gate::{Finding, Judgement, Outcome, Standing};
pub use gate_rules::{Baseline, Expectation, Gate, Spec};
pub use out_folder::{FolderError, OutFolder, write_whole};
pub use read::StoredRun;
pub use resume::EarlierPart;
pub use terminal::Terminal;
pub use wording::families;
pub(crate) use wording::{grouped, not_run, provenance};
