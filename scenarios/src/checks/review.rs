//! What is done with the finding of every check: naming its cause, and judging the messages that its views got.

use hostproof_evidence::check::FIRST_CATALOGUE;
use hostproof_evidence::finding::Cause;

use super::{callback, csp, lifecycle, plugin, resource, wire};
use crate::prelude::*;

pub async fn review(stage: &Stage, check: &Check, mut finding: Finding) -> Finding {
    finding.sightings = wire::sightings(stage);
    // A baseline from before this check cannot know what the host sends on the paths that the check opens.
    for sighting in finding.sightings.iter_mut().filter(|_| check.since > FIRST_CATALOGUE) {
        sighting.case.since = sighting.case.since.max(Some(check.since));
    }
    finding.because = match finding.because {
        Some(Cause::NoView) => Some(Cause::Check(&resource::RENDER)),
        Some(Cause::NoHandshake) => Some(Cause::Check(&lifecycle::INITIALIZE)),
        Some(Cause::NoCallbacks) => Some(Cause::Check(&callback::CLICK)),
        Some(Cause::NoPlugins) => Some(Cause::Check(&plugin::SKILL_LISTED)),
        None => csp::cause_of(stage, check, &finding).await.map(Cause::Check),
        named => named,
    };
    finding
}
