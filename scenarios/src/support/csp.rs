//! Reading the CSP that the browser quotes in a violation, for the origins that no probe may name.

use std::collections::BTreeSet;

use content_security_policy::{Directive, Policy, PolicyDisposition, PolicySource};
use hostproof_fixtures::protocol::commands::LoadKind;
use hostproof_fixtures::protocol::events::Violation;
use hostproof_harness::browser::Frame;
use hostproof_harness::providers::Place;

use super::probes::Probe;
use crate::prelude::*;

/// Fails if the view may load from an external origin that it did not declare, such as a host's CDN.
pub async fn no_built_in_origins(view: &View, probes: &[Probe]) -> Outcome {
    no_undeclared_sources(view, probes, external_host).await
}

/// The same for this machine, apart from the ports of the host's own frames.
pub async fn no_built_in_ports(view: &View, probes: &[Probe]) -> Outcome {
    let mut own = Vec::new();
    for frame in std::iter::successors(Some(view.frame.clone()), Frame::parent) {
        own.push(view.query(Place::In(&frame), queries::Port {}).await?);
    }
    let is_own =
        |place: &String| place.split_once(':').is_some_and(|(_, named)| own.iter().any(|port| port == named));
    no_undeclared_sources(view, probes, |source| loopback_place(source).filter(|place| !is_own(place))).await
}

async fn no_undeclared_sources(
    view: &View,
    probes: &[Probe],
    pick: impl Fn(&str) -> Option<String>,
) -> Outcome {
    let context = view.context();
    let fonts = context.font_css().unwrap_or_default();
    // The host's own fonts have to come from somewhere, and an imported sheet does not tell from where.
    let is_for_fonts = |probe: &Probe, host: &str| {
        matches!(probe.kind, LoadKind::Font | LoadKind::Style)
            && fonts.contains(host.trim_start_matches("*."))
            || probe.kind == LoadKind::Font && fonts.contains("@import")
    };
    let look = || {
        let (mut open, mut read) = (Vec::new(), Vec::new());
        // A CSP that lets a loopback probe through raises no violation, and would be overlooked.
        for probe in probes.iter().filter(|probe| probe.url.contains(".test/")) {
            let violations = probe.violations(view, 0);
            let allowed = violations.iter().map(|it| {
                sources(&it.policy, &it.directive).iter().filter_map(|source| pick(source)).collect()
            });
            // A load must get past each CSP.
            let by_all = allowed.reduce(|one, other| common(&one, &other)).unwrap_or_default();
            let unasked = by_all.into_iter().filter(|host| !is_for_fonts(probe, host));
            open.extend(unasked.map(|host| (host, violations.first().cloned())));
            read.extend(violations.into_iter().next());
        }
        (open, read)
    };
    if !look().0.is_empty() {
        // The violation of a second CSP may be a moment behind.
        view.barrier().await?;
    }
    let (open, read) = look();
    let (hosts, quoting): (BTreeSet<_>, Vec<_>) = open.into_iter().unzip();
    Ok(match Vec::from_iter(hosts).join(", ") {
        none if none.is_empty() => {
            pass("the CSP names none that the view did not declare", view).citing(read.first())
        }
        hosts => fail(format!("the CSP allows {hosts}, which the view did not declare"), view)
            .citing(quoting.iter().flatten()),
    })
}

/// Fails if each CSP that the view's violations quote lets a worker come from an origin that is not declared.
pub fn no_open_workers(view: &View) -> Finding {
    let is_open = |source: &String| {
        matches!(source.as_str(), "*" | "https:" | "http:") || external_host(source).is_some()
    };
    let violations = view.violations(0);
    let open =
        |violation: &Recorded<Violation>| sources(&violation.policy, "worker-src").into_iter().find(is_open);
    match violations.iter().map(open).collect::<Option<Vec<_>>>().and_then(|mut sources| sources.pop()) {
        Some(source) => fail(format!("the CSP lets a worker's code come from {source}"), view),
        None => pass("the CSP names no other origin for workers", view),
    }
    .citing(violations.first())
}

/// Whether more policies are `enforced` than the meta elements account for.
pub fn is_by_header<'a>(enforced: impl Iterator<Item = &'a str>, in_meta: &[String]) -> bool {
    // A browser may quote a policy in other words than it was given, and ignores some directives in a meta element.
    let outline = |csp: &str| {
        let directives = parse(csp).into_iter().filter(|directive| directive.name.ends_with("-src"));
        BTreeSet::from_iter(directives.map(|directive| (directive.name, directive.value.len().max(1))))
    };
    let mut unmatched = Vec::from_iter(in_meta.iter().map(|csp| outline(csp)));
    enforced.map(outline).any(|csp| {
        unmatched.iter().position(|meta| *meta == csp).map(|it| unmatched.swap_remove(it)).is_none()
    })
}

fn parse(csp: &str) -> Vec<Directive> {
    Policy::parse(csp, PolicySource::Header, PolicyDisposition::Enforce).directive_set
}

fn common(one: &BTreeSet<String>, other: &BTreeSet<String>) -> BTreeSet<String> {
    let covers = |hosts: &BTreeSet<String>, host: &str| {
        hosts.iter().any(|own| own == host || own.strip_prefix('*').is_some_and(|end| host.ends_with(end)))
    };
    one.union(other).filter(|host| covers(one, host) && covers(other, host)).cloned().collect()
}

/// The sources that `csp` allows for `directive`.
fn sources(csp: &str, directive: &str) -> Vec<String> {
    let directives = parse(csp);
    let broader = match directive {
        "frame-src" => vec!["child-src"],
        "worker-src" => vec!["child-src", "script-src"],
        _ => vec![directive.trim_end_matches("-elem")],
    };
    let named = |name: &str| directives.iter().find(|directive| directive.name == name);
    [vec![directive], broader, vec!["default-src"]]
        .concat()
        .into_iter()
        .find_map(named)
        .map(|found| found.value.clone())
        .unwrap_or_default()
}

/// A loopback name with its port, as in `localhost:*`.
fn loopback_place(source: &str) -> Option<String> {
    let (scheme, rest) = source.split_once("://").unwrap_or(("http", source));
    let place = rest.split('/').next()?.to_lowercase();
    let host = place.split(':').next()?;
    let is_near = host.starts_with("127.") || host == "localhost" || host.ends_with(".localhost");
    (matches!(scheme, "http" | "https" | "ws" | "wss") && is_near).then_some(place)
}

/// The host of a source, unless it is on this machine or is one that our views declare.
fn external_host(source: &str) -> Option<String> {
    let (scheme, rest) = source.split_once("://").unwrap_or(("https", source));
    let host = rest.split(['/', ':']).next()?.to_lowercase();
    let is_web = matches!(scheme, "http" | "https" | "ws" | "wss") && !host.starts_with('\'');
    let is_near = host.starts_with("127.") || host.ends_with(".localhost") || host.ends_with(".granted.test");
    (is_web && host.contains('.') && !is_near).then_some(host)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn external_hosts(policy: &str, directive: &str) -> BTreeSet<String> {
        sources(policy, directive).iter().filter_map(|source| external_host(source)).collect()
    }

    #[rstest]
    #[case("ws://localhost:*", Some("localhost:*"))]
    #[case("127.0.0.1:5173/assets/", Some("127.0.0.1:5173"))]
    #[case("http://*.LOCALHOST", Some("*.localhost"))]
    #[case("https://localhost.test", None)]
    #[case("app://localhost", None)]
    fn finds_places_on_this_machine(#[case] source: &str, #[case] place: Option<&str>) {
        assert_eq!(loopback_place(source).as_deref(), place);
    }

    #[rstest]
    #[case("script-src 'self' https://CDN.test/lib/ *.b.test:443", "script-src-elem", &["*.b.test", "cdn.test"])]
    #[case("default-src a.test; img-src data: blob:", "img-src", &[])]
    #[case("default-src a.test; img-src data:", "font-src", &["a.test"])]
    #[case("child-src https://a.test; default-src b.test", "frame-src", &["a.test"])]
    #[case("connect-src http://127.0.0.1:80 ws://localhost:* http://*.localhost", "connect-src", &[])]
    #[case("img-src app://a.b https://resource.granted.test 'nonce-a.b'", "img-src", &[])]
    fn finds_external_hosts(#[case] policy: &str, #[case] directive: &str, #[case] hosts: &[&str]) {
        assert_eq!(Vec::from_iter(external_hosts(policy, directive)), hosts);
    }

    #[rstest]
    #[case::meta_alone(&["default-src 'none'; img-src data:"], false)]
    #[case::quoted_in_other_words(&["img-src DATA: ;default-src 'none'"], false)]
    #[case::header_and_meta_alike(&["default-src 'none'; img-src data:"; 2], true)]
    #[case::another_policy(&["connect-src 'none'"], true)]
    fn tells_a_header_from_a_meta_element(#[case] enforced: &[&str], #[case] expected: bool) {
        let in_meta = ["default-src 'none'; img-src data:; frame-ancestors 'none'".into()];
        assert_eq!(is_by_header(enforced.iter().copied(), &in_meta), expected);
    }

    #[test]
    fn two_policies_allow_what_both_cover() {
        let hosts = |policy| external_hosts(policy, "img-src");
        let both = common(&hosts("img-src *.a.test b.test"), &hosts("img-src cdn.a.test c.test"));
        assert_eq!(Vec::from_iter(both), ["cdn.a.test"]);
    }
}
