//! From what a view met in a host, to the checks of hosts whose failure would explain it.

use hostproof_evidence::json::same;
use hostproof_harness::app::Violation;

use super::policy::{POLICY, list_for};
use super::prelude::*;
use super::{legibility, messages, sdk};

/// `id` is the app check that did not pass.
pub fn of(id: &str, log: &ViewLog) -> Vec<&'static str> {
    let is_among = |checks: &[&Check]| checks.iter().any(|check| check.id == id);
    let mut suspects = match () {
        () if !log.has_loaded() => of_no_view(log),
        () if is_among(&[&sdk::HANDSHAKE, &sdk::MESSAGES, &legibility::READABLE]) => Vec::new(),
        () if is_among(&[&POLICY, &messages::INITIALIZE]) => of_csp(log),
        () => [of_csp(log), of_data(log), of_requests(log)].concat(),
    };
    suspects.sort_unstable();
    suspects.dedup();
    suspects
}

fn when(pairs: &[(bool, &'static str)]) -> Vec<&'static str> {
    pairs.iter().filter(|(applies, _)| *applies).map(|(_, id)| *id).collect()
}

fn of_no_view(log: &ViewLog) -> Vec<&'static str> {
    const LARGE: usize = 1 << 20;
    let is_blob = log.resources.iter().any(|resource| resource.text().is_none());
    let is_large =
        log.resources.iter().any(|resource| resource.text().is_some_and(|html| html.len() > LARGE));
    when(&[(true, "resource/render"), (is_blob, "resource/blob"), (is_large, "resource/large")])
}

fn of_csp(log: &ViewLog) -> Vec<&'static str> {
    let is_only_listed = log.resources.iter().any(|resource| resource.has_meta_only_in_list());
    let of_one = |violation: &Recorded<Violation>| {
        let list = list_for(&violation.directive);
        let Some(entry) = list.and_then(|list| log.declaration_of(&violation.blocked, Some(list))) else {
            return when(&[(matches!(violation.blocked.as_str(), "inline" | "data"), "csp/inline-allowed")]);
        };
        let (is_wild, is_connect) = (entry.contains('*'), list == Some("connectDomains"));
        when(&[
            (is_only_listed, "resource/meta-on-list"),
            (is_connect, "csp/declared-connect"),
            (list == Some("resourceDomains"), "csp/declared-resources"),
            (list == Some("frameDomains"), "csp/declared-frames"),
            (list == Some("baseUriDomains"), "csp/declared-base"),
            (is_wild && is_connect, "csp/wildcard-connect"),
            (is_wild && !is_connect, "csp/wildcard"),
        ])
    };
    log.violations().iter().flat_map(of_one).collect()
}

fn of_data(log: &ViewLog) -> Vec<&'static str> {
    if !log.is_initialized() {
        let is_accepted = log.initialize_reply().is_some_and(|reply| reply.result().is_some());
        return when(&[(log.first_sent("ui/initialize").is_some() && !is_accepted, "lifecycle/initialize")]);
    }
    let lacks_input = log.first_received("ui/notifications/tool-input").is_none();
    let is_altered = log.result().is_some_and(|(result, _)| {
        let parts = ["content", "structuredContent", "_meta"];
        log.delivery()
            .is_none_or(|given| parts.iter().any(|part| !same(&given.params()[part], &result.0[part])))
    });
    when(&[(lacks_input, "lifecycle/tool-input"), (is_altered, "lifecycle/tool-result")])
}

fn of_requests(log: &ViewLog) -> Vec<&'static str> {
    const CHECKS_OF: [(&str, &[&str]); 7] = [
        ("tools/call", &["callback/click", "visibility/app-tool-callable", "visibility/default-both"]),
        ("resources/read", &["callback/resources-read"]),
        ("ui/message", &["message/reaches-model", "message/sdk-form"]),
        ("ui/open-link", &["link/opens"]),
        ("ui/update-model-context", &["model-context/next-turn"]),
        ("ui/download-file", &["download/saves"]),
        ("ui/request-display-mode", &["display/returns-mode"]),
    ];
    let is_unmet = |request: &Message| {
        log.reply_to(request).is_none_or(|it| it.error().is_some() || it.tool_result().is_error())
    };
    let unmet = CHECKS_OF.iter().filter(|(method, _)| log.all_sent(method).iter().any(is_unmet));
    unmet.flat_map(|(_, checks)| checks.iter().copied()).collect()
}

#[cfg(test)]
mod tests {
    use hostproof_harness::scenario::Scenario;

    #[test]
    fn each_suspect_is_a_check() {
        let known = Vec::from_iter(crate::all().iter().flat_map(Scenario::checks).map(|check| check.id));
        let (source, _) = include_str!("suspects.rs").split_once("#[cfg(test)]").unwrap();
        let is_method =
            |name: &&str| ["ui/", "tools/", "resources/"].iter().any(|start| name.starts_with(start));
        let named = Vec::from_iter(
            source.split('"').skip(1).step_by(2).filter(|name| name.contains('/') && !is_method(name)),
        );
        assert!(named.len() > 20);
        assert_eq!(Vec::from_iter(named.iter().filter(|id| !known.contains(id))), Vec::<&&str>::new());
    }
}
