//! Agent Plugins 1.0.0. Each check installs packages of its own, looks at what the host made of them, and removes them.

mod components;
mod lifecycle;
mod manifest;
mod remote;
mod subprocess;

use hostproof_harness::scenario::Scenario;

pub use self::lifecycle::SKILL_LISTED;

pub fn scenarios() -> Vec<Scenario> {
    [
        lifecycle::scenarios(),
        manifest::scenarios(),
        components::scenarios(),
        subprocess::scenarios(),
        remote::scenarios(),
    ]
    .concat()
}

mod prelude {
    pub use hostproof_fixtures::plugin::{Component, Conduct, Due, Launch, Package, Part, VERSION, schema};

    pub use crate::prelude::*;
    pub use crate::stories::plugins::{
        EVERYTHING, Installation, Observation, SERVERS, need, support, try_out,
    };
}
