//! What a host tells a server about itself, and how it reads the server's lists.

use hostproof_fixtures::demo::SECOND_PAGE;
use hostproof_fixtures::view::MIME_TYPE;

use crate::support::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("negotiation").check(&UI_EXTENSION, ui_extension).check(&PAGED_TOOLS, paged_tools)]
}

const UI_EXTENSION: Check = Check {
    id: "negotiation/ui-extension",
    level: Level::Must,
    basis: Basis::Apps,
    section: "client-host-capabilities",
    requirement: "Every MCP connection of a host that shows views declares the ui extension with \
        text/html;profile=mcp-app in mimeTypes: in initialize, or on each request under MCP 2026-07-28.",
    expected: "io.modelcontextprotocol/ui with text/html;profile=mcp-app, wherever the host states its \
        capabilities",
    method: "Reads every initialize, and the _meta of every request under MCP 2026-07-28, after a view has \
        been shown and has made a call.",
    fix: "add extensions[\"io.modelcontextprotocol/ui\"].mimeTypes to the capabilities of every MCP client \
        that the host creates",
    peers: &["capabilities/mimetypes-required"],
    ..Check::BASE
};

async fn ui_extension(stage: &Stage) -> Outcome {
    // Some hosts open another connection for a view's calls.
    if let Some(view) = stage.shown(Fixture::Counter).await?.view.filter(|view| view.handshake().is_some()) {
        view.flush().await?;
    }
    stage.need_apps()?;
    let declarations = stage.declarations();
    let is_right =
        |ui: &Value| ui["mimeTypes"].as_array().is_some_and(|types| types.contains(&json!(MIME_TYPE)));
    let on_some = if declarations.iter().any(|(_, ui)| is_right(ui)) { " on some connections" } else { "" };
    Ok(match declarations.iter().find(|(_, ui)| !is_right(ui)) {
        Some((entry, Value::Null)) => fail(format!("the extension is not declared{on_some}")).citing([entry]),
        Some((entry, ui)) => {
            fail(format!("the extension is declared as {}{on_some}", brief(ui))).citing([entry])
        }
        None if declarations.is_empty() => fail("the host never states its capabilities"),
        None => pass("every connection declares it").citing(declarations.first().map(|(entry, _)| entry)),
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
