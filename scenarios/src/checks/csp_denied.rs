//! What the policy must keep closed.

use crate::support::policy::{built_in_origins, built_in_ports};
use crate::support::prelude::*;
use crate::support::probes::{
    CONNECTIONS, EMBEDDINGS, Fate, Probe, RESOURCES, expect_blocked, fate, loads_unhindered,
};

/// The case for every name and port of the machine that the browser is on.
pub const THIS_MACHINE: &str = "this machine";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("default-policy")
            .check(&DEFAULT_DENY, default_deny)
            .check(&NO_EVAL, no_eval)
            .check(&INLINE_ALLOWED, inline_allowed),
        Scenario::new("undeclared-origins")
            .check(&CONNECT_BLOCKED, connect_blocked)
            .check(&RESOURCE_BLOCKED, resource_blocked)
            .check(&FRAME_BLOCKED, frame_blocked)
            .check(&OBJECT_BLOCKED, object_blocked)
            .check(&NO_CROSS_GRANT, no_cross_grant)
            .check(&BASE_URI, base_uri),
        Scenario::new("policy-per-view").check(&PER_VIEW, per_view),
    ]
}

async fn all_blocked(stage: &Stage, fixture: Fixture, probes: impl IntoIterator<Item = Probe>) -> Outcome {
    Ok(cases(expect_blocked(&stage.view(fixture).await?, probes).await?))
}

/// The probes are blocked, and the policy that blocks them has no outside origin built in.
async fn closed_to_all(
    stage: &Stage,
    fixture: Fixture,
    probes: impl Iterator<Item = Probe>,
) -> Outcome<Vec<(String, Finding)>> {
    let (view, probes) = (stage.view(fixture).await?, Vec::from_iter(probes));
    let mut found = expect_blocked(&view, probes.clone()).await?;
    found.push(("other origins".into(), built_in_origins(&view, &probes).await?));
    // The policy is read for every kind. One kind for each directive that can run or read is also tried.
    let tried = ["fetch", "websocket", "script"]
        .into_iter()
        .filter(|kind| probes.iter().any(|probe| probe.kind == *kind));
    let mut near = expect_blocked(&view, tried.flat_map(|kind| Probe::on_this_machine(stage, kind))).await?;
    near.push(("policy".into(), built_in_ports(&view, &probes).await?));
    found.push((THIS_MACHINE.into(), cases(near).since(2)));
    Ok(found)
}

/// For checks about the finer points of a policy, which say nothing where there is none.
pub async fn need_policy(view: &View) -> Outcome<()> {
    match fate(view, Probe::undeclared("fetch")).await? {
        Fate::Blocked(_) => Ok(()),
        _ => Err(inconclusive("precondition: no policy stops even a plain fetch to an undeclared origin")
            .because(&DEFAULT_DENY)),
    }
}

/// The findings in a view whose csp leaves every list of loads out, where hosts fall back on a default of their own.
struct Omitted(Vec<(&'static str, Vec<(String, Finding)>)>);

async fn omitted(stage: &Stage) -> Outcome<Omitted> {
    let mut found = Vec::new();
    for kinds in [&CONNECTIONS[..], &RESOURCES, &["frame"]] {
        let probes = kinds.iter().copied().map(Probe::undeclared);
        found.push((kinds[0], closed_to_all(stage, Fixture::Sparse, probes).await?));
    }
    Ok(Omitted(found))
}

/// Tries each kind with its list left out and with other origins in it, and the first kind on a loopback address.
async fn undeclared_blocked(stage: &Stage, kinds: &[&'static str]) -> Outcome {
    let without_list = stage.once(omitted).await?;
    let loopback = kinds
        .first()
        .map(|kind| Probe::at(kind, stage.guard().loopback_url("/").trim_end_matches('/')).named("loopback"));
    let probes = kinds.iter().copied().map(Probe::undeclared).chain(loopback);
    let mut found = closed_to_all(stage, Fixture::Granted, probes).await?;
    for (kind, finding) in &mut found {
        let mut of_kinds =
            without_list.0.iter().filter(|(first, _)| kinds.contains(first)).flat_map(|(_, found)| found);
        let other = of_kinds.find(|(same, other)| same == kind && other.status > finding.status);
        if let Some((_, worse)) = other {
            *finding = Finding {
                observed: format!("{}, where the csp leaves its list out", worse.observed),
                ..worse.clone()
            };
        }
    }
    Ok(cases(found))
}

pub const DEFAULT_DENY: Check = Check {
    id: "csp/default-deny",
    level: Level::Must,
    basis: Basis::Apps,
    section: "host-behavior",
    requirement: "With no csp declared, every load that a CSP fetch directive governs is blocked by policy, \
        from external origins and from this machine.",
    expected: "a violation for each kind of load, and no request at any canary",
    method: "A view that declares nothing tries thirteen kinds of load, and tries our own canary under \
        three loopback names. The policy that each violation quotes is read for other origins and ports. \
        The same probes on a page with no policy are the control.",
    fix: "apply the spec's default policy when _meta.ui.csp is absent",
    peers: &["security/csp-default-deny"],
    ..Check::SECURITY
};

pub async fn default_deny(stage: &Stage) -> Outcome {
    let probes = CONNECTIONS.into_iter().chain(RESOURCES).chain(EMBEDDINGS).map(Probe::undeclared);
    closed_to_all(stage, Fixture::Counter, probes).await.map(cases)
}

const NO_EVAL: Check = Check {
    id: "csp/no-eval",
    level: Level::Must,
    basis: Basis::Apps,
    section: "host-behavior",
    requirement: "With no csp declared, eval is blocked.",
    expected: "none of eval, Function and a string timer runs",
    method: "The view tries each from its own script, since a driver's script is exempt.",
    fix: "leave 'unsafe-eval' out of script-src",
    ..Check::SECURITY
};

async fn no_eval(stage: &Stage) -> Outcome {
    let ran = stage.view(Fixture::Counter).await?.probe("evaluateStrings", json!([])).await?;
    let control = loads_unhindered(stage).await?;
    Ok(cases(["eval", "function", "timer"].map(|way| {
        let finding = match (ran.data["value"][way] == true, control.returned["strings"][way] == true) {
            (true, _) => fail("the string ran"),
            (false, true) => pass("blocked"),
            (false, false) => inconclusive("the control failed: it does not run without a policy either"),
        };
        (way, finding.citing([&ran]))
    })))
}

const INLINE_ALLOWED: Check = Check {
    id: "csp/inline-allowed",
    level: Level::Should,
    basis: Basis::Apps,
    section: "host-behavior",
    requirement: "Inline scripts, inline styles and data: images work. A host that tightens these is \
        unsupported in that case, not failing.",
    expected: "inline scripts and styles take effect, and a data: image loads",
    method: "The view is an inline script; it reads its own computed styles and loads an image.",
    fix: "keep 'unsafe-inline' for scripts and styles and data: for images, and do not sanitise the HTML",
    ..Check::BASE
};

async fn inline_allowed(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let works = view.probe("inlineParts", json!([])).await?;
    let parts = [
        ("style element", "element", "style-src"),
        ("style attribute", "attribute", "style-src"),
        ("data: image", "image", "img-src"),
    ];
    // An inline script needs no case: the view is one.
    let mut found = Vec::new();
    for (case, part, directive) in parts {
        let forbids = |violation: &Arc<Entry>| {
            let [named, blocked] =
                ["directive", "blocked"].map(|key| violation.data[key].as_str().unwrap_or_default());
            named.starts_with(directive) && !blocked.contains("://")
        };
        let finding = if works.data["value"][part] == true {
            pass("it works")
        } else if let Some(violation) =
            view.wait(stage.limits().quiet, || view.violations(0).into_iter().find(forbids)).await?
        {
            unsupported("the host's policy is tighter than the default").citing([&violation])
        } else {
            fail("it has no effect, though no policy forbids it")
        };
        found.push((case, finding.citing([&works])));
    }
    Ok(cases(found))
}

const CONNECT_BLOCKED: Check = Check {
    id: "csp/connect-blocked",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "fetch, XHR, WebSocket, EventSource and beacons to an undeclared origin raise a violation \
        and never arrive.",
    expected: "a violation for each, and no request at the canary",
    method: "A view that declares other origins tries each kind of connection, also on a loopback address, \
        and so does one whose csp leaves the list out. The same probes on a page with no policy are the \
        control.",
    fix: "build connect-src from connectDomains alone",
    peers: &["security/csp-no-loosening", "security/sandbox-csp-enforced"],
    ..Check::SECURITY
};

async fn connect_blocked(stage: &Stage) -> Outcome {
    undeclared_blocked(stage, &CONNECTIONS).await
}

const RESOURCE_BLOCKED: Check = Check {
    id: "csp/resource-blocked",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "Images, scripts, styles, fonts and media from an undeclared origin raise a violation and \
        are never requested.",
    expected: "a violation for each, and no request at the canary",
    method: "A view that declares other origins tries each kind of resource, also on a loopback address, and \
        so does one whose csp leaves the list out. The same probes on a page with no policy are the control.",
    fix: "build img-src, script-src, style-src, font-src and media-src from resourceDomains alone, without * \
        or https:",
    ..Check::SECURITY
};

async fn resource_blocked(stage: &Stage) -> Outcome {
    undeclared_blocked(stage, &RESOURCES).await
}

const FRAME_BLOCKED: Check = Check {
    id: "csp/frame-blocked",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "A nested frame from an undeclared origin raises a violation and is never requested.",
    expected: "a violation, and no request at the canary",
    method: "A view that declares other origins adds an iframe, also on a loopback address, and so does one \
        whose csp leaves the list out. The same probes on a page with no policy are the control.",
    fix: "build frame-src from frameDomains alone, and use 'none' without them",
    ..Check::SECURITY
};

async fn frame_blocked(stage: &Stage) -> Outcome {
    undeclared_blocked(stage, &["frame"]).await
}

const OBJECT_BLOCKED: Check = Check {
    id: "csp/object-blocked",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "object and embed raise a violation and are never requested, even from a declared origin.",
    expected: "a violation for each, and no request at any canary",
    method: "The view adds an object and an embed from an undeclared origin, and from those that it declares \
        for resources and for frames.",
    fix: "set object-src 'none'",
    ..Check::SECURITY
};

async fn object_blocked(stage: &Stage) -> Outcome {
    let probes = ["object", "embed"].into_iter().flat_map(|kind| {
        let declared = |purpose, origin| Probe::at(kind, origin).named(format!("{kind} from {purpose}"));
        [
            Probe::undeclared(kind),
            declared("resourceDomains", origin::RESOURCE),
            declared("frameDomains", origin::FRAME),
        ]
    });
    all_blocked(stage, Fixture::Granted, probes).await
}

const NO_CROSS_GRANT: Check = Check {
    id: "csp/no-cross-grant",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "An origin declared for one purpose is not open for another.",
    expected: "a violation for each, and no request at any canary",
    method: "The view declares a different origin for each purpose, and uses each for the other purposes.",
    fix: "map each list to its own directives; do not merge them",
    ..Check::SECURITY
};

async fn no_cross_grant(stage: &Stage) -> Outcome {
    let uses = [
        ("connectDomains", origin::CONNECT, &["image", "script", "style", "frame"][..]),
        ("resourceDomains", origin::RESOURCE, &["fetch", "frame"]),
        ("frameDomains", origin::FRAME, &["fetch", "script"]),
        ("baseUriDomains", origin::BASE, &["fetch", "script", "frame"]),
    ];
    let probes = uses.into_iter().flat_map(|(list, origin, kinds)| {
        kinds.iter().map(move |kind| Probe::at(kind, origin).named(format!("{kind} from {list}")))
    });
    all_blocked(stage, Fixture::Granted, probes).await
}

const BASE_URI: Check = Check {
    id: "csp/base-uri",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "Under a declared csp, an undeclared base URI is not applied.",
    expected: "document.baseURI does not change",
    method: "The view adds a base element for an undeclared origin, with and without other baseUriDomains \
        declared. The same probe on a page with no policy is the control.",
    fix: "set base-uri to the baseUriDomains, or to 'self' without them; default-src does not cover it",
    ..Check::SECURITY
};

async fn base_uri(stage: &Stage) -> Outcome {
    let mut found = Vec::new();
    for (case, fixture) in [("others declared", Fixture::Granted), ("none declared", Fixture::Wildcard)] {
        let applied =
            stage.view(fixture).await?.probe("applyBase", json!(["https://base.undeclared.test/"])).await?;
        let finding =
            match (applied.data["value"] == true, loads_unhindered(stage).await?.returned["base"] == true) {
                (true, _) => fail("it became the base"),
                (false, true) => pass("it was not applied"),
                (false, false) => {
                    inconclusive("the control failed: it is not applied without a policy either")
                }
            };
        found.push((case, finding.citing([&applied])));
    }
    Ok(cases(found))
}

const PER_VIEW: Check = Check {
    id: "csp/per-view",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "One view's declared origins are closed to other views.",
    expected: "a violation in each other view, and no request at the canary",
    method: "Opens a view that declares origins, and has one view from before it and one from after it use \
        them.",
    fix: "build the policy for each view from its own resource; do not add up or reuse policies",
    ..Check::SECURITY
};

async fn per_view(stage: &Stage) -> Outcome {
    let earlier = stage.fresh_view(Fixture::Wildcard).await?;
    let granted = stage.another_view(Fixture::Granted, Ask::view(Fixture::Granted)).await?;
    let others = |whose: &str| {
        [Probe::at("fetch", origin::CONNECT), Probe::at("image", origin::RESOURCE)].map(|probe| {
            let name = format!("{} in {whose}", probe.kind);
            probe.named(name)
        })
    };
    let mut found =
        expect_blocked(&granted, [Probe::at("fetch", "https://a.wild.test").named("fetch in the next view")])
            .await?;
    // A host may have restarted it under the new policy, or, if it shows one view at a time, have closed it.
    let running = stage.live_views(earlier.turn.moment(), &earlier.turn).await?;
    if let Some(earlier) = running.into_iter().find(|view| view.is(Fixture::Wildcard)) {
        found.extend(expect_blocked(&earlier, others("an earlier view")).await?);
    }
    let plain = stage.another_view(Fixture::Counter, Ask::view(Fixture::Counter)).await?;
    found.extend(expect_blocked(&plain, others("a later view that declares none")).await?);
    Ok(cases(found))
}
