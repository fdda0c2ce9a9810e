//! What a view is sent about the call that made it, when the tool answers at once and when it takes its time.

use hostproof_harness::events::Dimension;
use hostproof_harness::stage::{Awaited, Turn, Within};

use crate::prelude::*;

/// A call as the server saw it, and all that its view was sent.
pub struct Delivery {
    pub call: ToolCall,
    pub result: Outcome<Message>,
    pub shook_hands: bool,
    received: Vec<Message>,
}

impl Delivery {
    pub async fn to(view: &View) -> Outcome<Self> {
        let (call, result) = (view.turn.call().await?, view.turn.result().await);
        Ok(Self { call, result, shook_hands: view.handshake().is_ok(), received: view.received() })
    }

    pub fn notices(&self, notice: Notice) -> Vec<&Message> {
        self.received.iter().filter(|message| message.is(notice)).collect()
    }
}

/// The view must have made no call of its own, since a host may notify it of those too.
pub async fn quick_call(stage: &Stage) -> Outcome<Delivery> {
    provoke(stage.view(Counter).await?, Counter).await
}

/// Does what might make a host send its data again. A view that is restarted meanwhile gives way to its successor.
async fn provoke(view: View, fixture: Fixture) -> Outcome<Delivery> {
    if view.unless_gone(resize_and_wait(&view).await)?.is_some() {
        return Delivery::to(&view).await;
    }
    let successor = view.turn.settled_view(fixture).await?;
    let successor =
        successor.ok_or_else(|| inconclusive("the host removed the view in the middle of the check"))?;
    resize_and_wait(&successor).await?;
    Delivery::to(&successor).await
}

async fn resize_and_wait(view: &View) -> Outcome<()> {
    for height in [200.0, 160.0] {
        view.report_size(Dimension::Height, height).await?;
    }
    view.barrier().await?;
    view.stage().quiet().await;
    view.collect().await
}

/// A turn in which the model paused half way through the arguments, and the server before its answer.
pub struct SlowCall<T> {
    /// The reads of the resource by the end of the model's pause.
    pub early_reads: Vec<Message>,
    /// Whether the view was up before the server answered.
    pub was_up_early: bool,
    pub view: Option<T>,
}

/// Hosts often send the data by another path to a view that is already running.
pub async fn streamed_call(stage: &Stage) -> Outcome<SlowCall<Delivery>> {
    stage.need_views()?;
    let SlowCall { early_reads, was_up_early, view } = slow_call(stage, Fixture::Streamed).await?;
    let view = match view {
        Some(view) => Some(provoke(view, Fixture::Streamed).await?),
        None => stage.need_plain_view().await.map(|()| None)?,
    };
    Ok(SlowCall { early_reads, was_up_early, view })
}

pub async fn slow_call(stage: &Stage, fixture: Fixture) -> Outcome<SlowCall<View>> {
    stage.new_conversation().await?;
    let mut early_reads = stage.server().reads_of(&fixture.uri());
    stage.server().hold(&fixture.tool());
    let turn = stage.ask(Ask::view(fixture).pausing()).await?;
    if stage.has(Need::Model) {
        let waited = wait_in_the_pause(stage, &turn, fixture).await;
        early_reads = stage.server().reads_of(&fixture.uri());
        turn.go_on();
        waited?;
    }
    let call = turn.call().await?;
    if stage.is_guided() {
        // The turn is over already. The server has waited for the view of this one fixture.
        early_reads.retain(|read| read.seq() < call.seq());
        stage.server().release(&fixture.tool());
        return Ok(SlowCall { early_reads, was_up_early: false, view: turn.settled_view(fixture).await? });
    }
    let find = async |within| turn.find_view(fixture, turn.began, within).await;
    let early = stage.awaiting((Awaited::ViewWhileRunning, Within::Reply), find).await?;
    if let Some(view) = &early {
        view.unless_gone(view.await_handshake().await)?;
        view.unless_gone(view.barrier().await)?;
    }
    stage.server().release(&fixture.tool());
    Ok(SlowCall { early_reads, was_up_early: early.is_some(), view: turn.settled_view(fixture).await? })
}

async fn wait_in_the_pause(stage: &Stage, turn: &Turn, fixture: Fixture) -> Outcome<()> {
    turn.await_pause().await;
    let find = async |within| turn.find_view(fixture, turn.began, within).await;
    if let Some(view) = stage.awaiting((Awaited::ViewWhileStreaming, Within::Reply), find).await? {
        let partial = async |within| {
            Ok(view.unless_gone(view.notice_within(Notice::PartialInput, within).await)?.flatten())
        };
        stage.awaiting((Awaited::PartialInput, Within::Reply), partial).await?;
    }
    Ok(())
}

/// What came while a view held back `initialized`.
pub enum Meanwhile {
    Sent(Message),
    Nothing,
    ViewRemoved,
}

/// In a guided run the view sends `initialized` by itself after a while, since it can take no command before.
pub async fn hold_back_initialized(view: &View) -> Outcome<Meanwhile> {
    let is_early = |message: &Message| view.initialized().is_none_or(|sent| message.seq() < sent.seq());
    let early =
        || view.received().into_iter().find(|message| message.method().is_some() && is_early(message));
    let is_over = || (early().is_some() || view.has_initialized()).then_some(());
    Ok(match view.unless_gone(view.wait(Within::Reply, is_over).await)? {
        Some(_) => early().map_or(Meanwhile::Nothing, Meanwhile::Sent),
        None => Meanwhile::ViewRemoved,
    })
}
