//! What a host says of itself to a server and to a view, and how it reads a server's lists.

mod capabilities;

use hostproof_fixtures::demo::SECOND_PAGE;
use hostproof_harness::events::Declaration;

use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("negotiation").reads(Counter).check(&UI_EXTENSION, ui_extension),
        Scenario::new("connections")
            .uses(Counter, &[Trace::Requests])
            .check(&EVERY_CONNECTION, every_connection),
        Scenario::new("paged-tools").check(&PAGED_TOOLS, paged_tools),
        capabilities::scenario(),
    ]
}

fn wrongly_declared(declaration: &Declaration, place: &str) -> Finding {
    let how =
        declaration.ui.as_ref().map_or("not declared".into(), |ui| format!("declared as {}", brief(ui)));
    fail(format!("the extension is {how}{place}"), declaration)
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
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn ui_extension(stage: &Stage) -> Outcome {
    let call = stage.shown(Counter).await?.turn.call().await?;
    stage.need_apps()?;
    let mut earlier = stage.server().declarations();
    earlier.retain(|it| it.message.seq() <= call.seq() && it.message.server() == call.server());
    // Without sessions, a call belongs to no earlier request, and any declaration to that server will do.
    let own = earlier.iter().rfind(|it| it.message.connection() == call.connection());
    Ok(match own.or(earlier.iter().find(|it| it.has_view_type())).or(earlier.first()) {
        Some(declaration) if declaration.has_view_type() => pass("it is declared", declaration),
        Some(declaration) => wrongly_declared(declaration, ""),
        None => fail("the host never states its capabilities", call),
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
    if let Some(view) = stage.shown(Counter).await?.view.filter(|view| view.handshake().is_ok()) {
        view.flush().await?;
    }
    // The servers of plugins are left out, since they are there only if other checks have run.
    let is_ours = |it: &&Declaration| {
        [Server::Demo, Server::Other].iter().any(|ours| ours.name() == it.message.server())
    };
    Ok(match stage.server().declarations().iter().filter(is_ours).find(|it| !it.has_view_type()) {
        Some(declaration) => wrongly_declared(declaration, " on another connection"),
        None => main.reworded("every connection declares it"),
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
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn paged_tools(stage: &Stage) -> Outcome {
    stage.need_host_with_apps().await?;
    stage.new_conversation().await?;
    let asked = stage.ask(Ask::view(Fixture::Paged)).await;
    if let Ok(turn) = &asked
        && let Some(call) = turn.await_call().await?
    {
        turn.end().await?;
        return Ok(pass("it was found and run", call));
    }
    let lists = stage.server().tool_lists();
    let first = lists
        .first()
        .ok_or_else(|| inconclusive("precondition: the host never asked for the list of tools"))?;
    if !lists.iter().any(|list| list.cursor() == Some(SECOND_PAGE)) {
        return Ok(fail("the host never asked for the second page", first));
    }
    Ok(match asked?.not_offered() {
        Some(note) => fail("the host read the second page, but did not offer its tool to the model", note),
        None => inconclusive("the host read the second page, but its tool never ran"),
    })
}
