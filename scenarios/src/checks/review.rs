//! What is done with the finding of every check: naming its cause, and judging the messages that its views got.

use hostproof_harness::finding::Cause;

use super::{callback, csp_cause, lifecycle_data, plugin, resource, wire_shapes};
use crate::support::prelude::*;

pub async fn review(stage: &Stage, check: &Check, mut finding: Finding) -> Finding {
    finding.sightings = wire_shapes::sightings(stage);
    finding.because = match finding.because {
        Some(Cause::NoView) => Some(Cause::Check(&resource::RENDER)),
        Some(Cause::NoHandshake) => Some(Cause::Check(&lifecycle_data::INITIALIZE)),
        Some(Cause::NoCallbacks) => Some(Cause::Check(&callback::CLICK)),
        Some(Cause::NoPlugins) => Some(Cause::Check(&plugin::SKILL_LISTED)),
        None => csp_cause::of(stage, check, &finding).await.map(Cause::Check),
        named => named,
    };
    finding
}
