//! What the CSP must keep closed.

use hostproof_fixtures::protocol::commands::LoadKind::{
    self, Embed, Fetch, Frame, Image, Object, Script, Style,
};
use hostproof_fixtures::protocol::commands::{ApplyBase, EvaluateStrings, TryInlineParts};
use hostproof_fixtures::protocol::events::Violation;

use crate::prelude::*;
use crate::support::controls::{CONNECTIONS, EMBEDDINGS, RESOURCES, load_control};
use crate::support::csp::{no_built_in_origins, no_built_in_ports};
use crate::support::probes::{Fate, Probe, violation_if_any, were_blocked};

/// The case for every name and port of the machine that the browser is on.
pub const THIS_MACHINE: &str = "this machine";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("default-policy")
            .takes(Counter, Trace::HARMLESS)
            .leaves(Counter, &[Trace::Requests])
            .check(&DEFAULT_DENY, default_deny)
            .check(&NO_EVAL, no_eval)
            .check(&INLINE_ALLOWED, inline_allowed),
        Scenario::new("undeclared-origins")
            .leaves(Fixture::Granted, &[Trace::Requests])
            .check(&CONNECT_BLOCKED, connect_blocked)
            .check(&RESOURCE_BLOCKED, resource_blocked)
            .check(&FRAME_BLOCKED, frame_blocked)
            .check(&OBJECT_BLOCKED, object_blocked)
            .check(&NO_CROSS_GRANT, no_cross_grant),
        Scenario::new("base-uri")
            .takes(Fixture::Granted, &[Trace::Requests])
            .leaves(Fixture::Wildcard, &[Trace::Requests])
            .check(&BASE_URI, base_uri),
        Scenario::new("policy-per-view")
            .takes(Fixture::Wildcard, &[Trace::Requests])
            .leaves(Counter, &[Trace::Requests, Trace::Unusual])
            .check(&PER_VIEW, per_view),
    ]
}

/// For checks about the finer points of a CSP, which say nothing where there is none.
pub async fn need_csp(view: &View) -> Outcome<()> {
    match Probe::undeclared(Fetch).send(view).await? {
        Fate::Blocked(_) => Ok(()),
        _ => Err(inconclusive("precondition: no CSP stops even a plain fetch to an undeclared origin")
            .because(&DEFAULT_DENY)),
    }
}

/// The probes are blocked, and the CSP that blocks them has no other origin built in.
async fn closed_to_all(view: &View, probes: impl IntoIterator<Item = Probe>) -> Outcome<Cases> {
    let probes = Vec::from_iter(probes);
    let mut found = were_blocked(view, probes.clone()).await?;
    found.push(("other origins".into(), no_built_in_origins(view, &probes).await?));
    // The CSP is read for every kind. One kind for each directive that can run or read is also tried.
    let is_probed = |kind: &LoadKind| probes.iter().any(|probe| probe.kind == *kind);
    let tried = [Fetch, LoadKind::WebSocket, Script].into_iter().filter(is_probed);
    let mut near =
        were_blocked(view, tried.flat_map(|kind| Probe::on_this_machine(view.stage(), kind))).await?;
    near.push(("policy".into(), no_built_in_ports(view, &probes).await?));
    found.push((THIS_MACHINE.into(), cases(near).since(2)));
    Ok(found)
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

pub async fn default_deny(stage: &Stage) -> Outcome {
    let probes = CONNECTIONS.into_iter().chain(RESOURCES).chain(EMBEDDINGS).map(Probe::undeclared);
    closed_to_all(&stage.view(Counter).await?, probes).await.map(cases)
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

async fn no_eval(stage: &Stage) -> Outcome {
    let ran = stage.view(Counter).await?.run(EvaluateStrings {}).await?;
    let control = &load_control(stage).await?.others;
    let judge = |has_run, can_run| match (has_run, can_run) {
        (true, _) => fail("the string ran", &ran),
        (false, true) => pass("blocked", (&ran, control)),
        (false, false) => {
            inconclusive("the control failed: it does not run without a CSP either").citing([&ran])
        }
    };
    Ok(cases([
        ("eval", judge(ran.eval, control.strings.eval)),
        ("function", judge(ran.function, control.strings.function)),
        ("timer", judge(ran.timer, control.strings.timer)),
    ]))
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn inline_allowed(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let tried = view.run(TryInlineParts {}).await?;
    // An inline script needs no case: the view is one.
    let parts = [
        ("style element", tried.element, "style-src"),
        ("style attribute", tried.attribute, "style-src"),
        ("data: image", tried.image, "img-src"),
    ];
    let mut found = Vec::new();
    for (case, works, directive) in parts {
        let forbids = |it: &Violation| it.directive.starts_with(directive) && !it.blocked.contains("://");
        let finding = if works {
            pass("it works", &tried)
        } else if let Some(violation) = violation_if_any(&view, 0, forbids).await? {
            unsupported("the host's CSP is tighter than the default").citing([(violation, &tried)])
        } else {
            fail("it has no effect, though no CSP forbids it", &tried)
        };
        found.push((case, finding));
    }
    Ok(cases(found))
}

/// The findings for each group of kinds, in a view whose csp leaves every list of loads out. Hosts fall back on a
/// default of their own there.
async fn without_lists(stage: &Stage) -> Outcome<Vec<(&'static [LoadKind], Cases)>> {
    let mut found = Vec::new();
    for kinds in [&CONNECTIONS[..], &RESOURCES, &[Frame]] {
        let view = stage.view(Fixture::Sparse).await?;
        found.push((kinds, closed_to_all(&view, kinds.iter().copied().map(Probe::undeclared)).await?));
    }
    Ok(found)
}

/// Tries each kind with its list left out and with other origins in it, and the first kind on a loopback address.
async fn undeclared_blocked(stage: &Stage, kinds: &[LoadKind]) -> Outcome {
    let groups = stage.shared(without_lists).await?;
    let without_list = || groups.iter().filter(|(group, _)| *group == kinds).flat_map(|(_, found)| found);
    let loopback = stage.network().loopback_url("");
    let on_loopback =
        kinds.first().map(|kind| Probe::at(*kind, loopback.trim_end_matches('/')).named("loopback"));
    let probes = kinds.iter().copied().map(Probe::undeclared).chain(on_loopback);
    let with_list = closed_to_all(&stage.view(Fixture::Granted).await?, probes).await?;
    Ok(cases(with_list.into_iter().map(|(case, finding)| {
        match without_list().find(|(same, other)| *same == case && other.status > finding.status) {
            Some((_, worse)) => (
                case,
                worse.clone().reworded(format!("{}, where the csp leaves its list out", worse.observed)),
            ),
            None => (case, finding),
        }
    })))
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

async fn frame_blocked(stage: &Stage) -> Outcome {
    undeclared_blocked(stage, &[Frame]).await
}

/// A probe at the origin that the view declares in `list`.
fn from_list(kind: LoadKind, list: &str, origin: &str) -> Probe {
    Probe::at(kind, origin).named(format!("{kind} from {list}"))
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

async fn object_blocked(stage: &Stage) -> Outcome {
    let probes = [Object, Embed].into_iter().flat_map(|kind| {
        [
            Probe::undeclared(kind),
            from_list(kind, "resourceDomains", origin::RESOURCE),
            from_list(kind, "frameDomains", origin::FRAME),
        ]
    });
    were_blocked(&stage.view(Fixture::Granted).await?, probes).await.map(cases)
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

async fn no_cross_grant(stage: &Stage) -> Outcome {
    let misuses = [
        ("connectDomains", origin::CONNECT, &[Image, Script, Style, Frame][..]),
        ("resourceDomains", origin::RESOURCE, &[Fetch, Frame]),
        ("frameDomains", origin::FRAME, &[Fetch, Script]),
        ("baseUriDomains", origin::BASE, &[Fetch, Script, Frame]),
    ];
    let probes = misuses
        .into_iter()
        .flat_map(|(list, origin, kinds)| kinds.iter().map(move |kind| from_list(*kind, list, origin)));
    were_blocked(&stage.view(Fixture::Granted).await?, probes).await.map(cases)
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

async fn base_uri(stage: &Stage) -> Outcome {
    let mut found = Vec::new();
    for (case, fixture) in [("others declared", Fixture::Granted), ("none declared", Fixture::Wildcard)] {
        let applied =
            stage.view(fixture).await?.run(ApplyBase { url: "https://base.undeclared.test/".into() }).await?;
        let control = &load_control(stage).await?.others;
        let finding = match (*applied, control.base) {
            (true, _) => fail("it became the base", applied),
            (false, true) => pass("it was not applied", (applied, control)),
            (false, false) => {
                inconclusive("the control failed: it is not applied without a CSP either").citing([applied])
            }
        };
        found.push((case, finding));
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn per_view(stage: &Stage) -> Outcome {
    let granted_origins = |whose: &str| {
        [(Fetch, origin::CONNECT), (Image, origin::RESOURCE)]
            .map(|(kind, origin)| Probe::at(kind, origin).named(format!("{kind} in {whose}")))
    };
    let earlier = stage.view(Fixture::Wildcard).await?.turn;
    let granted = stage.another_view(Fixture::Granted).await?;
    let wildcard_origin = Probe::at(Fetch, "https://a.wild.test").named("fetch in the next view");
    let mut found = were_blocked(&granted, [wildcard_origin]).await?;
    // A host may have restarted it under the new CSP, or, if it shows one view at a time, have closed it.
    let running = earlier.live_views(earlier.began).await?;
    if let Some(earlier) = running.iter().find(|view| view.is(Fixture::Wildcard)) {
        found.extend(were_blocked(earlier, granted_origins("an earlier view")).await?);
    }
    let plain = stage.another_view(Counter).await?;
    found.extend(were_blocked(&plain, granted_origins("a later view that declares none")).await?);
    Ok(cases(found))
}
