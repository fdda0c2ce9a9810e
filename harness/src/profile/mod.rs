//! Host profiles: all that hostproof knows of a host is one TOML file.

mod action_rules;
mod files;
mod format;
mod limits;
mod load;
mod names;
mod review;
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

pub use files::write_files;
pub use format::*;
pub use hostproof_evidence::document::{Document, DocumentError as ProfileError, Place, suggest};
pub use load::{Loaded, load, parse_setting};
pub use names::Names;
pub use review::Review;
pub use schema::schema;
pub use scope::Scope;
pub use step::*;
pub use step_rules::saved_names;
pub use vars::check_value;
