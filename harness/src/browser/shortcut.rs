//! Runs a script directly in a frame's realm, in Chromium, where entering a frame costs as much as five scripts.
//!
//! Whenever this gives no answer, the caller uses classic WebDriver. The envelope keeps the script from running twice.

use std::time::Duration;

use hostproof_evidence::journal::lock;
use serde_json::json;

use super::envelope::Sealed;
use super::error::{BrowserError, Result};
use super::frame::{Element, Frame};
use super::handle::Browser;
use super::options::Engine;

impl Browser {
    /// What the envelope answered, and the elements that were kept.
    pub(super) async fn call_in_realm(
        &self,
        frame: &Frame,
        sealed: &Sealed<'_>,
    ) -> Result<Option<(String, Vec<Element>)>> {
        let Some(realm) = self.realm_of(frame) else { return Ok(None) };
        let script = sealed.script;
        let limit = script.limit.unwrap_or_else(|| self.wire.limit());
        let answered = match self.direct() {
            Some(devtools) if !script.keeps && script.element.is_none() => {
                devtools.call(&realm, sealed, limit).await.map(|answer| Some((answer?, Vec::new())))
            }
            _ => self.call_through_bidi(&realm, sealed, limit).await,
        };
        match answered {
            Err(cause) if cause.is_fatal() || matches!(cause, BrowserError::Dialog(_)) => Err(cause),
            answered => Ok(answered.ok().flatten()),
        }
    }

    /// The BiDi browsing context of a frame, if it is known.
    pub(super) fn context_of(&self, frame: &Frame) -> Option<String> {
        if frame.guest_name().is_some() {
            return None;
        }
        let Some(iframe) = frame.element() else { return Some(self.window.clone()) };
        lock(&self.bidi.as_ref()?.realms).context_in.get(iframe).cloned()
    }

    fn realm_of(&self, frame: &Frame) -> Option<String> {
        let bidi = self.bidi.as_ref().filter(|_| self.engine == Engine::Chromium)?;
        let context = self.context_of(frame).filter(|_| !self.has_seen_dialog())?;
        lock(&bidi.realms).of_context.get(&context).cloned()
    }

    async fn call_through_bidi(
        &self,
        realm: &str,
        sealed: &Sealed<'_>,
        limit: Duration,
    ) -> Result<Option<(String, Vec<Element>)>> {
        let bidi = self.bidi()?;
        let text = |text: &str| json!({ "type": "string", "value": text });
        let element =
            sealed.script.element.map_or(json!({ "type": "null" }), |it| json!({ "sharedId": it.0 }));
        let params = json!({
            "functionDeclaration": sealed.function("envelopeForBidi"),
            "arguments": [text(&sealed.args), text(&sealed.meant.to_string()), element],
            "target": { "realm": realm },
            "awaitPromise": true,
        });
        let mut dialog_open = bidi.dialog_open.clone();
        let reply = tokio::select! {
            reply = self.ask_bidi_within("script.callFunction", params, limit) => reply?,
            Ok(_) = dialog_open.wait_for(|open| *open) => return Ok(None),
        };
        let Some((answer, found)) = reply["result"]["value"].as_array().and_then(|items| items.split_first())
        else {
            return Ok(None);
        };
        let mut kept = Vec::new();
        for [node, window] in found.as_chunks().0 {
            let element = Element(node["sharedId"].as_str().unwrap_or_default().into());
            if let Some(context) = window["value"]["context"].as_str() {
                lock(&bidi.realms).context_in.insert(element.clone(), context.into());
            }
            kept.push(element);
        }
        Ok(answer["value"].as_str().map(|answer| (answer.into(), kept)))
    }
}
