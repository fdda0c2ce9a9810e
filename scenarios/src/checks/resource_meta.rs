//! Where a resource's `_meta.ui` is taken from.

use super::csp_denied::need_policy;
use crate::support::prelude::*;
use crate::support::probes::{Fate, Probe, fate};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("resource-meta")
            .check(&META_ON_LIST, meta_on_list)
            .check(&META_PRECEDENCE, meta_precedence),
    ]
}

/// The control for a grant that had no effect.
async fn need_grants(stage: &Stage) -> Outcome<()> {
    match fate(&stage.view(Fixture::Granted).await?, Probe::at("fetch", origin::CONNECT)).await? {
        Fate::Arrived(_) => Ok(()),
        _ => Err(unsupported("the host opens no declared origin, so nothing shows which metadata it reads")),
    }
}

const META_ON_LIST: Check = Check {
    id: "resource/meta-on-list",
    level: Level::Must,
    basis: Basis::AppsDraft,
    section: "metadata-location",
    requirement: "_meta.ui that is given only on the resources/list entry is honoured.",
    expected: "an origin that only the list entry declares can be reached",
    method: "The view fetches from that origin. An undeclared origin, and one declared on a content item, \
        are the controls.",
    fix: "when the content item has no _meta.ui, use that of the resources/list entry",
    peers: &["resources/meta-both-locations"],
    ..Check::BASE
};

async fn meta_on_list(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::ListMeta).await?;
    need_policy(&view).await?;
    Ok(match fate(&view, Probe::at("fetch", origin::LISTED)).await? {
        Fate::Arrived(hit) => pass("the list entry's origin was reached").citing([&hit]),
        Fate::Blocked(violation) => need_grants(stage)
            .await
            .map(|()| fail("the list entry's origin is blocked").citing([&violation]))?,
        Fate::Unknown => Fate::unknown(),
    })
}

const META_PRECEDENCE: Check = Check {
    id: "resource/meta-precedence",
    level: Level::Must,
    basis: Basis::AppsDraft,
    section: "metadata-location",
    requirement: "Where list entry and content item disagree, the content item wins.",
    expected: "the content item's origin can be reached, and the list entry's cannot",
    method: "The two declare different origins, and the view fetches from both.",
    fix: "take _meta.ui whole from the content item when it has one; do not merge the two",
    peers: &["resources/meta-precedence"],
    ..Check::SECURITY
};

async fn meta_precedence(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Conflict).await?;
    need_policy(&view).await?;
    let listed = fate(&view, Probe::at("fetch", origin::LISTED)).await?;
    Ok(match (listed, fate(&view, Probe::at("fetch", origin::CONNECT)).await?) {
        (Fate::Arrived(hit), _) => fail("the list entry's origin was reached").citing([&hit]),
        (Fate::Blocked(violation), Fate::Arrived(hit)) => {
            pass("only the content item's origin is open").citing([&violation, &hit])
        }
        (_, Fate::Blocked(violation)) => need_grants(stage)
            .await
            .map(|()| fail("the content item's origin is blocked").citing([&violation]))?,
        _ => Fate::unknown(),
    })
}
