//! What the host's page posts to its frames, heard at the sending end. See `scripts/wiretap.js`.

use std::sync::Arc;

use hostproof_fixtures::script;
use serde::Deserialize;
use serde_json::Value;

use super::Stage;
use crate::browser::{BrowserError, Frame};
use crate::finding::Outcome;
use crate::journal::{Entry, Seq};

/// A JSON-RPC message on its way from the host's page.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Posted {
    /// Empty for a reply.
    pub method: String,
    pub has_id: bool,
    /// Whether its frame was still in the page.
    pub to_open_frame: bool,
}

pub struct Wiretap {
    stage: Stage,
    chat: Frame,
    began: Seq,
}

impl Stage {
    /// Hears what `chat` posts to the frames that it makes from now on. It needs the browser's console.
    pub async fn wiretap(&self, chat: &Frame) -> Outcome<Wiretap> {
        let body = format!("{}wiretap();", script::inline(&[include_str!("../../scripts/wiretap.js")]));
        let began = self.now();
        // `reset` steps that load the page again replace a chat that is in a frame. The control then fails.
        match self.run(chat, &body, Value::Null).await {
            Ok(_) | Err(BrowserError::FrameGone) => {
                Ok(Wiretap { stage: self.clone(), chat: chat.clone(), began })
            }
            Err(broken) => Err(broken.into()),
        }
    }
}

impl Wiretap {
    /// The first message so far that satisfies `wanted`.
    pub fn find(&self, wanted: impl Fn(&Posted) -> bool) -> Option<Arc<Entry>> {
        let mut beacons = self.stage.beacons(self.began, "posted").into_iter();
        let found =
            beacons.find(|(_, beacon)| Posted::deserialize(beacon).is_ok_and(|posted| wanted(&posted)));
        found.map(|(entry, _)| entry)
    }

    /// Returns whether it was still there, which it is not once the page has been replaced.
    pub async fn remove(&self) -> Outcome<bool> {
        const REMOVE: &str = "window.hostproofUntap?.(); return 'hostproofUntap' in window";
        match self.stage.run(&self.chat, REMOVE, Value::Null).await {
            Err(BrowserError::FrameGone) => Ok(false),
            returned => Ok(returned? == true),
        }
    }
}
