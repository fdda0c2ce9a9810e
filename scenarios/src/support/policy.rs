//! Reading the policy that the browser quotes in a violation, for the origins that no probe may name.

use std::collections::BTreeSet;

use hostproof_harness::browser::Frame;

use super::prelude::*;
use super::probes::Probe;

/// Fails if the view may load from an external origin that it did not declare, such as a host's CDN.
pub async fn built_in_origins(view: &View, probes: &[Probe]) -> Outcome {
    undeclared_sources(view, probes, outside_host).await
}

/// The same for this machine, apart from the ports of the host's own frames.
pub async fn built_in_ports(view: &View, probes: &[Probe]) -> Outcome {
    const PORT: &str = "return new URL(document.baseURI).port";
    let mut own = Vec::new();
    for frame in std::iter::successors(Some(view.frame.clone()), Frame::parent) {
        own.push(view.unless_frame_gone(view.stage().run(&frame, PORT, Value::Null).await).await?);
    }
    let is_own = |place: &String| {
        own.iter().any(|port| place.split_once(':').map(|(_, named)| named) == port.as_str())
    };
    undeclared_sources(view, probes, |source| loopback_place(source).filter(|place| !is_own(place))).await
}

async fn undeclared_sources(view: &View, probes: &[Probe], pick: impl Fn(&str) -> Option<String>) -> Outcome {
    let fonts = view.context("styles")["css"]["fonts"].to_string();
    // The host's own fonts have to come from somewhere, and an imported sheet does not tell from where.
    let is_for_fonts = |probe: &Probe, host: &str| {
        matches!(probe.kind, "font" | "style") && fonts.contains(host.trim_start_matches("*."))
            || probe.kind == "font" && fonts.contains("@import")
    };
    let look = || {
        let mut open = Vec::new();
        // A policy that lets a loopback probe through raises no violation, and would be overlooked.
        for probe in probes.iter().filter(|probe| probe.url.contains(".test/")) {
            let violations = probe.violations(view, 0);
            let allowed = violations.iter().map(|violation| {
                let text = |key| violation.data[key].as_str().unwrap_or_default();
                sources(text("policy"), text("directive")).filter_map(&pick).collect()
            });
            // A load must get past each of the policies.
            let by_all = allowed.reduce(|one, other| common(&one, &other)).unwrap_or_default();
            let unasked = by_all.into_iter().filter(|host| !is_for_fonts(probe, host));
            open.extend(unasked.map(|host| (host, violations.first().cloned())));
        }
        open
    };
    if !look().is_empty() {
        // A second policy's violation may be a moment behind.
        view.barrier().await?;
    }
    let (hosts, evidence): (BTreeSet<_>, Vec<_>) = look().into_iter().unzip();
    let finding = match Vec::from_iter(hosts).join(", ") {
        none if none.is_empty() => pass("the policy names none that the view did not declare"),
        hosts => fail(format!("the policy allows {hosts}, which the view did not declare")),
    };
    Ok(finding.citing(evidence.iter().flatten()))
}

fn common(one: &BTreeSet<String>, other: &BTreeSet<String>) -> BTreeSet<String> {
    let covers = |hosts: &BTreeSet<String>, host: &str| {
        hosts.iter().any(|own| own == host || own.strip_prefix('*').is_some_and(|end| host.ends_with(end)))
    };
    one.union(other).filter(|host| covers(one, host) && covers(other, host)).cloned().collect()
}

/// The sources that `policy` allows for `directive`.
fn sources<'a>(policy: &'a str, directive: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let broader = match directive {
        "frame-src" => "child-src",
        other => other.trim_end_matches("-elem"),
    };
    let sources_of = |name: &str| {
        let mut lists = policy.split(';').map(str::split_whitespace);
        lists.find_map(|mut words| words.next()?.eq_ignore_ascii_case(name).then_some(words))
    };
    let sources = [directive, broader, "default-src"].into_iter().find_map(sources_of);
    sources.into_iter().flatten()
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
fn outside_host(source: &str) -> Option<String> {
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

    fn outside_hosts(policy: &str, directive: &str) -> BTreeSet<String> {
        sources(policy, directive).filter_map(outside_host).collect()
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
    fn finds_outside_hosts(#[case] policy: &str, #[case] directive: &str, #[case] hosts: &[&str]) {
        assert_eq!(Vec::from_iter(outside_hosts(policy, directive)), hosts);
    }

    #[test]
    fn two_policies_allow_what_both_cover() {
        let hosts = |policy| outside_hosts(policy, "img-src");
        let both = common(&hosts("img-src *.a.test b.test"), &hosts("img-src cdn.a.test c.test"));
        assert_eq!(Vec::from_iter(both), ["cdn.a.test"]);
    }
}
