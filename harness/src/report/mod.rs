//! What a run leaves behind: the report, the gate that judges it, and each form in which it is shown.

mod data;
mod folder;
mod gate;
mod journal_file;
mod out_folder;
mod terminal;

pub use data::*;
pub use folder::RunFolder;
pub use gate::{Finding, Gate, Judgement, Outcome, Spec, Standing};
pub use out_folder::{FolderError, OutFolder};
pub use terminal::Terminal;
