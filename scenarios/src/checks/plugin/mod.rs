//! Agent Plugins 1.0.0. Each check installs packages of its own, looks at what the host made of them, and removes them.

mod bench;
mod components;
mod lifecycle;
mod manifest;
mod remote;
mod sight;
mod subprocess;

use hostproof_harness::scenario::Scenario;

pub use self::lifecycle::SKILL_LISTED;

pub fn scenarios() -> Vec<Scenario> {
    let groups = [
        lifecycle::scenarios,
        manifest::scenarios,
        components::scenarios,
        subprocess::scenarios,
        remote::scenarios,
    ];
    groups.into_iter().flat_map(|group| group()).collect()
}

mod prelude {
    pub use hostproof_fixtures::plugin::{Component, Conduct, Due, Launch, Package, Part, VERSION, schema};
    pub use strum::VariantArray;

    pub use super::bench::{Bench, need, support, try_out};
    pub use super::sight::Sight;
    pub use crate::support::prelude::*;

    pub const SERVERS: &[Component] = &[Component::Stdio, Component::Http];
    pub const EVERYTHING: &[Component] = Component::VARIANTS;
}
