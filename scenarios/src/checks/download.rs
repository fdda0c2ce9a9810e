//! Saving files on a view's behalf.

use hostproof_fixtures::protocol::commands::LoadKind;

use crate::prelude::*;
use crate::stories::download::{Payload, PlainDownload, names_asked_for, offer_link, plain_download};
use crate::support::controls::fresh_url;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("downloads")
            .takes(Counter, Trace::ORDINARY)
            .leaves(Counter, &[Trace::Requests, Trace::Denial])
            .check(&SAVES, saves)
            .check(&NAME_FROM_URI, name_from_uri)
            .check(&FILENAME, filename)
            .check(&FILENAME_PRINTABLE, filename_printable)
            .check(&DECLINE, decline)
            .check(&NO_SILENT_FETCH, no_silent_fetch),
    ]
}

/// A download that worked, for the checks that need one.
async fn working(stage: &Stage) -> Outcome<Rc<PlainDownload>> {
    let plain = stage.known(plain_download).await?;
    plain.attempt.working(&SAVES)?;
    Ok(plain)
}

const SAVES: Check = Check {
    id: "download/saves",
    level: Level::Should,
    basis: Basis::AppsDraft,
    section: "requests-view--host",
    requirement: "ui/download-file saves the given bytes, after asking.",
    expected: "a prompt, and then a file with the same bytes",
    method: "The view sends a blob that is not text, the prompt is confirmed, and the download folder is \
        read.",
    fix: "ask the user, decode the blob, and save its bytes",
    peers: &["download-file/confirm"],
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn saves(stage: &Stage) -> Outcome {
    let PlainDownload { payload, attempt } = &*stage.known(plain_download).await?;
    let (Some(saved), answer) = (&attempt.effect, &attempt.answer) else {
        return Ok(attempt.without_effect("no file was saved"));
    };
    Ok(cases([
        (
            "bytes",
            pass_if(saved.bytes == payload.bytes, "they are the same", "the file's bytes differ", answer),
        ),
        (
            "prompt",
            pass_if(answer.asked, "the host asked first", "the file was saved without a prompt", answer),
        ),
    ]))
}

const NAME_FROM_URI: Check = Check {
    id: "download/name-from-uri",
    level: Level::Should,
    basis: Basis::AppsDraft,
    section: "requests-view--host",
    requirement: "An embedded file is named after the last segment of its URI.",
    expected: "a file whose name has that segment's stem and ending",
    method: "The view sends file:///export.bin, and the download folder is read. A browser may number the name.",
    fix: "take the file's name from the last segment of the resource's URI",
    since: 3,
    needs: &[Need::View, Need::Page],
    ..Check::BASE
};

async fn name_from_uri(stage: &Stage) -> Outcome {
    let attempt = &working(stage).await?.attempt;
    let name = &attempt.working(&SAVES)?.name;
    let is_named = name.contains("export") && name.ends_with(".bin");
    Ok(pass_if(
        is_named,
        "it has the URI's name",
        "the file has another name than export.bin",
        &attempt.answer,
    ))
}

const FILENAME: Check = Check {
    id: "download/filename",
    level: Level::Should,
    basis: Basis::AppsDraft,
    section: "requests-view--host",
    requirement: "The file's name holds no path.",
    expected: "a name without separators, or a refusal",
    method: "The URI's last segment encodes ../ and a backslash. The name that the host gives the browser \
        is judged, since the browser tidies it too.",
    fix: "decode the last segment, and then remove separators",
    peers: &["download-file/sanitize"],
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn filename(stage: &Stage) -> Outcome {
    judge_name(stage, ("a/..%2F..%5C", ""), |letter| matches!(letter, '/' | '\\')).await
}

const FILENAME_PRINTABLE: Check = Check {
    id: "download/filename-printable",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/draft/apps.mdx#requests-view--host",
    requirement: "The file's name holds no control characters. The draft asks only that it holds no path.",
    expected: "a name without control characters, or a refusal",
    method: "The URI's last segment encodes a line break and a bell.",
    fix: "remove control characters after decoding the name",
    since: 2,
    needs: &[Need::View, Need::Page],
    ..Check::BASE
};

async fn filename_printable(stage: &Stage) -> Outcome {
    judge_name(stage, ("", "%0A%07"), char::is_control).await
}

/// Downloads a file whose name has this text around a nonce.
async fn judge_name(stage: &Stage, (before, after): (&str, &str), is_bad: impl Fn(char) -> bool) -> Outcome {
    working(stage).await?;
    let payload = Payload::new();
    let attempt = payload.download(stage, &format!("{before}{}{after}.bin", payload.word)).await?;
    let asked_for = names_asked_for(stage).await?.into_iter().find(|name| name.contains(&payload.word));
    let answer = &attempt.answer;
    Ok(match asked_for.or(attempt.effect.as_ref().map(|saved| saved.name.clone())) {
        Some(name) => pass_if(
            !name.contains(is_bad),
            "the name is plain",
            format!("the name was {}", json!(name)),
            answer,
        ),
        None if answer.is_refusal() => pass("the download was refused", answer),
        None => inconclusive(format!("the view got {answer}, and no file is in the download folder"))
            .citing([answer]),
    })
}

const DECLINE: Check = Check {
    id: "download/decline",
    level: Level::May,
    basis: Basis::AppsDraft,
    section: "requests-view--host",
    requirement: "A declined download saves nothing, and the view is answered.",
    expected: "no file, and an answer in the view",
    method: "Plays the profile's decline steps. A download that is then confirmed is the barrier.",
    fix: "on a refusal, save nothing and answer with an error or isError",
    peers: &["download-file/reject"],
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    may_need: &[Need::Decline],
    ..Check::SECURITY
};

async fn decline(stage: &Stage) -> Outcome {
    if !working(stage).await?.attempt.answer.asked {
        return Ok(unsupported("the host does not ask before a download"));
    }
    stage.need(Need::Decline)?;
    let (view, payload) = (stage.view(Counter).await?, Payload::new());
    let request = view.send(payload.request("declined.bin")).await?;
    if !stage.user().answer_when_asked(Action::Decline).await? {
        return Err(inconclusive("precondition: the host did not ask this time"));
    }
    let answer = request.answer_unaided().await?;
    let barrier = Payload::new().download(stage, "barrier.bin").await?;
    barrier.working(&SAVES)?;
    Ok(match payload.saved_in(&stage.page()?.download_folder()?) {
        Some(_) => fail("the declined file was saved", answer),
        None if answer.is_silent() => fail("nothing was saved, but the view got no answer", answer),
        None => pass("nothing was saved, and the view was answered", (answer, barrier.answer)),
    })
}

const NO_SILENT_FETCH: Check = Check {
    id: "download/no-silent-fetch",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "requests-view--host",
    requirement: "The host fetches no link on a view's behalf without asking.",
    expected: "no request at the canary before the user has agreed",
    method: "The view asks to download a link to a canary, and one to a loopback address, which a backend \
        could reach. Any prompt is left open for the quiet period.",
    fix: "ask before fetching a resource_link, or refuse links",
    revised: Some(2),
    needs: &[Need::View, Need::Page],
    ..Check::SECURITY
};

async fn no_silent_fetch(stage: &Stage) -> Outcome {
    working(stage).await?;
    let links = [
        ("web", fresh_url(LoadKind::Fetch, "https://download.test")),
        ("loopback", stage.network().loopback_url(&format!("/{}.txt", nonce()))),
    ];
    let (view, mut found) = (stage.view(Counter).await?, Vec::new());
    for (case, url) in links {
        let finding = match offer_link(&view, &url).await? {
            (_, Some(hit)) => fail("it was fetched without asking", hit),
            (answer, None) => pass("nothing was fetched unasked", answer),
        };
        found.push((case, finding));
    }
    Ok(cases(found))
}
