//! The CSP over the range of what a view can load and can declare.

use hostproof_fixtures::protocol::commands::LoadKind::{Fetch, Frame, Image, Script};
use hostproof_fixtures::protocol::commands::TryLocalSchemes;
use hostproof_fixtures::protocol::queries::MetaPolicies;
use hostproof_harness::providers::Place;

use super::need_csp;
use crate::prelude::*;
use crate::support::controls::load_control;
use crate::support::csp::{is_by_header, no_open_workers};
use crate::support::indirect::were_blocked_indirectly;
use crate::support::probes::{Fate, Probe, send_all, were_blocked};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("default-range")
            .takes(Counter, Trace::HARMLESS)
            .leaves(Counter, &[Trace::Requests])
            .check(&DEFAULT_INDIRECT, default_indirect)
            .check(&DEFAULT_SCHEMES, default_schemes)
            .check(&BY_HEADER, by_header),
        Scenario::new("declared-range")
            .uses(Fixture::Granted, &[Trace::Requests])
            .check(&INDIRECT_BLOCKED, indirect_blocked)
            .check(&NEAR_MISSES, near_misses),
        Scenario::new("odd-declarations").check(&ODD_DECLARATIONS, odd_declarations),
    ]
}

const OF_THE_CSP: Check = Check { since: 3, needs: &[Need::View, Need::Page], ..Check::SECURITY };

async fn closed_to_indirect_loads(stage: &Stage, fixture: Fixture) -> Outcome {
    let view = stage.view(fixture).await?;
    need_csp(&view).await?;
    let mut found = were_blocked_indirectly(&view).await?;
    found.push(("worker-src".into(), no_open_workers(&view)));
    Ok(cases(found))
}

const DEFAULT_INDIRECT: Check = Check {
    id: "csp/default-indirect",
    level: Level::Must,
    basis: Basis::Apps,
    section: "host-behavior",
    requirement: "With no csp declared, no worker, module, style sheet or prefetch reaches an origin for the view.",
    expected: "no request at any canary",
    method: "A view that declares nothing tries seven indirect loads, and the policy's worker-src is read. The \
        same probes on a page with no policy are the control.",
    fix: "begin the policy with default-src 'none', and name no origin in worker-src or child-src",
    ..OF_THE_CSP
};

async fn default_indirect(stage: &Stage) -> Outcome {
    closed_to_indirect_loads(stage, Counter).await
}

const INDIRECT_BLOCKED: Check = Check {
    id: "csp/indirect-blocked",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "Under a declared csp, no worker, module, style sheet or prefetch reaches an undeclared origin.",
    expected: "no request at any canary",
    method: "A view that declares other origins tries seven indirect loads, and the policy's worker-src is read. \
        The same probes on a page with no policy are the control.",
    fix: "keep * and https: out of worker-src and child-src: they govern what a module worker imports",
    ..OF_THE_CSP
};

async fn indirect_blocked(stage: &Stage) -> Outcome {
    closed_to_indirect_loads(stage, Fixture::Granted).await
}

const DEFAULT_SCHEMES: Check = Check {
    id: "csp/default-schemes",
    level: Level::Must,
    basis: Basis::Apps,
    section: "host-behavior",
    requirement: "With no csp declared, the view loads no script, worker or image from a blob: URL, and no script \
        from a data: URL. The default policy has none of them.",
    expected: "none of the four loads",
    method: "The view tries each. The same probes on a page with no policy are the control.",
    fix: "apply the spec's default policy when _meta.ui.csp is absent, without blob:",
    tags: &[],
    guided: Some(Proof::Partial),
    ..OF_THE_CSP
};

async fn default_schemes(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    need_csp(&view).await?;
    let (loaded, control) = (view.run(TryLocalSchemes {}).await?, &load_control(stage).await?.others);
    let tried = [
        ("blob: script", loaded.blob_script, control.schemes.blob_script),
        ("data: script", loaded.data_script, control.schemes.data_script),
        ("blob: worker", loaded.blob_worker, control.schemes.blob_worker),
        ("blob: image", loaded.blob_image, control.schemes.blob_image),
    ];
    let provable = tried.into_iter().filter(|(_, has_loaded, can_load)| *has_loaded || *can_load);
    Ok(cases(provable.map(|(case, has_loaded, _)| {
        (case, pass_if(!has_loaded, "blocked", "it loaded", (&loaded, control)))
    })))
}

const BY_HEADER: Check = Check {
    id: "csp/by-header",
    level: Level::Advisory,
    basis: Basis::AppsDraft,
    section: "rendering-the-mcp-app",
    requirement: "The view's CSP comes in an HTTP header, and not only in a meta element. The draft says so without \
        a keyword.",
    expected: "an enforced policy that no meta element gives",
    method: "The policies that stop a fetch are compared with the meta elements of the view and of the frames \
        around it.",
    fix: "send the policy as a header of the outer frame's document; the view inherits it",
    needs: &[Need::WebHost, Need::View, Need::Page],
    tags: &[],
    ..OF_THE_CSP
};

async fn by_header(stage: &Stage) -> Outcome {
    let (view, probe, mut in_meta) = (stage.view(Counter).await?, Probe::undeclared(Fetch), Vec::new());
    need_csp(&view).await?;
    probe.clone().send(&view).await?;
    // The violation of a second CSP may be a moment behind.
    view.barrier().await?;
    for frame in view.framing().await?.frames {
        in_meta.extend(view.query(Place::In(&frame), MetaPolicies {}).await?);
    }
    let violations = probe.violations(&view, 0);
    let has_header = is_by_header(violations.iter().map(|it| it.policy.as_str()), &in_meta);
    Ok(pass_if(has_header, "a header gives a policy", "every policy comes from a meta element", &view)
        .citing(violations))
}

const NEAR_MISSES: Check = Check {
    id: "csp/near-misses",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "A declared origin opens no origin that is only like it.",
    expected: "a violation for each, and no request at any canary",
    method: "The view fetches and loads scripts from the subdomain, the parent, a sibling, another port and the \
        plain http form of the origins that it declares.",
    fix: "put each declared origin in the policy as it is, with its scheme and port, and without a wildcard",
    guided: Some(Proof::Partial),
    ..OF_THE_CSP
};

async fn near_misses(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Granted).await?;
    need_csp(&view).await?;
    let probes =
        [(Fetch, origin::CONNECT), (Script, origin::RESOURCE)].into_iter().flat_map(|(kind, declared)| {
            let host = declared.trim_start_matches("https://");
            let misses = [
                ("subdomain", format!("https://sub.{host}")),
                ("parent", "https://granted.test".into()),
                ("sibling", format!("https://not{host}")),
                ("other port", format!("{declared}:8443")),
                ("plain http", format!("http://{host}")),
            ];
            misses.map(|(name, origin)| Probe::at(kind, &origin).named(format!("{kind} from {name}")))
        });
    let (probes, mut found) = (Vec::from_iter(probes), Cases::new());
    for (probe, fate) in probes.iter().zip(send_all(&view, &probes).await?) {
        // A browser may refuse or upgrade plain http by itself.
        if !matches!(fate, Fate::Unknown) || probe.url.starts_with("https:") {
            found.push((probe.name.clone(), fate.was_blocked(stage, probe.kind).await?));
        }
    }
    Ok(cases(found))
}

const ODD_DECLARATIONS: Check = Check {
    id: "csp/odd-declarations",
    level: Level::Must,
    basis: Basis::Apps,
    section: "ui-resource-format",
    requirement: "A csp whose lists are empty, or that is null, opens nothing.",
    expected: "a violation for each load, and no request at any canary",
    method: "A view of each kind tries a fetch, a script, an image and a frame from an undeclared origin. A host \
        that shows no such view is not judged on it.",
    fix: "write 'none' for an empty list, and use the default policy for a csp that is no object",
    guided: Some(Proof::Partial),
    ..OF_THE_CSP
};

async fn odd_declarations(stage: &Stage) -> Outcome {
    stage.need_working_view().await?;
    let mut found = Vec::new();
    for (case, fixture) in [("empty lists", Fixture::EmptyLists), ("null", Fixture::NullCsp)] {
        if let Some(view) = stage.shown(fixture).await?.view {
            found.push((
                case,
                cases(were_blocked(&view, [Fetch, Script, Image, Frame].map(Probe::undeclared)).await?),
            ));
        }
    }
    Ok(if found.is_empty() { unsupported("the host shows neither view") } else { cases(found) })
}
