//! Modes that the host enters without being asked by the view.

use crate::prelude::*;
use crate::stories::display::{maximize, uncover_page};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("host-button").takes(Counter, Trace::HARMLESS).check(&HOST_BUTTON, host_button),
        Scenario::new("preferred-mode").check(&PREFERRED_MODE, preferred_mode),
    ]
}

const HOST_BUTTON: Check = Check {
    id: "display/host-button",
    level: Level::Must,
    basis: Basis::Apps,
    section: "display-modes",
    requirement: "The host's own button does not put a view in a mode that the view left out of its list.",
    expected: "the frame stays inline, or there is no button",
    method: "Plays the profile's maximize steps on a view that declares only inline. A view that declares every \
        mode is the control.",
    fix: "show the button only for a view whose availableDisplayModes has fullscreen",
    since: 3,
    needs: &[Need::View, Need::Page, Need::Maximize],
    ..Check::BASE
};

async fn host_button(stage: &Stage) -> Outcome {
    if !stage.view(Counter).await?.context().offers_mode("fullscreen") {
        return Ok(unsupported("the host does not advertise fullscreen"));
    }
    let control = maximize(stage, Counter).await?;
    if !*control {
        return Err(inconclusive("the control failed: the `maximize` steps do not move a view's frame"));
    }
    let moved = maximize(stage, Fixture::InlineOnly).await?;
    Ok(pass_if(
        !*moved,
        "the view stayed inline",
        "the button moved a view that can only be inline",
        (control, &moved),
    ))
}

const PREFERRED_MODE: Check = Check {
    id: "display/preferred-mode",
    level: Level::May,
    basis: Basis::Sdk,
    section: "display-modes",
    requirement: "A view is opened in the mode that its resource prefers, unless its list leaves that mode out.",
    expected: "fullscreen for a view that prefers it, and inline for one that prefers it and lists only inline",
    method: "Reads the displayMode that each of the two views is told.",
    fix: "follow _meta.ui.preferredDisplayMode only if both the view and the host have that mode",
    since: 3,
    needs: &[Need::View],
    ..Check::BASE
};

async fn preferred_mode(stage: &Stage) -> Outcome {
    let opened = async |fixture| {
        let view = stage.view(fixture).await?;
        view.barrier().await?;
        let found = view
            .handshake()
            .map(|handshake| (view.context().display_mode() == Some("fullscreen"), handshake));
        uncover_page(stage).await;
        found
    };
    let (is_followed, handshake) = opened(Fixture::Preferring).await?;
    if !is_followed {
        return Ok(
            unsupported("the host does not open a view in the mode that it prefers").citing([handshake])
        );
    }
    let (is_fullscreen, other) = opened(Fixture::PreferringInVain).await?;
    let otherwise = "a view that lists only inline was opened in fullscreen";
    Ok(pass_if(
        !is_fullscreen,
        "the preference is followed where it is allowed",
        otherwise,
        (handshake, other),
    ))
}
