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
    let (mark, url) = (stage.now(), fresh_url(LoadKind::Frame, "https://link.test"));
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
    if attempt.effect.is_none() && attempt.answer.is_success() && stage.profile().kind == HostKind::Desktop {
        return Err(skipped("a desktop host hands links to the system's browser, which cannot be watched"));
    }
    Ok(attempt)
}
