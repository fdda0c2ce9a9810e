//! The other pages of a desktop application: those that it shows within its window, and popups.

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::envelope::{DOM, Script};
use super::error::{BrowserError, Result};
use super::frame::{Frame, Link};
use super::handle::Browser;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    /// Also its window handle.
    target_id: String,
    r#type: String,
    url: String,
    opener_id: Option<String>,
}

impl Target {
    /// To a driver, Electron's `WebContentsView` is a window like any other, and must not be closed as a popup.
    fn is_popup(&self) -> bool {
        let is_canary = |url: Url| url.domain().is_some_and(|name| name.ends_with(".test"));
        self.r#type == "page" && (self.opener_id.is_some() || Url::parse(&self.url).is_ok_and(is_canary))
    }
}

impl Browser {
    /// The pages beside the host's own that the application has opened for itself, oldest first.
    async fn own_pages(&self) -> Result<Vec<Target>> {
        if !self.is_embedded {
            return Ok(Vec::new());
        }
        let mut windows = self.wire.windows().await?;
        windows.retain(|window| *window != self.window);
        if windows.is_empty() {
            return Ok(Vec::new());
        }
        let listed = self.wire.devtools("Target.getTargets", json!({})).await?;
        let mut targets = Vec::<Target>::deserialize(&listed["targetInfos"])
            .map_err(|cause| BrowserError::Other(format!("cannot read the application's pages: {cause}")))?;
        targets.retain(|target| windows.contains(&target.target_id) && !target.is_popup());
        targets.sort_by_key(|target| windows.iter().position(|window| *window == target.target_id));
        Ok(targets)
    }

    /// BiDi pauses each new page until it has set it up. It never sets up a `<webview>`, which would hang.
    pub(super) async fn let_new_pages_run(&self) -> Result<()> {
        let attach = |filter| json!({"autoAttach": true, "flatten": true, "waitForDebuggerOnStart": false, "filter": filter});
        let pages = attach(json!([{"type": "page"}]));
        self.ask_bidi("goog:cdp.sendCommand", json!({"method": "Target.setAutoAttach", "params": pages}))
            .await?;
        let session = self.ask_bidi("goog:cdp.getSession", json!({"context": self.window})).await?;
        let mut frames = attach(
            json!([{"type": "webview", "exclude": true}, {"type": "tab", "exclude": true}, {"type": "browser", "exclude": true}, {}]),
        );
        frames["waitForDebuggerOnStart"] = true.into();
        let command =
            json!({"method": "Target.setAutoAttach", "params": frames, "session": session["session"]});
        self.ask_bidi("goog:cdp.sendCommand", command).await.map(drop)
    }

    pub(super) async fn reopen_guest(&self, window: &str, url: &str) -> Result<()> {
        match self.run(&Frame::guest(window), "setTimeout(() => location.replace(args));", url.into()).await {
            Err(error) if error.is_fatal() => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) async fn own_windows(&self) -> Result<Vec<String>> {
        Ok(self.own_pages().await?.into_iter().map(|page| page.target_id).collect())
    }

    /// Each `<webview>`, `WebContentsView` and further window, since any of them may hold a view.
    pub(super) async fn guests(&self) -> Result<Vec<Frame>> {
        let mut guests = Vec::new();
        for Target { target_id, r#type, url, .. } in self.own_pages().await? {
            let mut element = None;
            if r#type == "webview" {
                let body = "webviewsAt(args).forEach(keep);";
                let script =
                    Script { library: &DOM, body, args: url.into(), keeps: true, ..Script::default() };
                let mut found = self.call(&Frame::top(), script).await?.kept;
                // Nothing tells apart two that have one address.
                element = found.pop().filter(|_| found.is_empty());
            }
            guests.push(Frame::top().child(Link::Guest(target_id, element)));
        }
        Ok(guests)
    }
}
