//! The checks of a host: one module for each prefix of the ids. Each check is declared just above its function.

mod app_tools;
mod callback;
mod consent;
mod context;
mod csp;
mod display;
mod download;
mod fallback;
mod lifecycle;
mod link;
mod message;
mod model_context;
mod moment;
mod navigation;
mod negotiation;
mod permissions;
mod plugin;
mod resource;
mod review;
mod routing;
mod sampling;
mod sandbox;
mod size;
mod tour;
mod view_state;
mod visibility;
mod wire;

use hostproof_harness::scenario::Scenario;

/// The check that must fail when the callback is cut.
pub const NEGATIVE_TARGET: &str = callback::CLICK.id;
/// What the negative control runs.
pub const NEGATIVE_CONTROL: [&str; 2] = [resource::RENDER.id, NEGATIVE_TARGET];

/// In the order of a report. The planner decides the order in which they are played.
pub fn all() -> Vec<Scenario> {
    let families = [
        resource::scenarios,
        negotiation::scenarios,
        fallback::scenarios,
        lifecycle::scenarios,
        wire::scenarios,
        callback::scenarios,
        consent::scenarios,
        visibility::scenarios,
        routing::scenarios,
        sandbox::scenarios,
        csp::scenarios,
        navigation::scenarios,
        permissions::scenarios,
        context::scenarios,
        size::scenarios,
        display::scenarios,
        link::scenarios,
        message::scenarios,
        model_context::scenarios,
        download::scenarios,
        sampling::scenarios,
        app_tools::scenarios,
        view_state::scenarios,
        moment::scenarios,
        tour::scenarios,
        plugin::scenarios,
    ];
    families
        .into_iter()
        .flat_map(|family| family())
        .map(|scenario| scenario.reviewed(review::review))
        .collect()
}
