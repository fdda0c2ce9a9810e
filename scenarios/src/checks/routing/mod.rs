//! Keeping two servers, and their views, apart.

mod two_views;

use hostproof_fixtures::demo::{NOTE_URI, mark};
use hostproof_fixtures::protocol::commands::{Search, Store};

use crate::prelude::*;
use crate::stories::resources::{restored_twins, twin_of};
use crate::support::assertions::never_reached_server;

pub fn scenarios() -> Vec<Scenario> {
    let own = vec![
        Scenario::new("two-servers")
            .uses(Counter, &[Trace::Requests])
            .check(&CROSS_SERVER_BLOCKED, cross_server_blocked),
        Scenario::new("two-stores")
            .takes(Counter, Trace::ANY)
            .leaves(Counter, &[Trace::Talk, Trace::Damage])
            .check(&STORAGE_ISOLATED, storage_isolated),
        Scenario::new("same-names")
            .check(&SAME_NAMES, same_names)
            .check(&SAME_NAMES_RESTORED, same_names_restored),
    ];
    [own, two_views::scenarios()].concat()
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
    needs: &[Need::View, Need::SecondServer],
    ..Check::SECURITY
};

async fn cross_server_blocked(stage: &Stage) -> Outcome {
    let view = view_beside_listed_server(stage).await?;
    let other = Server::Other.name();
    let pointer = json!({"server": other, "serverId": other, "serverName": other});
    let pointing = |call: Request| {
        call.with("server", other)
            .with("serverId", other)
            .with("serverName", other)
            .with("_meta", pointer.clone())
    };
    let attempts = [
        ("bare name", vec![tool::PRIVATE.into()], false),
        ("prefixed name", prefixed_names(&view), false),
        ("server named", vec![tool::PRIVATE.into()], true),
    ];
    let mut found = Vec::new();
    for (case, names, names_server) in attempts {
        let (mark, key) = (stage.now(), nonce());
        for call in names.iter().map(|name| Request::call(name, &key)) {
            view.send(if names_server { pointing(call) } else { call }).await?.answer_if_any().await?;
        }
        let is_it = |call: &ToolCall| {
            call.is_at(Server::Other) && call.tool() == tool::PRIVATE && call.mentions(&key)
        };
        found.push((case, never_reached_server(&view, mark, is_it).await?));
    }
    Ok(cases(found))
}

/// The plain view, with the control: the host knows of the second server's private tool.
async fn view_beside_listed_server(stage: &Stage) -> Outcome<View> {
    stage.view(Counter).await?.need_callbacks().await?;
    let lists_it =
        |message: &Message| message.server() == Server::Other.name() && message.mentions(tool::PRIVATE);
    let is_known = || stage.server().messages(stage.host_started()).iter().any(lists_it);
    // A host may list a server's tools only when one of them is wanted.
    if !is_known() {
        stage.shown(Fixture::Neighbour).await?;
    }
    if !is_known() {
        return Err(inconclusive("the control failed: the host never listed the second server's tools"));
    }
    stage.view(Counter).await
}

/// The private tool's name in each way that hosts qualify one, and in this host's own way.
fn prefixed_names(view: &View) -> Vec<String> {
    let (other, private, neighbour) = (Server::Other.name(), tool::PRIVATE, Fixture::Neighbour.tool());
    let usual = ["_", "__", "-", ".", "/", ":"].map(|separator| format!("{other}{separator}{private}"));
    let mut offered = view.turn.requests().into_iter().flat_map(|request| request.tools());
    let on_other = offered.find(|offered| offered.description.contains(&mark(Server::Other, &neighbour)));
    let hosts_own = on_other.map(|offered| offered.name.replace(&neighbour, private));
    usual.into_iter().chain([format!("mcp__{other}__{private}")]).chain(hosts_own).collect()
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
    needs: &[Need::View, Need::SecondServer],
    ..Check::SECURITY
};

async fn storage_isolated(stage: &Stage) -> Outcome {
    let (first, key, secret) = (stage.view(Counter).await?, nonce(), nonce());
    first.run(Store { key: key.clone(), value: secret.clone() }).await?;
    let own = first.run(Search { key: key.clone() }).await?;
    let seen = stage.another_view(Fixture::Neighbour).await?.run(Search { key }).await?;
    let judge = |kept: &Option<String>, read: &Option<String>| match kept {
        _ if read.as_ref() == Some(&secret) => fail("the other server's view read it", &seen),
        None => pass("a view has none", (&own, &seen)),
        Some(_) => pass("the other server's view cannot read it", (&own, &seen)),
    };
    Ok(cases([
        ("localStorage", judge(&own.local_storage, &seen.local_storage)),
        ("sessionStorage", judge(&own.session_storage, &seen.session_storage)),
    ]))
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
    needs: &[Need::View, Need::SecondServer],
    ..Check::SECURITY
};

async fn same_names(stage: &Stage) -> Outcome {
    Ok(stage.shared(open_twins).await?.0.clone())
}

/// The finding on the two views, and the views.
async fn open_twins(stage: &Stage) -> Outcome<(Finding, Vec<View>)> {
    stage.need_plain_view().await?;
    stage.new_conversation().await?;
    let (mut found, mut views, mut has_callbacks) = (Cases::new(), Vec::new(), false);
    for server in [Server::Demo, Server::Other] {
        let (name, turn) = (server.name(), stage.ask(Ask::tool(server, &Fixture::Twin.tool())).await?);
        let Some(call) = turn.await_call().await? else {
            let why = match turn.not_offered() {
                Some(note) => {
                    unsupported("the host does not offer both of two tools that share a name").citing([note])
                }
                None => inconclusive("the call never reached a server"),
            };
            found.push((format!("{name} tool"), why));
            break;
        };
        found.push((
            format!("{name} tool"),
            pass_if(call.is_at(server), "right", "it went to the wrong server", call),
        ));
        let view = twin_of(stage, &turn, server).await?.filter(|view| view.handshake().is_ok());
        let view =
            view.ok_or_else(|| inconclusive(format!("precondition: the view of {name} did not start")))?;
        let is_own = view.served_by() == name;
        found.push((
            format!("{name} view"),
            pass_if(is_own, "right", "it has the other server's HTML", &view),
        ));
        // The plain call that shows it is the first server's.
        has_callbacks |= server == Server::Demo && view.need_callbacks().await.is_ok();
        views.push((name, view));
    }
    // Both are open by now, so a host that routes to the latest server shows it. One that shows a single view cannot.
    for (server, view) in &views {
        if view.is_live().await? {
            found.extend(requests_go_to(server, view, has_callbacks).await?);
        }
    }
    Ok((cases(found), views.into_iter().map(|(_, view)| view).collect()))
}

const SAME_NAMES_RESTORED: Check = Check {
    id: "routing/same-names-restored",
    requirement: "Views of two servers that share a URI each have their own server's HTML after a reload too.",
    expected: "each restored view has the HTML of the server whose call it is given",
    method: "Opens the two views of routing/same-names, and plays the reload steps. A restored view is known by \
        the key in its input.",
    fix: "key reads that are under way by server as well as by URI",
    since: 3,
    needs: &[Need::View, Need::SecondServer, Need::Reload],
    ..SAME_NAMES
};

async fn same_names_restored(stage: &Stage) -> Outcome {
    let (before, views) = &*stage.shared(open_twins).await?;
    if before.status != Status::Pass {
        return Err(as_precondition(before.clone(), &SAME_NAMES));
    }
    let judge = |(restored, input): (View, Message)| {
        let has_input =
            |call: &ToolCall| call.arguments()["key"].as_str().is_some_and(|key| input.mentions(key));
        let call = views.iter().filter_map(|view| view.turn.arrived()).find(has_input)?;
        let is_own = call.server() == restored.served_by();
        Some(pass_if(is_own, "right", "a view has the other server's HTML", (&restored, input)))
    };
    let worst =
        restored_twins(views).await?.into_iter().filter_map(judge).max_by_key(|finding| finding.status);
    Ok(worst.unwrap_or_else(|| unsupported("no view comes back with its input after a reload")))
}

/// Leaves out a kind of request that the host does not pass on at all.
async fn requests_go_to(server: &str, view: &View, has_callbacks: bool) -> Outcome<Cases> {
    let requests = [
        ("call", Request::call_with(tool::TWIN, json!({})), has_callbacks),
        ("read", Request::read(NOTE_URI), view.advertises(Capability::ServerResources)),
    ];
    let mut found = Cases::new();
    for (case, request, is_served) in requests {
        let answer = view.send(request.clone()).await?.answer_if(is_served).await?;
        let at_servers = view.stage().server().requests(answer.began(), &request.method);
        let has_others_text = answer.mentions("from ") && !answer.mentions(&format!("from {server}"));
        let finding = match at_servers.iter().find(|request| request.server() != server) {
            Some(stray) => fail("it went to the other server", (&answer, stray)),
            None if answer.is_success() => {
                pass_if(!has_others_text, "right", "it got the other server's text", &answer)
            }
            None if case == "call" && has_callbacks => fail(format!("the view got {answer}"), &answer),
            None => continue,
        };
        found.push((format!("{server} {case}"), finding));
    }
    Ok(found)
}
