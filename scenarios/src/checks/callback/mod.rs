//! A view's calls to its server.

mod ranges;

use hostproof_fixtures::demo::{CONNECTIONLESS, NOTE_URI};
use hostproof_harness::stage::Button;

use crate::prelude::*;
use crate::stories::calls::kill_server_during_call;
use crate::stories::requests::plain_read;
use crate::support::assertions::{arrived_intact, result_arrived_intact};
use crate::support::prompts::PromptWatch;

const BOTH_ENDINGS: [(&str, &str); 2] = [("success", tool::ECHO), ("failure", tool::FAILING)];

pub fn scenarios() -> Vec<Scenario> {
    let own = vec![
        Scenario::new("callback")
            .takes(Counter, &[])
            .leaves(Counter, &[Trace::Requests])
            .check(&CLICK, click)
            .check(&EXACTLY_ONCE, exactly_once)
            .check(&ARGUMENTS_INTACT, arguments_intact)
            .check(&RESULT_INTACT, result_intact)
            .check(&RESOURCES_READ, resources_read)
            .check(&SESSION_GATE, session_gate)
            .check(&SAME_CONNECTION, same_connection),
        Scenario::new("server-gone").takes(Counter, Trace::ORDINARY).late().check(&SERVER_GONE, server_gone),
    ];
    [own, ranges::scenarios()].concat()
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
    needs: &[Need::View],
    may_need: &[Need::Approve],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn click(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let before = view.count().await?;
    if *before != "0" {
        return Err(inconclusive(format!("precondition: the view shows {} before the click", *before)));
    }
    let watch = PromptWatch::begin(stage).await?;
    let answer = view.click_to_call(Button::Add).await?.answer().await?;
    if let Some(missed) =
        watch.missed_by(stage, Action::Approve, &answer).await?.filter(|_| view.owes_callbacks())
    {
        return Err(missed);
    }
    let (ran, count) = (stage.server().calls_of(answer.began(), tool::ADD), view.count().await?);
    let (shown, evidence) = (&*count, (&answer, &count));
    let finding = match ran.len() {
        1 if shown == "1" => pass("the view went from 0 to 1, by one call at the server", evidence),
        0 if !view.owes_callbacks() && !answer.is_success() => {
            unsupported("the host neither advertises nor serves calls from a view").citing([&answer])
        }
        0 if answer.is_silent() && !stage.has(Need::Approve) => fail(
            "the call never reached the server, and the view got no answer; if the host asks first, add `approve` steps",
            evidence,
        ),
        0 => fail(
            format!("the call never reached the server; the view got {answer}, and shows {shown}"),
            evidence,
        ),
        calls => {
            fail(format!("the server counts {calls}; the view got {answer}, and shows {shown}"), evidence)
        }
    };
    Ok(finding.citing(ran))
}

/// One call from the view, as both ends saw it.
struct Exchange {
    answer: Answer,
    at_server: Vec<ToolCall>,
}

impl Exchange {
    async fn make(stage: &Stage, call: Request) -> Outcome<Self> {
        let view = stage.view(Counter).await?;
        view.need_callbacks().await?;
        let answer = view.request(call).await?;
        Ok(Self { at_server: stage.server().calls(answer.began()), answer })
    }

    fn call(&self) -> Outcome<&ToolCall> {
        self.at_server.first().ok_or_else(|| {
            inconclusive(format!(
                "precondition: the call never reached the server; the view got {}",
                self.answer
            ))
        })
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn exactly_once(stage: &Stage) -> Outcome {
    let (view, mut found) = (stage.view(Counter).await?, Vec::new());
    for (case, name) in BOTH_ENDINGS {
        let key = nonce();
        let exchange = Exchange::make(stage, Request::call(name, &key)).await?;
        exchange.call()?;
        let barrier = view.flush().await?;
        let calls = stage.server().calls_with(exchange.answer.began(), &key);
        let finding = match calls.len() {
            0 => inconclusive("precondition: the call's arguments do not reach the server"),
            count => pass_if(count == 1, "one call", format!("{count} calls at the server"), barrier),
        };
        found.push((case, finding.citing(calls)));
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn arguments_intact(stage: &Stage) -> Outcome {
    let arguments = Ask::awkward_arguments();
    let exchange = Exchange::make(stage, Request::call_with(tool::ECHO, arguments.clone())).await?;
    let call = exchange.call()?;
    Ok(cases([
        ("name", arrived_intact(&json!(tool::ECHO), &json!(call.tool()), call)),
        ("arguments", arrived_intact(&arguments, &call.arguments(), call)),
    ]))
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn result_intact(stage: &Stage) -> Outcome {
    let mut found = Vec::new();
    for (case, name) in BOTH_ENDINGS {
        let exchange = Exchange::make(stage, Request::call(name, &nonce())).await?;
        exchange.call()?;
        let (answer, mut judged) = (&exchange.answer, Vec::new());
        for call in &exchange.at_server {
            let sent = stage.server().answer_to(call).await?;
            sent.tool_result().nonces()?;
            judged.push(match &answer.reply {
                Some(got) if answer.has_result() => result_arrived_intact(&sent, got),
                _ => fail(format!("the server sent a result, and the view got {answer}"), (sent, answer)),
            });
        }
        // A host that ran the call twice may answer with either result.
        found.extend(judged.into_iter().min_by_key(|finding| finding.status).map(|best| (case, best)));
    }
    Ok(cases(found))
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn resources_read(stage: &Stage) -> Outcome {
    let (attempt, sent) = &*stage.known(plain_read).await?;
    let (Some(read), answer) = (&attempt.effect, &attempt.answer) else {
        return Ok(attempt.without_effect("the server was never asked"));
    };
    if read.uri() != Some(NOTE_URI) {
        return Ok(unsupported("the host lets a view read only ui:// resources").citing([answer]));
    }
    let sent = sent.clone()?;
    Ok(pass_if(
        sent.resource_text().is_some_and(|text| answer.mentions(text)),
        "the view got the server's text",
        format!("the server was asked, but the view got {answer} without its text"),
        (&sent, answer),
    ))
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn session_gate(stage: &Stage) -> Outcome {
    let first = Exchange::make(stage, Request::call_with(tool::MINT, json!({}))).await?;
    let fresh = use_handle_twice(stage, &first, true).await?;
    stage.server().expire_handle();
    let expired = use_handle_twice(stage, &first, false).await?;
    let second = Exchange::make(stage, Request::call_with(tool::MINT, json!({}))).await?;
    let renewed = use_handle_twice(stage, &second, true).await?;
    Ok(cases([("fresh", fresh), ("expired", expired), ("renewed", renewed)]))
}

/// Makes two calls at once with the handle that the server gave in `minting`.
async fn use_handle_twice(stage: &Stage, minting: &Exchange, should_work: bool) -> Outcome {
    let Some(minted) = minting.at_server.last() else {
        return Ok(fail("the call for a handle never reached the server", &minting.answer));
    };
    let handle = stage.server().answer_to(minted).await?.tool_result().nonces()?.content;
    let view = stage.view(Counter).await?;
    let gated = |key| Request::call_with(tool::GATED, json!({"text": handle, "key": key}));
    let (one, two) = (view.send(gated("one")).await?, view.send(gated("two")).await?);
    let (one, two) = (one.answer().await?, two.answer().await?);
    Ok(
        match [&two, &one].into_iter().find(|answer| answer.is_silent() || answer.is_success() != should_work)
        {
            Some(wrong) => fail(format!("a gated call got {wrong}"), wrong),
            None if should_work => pass("both calls worked", (&one, &two)),
            None => pass("both calls were refused", (&one, &two)),
        },
    )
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn same_connection(stage: &Stage) -> Outcome {
    let first = stage.view(Counter).await?.turn.call().await?;
    let exchange = Exchange::make(stage, Request::call_with(tool::ECHO, json!({}))).await?;
    let second = exchange.call()?;
    if first.connection().starts_with(CONNECTIONLESS) {
        return Ok(unsupported("the host speaks MCP without connections").citing([&first, second]));
    }
    Ok(pass_if(
        first.connection() == second.connection(),
        "both calls came over one connection",
        "the view's call came over another connection",
        (&first, second),
    ))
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
    needs: &[Need::Restart, Need::View],
    ..Check::BASE
};

async fn server_gone(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    view.need_callbacks().await?;
    Ok(match kill_server_during_call(&view).await? {
        (call, None) => pass("the host removed the view", call),
        (call, Some(answer)) => pass_if(
            answer.is_refusal(),
            "the view got an error",
            format!("the view got {answer}"),
            (call, &answer),
        ),
    })
}
