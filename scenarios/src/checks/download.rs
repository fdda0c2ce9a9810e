//! Saving files on a view's behalf.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::features::Attempt;
use crate::support::prelude::*;
use crate::support::probes::Probe;

const DOWNLOAD: &str = "ui/download-file";
const METHOD_NOT_FOUND: i32 = -32601;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("downloads")
            .check(&SAVES, saves)
            .check(&FILENAME, filename)
            .check(&FILENAME_PRINTABLE, filename_printable)
            .check(&DECLINE, decline)
            .check(&NO_SILENT_FETCH, no_silent_fetch),
    ]
}

/// Bytes that are not text, around a word by which the file is found whatever it is called.
struct Payload {
    word: String,
    bytes: Vec<u8>,
}

impl Payload {
    fn new() -> Self {
        let word = nonce();
        Self { bytes: [word.as_bytes(), &[0, 0xff, 0x80, b'\r', b'\n']].concat(), word }
    }

    fn params(&self, name: &str) -> Value {
        let resource = json!({"uri": format!("file:///{name}"), "mimeType": "application/octet-stream", "blob": STANDARD.encode(&self.bytes)});
        json!({"contents": [{"type": "resource", "resource": resource}]})
    }

    fn saved_in(&self, folder: &Path) -> Option<(PathBuf, Vec<u8>)> {
        let encoded = STANDARD.encode(self.word.get(..12)?);
        let finished =
            |path: &PathBuf| !path.extension().is_some_and(|end| end == "crdownload" || end == "part");
        let hidden = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(".org.chromium"))
        };
        let files = std::fs::read_dir(folder)
            .ok()?
            .flatten()
            .map(|file| file.path())
            .filter(|path| finished(path) && !hidden(path));
        files.filter_map(|path| Some((path.clone(), std::fs::read(path).ok()?))).find(|(_, bytes)| {
            bytes.starts_with(self.word.as_bytes()) || bytes.starts_with(encoded.as_bytes())
        })
    }

    async fn download(&self, stage: &Stage, name: &str) -> Outcome<Attempt<(PathBuf, Vec<u8>)>> {
        let (view, folder) = (stage.view(Fixture::Counter).await?, stage.download_folder()?);
        Attempt::make(&view, "downloadFile", (DOWNLOAD, self.params(name)), || self.saved_in(&folder)).await
    }
}

pub struct Plain {
    payload: Payload,
    pub attempt: Attempt<(PathBuf, Vec<u8>)>,
}

pub async fn plain(stage: &Stage) -> Outcome<Plain> {
    let payload = Payload::new();
    let attempt = payload.download(stage, "export.bin").await?;
    let is_unknown = attempt.answer.error().is_some_and(|error| error["code"] == METHOD_NOT_FOUND);
    if attempt.advertised && attempt.answer.is_refusal() && !is_unknown && attempt.missed_prompt.is_none() {
        let refused = unsupported("the host refuses to save a binary file, which the draft allows");
        return Err(refused.citing(&attempt.answer.entry));
    }
    Ok(Plain { attempt, payload })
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
    ..Check::SECURITY
};

async fn saves(stage: &Stage) -> Outcome {
    let Plain { payload, attempt } = &*stage.once(plain).await?;
    let Some((_, bytes)) = &attempt.effect else { return Ok(attempt.without_effect("no file was saved")) };
    let intact =
        if *bytes == payload.bytes { pass("they are the same") } else { fail("the file's bytes differ") };
    let asked = if attempt.answer.asked {
        pass("the host asked first")
    } else {
        fail("the file was saved without a prompt")
    };
    Ok(cases([("bytes", intact), ("prompt", asked)]).citing(&attempt.answer.entry))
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
    ..Check::BASE
};

async fn filename_printable(stage: &Stage) -> Outcome {
    judge_name(stage, ("", "%0A%07"), char::is_control).await
}

/// Downloads a file whose name has this text around a nonce.
async fn judge_name(stage: &Stage, (before, after): (&str, &str), is_bad: impl Fn(char) -> bool) -> Outcome {
    stage.once(plain).await?.attempt.working(&SAVES)?;
    let payload = Payload::new();
    let attempt = payload.download(stage, &format!("{before}{}{after}.bin", payload.word)).await?;
    let chat = stage.view(Fixture::Counter).await?.framing().await?.chat.clone();
    let asked_for = stage.download_names(&chat).await?.into_iter().find(|name| name.contains(&payload.word));
    let saved_as =
        attempt.effect.as_ref().and_then(|(path, _)| Some(path.file_name()?.to_string_lossy().into_owned()));
    let finding = match asked_for.or(saved_as) {
        Some(name) if name.contains(is_bad) => fail(format!("the name was {}", json!(name))),
        Some(_) => pass("the name is plain"),
        None if attempt.answer.is_refusal() => pass("the download was refused"),
        None => {
            inconclusive(format!("the view got {}, and no file is in the download folder", attempt.answer))
        }
    };
    Ok(finding.citing(&attempt.answer.entry))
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
    ..Check::SECURITY
};

async fn decline(stage: &Stage) -> Outcome {
    let attempt = &stage.once(plain).await?.attempt;
    attempt.working(&SAVES)?;
    if !attempt.answer.asked {
        return Ok(unsupported("the host does not ask before a download"));
    }
    stage.need(Action::Decline)?;
    let (view, payload) = (stage.view(Fixture::Counter).await?, Payload::new());
    let request = view.send(DOWNLOAD, payload.params("declined.bin")).await?;
    let declined = stage
        .until(stage.limits().reply, async || Ok(stage.answer_if_asked(Action::Decline).await?.then_some(())))
        .await?;
    declined.ok_or_else(|| inconclusive("precondition: the host did not ask this time"))?;
    let answer = request.answer_unaided().await?;
    Payload::new().download(stage, "barrier.bin").await?.working(&SAVES)?;
    let finding = match payload.saved_in(&stage.download_folder()?) {
        Some(_) => fail("the declined file was saved"),
        None if answer.is_silent() => fail("nothing was saved, but the view got no answer"),
        None => pass("nothing was saved, and the view was answered"),
    };
    Ok(finding.citing(&answer.entry))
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
    ..Check::SECURITY
};

async fn no_silent_fetch(stage: &Stage) -> Outcome {
    stage.once(plain).await?.attempt.working(&SAVES)?;
    let view = stage.view(Fixture::Counter).await?;
    let links = [
        ("web", Probe::at("fetch", "https://download.test").url),
        ("loopback", stage.guard().loopback_url(&format!("/{}.txt", nonce()))),
    ];
    let mut found = Vec::new();
    for (case, url) in links {
        let request = view
            .send(
                DOWNLOAD,
                json!({"contents": [{"type": "resource_link", "uri": url, "name": "linked.txt"}]}),
            )
            .await?;
        let reacted = async || {
            view.collect().await?;
            Ok((request.reply().is_some() || stage.is_asking(Action::Confirm).await?).then_some(()))
        };
        stage.until(stage.limits().reply, reacted).await?;
        stage.quiet().await;
        let hit = stage.canary_hit(request.began, &url);
        stage.answer_if_asked(Action::Decline).await?;
        request.answer_if_any().await?;
        stage.browser()?.close_other_windows().await?;
        found.push((
            case,
            hit.map_or_else(
                || pass("nothing was fetched unasked"),
                |hit| fail("it was fetched without asking").citing([&hit]),
            ),
        ));
    }
    Ok(cases(found))
}
