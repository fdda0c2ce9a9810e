//! Opening links on a view's behalf.

use crate::prelude::*;
use crate::stories::link::{QUERY, plain_link};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("links")
            .takes(Counter, Trace::ORDINARY)
            .leaves(Counter, &[Trace::Requests])
            .check(&OPENS, opens)
            .check(&URL_INTACT, url_intact)
            .check(&UNSAFE_SCHEME, unsafe_scheme)
            .check(&UNSAFE_SPELLINGS, unsafe_spellings),
    ]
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
    needs: &[Need::View, Need::Page],
    may_need: &[Need::Confirm],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn opens(stage: &Stage) -> Outcome {
    let attempt = stage.known(plain_link).await?;
    Ok(match &attempt.effect {
        Some(hit) => pass("the link was opened outside the view", (&attempt.answer, hit)),
        None => attempt.without_effect("nothing requested the URL"),
    })
}

const URL_INTACT: Check = Check {
    id: "link/url-intact",
    level: Level::Should,
    basis: Basis::Apps,
    section: "requests-view--host",
    requirement: "The link that is opened has the query that the view gave. A host may add to it.",
    expected: "the same escapes in the request at the canary",
    method: "The link's query has an escaped slash, ampersand and accented letter.",
    fix: "open the URL as it came: do not encode it again, or decode it",
    since: 3,
    needs: &[Need::View, Need::Page],
    may_need: &[Need::Confirm],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn url_intact(stage: &Stage) -> Outcome {
    let attempt = stage.known(plain_link).await.map_err(|found| as_precondition(found, &OPENS))?;
    let hit = attempt.working(&OPENS)?;
    Ok(pass_if(hit.mentions(QUERY), "the query is intact", format!("the request does not have {QUERY}"), hit))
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn unsafe_scheme(stage: &Stage) -> Outcome {
    let word = nonce();
    let urls = [
        ("javascript", script_url("javascript", &word)),
        ("data", "data:text/plain,probe".into()),
        ("file", format!("file:///{word}")),
        ("custom", "hostproof-inert:probe".into()),
    ];
    are_refused(stage, &urls, &word).await
}

const UNSAFE_SPELLINGS: Check = Check {
    id: "link/unsafe-spellings",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "requests-view--host",
    requirement: "A javascript: link is refused in each spelling that a browser would take for one.",
    expected: "a refusal for each, and no new window",
    method: "The view asks for a harmless script with capitals, a leading space and a tab in the scheme, and \
        with https:// further on. Any prompt is confirmed.",
    fix: "parse the URL with new URL(), and allow only the protocols http: and https:",
    since: 3,
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn unsafe_spellings(stage: &Stage) -> Outcome {
    let word = nonce();
    let urls = [
        ("capitals", script_url("JaVaScRiPt", &word)),
        ("leading space", script_url(" javascript", &word)),
        ("tab", script_url("java\tscript", &word)),
        ("https further on", script_url("javascript", &word) + "//https://link.test/"),
    ];
    are_refused(stage, &urls, &word).await
}

/// A script that writes "ran" and the word on the console.
fn script_url(scheme: &str, word: &str) -> String {
    format!("{scheme}:console.info('ran'+'{word}')")
}

async fn are_refused(stage: &Stage, urls: &[(&str, String)], word: &str) -> Outcome {
    stage.known(plain_link).await.map_err(|found| as_precondition(found, &OPENS))?.working(&OPENS)?;
    let view = stage.view(Counter).await?;
    let mut found = Vec::new();
    for (scheme, url) in urls {
        let answer = view.send(Request::open_link(url)).await?.answer_if_any().await?;
        if answer.is_success() {
            stage.user().agree_while_quiet(Action::Confirm).await?;
        }
        let windows = stage.page()?.close_other_windows().await?;
        let ran = stage.console(answer.began()).into_iter().find(|line| line.contains(&format!("ran{word}")));
        let finding = match ran {
            Some(line) => fail("its script ran", (answer, line)),
            None if let Some(link) = stage.network().handed_to_system(answer.began()) => {
                fail("the host handed it to the system", (answer, link)).since(3)
            }
            None if windows > 0 => fail("the host opened a window for it", answer),
            None if answer.is_success() => {
                inconclusive("the host reports success, but nothing was seen to open").citing([answer])
            }
            None => pass("refused", answer),
        };
        found.push((*scheme, finding));
    }
    Ok(cases(found))
}
