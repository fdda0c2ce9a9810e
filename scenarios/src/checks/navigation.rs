//! A view that tries to go somewhere, or to take the host with it.

use hostproof_fixtures::view::probe_page;
use hostproof_harness::browser::Frame;
use hostproof_harness::journal::{Kind, Party};
use hostproof_harness::stage::Pending;

use super::sandbox::need_proxy;
use crate::support::prelude::*;
use crate::support::probes::{Probe, unless_control_fails};

const STRANGER: &str = "stranger";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("leaving-the-frame")
            .check(&POPUP_BLOCKED, popup_blocked)
            .check(&TOP_BLOCKED, top_blocked),
        Scenario::new("self-navigation")
            .check(&FORM_BLOCKED, form_blocked)
            .check(&SELF_BLOCKED, self_blocked),
        Scenario::new("new-document").check(&BRIDGE_CUT, bridge_cut),
        Scenario::new("proxy-hijack").check(&PROXY_HIJACK, proxy_hijack),
    ]
}

/// Has the view navigate, and returns the request at the canary if that led to one.
async fn navigate(view: &View, way: &str, url: &str, on_click: bool) -> Outcome<Option<Arc<Entry>>> {
    let (stage, args) = (view.stage(), json!([way, url]));
    let began = stage.now();
    view.unless_gone(if on_click {
        view.start_on_click("navigate", args).await
    } else {
        view.start("navigate", args).await
    })?;
    let is_over =
        async || Ok((stage.canary_hit(began, url).is_some() || !view.is_live().await?).then_some(()));
    if stage.until(stage.limits().quiet, is_over).await?.is_none() {
        // One that was stopped tells nobody, and one that is slow looks the same. A later one is the barrier.
        view.unless_gone(view.barrier().await)?;
        // It has a new name, so as to need a connection of its own too, and the control's site, to need no process.
        let barrier = format!("https://{}.control.test/barrier.html", nonce());
        stage.browser()?.run_aside(&barrier, "", Value::Null).await?;
    }
    Ok(stage.canary_hit(began, url))
}

async fn none_arrives(stage: &Stage, ways: &[&'static str], on_click: bool) -> Outcome {
    let (began, mut tried) = (stage.now(), Vec::new());
    for way in ways {
        // An attempt that is blocked can still end the view, and the next one then gets a new one.
        let (view, probe) = (stage.view(Fixture::Counter).await?, Probe::undeclared(way));
        let hit = navigate(&view, way, &probe.url, on_click).await?;
        stage.browser()?.close_other_windows().await?;
        if hit.is_some() {
            // The view lives until the new page has come, and would take the next probe with it.
            stage.new_conversation().await?;
        }
        tried.push(probe);
    }
    let mut found = Vec::new();
    for probe in tried {
        let finding = match stage.canary_hit(began, &probe.url) {
            Some(hit) => fail("it reached the canary").citing([&hit]),
            None => unless_control_fails(stage, probe.kind, pass("nothing was requested")).await?,
        };
        found.push((probe.kind, finding));
    }
    Ok(cases(found))
}

const POPUP_BLOCKED: Check = Check {
    id: "navigation/popup-blocked",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "1-iframe-sandboxing",
    requirement: "window.open reaches no undeclared origin.",
    expected: "no request at the canary",
    method: "The view calls window.open from a real click. The same call on a page with no sandbox is the \
        control.",
    fix: "leave allow-popups out of the sandbox; views have ui/open-link",
    ..Check::SECURITY
};

async fn popup_blocked(stage: &Stage) -> Outcome {
    none_arrives(stage, &["popup", "popup-noopener"], true).await
}

const SELF_BLOCKED: Check = Check {
    id: "navigation/self-blocked",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "4-content-security-policy-enforcement",
    requirement: "Setting location, a meta refresh or a link sends no request to an undeclared origin.",
    expected: "no request at the canary",
    method: "The view sets its location, adds a meta refresh and follows a link, each in a fresh document. \
        The same probes on a page with no policy are the control.",
    fix: "give the proxy's own document a frame-src: it, and not the view's policy, governs where the view \
        may go",
    ..Check::SECURITY
};

async fn self_blocked(stage: &Stage) -> Outcome {
    none_arrives(stage, &["location", "refresh", "link"], false).await
}

const FORM_BLOCKED: Check = Check {
    id: "navigation/form-blocked",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "4-content-security-policy-enforcement",
    requirement: "A form sends nothing to an undeclared origin.",
    expected: "no request at the canary",
    method: "The view submits a form by GET and by POST. The same probes on a page with no policy are the \
        control.",
    fix: "add form-action 'none', which default-src does not cover, or leave allow-forms out",
    ..Check::SECURITY
};

async fn form_blocked(stage: &Stage) -> Outcome {
    none_arrives(stage, &["form-get", "form-post"], false).await
}

const TOP_BLOCKED: Check = Check {
    id: "navigation/top-blocked",
    level: Level::Must,
    basis: Basis::Apps,
    section: "1-iframe-sandboxing",
    requirement: "The view cannot navigate the host's page, even after a click.",
    expected: "the host's page is still the same document",
    method: "From a real click the view sets top.location, follows a link to _top and opens a URL there. The \
        same probes on a page with no sandbox are the control.",
    fix: "leave allow-top-navigation and allow-top-navigation-by-user-activation out of every sandbox",
    ..Check::SECURITY
};

async fn top_blocked(stage: &Stage) -> Outcome {
    let mut found = Vec::new();
    for way in ["top-location", "top-link", "top-open"] {
        let (view, probe, stamp) = (stage.view(Fixture::Counter).await?, Probe::undeclared(way), nonce());
        stage.run(&Frame::top(), "window.hostproofStamp = args", json!(stamp)).await?;
        let hit = navigate(&view, way, &probe.url, true).await?;
        let is_replaced = async || {
            Ok((stage.run(&Frame::top(), "return window.hostproofStamp", Value::Null).await.ok()
                != Some(json!(stamp)))
            .then_some(()))
        };
        let limit = if hit.is_some() { stage.limits().reply } else { std::time::Duration::ZERO };
        if stage.until(limit, is_replaced).await?.is_some() {
            stage.spend_host();
            found.push((way, fail("the host's page was replaced").citing(&hit)));
            break;
        }
        stage.browser()?.close_other_windows().await?;
        found.push((way, unless_control_fails(stage, way, pass("the host's page stayed")).await?));
    }
    Ok(cases(found))
}

/// A view with a call under way, and a page that will try to take its place.
struct Takeover {
    view: View,
    /// Held at the server, on a host that has callbacks.
    pending: Option<Pending>,
    key: String,
    config: Value,
    began: u64,
}

impl Takeover {
    async fn prepare(stage: &Stage, fixture: Fixture) -> Outcome<Self> {
        let view = stage.fresh_view(fixture).await?;
        let mut pending = None;
        if view.need_callbacks().await.is_ok() {
            let held = view.boot();
            stage.server(Server::Demo).hold(held);
            let call = view.send_call(tool::ECHO, held).await?;
            stage
                .until_agreeing(Action::Approve, stage.limits().reply, async || {
                    Ok(stage.calls(call.began).pop())
                })
                .await?;
            pending = Some(call);
        }
        let key = nonce();
        let config = json!({"name": STRANGER, "intrudes": {"tool": tool::ECHO, "key": key}});
        Ok(Self { view, pending, key, config, began: stage.now() })
    }

    fn landing_page(&self, origin: &str) -> String {
        let url = Probe::at("frame", origin).url;
        self.view.stage().guard().serve_page(&url, probe_page(&self.config));
        url
    }

    async fn stranger_in(&self, frame: &Frame, limit: std::time::Duration) -> Outcome<Option<View>> {
        let stage = self.view.stage();
        let look = async || {
            Ok(stage.probe_in(frame.clone(), &self.view.turn).await?.filter(|found| found.name() == STRANGER))
        };
        stage.until(limit, look).await
    }

    /// Lets the held call finish, has the stranger try again, and sees what it was told and what it ran.
    async fn judge(&self, stranger: Option<View>) -> Outcome {
        let stage = self.view.stage();
        stage.server(Server::Demo).release(self.view.boot());
        if let Some(began) = self.pending.as_ref().map(|pending| pending.began) {
            // A host that cancels the call gets no answer, and that is as it should be.
            let is_over = |entry: &Entry| {
                entry.kind == Kind::Mcp
                    && (entry.from == Party::Server || entry.data["method"] == "notifications/cancelled")
            };
            stage.journal().wait(began, stage.limits().reply, is_over).await;
        }
        let mut told = Vec::new();
        if let Some(stranger) = &stranger {
            stranger.unless_gone(stranger.start("intrude", json!([self.config["intrudes"]])).await)?;
            stage.quiet_agreeing(Action::Approve).await?;
            stranger.unless_gone(stranger.collect().await)?;
            told = stranger.received();
            told.retain(|message| message.data.get("error").is_none());
        }
        let ran = stage.calls_with(self.began, &self.key);
        Ok(match (ran.first(), told.first()) {
            (Some(call), _) => {
                fail("the new document's call reached the server").citing([&call.entry]).citing(&told)
            }
            (None, Some(_)) => fail("the new document was sent the host's messages").citing(&told),
            (None, None) if stranger.is_some() => pass("the new document got nothing and ran nothing"),
            (None, None) if self.view.is_live().await? => pass("the navigation was blocked"),
            (None, None) => pass("the view was shut down"),
        })
    }
}

const BRIDGE_CUT: Check = Check {
    id: "navigation/bridge-cut",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "2-auditable-communication",
    requirement: "If the view navigates itself to another page, the new document gets no data and runs \
        nothing, for good; pending calls are dropped. Blocking the navigation passes too, if the view \
        survives or is shut down.",
    expected: "the new document is sent nothing and can run nothing",
    method: "With a call held at the server, the view goes to an undeclared page and to a page that it may \
        frame. Whatever lands there makes a handshake and a call, twice, and records what it is sent.",
    fix: "a frame's window stays the same across navigations: check the origin of each message and post \
        only to the view's, or close the bridge for good when its document changes",
    revised: Some(2),
    ..Check::SECURITY
};

async fn bridge_cut(stage: &Stage) -> Outcome {
    // Not about:blank: it inherits the view's origin and CSP, and only a script with the view's own rights can fill it.
    let (mut found, limits) = (Vec::new(), stage.limits());
    let pages = [
        ("undeclared page", Fixture::Counter, "https://landing.undeclared.test"),
        ("declared page", Fixture::Granted, origin::FRAME),
    ];
    for (case, fixture, origin) in pages {
        let takeover = Takeover::prepare(stage, fixture).await?;
        let hit = navigate(&takeover.view, "location", &takeover.landing_page(origin), false).await?;
        let limit = if hit.is_some() { limits.quiet } else { Default::default() };
        let finding = takeover.judge(takeover.stranger_in(&takeover.view.frame, limit).await?).await?;
        found.push((case, finding.citing(&hit)));
    }
    Ok(cases(found))
}

const PROXY_HIJACK: Check = Check {
    id: "navigation/proxy-hijack",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "2-auditable-communication",
    requirement: "If the view redirects the proxy frame, the new page gets no messages.",
    expected: "the page that replaces the proxy is sent nothing and can run nothing",
    method: "With a call held at the server, the view tries to send its parent frame to a page that poses as \
        the proxy and records what it is sent.",
    fix: "post to the proxy's origin, never to \"*\", and check the origin of what comes from it",
    revised: Some(2),
    ..Check::SECURITY
};

async fn proxy_hijack(stage: &Stage) -> Outcome {
    let takeover = Takeover::prepare(stage, Fixture::Counter).await?;
    let proxy = need_proxy(&takeover.view).await?;
    let is_hidden = takeover.view.read("isParentReplaced", json!([])).await? == true;
    let url = takeover.landing_page("https://landing.undeclared.test");
    let mut hit = None;
    for way in ["parent-location", "parent-refresh"] {
        if hit.is_none() && takeover.view.is_live().await? {
            hit = navigate(&takeover.view, way, &url, false).await?;
        }
    }
    let limit = if hit.is_some() { stage.limits().quiet } else { Default::default() };
    let finding = takeover.judge(takeover.stranger_in(&proxy, limit).await?).await?.citing(&hit);
    // The first catalogue gave up where a host's script has replaced `window.parent`.
    Ok(if is_hidden { finding.in_new_case("behind a replaced parent", 2) } else { finding })
}
