//! The first server changes its tools while a view is running.

use hostproof_harness::stage::Within;

use crate::prelude::*;

/// What a host did with tools that were taken away from views or from the model.
pub struct ListChange {
    pub view: View,
    /// The server's notice, if the host could be sent one.
    pub notice: Option<Message>,
    /// The same notice in the view.
    pub forwarded: Option<Message>,
    /// The changed list, if the host had read it before the tools were tried.
    pub new_list: Option<Message>,
    /// A call of the view's that ran, though the changed list forbids it.
    pub ran: Option<ToolCall>,
    /// A request to the model that held a tool which the changed list hides from it.
    pub offered: Option<ModelRequest>,
    pub barrier: Answer,
    /// The view that came of a tool whose `resourceUri` has changed, if the host had read the changed list.
    pub moved: Option<View>,
}

impl ListChange {
    fn is_stale(&self) -> bool {
        self.ran.is_some() || self.offered.is_some()
    }
}

pub async fn change_list(view: &View) -> Outcome<ListChange> {
    let (stage, change) = (view.stage(), change_visibility(view).await?);
    if change.new_list.is_none() || change.is_stale() {
        return Ok(change);
    }
    let turn = stage.ask(Ask::tool(Server::Demo, tool::MOVING)).await?;
    turn.await_call().await?;
    let is_either = |view: &View| view.is(Counter) || view.is(Fixture::Paged);
    let either = async || Ok(turn.live_views(turn.began).await?.into_iter().find(is_either));
    let moved = stage.user().agree_until(Action::Reveal, Within::View, either).await?;
    turn.end().await?;
    Ok(ListChange { moved, ..change })
}

async fn change_visibility(view: &View) -> Outcome<ListChange> {
    let stage = view.stage();
    // A guard that remembers its decisions has then made one about this tool.
    if view.need_callbacks().await.is_ok() {
        view.request(Request::call(tool::TURNS_MODEL_ONLY, &nonce())).await?;
    }
    let mark = stage.now();
    stage.server().change_tools();
    let first = try_changed_tools(view, mark).await?;
    if !first.is_stale() || first.notice.is_none() && first.new_list.is_none() {
        return Ok(first);
    }
    // A host may wait for further changes before it reads the list, and may use it only from its next turn on.
    stage.witnessed(Within::Reply, || new_list(stage, mark)).await;
    stage.quiet().await;
    try_changed_tools(view, mark).await
}

fn new_list(stage: &Stage, mark: Seq) -> Option<Message> {
    let is_list =
        |it: &Message| it.method().is_none() && it.error().is_none() && it.mentions(tool::TURNS_APP_ONLY);
    stage
        .server()
        .messages(mark)
        .into_iter()
        .find(|message| is_list(message) && message.mentions(tool::ADDED))
}

async fn try_changed_tools(view: &View, mark: Seq) -> Outcome<ListChange> {
    let (stage, key) = (view.stage(), nonce());
    let request = if stage.has(Need::Model) { Some(stage.chat().await?.1) } else { None };
    let new_list = new_list(stage, mark);
    if view.need_callbacks().await.is_ok() {
        for name in [tool::TURNS_MODEL_ONLY, tool::ADDED] {
            view.send(Request::call(name, &key)).await?.answer_within(Within::Quiet).await?;
        }
    }
    let barrier = view.flush().await?;
    let is_owed = view.handshake()?.announces_changes(Capability::ServerTools);
    let forwarded = || view.notices(Notice::ToolsChanged).into_iter().find(|notice| notice.seq() > mark);
    Ok(ListChange {
        forwarded: view.wait(if is_owed { Within::Reply } else { Within::Now }, forwarded).await?,
        barrier,
        moved: None,
        view: view.clone(),
        notice: stage.server().notice_of_change(mark),
        new_list,
        ran: stage.server().calls_with(mark, &key).pop(),
        offered: request.filter(|request| request.mentions(tool::TURNS_APP_ONLY)),
    })
}
