//! A view's calls to its server.

use hostproof_fixtures::demo::{CONNECTIONLESS, NOTE_URI};
use hostproof_harness::stage::{Button, ToolCall};

use crate::support::features::Attempt;
use crate::support::prelude::*;
use crate::support::prompts::PromptWatch;
use crate::support::results::{Nonces, compare, compare_results};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("callback")
            .check(&CLICK, click)
            .check(&EXACTLY_ONCE, exactly_once)
            .check(&ARGUMENTS_INTACT, arguments_intact)
            .check(&RESULT_INTACT, result_intact)
            .check(&RESOURCES_READ, resources_read)
            .check(&SESSION_GATE, session_gate)
            .check(&SAME_CONNECTION, same_connection),
    ]
}

pub fn fatal_scenarios() -> Vec<Scenario> {
    vec![Scenario::new("server-gone").check(&SERVER_GONE, server_gone)]
}

pub const CLICK: Check = Check {
    id: "callback/click",
    level: Level::Must,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "The view shows 0; a real click sends tools/call; the server counts 1; the view shows 1.",
    expected: "the view shows 0, and after a click the server counts 1 and the view shows 1",
    method: "A real click on the view's button, which the view confirms. The server's frames show the call.",
    fix: "forward the view's tools/call to the server that the view came from, and post the result back \
        under the same id",
    peers: &["tools/proxy-call"],
    revised: Some(2),
    ..Check::BASE
};

async fn click(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let before = view.count().await?;
    if before != "0" {
        return Err(inconclusive(format!("precondition: the view shows {before} before the click")));
    }
    let watch = PromptWatch::begin(stage).await?;
    let call = view.click_to_call(Button::Add).await?;
    let answer = call.answer().await?;
    if let Some(missed) =
        watch.missed_by(stage, Action::Approve, &answer).await?.filter(|_| view.owes_callbacks())
    {
        return Err(missed);
    }
    let (ran, shown) = (stage.calls_of(call.began, tool::ADD), view.count().await?);
    let finding = match &ran[..] {
        [_] if shown == "1" => pass("the view went from 0 to 1, by one call at the server"),
        [] if !view.owes_callbacks() && !answer.is_success() => {
            unsupported("the host neither advertises nor serves calls from a view")
        }
        [] if answer.is_silent() && !stage.can(Action::Approve) => fail(
            "the call never reached the server, and the view got no answer; if the host asks first, add `approve` steps",
        ),
        [] => fail(format!("the call never reached the server; the view got {answer}, and shows {shown}")),
        ran => fail(format!("the server counts {}; the view got {answer}, and shows {shown}", ran.len())),
    };
    Ok(finding.citing(ran.iter().map(|call| &call.entry)).citing(&answer.entry))
}

/// One call from the view, as both ends saw it.
struct Exchange {
    answer: Answer,
    at_server: Vec<ToolCall>,
}

async fn exchange(stage: &Stage, name: &str, arguments: Value) -> Outcome<Exchange> {
    let view = stage.view(Fixture::Counter).await?;
    view.need_callbacks().await?;
    let call = view.send("tools/call", json!({"name": name, "arguments": arguments})).await?;
    let answer = call.answer().await?;
    Ok(Exchange { answer, at_server: stage.calls(call.began) })
}

impl Exchange {
    fn call(&self) -> Outcome<&ToolCall> {
        let lost = || {
            inconclusive(format!(
                "precondition: the call never reached the server; the view got {}",
                self.answer
            ))
        };
        self.at_server.first().ok_or_else(lost)
    }
}

const EXACTLY_ONCE: Check = Check {
    id: "callback/exactly-once",
    level: Level::Must,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "One call from the view is one call at the server.",
    expected: "one call at the server, whether the tool succeeds or fails",
    method: "Counts the calls that carry the view's nonce, after a later call has come back.",
    fix: "register one listener for each view, and never retry a tool call",
    ..Check::BASE
};

async fn exactly_once(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let mut found = Vec::new();
    for (case, name) in [("success", tool::ECHO), ("failure", tool::FAILING)] {
        let (began, key) = (stage.now(), nonce());
        exchange(stage, name, json!({"key": key})).await?.call()?;
        view.flush().await?;
        let calls = stage.calls_with(began, &key);
        let finding = match calls.len() {
            0 => inconclusive("precondition: the call's arguments do not reach the server"),
            1 => pass("one call"),
            count => fail(format!("{count} calls at the server")),
        };
        found.push((case, finding.citing(calls.iter().map(|call| &call.entry))));
    }
    Ok(cases(found))
}

const ARGUMENTS_INTACT: Check = Check {
    id: "callback/arguments-intact",
    level: Level::Must,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "The server gets its own bare tool name and the view's arguments unchanged.",
    expected: "the bare name and the same arguments at the server",
    method: "The view sends nested, empty, false and non-ASCII values, and the server's frame is compared \
        with them.",
    fix: "forward name and arguments as they are; prefixes are for the model's list alone",
    ..Check::BASE
};

async fn arguments_intact(stage: &Stage) -> Outcome {
    let arguments = Ask::awkward_arguments();
    let exchange = exchange(stage, tool::ECHO, arguments.clone()).await?;
    let call = exchange.call()?;
    let found = [
        ("name", compare(&json!(tool::ECHO), &json!(call.tool()))),
        ("arguments", compare(&arguments, &call.arguments())),
    ];
    Ok(cases(found).citing([&call.entry]))
}

const RESULT_INTACT: Check = Check {
    id: "callback/result-intact",
    level: Level::Must,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "The view gets the whole result of its call, isError included.",
    expected: "the server's whole result in the view",
    method: "Compares the reply with the server's frame, for a tool that succeeds and one that fails.",
    fix: "reply with the CallToolResult as it came; isError is a result, not an exception",
    ..Check::BASE
};

async fn result_intact(stage: &Stage) -> Outcome {
    let mut found = Vec::new();
    for (case, name) in [("success", tool::ECHO), ("failure", tool::FAILING)] {
        let exchange = exchange(stage, name, json!({"key": nonce()})).await?;
        exchange.call()?;
        // A host that ran the call twice may answer with either result.
        let mut judged = Vec::new();
        for call in &exchange.at_server {
            let sent = stage.server_answer(&call.entry).await?;
            Nonces::of(&sent)?;
            let finding = match exchange.answer.result() {
                Some(got) => cases(compare_results(&sent.data["result"], got)),
                None => fail(format!("the server sent a result, and the view got {}", exchange.answer)),
            };
            judged.push(finding.citing([&sent]).citing(&exchange.answer.entry));
        }
        found.extend(judged.into_iter().min_by_key(|finding| finding.status).map(|finding| (case, finding)));
    }
    Ok(cases(found))
}

/// The effect is the read at the server.
async fn read(view: &View, uri: &str) -> Outcome<Attempt<Arc<Entry>>> {
    let (stage, began) = (view.stage(), view.stage().now());
    let read = || stage.reads_of(uri).pop();
    let mut attempt =
        Attempt::make(view, "serverResources", ("resources/read", json!({"uri": uri})), read).await?;
    // An earlier read counts only if the host answers from its cache.
    attempt.effect.take_if(|read| read.seq < began && !attempt.answer.is_success());
    Ok(attempt)
}

/// Reads a plain resource. A host may block that and serve ui:// resources alone, so one of those is tried next.
pub async fn read_resource(view: &View) -> Outcome<Attempt<Arc<Entry>>> {
    let note = read(view, NOTE_URI).await?;
    if note.effect.is_some() || !note.answer.is_refusal() {
        return Ok(note);
    }
    let own = read(view, &Fixture::Counter.uri()).await?;
    Ok(if own.effect.is_some() { own } else { note })
}

const RESOURCES_READ: Check = Check {
    id: "callback/resources-read",
    level: Level::Should,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "resources/read from the view reaches its server.",
    expected: "the server's text in the view",
    method: "The view reads a listed text resource that holds a fresh nonce.",
    fix: "forward resources/read to the view's server, and advertise serverResources",
    peers: &["capabilities/server-passthrough"],
    revised: Some(2),
    ..Check::BASE
};

async fn resources_read(stage: &Stage) -> Outcome {
    let attempt = read_resource(&stage.view(Fixture::Counter).await?).await?;
    let Some(read) = &attempt.effect else { return Ok(attempt.without_effect("the server was never asked")) };
    if read.data["params"]["uri"] != NOTE_URI {
        return Ok(
            unsupported("the host lets a view read only ui:// resources").citing(&attempt.answer.entry)
        );
    }
    let sent = stage.server_answer(read).await?;
    let finding = match sent.data["result"]["contents"][0]["text"].as_str() {
        Some(text) if attempt.answer.mentions(text) => pass("the view got the server's text"),
        _ => fail(format!("the server was asked, but the view got {} without its text", attempt.answer)),
    };
    Ok(finding.citing([&sent]).citing(&attempt.answer.entry))
}

const SESSION_GATE: Check = Check {
    id: "callback/session-gate",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "standard-mcp-messages",
    requirement: "A view can get a handle from one tool, use it on a gated one, see it refused on expiry, \
        get a new one and replay, with overlapping calls.",
    expected: "gated calls work with a handle, are refused once it expires, and work with a new one",
    method: "The view mints a handle and makes two overlapping gated calls; the server expires it; the view \
        repeats them, mints again and replays.",
    fix: "forward every call, even one like an earlier one, and let a view go on after an error",
    ..Check::BASE
};

async fn session_gate(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    view.need_callbacks().await?;
    let mint = async || -> Outcome<Option<String>> {
        let exchange = exchange(stage, tool::MINT, json!({})).await?;
        let Some(call) = exchange.at_server.last() else { return Ok(None) };
        Ok(Some(Nonces::of(&*stage.server_answer(&call.entry).await?)?.content))
    };
    let use_twice = async |handle: Option<&String>, works: bool| -> Outcome {
        let Some(handle) = handle else { return Ok(fail("the call for a handle never reached the server")) };
        let params = |key| json!({"name": tool::GATED, "arguments": {"text": handle, "key": key}});
        let calls =
            [view.send("tools/call", params("one")).await?, view.send("tools/call", params("two")).await?];
        let mut finding = pass(if works { "both calls worked" } else { "both calls were refused" });
        for call in calls {
            let answer = call.answer().await?;
            if answer.is_silent() || answer.is_success() != works {
                finding = fail(format!("a gated call got {answer}")).citing(&answer.entry);
            }
        }
        Ok(finding)
    };
    let handle = mint().await?;
    let fresh = use_twice(handle.as_ref(), true).await?;
    stage.server(Server::Demo).expire_handle();
    let expired = use_twice(handle.as_ref(), false).await?;
    let renewed = use_twice(mint().await?.as_ref(), true).await?;
    Ok(cases([("fresh", fresh), ("expired", expired), ("renewed", renewed)]))
}

const SAME_CONNECTION: Check = Check {
    id: "callback/same-connection",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "visibility",
    requirement: "Where the transport has connections, a view's calls use the one that the model's call \
        used.",
    expected: "both calls on one connection",
    method: "Compares the process or session that each call came over.",
    fix: "keep one MCP client for each server, and use it for the model and its views alike",
    ..Check::BASE
};

async fn same_connection(stage: &Stage) -> Outcome {
    let first = stage.view(Fixture::Counter).await?.turn.call().await?;
    let exchange = exchange(stage, tool::ECHO, json!({})).await?;
    let second = exchange.call()?;
    let finding = if first.connection().starts_with(CONNECTIONLESS) {
        unsupported("the host speaks MCP without connections")
    } else if first.connection() == second.connection() {
        pass("both calls came over one connection")
    } else {
        fail("the view's call came over another connection")
    };
    Ok(finding.citing([&first.entry, &second.entry]))
}

const SERVER_GONE: Check = Check {
    id: "callback/server-gone",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "standard-mcp-messages",
    requirement: "When the server dies in a call, the view gets an error rather than silence.",
    expected: "an error in the view",
    method: "The server holds the view's call, and then drops its connections and stops listening.",
    fix: "when a transport closes, answer each pending request with an error",
    ..Check::BASE
};

async fn server_gone(stage: &Stage) -> Outcome {
    stage.need_restarts()?;
    let view = stage.view(Fixture::Counter).await?;
    view.need_callbacks().await?;
    let server = stage.server(Server::Demo);
    server.hold(tool::ECHO);
    let call = view.send_call(tool::ECHO, &nonce()).await?;
    let arrived = stage
        .until_agreeing(Action::Approve, stage.limits().reply, async || Ok(stage.calls(call.began).pop()))
        .await?;
    let arrived = arrived.ok_or_else(|| inconclusive("precondition: the call never reached the server"))?;
    // Over HTTP a host fares differently once the answer's stream has begun, and nothing tells when it has.
    stage.quiet().await;
    stage.spend_host();
    server.die();
    let finding = match view.unless_gone(call.answer_within(stage.limits().view).await)? {
        None => pass("the host removed the view"),
        Some(answer) if answer.is_refusal() => pass("the view got an error").citing(&answer.entry),
        Some(answer) => fail(format!("the view got {answer}")).citing(&answer.entry),
    };
    Ok(finding.citing([&arrived.entry]))
}
