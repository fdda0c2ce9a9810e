//! Host profiles: all that hostproof knows of a host is one TOML file.

mod format;

mod step;

pub use format::*;
pub use step::*;
