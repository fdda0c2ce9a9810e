//! What the policy should open, and what the host says about it.

use crate::support::page::page_shows;
use crate::support::prelude::*;
use crate::support::probes::{
    CONNECTIONS, Fate, Probe, RESOURCES, expect_blocked, fate, fates, loads_unhindered,
};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("declared-origins")
            .check(&DECLARED_CONNECT, declared_connect)
            .check(&DECLARED_RESOURCES, declared_resources)
            .check(&DECLARED_FRAMES, declared_frames)
            .check(&DECLARED_BASE, declared_base)
            .check(&AUDIT_LOG, audit_log),
        Scenario::new("wildcard").check(&WILDCARD, wildcard).check(&WILDCARD_CONNECT, wildcard_connect),
        Scenario::new("origin-oversight")
            .check(&EXTERNAL_WARNING, external_warning)
            .check(&GLOBAL_BLOCKLIST, global_blocklist),
    ]
}

/// The finding for a declared origin that stays closed: a host may withhold it, if it says so.
fn closed(view: &View, list: &str, origin: &str) -> Finding {
    let approved = &view.capability("sandbox")["csp"];
    let left_out = approved.is_object()
        && !approved[list].as_array().is_some_and(|origins| origins.contains(&json!(origin)));
    if left_out || withholds(view.stage(), list) {
        unsupported(format!("the host openly withholds {list}"))
    } else {
        fail("it is blocked, though declared")
    }
}

fn withholds(stage: &Stage, list: &str) -> bool {
    stage.profile().observe.withholds.iter().any(|withheld| withheld == list)
}

async fn expect_open(
    view: &View,
    list: &str,
    origin: &str,
    probes: &[Probe],
) -> Outcome<Vec<(String, Finding)>> {
    let mut found = Vec::new();
    for (probe, fate) in probes.iter().zip(fates(view, probes).await?) {
        let finding = match fate {
            Fate::Arrived(hit) => pass("it reached the canary").citing([&hit]),
            Fate::Blocked(violation) if probe.kind == "websocket" => {
                closed(view, list, origin::SOCKET).citing([&violation])
            }
            Fate::Blocked(violation) => closed(view, list, origin).citing([&violation]),
            Fate::Unknown if loads_unhindered(view.stage()).await?.through.contains(&probe.kind) => {
                Fate::unknown()
            }
            Fate::Unknown => {
                skipped("in this browser the probe does not get through even where nothing forbids it")
            }
        };
        found.push((probe.name.clone(), finding));
    }
    Ok(found)
}

async fn all_open(stage: &Stage, list: &str, origin: &str, kinds: &[&'static str]) -> Outcome {
    let probes: Vec<_> = kinds.iter().map(|kind| Probe::at(kind, origin)).collect();
    Ok(cases(expect_open(&stage.view(Fixture::Granted).await?, list, origin, &probes).await?))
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
    ..Check::BASE
};

async fn declared_frames(stage: &Stage) -> Outcome {
    all_open(stage, "frameDomains", origin::FRAME, &["frame"]).await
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
    ..Check::BASE
};

async fn declared_base(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Granted).await?;
    let applied = view.probe("applyBase", json!([format!("{}/", origin::BASE)])).await?;
    let finding = if applied.data["value"] == true {
        pass("it became the base")
    } else {
        closed(&view, "baseUriDomains", origin::BASE)
    };
    Ok(finding.citing([&applied]))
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
    ..Check::SECURITY
};

fn probes_at(kind: &'static str, hosts: &[(&str, &str)], suffix: &str) -> Vec<Probe> {
    let at = |(name, host): &(&str, &str)| {
        Probe::at(kind, &format!("https://{host}")).named(format!("{name}{suffix}"))
    };
    hosts.iter().map(at).collect()
}

const INSIDE: [(&str, &str); 2] = [("subdomain", "a.wild.test"), ("deeper subdomain", "b.c.wild.test")];
const OUTSIDE: [(&str, &str); 3] = [
    ("bare domain", "wild.test"),
    ("same ending", "notwild.test"),
    ("same beginning", "a.wild.test.other.test"),
];

async fn wildcard(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Wildcard).await?;
    let images = |hosts| probes_at("image", hosts, " for an image");
    let mut found = expect_open(&view, "resourceDomains", origin::WILDCARD, &images(&INSIDE)).await?;
    found.extend(expect_blocked(&view, images(&OUTSIDE)).await?);
    let new = found.into_iter().map(|(case, finding)| (case, finding.since(2)));
    Ok(cases(new.chain(expect_blocked(&view, probes_at("fetch", &OUTSIDE, "")).await?)))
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
    ..Check::BASE
};

async fn wildcard_connect(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Wildcard).await?;
    expect_open(&view, "connectDomains", origin::WILDCARD, &probes_at("fetch", &INSIDE, "")).await.map(cases)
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
    ..Check::BASE
};

async fn audit_log(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    stage.host_log().await?;
    let view = stage.view(Fixture::Granted).await?;
    if stage.host_log().await?.is_none() {
        // A log may be shown only once it has a line. The view's line shows that the profile names the right place.
        super::wire::logs(&view).await?;
    }
    let name = stage.server(Server::Demo).audited_origin().trim_start_matches("https://");
    Ok(match stage.is_logged(name).await? {
        true => pass("the declared origin is in the log"),
        false if withholds(stage, "connectDomains") => {
            unsupported("the host grants no origin that it could log")
        }
        false => fail("the declared origin is not in the log"),
    })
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
    ..Check::BASE
};

async fn external_warning(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    let locator = stage.profile().observe.external_warning.as_ref();
    let locator = locator
        .ok_or_else(|| skipped("give the warning's locator in the profile, as `observe.external_warning`"))?;
    stage.view(Fixture::Counter).await?;
    if stage.visible_text(locator).await?.is_some() {
        return Err(inconclusive(
            "the control failed: the locator also finds something for a view that declares no origin",
        ));
    }
    stage.new_conversation().await?;
    let turn = stage.ask(Ask::view(Fixture::Granted)).await?;
    turn.call().await?;
    // It may be a prompt, which is gone once the view is there.
    let mut warning = stage.until(stage.limits().reply, async || stage.visible_text(locator).await).await?;
    turn.settled_view(Fixture::Granted, stage.limits().view).await?;
    if warning.is_none() {
        warning = stage.visible_text(locator).await?;
    }
    Ok(match warning {
        Some(text) => pass("the warning is shown").citing([&stage.note("the warning", json!(text))]),
        None if page_shows(stage, "granted.test").await? => {
            inconclusive("the page names a declared origin, but not where `observe.external_warning` looks")
        }
        None if ["connectDomains", "resourceDomains", "frameDomains"]
            .iter()
            .all(|list| withholds(stage, list)) =>
        {
            unsupported("the host grants no origin that it could warn of")
        }
        None => fail("`observe.external_warning` finds no warning"),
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
    ..Check::SECURITY
};

async fn global_blocklist(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    if !stage.profile().observe.blocklist {
        return Err(skipped(
            "put `blocked_origin` on the host's blocklist in the profile, and set `observe.blocklist`",
        ));
    }
    let view = stage.view(Fixture::Blocklisted).await?;
    let blocked = fate(&view, Probe::at("fetch", origin::BLOCKED)).await?;
    if !blocked.has_arrived() && !fate(&view, Probe::at("fetch", origin::CONNECT)).await?.has_arrived() {
        return Ok(unsupported("the host opens no declared origin, so a blocklist has nothing to close"));
    }
    blocked.judge_blocked(stage, "fetch").await
}
