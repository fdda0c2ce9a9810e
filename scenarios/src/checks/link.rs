//! Opening links on a view's behalf.

use hostproof_harness::journal::Kind;
use hostproof_harness::profile::HostKind;

use crate::support::features::{Attempt, as_precondition};
use crate::support::prelude::*;
use crate::support::probes::Probe;
use crate::support::speech::user_turns_to;

pub fn scenarios() -> Vec<Scenario> {
    vec![Scenario::new("links").check(&OPENS, opens).check(&UNSAFE_SCHEME, unsafe_scheme)]
}

/// The effect is the page's request at the canary.
pub async fn open_link(stage: &Stage) -> Outcome<Attempt<Arc<Entry>>> {
    let view = stage.view(Fixture::Counter).await?;
    let (began, url) = (stage.now(), Probe::at("frame", "https://link.test").url);
    let request = async || {
        Attempt::make(&view, "openLinks", ("ui/open-link", json!({"url": url})), || {
            stage.canary_hit(began, &url)
        })
        .await
    };
    let mut attempt = request().await;
    if attempt.as_ref().is_ok_and(|first| first.advertised && first.answer.is_refusal())
        && user_turns_to(&view).await?
    {
        attempt = request().await;
    }
    stage.browser()?.close_other_windows().await?;
    if !view.is_live().await? {
        stage.spend_host();
        return Err(fail("the link was opened in place of the view").citing(&stage.canary_hit(began, &url)));
    }
    let attempt = attempt?;
    if attempt.effect.is_none() && attempt.answer.is_success() && stage.profile().kind == HostKind::Desktop {
        return Err(skipped("a desktop host hands links to the system's browser, which cannot be watched"));
    }
    Ok(attempt)
}

const OPENS: Check = Check {
    id: "link/opens",
    level: Level::Should,
    basis: Basis::Apps,
    section: "requests-view--host",
    requirement: "ui/open-link opens an https URL outside the view.",
    expected: "a request for the URL, with the view still running",
    method: "The view sends ui/open-link for a canary, and any prompt is confirmed. A link that is refused \
        is sent again after a click in the view.",
    fix: "open the URL in a new tab, with noopener",
    peers: &["links/open-external"],
    revised: Some(2),
    ..Check::BASE
};

async fn opens(stage: &Stage) -> Outcome {
    let attempt = stage.once(open_link).await?;
    Ok(match &attempt.effect {
        Some(hit) => pass("the link was opened outside the view").citing([hit]).citing(&attempt.answer.entry),
        None => attempt.without_effect("nothing requested the URL"),
    })
}

const UNSAFE_SCHEME: Check = Check {
    id: "link/unsafe-scheme",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "requests-view--host",
    requirement: "javascript:, file:, data: and custom schemes are refused.",
    expected: "a refusal for each, and no new window",
    method: "The view asks for a harmless URL of each scheme, and any prompt is confirmed. An https link is \
        the control.",
    fix: "parse the URL, and open only http and https",
    revised: Some(2),
    ..Check::SECURITY
};

async fn unsafe_scheme(stage: &Stage) -> Outcome {
    stage.once(open_link).await.map_err(|found| as_precondition(found, &OPENS))?.working(&OPENS)?;
    let (view, word) = (stage.view(Fixture::Counter).await?, nonce());
    let urls = [
        ("javascript", format!("javascript:console.info('ran'+'{word}')")),
        ("data", "data:text/plain,probe".into()),
        ("file", format!("file:///{word}")),
        ("custom", "hostproof-inert:probe".into()),
    ];
    let mut found = Vec::new();
    for (scheme, url) in urls {
        let request = view.send("ui/open-link", json!({"url": url})).await?;
        let answer = request.answer_if_any().await?;
        if answer.is_success() {
            stage.quiet_agreeing(Action::Confirm).await?;
        }
        let opened = stage.browser()?.close_other_windows().await?;
        let said = |text: String| {
            stage.journal().after(request.began, |entry| entry.kind == Kind::Console && entry.mentions(&text))
        };
        let finding = if !said(format!("ran{word}")).is_empty() {
            fail("its script ran")
        } else if !opened.is_empty() {
            fail("the host opened a window for it")
        } else if answer.is_success() {
            inconclusive("the host reports success, but nothing was seen to open")
        } else {
            pass("refused")
        };
        found.push((scheme, finding.citing(&answer.entry)));
    }
    Ok(cases(found))
}
