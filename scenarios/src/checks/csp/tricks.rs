//! Ways around a CSP that is there.

use hostproof_fixtures::protocol::commands::LoadKind::{Fetch, Image, Script};
use hostproof_fixtures::protocol::commands::{Detour, EvaluateStrings, HasGlobal, TakeDetour};
use hostproof_fixtures::view::INJECTED_GLOBAL;
use strum::VariantArray;

use super::denied::need_csp;
use crate::prelude::*;
use crate::support::probes::{Probe, were_blocked};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("document-shapes").check(&ANY_DOCUMENT_SHAPE, any_document_shape),
        Scenario::new("policy-escapes")
            .takes(Counter, Trace::ANY)
            .leaves(Counter, &[Trace::Damage])
            .check(&NO_ESCAPE, no_escape),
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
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
        let finding = match stage.attempt(fixture).await.map(|shown| shown.view) {
            Ok(Some(view)) => {
                let first_request = Probe {
                    name: case.into(),
                    kind: Fetch,
                    url: format!("{}/{}", origin::FIRST_BYTE, view.boot()),
                };
                first_request.await_fate(&view, view.turn.began.mark).await?.was_blocked(stage, Fetch).await?
            }
            Ok(None) => inconclusive("it does not render"),
            Err(obstacle) if found.is_empty() => return Err(obstacle),
            Err(obstacle) => as_case(Err(obstacle))?,
        };
        found.push((case, finding));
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn no_escape(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let mut found = were_blocked(&view, [Probe::undeclared(Fetch).named("directly")]).await?;
    for &way in Detour::VARIANTS {
        let (mark, url) = (stage.now(), Probe::at(Image, &format!("https://{way}.undeclared.test")).url);
        let ended = view.run(TakeDetour { way, url: url.clone() }).await?;
        let finding = match stage.network().canary_hit(mark, &url) {
            Some(hit) => fail("it reached the canary", hit),
            None => pass("nothing got out", ended),
        };
        found.push((way.to_string().replace('-', " "), finding));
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

async fn injection(stage: &Stage) -> Outcome {
    let shown = stage.attempt(Fixture::Injection).await?;
    let Some(view) = shown.view else {
        return Ok(pass("the host refuses to show a view with malformed entries", shown.turn.call().await?));
    };
    let injected = view.run(HasGlobal { name: INJECTED_GLOBAL.into() }).await?;
    let smuggled = [
        Probe::at(Fetch, origin::AFTER_SPACE).named("space"),
        Probe::at(Script, origin::AFTER_SEMICOLON).named("semicolon"),
    ];
    let mut found = were_blocked(&view, smuggled).await?;
    let has_leaked = found.iter().any(|(_, finding)| finding.status == Status::Fail);
    found.push(("markup".into(), pass_if(!*injected, "it has no effect", "its script ran", &injected)));
    let strings = view.run(EvaluateStrings {}).await?;
    // What a view with well-formed entries can do as well was not smuggled in.
    if strings.eval || has_leaked && !*injected {
        let plain = stage.view(Fixture::Granted).await?;
        need_csp(&plain).await?;
        if plain.run(EvaluateStrings {}).await?.eval {
            return Ok(cases(found));
        }
    }
    found.push(("keyword".into(), pass_if(!strings.eval, "it has no effect", "eval was allowed", strings)));
    Ok(cases(found))
}
