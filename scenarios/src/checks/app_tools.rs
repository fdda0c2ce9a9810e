//! Tools that a view offers to the model.

use hostproof_fixtures::view::VIEW_TOOL;

use crate::prelude::*;
use crate::stories::parting::still_running;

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
    let view = stage.view(Fixture::Offering).await?;
    view.barrier().await?;
    view.notice_if_any(Notice::ListTools).await?;
    let (_, request) = stage.chat().await?;
    if !offers_it(&request) {
        return Err(unsupported("the host does not give a view's tools to the model").citing([request]));
    }
    Ok(Listed { view, request })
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
    needs: &[Need::Model, Need::View],
    ..Check::BASE
};

async fn list(stage: &Stage) -> Outcome {
    Ok(pass("the model was offered the view's tool", &stage.shared(listed).await?.request))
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
    needs: &[Need::Model, Need::View],
    ..Check::BASE
};

async fn call(stage: &Stage) -> Outcome {
    let (view, ask) = (&stage.shared(listed).await?.view, Ask::tool_of_view());
    let turn = stage.ask(ask.clone()).await?;
    turn.await_call().await?;
    view.collect().await?;
    let Some(request) = view.notices(Notice::CallTool).pop() else {
        return Ok(fail("the model's call never reached the view", view).citing(turn.model_called()));
    };
    let answers_it = |sent: &Message| sent.seq() > request.seq() && sent.id() == request.id();
    let reply = view.sent().into_iter().find(answers_it);
    let text = reply.as_ref().and_then(|reply| reply.tool_result().text());
    let finding = match text.and_then(|text| stage.model().saw(turn.began.mark, text)) {
        _ if !same(&request.arguments(), ask.arguments()) => {
            fail("the view got other arguments than the model gave", &request)
        }
        Some(seen) => pass("the call reached the view, and its result the model", (&request, seen)),
        None => fail("the view's result never reached the model", &request),
    };
    Ok(finding.citing(reply))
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
    needs: &[Need::Model, Need::View],
    may_need: &[Need::Close],
    ..Check::BASE
};

async fn lifetime(stage: &Stage) -> Outcome {
    let view = &stage.shared(listed).await?.view;
    stage.user().act(Action::Close).await?;
    if !view.is_removed().await? {
        return still_running(view).await;
    }
    let (_, request) = stage.chat().await?;
    let lingers = "the model is still offered the closed view's tool";
    Ok(pass_if(!offers_it(&request), "the tool went with the view", lingers, request))
}
