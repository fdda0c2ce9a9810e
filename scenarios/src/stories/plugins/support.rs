//! Which components of a plugin a host supports at all.

use hostproof_fixtures::plugin::Component;

use crate::prelude::*;

pub const SERVERS: &[Component] = &[Component::Stdio, Component::Http];
/// All that a complete package holds. That leaves out `sse`, which an `Observation` learns of by itself.
pub const EVERYTHING: &[Component] = &[Component::Skill, Component::Stdio, Component::Http];

/// What the host made of two valid packages.
pub struct Support {
    pub loads: Vec<Component>,
    /// The servers that it started or contacted, whether or not it then connected.
    pub tries: Vec<Component>,
    /// Whether the model is told of a server's tools. Some hosts keep them behind a search.
    pub offers_tools: bool,
    /// Whether two valid plugins load side by side, which every check needs for its control.
    pub keeps_both: bool,
    pub evidence: Vec<Recorded>,
}

impl Support {
    /// The most that a host could do, which is what to wait for while nothing is known.
    pub fn full() -> Self {
        Self {
            loads: EVERYTHING.into(),
            tries: SERVERS.into(),
            offers_tools: true,
            keeps_both: true,
            evidence: Vec::new(),
        }
    }
}
