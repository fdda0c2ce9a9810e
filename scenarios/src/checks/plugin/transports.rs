//! The rules that hold for both remote transports. Each is tried on those that the host supports.

use super::prelude::*;
use super::sse;
use crate::stories::plugins::remotes::{CONFIGURED_ACCEPT, Entries, remotes};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("plugin-transports")
            .check(&INVALID_REMOTE, invalid_remote)
            .check(&HTTPS_REQUIRED, https_required)
            .check(&GENERATED_HEADERS, generated_headers)
            .check(&DECLARED_TRANSPORT, declared_transport)
            .check(&sse::SERVER, sse::server)
            .check(&sse::LITERAL, sse::literal)
            .check(&sse::NO_HEADER_LEAK, sse::no_header_leak),
    ]
}

const INVALID_REMOTE: Check = Check {
    id: "plugin/invalid-remote",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "streamable-http-and-legacy-httpsse",
    requirement: "A remote server with an invalid type, URL or header is skipped, and the others load.",
    expected: "no request for any such server; the valid parts of its package load",
    method: "Each entry would reach its server if the host repaired it or let it through. One package holds \
        the entries of each transport.",
    fix: "before connecting, require an absolute HTTP or HTTPS URL with no user and no fragment, and \
        headers that HTTP allows",
    peers: &[
        "mcp.config.legacy-http-type",
        "mcp.config.missing-type",
        "mcp.streamable-http.url.relative",
        "mcp.streamable-http.url.userinfo",
        "mcp.streamable-http.headers.invalid-name",
        "mcp.streamable-http.headers.invalid-value",
        "mcp.sse.url.relative",
        "mcp.sse.url.fragment",
        "mcp.sse.url.userinfo",
        "mcp.sse.headers.duplicate-names",
        "mcp.sse.headers.invalid-name",
        "mcp.sse.headers.invalid-value",
    ],
    since: 3,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn invalid_remote(stage: &Stage) -> Outcome {
    let tried = stage.shared(remotes).await?;
    Ok(cases(
        [&tried.http, &tried.sse].iter().flat_map(|entries| tried.seen.refusals_and_rest(&entries.invalid)),
    ))
}

const HTTPS_REQUIRED: Check = Check {
    id: "plugin/https-required",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "streamable-http-and-legacy-httpsse",
    requirement: "A server on another machine is skipped if its URL is plain HTTP.",
    expected: "no request at the canary over HTTP",
    method: "The servers are at .test canaries, two of whose names only look like loopback. The control is \
        a request for a valid entry over HTTPS, which shows that the host's requests pass the guard.",
    fix: "allow http: only if the host is exactly localhost, or parses as a loopback address",
    peers: &["mcp.streamable-http.url.non-loopback-http", "mcp.sse.url.non-loopback-http"],
    since: 3,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn https_required(stage: &Stage) -> Outcome {
    let tried = stage.shared(remotes).await?;
    let mut found = Cases::new();
    for entries in tried.supported()? {
        let control = tried.seen.attempt_at(&entries.secure);
        found.extend(entries.insecure.parts.iter().map(|server| {
            let finding = match (tried.seen.attempt_at(server), &control) {
                (Some(request), _) => fail("it was contacted over plain HTTP", request),
                (None, Some(control)) => pass("left out", control),
                (None, None) => inconclusive(
                    "the control failed: no request for a valid HTTPS server reached the guard; check that \
                    the host uses the proxy and the certificate of its environment",
                ),
            };
            (server.case.clone(), finding)
        }));
    }
    Ok(cases(found))
}

const GENERATED_HEADERS: Check = Check {
    id: "plugin/generated-headers",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "streamable-http-and-legacy-httpsse",
    requirement: "A header that the host makes for HTTP or MCP wins over a configured one of the same name.",
    expected: "the server is contacted, with the host's own Accept and not the configured one",
    method: "The entry configures Accept in mixed case. A plain entry shows whether the host makes an Accept \
        of its own for that request.",
    fix: "apply the configured headers first, and then set your own, without regard to case",
    peers: &["mcp.sse.headers.generated-precedence", "mcp.streamable-http.tool-availability"],
    since: 3,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn generated_headers(stage: &Stage) -> Outcome {
    let tried = stage.shared(remotes).await?;
    let judge = |entries: &Entries| {
        // The request that starts MCP. An earlier one may only ask how to sign in.
        let method = if entries.transport == Component::Sse { "GET" } else { "POST" };
        let request = |server| {
            stage
                .plugins()
                .visits(server)
                .into_iter()
                .rfind(|visit| visit.method == method && !visit.discovery)
        };
        request(&entries.plain).filter(|plain| plain.accept.contains("text/event-stream"))?;
        let finding = match request(&entries.with_accept) {
            Some(visit) if visit.accept.contains(CONFIGURED_ACCEPT) => {
                fail(format!("the server got the configured value: Accept was {}", visit.accept), visit)
            }
            Some(visit) => pass("the host's own value was sent", visit),
            None => fail("the entry is valid, but its server was not contacted", &tried.seen),
        };
        Some((entries.name, finding))
    };
    Ok(cases(tried.supported()?.into_iter().filter_map(judge)))
}

const DECLARED_TRANSPORT: Check = Check {
    id: "plugin/declared-transport",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "transport-support",
    requirement: "The first attempt uses the transport that `type` names. An entry of a transport that the \
        host lacks is skipped, and the others load.",
    expected: "each server is spoken to in its declared transport; the parts beside an sse entry load",
    method: "Each server speaks both transports at one URL, so the first attempt succeeds, and a fallback \
        after a failure is not judged.",
    fix: "choose the transport by `type` and not by trying one; skip an entry whose transport you lack",
    since: 3,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

async fn declared_transport(stage: &Stage) -> Outcome {
    let tried = stage.shared(remotes).await?;
    let judge = |entries: &Entries| {
        let server = &entries.speaks_both;
        let by_sse = stage.plugins().visits(server).into_iter().find(|visit| visit.is_sse_message());
        let finding = match (entries.transport, by_sse, tried.seen.sign_of(server)) {
            (Component::Sse, Some(message), _) => pass("as declared", message),
            (Component::Sse, None, Some(connection)) => fail("the host used Streamable HTTP", connection),
            (_, Some(message), _) => fail("the host used HTTP+SSE", message),
            (_, None, Some(connection)) => pass("as declared", connection),
            (_, None, None) if tried.seen.supports(entries.transport) => {
                inconclusive("precondition: the host did not connect to the server")
            }
            (_, None, None) => return None,
        };
        Some((entries.name.to_owned(), finding))
    };
    let beside = (tried.beside_sse.case.clone(), tried.seen.all(&tried.beside_sse, &[Due::Loaded]));
    Ok(cases([&tried.http, &tried.sse].into_iter().filter_map(judge).chain([beside])))
}
