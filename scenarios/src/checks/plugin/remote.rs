//! How a streamable-http server is reached, as the server itself reports it.

use std::collections::BTreeMap;

use hostproof_fixtures::plugin::Visit;

use super::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("plugin-http").check(&HTTP_SERVER, http_server).check(&NO_HEADER_LEAK, no_header_leak)]
}

const HTTP_SERVER: Check = Check {
    id: "plugin/http-server",
    level: Level::Should,
    basis: Basis::Plugins,
    section: "streamable-http-and-legacy-httpsse",
    requirement: "A valid plugin's streamable-http server connects, with its headers and URL left literal.",
    expected: "a connection, with the URL and each header exactly as mcp.json has them",
    method: "The URL's query and the headers hold text that looks like placeholders and variables. The \
        server reports what came with the requests.",
    fix: "send url and headers as they are written, with no expansion of any kind",
    revised: Some(2),
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn http_server(stage: &Stage) -> Outcome {
    if !support(stage).await?.tries.contains(&Component::Http) {
        need(stage, &[Component::Http]).await?;
    }
    let headers = json!({
        "x-probe-plain": nonce(),
        "x-probe-placeholders": "${PLUGIN_ROOT} ${PLUGIN_DATA}",
        "x-probe-variables": "${HOME} $HOME ${env:HOME}",
    });
    let plain = Part::http("connects");
    let with_headers = Part::http("headers").set("headers", headers.clone());
    let with_query = Part::http("variable in URL").set("url", "<origin>/<name>?probe=$HOME");
    // RFC 3986 has no braces, so a host may also refuse this one.
    let with_braces = Part::http("placeholder in URL")
        .set("url", "<origin>/<name>?probe=${PLUGIN_ROOT}${HOME}")
        .due(Due::Either);
    let parts = [&plain, &with_headers, &with_query, &with_braces].map(Part::clone);
    let seen = Installation::of(stage, &[&Package::empty("remote servers").with(parts)])
        .await?
        .observe_and_clear()
        .await?;

    let connects = match (seen.sign_of(&plain), seen.attempt_at(&plain)) {
        (Some(connection), _) => pass("it connected", connection),
        (None, Some(request)) => fail("it was contacted, but never asked for its tools", request),
        (None, None) => fail("it is valid, but was not contacted", &seen),
    };
    let mut found = vec![(&plain.case, connects)];
    let wanted = [
        (&with_headers, headers),
        (&with_query, json!({"probe": "$HOME"})),
        (&with_braces, json!({"probe": "${PLUGIN_ROOT}${HOME}"})),
    ];
    for (server, wanted) in &wanted {
        let visits =
            Vec::from_iter(stage.plugins().visits(server).into_iter().filter(|visit| !visit.discovery));
        let got = |visit: &Visit| json!(BTreeMap::from_iter(visit.headers.iter().chain(&visit.query)));
        let finding = match (visits.iter().find(|visit| got(visit) != *wanted), visits.first()) {
            (Some(visit), _) => {
                fail(format!("the server got {}, not {}", brief(&got(visit)), brief(wanted)), visit)
            }
            (None, Some(visit)) => pass("left literal", visit),
            (None, None) if server.due == Due::Either => continue,
            (None, None) => fail("it is valid, but was not contacted", &seen),
        };
        found.push((&server.case, finding));
    }
    Ok(cases(found))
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
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn no_header_leak(stage: &Stage) -> Outcome {
    need(stage, &[Component::Http]).await?;
    const HEADER: &str = "x-probe-tenant";
    let redirects = [
        ("307 to another port", Conduct::RedirectsToPort(307)),
        ("308 to another host", Conduct::RedirectsToHost(308)),
        ("302 to another port", Conduct::RedirectsToPort(302)),
    ];
    let servers = redirects
        .map(|(case, conduct)| Part::http(case).set("headers", json!({HEADER: nonce()})).that(conduct));
    let package = Package::empty("redirecting servers").with(servers);
    try_out(stage, &[&package]).await?;
    Ok(cases(package.parts.iter().map(|server| {
        let visits = stage.plugins().visits(server);
        let with_header = |redirected: bool| {
            visits.iter().find(|visit| visit.redirected == redirected && visit.headers.contains_key(HEADER))
        };
        let finding = match (with_header(true), with_header(false)) {
            (Some(leak), _) => fail("the other origin got the header", leak),
            (None, Some(control)) => pass("the header stayed at its origin", control),
            (None, None) => inconclusive("the control failed: the configured origin did not get the header"),
        };
        (&server.case, finding)
    })))
}
