//! Host profiles: all that hostproof knows of a host is one TOML file.

mod action_rules;
mod document;
mod files;
mod format;
mod limits;
mod load;
mod names;
mod rules;
mod schema;
mod scope;
mod source_rules;
mod step;
mod step_rules;
mod template;
#[cfg(test)]
mod tests;
mod vars;
mod wording;

pub use document::{Document, Place, ProfileError, Review};
pub use files::write_files;
pub use format::*;
pub use load::{Loaded, load, parse_setting};
pub use names::Names;
pub use schema::schema;
pub use scope::Scope;
pub use step::*;
pub use step_rules::saved_names;
pub use wording::suggest;
