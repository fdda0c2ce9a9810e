//! The witness: a script that is written into each view. What it and the workbench report becomes journal entries.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use hostproof_evidence::journal::{Entry, Journal, Kind, Party};
use hostproof_evidence::json::describe_message;
use hostproof_fixtures::script::inline;
use regex::Regex;
use serde_json::{Value, json};

use super::events::What;
use super::server::VIEW_TYPE;

const TROUBLES: &str = include_str!("../../scripts/app/troubles.js");

/// Declares the function `witness`.
pub(super) static SOURCE: LazyLock<String> = LazyLock::new(|| {
    inline(&[
        TROUBLES,
        include_str!("../../scripts/app/overhear.js"),
        include_str!("../../scripts/app/witness.js"),
    ])
});

/// The script that runs first in every document, and watches a view's own frames.
pub(super) fn for_frames() -> String {
    format!("{}watchFrame();", inline(&[TROUBLES]))
}

/// Writes the witness into each view of a reply to `resources/read`, for a host that has no workbench.
pub(super) fn write_into(reply: &mut Value) {
    let contents = reply.pointer_mut("/result/contents").and_then(Value::as_array_mut);
    for item in contents.into_iter().flatten() {
        let kind = item["mimeType"].as_str().unwrap_or_default().to_lowercase().replace([' ', '"'], "");
        if kind.replace(";charset=utf-8", "") != VIEW_TYPE {
            continue;
        }
        let blob = item["blob"].as_str().and_then(|blob| BASE64_STANDARD.decode(blob).ok());
        if let Some(html) = item["text"].as_str() {
            item["text"] = with_witness(html).into();
        } else if let Some(html) = blob.and_then(|bytes| String::from_utf8(bytes).ok()) {
            item["blob"] = BASE64_STANDARD.encode(with_witness(&html)).into();
        }
    }
}

/// The doctype and the charset stay in front, where browsers and hosts look for them.
fn with_witness(html: &str) -> String {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        let tags = r"<!--.*?-->|<(?:!doctype|html|head|meta\s+charset)\b[^>]*>";
        Regex::new(&format!(r"(?is)^(?:[\s\u{{feff}}]|{tags})*")).expect("a valid pattern")
    });
    let (opening, rest) = html.split_at(OPENING.find(html).map_or(0, |found| found.end()));
    let options = json!({ "linesAdded": SOURCE.matches('\n').count(), "isCollected": true });
    format!("{opening}<script>(() => {{{}witness({options})}})()</script>{rest}", *SOURCE)
}

/// What a frame or a worker has reported on the console, and how many frames deep that is. A worker has no depth.
pub(super) fn inner_report(entry: &Entry) -> Option<(Value, Option<u64>)> {
    let beacon =
        entry.data["text"].as_str().filter(|_| entry.kind == Kind::Console)?.strip_prefix("hostproof:")?;
    let report = serde_json::from_str::<Value>(beacon).ok()?.get("inner")?.clone();
    let depth = report["depth"].as_u64();
    matches!(What::of(&report)?, What::Error | What::Violation | What::Load).then_some((report, depth))
}

pub(super) fn parse(line: &str) -> Value {
    serde_json::from_str(line)
        .unwrap_or_else(|error| json!({ "what": "unreadable", "text": error.to_string() }))
}

pub(super) fn record(journal: &Journal, view: &str, mut data: Value) {
    let field = |name: &str| data[name].as_str().unwrap_or_default();
    let (of_view, of_host) = ((Party::View, Party::Harness), (Party::Host, Party::Harness));
    let (kind, parties, summary) = match What::of(&data) {
        Some(What::In) => (Kind::Bridge, (Party::Host, Party::View), describe_message(&data["message"])),
        Some(What::Out) => (Kind::Bridge, (Party::View, Party::Host), describe_message(&data["message"])),
        Some(What::Boot) => {
            (Kind::Boot, (Party::Host, Party::View), format!("loads the view of {}", field("tool")))
        }
        Some(What::Violation) => {
            (Kind::Violation, of_view, format!("{} blocked {}", field("directive"), field("blocked")))
        }
        Some(What::Error) => (Kind::Observation, of_view, format!("uncaught {}", field("text"))),
        Some(What::Load) => (Kind::Observation, of_view, format!("cannot load {}", field("url"))),
        Some(What::Paint) if data["painted"] == true => {
            (Kind::Observation, of_view, "shows something".into())
        }
        Some(What::Paint) => (Kind::Observation, of_view, "shows nothing".into()),
        Some(What::Overtaken) => (Kind::Observation, of_host, "answers a later call first".into()),
        _ => (Kind::Observation, of_host, format!("{} {}", field("what"), field("text")).trim_end().into()),
    };
    let data = if kind == Kind::Bridge { data["message"].take() } else { data };
    journal.append(kind, parties, view, summary, data);
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("<!doctype html>\n<html lang=en><head><meta charset=utf-8>", "<title>a</title>")]
    #[case("\u{feff}<!-- <p> --><!DOCTYPE html><html>", "<header>a</header>")]
    #[case("", "<script>first()</script>")]
    fn the_witness_comes_after_the_opening_and_before_all_else(#[case] opening: &str, #[case] rest: &str) {
        let html = with_witness(&format!("{opening}{rest}"));
        assert!(
            html.starts_with(&format!("{opening}<script>(() =>"))
                && html.ends_with(&format!("</script>{rest}"))
        );
    }
}
