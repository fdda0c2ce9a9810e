//! Tools that a view offers to the model.

use hostproof_fixtures::view::VIEW_TOOL;
use hostproof_harness::stage::ModelRequest;

use crate::support::parting::{is_removed, still_running};
use crate::support::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("app-tools").check(&LIST, list).check(&CALL, call).check(&LIFETIME, lifetime)]
}

/// A view whose tool the model has been shown.
struct Listed {
    view: View,
    request: ModelRequest,
}

fn offers_it(request: &ModelRequest) -> bool {
    request
        .tools()
        .iter()
        .any(|offered| offered.name.contains(VIEW_TOOL) || offered.description.contains(VIEW_TOOL))
}

async fn listed(stage: &Stage) -> Outcome<Listed> {
    stage.need_model()?;
    let view = stage.view(Fixture::Offering).await?;
    view.barrier().await?;
    view.await_notice("tools/list", 0, stage.limits().quiet).await?;
    match stage.chat().await? {
        (_, request) if offers_it(&request) => Ok(Listed { view, request }),
        (_, request) => {
            Err(unsupported("the host does not give a view's tools to the model").citing([&request.entry]))
        }
    }
}

const LIST: Check = Check {
    id: "app-tools/list",
    level: Level::May,
    basis: Basis::AppsDraft,
    section: "app-provided-tools",
    requirement: "Tools that a view offers are listed to the model.",
    expected: "the view's tool in the next model request",
    method: "The view declares the tools capability and answers tools/list. A user's turn follows.",
    fix: "send tools/list to a view that declares tools, and add them to the model's",
    peers: &["app-tools/list"],
    ..Check::BASE
};

async fn list(stage: &Stage) -> Outcome {
    Ok(pass("the model was offered the view's tool").citing([&stage.once(listed).await?.request.entry]))
}

const CALL: Check = Check {
    id: "app-tools/call",
    level: Level::May,
    basis: Basis::AppsDraft,
    section: "app-provided-tools",
    requirement: "The model's call to a tool that a view offers reaches the view, and the result comes back.",
    expected: "the model's arguments in the view, and the view's result at the model",
    method: "The model calls the view's tool, which answers with a fresh nonce.",
    fix: "route the call to the view that offered the tool, and give its result to the model",
    peers: &["app-tools/call"],
    ..Check::BASE
};

async fn call(stage: &Stage) -> Outcome {
    let view = &stage.once(listed).await?.view;
    let mut ask = Ask::tool(Server::Demo, VIEW_TOOL);
    ask.0.mark = Some(format!("[view/{VIEW_TOOL}]"));
    let arguments = ask.0.arguments.clone();
    let turn = stage.ask(ask).await?;
    turn.call_within(stage.limits().view).await?;
    view.collect().await?;
    let Some(request) = view.notices("tools/call").pop() else {
        return Ok(fail("the model's call never reached the view").citing(&turn.model_called()));
    };
    let reply =
        view.sent().into_iter().find(|sent| sent.seq > request.seq && sent.data["id"] == request.data["id"]);
    let word = reply.as_ref().and_then(|reply| reply.data["result"]["content"][0]["text"].as_str());
    let finding = match word.and_then(|word| stage.model_saw(turn.began, word)) {
        _ if !same(&request.data["params"]["arguments"], &arguments) => {
            fail("the view got other arguments than the model gave")
        }
        Some(seen) => pass("the call reached the view, and its result the model").citing([&seen.entry]),
        None => fail("the view's result never reached the model"),
    };
    Ok(finding.citing([&request]).citing(&reply))
}

const LIFETIME: Check = Check {
    id: "app-tools/lifetime",
    level: Level::Must,
    basis: Basis::AppsDraft,
    section: "app-provided-tools",
    requirement: "The tools that a view offers are gone once the view is.",
    expected: "the tool in no model request after the view has been closed",
    method: "Plays the profile's close steps, and a user's turn follows.",
    fix: "remove a view's tools when the view is torn down",
    revised: Some(2),
    ..Check::BASE
};

async fn lifetime(stage: &Stage) -> Outcome {
    let view = &stage.once(listed).await?.view;
    stage.act(Action::Close).await?;
    if !is_removed(view).await? {
        return still_running(view).await;
    }
    let (_, request) = stage.chat().await?;
    let finding = if offers_it(&request) {
        fail("the model is still offered the closed view's tool")
    } else {
        pass("the tool went with the view")
    };
    Ok(finding.citing([&request.entry]))
}
