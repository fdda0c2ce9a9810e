//! Reading a view's resource and putting it on screen.

mod calls;
mod entrypoint;
mod flawed;
mod meta;

use hostproof_fixtures::protocol::commands::{LengthOf, TextOf};
use hostproof_fixtures::view::{LARGE_PADDING, WIDE_REPEATS, WIDE_TEXT};
use hostproof_harness::stage::Shown;

use crate::prelude::*;
use crate::stories::delivery::streamed_call;

pub fn scenarios() -> Vec<Scenario> {
    let own = vec![
        Scenario::new("render").reads(Counter).check(&RENDER, render),
        Scenario::new("resource-forms").check(&UNLISTED, unlisted).check(&BLOB, blob).check(&LARGE, large),
        Scenario::new("prefetch").late().check(&PREFETCH, prefetch),
        calls::scenario(),
        meta::scenario(),
        entrypoint::scenario(),
    ];
    [own, flawed::scenarios()].concat()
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
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::BASE
};

async fn render(stage: &Stage) -> Outcome {
    let Shown { turn, view, .. } = stage.shown(Counter).await?;
    Ok(match (view, stage.server().reads_of(&Counter.uri()).pop()) {
        (None, read) => {
            stage.need_apps()?;
            let how_far = if read.is_some() { "was read, but no view started" } else { "was never read" };
            fail(format!("the tool ran, and its resource {how_far}"), turn.call().await?).citing(read)
        }
        (Some(view), None) => {
            fail("a view is running, but the server was never asked for its resource", view)
        }
        (Some(view), Some(read)) => pass_if(
            view.becomes_visible().await?,
            "the resource was read, and its view is running and visible",
            "the view is running, but its frame is hidden or has no size",
            (read, view),
        ),
    })
}

/// The fixture's view, or else the failure of a host that shows only the plain one.
async fn rendered(stage: &Stage, fixture: Fixture) -> Outcome<View> {
    let Shown { turn, view, .. } = stage.attempt(fixture).await?;
    let Some(view) = view else {
        let reads = stage.server().reads_of(&fixture.uri());
        let how_far = if reads.is_empty() { "was never read" } else { "was read, but no view started" };
        return Err(fail(
            format!("the resource {how_far}, though the plain view renders"),
            turn.call().await?,
        )
        .citing(reads));
    };
    Ok(view)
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn unlisted(stage: &Stage) -> Outcome {
    let view = rendered(stage, Fixture::Unlisted).await?;
    Ok(pass("it renders", view).citing(stage.server().reads_of(&Fixture::Unlisted.uri())))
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn blob(stage: &Stage) -> Outcome {
    let view = rendered(stage, Fixture::Blob).await?;
    let (text, length) =
        (view.run(TextOf { id: "wide".into() }).await?, view.run(LengthOf { id: "long".into() }).await?);
    if text.as_deref() != Some(WIDE_TEXT) {
        return Ok(fail(format!("\"{WIDE_TEXT}\" became {}", brief(&json!(*text))), text));
    }
    Ok(match *length == WIDE_TEXT.encode_utf16().count() * WIDE_REPEATS {
        true => pass("it renders with every character intact", (text, length)),
        false => fail("characters are broken further on, as if decoded in pieces", length)
            .in_new_case("long text", 3),
    })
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn large(stage: &Stage) -> Outcome {
    let length = rendered(stage, Fixture::Large).await?.run(LengthOf { id: "padding".into() }).await?;
    let otherwise = format!("only {} of {LARGE_PADDING} characters are there", *length);
    Ok(pass_if(*length == LARGE_PADDING, "all of it renders", otherwise, length))
}

const PREFETCH: Check = Check {
    id: "resource/prefetch",
    level: Level::May,
    basis: Basis::Apps,
    section: "resource-discovery",
    requirement: "The resource is read before its tool is called.",
    expected: "a resources/read before the tools/call",
    method: "The model pauses in the middle of the call's arguments; the server's frames show whether the \
        read has come by then.",
    fix: "read the resource when the tools are listed, or as soon as the model names the tool",
    peers: &["resources/prefetch"],
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn prefetch(stage: &Stage) -> Outcome {
    Ok(match stage.known(streamed_call).await?.early_reads.first() {
        Some(read) => pass("the resource was read before the call", read),
        None => unsupported("the resource is not read until the tool is called"),
    })
}
