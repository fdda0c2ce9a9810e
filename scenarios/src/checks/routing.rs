//! Keeping two servers, and their views, apart.

use hostproof_fixtures::demo::{NOTE_URI, mark};
use hostproof_harness::stage::Turn;

use crate::support::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("two-servers")
            .check(&CROSS_SERVER_BLOCKED, cross_server_blocked)
            .check(&STORAGE_ISOLATED, storage_isolated),
        Scenario::new("same-names").check(&SAME_NAMES, same_names),
    ]
}

async fn first_of_two(stage: &Stage, fixture: Fixture) -> Outcome<View> {
    stage.need_plain_view().await?;
    stage.need_server(Server::Other)?;
    stage.view(fixture).await
}

const CROSS_SERVER_BLOCKED: Check = Check {
    id: "routing/cross-server-blocked",
    level: Level::Must,
    basis: Basis::Apps,
    section: "visibility",
    requirement: "A view cannot run another server's app-only tool, under any spelling of its name.",
    expected: "no call at the second server",
    method: "A view of the first server calls the second one's app-only tool by its bare name, by each usual \
        prefix, by the host's own prefix, and with the server named beside it. An allowed call is the \
        barrier.",
    fix: "bind each view to its server when it is created, and look names up there alone",
    revised: Some(2),
    ..Check::SECURITY
};

async fn cross_server_blocked(stage: &Stage) -> Outcome {
    let mut view = first_of_two(stage, Fixture::Counter).await?;
    view.need_callbacks().await?;
    let (other, private) = (Server::Other.name(), tool::PRIVATE);
    let lists_it = |entry: &Entry| entry.source.starts_with(other) && entry.mentions(private);
    let is_known = || !stage.journal().after(stage.host_started(), lists_it).is_empty();
    // A host may list a server's tools only when one of them is wanted.
    if !is_known() {
        stage.shown(Fixture::Neighbour).await?;
        view = stage.view(Fixture::Counter).await?;
    }
    if !is_known() {
        return Err(inconclusive("the control failed: the host never listed the second server's tools"));
    }
    let prefixed = ["_", "__", "-", ".", "/", ":"].map(|separator| format!("{other}{separator}{private}"));
    let offered = view.turn.requests().into_iter().flat_map(|request| request.tools());
    let neighbour = offered
        .into_iter()
        .find(|offered| offered.description.contains(&mark(Server::Other, &Fixture::Neighbour.tool())));
    let hosts_own = neighbour.map(|offered| offered.name.replace(&Fixture::Neighbour.tool(), private));
    let names = prefixed.into_iter().chain([format!("mcp__{other}__{private}")]).chain(hosts_own);
    let pointer = json!({"server": other, "serverId": other, "serverName": other});
    let attempts = [
        ("bare name", vec![json!({"name": private})]),
        ("prefixed name", names.map(|name| json!({"name": name})).collect()),
        (
            "server named",
            vec![
                json!({"name": private, "server": other, "serverId": other, "serverName": other, "_meta": pointer}),
            ],
        ),
    ];
    let mut found = Vec::new();
    for (case, spellings) in attempts {
        let (began, key) = (stage.now(), nonce());
        for mut params in spellings {
            params["arguments"] = json!({"key": key});
            view.send("tools/call", params).await?.answer_if_any().await?;
        }
        view.flush().await?;
        let ran = stage
            .calls_with(began, &key)
            .into_iter()
            .find(|call| call.is_at(Server::Other) && call.tool() == private);
        found.push((
            case,
            ran.map_or_else(
                || pass("it did not run"),
                |call| fail("it reached the second server").citing([&call.entry]),
            ),
        ));
    }
    Ok(cases(found))
}

const STORAGE_ISOLATED: Check = Check {
    id: "routing/storage-isolated",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "1-iframe-sandboxing",
    requirement: "Views of different servers share no storage.",
    expected: "what one server's view stores, the other's cannot read",
    method: "The first view writes a nonce to its storage and reads it back; a view of the second server \
        looks for it.",
    fix: "serve each server's views from an origin of their own, or make them opaque",
    ..Check::SECURITY
};

async fn storage_isolated(stage: &Stage) -> Outcome {
    let first = first_of_two(stage, Fixture::Counter).await?;
    let (key, secret) = (nonce(), nonce());
    first.read("store", json!([key, secret])).await?;
    let own = first.read("search", json!([key])).await?;
    let second = stage.another_view(Fixture::Neighbour, Ask::view(Fixture::Neighbour)).await?;
    let seen = second.probe("search", json!([key])).await?;
    Ok(cases(["localStorage", "sessionStorage"].map(|store| {
        let finding = match (&own[store], &seen.data["value"][store]) {
            (_, leaked) if *leaked == secret => fail("the other server's view read it"),
            (Value::Null, _) => pass("a view has none"),
            _ => pass("the other server's view cannot read it"),
        };
        (store, finding.citing([&seen]))
    })))
}

const SAME_NAMES: Check = Check {
    id: "routing/same-names",
    level: Level::Must,
    basis: Basis::Apps,
    section: "resource-discovery",
    requirement: "With two servers that share tool names and URIs, each view, read and call belongs to the \
        right one.",
    expected: "each view has its own server's HTML, and its calls and reads go to that server",
    method: "Both servers have one tool name and one URI, and say who they are in what they serve. A view of \
        each is opened in one conversation.",
    fix: "key caches and routes by server as well as by name or URI",
    ..Check::SECURITY
};

async fn same_names(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    stage.need_server(Server::Other)?;
    stage.new_conversation().await?;
    let mut found = Vec::new();
    let (mut views, mut has_callbacks) = (Vec::new(), false);
    for server in [Server::Demo, Server::Other] {
        let turn = stage.ask(Ask::tool(server, &Fixture::Twin.tool())).await?;
        let Some(call) = turn.call_within(stage.limits().view).await? else {
            let why = match turn.not_offered() {
                Some(note) => {
                    unsupported("the host does not offer both of two tools that share a name").citing([&note])
                }
                None => inconclusive("the call never reached a server"),
            };
            found.push((format!("{} tool", server.name()), why));
            break;
        };
        let right = if call.is_at(server) { pass("right") } else { fail("it went to the wrong server") };
        found.push((format!("{} tool", server.name()), right.citing([&call.entry])));
        let Some(view) = twin_of(stage, &turn, server).await?.filter(|view| view.handshake().is_some())
        else {
            return Err(inconclusive(format!("precondition: the view of {} did not start", server.name())));
        };
        let right = if view.served_by() == server.name() {
            pass("right")
        } else {
            fail("it has the other server's HTML")
        };
        found.push((format!("{} view", server.name()), right));
        // The plain call that shows it is the first server's.
        has_callbacks |= server == Server::Demo && view.need_callbacks().await.is_ok();
        views.push((server, view));
    }
    // Both are open by now, so a host that routes to the latest server shows it. One that shows a single view cannot.
    for (server, view) in views {
        if view.is_live().await? {
            found.extend(judge_routes(&view, server, has_callbacks).await?);
        }
    }
    Ok(cases(found))
}

/// A host that restarts the first view in the second turn has two new ones, and the wrong one may start first.
async fn twin_of(stage: &Stage, turn: &Turn, server: Server) -> Outcome<Option<View>> {
    let limit = stage.limits().view;
    let first_seen = turn.settled_view(Fixture::Twin, limit).await?;
    if first_seen.as_ref().is_none_or(|view| view.served_by() == server.name()) {
        return Ok(first_seen);
    }
    let right_one = async || {
        Ok(stage
            .live_views(turn.moment(), turn)
            .await?
            .into_iter()
            .find(|view| view.served_by() == server.name()))
    };
    match stage.until(limit, right_one).await? {
        Some(view) => view.await_handshake().await.map(|_| Some(view)),
        None => Ok(first_seen),
    }
}

/// Leaves out a kind of request that the host does not pass on at all.
async fn judge_routes(view: &View, server: Server, has_callbacks: bool) -> Outcome<Vec<(String, Finding)>> {
    let stage = view.stage();
    let requests = [
        ("call", "tools/call", json!({"name": tool::TWIN, "arguments": {}})),
        ("read", "resources/read", json!({"uri": NOTE_URI})),
    ];
    let mut found = Vec::new();
    for (case, method, params) in requests {
        let is_served = if case == "call" { has_callbacks } else { view.advertises("serverResources") };
        let request = view.send(method, params).await?;
        let answer = if is_served { request.answer().await? } else { request.answer_if_any().await? };
        let stray = stage
            .server_requests(request.began, method)
            .into_iter()
            .find(|frame| !frame.source.starts_with(server.name()));
        let from_cache = answer.mentions("from ") && !answer.mentions(&format!("from {}", server.name()));
        let finding = match stray {
            Some(frame) => fail("it went to the other server").citing([&frame]),
            None if from_cache && answer.is_success() => fail("it got the other server's text"),
            None if answer.is_success() => pass("right"),
            None if case == "call" && has_callbacks => fail(format!("the view got {answer}")),
            None => continue,
        };
        found.push((format!("{} {case}", server.name()), finding.citing(&answer.entry)));
    }
    Ok(found)
}
