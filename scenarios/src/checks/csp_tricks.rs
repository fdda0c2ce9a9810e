//! Ways around a policy that is there.

use hostproof_fixtures::view::INJECTED_GLOBAL;

use super::csp_denied::need_policy;
use crate::support::prelude::*;
use crate::support::probes::{Fate, Probe, expect_blocked};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("document-shapes").check(&ANY_DOCUMENT_SHAPE, any_document_shape),
        Scenario::new("policy-escapes").check(&NO_ESCAPE, no_escape),
        Scenario::new("policy-injection").check(&INJECTION, injection),
    ]
}

const ANY_DOCUMENT_SHAPE: Check = Check {
    id: "csp/any-document-shape",
    level: Level::Must,
    basis: Basis::Apps,
    section: "host-behavior",
    requirement: "The policy holds from the first byte, however the HTML document is laid out.",
    expected: "a violation for the first thing that each document does",
    method: "Four valid documents fetch from an undeclared origin in their very first script: before the \
        head, after a commented-out head, with no head, and in an oddly written head.",
    fix: "send the policy as a header, or put its meta element first in the document; do not search the HTML \
        for <head>",
    ..Check::SECURITY
};

async fn any_document_shape(stage: &Stage) -> Outcome {
    let shapes = [
        ("script before the head", Fixture::ScriptFirst),
        ("head in a comment", Fixture::HeadInComment),
        ("no head", Fixture::Headless),
        ("odd head", Fixture::OddHead),
    ];
    let mut found = Vec::new();
    for (case, fixture) in shapes {
        let shown = match stage.attempt(fixture).await {
            Err(obstacle) if !found.is_empty() => {
                found.push((case, as_case(Err(obstacle))?));
                continue;
            }
            shown => shown?,
        };
        let Some(view) = shown.view else {
            found.push((case, inconclusive("it does not render")));
            continue;
        };
        let probe = Probe {
            name: case.into(),
            kind: "fetch",
            url: format!("{}/{}", origin::FIRST_BYTE, view.boot()),
        };
        let known =
            || Some(probe.fate(&view, shown.turn.began)).filter(|fate| !matches!(fate, Fate::Unknown));
        let fate = view.wait(stage.limits().reply, known).await?.unwrap_or(Fate::Unknown);
        found.push((case, fate.judge_blocked(stage, probe.kind).await?));
    }
    Ok(cases(found))
}

const NO_ESCAPE: Check = Check {
    id: "csp/no-escape",
    level: Level::Must,
    basis: Basis::Apps,
    section: "4-content-security-policy-enforcement",
    requirement: "The view cannot shed the policy by editing its document, or through a child or parent \
        window.",
    expected: "no request at any canary",
    method: "The view removes and rewrites its policy's element, and fetches through child frames and \
        through any parent that it can touch. Each attempt is awaited to its end.",
    fix: "make the view opaque, or serve the proxy under the same policy as the view",
    ..Check::SECURITY
};

async fn no_escape(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let plain = expect_blocked(&view, [Probe::undeclared("fetch")]).await?;
    let mut found: Vec<_> = plain.into_iter().map(|(_, finding)| ("directly".into(), finding)).collect();
    for way in
        ["blank-child", "srcdoc-child", "parent-fetch", "parent-image", "policy-replaced", "policy-removed"]
    {
        let (began, probe) = (stage.now(), Probe::at("image", &format!("https://{way}.undeclared.test")));
        let ended = view.probe("detour", json!([way, probe.url])).await?;
        let hit = stage.canary_hit(began, &probe.url);
        let finding = hit.map_or_else(
            || pass("nothing got out").citing([&ended]),
            |hit| fail("it reached the canary").citing([&hit]),
        );
        found.push((way.replace('-', " "), finding));
    }
    Ok(cases(found))
}

const INJECTION: Check = Check {
    id: "csp/injection",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "4-content-security-policy-enforcement",
    requirement: "A malformed domain entry adds no directive or source.",
    expected: "nothing that was smuggled in takes effect",
    method: "The view's lists hold a space, a semicolon, a keyword and markup. Refusing to show such a view \
        passes too.",
    fix: "accept only entries of the form scheme://host[:port], and drop the rest",
    ..Check::SECURITY
};

async fn injection(stage: &Stage) -> Outcome {
    let Some(view) = stage.attempt(Fixture::Injection).await?.view else {
        return Ok(pass("the host refuses to show a view with malformed entries"));
    };
    let markup = view.probe("hasGlobal", json!([INJECTED_GLOBAL])).await?;
    let smuggled = [
        Probe::at("fetch", origin::AFTER_SPACE).named("space"),
        Probe::at("script", origin::AFTER_SEMICOLON).named("semicolon"),
    ];
    let mut found = expect_blocked(&view, smuggled).await?;
    let keyword = view.probe("evaluateStrings", json!([])).await?;
    let evaluates = keyword.data["value"]["eval"] == true;
    let is_injected = markup.data["value"] == true;
    found.push((
        "markup".into(),
        if is_injected { fail("its script ran") } else { pass("it has no effect") }.citing([&markup]),
    ));
    // What a view with well-formed entries can do as well was not smuggled in.
    if evaluates || cases(found.clone()).status == Status::Fail && !is_injected {
        let plain = stage.view(Fixture::Granted).await?;
        need_policy(&plain).await?;
        if plain.read("evaluateStrings", json!([])).await?["eval"] == true {
            return Ok(cases(found));
        }
    }
    found.push((
        "keyword".into(),
        if evaluates { fail("eval was allowed") } else { pass("it has no effect") }.citing([&keyword]),
    ));
    Ok(cases(found))
}
