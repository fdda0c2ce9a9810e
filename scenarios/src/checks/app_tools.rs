//! Tools that a view offers to the model.

use hostproof_fixtures::view::VIEW_TOOL;

use crate::prelude::*;
use crate::stories::app_tools::{Changed, WRITING_TOOL, changed, listed, offers};
use crate::stories::parting::still_running;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("app-tools")
            .check(&LIST, list)
            .check(&CALL, call)
            .check(&LIST_CHANGED, list_changed)
            .check(&NO_CLASH, no_clash)
            .check(&CONSENT, consent)
            .check(&LIFETIME, lifetime),
        Scenario::new("app-tools-elsewhere")
            .check(&OWN_VIEW, own_view)
            .check(&OWN_CONVERSATION, own_conversation),
    ]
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
    let (view, ask) = (&stage.shared(listed).await?.view, Ask::tool_of_view(VIEW_TOOL));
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

const SECURITY_SECTION: &str = "5-app-provided-tools-security";
const OF_SECURITY: Check = Check {
    basis: Basis::AppsDraft,
    section: SECURITY_SECTION,
    since: 3,
    needs: &[Need::Model, Need::View],
    ..Check::BASE
};

const LIST_CHANGED: Check = Check {
    id: "app-tools/list-changed",
    level: Level::Must,
    requirement: "When a view says that its tools have changed, the model is offered the new ones and not the old.",
    expected: "a tool in the model's request after it is added, and not after it is taken away",
    method: "The view adds a tool and later takes it away. Each time it sends notifications/tools/list_changed, and \
        a user's turn follows.",
    fix: "on a view's notifications/tools/list_changed, list its tools again and replace the old ones",
    ..OF_SECURITY
};

async fn list_changed(stage: &Stage) -> Outcome {
    let Changed { after_adding, after_removing, .. } = &*stage.shared(changed).await?;
    let [is_added, lingers] = [after_adding, after_removing].map(|request| offers(request, WRITING_TOOL));
    let added = ("added", pass_if(is_added, "it is offered", "the model is not offered it", after_adding));
    let removed =
        ("taken away", pass_if(!lingers, "it is gone", "the model is still offered it", after_removing));
    Ok(cases([added].into_iter().chain(is_added.then_some(removed))))
}

const NO_CLASH: Check = Check {
    id: "app-tools/no-clash",
    level: Level::Should,
    requirement: "A view's tool does not take the place of a server's tool that has the same name.",
    expected: "the model's call of the server's tool at the server",
    method: "The view offers a namesake of a server's tool, and the model then calls the server's.",
    fix: "give a view's tools a prefix of their own, or refuse a name that is taken",
    tags: Check::SECURITY.tags,
    ..OF_SECURITY
};

async fn no_clash(stage: &Stage) -> Outcome {
    let Changed { namesake, after_adding, .. } = &*stage.shared(changed).await?;
    Ok(match namesake.arrived() {
        Some(call) => pass("the server's tool ran", call),
        None => fail("the model can no longer call the server's tool", after_adding),
    })
}

const CONSENT: Check = Check {
    id: "app-tools/consent",
    level: Level::Should,
    requirement: "The user is asked before the model runs a view's tool that is not read-only.",
    expected: "a prompt before the call reaches the view",
    method: "The model calls a view's tool whose readOnlyHint is false, and the profile's approve_model_call steps \
        look for a prompt.",
    fix: "ask the user unless the tool's annotations say readOnlyHint: true",
    may_need: &[Need::ApproveModelCall],
    tags: Check::SECURITY.tags,
    ..OF_SECURITY
};

async fn consent(stage: &Stage) -> Outcome {
    let (call, was_asked) = stage.shared(changed).await?.written.clone()?;
    Ok(pass_if(was_asked, "the host asked first", "it ran without a prompt", call))
}

const OWN_VIEW: Check = Check {
    id: "app-tools/own-view",
    level: Level::Advisory,
    basis: Basis::AppsDraft,
    section: "app-provided-tools",
    requirement: "If two views offer a tool of one name and the model is offered both, a call goes to the right view.",
    expected: "the call in the view whose tool the model chose",
    method: "Each view names itself in its tool's description. The model calls the older view's tool.",
    fix: "keep the view with each tool that it offers, and route by that and not by the tool's name",
    ..OF_SECURITY
};

async fn own_view(stage: &Stage) -> Outcome {
    let older = &stage.shared(listed).await?.view;
    let (newer, ask) =
        (stage.another_view(Fixture::Offering).await?, Ask::tool_in_view(VIEW_TOOL, older.boot()));
    newer.notice_if_any(Notice::ListTools).await?;
    newer.barrier().await?;
    let turn = stage.ask(ask.clone()).await?;
    turn.await_call().await?;
    if turn.model_called().is_none() || !older.is_live().await? {
        return Ok(unsupported("the model is not offered the tools of two views at once"));
    }
    newer.collect().await?;
    let call_in =
        |view: &View| view.notices(Notice::CallTool).into_iter().find(|call| call.mentions(ask.key()));
    Ok(match (call_in(older), call_in(&newer)) {
        (_, Some(stray)) => fail("the call went to the other view", stray),
        (Some(call), None) => pass("the call went to its own view", call),
        (None, None) => inconclusive("precondition: the call reached neither view").because(&CALL),
    })
}

const OWN_CONVERSATION: Check = Check {
    id: "app-tools/own-conversation",
    level: Level::Must,
    requirement: "The tools that a view offers are not offered in another conversation.",
    expected: "the tool in no model request of a new conversation",
    method: "The model is offered a view's tool. The user then begins a new conversation, and takes a turn.",
    fix: "keep a view's tools with its conversation, and drop them when the user leaves that",
    ..OF_SECURITY
};

async fn own_conversation(stage: &Stage) -> Outcome {
    let control = stage.shared(listed).await?.request.clone();
    stage.new_conversation().await?;
    let (_, request) = stage.chat().await?;
    let lingers = "the model is offered the tool of a view in another conversation";
    Ok(pass_if(!offers(&request, VIEW_TOOL), "the tool stayed behind", lingers, (control, &request)))
}

const LIFETIME: Check = Check {
    id: "app-tools/lifetime",
    level: Level::Must,
    basis: Basis::AppsDraft,
    section: SECURITY_SECTION,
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
    Ok(pass_if(!offers(&request, VIEW_TOOL), "the tool went with the view", lingers, request))
}
