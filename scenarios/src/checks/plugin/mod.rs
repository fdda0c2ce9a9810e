//! Agent Plugins 1.0.0. Each check, or a story that a few share, installs packages of its own, looks at what the host
//! made of them, and removes them.

mod components;
mod layout;
mod lifecycle;
mod manifest;
mod remote;
mod reporting;
mod sse;
mod subprocess;
mod transports;
mod variables;

use hostproof_harness::scenario::Scenario;

pub use self::lifecycle::SKILL_LISTED;

pub fn scenarios() -> Vec<Scenario> {
    [
        lifecycle::scenarios(),
        manifest::scenarios(),
        components::scenarios(),
        layout::scenarios(),
        subprocess::scenarios(),
        variables::scenarios(),
        remote::scenarios(),
        transports::scenarios(),
        reporting::scenarios(),
    ]
    .concat()
}

mod prelude {
    pub use hostproof_fixtures::plugin::{Component, Conduct, Due, Launch, Package, Part, VERSION, schema};

    pub use crate::prelude::*;
    pub use crate::stories::plugins::{
        BareStart, EVERYTHING, Installation, Observation, SERVERS, bare_start, need, support, try_out,
    };

    /// Marks cases that this catalogue added to an older check.
    pub fn since(catalogue: u32, found: impl IntoIterator<Item = (String, Finding)>) -> Cases {
        found.into_iter().map(|(case, found)| (case, found.since(catalogue))).collect()
    }
}
