//! What a run says when it pauses at a failure.

use serde_json::Value;

use crate::browser::Frame;
use crate::session::Session;

pub(super) async fn directions(session: &Session, check: &str) -> String {
    let mut rows = Vec::new();
    if let Some(browser) = &session.browser {
        let address =
            browser.run(&Frame::top(), "return location.href", Value::Null).await.unwrap_or_default();
        rows.extend(address.as_str().map(|address| ("page", hostproof_evidence::text::line(address))));
        rows.push(match browser.devtools_address() {
            Some(address) => (
                "DevTools",
                format!("in your own Chrome, open chrome://inspect and add {address} under Configure"),
            ),
            None => ("window", "run with --headed to see it".into()),
        });
    }
    rows.push(("folders", session.workspace.root().display().to_string()));
    let rows = String::from_iter(rows.iter().map(|(what, place)| format!("\n  {what:<10}{place}")));
    format!(
        "\nPaused after {check}, with the host as the check left it.{rows}\nPress Enter to go on, or Ctrl-C to end the run."
    )
}
