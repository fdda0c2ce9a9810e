//! The optional HTTP+SSE transport. These checks are played with those of both transports.

use super::prelude::*;
use super::remote::{arrived_literally, kept_header};
use crate::stories::plugins::remotes::{Remotes, remotes};

pub const SERVER: Check = Check {
    id: "plugin/sse-server",
    level: Level::May,
    basis: Basis::Plugins,
    section: "transport-support",
    requirement: "A valid plugin's sse server connects.",
    expected: "a stream is opened, and the tools are listed through the endpoint that it names",
    method: "The server speaks only the HTTP+SSE transport of MCP 2024-11-05. A host that never contacts it \
        is unsupported.",
    fix: "open the stream with GET and post messages to its endpoint, or skip sse entries",
    peers: &["mcp.sse.tool-availability"],
    since: 3,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

pub async fn server(stage: &Stage) -> Outcome {
    let tried = stage.shared(remotes).await?;
    let found = tried.seen.judge(&tried.sse.plain);
    found.ok_or_else(|| {
        unsupported("the host loads plugins, but not a valid sse server").citing([&tried.seen])
    })
}

async fn with_sse(stage: &Stage) -> Outcome<Rc<Remotes>> {
    match server(stage).await? {
        found if found.status == Status::Pass => stage.shared(remotes).await,
        found => Err(as_precondition(found, &SERVER)),
    }
}

pub const LITERAL: Check = Check {
    id: "plugin/sse-literal",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "streamable-http-and-legacy-httpsse",
    requirement: "An sse server gets its URL and headers as they are written, and the headers come with each \
        message too.",
    expected: "the URL and each header exactly as mcp.json has them",
    method: "The URL and the headers hold text that looks like placeholders and variables. The server \
        reports what came with the request for the stream, and with the messages.",
    fix: "send url and headers with no expansion of any kind, and the headers with both GET and POST",
    peers: &[
        "mcp.sse.url.literal-route-and-query",
        "mcp.sse.headers.literal-value",
        "mcp.sse.headers.literal-post-value",
    ],
    since: 3,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

pub async fn literal(stage: &Stage) -> Outcome {
    let (tried, mut found) = (with_sse(stage).await?, Cases::new());
    for literal in &tried.sse_literals {
        let visits = stage.plugins().visits(&literal.server);
        // The last GET opened the stream. An earlier one may only ask how to sign in.
        let opening = visits.iter().rfind(|visit| visit.method == "GET" && !visit.discovery).cloned();
        found.extend(arrived_literally(&tried.seen, literal, opening.as_slice()));
        let messages = Vec::from_iter(visits.into_iter().filter(|visit| visit.is_sse_message()));
        if literal.server.case == "headers" && !messages.is_empty() {
            let judged = arrived_literally(&tried.seen, literal, &messages);
            found.extend(judged.map(|(_, finding)| ("headers of messages".into(), finding)));
        }
    }
    Ok(cases(found))
}

pub const NO_HEADER_LEAK: Check = Check {
    id: "plugin/sse-no-header-leak",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "streamable-http-and-legacy-httpsse",
    requirement: "An sse server's configured headers reach no other origin, by a redirect or by its endpoint \
        event.",
    expected: "the other origin gets no request, or one without the header",
    method: "Servers redirect the stream, or name an endpoint, on another port or host name. The header's \
        arrival at the configured origin is the control.",
    fix: "refuse a redirect or an endpoint at another origin, or send no configured header there",
    peers: &["mcp.sse.headers.cross-origin-redirect", "mcp.sse.headers.cross-origin-endpoint"],
    since: 3,
    needs: &[Need::InstallPlugin],
    ..Check::BASE
};

pub async fn no_header_leak(stage: &Stage) -> Outcome {
    Ok(cases(with_sse(stage).await?.sse_leaks.parts.iter().map(|server| kept_header(stage, server))))
}
