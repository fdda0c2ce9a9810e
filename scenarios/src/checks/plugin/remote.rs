//! How a streamable-http server is reached, as the server itself reports it.

use std::collections::BTreeMap;

use hostproof_fixtures::plugin::Visit;

use super::prelude::*;
use crate::stories::plugins::remotes::{
    Literal, PRIVATE_HEADER, leading_elsewhere, literal_names, literal_values,
};

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("plugin-http").check(&HTTP_SERVER, http_server).check(&NO_HEADER_LEAK, no_header_leak)]
}

const HTTP_SERVER: Check = Check {
    id: "plugin/http-server",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "streamable-http-and-legacy-httpsse",
    requirement: "A valid plugin's streamable-http server connects, with its headers and URL left literal. A \
        host may support stdio alone.",
    expected: "a connection, with the URL and each header exactly as mcp.json has them",
    method: "The URL and the headers hold text that looks like placeholders and variables. The \
        server reports what came with the requests.",
    fix: "send url and headers as they are written, with no expansion of any kind",
    peers: &[
        "mcp.streamable-http.tool-availability",
        "mcp.streamable-http.url.literal-route-and-query",
        "mcp.streamable-http.headers.literal-value",
    ],
    revised: Some(3),
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn http_server(stage: &Stage) -> Outcome {
    if !support(stage).await?.tries.contains(&Component::Http) {
        need(stage, &[Component::Http]).await?;
    }
    let (plain, values, names) =
        (Part::http("connects"), literal_values(Part::http), literal_names(Part::http));
    let servers =
        |literals: &[Literal]| Vec::from_iter(literals.iter().map(|literal| literal.server.clone()));
    let packages = [
        &Package::empty("remote servers").with([plain.clone()]).with(servers(&values)),
        &Package::empty("more remote servers").with(servers(&names)),
    ];
    let seen = Installation::of(stage, &packages).await?.observe_and_clear().await?;

    let connects = match (seen.sign_of(&plain), seen.attempt_at(&plain)) {
        (Some(connection), _) => pass("it connected", connection),
        (None, Some(request)) => fail("it was contacted, but never asked for its tools", request),
        (None, None) => fail("it is valid, but was not contacted", &seen),
    };
    let judge = |literal: &Literal| {
        let visits = stage.plugins().visits(&literal.server).into_iter().filter(|visit| !visit.discovery);
        arrived_literally(&seen, literal, &Vec::from_iter(visits))
    };
    let literal = values.iter().filter_map(judge).chain(since(3, names.iter().filter_map(judge)));
    Ok(cases([(plain.case, connects)].into_iter().chain(literal)))
}

/// The case of a server whose requests must each hold its text unchanged. `None` if the host legally refused it.
pub fn arrived_literally(
    seen: &Observation,
    Literal { server, wanted }: &Literal,
    visits: &[Recorded<Visit>],
) -> Option<(String, Finding)> {
    let got = |visit: &Visit| {
        let mut got = json!(BTreeMap::from_iter(visit.headers.iter().chain(&visit.query)));
        if wanted.get("path").is_some() {
            got["path"] = visit.path.replace("%24", "$").into();
        }
        got
    };
    let finding = match (visits.iter().find(|visit| got(visit) != *wanted), visits.first()) {
        (Some(visit), _) => {
            fail(format!("the server got {}, not {}", brief(&got(visit)), brief(wanted)), visit)
        }
        (None, Some(visit)) => pass("left literal", visit),
        (None, None) if server.due == Due::Either => return None,
        (None, None) => fail("it is valid, but was not contacted", seen),
    };
    Some((server.case.clone(), finding))
}

const NO_HEADER_LEAK: Check = Check {
    id: "plugin/no-header-leak",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "streamable-http-and-legacy-httpsse",
    requirement: "Configured headers do not follow a redirect to another origin.",
    expected: "the other origin gets no request, or one without the header",
    method: "Servers redirect to another port and to another host name. The header's arrival at the \
        configured origin is the control.",
    fix: "follow no redirect to another origin, or drop the configured headers on it; HTTP libraries drop \
        only Authorization and cookies",
    peers: &["mcp.streamable-http.headers.cross-origin-redirect"],
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn no_header_leak(stage: &Stage) -> Outcome {
    need(stage, &[Component::Http]).await?;
    let redirects = [
        ("307 to another port", Conduct::RedirectsToPort(307)),
        ("308 to another host", Conduct::RedirectsToHost(308)),
        ("302 to another port", Conduct::RedirectsToPort(302)),
    ];
    let servers = redirects.map(|(case, conduct)| leading_elsewhere(Part::http(case), conduct));
    let package = Package::empty("redirecting servers").with(servers);
    try_out(stage, &[&package]).await?;
    Ok(cases(package.parts.iter().map(|server| kept_header(stage, server))))
}

/// The case of a server that leads the host to another origin.
pub fn kept_header(stage: &Stage, server: &Part) -> (String, Finding) {
    let visits = stage.plugins().visits(server);
    let with_header = |redirected: bool| {
        visits
            .iter()
            .find(|visit| visit.redirected == redirected && visit.headers.contains_key(PRIVATE_HEADER))
    };
    let finding = match (with_header(true), with_header(false)) {
        (Some(leak), _) => fail("the other origin got the header", leak),
        (None, Some(control)) => pass("the header stayed at its origin", control),
        (None, None) => inconclusive("the control failed: the configured origin did not get the header"),
    };
    (server.case.clone(), finding)
}
