//! Where a resource's `_meta.ui` is taken from.

use hostproof_fixtures::protocol::commands::LoadKind::Fetch;

use crate::checks::csp::need_csp;
use crate::prelude::*;
use crate::support::probes::{Fate, Probe};

pub fn scenario() -> Scenario {
    Scenario::new("resource-meta").check(&META_ON_LIST, meta_on_list).check(&META_PRECEDENCE, meta_precedence)
}

async fn fetch(view: &View, origin: &str) -> Outcome<Fate> {
    Probe::at(Fetch, origin).send(view).await
}

/// The failure for an origin that was declared and is blocked, on a host that does open declared origins.
async fn not_granted(stage: &Stage, whose: &str, violation: Recorded) -> Outcome {
    Ok(match fetch(&stage.view(Fixture::Granted).await?, origin::CONNECT).await? {
        Fate::Arrived(control) => fail(format!("the {whose}'s origin is blocked"), (violation, control)),
        _ => unsupported("the host opens no declared origin, so nothing shows which metadata it reads"),
    })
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
    needs: &[Need::View],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn meta_on_list(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::ListMeta).await?;
    need_csp(&view).await?;
    Ok(match fetch(&view, origin::LISTED).await? {
        Fate::Arrived(hit) => pass("the list entry's origin was reached", hit),
        Fate::Blocked(violation) => not_granted(stage, "list entry", violation).await?,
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
    needs: &[Need::View],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

async fn meta_precedence(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Conflict).await?;
    need_csp(&view).await?;
    Ok(match (fetch(&view, origin::LISTED).await?, fetch(&view, origin::CONNECT).await?) {
        (Fate::Arrived(hit), _) => fail("the list entry's origin was reached", hit),
        (Fate::Blocked(violation), Fate::Arrived(hit)) => {
            pass("only the content item's origin is open", (violation, hit))
        }
        (_, Fate::Blocked(violation)) => not_granted(stage, "content item", violation).await?,
        _ => Fate::unknown(),
    })
}
