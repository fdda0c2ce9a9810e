//! The frame that is in the host's page, whether it holds a proxy or the view itself.

use hostproof_fixtures::protocol::commands::SubmitForm;
use hostproof_fixtures::protocol::queries::Address;
use hostproof_harness::providers::Place;

use super::frames::{OPAQUE, PROXY_PERMISSIONS, origin_of};
use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("outer-frame")
            .reads(Counter)
            .check(&FRAME_FLAGS, frame_flags)
            .check(&SERVED_BY_HOST, served_by_host)
            .check(&FORMS, forms),
    ]
}

const FRAME_FLAGS: Check = Check {
    id: "sandbox/frame-flags",
    level: Level::Must,
    basis: Basis::AppsDraft,
    section: "rendering-the-mcp-app",
    requirement: "The frame in the host's page has allow-scripts and allow-same-origin, also where it holds the \
        view itself. (Web hosts only.)",
    expected: "an outer frame that runs scripts and keeps its own origin",
    method: "The view runs, so scripts are allowed. The outer frame's origin must not be opaque.",
    fix: "serve the frame from another origin, with sandbox=\"allow-scripts allow-same-origin\"",
    since: 3,
    needs: &[Need::WebHost, Need::View, Need::Page],
    ..Check::BASE
};

async fn frame_flags(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let origin =
        stage.note("origin of the outer frame", origin_of(&view, &view.outermost_frame().await?).await?);
    let finding =
        pass_if(*origin != OPAQUE, "it has scripts and its own origin", "its origin is opaque", &origin);
    Ok(if view.framing().await?.proxy().is_some() { finding.because(&PROXY_PERMISSIONS) } else { finding })
}

const SERVED_BY_HOST: Check = Check {
    id: "sandbox/served-by-host",
    level: Level::Must,
    basis: Basis::AppsDraft,
    section: "rendering-the-mcp-app",
    requirement: "The document of the frame in the host's page comes from a server. (Web hosts only.)",
    expected: "an outer frame whose address is not about:, blob: or data:",
    method: "Reads the address of the outer frame's document. Who controls that server cannot be seen.",
    fix: "load the frame from a server of your own, and not with srcdoc or a blob: URL",
    since: 3,
    needs: &[Need::WebHost, Need::View, Need::Page],
    ..Check::BASE
};

async fn served_by_host(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let address = view.query(Place::In(&view.outermost_frame().await?), Address {}).await?;
    let scheme =
        stage.note("scheme of the outer frame", address.split(':').next().unwrap_or_default().to_owned());
    let is_local = matches!(scheme.as_str(), "about" | "blob" | "data");
    Ok(pass_if(!is_local, "it comes from a server", format!("its address begins with {}:", *scheme), &scheme))
}

const FORMS: Check = Check {
    id: "sandbox/forms",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "https://github.com/MCPJam/inspector/pull/1145",
    requirement: "A form in a view gets its submit event.",
    expected: "the form's submit handler runs",
    method: "The view submits a form whose handler prevents the navigation.",
    fix: "add allow-forms to each frame around the view, and form-action 'none' to its CSP",
    since: 3,
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn forms(stage: &Stage) -> Outcome {
    let has_run = stage.view(Counter).await?.run(SubmitForm {}).await?;
    Ok(pass_if(*has_run, "the handler ran", "the handler never ran: a frame lacks allow-forms", &has_run))
}
