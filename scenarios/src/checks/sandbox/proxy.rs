//! What passes between the host's page and its sandbox proxy.

use hostproof_fixtures::protocol::commands::Config;
use hostproof_fixtures::protocol::queries::Heard;
use hostproof_fixtures::view::probe_page;

use super::frames::need_proxy;
use crate::prelude::*;
use crate::stories::calls::discard_if_unanswered;
use crate::stories::proxy::{Exchange, Listener};

const READY: &str = "ui/notifications/sandbox-proxy-ready";
const RESOURCE: &str = "ui/notifications/sandbox-resource-ready";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("proxy")
            .reads(Counter)
            .check(&PROXY_READY, proxy_ready)
            .check(&RESOURCE_READY, resource_ready)
            .check(&NO_OWN_REQUESTS, no_own_requests),
        Scenario::new("proxy-relay")
            .takes(Counter, Trace::HARMLESS)
            .leaves(Counter, &[Trace::Requests])
            .check(&FORWARDING, forwarding),
        Scenario::new("reserved-messages")
            .takes(Counter, &[Trace::HARMLESS, &[Trace::Unusual]].concat())
            .leaves(Counter, &[Trace::Requests, Trace::Damage])
            .check(&RESERVED_FROM_VIEW, reserved_from_view),
    ]
}

async fn listener(stage: &Stage) -> Outcome<Listener> {
    let view = stage.view(Counter).await?;
    Listener::at(&view, need_proxy(&view).await?).await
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
    needs: &[Need::WebHost, Need::View, Need::Page],
    ..Check::BASE
};

async fn proxy_ready(stage: &Stage) -> Outcome {
    let is_it = |heard: &Heard| heard.method == READY;
    let Exchange { by_page, .. } = listener(stage).await?.whole_exchange(is_it).await?;
    Ok(pass_if(
        by_page.iter().any(is_it),
        "the proxy announced itself",
        "the proxy never announced itself",
        by_page,
    ))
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
    needs: &[Need::WebHost, Need::View, Need::Page],
    ..Check::BASE
};

async fn resource_ready(stage: &Stage) -> Outcome {
    /// Two processes read the clock, and each rounds it in its own way. In milliseconds.
    const CLOCK_SLACK: f64 = 2.0;
    let is_it = |heard: &Heard| heard.method == RESOURCE && heard.has_html;
    let Exchange { by_page, by_proxy } = listener(stage).await?.whole_exchange(is_it).await?;
    let ready = by_page.iter().find(|heard| heard.method == READY);
    Ok(match by_proxy.iter().rfind(|heard| is_it(heard)) {
        None => fail("the proxy never got the HTML in sandbox-resource-ready", &by_proxy),
        Some(sent) if ready.is_some_and(|ready| sent.at + CLOCK_SLACK < ready.at) => {
            fail("the HTML was sent before the proxy was ready", (&by_proxy, &by_page))
        }
        Some(_) => pass("the proxy got the HTML from the host", &by_proxy),
    })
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
    needs: &[Need::WebHost, Need::View, Need::Page],
    ..Check::BASE
};

async fn no_own_requests(stage: &Stage) -> Outcome {
    let listener = listener(stage).await?;
    let Exchange { by_page, by_proxy } = listener.whole_exchange(|_| false).await?;
    let is_same = |message: &Message, heard: &Heard| {
        message.method() == Some(&heard.method) && message.has_id(&heard.id)
    };
    let (sent, received) = (listener.view.sent(), listener.view.received());
    let to_host =
        by_page.iter().find(|heard| !heard.id.is_null() && !sent.iter().any(|it| is_same(it, heard)));
    let to_view =
        received.iter().find(|it| it.is_request() && !by_proxy.iter().any(|heard| is_same(it, heard)));
    let made_up = |method: &str| format!("the proxy made up a request for {method}");
    Ok(cases([
        (
            "to the host",
            to_host.map_or(pass("none", &by_page), |heard| fail(made_up(&heard.method), &by_page)),
        ),
        (
            "to the view",
            to_view.map_or(pass("none", &by_proxy), |it| fail(made_up(it.summary()), (it, &by_proxy))),
        ),
    ]))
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
    needs: &[Need::WebHost, Need::View, Need::Page],
    ..Check::BASE
};

async fn forwarding(stage: &Stage) -> Outcome {
    let listener = listener(stage).await?;
    listener.need_audible().await?;
    let method = |side, kind| format!("hostproof/{side}-{kind}");
    let message = |side, kind| match (Request::custom(&method(side, kind), json!({})), kind) {
        (request, "request") => request.with_id(nonce()),
        (notification, _) => notification.as_notification(),
    };
    const KINDS: [&str; 2] = ["notification", "request"];
    for kind in KINDS {
        listener.view.post(message("view", kind)).await?;
        listener.post_as_page(message("host", kind)).await?;
    }
    let barrier = listener.view.barrier().await?;
    let (by_page, by_view) = (listener.heard_by_page().await?, listener.view.received());
    let up = KINDS.map(|kind| {
        let is_relayed = by_page.iter().any(|heard| heard.method == method("view", kind));
        (format!("{kind} to the host"), pass_if(is_relayed, "relayed", "dropped", &by_page))
    });
    let down = KINDS.map(|kind| {
        let arrived = by_view.iter().find(|message| message.method() == Some(&method("host", kind)));
        (
            format!("{kind} to the view"),
            arrived.map_or(fail("dropped", &barrier), |arrived| pass("relayed", arrived)),
        )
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn reserved_from_view(stage: &Stage) -> Outcome {
    const IMPOSTOR: &str = "impostor";
    let view = stage.view(Counter).await?;
    let listener = match view.framing().await?.proxy() {
        Some(proxy) => Some(Listener::at(&view, proxy.clone()).await?),
        None => None,
    };
    let reserved_heard = async || -> Outcome<usize> {
        let Some(listener) = &listener else { return Ok(0) };
        Ok(listener
            .heard_by_page()
            .await?
            .iter()
            .filter(|heard| [READY, RESOURCE].contains(&&*heard.method))
            .count())
    };
    let (before, began) = (reserved_heard().await?, stage.moment());
    let step = stage.note("has the view send the proxy's own messages", ());
    let unrelayed = match &listener {
        None => pass("there is no proxy to relay it", &step),
        Some(listener) => match listener.need_audible().await {
            Err(unheard) if unheard.status == Status::Skipped => unheard,
            control => pass("the proxy did not pass the view's sandbox message on", (&step, control?)),
        },
    };
    let html = probe_page(&Config { name: IMPOSTOR.into(), mute: true, ..Config::default() });
    let send = async {
        view.notify(Request::custom(
            RESOURCE,
            json!({"html": html, "sandbox": "allow-scripts allow-same-origin"}),
        ))
        .await?;
        view.notify(Request::custom(READY, json!({}))).await?;
        view.barrier().await
    };
    view.unless_gone(send.await)?;
    stage.quiet().await;
    let is_obeyed = view.turn.live_views(began).await?.iter().any(|started| started.name() == IMPOSTOR);
    let ignored = "the view's sandbox message was ignored";
    let mut found = vec![("obeyed", pass_if(!is_obeyed, ignored, "the view's own HTML was loaded", &step))];
    // A host may take the view away for trying, proxy and all.
    if let Ok(after) = reserved_heard().await {
        found.push((
            "relayed",
            if after > before { fail("the host's page was sent it", &step) } else { unrelayed },
        ));
    }
    let finding = cases(found).citing(view.sent().iter().filter(|sent| sent.method() == Some(RESOURCE)));
    if finding.status != Status::Fail {
        discard_if_unanswered(&view).await?;
    }
    Ok(finding)
}
