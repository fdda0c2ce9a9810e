//! Calls from a view that the server holds back, or that overlap.

use hostproof_harness::stage::{Pending, Within};

use crate::prelude::*;

/// Sends a call, and waits for it to reach the server, which holds it back until `key` is released.
pub async fn hold_a_call(view: &View, key: &str) -> Outcome<(Pending, Option<ToolCall>)> {
    let server = view.stage().server();
    server.hold(key);
    let call = view.send(Request::call(tool::ECHO, key)).await?;
    let arrived = server.await_call(call.began()).await?;
    Ok((call, arrived))
}

/// Kills the server in the middle of a call. The answer is `None` if the host removes the view.
pub async fn kill_server_during_call(view: &View) -> Outcome<(ToolCall, Option<Answer>)> {
    view.stage().server().hold(tool::ECHO);
    let (call, arrived) = hold_a_call(view, &nonce()).await?;
    let arrived = arrived.ok_or_else(|| inconclusive("precondition: the call never reached the server"))?;
    // Over HTTP a host fares differently once the answer's stream has begun, and nothing tells when it has.
    view.stage().quiet().await;
    view.stage().server().kill();
    Ok((arrived, view.unless_gone(call.answer_within(Within::View).await)?))
}

/// One of several calls that were under way at once.
pub struct Overlapping {
    pub answer: Answer,
    pub at_server: Vec<ToolCall>,
}

/// Sends three calls, and has the server answer the last first. Also says whether the server had several at once.
pub async fn answer_in_reverse(view: &View) -> Outcome<(Vec<Overlapping>, bool)> {
    let (stage, server, mark) = (view.stage(), view.stage().server(), view.stage().now());
    let mut calls = Vec::new();
    for key in [nonce(), nonce(), nonce()] {
        server.hold(&key);
        calls.push((view.send(Request::call(tool::ECHO, &key)).await?, key));
    }
    let has_arrived = |key: &str| !server.calls_with(mark, key).is_empty();
    let is_settled = |(call, key): &(Pending, String)| has_arrived(key) || call.reply().is_some();
    let all_settled = async || view.collect().await.map(|()| calls.iter().all(is_settled).then_some(()));
    stage.user().agree_until(Action::Approve, Within::Reply, all_settled).await?;
    let overlapped = calls.iter().filter(|(_, key)| has_arrived(key)).count() > 1;

    let mut finished = 0;
    for (_, key) in calls.iter().rev() {
        server.release(key);
        if let Some(call) = server.calls_with(mark, key).first() {
            server.answer_to(call).await?;
            finished += 1;
            // Otherwise the next result could overtake this one inside the host, and undo the order.
            let answered = || calls.iter().filter(|(call, _)| call.reply().is_some()).count();
            view.wait(Within::Reply, || (answered() >= finished).then_some(())).await?;
        }
    }
    let mut ended = Vec::new();
    for (call, key) in &calls {
        ended.push(Overlapping { answer: call.answer().await?, at_server: server.calls_with(mark, key) });
    }
    Ok((ended, overlapped))
}

/// Waits for the answers to several requests at once, so that those which never come cost one wait in all.
pub async fn answers_to(view: &View, requests: &[Pending]) -> Outcome<Vec<Answer>> {
    let all_answered = || requests.iter().all(|request| request.reply().is_some()).then_some(());
    let look = async || view.collect().await.map(|()| all_answered());
    view.stage().user().agree_until(Action::Confirm, Within::Reply, look).await?;
    Ok(requests.iter().map(Pending::answer_so_far).collect())
}

/// Keeps a view from being handed on, if the host has stopped answering it.
pub async fn discard_if_unanswered(view: &View) -> Outcome<()> {
    match view.unless_gone(view.barrier().await)? {
        Some(barrier) if !barrier.is_silent() => Ok(()),
        _ => view.stage().new_conversation().await,
    }
}

/// Sends requests that the host may rightly ignore, and waits for all of them at once.
pub async fn answers_if_any(view: &View, requests: impl Iterator<Item = Request>) -> Outcome<Vec<Answer>> {
    let mut sent = Vec::new();
    for request in requests {
        sent.push(view.send(request).await?);
    }
    view.flush().await?;
    view.wait(Within::Quiet, || sent.iter().all(|request| request.reply().is_some()).then_some(())).await?;
    Ok(sent.iter().map(Pending::answer_so_far).collect())
}

/// Sends the same call again while the server holds the first. Also returns what reached the server.
pub async fn call_twice_at_once(view: &View) -> Outcome<([Answer; 2], Vec<ToolCall>)> {
    let (server, key) = (view.stage().server(), nonce());
    let (first, _) = hold_a_call(view, &key).await?;
    let second = view.send(Request::call(tool::ECHO, &key)).await?;
    view.barrier().await?;
    server.release(&key);
    let answers = [first.answer().await?, second.answer().await?];
    Ok((answers, server.calls_with(first.began(), &key)))
}
