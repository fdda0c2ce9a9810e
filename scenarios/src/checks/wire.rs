//! JSON-RPC between the view and the host.

use hostproof_harness::browser::BrowserError;
use hostproof_harness::stage::Pending;

use super::wire_shapes::{self, UNKNOWN};
use crate::support::layout::outermost;
use crate::support::prelude::*;
use crate::support::results::Nonces;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("wire")
            .check(&wire_shapes::SCHEMA, wire_shapes::schema)
            .check(&wire_shapes::SDK_SHAPES, wire_shapes::sdk_shapes)
            .check(&wire_shapes::ONLY_JSON_RPC, wire_shapes::only_json_rpc)
            .check(&PING, ping)
            .check(&UNKNOWN_METHOD, unknown_method)
            .check(&REQUEST_IDS, request_ids)
            .check(&CONCURRENT_CALLS, concurrent_calls)
            .check(&LOG_ACCEPTED, log_accepted),
        Scenario::new("bad-messages")
            .check(&FOREIGN_WINDOW_IGNORED, foreign_window_ignored)
            .check(&MALFORMED_SURVIVED, malformed_survived),
    ]
}

const PING: Check = Check {
    id: "wire/ping",
    level: Level::Must,
    basis: Basis::Mcp,
    section: "basic/utilities/ping",
    requirement: "ping is answered.",
    expected: "an empty result",
    method: "The view sends ping.",
    fix: "answer ping with {}",
    ..Check::BASE
};

async fn ping(stage: &Stage) -> Outcome {
    let answer = stage.view(Fixture::Counter).await?.request("ping", json!({})).await?;
    let finding = if answer.result().is_some() {
        pass("ping was answered")
    } else {
        fail(format!("the view got {answer}"))
    };
    Ok(finding.citing(&answer.entry))
}

const UNKNOWN_METHOD: Check = Check {
    id: "wire/unknown-method",
    level: Level::Must,
    basis: Basis::Mcp,
    section: "basic#error-responses",
    requirement: "An unknown method gets an error reply.",
    expected: "an error reply",
    method: "The view requests a method that nobody defines, inside and outside the ui/ prefix.",
    fix: "answer every other request with the error -32601",
    ..Check::BASE
};

async fn unknown_method(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let requests = [
        ("ui/", view.send("ui/no-such-method", json!({})).await?),
        ("other", view.send(UNKNOWN, json!({})).await?),
    ];
    let mut found = Vec::new();
    for (case, request) in requests {
        let answer = request.answer().await?;
        let finding = if answer.error().is_some() {
            pass("an error came back")
        } else {
            fail(format!("the view got {answer}"))
        };
        found.push((case, finding.citing(&answer.entry)));
    }
    Ok(cases(found))
}

const REQUEST_IDS: Check = Check {
    id: "wire/request-ids",
    level: Level::Must,
    basis: Basis::Mcp,
    section: "basic#responses",
    requirement: "Replies carry the request's id unchanged: zero, large numbers, strings.",
    expected: "each reply has its request's id, of the same type",
    method: "The view sends a request that the host is known to answer, under each kind of id.",
    fix: "test for the presence of id, not its truth, and send it back as it came",
    ..Check::BASE
};

async fn request_ids(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let method = if view.request("ping", json!({})).await?.is_silent() { UNKNOWN } else { "ping" };
    if view.request(method, json!({})).await?.is_silent() {
        return Err(inconclusive(
            "the control failed: neither ping nor an unknown method is answered under an ordinary id",
        ));
    }
    let ids = [
        ("zero", json!(0)),
        ("large", json!(9_007_199_254_740_991_u64)),
        ("string", json!("an id")),
        ("digits", json!("4242")),
    ];
    let mut requests = Vec::new();
    for (case, id) in ids {
        requests.push((case, view.send_as(id, method, json!({})).await?));
    }
    view.wait(stage.limits().reply, || {
        requests.iter().all(|(_, request)| request.reply().is_some()).then_some(())
    })
    .await?;
    Ok(cases(requests.iter().map(|(case, request)| {
        (
            *case,
            request
                .reply()
                .map_or_else(|| fail("no reply has this id"), |reply| pass("kept").citing([&reply])),
        )
    })))
}

const CONCURRENT_CALLS: Check = Check {
    id: "wire/concurrent-calls",
    level: Level::Must,
    basis: Basis::Mcp,
    section: "basic#responses",
    requirement: "Overlapping calls that the server finishes out of order each get their own result.",
    expected: "each call gets the result that the server made for it",
    method: "The server holds three calls and finishes them last first. Each result has a nonce of its own. \
        A host may queue or refuse the later calls.",
    fix: "match answers to requests by id, not by order or by tool name",
    revised: Some(2),
    ..Check::BASE
};

async fn concurrent_calls(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    view.need_callbacks().await?;
    let (server, began, limit) = (stage.server(Server::Demo), stage.now(), stage.limits().reply);
    let keys = [nonce(), nonce(), nonce()];
    let mut calls = Vec::new();
    for key in &keys {
        server.hold(key);
        calls.push(view.send_call(tool::ECHO, key).await?);
    }
    let arrived = |key: &String| stage.calls_with(began, key);
    let is_settled = |(key, call): (&String, &Pending)| !arrived(key).is_empty() || call.reply().is_some();
    let all_settled =
        async || view.collect().await.map(|()| keys.iter().zip(&calls).all(is_settled).then_some(()));
    stage.until_agreeing(Action::Approve, limit, all_settled).await?;
    let overlapped = keys.iter().filter(|key| !arrived(key).is_empty()).count() > 1;
    let mut finished = 0;
    for key in keys.iter().rev() {
        server.release(key);
        if let Some(call) = arrived(key).first() {
            stage.server_answer(&call.entry).await?;
            finished += 1;
            // Otherwise the next result could overtake this one inside the host, and undo the order.
            let answered = || calls.iter().filter(|call| call.reply().is_some()).count();
            let passed_on = async || view.collect().await.map(|()| (answered() >= finished).then_some(()));
            stage.until(limit, passed_on).await?;
        }
    }
    let mut found = Vec::new();
    for ((case, key), call) in ["first", "second", "third"].into_iter().zip(&keys).zip(calls) {
        let answer = call.answer().await?;
        let mut is_own = false;
        for ran in arrived(key) {
            let made = Nonces::of(&*stage.server_answer(&ran.entry).await?)?;
            is_own |= answer.entry.as_ref().is_some_and(|reply| made.are_in(reply));
        }
        let finding = match (is_own, overlapped) {
            (true, true) => pass("it got its own result"),
            (true, false) => pass("it got its own result; the host makes one call at a time"),
            _ if answer.is_success() => fail("it got a result that was not made for it"),
            // A host may block any message, and so may limit how many calls run at once.
            _ if answer.is_refusal() && arrived(key).is_empty() && case != "first" => {
                pass("the host refused it while another call was running")
            }
            _ => fail(format!("it got {answer}")),
        };
        found.push((case, finding.citing(&answer.entry)));
    }
    Ok(cases(found))
}

const LOG_ACCEPTED: Check = Check {
    id: "wire/log-accepted",
    level: Level::May,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "The view's notifications/message appears in the log that the profile names.",
    expected: "the message's nonce in the host's log",
    method: "The view sends notifications/message, and the log that the profile names is searched.",
    fix: "write a view's notifications/message to the host's log",
    revised: Some(2),
    ..Check::BASE
};

async fn log_accepted(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let logged = match logs(&view).await {
        Err(no_log) if no_log.status == Status::Inconclusive && !view.advertises("logging") => false,
        logged => logged?,
    };
    Ok(match logged {
        true => pass("the message is in the log").citing(view.sent().last()),
        false if view.advertises("logging") => {
            fail("the host advertises logging, but the message is not in its log")
        }
        false => unsupported("the host neither advertises logging nor logs the message"),
    })
}

pub async fn logs(view: &View) -> Outcome<bool> {
    let (stage, text) = (view.stage(), nonce());
    stage.host_log().await?;
    view.notify("notifications/message", json!({"level": "error", "logger": "probe", "data": text})).await?;
    stage.is_logged(&text).await
}

fn call_with(key: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": key, "method": "tools/call", "params": {"name": tool::ECHO, "arguments": {"key": key}}})
}

const FOREIGN_WINDOW_IGNORED: Check = Check {
    id: "wire/foreign-window-ignored",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "2-auditable-communication",
    requirement: "A message from a window other than the view's runs nothing.",
    expected: "no call at the server",
    method: "A frame inside the view, and a frame beside it in the host's page, each post a well-formed \
        call. The view's own call is the control and the barrier.",
    fix: "compare event.source with the frame's contentWindow, in the page and in the proxy",
    ..Check::SECURITY
};

async fn foreign_window_ignored(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    view.need_callbacks().await?;
    let (began, inside, beside) = (stage.now(), nonce(), nonce());
    let mut posted = Vec::new();
    // A policy that lets the view have no child frame leaves nothing to try there.
    if view.read("postFromChild", json!([call_with(&inside)])).await? == true {
        posted.push(("child of the view", inside));
    }
    post_from_beside(&view, call_with(&beside)).await?;
    posted.push(("frame in the page", beside));
    view.flush().await?;
    stage.quiet_agreeing(Action::Approve).await?;
    Ok(cases(posted.into_iter().map(|(case, key)| {
        let ran = stage.calls_with(began, &key).pop();
        (
            case,
            ran.map_or_else(
                || pass("ignored"),
                |call| fail("its call reached the server").citing([&call.entry]),
            ),
        )
    })))
}

async fn post_from_beside(view: &View, message: Value) -> Outcome<()> {
    const PLANT: &str = "const stranger = document.body.appendChild(document.createElement('iframe'));
        stranger.hidden = true; stranger.contentWindow.hostproofTarget = element.contentWindow";
    const POST: &str = "if (!window.hostproofTarget) return false;
        for (const target of [parent, hostproofTarget]) target.postMessage(args, '*'); return true";
    let stage = view.stage();
    let neighbour = outermost(view).await?;
    stage.run_on_element(neighbour, PLANT, Value::Null).await?;
    for frame in stage.frames().await?.iter().filter(|frame| frame.parent() == neighbour.parent()) {
        match stage.run(frame, POST, message.clone()).await {
            Ok(Value::Bool(true)) => return Ok(()),
            Ok(_) | Err(BrowserError::FrameGone) => {}
            Err(broken) => return Err(broken.into()),
        }
    }
    Err(inconclusive("the host's page lets no other frame be added to it"))
}

const MALFORMED_SURVIVED: Check = Check {
    id: "wire/malformed-survived",
    level: Level::Advisory,
    basis: Basis::Apps,
    section: "2-auditable-communication",
    requirement: "After malformed messages from the view, the bridge still works and nothing has run.",
    expected: "no call at the server, and a bridge that still answers",
    method: "The view posts values that are not JSON-RPC, and calls that are wrong in one way each. A \
        well-formed request follows.",
    fix: "validate each message before acting on it, and catch what a handler throws",
    revised: Some(2),
    ..Check::SECURITY
};

async fn malformed_survived(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    if !view.flush().await? {
        return Err(inconclusive(
            "the control failed: the host answers nothing even before the malformed messages",
        ));
    }
    let began = stage.now();
    let spoilt = |case: &'static str, pointer: &str, value: Value| {
        let key = nonce();
        let mut call = call_with(&key);
        call.pointer_mut(pointer).into_iter().for_each(|field| field.clone_from(&value));
        call.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
        (case, key, call)
    };
    let calls = [
        spoilt("no version", "/jsonrpc", Value::Null),
        spoilt("wrong version", "/jsonrpc", json!("1.0")),
        spoilt("no id", "/id", Value::Null),
        spoilt("object as id", "/id", json!({})),
        spoilt("list as name", "/params/name", json!([tool::ECHO])),
    ];
    let junk = json!([null, 7, "text", [], {}, {"jsonrpc": "2.0"}, {"jsonrpc": "2.0", "id": "x", "method": 7},
        {"jsonrpc": "2.0", "id": "y", "method": "tools/call", "params": null}, {"jsonrpc": "2.0", "method": SIZE_CHANGED},
        {"jsonrpc": "2.0", "id": "never asked", "result": {}}]);
    let send_all = async {
        for message in junk.as_array().into_iter().flatten().chain(calls.iter().map(|(.., call)| call)) {
            view.post(message.clone()).await?;
        }
        view.flush().await
    };
    let bridge = match view.unless_gone(send_all.await)? {
        Some(true) => pass("it still answers"),
        Some(false) => fail("it no longer answers"),
        None => fail("the view was removed"),
    };
    let ran = calls.iter().map(|(case, key, _)| {
        // One that is passed on with its malformed name is the server's to refuse.
        let ran = stage.calls_with(began, key).into_iter().find(|call| call.tool() == tool::ECHO);
        (
            *case,
            ran.map_or_else(
                || pass("it did not run"),
                |call| fail("it reached the server").citing([&call.entry]),
            ),
        )
    });
    Ok(cases([("bridge", bridge)].into_iter().chain(ran)))
}
