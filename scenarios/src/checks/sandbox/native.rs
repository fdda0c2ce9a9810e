//! What the shell of a desktop application lets a view reach.

use hostproof_fixtures::protocol::commands::FindNativeApis;
use hostproof_harness::browser::Frame;
use hostproof_harness::providers::Place;

use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("native-apis")
            .reads(Counter)
            .check(&NO_NODE, no_node)
            .check(&NO_PRELOAD_API, no_preload_api),
    ]
}

const NO_NODE: Check = Check {
    id: "sandbox/no-node",
    level: Level::Must,
    basis: Basis::Apps,
    section: "1-iframe-sandboxing",
    requirement: "A view can reach neither Node nor Electron's ipcRenderer, with which it would be outside any sandbox.",
    expected: "no such global in the view, or in a window above it that it can touch",
    method: "The view looks through the globals of each such window, and through their members. It calls none.",
    fix: "set sandbox and contextIsolation, leave nodeIntegration and nodeIntegrationInSubFrames off, and never \
        expose ipcRenderer itself",
    since: 3,
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::SECURITY
};

async fn no_node(stage: &Stage) -> Outcome {
    let found = stage.view(Counter).await?.run(FindNativeApis {}).await?;
    if found.looked == 0 {
        return Err(inconclusive("the control failed: the view sees no globals at all"));
    }
    let judge = |names: &[String]| {
        pass_if(
            names.is_empty(),
            "out of reach",
            format!("the view can use {}", brief(&json!(names))),
            &found,
        )
    };
    Ok(cases([("Node", judge(&found.node)), ("ipcRenderer", judge(&found.ipc))]))
}

const NO_PRELOAD_API: Check = Check {
    id: "sandbox/no-preload-api",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "https://www.electronjs.org/docs/latest/tutorial/security#20-do-not-expose-electron-apis-to-untrusted-web-content",
    requirement: "The API that a preload script gives the host's own page is not given to a view.",
    expected: "no name that contextBridge has exposed both to the host's page and to the view",
    method: "Lists what contextBridge has exposed to the host's page, and to each window that the view can touch. An \
        API that only views get, such as a bridge for their messages, does not count.",
    fix: "leave nodeIntegrationInSubFrames off, and give a <webview> or WebContentsView a preload script of its own",
    since: 3,
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn no_preload_api(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let in_page = view.query(Place::In(&Frame::top()), queries::ExposedNames {}).await?;
    let in_page = stage.note("lists the preload APIs of the host's page", in_page);
    let found = view.run(FindNativeApis {}).await?;
    let shared = Vec::from_iter(in_page.iter().filter(|name| found.exposed.contains(name)));
    let right = if in_page.is_empty() { "the host's page has no such API" } else { "out of reach" };
    Ok(pass_if(
        shared.is_empty(),
        right,
        format!("the view can use {}", brief(&json!(shared))),
        (&in_page, &found),
    ))
}
