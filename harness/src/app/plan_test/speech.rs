//! The steps `expect_message`, `expect_link` and `expect_context`.

use std::time::Duration;

use hostproof_evidence::finding::{Outcome, fail};
use hostproof_evidence::journal::Seq;
use hostproof_evidence::json::{brief, mentions, same};
use serde_json::Value;
use url::Url;

use crate::app::message::Message;
use crate::app::page::Page;
use crate::app::plan::Speech;
use crate::app::view_log::ViewLog;

/// Looks among what was said after the entry `mark`, and returns the mark for the next step of this kind.
pub(super) async fn expect(
    page: &Page<'_>,
    mark: Seq,
    speech: Speech,
    wanted: &Value,
    limit: Duration,
) -> Outcome<Seq> {
    let found =
        |log: &ViewLog| said(log, mark, speech).into_iter().find(|it| fits(speech, it.params(), wanted));
    page.until(limit, |log| found(log).is_some()).await?;
    let log = page.log();
    let Some(message) = found(&log) else {
        let said = said(&log, mark, speech);
        let observed = match said.last() {
            Some(last) => format!("the view's last {} was {}", method(speech), brief(last.params())),
            None => format!("the view sent no {}", method(speech)),
        };
        return Err(fail(observed, &log).citing(said.iter().map(|message| &message.entry)));
    };
    // A host answers a message or a link only once the user has, so no answer is awaited.
    match log.reply_to(&message).filter(|reply| reply.error().is_some()) {
        Some(reply) => Err(fail(
            format!("the host refused it: {}", brief(reply.error().unwrap_or(&Value::Null))),
            &reply.entry,
        )),
        None => Ok(message.entry.seq),
    }
}

fn method(speech: Speech) -> &'static str {
    match speech {
        Speech::Message => "ui/message",
        Speech::Link => "ui/open-link",
        Speech::Context => "ui/update-model-context",
    }
}

fn said(log: &ViewLog, mark: Seq, speech: Speech) -> Vec<Message> {
    let mut all = log.all_sent(method(speech));
    match speech {
        // Each context replaces the one before.
        Speech::Context => Vec::from_iter(all.pop()),
        Speech::Message | Speech::Link => {
            all.into_iter().filter(|message| message.entry.seq > mark).collect()
        }
    }
}

fn fits(speech: Speech, params: &Value, wanted: &Value) -> bool {
    let address = |value: &Value| Url::parse(value.as_str()?).ok();
    let in_content = |text: &str| {
        let content = &params["content"];
        let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
        blocks.iter().any(|block| block["text"].as_str().is_some_and(|said| said.contains(text)))
    };
    match (speech, wanted.as_str()) {
        (Speech::Link, _) => {
            params["url"] == *wanted
                || address(wanted).is_some_and(|url| Some(url) == address(&params["url"]))
        }
        (_, Some(text)) => in_content(text) || mentions(&params["structuredContent"], text),
        (_, None) => wanted
            .as_object()
            .into_iter()
            .flatten()
            .all(|(key, value)| same(value, &params["structuredContent"][key])),
    }
}
