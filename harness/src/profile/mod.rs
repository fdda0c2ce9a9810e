//! Host profiles: all that hostproof knows of a host is one TOML file.

mod action_rules;
mod files;
mod format;
mod keys;
mod limits;
mod load;
mod locator;
mod lock;
mod names;
mod review;
mod rules;
mod schema;
mod scope;
mod seconds;
mod source_rules;
mod step;
mod step_rules;
mod template;
#[cfg(test)]
mod tests;
mod vars;
mod version;

pub use files::write_files;
pub use format::*;
pub use hostproof_evidence::document::{Document, DocumentError as ProfileError, Place};
pub use hostproof_evidence::text::suggest;
pub use keys::parse_chord;
pub use load::{Loaded, load, parse_setting};
pub use locator::Locator;
pub use lock::Lock;
pub(crate) use lock::LockedSource;
pub use names::Names;
pub use review::Review;
pub use schema::schema;
pub use scope::Scope;
pub use seconds::Seconds;
pub use step::*;
pub use step_rules::saved_names;
pub use vars::check_value;
pub(crate) use version::parse_version;
