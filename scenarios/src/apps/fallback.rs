//! What a tool gives to a client that has no views.

use std::collections::BTreeSet;

use hostproof_harness::app::{Client, Difference, Subject, differences};

use super::after;
use crate::support::prelude::*;

/// The tool's reply to a client without Apps, if that client is offered the tool.
async fn reply_without_apps(subject: &Subject<'_>) -> Outcome<Arc<Entry>> {
    if !subject.tool.is_for_model() {
        return Err(skipped("the tool is for views only, so no other client needs it"));
    }
    let (offered, in_its_place) = subject.offered_without_apps().await?;
    if offered.iter().any(|name| name == subject.tool.name()) {
        subject.reply_without_apps().await
    } else if in_its_place.is_empty() {
        Err(fail("a client without Apps is offered neither this tool nor another in its place"))
    } else {
        Err(skipped(format!("a client without Apps is offered {} in its place", in_its_place.join(", "))))
    }
}

fn is_success(reply: &Entry) -> bool {
    reply.data["result"].is_object() && reply.data["result"]["isError"] != true
}

async fn reply_with_apps(subject: &Subject<'_>) -> Outcome<Arc<Entry>> {
    let reply = subject.reply().await?;
    match is_success(&reply) {
        true => Ok(reply),
        false => Err(inconclusive("the call fails with Apps too; check --args and --env").citing([&reply])),
    }
}

pub const TEXT: Check = Check {
    id: "app/text-fallback",
    level: Level::Should,
    section: "server-behavior",
    requirement: "The tool gives useful text to a client without Apps.",
    expected: "a result whose content has a text with letters or digits in it",
    method: "A second client, which declares no extension, calls the tool. What the text says is not judged.",
    fix: "put a summary of the result in content, besides structuredContent",
    ..Check::BASE
};

pub async fn text(subject: &Subject<'_>) -> Outcome {
    let reply = reply_without_apps(subject).await?;
    let result = &reply.data["result"];
    if !is_success(&reply) {
        reply_with_apps(subject).await?;
        let error = brief(reply.data.get("error").unwrap_or(&result["content"]));
        return Ok(fail(format!("only a client without Apps gets the error {error}")).citing([&reply]));
    }
    let blocks = result["content"].as_array().into_iter().flatten();
    let mut texts = blocks.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str()));
    let finding = match texts.find(|text| text.contains(char::is_alphanumeric) && *text != "[object Object]")
    {
        Some(text) => pass(format!("it says {}", brief(&text.into()))),
        None => fail(format!("its content is {}", brief(&result["content"]))),
    };
    Ok(finding.citing([&reply]))
}

pub const SAME_RESULT: Check = Check {
    id: "app/same-result",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "server-behavior",
    requirement: "The tool gives the same result to clients with and without Apps.",
    expected: "the same content, structuredContent and isError",
    method: "The two results are compared. If they differ, each kind of client calls once more on a new \
        connection, and a field that varies between two of a kind does not count.",
    fix: "build one result for all clients, so that the model reads what the user sees",
    ..Check::BASE
};

pub async fn same_result(subject: &Subject<'_>) -> Outcome {
    let without = after(&TEXT, reply_without_apps(subject).await)?;
    let with = reply_with_apps(subject).await?;
    let mut found = between(&with, &without);
    let (mut varying, mut evidence) = (BTreeSet::new(), vec![with.clone(), without.clone()]);
    for (client, first) in [(Client::SecondWithApps, &with), (Client::SecondWithoutApps, &without)] {
        if found.is_empty() {
            break;
        }
        let again = subject.reply_to(client).await?;
        varying.extend(between(first, &again).iter().map(Difference::field));
        found.retain(|difference| !varying.iter().any(|field| overlaps(field, &difference.field())));
        evidence.push(again);
    }
    let finding = match (found.is_empty(), varying.is_empty()) {
        (true, true) => pass("the results are equal"),
        (true, false) => {
            pass(format!("equal but for what varies by itself: {}", Vec::from_iter(varying).join(", ")))
        }
        (false, _) => fail(format!("without Apps, {}", Difference::describe(&found))),
    };
    Ok(finding.citing(&evidence))
}

fn between(left: &Entry, right: &Entry) -> Vec<Difference> {
    let compared = |reply: &Entry| {
        let result = &reply.data["result"];
        json!({ "content": result["content"], "structuredContent": result["structuredContent"], "isError": !is_success(reply) })
    };
    differences(&compared(left), &compared(right))
}

/// Whether two pointers are the same, or one leads into the other.
fn overlaps(left: &str, right: &str) -> bool {
    left.split('/').zip(right.split('/')).all(|(left, right)| left == right)
}
