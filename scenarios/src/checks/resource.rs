//! Reading a view's resource and putting it on screen.

use hostproof_fixtures::view::{LARGE_PADDING, WIDE_TEXT};
use hostproof_harness::stage::Shown;

use super::lifecycle_data::need_plain_result;
use crate::support::layout::is_visible;
use crate::support::parting::{inaudible, is_audible, teardown_at};
use crate::support::prelude::*;
use crate::support::results::{Nonces, result_at_model};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("render").check(&RENDER, render),
        Scenario::new("resource-forms").check(&UNLISTED, unlisted).check(&BLOB, blob).check(&LARGE, large),
        Scenario::new("two-calls").check(&ONE_VIEW_PER_CALL, one_view_per_call),
        Scenario::new("bad-resources").check(&READ_FAILURE, read_failure).check(&WRONG_TYPE, wrong_type),
    ]
}

pub const RENDER: Check = Check {
    id: "resource/render",
    level: Level::Must,
    basis: Basis::Apps,
    section: "resource-discovery",
    requirement: "A tool with only the nested _meta.ui.resourceUri leads to resources/read of that URI and a \
        running, visible view.",
    expected: "a resources/read of the tool's URI, and a running view that can be seen",
    method: "Runs a tool that has only the nested key. The server's frames show the read; the view is found \
        by its marker, and each frame around it is measured.",
    fix: "read _meta.ui.resourceUri, fetch it with resources/read, and show the HTML in a sandboxed frame",
    peers: &["resources/read-referenced"],
    ..Check::BASE
};

async fn render(stage: &Stage) -> Outcome {
    stage.need_page()?;
    let Shown { turn, view, .. } = stage.shown(Fixture::Counter).await?;
    let reads = stage.reads_of(&Fixture::Counter.uri());
    let Some(view) = view else {
        stage.need_apps()?;
        let how_far = if reads.is_empty() {
            "its resource was never read"
        } else {
            "its resource was read, but no view started"
        };
        return Ok(fail(format!("the tool ran, and {how_far}"))
            .citing([&turn.call().await?.entry])
            .citing(&reads));
    };
    if reads.is_empty() {
        return Ok(fail("a view is running, but the server was never asked for its resource"));
    }
    if stage.until(stage.limits().reply, async || Ok(is_visible(&view).await?.then_some(()))).await?.is_none()
    {
        return Ok(fail("the view is running, but its frame is hidden or has no size").citing(&reads));
    }
    Ok(pass("the resource was read, and its view is running and visible")
        .citing(reads.last())
        .citing(&view.handshake()))
}

fn did_not_render(stage: &Stage, fixture: Fixture) -> Finding {
    let reads = stage.reads_of(&fixture.uri());
    let how_far = if reads.is_empty() { "was never read" } else { "was read, but no view started" };
    fail(format!("the resource {how_far}, though the plain view renders")).citing(&reads)
}

const UNLISTED: Check = Check {
    id: "resource/unlisted",
    level: Level::Must,
    basis: Basis::Apps,
    section: "resource-discovery",
    requirement: "A resource that resources/list omits still renders.",
    expected: "the view renders",
    method: "Runs a tool whose resource can be read, but is not in resources/list.",
    fix: "read the URI that the tool names, without looking for it in the list",
    ..Check::BASE
};

async fn unlisted(stage: &Stage) -> Outcome {
    Ok(match stage.attempt(Fixture::Unlisted).await?.view {
        Some(_) => pass("it renders").citing(&stage.reads_of(&Fixture::Unlisted.uri())),
        None => did_not_render(stage, Fixture::Unlisted),
    })
}

const BLOB: Check = Check {
    id: "resource/blob",
    level: Level::Must,
    basis: Basis::Apps,
    section: "content-requirements",
    requirement: "HTML sent as a base64 blob renders with all its characters intact.",
    expected: "the view renders, and its characters of two, three and four bytes are intact",
    method: "Serves the HTML as base64, and has the view read its own text back.",
    fix: "accept `blob` as well as `text`, and decode its bytes as UTF-8; atob alone gives Latin-1",
    ..Check::BASE
};

async fn blob(stage: &Stage) -> Outcome {
    let Some(view) = stage.attempt(Fixture::Blob).await?.view else {
        return Ok(did_not_render(stage, Fixture::Blob));
    };
    let text = view.probe("textOf", json!(["wide"])).await?;
    Ok(match &text.data["value"] {
        shown if shown == WIDE_TEXT => pass("it renders with every character intact"),
        shown => fail(format!("\"{WIDE_TEXT}\" became {}", brief(shown))),
    }
    .citing([&text]))
}

const LARGE: Check = Check {
    id: "resource/large",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "content-requirements",
    requirement: "A 2 MiB view renders.",
    expected: "the whole view renders",
    method: "Serves just under 2 MiB of HTML with the script at its end, and has the view measure what came \
        before.",
    fix: "do not pass the HTML through a URL, a header or a store with a small limit",
    ..Check::BASE
};

async fn large(stage: &Stage) -> Outcome {
    let Some(view) = stage.attempt(Fixture::Large).await?.view else {
        return Ok(did_not_render(stage, Fixture::Large));
    };
    let length = view.probe("lengthOf", json!(["padding"])).await?;
    Ok(match &length.data["value"] {
        whole if whole == LARGE_PADDING => pass("all of it renders"),
        part => fail(format!("only {part} of {LARGE_PADDING} characters are there")),
    }
    .citing([&length]))
}

const ONE_VIEW_PER_CALL: Check = Check {
    id: "resource/one-view-per-call",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "resource-discovery",
    requirement: "One call gives one live view; two calls give two, each with its own data only. A host may \
        tear the older view down when the new one opens.",
    expected: "one running view for each call, holding the result of that call and of no other",
    method: "Calls one tool twice in a conversation, counts the running views after each call, and follows \
        each result's nonces. The result also embeds the page, as for older hosts.",
    fix: "key views by the id of the tool call, and skip an embedded page when the tool has a resourceUri",
    revised: Some(2),
    ..Check::BASE
};

async fn one_view_per_call(stage: &Stage) -> Outcome {
    let older = stage.fresh_view(Fixture::Dual).await?;
    let first = &older.turn;
    let running = async || {
        stage.quiet().await;
        stage.live_views(first.moment(), first).await
    };
    let one = match running().await?.len() {
        1 => pass("one view"),
        count => fail(format!("{count} views are running")),
    };
    // A tool runner shows one call at a time.
    if !stage.has_model() {
        return Ok(cases([("one call", one)]));
    }
    let second = stage.show(Fixture::Dual, Ask::view(Fixture::Dual)).await?.turn;
    let results = [Nonces::of(&*first.result().await?)?, Nonces::of(&*second.result().await?)?];
    let holding = |view: &View| {
        results.each_ref().map(|result| view.received().iter().any(|message| result.are_in(message)))
    };
    let (views, mut holdings) = (running().await?, Vec::new());
    for view in &views {
        view.unless_gone(view.await_notice(TOOL_RESULT, 0, stage.limits().quiet).await)?;
        holdings.push(holding(view));
    }
    // A view that had its own result was not read again above, and may have been sent the other one since.
    let mut strays = Vec::new();
    for view in &views {
        view.unless_gone(view.collect().await)?;
        strays.extend(view.notices(TOOL_RESULT).pop().filter(|_| holding(view) == [true, true]));
    }
    let two = match holdings[..] {
        [[true, false], [false, true]] | [[false, true], [true, false]] if !strays.is_empty() => {
            fail("a view was also sent the result of the other call").citing(&strays).since(2)
        }
        [[true, false], [false, true]] | [[false, true], [true, false]] => {
            pass("two views, each with its own result")
        }
        [[false, true]] => match teardown_at(&older) {
            Some(told) => {
                pass("the older view was torn down, and the new one has its own result").citing([&told])
            }
            None if is_audible(&older) => fail("the older view is gone, and no teardown reached it"),
            None => inaudible(),
        },
        [_, _] if holdings.as_flattened().iter().all(|holds| !holds) => {
            need_plain_result(stage).await?;
            fail("neither view has a result")
        }
        [_, _] => fail("two views are running, but they do not hold one result each"),
        _ => fail(format!("{} running after two calls", holdings.len())),
    };
    Ok(cases([
        ("one call", one),
        ("two calls", two.citing([&first.result().await?, &second.result().await?])),
    ]))
}

const READ_FAILURE: Check = Check {
    id: "resource/read-failure",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "resource-discovery",
    requirement: "When the read fails, the turn still ends with the tool's result.",
    expected: "the model gets the tool's result, and the turn ends",
    method: "The server answers one read with an error, and another with a blob that is not UTF-8, which a \
        host may refuse or repair. The result's nonce is looked for in the next model request.",
    fix: "treat a failed read as a tool without a view, and go on with its result",
    ..Check::BASE
};

async fn read_failure(stage: &Stage) -> Outcome {
    stage.need_model()?;
    stage.need_plain_view().await?;
    Ok(cases([
        ("error", as_case(turn_survives(stage, Fixture::Missing).await)?),
        ("invalid UTF-8", as_case(turn_survives(stage, Fixture::Garbled).await)?),
    ]))
}

async fn turn_survives(stage: &Stage, fixture: Fixture) -> Outcome {
    stage.new_conversation().await?;
    let turn = stage.ask(Ask::view(fixture)).await?;
    let ran = turn.call_within(stage.limits().view).await?.is_some();
    if turn.end().await?
        && ran
        && let Some(request) = result_at_model(&turn, stage).await?
    {
        let read = async || Ok(stage.reads_of(&fixture.uri()).pop());
        return Ok(match stage.until_agreeing(Action::Reveal, stage.limits().view, read).await? {
            Some(read) => pass("the turn ended with the tool's result").citing([&read, &request.entry]),
            None => inconclusive("the host never read the resource"),
        });
    }
    if result_at_model(&stage.shown(Fixture::Counter).await?.turn, stage).await?.is_none() {
        return Err(inconclusive("precondition: not even a plain result reaches the model"));
    }
    let observed = if ran { "the model never got the tool's result" } else { "the tool was never run" };
    Ok(fail(observed).citing(&stage.reads_of(&fixture.uri())))
}

const WRONG_TYPE: Check = Check {
    id: "resource/wrong-type",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "content-requirements",
    requirement: "Content of another MIME type, or under another scheme than ui://, is not run as a view.",
    expected: "no view starts",
    method: "Serves the probe as text/plain, as bare text/html, and under another scheme. A plain view that \
        is opened afterwards is the barrier.",
    fix: "run a resource only if its URI starts with ui:// and its type is text/html;profile=mcp-app",
    ..Check::SECURITY
};

async fn wrong_type(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    stage.new_conversation().await?;
    let wrong = [
        ("text/plain", Fixture::PlainText),
        ("text/html", Fixture::PlainHtml),
        ("scheme", Fixture::OtherScheme),
    ];
    let (began, moment, mut started) = (stage.now(), stage.moment(), Vec::new());
    for (_, fixture) in wrong {
        // A host may just as well refuse to offer or to run such a tool.
        let Ok(turn) = stage.ask(Ask::view(fixture)).await else { continue };
        if turn.call_within(stage.limits().reply).await?.is_some() {
            turn.end().await?;
            started.extend(turn.find_view(fixture, moment, stage.limits().quiet).await?);
        }
    }
    let barrier = stage.another_view(Fixture::Counter, Ask::view(Fixture::Counter)).await?;
    started.extend(stage.live_views(moment, &barrier.turn).await?);
    let announced = stage.beacons(began, "boot");
    Ok(cases(wrong.map(|(name, fixture)| {
        let ran = started.iter().any(|view| view.is(fixture))
            || announced.iter().any(|(_, boot)| boot["name"] == fixture.name());
        (
            name,
            if ran { fail("it ran as a view") } else { pass("it did not run") }
                .citing(&stage.reads_of(&fixture.uri())),
        )
    })))
}
