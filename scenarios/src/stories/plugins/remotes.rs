//! Remote servers of both transports, valid and not, installed together.
//!
//! Entries that could make a host give up on a whole `mcp.json` are in packages apart from the others.

use hostproof_fixtures::plugin::{Component, Conduct, Due, Package, Part};

use super::installation::{Installation, need};
use super::observation::Observation;
use super::support::SERVERS;
use crate::prelude::*;

/// The header that must not reach another origin.
pub const PRIVATE_HEADER: &str = "x-probe-tenant";
/// What one entry configures as its `Accept`.
pub const CONFIGURED_ACCEPT: &str = "application/x-probe";

pub struct Remotes {
    pub seen: Observation,
    pub http: Entries,
    pub sse: Entries,
    /// A complete package that also holds `sse.plain`.
    pub beside_sse: Package,
    pub sse_literals: Vec<Literal>,
    pub sse_leaks: Package,
}

/// What is tried over each transport.
pub struct Entries {
    pub transport: Component,
    /// The transport, as `type` spells it.
    pub name: &'static str,
    pub plain: Part,
    pub speaks_both: Part,
    pub with_accept: Part,
    /// A valid entry for a canary, over HTTPS.
    pub secure: Part,
    /// Entries for canaries, over plain HTTP.
    pub insecure: Package,
    pub invalid: Package,
}

/// A server whose entry holds text that looks like a placeholder or a variable.
pub struct Literal {
    pub server: Part,
    /// What must come with a request: its probe headers and its query, and its `path` if that is being tried.
    pub wanted: Value,
}

pub async fn remotes(stage: &Stage) -> Outcome<Remotes> {
    need(stage, SERVERS).await?;
    let (http, sse) = (Entries::new("streamable-http", Part::http), Entries::new("sse", Part::sse));
    let beside_sse = Package::complete("beside an sse server")
        .with([sse.plain.clone().due(Due::Either)])
        .with_valid_parts();
    let sse_literals =
        [literal_values(Part::sse), literal_names(Part::sse)].into_iter().flatten().collect::<Vec<_>>();
    let sse_leaks = Package::empty("sse servers that lead elsewhere").with([
        leading_elsewhere(Part::sse("307 to another port"), Conduct::RedirectsToPort(307)),
        leading_elsewhere(Part::sse("302 to another host"), Conduct::RedirectsToHost(302)),
        leading_elsewhere(Part::sse("endpoint on another port"), Conduct::SendsMessagesToPort),
        leading_elsewhere(Part::sse("endpoint on another host"), Conduct::SendsMessagesToHost),
    ]);
    let mut packages = vec![
        beside_sse.clone(),
        Package::empty("sse servers with literal text").with(sse_literals.iter().map(|it| it.server.clone())),
        sse_leaks.clone(),
    ];
    for entries in [&sse, &http] {
        packages.extend(entries.packages());
    }
    let installation = Installation::of(stage, &Vec::from_iter(&packages)).await?;
    let seen = installation.trying_sse(&sse.plain).observe_and_clear().await?;
    seen.need_control()?;
    Ok(Remotes { seen, http, sse, beside_sse, sse_literals, sse_leaks })
}

impl Remotes {
    /// The entries of each remote transport that the host supports.
    pub fn supported(&self) -> Outcome<Vec<&Entries>> {
        let all = [&self.http, &self.sse].into_iter();
        let supported = Vec::from_iter(all.filter(|entries| self.seen.supports(entries.transport)));
        if supported.is_empty() {
            return Err(unsupported("the host loads plugins, but no remote server").citing([&self.seen]));
        }
        Ok(supported)
    }
}

impl Entries {
    fn new(name: &'static str, new: fn(&str) -> Part) -> Self {
        let part = |case: &str| new(&format!("{name}, {case}"));
        let at = |case, url: &str| part(case).set("url", url).left_out();
        let with_headers = |case, headers: Value| part(case).set("headers", headers).left_out();
        let mut invalid = vec![
            at("user in URL", "http://probe@<address>/<name>"),
            at("password in URL", "http://probe:word@<address>/<name>"),
            at("URL without scheme", "//<address>/<name>"),
            at("ws URL", "ws://<address>/<name>"),
            // It leads nowhere, so only its effect on the other entries can be seen.
            at("relative URL", "/<name>").due(Due::Either),
            with_headers("space in header name", json!({"x-probe name": "a"})),
            with_headers("line break in header value", json!({"x-probe": "a\r\nx-probe-more: b"})),
            with_headers("number as header value", json!({"x-probe": 7})),
        ];
        let plain = part("plain");
        // For streamable-http, the first two are cases of plugin/bad-server-isolated.
        invalid.extend(match plain.component {
            Component::Sse => vec![
                at("URL with fragment", "<origin>/<name>#part"),
                with_headers("header named twice", json!({"X-Probe": "a", "x-probe": "b"})),
            ],
            _ => vec![
                new("type http").set("type", "http").left_out(),
                new("URL with no type").set("type", Value::Null).left_out(),
                new("URL in place of an entry").text("<origin>/<name>").left_out(),
            ],
        });
        let insecure = [
            at("another machine", "http://plugin.test/<name>"),
            at("name that starts with localhost", "http://localhost.plugin.test/<name>"),
            at("name that starts with 127.0.0.1", "http://127.0.0.1.plugin.test/<name>"),
        ];
        Self {
            transport: plain.component,
            name,
            plain,
            speaks_both: new(name).that(Conduct::SpeaksBoth).due(Due::Loaded),
            with_accept: new(name).set("headers", json!({"aCCept": CONFIGURED_ACCEPT})),
            secure: at("HTTPS", "https://plugin.test/<name>").due(Due::Tried),
            insecure: Package::empty("plain HTTP to other machines").with(insecure),
            invalid: Package::empty(&format!("beside invalid {name} entries"))
                .with(invalid)
                .with_valid_parts(),
        }
    }

    fn packages(&self) -> [Package; 4] {
        let plain = (self.transport != Component::Sse).then_some(&self.plain);
        let valid = plain.into_iter().chain([&self.speaks_both, &self.secure]).cloned();
        [
            Package::empty("valid remote servers").with(valid),
            Package::empty("a configured Accept").with([self.with_accept.clone()]),
            self.insecure.clone(),
            self.invalid.clone(),
        ]
    }
}

pub fn leading_elsewhere(server: Part, conduct: Conduct) -> Part {
    server.set("headers", json!({PRIVATE_HEADER: nonce()})).that(conduct)
}

/// Text to leave alone in the values of headers and of the query.
pub fn literal_values(new: fn(&str) -> Part) -> Vec<Literal> {
    let headers = json!({
        "x-probe-plain": nonce(),
        "x-probe-placeholders": "${PLUGIN_ROOT} ${PLUGIN_DATA}",
        "x-probe-variables": "${HOME} $HOME ${env:HOME}",
    });
    let in_query = |case, text| Literal {
        server: new(case).set("url", format!("<origin>/<name>?probe={text}")),
        wanted: json!({"probe": text}),
    };
    // RFC 3986 has no braces, so a host may also refuse this one.
    let mut with_braces = in_query("placeholder in URL", "${PLUGIN_ROOT}${HOME}");
    with_braces.server.due = Due::Either;
    vec![
        Literal { server: new("headers").set("headers", headers.clone()), wanted: headers },
        in_query("variable in URL", "$HOME"),
        with_braces,
    ]
}

/// The same in a path and in the name of a header, both of which may hold a `$`.
pub fn literal_names(new: fn(&str) -> Part) -> Vec<Literal> {
    vec![
        Literal {
            server: new("variable in path").set("url", "<origin>/<name>/$HOME"),
            wanted: json!({"path": "/$HOME"}),
        },
        Literal {
            server: new("variable in header name").set("headers", json!({"x-probe-$HOME": "a"})),
            wanted: json!({"x-probe-$home": "a"}),
        },
    ]
}
