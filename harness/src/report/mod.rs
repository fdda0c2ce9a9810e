//! What a run leaves behind: the report, the gate that judges it, and each form in which it is shown.

mod data;
mod excerpts;
mod folder;
mod gate;
mod github;
mod journal_file;
mod junit;
mod out_folder;
mod page;
mod read;
#[cfg(test)]
pub(crate) mod sample;
mod summary;
pub(crate) mod template;
mod terminal;
#[cfg(test)]
mod tests;
mod wording;

pub use data::*;
pub use folder::RunFolder;
pub use gate::{Finding, Gate, Judgement, Outcome, Spec, Standing};
pub(crate) use out_folder::write_whole;
pub use out_folder::{FolderError, OutFolder};
pub use read::{StoredRun, schema};
pub use terminal::Terminal;
pub use wording::families;
pub(crate) use wording::grouped;
