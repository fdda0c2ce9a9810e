//! What a tool gives to a client that has no views.

use std::collections::BTreeSet;

use hostproof_harness::app::{Client, Difference, Tool, differences};

use super::prelude::*;

/// The tool's reply to a client without Apps, if that client is offered the tool.
async fn reply_without_apps(tested: &ToolUnderTest<'_>) -> Outcome<Message> {
    if !tested.tool.is_for_model() {
        return Err(skipped("the tool is for views only, so no other client needs it"));
    }
    let (offered, lists) = tested.offered_without_apps().await?;
    let has = |tools: &[Tool], name: &str| tools.iter().any(|tool| tool.name() == name);
    if has(&offered, tested.tool.name()) {
        return tested.reply_without_apps().await;
    }
    let names = offered.iter().map(Tool::name);
    let in_its_place = Vec::from_iter(names.filter(|name| !has(tested.offered_with_apps(), name)));
    if in_its_place.is_empty() {
        let observed = "a client without Apps is offered neither this tool nor another in its place";
        return Err(fail(observed, &tested.tool.listed_in).citing(lists.iter().map(|list| &list.entry)));
    }
    Err(skipped(format!("a client without Apps is offered {} in its place", in_its_place.join(", "))))
}

async fn reply_with_apps(tested: &ToolUnderTest<'_>) -> Outcome<Message> {
    let reply = tested.reply().await?;
    match reply.tool_result().is_success() {
        true => Ok(reply),
        false => {
            Err(inconclusive("the call fails with Apps too; check --args and --env").citing([&reply.entry]))
        }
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

pub async fn text(tested: &ToolUnderTest<'_>) -> Outcome {
    let reply = reply_without_apps(tested).await?;
    let result = reply.tool_result();
    if !result.is_success() {
        reply_with_apps(tested).await?;
        let error = brief(reply.error().unwrap_or(result.content()));
        return Ok(fail(format!("only a client without Apps gets the error {error}"), &reply.entry));
    }
    let is_useful = |text: &&str| text.contains(char::is_alphanumeric) && *text != "[object Object]";
    Ok(match result.texts().find(is_useful) {
        Some(text) => pass(format!("it says {}", brief(&text.into())), &reply.entry),
        None => fail(format!("its content is {}", brief(result.content())), &reply.entry),
    })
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

pub async fn same_result(tested: &ToolUnderTest<'_>) -> Outcome {
    let without = after(&TEXT, reply_without_apps(tested).await)?;
    let with = reply_with_apps(tested).await?;
    let mut found = between(&with, &without);
    let (mut varying, mut repeats) = (BTreeSet::new(), Vec::new());
    for (client, first) in [(Client::SecondWithApps, &with), (Client::SecondWithoutApps, &without)] {
        if found.is_empty() {
            break;
        }
        let again = tested.reply_to(client).await?;
        varying.extend(between(first, &again).iter().map(Difference::field));
        found.retain(|difference| !varying.iter().any(|field| overlaps(field, &difference.field())));
        repeats.push(again.entry);
    }
    let evidence = (&with.entry, &without.entry);
    let finding = match (found.is_empty(), varying.is_empty()) {
        (true, true) => pass("the results are equal", evidence),
        (true, false) => pass(
            format!("equal but for what varies by itself: {}", Vec::from_iter(varying).join(", ")),
            evidence,
        ),
        (false, _) => fail(format!("without Apps, {}", Difference::describe(&found)), evidence),
    };
    Ok(finding.citing(repeats))
}

fn between(left: &Message, right: &Message) -> Vec<Difference> {
    let compared = |reply: &Message| {
        let result = reply.tool_result();
        let (content, structured) = (result.content(), result.structured_content());
        json!({ "content": content, "structuredContent": structured, "isError": !result.is_success() })
    };
    differences(&compared(left), &compared(right))
}

/// Whether two pointers are the same, or one leads into the other.
fn overlaps(left: &str, right: &str) -> bool {
    left.split('/').zip(right.split('/')).all(|(left, right)| left == right)
}
