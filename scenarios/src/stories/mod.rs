//! What is played before a check judges, where that takes more than a step or two. All waiting is here.
//!
//! A story returns what it saw, and names no check.

pub mod app_tools;
pub mod calls;
pub mod consent;
pub mod context;
pub mod delivery;
pub mod display;
pub mod download;
pub mod endings;
pub mod link;
pub mod moments;
pub mod navigation;
pub mod pair;
pub mod parting;
pub mod plugins;
pub mod proxy;
pub mod requests;
pub mod resources;
pub mod size;
pub mod speech;
pub mod spellings;
pub mod theme;
pub mod tour;
pub mod waiting_together;

use crate::prelude::*;

/// Steps that do not fit one part of a story say nothing of the host, and must not cost the other parts their findings.
fn as_obstacle(finding: Finding) -> Finding {
    if finding.status == Status::Error { inconclusive(finding.observed) } else { finding }
}
