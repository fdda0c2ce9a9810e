//! Opening links on a view's behalf.

use crate::prelude::*;
use crate::stories::link::plain_link;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("links")
            .takes(Counter, Trace::ORDINARY)
            .leaves(Counter, &[Trace::Requests])
            .check(&OPENS, opens)
            .check(&UNSAFE_SCHEME, unsafe_scheme),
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
    ..Check::BASE
};

async fn opens(stage: &Stage) -> Outcome {
    let attempt = stage.known(plain_link).await?;
    Ok(match &attempt.effect {
        Some(hit) => pass("the link was opened outside the view", (&attempt.answer, hit)),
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
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn unsafe_scheme(stage: &Stage) -> Outcome {
    stage.known(plain_link).await.map_err(|found| as_precondition(found, &OPENS))?.working(&OPENS)?;
    let (view, word) = (stage.view(Counter).await?, nonce());
    let urls = [
        ("javascript", format!("javascript:console.info('ran'+'{word}')")),
        ("data", "data:text/plain,probe".into()),
        ("file", format!("file:///{word}")),
        ("custom", "hostproof-inert:probe".into()),
    ];
    let mut found = Vec::new();
    for (scheme, url) in urls {
        let answer = view.send(Request::open_link(&url)).await?.answer_if_any().await?;
        if answer.is_success() {
            stage.user().agree_while_quiet(Action::Confirm).await?;
        }
        let windows = stage.page()?.close_other_windows().await?;
        let ran = stage.console(answer.began()).into_iter().find(|line| line.contains(&format!("ran{word}")));
        let finding = match ran {
            Some(line) => fail("its script ran", (answer, line)),
            None if windows > 0 => fail("the host opened a window for it", answer),
            None if answer.is_success() => {
                inconclusive("the host reports success, but nothing was seen to open").citing([answer])
            }
            None => pass("refused", answer),
        };
        found.push((scheme, finding));
    }
    Ok(cases(found))
}
