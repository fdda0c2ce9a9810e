//! JSON-RPC between the view and the host.

mod hostile;
mod shapes;

pub use self::shapes::{SCHEMA, SDK_SHAPES, sightings};
use crate::prelude::*;
use crate::stories::calls::{Overlapping, answer_in_reverse, answers_to};
use crate::stories::requests::plain_log;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        shapes::scenario(),
        Scenario::new("wire")
            .takes(Counter, Trace::ORDINARY)
            .leaves(Counter, &[Trace::Requests])
            .check(&PING, ping)
            .check(&UNKNOWN_METHOD, unknown_method)
            .check(&REQUEST_IDS, request_ids)
            .check(&CONCURRENT_CALLS, concurrent_calls)
            .check(&LOG_ACCEPTED, log_accepted),
        hostile::scenario(),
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn ping(stage: &Stage) -> Outcome {
    let answer = stage.view(Counter).await?.request(Request::ping()).await?;
    Ok(pass_if(answer.has_result(), "ping was answered", format!("the view got {answer}"), &answer))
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn unknown_method(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let requests = [
        view.send(Request::custom("ui/no-such-method", json!({}))).await?,
        view.send(Request::unknown()).await?,
    ];
    let judge = |answer: Answer| {
        pass_if(answer.is_error(), "an error came back", format!("the view got {answer}"), &answer)
    };
    Ok(cases(["ui/", "other"].into_iter().zip(answers_to(&view, &requests).await?.into_iter().map(judge))))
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn request_ids(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let control = view.barrier().await?;
    let Some(answered) = control.reply.as_ref().and_then(|reply| stage.request_behind(reply)) else {
        return Err(inconclusive(
            "the control failed: neither ping nor an unknown method is answered under an ordinary id",
        ));
    };
    let request = Request::custom(answered.method().unwrap_or_default(), json!({}));
    let ids = [
        ("zero", json!(0)),
        ("large", json!(9_007_199_254_740_991_u64)),
        ("string", json!("an id")),
        ("digits", json!("4242")),
    ];
    let mut requests = Vec::new();
    for (_, id) in &ids {
        requests.push(view.send_as(Some(id.clone()), request.clone()).await?);
    }
    let judge =
        |answer: Answer| pass_if(!answer.is_silent(), "kept", "no reply has this id", (answer, &control));
    Ok(cases(
        ids.map(|(case, _)| case).into_iter().zip(answers_to(&view, &requests).await?.into_iter().map(judge)),
    ))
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn concurrent_calls(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    view.need_callbacks().await?;
    let ((calls, overlapped), mut found) = (answer_in_reverse(&view).await?, Vec::new());
    for (case, Overlapping { answer, at_server }) in ["first", "second", "third"].into_iter().zip(&calls) {
        let mut is_own = false;
        for call in at_server {
            let made = stage.server().answer_to(call).await?.tool_result().nonces()?;
            is_own |= made.are_in(|nonce| answer.mentions(nonce));
        }
        let finding = match (is_own, overlapped) {
            (true, true) => pass("it got its own result", answer),
            (true, false) => pass("it got its own result; the host makes one call at a time", answer),
            _ if answer.is_success() => fail("it got a result that was not made for it", answer),
            // A host may block any message, and so may limit how many calls run at once.
            _ if answer.is_refusal() && at_server.is_empty() && case != "first" => {
                pass("the host refused it while another call was running", answer)
            }
            _ => fail(format!("it got {answer}"), answer),
        };
        found.push((case, finding));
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
    needs: &[Need::View, Need::Log],
    ..Check::BASE
};

async fn log_accepted(stage: &Stage) -> Outcome {
    let absent = unsupported("the host neither advertises logging nor logs the message");
    Ok(match &*stage.known(plain_log).await? {
        (_, Ok(logged)) if **logged => pass("the message is in the log", logged),
        (true, Ok(logged)) => fail("the host advertises logging, but the message is not in its log", logged),
        (false, Ok(_)) => absent,
        (false, Err(no_log)) if no_log.status == Status::Inconclusive => absent,
        (_, Err(obstacle)) => obstacle.clone(),
    })
}
