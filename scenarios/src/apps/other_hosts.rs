//! Whether a view also works in hosts that are built another way than the reference host.

use hostproof_harness::app::{Resource, Setting};

use super::content::{blankness, error_line, quoted, result_on_show, waiting_line};
use super::excuses::fail_unless_hindered;
use super::messages::connected;
use super::prelude::*;

pub const OPAQUE_ORIGIN: Check = Check {
    id: "app/opaque-origin",
    section: "sandbox-proxy",
    requirement: "The view works in a frame with an opaque origin, where there is no storage.",
    expected: "a view that fares no worse than on an origin of its own",
    method: "A fresh view gets the same result in the variant opaque-view. A resource that asks for a domain, a \
        camera or a microphone needs an origin, and is not tried.",
    fix: "put try and catch around each use of localStorage, sessionStorage, IndexedDB and cookies",
    ..FROM_FIELD
};

pub async fn opaque_origin(tested: &ToolUnderTest<'_>) -> Outcome {
    connected(tested).await?;
    let meta = &tested.resource().await?.meta;
    if ["/domain", "/permissions/camera", "/permissions/microphone"]
        .iter()
        .any(|at| meta.pointer(at).is_some_and(|it| !it.is_null()))
    {
        return Ok(skipped("the resource asks for what only an origin of its own can give"));
    }
    fares_no_worse(tested, Setting::OpaqueOrigin, "with an opaque origin").await
}

pub const META_ON_CONTENT: Check = Check {
    id: "app/meta-on-content",
    section: "ui-resource-format",
    requirement: "The view works in a host that reads _meta.ui from the resource's content alone.",
    expected: "the _meta.ui that the view needs, in the answer to resources/read. Only the draft has hosts look in the list",
    method: "If only the entry in resources/list has a _meta.ui, a fresh view gets the same result in a host that \
        does not look there.",
    fix: "put _meta.ui on the item that resources/read returns, too",
    ..FROM_FIELD
};

pub async fn meta_on_content(tested: &ToolUnderTest<'_>) -> Outcome {
    connected(tested).await?;
    let resource = tested.resource().await?;
    if !resource.has_meta_only_in_list() {
        return Ok(pass("the list has no _meta.ui that the content lacks", &resource.reply.entry));
    }
    let place = "_meta.ui is only in resources/list, and in a host that does not look there";
    Ok(fares_no_worse(tested, Setting::ContentMeta, place).await?.citing([&resource.reply.entry]))
}

async fn fares_no_worse(tested: &ToolUnderTest<'_>, setting: Setting, place: &str) -> Outcome {
    let (ordinary, resource) = (tested.ordinary_life().await?, tested.resource().await?);
    let life = tested.in_setting(setting).await?;
    let usual = ordinary.log.errors();
    let threw =
        life.log.errors().into_iter().find(|error| usual.iter().all(|known| known.text != error.text));
    let blocked = life.log.violations().into_iter().find(|_| ordinary.log.violations().is_empty());
    let cause = threw.map(|it| it.entry).or(blocked.map(|it| it.entry));
    let hint = cause.as_ref().map(|cause| format!(" ({})", cause.summary)).unwrap_or_default();
    let mut both = troubles(&life, resource).into_iter().zip(troubles(ordinary, resource));
    Ok(match both.find_map(|(here, usually)| here.filter(|_| usually.is_none())) {
        Some(trouble) => {
            fail_unless_hindered(tested, &life.log, &format!("{place}, {trouble}{hint}")).citing(cause)
        }
        None => {
            cause.iter().for_each(|_| tested.note(&format!("{place}, its view works, but not wholly{hint}")));
            pass(format!("{place}, the view fares no worse"), &life.log).citing(&life.look)
        }
    })
}

/// Each way in which a view plainly does not work, and whether this one does not. The earlier explain the later.
fn troubles(life: &Life, resource: &Resource) -> [Option<String>; 5] {
    let lacks_result = life.look.as_ref().is_some_and(|look| result_on_show(&life.log, look).is_none());
    [
        (!life.log.is_initialized()).then(|| "the view does not complete its handshake".into()),
        blankness(life).map(String::from),
        error_line(life, resource).map(|line| format!("the view shows {}", quoted(line))),
        waiting_line(life).map(|line| format!("the view still says {}", quoted(line))),
        lacks_result.then(|| "the view does not show its result".into()),
    ]
}
