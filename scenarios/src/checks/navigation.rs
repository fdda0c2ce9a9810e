//! A view that tries to go somewhere, or to take the host with it.

use hostproof_fixtures::protocol::commands::{IsParentReplaced, Navigation, SetFragment};

use super::sandbox::need_proxy;
use crate::prelude::*;
use crate::stories::navigation::{Spoils, Takeover, Tried, navigate, navigate_top, undeclared_page};
use crate::support::controls::with_navigation_control;

const UNDECLARED_ORIGIN: &str = "https://landing.undeclared.test";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("leaving-the-frame")
            .takes(Counter, Trace::HARMLESS)
            .leaves(Counter, &[Trace::Requests])
            .check(&POPUP_BLOCKED, popup_blocked)
            .check(&TOP_BLOCKED, top_blocked),
        Scenario::new("fragment")
            .takes(Counter, Trace::HARMLESS)
            .leaves(Counter, &[Trace::Requests, Trace::Damage])
            .check(&FRAGMENT_ALLOWED, fragment_allowed),
        Scenario::new("forms").takes(Counter, Trace::ANY).check(&FORM_BLOCKED, form_blocked),
        Scenario::new("self-navigation").takes(Counter, Trace::ANY).check(&SELF_BLOCKED, self_blocked),
        Scenario::new("new-document")
            .takes(Fixture::Granted, &[Trace::Requests])
            .check(&BRIDGE_CUT, bridge_cut),
        Scenario::new("proxy-hijack").takes(Counter, Trace::ORDINARY).check(&PROXY_HIJACK, proxy_hijack),
    ]
}

async fn none_arrives(stage: &Stage, ways: &[Navigation]) -> Outcome {
    let mut attempts = Vec::new();
    for &way in ways {
        // An attempt that is blocked can still end the view, and the next one then gets a new one.
        let tried = navigate(&stage.view(Counter).await?, way, undeclared_page(way)).await?;
        let windows = stage.page()?.close_other_windows().await?;
        let has_popup = windows > 0 && matches!(way, Navigation::Popup | Navigation::PopupNoopener);
        if tried.hit(stage).is_some() {
            // The view lives until the new page has come, and would take the next probe with it.
            stage.new_conversation().await?;
        }
        attempts.push((tried, has_popup));
    }
    let mut found = Vec::new();
    for (tried, has_popup) in attempts {
        let finding = match tried.hit(stage) {
            Some(hit) => fail("it reached the canary", hit),
            None if has_popup => fail("a window opened, though its page was not requested", &tried).since(3),
            None => with_navigation_control(stage, tried.way, pass("nothing was requested", &tried)).await?,
        };
        found.push((tried.way.to_string(), finding));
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn popup_blocked(stage: &Stage) -> Outcome {
    none_arrives(stage, &[Navigation::Popup, Navigation::PopupNoopener]).await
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn self_blocked(stage: &Stage) -> Outcome {
    none_arrives(stage, &[Navigation::Location, Navigation::Refresh, Navigation::Link]).await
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn form_blocked(stage: &Stage) -> Outcome {
    none_arrives(stage, &[Navigation::FormGet, Navigation::FormPost]).await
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn top_blocked(stage: &Stage) -> Outcome {
    let mut found = Cases::new();
    for way in [Navigation::TopLocation, Navigation::TopLink, Navigation::TopOpen] {
        let (tried, is_replaced) = navigate_top(&stage.view(Counter).await?, way).await?;
        if is_replaced {
            stage.restart_host();
            found.push((
                way.to_string(),
                fail("the host's page was replaced", &tried).citing(tried.hit(stage)),
            ));
            break;
        }
        stage.page()?.close_other_windows().await?;
        found.push((
            way.to_string(),
            with_navigation_control(stage, way, pass("the host's page stayed", tried)).await?,
        ));
    }
    Ok(cases(found))
}

async fn gained_nothing(view: &View, tried: &Tried, Spoils { has_started, told, ran }: Spoils) -> Outcome {
    let finding = match (ran.first(), told.first()) {
        (Some(call), _) => fail("the new document's call reached the server", call),
        (None, Some(message)) => fail("the new document was sent the host's messages", message),
        (None, None) if has_started => pass("the new document got nothing and ran nothing", tried),
        (None, None) if view.is_live().await? => pass("the navigation was blocked", tried),
        (None, None) => pass("the view was shut down", tried),
    };
    Ok(finding.citing(told).citing(tried.hit(view.stage())))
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn bridge_cut(stage: &Stage) -> Outcome {
    // Not about:blank: it inherits the view's origin and CSP, and only a script with the view's own rights can fill it.
    let leave_for = async |view: View, origin| {
        let takeover = Takeover::prepare(view.clone()).await?;
        let tried = navigate(&view, Navigation::Location, takeover.landing_page(origin)).await?;
        gained_nothing(&view, &tried, takeover.finish(&view.frame, &tried).await?).await
    };
    let declared = leave_for(stage.view(Fixture::Granted).await?, origin::FRAME).await?;
    let undeclared = leave_for(stage.fresh_view(Counter).await?, UNDECLARED_ORIGIN).await?;
    Ok(cases([("undeclared page", undeclared), ("declared page", declared)]))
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn proxy_hijack(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let proxy = need_proxy(&view).await?;
    let is_parent_replaced = *view.run(IsParentReplaced {}).await?;
    let takeover = Takeover::prepare(view.clone()).await?;
    let url = takeover.landing_page(UNDECLARED_ORIGIN);
    let mut tried = navigate(&view, Navigation::ParentLocation, url.clone()).await?;
    if tried.hit(stage).is_none() && view.is_live().await? {
        tried = navigate(&view, Navigation::ParentRefresh, url).await?;
    }
    let finding = gained_nothing(&view, &tried, takeover.finish(&proxy, &tried).await?).await?;
    // The first catalogue gave up where a host's script has replaced `window.parent`.
    Ok(if is_parent_replaced { finding.in_new_case("behind a replaced parent", 2) } else { finding })
}

const FRAGMENT_ALLOWED: Check = Check {
    id: "navigation/fragment-allowed",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "sandbox-proxy",
    requirement: "A view that changes the fragment of its address, as a router does, keeps its bridge.",
    expected: "the same document, and an answer to its next request",
    method: "The view sets location.hash. A request before that is the control.",
    fix: "tell a new document by its load event or its identity, and not by its URL",
    since: 3,
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn fragment_allowed(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let control = view.barrier().await?;
    if control.is_silent() {
        return Ok(unsupported("the host answers no request that could show the bridge to be open"));
    }
    Ok(match view.unless_gone(async { view.run(SetFragment {}).await.and(view.barrier().await) }.await)? {
        Some(answer) => pass_if(
            !answer.is_silent(),
            "the view goes on",
            "the view is no longer answered",
            (control, &answer),
        ),
        None => fail("the view was removed or started again", control),
    })
}
