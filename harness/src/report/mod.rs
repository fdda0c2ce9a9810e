//! What a run leaves behind: the report, the gate that judges it, and each form in which it is shown.

mod data;
mod folder;
mod gate;
mod journal_file;
mod out_folder;
mod terminal;
mod github;
mod excerpts;
mod page;
pub(crate) mod template;
mod junit;
mod read;
mod summary;
mod wording;

pub use data::*;
pub use folder::RunFolder;
pub use gate::{Finding, Gate, Judgement, Outcome, Spec, Standing};
pub use out_folder::{FolderError, OutFolder};
pub(crate) use out_folder::write_whole;
pub use read::{StoredRun, schema};
pub use wording::families;
pub(crate) use wording::grouped;
pub use terminal::Terminal;
