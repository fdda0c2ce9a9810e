//! Whether a view keeps to the policy that its resource declares.

use std::collections::BTreeMap;

use hostproof_harness::app::{Seen, Showing, Subject};
use url::Url;

use super::shown;
use crate::support::prelude::*;

pub const POLICY: Check = Check {
    id: "app/policy",
    section: "4-content-security-policy-enforcement",
    requirement: "The view breaks no rule of the policy that its resource declares.",
    expected: "no policy violation, from its start to its teardown",
    method: "The view runs under exactly its declared policy. Each origin and directive is a case. A use of eval \
        that the view catches is taken for a feature probe, and is a note.",
    fix: "declare the origin on the resource's content item, or bundle what is loaded into the HTML",
    ..Check::BASE
};

pub async fn policy(subject: &Subject<'_>) -> Outcome {
    let (showing, _) = shown(subject).await?;
    if showing.violations().iter().any(|violation| is_caught_probe(showing, violation)) {
        subject.note("its view tried eval and caught the refusal, as a feature probe does");
    }
    Ok(violations_among(showing, &showing.violations()))
}

pub fn violations_among(showing: &Showing, violations: &[&Arc<Entry>]) -> Finding {
    let counted = violations.iter().filter(|violation| !is_caught_probe(showing, violation));
    // The policy is in a header and in the document, so each violation is raised twice.
    let distinct = BTreeMap::from_iter(counted.rev().map(|violation| judge(showing, violation)));
    match (distinct.is_empty(), violations.is_empty()) {
        (true, true) => pass("no violation"),
        (true, false) => pass("no violation but a caught probe for eval").citing(violations.to_vec()),
        (false, _) => cases(distinct),
    }
}

pub fn is_caught_probe(showing: &Showing, violation: &Entry) -> bool {
    let refusals = ["EvalError", "unsafe-eval", "blocked by CSP"];
    let is_refusal = |error: &&Arc<Entry>| refusals.iter().any(|words| error.mentions(words));
    matches!(violation.data["blocked"].as_str(), Some("eval" | "wasm-eval"))
        && !showing.seen(Seen::Error).iter().any(is_refusal)
}

pub fn origin_of(url: &str) -> Option<String> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "ws" | "wss"))?;
    Some(url.origin().ascii_serialization())
}

/// The list of `_meta.ui.csp` that feeds a directive.
fn list_for(directive: &str) -> Option<&'static str> {
    match directive.trim_end_matches("-elem") {
        "connect-src" => Some("connectDomains"),
        "script-src" | "style-src" | "img-src" | "font-src" | "media-src" => Some("resourceDomains"),
        "frame-src" => Some("frameDomains"),
        "base-uri" => Some("baseUriDomains"),
        _ => None,
    }
}

/// The name of the case, and what to do about it.
fn judge(showing: &Showing, violation: &Arc<Entry>) -> (String, Finding) {
    let field = |name: &str| violation.data[name].as_str().unwrap_or_default();
    let (directive, blocked) = (field("directive"), field("blocked"));
    let origin = origin_of(blocked).filter(|_| violation.data["isOwn"] != true);
    let advice = match (&origin, list_for(directive)) {
        (Some(origin), Some(list)) => {
            let add = format!("add \"{origin}\" to _meta.ui.csp.{list}");
            match showing.declaration_of(origin, Some(list)) {
                Some(entry) if entry.trim_end_matches('/') == origin => {
                    "blocked although declared, so by a redirect or by the document's own policy".into()
                }
                Some(entry) => format!("blocked, since \"{entry}\" does not cover it; {add}"),
                None => format!("blocked; {add}"),
            }
        }
        _ => "blocked, and no entry of _meta.ui.csp can allow it".into(),
    };
    let what = match origin {
        Some(origin) => origin,
        None if violation.data["isOwn"] == true => "a relative URL".into(),
        None => blocked.split(':').next().unwrap_or_default().into(),
    };
    (format!("{} {what}", directive.trim_end_matches("-elem")), fail(advice).citing([violation]))
}
