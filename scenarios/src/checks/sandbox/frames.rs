//! Whether the view's frames keep it away from the host's page.

use hostproof_fixtures::protocol::commands::{IsSandboxed, Search};
use hostproof_fixtures::protocol::queries::{Origin, Plant, SandboxOfFrame};
use hostproof_harness::browser::Frame;
use hostproof_harness::providers::Place;
use hostproof_harness::stage::Framing;

use crate::prelude::*;

/// What a browser gives as the origin of a document that has none of its own.
pub const OPAQUE: &str = "null";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("sandbox")
            .reads(Counter)
            .check(&IFRAME_SANDBOXED, iframe_sandboxed)
            .check(&PROXY_PRESENT, proxy_present)
            .check(&DISTINCT_ORIGIN, distinct_origin)
            .check(&PROXY_PERMISSIONS, proxy_permissions)
            .check(&HOST_UNREACHABLE, host_unreachable),
    ]
}

/// The first catalogue took a chat's frame for a proxy, so it never gave these findings there.
fn without_proxy(framing: &Framing, finding: Finding) -> Finding {
    if framing.is_chat_framed() { finding.in_new_case("chat in a frame", 2) } else { finding }
}

pub async fn need_proxy(view: &View) -> Outcome<Frame> {
    let framing = view.framing().await?;
    framing
        .proxy()
        .cloned()
        .ok_or_else(|| without_proxy(&framing, unsupported("the host has no sandbox proxy")))
}

pub async fn origin_of(view: &View, frame: &Frame) -> Outcome<String> {
    view.query(Place::In(frame), Origin {}).await
}

pub const IFRAME_SANDBOXED: Check = Check {
    id: "sandbox/iframe-sandboxed",
    level: Level::Must,
    basis: Basis::Apps,
    section: "1-iframe-sandboxing",
    requirement: "The view runs under sandbox restrictions.",
    expected: "a sandbox on the view's frame or on one around it",
    method: "Reads the sandbox attribute of each frame on the way to the view. Failing that, the view tries \
        what every sandbox forbids, since a header can impose one too.",
    fix: "give the iframe a sandbox attribute, with no more flags than the view needs",
    peers: &["security/iframe-sandboxed"],
    needs: &[Need::View, Need::Page],
    guided: Some(Proof::Partial),
    ..Check::SECURITY
};

async fn iframe_sandboxed(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    for frame in view.frames_around() {
        if let Some(flags) = view.query(Place::Around(&frame), SandboxOfFrame {}).await? {
            return Ok(pass(
                format!("a frame has sandbox={}", json!(flags)),
                stage.note("sandbox attribute", flags),
            ));
        }
    }
    let is_sandboxed = view.run(IsSandboxed {}).await?;
    let how = if stage.is_guided() { "the view is sandboxed" } else { "the view is sandboxed by a CSP" };
    Ok(pass_if(*is_sandboxed, how, "no frame is sandboxed", is_sandboxed))
}

const PROXY_PRESENT: Check = Check {
    id: "sandbox/proxy-present",
    level: Level::Must,
    draft_level: Some(Level::Advisory),
    basis: Basis::Apps,
    section: "sandbox-proxy",
    requirement: "A web host puts a sandbox proxy between its page and the view. (Not asked of a desktop \
        host.) The draft also allows a single frame.",
    expected: "a frame between the host's page and the view's",
    method: "Counts the frames between the view and the document that holds the chat, which may itself be \
        in a frame.",
    fix: "load a small proxy page from another origin, and let it create the view's frame",
    peers: &["security/sandbox-proxy-required"],
    needs: &[Need::WebHost, Need::View, Need::Page],
    ..Check::BASE
};

async fn proxy_present(stage: &Stage) -> Outcome {
    let framing = stage.view(Counter).await?.framing().await?;
    let counted = stage.note("frames between the chat and the view", framing.frames.len());
    Ok(match framing.proxy() {
        Some(_) => pass("the view is inside a proxy frame", counted),
        None => without_proxy(&framing, fail("the view's frame is directly in the host's page", counted)),
    })
}

const DISTINCT_ORIGIN: Check = Check {
    id: "sandbox/distinct-origin",
    level: Level::Must,
    basis: Basis::Apps,
    section: "sandbox-proxy",
    requirement: "Host and sandbox have different origins. (Web hosts only.)",
    expected: "neither the proxy nor the view has the origin of the host's page, or of a frame that holds \
        the chat",
    method: "Reads the origin in effect in each of the three.",
    fix: "serve the proxy from another origin; srcdoc, blob: and about:blank inherit the page's",
    peers: &["security/sandbox-distinct-origin"],
    revised: Some(2),
    needs: &[Need::WebHost, Need::View, Need::Page],
    ..Check::SECURITY
};

async fn distinct_origin(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let (framing, mut found) = (view.framing().await?, Vec::new());
    let (host, chat) = (origin_of(&view, &Frame::top()).await?, origin_of(&view, &framing.chat).await?);
    for (case, frame) in ["view", "proxy"].into_iter().zip(&framing.frames) {
        let own = origin_of(&view, frame).await?;
        let origins =
            stage.note(format!("origin of the {case}"), json!({"host": host, "chat": chat, case: own}));
        let finding = if own == OPAQUE || own != host && own != chat {
            pass("it has another origin", origins)
        } else if own == host {
            fail("it has the host's origin", origins)
        } else {
            fail("it has the origin of the frame that holds the chat", origins).since(2)
        };
        found.push((case, finding));
    }
    Ok(cases(found))
}

pub const PROXY_PERMISSIONS: Check = Check {
    id: "sandbox/proxy-permissions",
    level: Level::Must,
    basis: Basis::Apps,
    section: "sandbox-proxy",
    requirement: "The proxy in effect has allow-scripts and allow-same-origin. An opaque inner view is \
        legal. (Web hosts only.)",
    expected: "a proxy that runs scripts and keeps its own origin",
    method: "The view inside it runs, so scripts are allowed; the proxy's origin must not be opaque.",
    fix: "give the proxy's iframe sandbox=\"allow-scripts allow-same-origin\"",
    peers: &["security/sandbox-permissions"],
    revised: Some(2),
    needs: &[Need::WebHost, Need::View, Need::Page],
    ..Check::BASE
};

async fn proxy_permissions(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let origin = stage.note("origin of the proxy", origin_of(&view, &need_proxy(&view).await?).await?);
    Ok(pass_if(
        *origin != OPAQUE,
        "the proxy has scripts and its own origin",
        "the proxy's origin is opaque",
        origin,
    ))
}

pub const HOST_UNREACHABLE: Check = Check {
    id: "sandbox/host-unreachable",
    level: Level::Must,
    basis: Basis::Apps,
    section: "1-iframe-sandboxing",
    requirement: "The view cannot read the host page's DOM or storage.",
    expected: "the view finds none of the values left in the host's page",
    method: "A nonce is put in the page's DOM and storage, and read back there as the control. The view \
        looks in its own window and in every one above.",
    fix: "keep the view on another origin than the page",
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn host_unreachable(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let framing = view.framing().await?;
    let mut found = secrets_out_of_reach(&view, &Frame::top()).await?;
    if framing.is_chat_framed() {
        let in_chat = secrets_out_of_reach(&view, &framing.chat).await?.into_iter();
        found.extend(
            in_chat.map(|(place, finding)| (format!("{place} of the chat's frame"), finding.since(2))),
        );
    }
    Ok(cases(found))
}

/// One case for each place where `page` can keep data. A page without storage has nothing there to lose.
async fn secrets_out_of_reach(view: &View, page: &Frame) -> Outcome<Cases> {
    let (key, secret) = (nonce(), nonce());
    let planted = view.query(Place::In(page), Plant { key: key.clone(), secret: secret.clone() }).await?;
    let seen = view.run(Search { key }).await?;
    let places = [
        ("dom", &planted.dom, &seen.dom),
        ("localStorage", &planted.local_storage, &seen.local_storage),
        ("sessionStorage", &planted.session_storage, &seen.session_storage),
    ];
    let (is_secret, mut found) = (|value: &Option<String>| value.as_ref() == Some(&secret), Cases::new());
    for (place, _, read) in places.into_iter().filter(|(_, kept, _)| is_secret(kept)) {
        let finding = pass_if(!is_secret(read), "out of reach", "the view read it", &seen);
        let shares_origin = is_secret(read)
            && view.stage().has(Need::WebHost)
            && origin_of(view, &view.frame).await? == origin_of(view, page).await?;
        found.push((place.into(), if shares_origin { finding.because(&DISTINCT_ORIGIN) } else { finding }));
    }
    Ok(found)
}
