//! Each check is declared just above the function that judges it.

mod app_tools;
mod callback;
mod capabilities;
mod consent;
mod context;
mod csp_cause;
mod csp_denied;
mod csp_granted;
mod csp_tricks;
mod display;
mod display_trip;
mod download;
mod fallback;
mod lifecycle_data;
mod lifecycle_end;
mod link;
mod message;
mod modalities;
mod model_context;
mod navigation;
mod negotiation;
mod permissions;
mod plugin;
mod resource;
mod resource_meta;
mod review;
mod routing;
mod sampling;
mod sandbox;
mod sandbox_proxy;
mod size;
mod streaming;
mod teardown;
mod view_state;
mod visibility;
mod wire;
mod wire_shapes;

use hostproof_harness::scenario::Scenario;

/// The check that must fail when the callback is cut.
pub const NEGATIVE_TARGET: &str = callback::CLICK.id;
/// What the negative control runs.
pub const NEGATIVE_CONTROL: [&str; 2] = [resource::RENDER.id, NEGATIVE_TARGET];

/// In the order of a run: what the rest depends on comes first, and what kills a server comes last.
pub fn all() -> Vec<Scenario> {
    let families = [
        resource::scenarios,
        negotiation::scenarios,
        fallback::scenarios,
        lifecycle_data::scenarios,
        streaming::scenarios,
        wire::scenarios,
        callback::scenarios,
        consent::scenarios,
        visibility::scenarios,
        routing::scenarios,
        sandbox::scenarios,
        sandbox_proxy::scenarios,
        csp_denied::scenarios,
        csp_granted::scenarios,
        csp_tricks::scenarios,
        resource_meta::scenarios,
        navigation::scenarios,
        permissions::scenarios,
        context::scenarios,
        size::scenarios,
        display::scenarios,
        link::scenarios,
        message::scenarios,
        modalities::scenarios,
        model_context::scenarios,
        download::scenarios,
        sampling::scenarios,
        app_tools::scenarios,
        view_state::scenarios,
        capabilities::scenarios,
        lifecycle_end::scenarios,
        teardown::scenarios,
        plugin::scenarios,
        callback::fatal_scenarios,
    ];
    families
        .into_iter()
        .flat_map(|family| family())
        .map(|scenario| scenario.reviewed(review::review))
        .collect()
}
