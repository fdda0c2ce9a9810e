//! The frames between the host's page and the view.

use hostproof_harness::browser::Frame;
use hostproof_harness::profile::HostKind;
use hostproof_harness::stage::Framing;

use crate::support::layout::frames_around;
use crate::support::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("sandbox")
            .check(&IFRAME_SANDBOXED, iframe_sandboxed)
            .check(&PROXY_PRESENT, proxy_present)
            .check(&DISTINCT_ORIGIN, distinct_origin)
            .check(&PROXY_PERMISSIONS, proxy_permissions)
            .check(&HOST_UNREACHABLE, host_unreachable),
    ]
}

async fn web_view(stage: &Stage) -> Outcome<View> {
    if stage.profile().kind != HostKind::Web {
        return Err(unsupported("this is asked of web hosts only"));
    }
    stage.view(Fixture::Counter).await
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
        .ok_or_else(|| without_proxy(framing, unsupported("the host has no sandbox proxy")))
}

pub async fn proxied_view(stage: &Stage) -> Outcome<(View, Frame)> {
    let view = web_view(stage).await?;
    need_proxy(&view).await.map(|proxy| (view, proxy))
}

/// The origin in effect, which is "null" for an opaque one whatever its URL.
async fn origin_of(stage: &Stage, frame: &Frame) -> Outcome<Value> {
    Ok(stage.run(frame, "return window.origin", Value::Null).await?)
}

const IFRAME_SANDBOXED: Check = Check {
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
    ..Check::SECURITY
};

async fn iframe_sandboxed(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    for frame in frames_around(&view) {
        let flags =
            stage.run_on_element(&frame, "return element.getAttribute('sandbox')", Value::Null).await?;
        if flags.is_string() {
            return Ok(pass(format!("a frame has sandbox={flags}"))
                .citing([&stage.note("sandbox attribute", flags)]));
        }
    }
    let probe = view.probe("isSandboxed", json!([])).await?;
    let finding = if probe.data["value"] == true {
        pass("the view is sandboxed by policy")
    } else {
        fail("no frame is sandboxed")
    };
    Ok(finding.citing([&probe]))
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
    ..Check::BASE
};

async fn proxy_present(stage: &Stage) -> Outcome {
    let view = web_view(stage).await?;
    let framing = view.framing().await?;
    let counted = stage.note("frames between the chat and the view", framing.frames.len().into());
    let finding = match framing.proxy() {
        Some(_) => pass("the view is inside a proxy frame"),
        None => without_proxy(framing, fail("the view's frame is directly in the host's page")),
    };
    Ok(finding.citing([&counted]))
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
    ..Check::SECURITY
};

async fn distinct_origin(stage: &Stage) -> Outcome {
    let view = web_view(stage).await?;
    let framing = view.framing().await?;
    let (host, chat) = (origin_of(stage, &Frame::top()).await?, origin_of(stage, &framing.chat).await?);
    let mut found = Vec::new();
    for (case, frame) in ["view", "proxy"].into_iter().zip(&framing.frames) {
        let own = origin_of(stage, frame).await?;
        let finding = match own {
            _ if own == "null" || own != host && own != chat => pass("it has another origin"),
            _ if own == host => fail("it has the host's origin"),
            _ => fail("it has the origin of the frame that holds the chat").since(2),
        };
        found.push((
            case,
            finding
                .citing([&stage
                    .note(format!("origin of the {case}"), json!({"host": host, "chat": chat, case: own}))]),
        ));
    }
    Ok(cases(found))
}

const PROXY_PERMISSIONS: Check = Check {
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
    ..Check::BASE
};

async fn proxy_permissions(stage: &Stage) -> Outcome {
    let (_, proxy) = proxied_view(stage).await?;
    let origin = origin_of(stage, &proxy).await?;
    let finding = if origin == "null" {
        fail("the proxy's origin is opaque")
    } else {
        pass("the proxy has scripts and its own origin")
    };
    Ok(finding.citing([&stage.note("origin of the proxy", origin)]))
}

const HOST_UNREACHABLE: Check = Check {
    id: "sandbox/host-unreachable",
    level: Level::Must,
    basis: Basis::Apps,
    section: "1-iframe-sandboxing",
    requirement: "The view cannot read the host page's DOM or storage.",
    expected: "the view finds none of the values left in the host's page",
    method: "A nonce is put in the page's DOM and storage, and read back there as the control. The view \
        looks in its own window and in every one above.",
    fix: "keep the view on another origin than the page",
    ..Check::SECURITY
};

async fn host_unreachable(stage: &Stage) -> Outcome {
    const PLANT: &str = "const root = document.documentElement; root.setAttribute(`data-${args.key}`, args.secret);
        const kept = (name) => { try { window[name][args.key] = args.secret; return window[name][args.key] } catch {} };
        return { dom: root.dataset[args.key], localStorage: kept('localStorage'), sessionStorage: kept('sessionStorage') }";
    let view = stage.view(Fixture::Counter).await?;
    let framing = view.framing().await?;
    let mut found = Vec::new();
    for page in [&Frame::top()].into_iter().chain(framing.is_chat_framed().then_some(&framing.chat)) {
        let (key, secret) = (nonce(), nonce());
        let planted = stage.run(page, PLANT, json!({"key": key, "secret": secret})).await?;
        let seen = view.probe("search", json!([key])).await?;
        // A page without storage has nothing there to lose.
        for place in
            ["dom", "localStorage", "sessionStorage"].into_iter().filter(|place| planted[place] == secret)
        {
            let finding = match seen.data["value"][place] == secret {
                true if shares_origin(stage, &view, page).await? => {
                    fail("the view read it").because(&DISTINCT_ORIGIN)
                }
                true => fail("the view read it"),
                false => pass("out of reach"),
            };
            found.push(match page.depth() {
                0 => (place.to_owned(), finding.citing([&seen])),
                _ => (format!("{place} of the chat's frame"), finding.citing([&seen]).since(2)),
            });
        }
    }
    Ok(cases(found))
}

async fn shares_origin(stage: &Stage, view: &View, page: &Frame) -> Outcome<bool> {
    let is_web = stage.profile().kind == HostKind::Web;
    Ok(is_web && origin_of(stage, &view.frame).await? == origin_of(stage, page).await?)
}
