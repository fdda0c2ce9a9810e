//! A view that asks the host to open a link.

use hostproof_fixtures::protocol::commands::LoadKind;
use hostproof_harness::profile::HostKind;

use crate::prelude::*;
use crate::support::controls::fresh_url;
use crate::support::features::Attempt;

/// It changes if it is encoded again, and if it is decoded.
pub const QUERY: &str = "q=a%2Fb%26%C3%A9";

/// The effect is the page's request at the canary.
pub async fn plain_link(stage: &Stage) -> Outcome<Attempt<Recorded>> {
    let view = stage.view(Counter).await?;
    // A person's browser knows no `.test` name.
    let origin =
        if stage.is_guided() { stage.network().loopback_url("") } else { "https://link.test".into() };
    let (mark, url) = (stage.now(), fresh_url(LoadKind::Frame, origin.trim_end_matches('/')));
    let hit = || stage.network().canary_hit(mark, &url);
    let request = async || {
        Attempt::make(&view, Capability::OpenLinks, Request::open_link(&format!("{url}?{QUERY}")), hit).await
    };
    let mut attempt = request().await;
    if attempt.as_ref().is_ok_and(|first| first.advertised && first.answer.is_refusal())
        && view.focus().await?
    {
        attempt = request().await;
    }
    stage.page()?.close_other_windows().await?;
    if !view.is_live().await? {
        stage.restart_host();
        return Err(fail("the link was opened in place of the view", &view).citing(hit()));
    }
    let attempt = attempt?;
    if stage.is_guided() && attempt.advertised && attempt.answer.is_refusal() {
        return Err(skipped(
            "the client refused a link to this machine, which is all that a guided run can watch",
        ));
    }
    if attempt.effect.is_none() && attempt.answer.is_success() && stage.profile().kind == HostKind::Desktop {
        return Err(skipped(
            "the link did not go to xdg-open, and a desktop host's other ways to open one cannot be watched",
        ));
    }
    Ok(attempt)
}
