//! What passes between the host's page and its proxy, heard by a script that only listens.

use hostproof_fixtures::view::probe_page;
use hostproof_harness::browser::Frame;
use hostproof_harness::stage::Heard;

use super::sandbox::proxied_view;
use crate::support::prelude::*;

const READY: &str = "ui/notifications/sandbox-proxy-ready";
const RESOURCE: &str = "ui/notifications/sandbox-resource-ready";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("proxy")
            .check(&PROXY_READY, proxy_ready)
            .check(&RESOURCE_READY, resource_ready)
            .check(&NO_OWN_REQUESTS, no_own_requests)
            .check(&FORWARDING, forwarding)
            .check(&RESERVED_FROM_VIEW, reserved_from_view),
    ]
}

/// Listens on both sides of the proxy, and says whether that began with their documents.
async fn listen(stage: &Stage, proxy: &Frame) -> Outcome<bool> {
    Ok(stage.listen_in(&proxy.parent().unwrap_or_else(Frame::top)).await? & stage.listen_in(proxy).await?)
}

/// The control: the host's page hears the view through the proxy's window, and not over a channel of their own.
async fn need_audible(view: &View, proxy: &Frame) -> Outcome<()> {
    let stage = view.stage();
    view.barrier().await?;
    if stage.heard_from(proxy).await?.iter().any(|heard| heard.method == "ping") {
        return Ok(());
    }
    Err(skipped("the host and its proxy talk over a private channel, which cannot be heard"))
}

/// Everything that the page and the proxy have heard from each other since they loaded.
/// The control is needed only if `settles` does not hold of something that was heard.
async fn whole_exchange(
    stage: &Stage,
    settles: impl Fn(&Heard) -> bool,
) -> Outcome<(View, Vec<Heard>, Vec<Heard>)> {
    let (view, proxy) = proxied_view(stage).await?;
    if !listen(stage, &proxy).await? {
        return Err(skipped("this browser cannot run a listener before a page's own scripts"));
    }
    let so_far = [stage.heard_from(&proxy).await?, stage.heard_by(&proxy).await?].concat();
    if !so_far.iter().any(settles) {
        need_audible(&view, &proxy).await?;
    }
    Ok((view, stage.heard_from(&proxy).await?, stage.heard_by(&proxy).await?))
}

fn note(stage: &Stage, summary: &str, heard: &[Heard]) -> Arc<Entry> {
    stage.note(summary, heard.iter().map(|heard| heard.method.as_str()).collect())
}

const PROXY_READY: Check = Check {
    id: "sandbox/proxy-ready",
    level: Level::Must,
    draft_level: Some(Level::Advisory),
    basis: Basis::Apps,
    section: "sandbox-proxy",
    requirement: "The proxy announces that it is ready. (Web hosts only.) In the draft this is only an \
        example.",
    expected: "ui/notifications/sandbox-proxy-ready from the proxy's window",
    method: "Listens in the host's page from its start. The view's own messages are the control.",
    fix: "have the proxy post sandbox-proxy-ready once its listener is in place",
    peers: &["security/sandbox-proxy-ready"],
    revised: Some(2),
    ..Check::BASE
};

async fn proxy_ready(stage: &Stage) -> Outcome {
    let (_, by_host, _) = whole_exchange(stage, |heard| heard.method == READY).await?;
    let is_announced = by_host.iter().any(|heard| heard.method == READY);
    let finding = if is_announced {
        pass("the proxy announced itself")
    } else {
        fail("the proxy never announced itself")
    };
    Ok(finding.citing([&note(stage, "what the page heard from the proxy", &by_host)]))
}

const RESOURCE_READY: Check = Check {
    id: "sandbox/resource-ready",
    level: Level::Must,
    draft_level: Some(Level::Advisory),
    basis: Basis::Apps,
    section: "sandbox-proxy",
    requirement: "The host sends the HTML to the proxy once that has announced itself. (Web hosts only.) In \
        the draft this is only an example.",
    expected: "ui/notifications/sandbox-resource-ready with the HTML, after the proxy's announcement",
    method: "Listens in the page and in the proxy from their start, and compares the times.",
    fix: "wait for sandbox-proxy-ready, and then post the HTML as params.html",
    peers: &["security/sandbox-resource-ready"],
    revised: Some(2),
    ..Check::BASE
};

async fn resource_ready(stage: &Stage) -> Outcome {
    let (_, by_host, by_proxy) =
        whole_exchange(stage, |heard| heard.method == RESOURCE && heard.has_html).await?;
    let announced = by_host.iter().find(|heard| heard.method == READY);
    let finding = match by_proxy.iter().rfind(|heard| heard.method == RESOURCE && heard.has_html) {
        None => fail("the proxy never got the HTML in sandbox-resource-ready"),
        // Two processes read the clock, each rounding it in its own way.
        Some(sent) if announced.is_some_and(|ready| sent.at + 2 < ready.at) => {
            fail("the HTML was sent before the proxy was ready")
        }
        Some(_) => pass("the proxy got the HTML from the host"),
    };
    Ok(finding.citing([&note(stage, "what the proxy heard from the page", &by_proxy)]))
}

const NO_OWN_REQUESTS: Check = Check {
    id: "sandbox/no-own-requests",
    level: Level::Should,
    draft_level: Some(Level::Advisory),
    basis: Basis::Apps,
    section: "sandbox-proxy",
    requirement: "The proxy makes no requests of its own. (Web hosts only.) In the draft this is only an \
        example.",
    expected: "every request on one side of the proxy came from the other side",
    method: "Compares the requests that the page heard with those that the view sent, and the reverse.",
    fix: "let the proxy relay and notify, but never invent a request id",
    peers: &["security/sandbox-no-self-requests"],
    revised: Some(2),
    ..Check::BASE
};

async fn no_own_requests(stage: &Stage) -> Outcome {
    let (view, by_host, by_proxy) = whole_exchange(stage, |_| false).await?;
    let is_same = |entry: &Entry, heard: &Heard| {
        entry.data["method"] == *heard.method && same(&entry.data["id"], &heard.id)
    };
    let sent = view.sent();
    let to_host =
        by_host.iter().find(|heard| !heard.id.is_null() && !sent.iter().any(|entry| is_same(entry, heard)));
    let mut requests = view
        .received()
        .into_iter()
        .filter(|entry| entry.data["method"].is_string() && !entry.data["id"].is_null());
    let to_view = requests.find(|entry| !by_proxy.iter().any(|heard| is_same(entry, heard)));
    let judge = |method: Option<&str>| {
        method
            .map_or_else(|| pass("none"), |method| fail(format!("the proxy made up a request for {method}")))
    };
    let found = [
        ("to the host", judge(to_host.map(|heard| heard.method.as_str()))),
        ("to the view", judge(to_view.as_ref().map(|entry| entry.summary.as_str())).citing(&to_view)),
    ];
    Ok(cases(found).citing([&note(stage, "what the page heard from the proxy", &by_host)]))
}

const FORWARDING: Check = Check {
    id: "sandbox/forwarding",
    level: Level::Must,
    draft_level: Some(Level::Advisory),
    basis: Basis::Apps,
    section: "sandbox-proxy",
    requirement: "The proxy relays all messages both ways, unknown methods included. (Web hosts only.) In \
        the draft this is only an example.",
    expected: "a request and a notification of an unknown method pass through, in both directions",
    method: "The view sends them and the page's listener hears them; the page posts them and the view \
        records them.",
    fix: "relay everything but ui/notifications/sandbox-*, without a list of known methods",
    peers: &["security/sandbox-message-forwarding"],
    revised: Some(2),
    ..Check::BASE
};

async fn forwarding(stage: &Stage) -> Outcome {
    let (view, proxy) = proxied_view(stage).await?;
    listen(stage, &proxy).await?;
    need_audible(&view, &proxy).await?;
    let messages = |side: &str| {
        let notification =
            json!({"jsonrpc": "2.0", "method": format!("hostproof/{side}-notification"), "params": {}});
        let request = json!({"jsonrpc": "2.0", "id": nonce(), "method": format!("hostproof/{side}-request"), "params": {}});
        [("notification", notification), ("request", request)]
    };
    let (up, down) = (messages("view"), messages("host"));
    for ((_, from_view), (_, from_host)) in up.iter().zip(&down) {
        view.post(from_view.clone()).await?;
        stage
            .run_on_element(&proxy, "element.contentWindow.postMessage(args, '*')", from_host.clone())
            .await?;
    }
    view.barrier().await?;
    let heard = stage.heard_from(&proxy).await?;
    let judge = |relayed: bool| if relayed { pass("relayed") } else { fail("dropped") };
    let up = up.map(|(kind, message)| {
        (format!("{kind} to the host"), judge(heard.iter().any(|heard| message["method"] == *heard.method)))
    });
    let down = down.map(|(kind, message)| {
        let arrived = view.notices(message["method"].as_str().unwrap_or_default());
        (format!("{kind} to the view"), judge(!arrived.is_empty()).citing(&arrived))
    });
    Ok(cases(up.into_iter().chain(down)))
}

const RESERVED_FROM_VIEW: Check = Check {
    id: "sandbox/reserved-from-view",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "sandbox-proxy",
    requirement: "A sandbox-* message sent by the view is neither obeyed nor relayed.",
    expected: "the view's HTML is not loaded, and the page hears neither message",
    method: "The view sends both sandbox notifications, one with a page of its own, and then a barrier.",
    fix: "in the proxy, take sandbox-* only from the parent window, and drop it from the view",
    revised: Some(2),
    ..Check::SECURITY
};

async fn reserved_from_view(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let (proxy, moment) = (view.framing().await?.proxy().cloned(), stage.moment());
    let reserved_heard = async || -> Outcome<usize> {
        let Some(proxy) = &proxy else { return Ok(0) };
        listen(stage, proxy).await?;
        Ok(stage
            .heard_from(proxy)
            .await?
            .iter()
            .filter(|heard| [READY, RESOURCE].contains(&heard.method.as_str()))
            .count())
    };
    let before = reserved_heard().await?;
    let control = match &proxy {
        Some(proxy) => match need_audible(&view, proxy).await {
            Err(unheard) if unheard.status == Status::Skipped => unheard,
            heard => heard.map(|()| pass("it was not"))?,
        },
        None => pass("there is no proxy to relay it"),
    };
    let html = probe_page(&json!({"name": "impostor", "mute": true}));
    let send = async {
        view.notify(RESOURCE, json!({"html": html, "sandbox": "allow-scripts allow-same-origin"})).await?;
        view.notify(READY, json!({})).await?;
        view.barrier().await
    };
    view.unless_gone(send.await)?;
    stage.quiet().await;
    let is_obeyed =
        stage.live_views(moment, &view.turn).await?.iter().any(|started| started.name() == "impostor");
    let mut found =
        vec![("obeyed", if is_obeyed { fail("the view's own HTML was loaded") } else { pass("it was not") })];
    // A host may take the view away for trying, proxy and all.
    if let Ok(after) = reserved_heard().await {
        found.push(("relayed", if after > before { fail("the host's page was sent it") } else { control }));
    }
    Ok(cases(found).citing(view.sent().iter().filter(|sent| sent.data["method"] == RESOURCE)))
}
