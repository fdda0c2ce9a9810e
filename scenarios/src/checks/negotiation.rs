//! What a host tells a server about itself, and how it reads the server's lists.

use hostproof_fixtures::demo::SECOND_PAGE;
use hostproof_fixtures::view::MIME_TYPE;

use crate::support::features::as_precondition;
use crate::support::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("negotiation")
            .check(&UI_EXTENSION, ui_extension)
            .check(&EVERY_CONNECTION, every_connection)
            .check(&PAGED_TOOLS, paged_tools),
    ]
}

const UI_EXTENSION: Check = Check {
    id: "negotiation/ui-extension",
    level: Level::Must,
    basis: Basis::Apps,
    section: "client-host-capabilities",
    requirement: "A host that shows views declares the ui extension, with text/html;profile=mcp-app in \
        mimeTypes, on the connection that runs a view's tool: in initialize, or on the request under MCP \
        2026-07-28.",
    expected: "io.modelcontextprotocol/ui with text/html;profile=mcp-app in the client's capabilities",
    method: "Runs a tool that has a view, and reads what the host declared on that connection.",
    fix: "add extensions[\"io.modelcontextprotocol/ui\"].mimeTypes to the capabilities of the MCP client",
    peers: &["capabilities/mimetypes-required"],
    revised: Some(2),
    ..Check::BASE
};

fn is_right(ui: &Value) -> bool {
    ui["mimeTypes"].as_array().is_some_and(|types| types.contains(&json!(MIME_TYPE)))
}

fn wrongly_declared(entry: &Arc<Entry>, ui: &Value, place: &str) -> Finding {
    let how = if ui.is_null() { "not declared".into() } else { format!("declared as {}", brief(ui)) };
    fail(format!("the extension is {how}{place}")).citing([entry])
}

async fn ui_extension(stage: &Stage) -> Outcome {
    let call = stage.shown(Fixture::Counter).await?.turn.call().await?.entry;
    stage.need_apps()?;
    let mut declarations = stage.declarations();
    declarations.retain(|(entry, _)| entry.seq <= call.seq && entry.source.starts_with(Server::Demo.name()));
    // Without sessions, a call belongs to no earlier request, and any declaration to that server will do.
    let own = declarations.iter().rfind(|(entry, _)| entry.source == call.source);
    Ok(match own.or(declarations.iter().find(|(_, ui)| is_right(ui))).or(declarations.first()) {
        Some((entry, ui)) if is_right(ui) => pass("it is declared").citing([entry]),
        Some((entry, ui)) => wrongly_declared(entry, ui, ""),
        None => fail("the host never states its capabilities").citing([&call]),
    })
}

const EVERY_CONNECTION: Check = Check {
    id: "negotiation/every-connection",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "client-host-capabilities",
    requirement: "Every other MCP connection of the host declares the ui extension too, since a server may \
        offer other tools where it is missing.",
    expected: "the same declaration wherever the host states its capabilities",
    method: "Reads every initialize, and the _meta of every request under MCP 2026-07-28, after a view has \
        been shown and has made a call.",
    fix: "create every MCP client of the host from one set of capabilities",
    since: 2,
    ..Check::BASE
};

async fn every_connection(stage: &Stage) -> Outcome {
    let main = ui_extension(stage).await?;
    if main.status != Status::Pass {
        return Err(as_precondition(main, &UI_EXTENSION));
    }
    // Some hosts open another connection for a view's calls.
    if let Some(view) = stage.shown(Fixture::Counter).await?.view.filter(|view| view.handshake().is_some()) {
        view.flush().await?;
    }
    Ok(match stage.declarations().iter().find(|(_, ui)| !is_right(ui)) {
        Some((entry, ui)) => wrongly_declared(entry, ui, " on another connection"),
        None => Finding { observed: "every connection declares it".into(), ..main },
    })
}

const PAGED_TOOLS: Check = Check {
    id: "negotiation/paged-tools",
    level: Level::Should,
    basis: Basis::Mcp,
    section: "server/utilities/pagination",
    requirement: "A view's tool that is listed on a later page of tools/list is found.",
    expected: "the tool on the second page can be run",
    method: "The server lists one tool on a second page. The model, or the user where there is none, tries \
        to call it.",
    fix: "repeat tools/list with each nextCursor until there is none",
    ..Check::BASE
};

async fn paged_tools(stage: &Stage) -> Outcome {
    stage.shown(Fixture::Counter).await?;
    stage.need_apps()?;
    stage.new_conversation().await?;
    let asked = stage.ask(Ask::view(Fixture::Paged)).await;
    if let Ok(turn) = &asked
        && let Some(call) = turn.call_within(stage.limits().view).await?
    {
        turn.end().await?;
        return Ok(pass("it was found and run").citing([&call.entry]));
    }
    let lists = stage.server_requests(stage.host_started(), "tools/list");
    if !lists.iter().any(|list| list.data["params"]["cursor"] == SECOND_PAGE) {
        return Ok(fail("the host never asked for the second page").citing(lists.first()));
    }
    Ok(match asked?.not_offered() {
        Some(note) => {
            fail("the host read the second page, but did not offer its tool to the model").citing([&note])
        }
        None => inconclusive("the host read the second page, but its tool never ran"),
    })
}
