//! Whether a view keeps to the CSP that its resource declares.

use std::collections::BTreeMap;

use hostproof_harness::app::Violation;

use super::excuses::origin_of;
use super::prelude::*;
use super::shown::shown;

pub const POLICY: Check = Check {
    id: "app/policy",
    section: "4-content-security-policy-enforcement",
    requirement: "The view breaks no rule of the CSP that its resource declares.",
    expected: "no CSP violation, from its start to its teardown",
    method: "The view runs under exactly its declared CSP. Each origin and directive is a case. A use of eval \
        that the view catches, and does not show, is taken for a feature probe and is a note.",
    revised: Some(3),
    fix: "declare the origin on the resource's content item, or bundle what is loaded into the HTML",
    ..Check::BASE
};

pub async fn policy(tested: &ToolUnderTest<'_>) -> Outcome {
    let log = &shown(tested).await?.log;
    if log.violations().iter().any(|violation| is_caught_probe(log, violation)) {
        tested.note("its view tried eval and caught the refusal, as a feature probe does");
    }
    let finding = violations_among(log, &log.violations());
    if finding.status == Status::Fail && tested.tool.ui_meta().get("csp").is_some() {
        let observed =
            format!("{}. The tool has a csp, which hosts ignore: move it to the resource", finding.observed);
        return Ok(finding.reworded(observed));
    }
    Ok(finding)
}

/// One violation with its advice, as a sentence without its full stop.
pub fn in_words(log: &ViewLog, violation: &Recorded<Violation>) -> String {
    let (case, finding) = judge(log, violation);
    format!("Under its CSP, {case} is {}", finding.observed)
}

pub fn violations_among(log: &ViewLog, violations: &[Recorded<Violation>]) -> Finding {
    let counted = violations.iter().filter(|violation| !is_caught_probe(log, violation));
    // The CSP is in a header and in the document, so each violation is raised twice.
    let distinct = BTreeMap::from_iter(counted.rev().map(|violation| judge(log, violation)));
    match (distinct.is_empty(), violations.is_empty()) {
        (true, true) => pass("no violation", log),
        (true, false) => pass("no violation but a caught probe for eval", log).citing(entries(violations)),
        (false, _) => cases(distinct),
    }
}

/// Whether the view only tried `eval` to see if it may, and caught the refusal.
pub fn is_caught_probe(log: &ViewLog, violation: &Violation) -> bool {
    let is_refusal =
        |text: &str| ["EvalError", "unsafe-eval", "blocked by CSP"].iter().any(|it| text.contains(it));
    matches!(violation.blocked.as_str(), "eval" | "wasm-eval")
        && !is_refusal(&log.shown)
        && !log.errors().iter().any(|error| is_refusal(&error.text))
}

/// The list of `_meta.ui.csp` that feeds a directive.
pub fn list_for(directive: &str) -> Option<&'static str> {
    match directive.trim_end_matches("-elem") {
        "connect-src" => Some("connectDomains"),
        "script-src" | "style-src" | "img-src" | "font-src" | "media-src" => Some("resourceDomains"),
        "frame-src" => Some("frameDomains"),
        "base-uri" => Some("baseUriDomains"),
        _ => None,
    }
}

/// The name of the case, and what to do about it.
fn judge(log: &ViewLog, violation: &Recorded<Violation>) -> (String, Finding) {
    let Violation { directive, blocked, is_own } = &**violation;
    let origin = origin_of(blocked).filter(|_| !is_own);
    let advice = match (&origin, list_for(directive)) {
        (Some(origin), Some(list)) => {
            let add = format!("add \"{origin}\" to _meta.ui.csp.{list}");
            match log.declaration_of(origin, Some(list)) {
                Some(entry) if entry.trim_end_matches('/') == origin => {
                    "blocked although it is declared; the cause is a redirect, the document's own CSP, or the host"
                        .into()
                }
                Some(entry) => format!("blocked, since \"{entry}\" does not cover it; {add}"),
                None => format!("blocked; {add}"),
            }
        }
        _ if matches!(blocked.as_str(), "eval" | "wasm-eval") => {
            "blocked, and no entry of _meta.ui.csp can allow it; use a build that needs no eval, new Function or WebAssembly".into()
        }
        _ => "blocked, and no entry of _meta.ui.csp can allow it".into(),
    };
    let what = match origin {
        Some(origin) => origin,
        None if *is_own => "a relative URL".into(),
        None => blocked.split(':').next().unwrap_or_default().into(),
    };
    (format!("{} {what}", directive.trim_end_matches("-elem")), fail(advice, &violation.entry))
}
