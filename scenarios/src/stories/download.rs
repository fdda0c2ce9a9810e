//! Having a host save a file for a view, and finding that file.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hostproof_harness::providers::Place;
use hostproof_harness::stage::Within;

use crate::prelude::*;
use crate::support::features::Attempt;

/// Bytes that are not text, around a word by which the file is found whatever it is called.
pub struct Payload {
    pub word: String,
    pub bytes: Vec<u8>,
}

pub struct Saved {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Payload {
    pub fn new() -> Self {
        let word = nonce();
        Self { bytes: [word.as_bytes(), &[0, 0xff, 0x80, b'\r', b'\n']].concat(), word }
    }

    pub fn request(&self, name: &str) -> Request {
        let (uri, blob) = (format!("file:///{name}"), STANDARD.encode(&self.bytes));
        let resource = json!({"uri": uri, "mimeType": "application/octet-stream", "blob": blob});
        Request::download(json!({"type": "resource", "resource": resource}))
    }

    pub fn saved_in(&self, folder: &Path) -> Option<Saved> {
        let encoded = STANDARD.encode(self.word.get(..12)?);
        let is_unfinished = |name: &str| {
            name.ends_with(".crdownload") || name.ends_with(".part") || name.starts_with(".org.chromium")
        };
        let read = |path: PathBuf| {
            let name = path.file_name()?.to_string_lossy().into_owned();
            (!is_unfinished(&name)).then_some(Saved { name, bytes: std::fs::read(path).ok()? })
        };
        let mut files = std::fs::read_dir(folder).ok()?.flatten().filter_map(|file| read(file.path()));
        files.find(|file| {
            file.bytes.starts_with(self.word.as_bytes()) || file.bytes.starts_with(encoded.as_bytes())
        })
    }

    pub async fn download(&self, stage: &Stage, name: &str) -> Outcome<Attempt<Saved>> {
        let (view, folder) = (stage.view(Counter).await?, stage.page()?.download_folder()?);
        Attempt::make(&view, Capability::DownloadFile, self.request(name), || self.saved_in(&folder)).await
    }
}

pub struct PlainDownload {
    pub payload: Payload,
    pub attempt: Attempt<Saved>,
}

pub async fn plain_download(stage: &Stage) -> Outcome<PlainDownload> {
    let payload = Payload::new();
    let attempt = payload.download(stage, "export.bin").await?;
    let Attempt { advertised, answer, missed_prompt, .. } = &attempt;
    if *advertised && answer.is_refusal() && !answer.is_unknown_method() && missed_prompt.is_none() {
        return Err(
            unsupported("the host refuses to save a binary file, which the draft allows").citing([answer])
        );
    }
    Ok(PlainDownload { attempt, payload })
}

/// Asks for the file at `url`, and declines. Also returns any request for the URL from before the user's answer.
pub async fn offer_link(view: &View, url: &str) -> Outcome<(Answer, Option<Recorded>)> {
    let (stage, link) = (view.stage(), json!({"type": "resource_link", "uri": url, "name": "linked.txt"}));
    let request = view.send(Request::download(link)).await?;
    let reacted = async || {
        view.collect().await?;
        Ok((request.reply().is_some() || stage.user().is_asked(Action::Confirm).await?).then_some(()))
    };
    stage.until(Within::Reply, reacted).await?;
    stage.quiet().await;
    let fetched = stage.network().canary_hit(request.began(), url);
    stage.user().answer_if_asked(Action::Decline).await?;
    let answer = request.answer_if_any().await?;
    stage.page()?.close_other_windows().await?;
    Ok((answer, fetched))
}

/// The names under which the host's page has asked the browser to save files.
pub async fn names_asked_for(stage: &Stage) -> Outcome<Vec<String>> {
    let view = stage.view(Counter).await?;
    view.query(Place::In(&view.framing().await?.chat), queries::DownloadNames {}).await
}
