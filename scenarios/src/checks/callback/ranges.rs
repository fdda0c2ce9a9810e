//! A view's requests to its server, over the range of their values and methods.

use hostproof_fixtures::demo::{NOTE_URI, listed_by};

use crate::prelude::*;
use crate::stories::calls::{answers_if_any, call_twice_at_once};
use crate::support::assertions::result_arrived_intact;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("odd-calls")
            .takes(Counter, Trace::ORDINARY)
            .leaves(Counter, &[Trace::Requests])
            .check(&ODD_VALUES, odd_values)
            .check(&IDENTICAL_CALLS, identical_calls)
            .check(&LISTS, lists),
    ]
}

const ODD_VALUES: Check = Check {
    id: "callback/odd-values",
    level: Level::Must,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "A view's call and its answer are passed on unchanged when a part is absent, null, empty, very large or \
        an error. A host may refuse what is very large.",
    expected: "the same arguments at the server, and the same result or an error in the view",
    method: "The view makes a call without arguments, one with a null and one with 200,000 characters. Other calls get an empty \
        result, one of half a million characters, and a JSON-RPC error.",
    fix: "treat arguments as optional, pass a result on whole or refuse it, and answer an error with an error",
    since: 3,
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn odd_values(stage: &Stage) -> Outcome {
    const LENGTH: usize = 200_000;
    let view = stage.view(Counter).await?;
    view.need_callbacks().await?;
    let long_text = json!({"text": {"$repeat": "x", "times": LENGTH}});
    let trials = [
        ("no arguments", Request::custom("tools/call", json!({"name": tool::ECHO})), false),
        ("null", Request::call_with(tool::ECHO, json!({"nested": {"nothing": null}})), false),
        ("large arguments", Request::call_with(tool::ECHO, long_text), true),
        ("empty result", Request::call(tool::EMPTY, &nonce()), false),
        ("large result", Request::call(tool::LARGE, &nonce()), true),
        ("protocol error", Request::call(tool::BROKEN, &nonce()), true),
    ];
    let mut found = Vec::new();
    for (case, call, may_be_refused) in trials {
        let mut sent =
            Some(call.params["arguments"].clone()).filter(|given| !given.is_null()).unwrap_or(json!({}));
        if let Some(text) = sent.get_mut("text") {
            *text = "x".repeat(LENGTH).into();
        }
        let answer = view.request(call).await?;
        let finding = match (stage.server().calls(answer.began()).pop(), &answer.reply) {
            (Some(call), _) if !same(&call.arguments(), &sent) => {
                fail("the server got other arguments than the view sent", call)
            }
            _ if answer.is_refusal() && may_be_refused => pass("the view got an error", &answer),
            (Some(call), Some(got)) if answer.has_result() => match stage.server().answer_to(&call).await? {
                sent if sent.error().is_some() => {
                    fail("the server sent an error, and the view got a result", (sent, got))
                }
                sent => result_arrived_intact(&sent, got),
            },
            _ => fail(format!("the view got {answer}"), &answer),
        };
        found.push((case, finding));
    }
    Ok(cases(found))
}

const IDENTICAL_CALLS: Check = Check {
    id: "callback/identical-calls",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "standard-mcp-messages",
    requirement: "Two calls that are alike and overlap are two calls at the server, or one of them is refused.",
    expected: "as many calls at the server as the view got results",
    method: "The view sends the same call twice, while the server holds its answer back.",
    fix: "do not merge calls by name and arguments: two quick clicks are two calls",
    since: 3,
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn identical_calls(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    view.need_callbacks().await?;
    let ([one, other], ran) = call_twice_at_once(&view).await?;
    let is_merged = one.is_success() && other.is_success() && ran.len() == 1;
    Ok(pass_if(!is_merged, "the calls were not merged", "both got a result, and only one ran", (one, other))
        .citing(ran))
}

const LISTS: Check = Check {
    id: "callback/lists",
    level: Level::May,
    basis: Basis::Sdk,
    section: "forwarding",
    requirement: "A view can list the tools, resources, resource templates and prompts of its own server.",
    expected: "in each list, an entry of the view's server and none of the other",
    method: "The view asks for the four lists. Each server has entries that the other lacks.",
    fix: "forward each request for a list to the view's own server",
    since: 3,
    needs: &[Need::View],
    ..Check::BASE
};

async fn lists(stage: &Stage) -> Outcome {
    let (view, [own, other]) = (stage.view(Counter).await?, [Server::Demo, Server::Other].map(listed_by));
    let lists = [
        ("tools", tool::ECHO, tool::PRIVATE.into()),
        ("resources", NOTE_URI, Fixture::Neighbour.uri()),
        ("resources/templates", &own, other.clone()),
        ("prompts", &own, other),
    ];
    let answers = answers_if_any(&view, lists.iter().map(|(things, ..)| Request::list(things))).await?;
    Ok(cases(lists.iter().zip(answers).map(|((things, own, foreign), answer)| {
        let finding = match (answer.mentions(foreign), answer.mentions(own)) {
            (true, _) => fail("it holds an entry of the other server", answer),
            (false, true) => pass("it is the server's", answer),
            (false, false) => {
                unsupported(format!("the view got {answer} without the server's entries")).citing([answer])
            }
        };
        (*things, finding)
    })))
}
