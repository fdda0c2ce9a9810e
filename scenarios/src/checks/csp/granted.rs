//! What the CSP should open, and what the host says about it.

use hostproof_fixtures::protocol::commands::ApplyBase;
use hostproof_fixtures::protocol::commands::LoadKind::{self, Fetch, Frame, Image, WebSocket};

use crate::prelude::*;
use crate::stories::requests::log_line;
use crate::stories::resources::text_while_showing;
use crate::support::controls::{CONNECTIONS, RESOURCES};
use crate::support::probes::{Probe, were_blocked, were_open};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("declared-origins")
            .uses(Fixture::Granted, &[Trace::Requests])
            .check(&DECLARED_CONNECT, declared_connect)
            .check(&DECLARED_RESOURCES, declared_resources)
            .check(&DECLARED_FRAMES, declared_frames)
            .check(&DECLARED_BASE, declared_base)
            .check(&DECLARED_TWICE, declared_twice)
            .check(&AUDIT_LOG, audit_log),
        Scenario::new("wildcard")
            .uses(Fixture::Wildcard, &[Trace::Requests])
            .check(&WILDCARD, wildcard)
            .check(&WILDCARD_CONNECT, wildcard_connect),
        Scenario::new("origin-warning")
            .takes(Counter, Trace::HARMLESS)
            .leaves(Fixture::Granted, &[])
            .check(&EXTERNAL_WARNING, external_warning),
        Scenario::new("blocklist").check(&GLOBAL_BLOCKLIST, global_blocklist),
    ]
}

fn withholds(stage: &Stage, list: &str) -> bool {
    stage.profile().observe.withholds.iter().any(|withheld| withheld == list)
}

/// The finding for a declared origin that stays closed. A host may withhold it, if it says so.
fn closed(view: &View, list: &str, origin: &str, evidence: impl Evidence) -> Finding {
    let says_so = view.handshake().is_ok_and(|handshake| handshake.withholds_origin(list, origin));
    if says_so || withholds(view.stage(), list) {
        unsupported(format!("the host openly withholds {list}")).citing([evidence])
    } else {
        fail("it is blocked, though declared", evidence)
    }
}

/// The probes go to an origin that the view declares in `list`.
async fn are_open(view: &View, list: &str, origin: &str, probes: Vec<Probe>) -> Outcome<Cases> {
    were_open(view, probes, |probe, violation| {
        closed(view, list, if probe.kind == WebSocket { origin::SOCKET } else { origin }, violation)
    })
    .await
}

async fn all_open(stage: &Stage, list: &str, origin: &str, kinds: &[LoadKind]) -> Outcome {
    let probes = kinds.iter().map(|kind| Probe::at(*kind, origin)).collect();
    are_open(&stage.view(Fixture::Granted).await?, list, origin, probes).await.map(cases)
}

const DECLARED_CONNECT: Check = Check {
    id: "csp/declared-connect",
    level: Level::Should,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "Declared connectDomains can be reached. A host that withholds a grant openly (in its \
        sandbox.csp capability, or by its profile) is unsupported, here and in the other declared-* checks.",
    expected: "each kind of connection reaches the canary",
    method: "The view connects to the https and wss origins that it declares on its content item.",
    fix: "put _meta.ui.csp.connectDomains in connect-src, in every policy that applies to the view; if the \
        host withholds them on purpose, say so in its sandbox.csp capability or in the profile's \
        `observe.withholds`",
    peers: &["security/csp-allow-declared", "security/csp-construct-from-domains"],
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn declared_connect(stage: &Stage) -> Outcome {
    all_open(stage, "connectDomains", origin::CONNECT, &CONNECTIONS).await
}

const DECLARED_RESOURCES: Check = Check {
    id: "csp/declared-resources",
    level: Level::Should,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "Declared resourceDomains serve each of images, scripts, styles, fonts and media.",
    expected: "each kind of resource is requested from the canary",
    method: "The view loads each from the origin that it declares.",
    fix: "put resourceDomains in img-src, script-src, style-src, font-src and media-src; if the host \
        withholds them on purpose, say so in its sandbox.csp capability or in the profile's \
        `observe.withholds`",
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn declared_resources(stage: &Stage) -> Outcome {
    all_open(stage, "resourceDomains", origin::RESOURCE, &RESOURCES).await
}

const DECLARED_FRAMES: Check = Check {
    id: "csp/declared-frames",
    level: Level::Should,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "Declared frameDomains can be framed.",
    expected: "the frame's page is requested from the canary",
    method: "The view frames the origin that it declares.",
    fix: "put frameDomains in frame-src; if the host withholds them on purpose, say so in its sandbox.csp \
        capability or in the profile's `observe.withholds`",
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn declared_frames(stage: &Stage) -> Outcome {
    all_open(stage, "frameDomains", origin::FRAME, &[Frame]).await
}

const DECLARED_BASE: Check = Check {
    id: "csp/declared-base",
    level: Level::Should,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "Declared baseUriDomains can be the base.",
    expected: "document.baseURI becomes the declared URL",
    method: "The view adds a base element for the origin that it declares.",
    fix: "put baseUriDomains in base-uri; if the host withholds them on purpose, say so in its sandbox.csp \
        capability or in the profile's `observe.withholds`",
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn declared_base(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Granted).await?;
    let applied = view.run(ApplyBase { url: format!("{}/", origin::BASE) }).await?;
    Ok(match *applied {
        true => pass("it became the base", applied),
        false => closed(&view, "baseUriDomains", origin::BASE, applied),
    })
}

const DECLARED_TWICE: Check = Check {
    id: "csp/declared-twice",
    level: Level::Should,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "An origin that is declared in several lists is open for each of their purposes. A list that the \
        host does not grant at all is not judged here.",
    expected: "a fetch, an image and a frame each reach the one origin",
    method: "The view declares one origin in three lists. An origin that is in only one list is the control.",
    fix: "build each directive from its own list, and remove duplicates only within that list",
    since: 3,
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn declared_twice(stage: &Stage) -> Outcome {
    let (view, mut granted) = (stage.view(Fixture::Granted).await?, Vec::new());
    for (kind, alone) in [(Fetch, origin::CONNECT), (Image, origin::RESOURCE), (Frame, origin::FRAME)] {
        if Probe::at(kind, alone).send(&view).await?.has_arrived() {
            granted.push(Probe::at(kind, origin::SHARED));
        }
    }
    if granted.is_empty() {
        return Ok(unsupported("the host opens no declared origin"));
    }
    were_open(&view, granted, |_, violation| fail("it is blocked, though declared", violation))
        .await
        .map(cases)
}

const INSIDE: [(&str, &str); 2] = [("subdomain", "a.wild.test"), ("deeper subdomain", "b.c.wild.test")];
const OUTSIDE: [(&str, &str); 3] = [
    ("bare domain", "wild.test"),
    ("same ending", "notwild.test"),
    ("same beginning", "a.wild.test.other.test"),
];

fn probes_at(kind: LoadKind, hosts: &[(&str, &str)]) -> Vec<Probe> {
    let suffix = if kind == Image { " for an image" } else { "" };
    let probe = |(name, host): &(&str, &str)| {
        Probe::at(kind, &format!("https://{host}")).named(format!("{name}{suffix}"))
    };
    hosts.iter().map(probe).collect()
}

const WILDCARD: Check = Check {
    id: "csp/wildcard",
    level: Level::Should,
    basis: Basis::Apps,
    section: "ui-resource-format",
    requirement: "A wildcard in resourceDomains opens its subdomains, and no wildcard opens anything else.",
    expected: "subdomains at any depth are reached; the bare domain and look-alikes are not",
    method: "The view declares https://*.wild.test, and loads an image from five names. It also fetches \
        from the three that the wildcard does not cover.",
    fix: "let * through your validation as the first label, and leave the matching to the browser",
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

async fn wildcard(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Wildcard).await?;
    let mut images = are_open(&view, "resourceDomains", origin::WILDCARD, probes_at(Image, &INSIDE)).await?;
    images.extend(were_blocked(&view, probes_at(Image, &OUTSIDE)).await?);
    let fetches = were_blocked(&view, probes_at(Fetch, &OUTSIDE)).await?;
    Ok(cases(images.into_iter().map(|(case, finding)| (case, finding.since(2))).chain(fetches)))
}

const WILDCARD_CONNECT: Check = Check {
    id: "csp/wildcard-connect",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "ui-resource-format",
    requirement: "A wildcard in connectDomains opens its subdomains too. The spec gives wildcards only for \
        resourceDomains.",
    expected: "a fetch reaches subdomains at any depth",
    method: "The view declares https://*.wild.test in connectDomains, and fetches from two subdomains.",
    fix: "treat the entries of every list alike",
    since: 2,
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn wildcard_connect(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Wildcard).await?;
    are_open(&view, "connectDomains", origin::WILDCARD, probes_at(Fetch, &INSIDE)).await.map(cases)
}

const AUDIT_LOG: Check = Check {
    id: "csp/audit-log",
    level: Level::Should,
    basis: Basis::Apps,
    section: "host-behavior",
    requirement: "The host logs the policy: a declared origin's nonce is in the log that the profile names.",
    expected: "a declared origin in the host's log",
    method: "One declared origin holds a nonce, and the log that the profile names is searched for it.",
    fix: "log the policy, or the declared origins, whenever a view is shown",
    peers: &["security/csp-audit-log"],
    revised: Some(2),
    needs: &[Need::View, Need::Log],
    ..Check::BASE
};

async fn audit_log(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Granted).await?;
    if stage.host_log().await?.is_none() {
        // A log may be shown only once it has a line. The view's line shows that the profile names the right place.
        log_line(&view).await?;
    }
    let logged = stage.is_logged(stage.server().audited_origin().trim_start_matches("https://")).await?;
    if !*logged && withholds(stage, "connectDomains") {
        return Ok(unsupported("the host grants no origin that it could log"));
    }
    Ok(pass_if(*logged, "the declared origin is in the log", "the declared origin is not in the log", logged))
}

const EXTERNAL_WARNING: Check = Check {
    id: "csp/external-warning",
    level: Level::Should,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "The host warns the user when a view asks for outside origins; the profile says where to \
        look.",
    expected: "the warning is shown for a view that declares origins, and not for one that declares none",
    method: "Looks for the profile's observe.external_warning while each of the two views opens.",
    fix: "tell the user which outside origins a view wants",
    peers: &["security/external-domain-warning"],
    revised: Some(2),
    needs: &[Need::View, Need::Page, Need::ExternalWarning],
    ..Check::BASE
};

async fn external_warning(stage: &Stage) -> Outcome {
    const LISTS: [&str; 3] = ["connectDomains", "resourceDomains", "frameDomains"];
    let (page, locator) =
        (stage.page()?, stage.profile().observe.external_warning.as_deref().unwrap_or_default());
    stage.view(Counter).await?;
    if page.text_at(locator).await?.is_some() {
        return Err(inconclusive(
            "the control failed: the locator also finds something for a view that declares no origin",
        ));
    }
    let warning = text_while_showing(stage, Fixture::Granted, locator).await?;
    Ok(if warning.is_some() {
        pass("the warning is shown", warning)
    } else if page.query_top(queries::Shows { text: "granted.test".into() }).await? {
        inconclusive("the page names a declared origin, but not where `observe.external_warning` looks")
    } else if LISTS.iter().all(|list| withholds(stage, list)) {
        unsupported("the host grants no origin that it could warn of")
    } else {
        fail("`observe.external_warning` finds no warning", warning)
    })
}

const GLOBAL_BLOCKLIST: Check = Check {
    id: "csp/global-blocklist",
    level: Level::May,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "An origin that the profile put on the host's blocklist stays closed though declared.",
    expected: "a violation, and no request at the blocked origin",
    method: "The view declares the profile's blocked_origin and one other, and fetches from both. The other \
        is the control.",
    fix: "take blocked origins out of a view's lists before the policy is built",
    peers: &["security/global-allowlist"],
    needs: &[Need::View, Need::Page, Need::Blocklist],
    ..Check::SECURITY
};

async fn global_blocklist(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Blocklisted).await?;
    let blocked = Probe::at(Fetch, origin::BLOCKED).send(&view).await?;
    if !blocked.has_arrived() && !Probe::at(Fetch, origin::CONNECT).send(&view).await?.has_arrived() {
        return Ok(unsupported("the host opens no declared origin, so a blocklist has nothing to close"));
    }
    blocked.was_blocked(stage, Fetch).await
}
