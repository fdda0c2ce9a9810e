//! A view that offers tools to the model, and changes them.

use hostproof_fixtures::protocol::commands::{OfferTools, OfferedTool};
use hostproof_fixtures::view::VIEW_TOOL;
use hostproof_harness::stage::{Turn, Within};

use crate::prelude::*;

/// A tool that the view offers for a while, and that is not read-only.
pub const WRITING_TOOL: &str = "probe_writes_in_view";

/// A view whose tool the model has been shown.
pub struct Listed {
    pub view: View,
    pub request: ModelRequest,
}

pub fn offers(request: &ModelRequest, tool: &str) -> bool {
    request.tools().iter().any(|offered| offered.name.contains(tool) || offered.description.contains(tool))
}

pub async fn listed(stage: &Stage) -> Outcome<Listed> {
    let view = stage.view(Fixture::Offering).await?;
    view.barrier().await?;
    view.notice_if_any(Notice::ListTools).await?;
    let (_, request) = stage.chat().await?;
    if !offers(&request, VIEW_TOOL) {
        return Err(unsupported("the host does not give a view's tools to the model").citing([request]));
    }
    Ok(Listed { view, request })
}

/// The view adds a tool that writes and a namesake of a server's tool, and later takes both away.
pub struct Changed {
    /// The model's call of the server's tool.
    pub namesake: Turn,
    /// The first request to the model after the tools were added.
    pub after_adding: ModelRequest,
    /// The model's call of the tool that writes, in the view, and whether the user was asked first.
    pub written: Outcome<(Message, bool)>,
    pub after_removing: ModelRequest,
}

pub async fn changed(stage: &Stage) -> Outcome<Changed> {
    let view = &stage.shared(listed).await?.view;
    offer(view, &[(VIEW_TOOL, true), (WRITING_TOOL, false), (tool::ECHO, true)]).await?;
    let namesake = stage.ask(Ask::tool(Server::Demo, tool::ECHO)).await?;
    namesake.await_call().await?;
    namesake.end().await?;
    let unheard = || inconclusive("the next prompt never reached the model");
    let after_adding = namesake.requests().into_iter().next().ok_or_else(unheard)?;
    let written = call_writing_tool(view).await;
    offer(view, &[(VIEW_TOOL, true)]).await?;
    Ok(Changed { namesake, after_adding, written, after_removing: stage.chat().await?.1 })
}

async fn offer(view: &View, tools: &[(&str, bool)]) -> Outcome<()> {
    let tools = tools.iter().map(|&(name, read_only)| OfferedTool { name: name.into(), read_only }).collect();
    let began = view.run(OfferTools { tools }).await?.seq();
    let lists = view.notices(Notice::ListTools).into_iter().filter(|list| list.seq() < began).count();
    // A host may also list them only when the next turn begins.
    view.wait(Within::Quiet, || view.notices(Notice::ListTools).into_iter().nth(lists)).await?;
    view.barrier().await.map(drop)
}

async fn call_writing_tool(view: &View) -> Outcome<(Message, bool)> {
    let (stage, ask) = (view.stage(), Ask::tool_of_view(WRITING_TOOL));
    stage.need(Need::ApproveModelCall)?;
    let prompts = stage.user().prompts_answered();
    stage.ask(ask.clone()).await?.await_call().await?;
    view.collect().await?;
    let call = view.notices(Notice::CallTool).into_iter().find(|call| call.mentions(ask.key()));
    let call =
        call.ok_or_else(|| unsupported("the host does not run a view's tool that is not read-only"))?;
    Ok((call, stage.user().prompts_answered() > prompts))
}
