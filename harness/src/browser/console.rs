//! Journals the console messages and uncaught errors of every frame, and drops the excess when a page floods the console.

use std::time::{Duration, Instant};

use hostproof_evidence::journal::{Journal, Kind, Party};
use serde_json::{Value, json};

/// Starts a view's report to the harness, which is evidence and so is never dropped.
const BEACON: &str = "hostproof:";
const LONGEST_BEACON: usize = 64 * 1024;
const LONGEST_MESSAGE: usize = 4 * 1024;
const LONGEST_SUMMARY: usize = 120;
const MESSAGES_PER_PERIOD: usize = 1000;
const PERIOD: Duration = Duration::from_secs(10);

pub(super) struct Console {
    journal: Journal,
    period_began: Instant,
    messages: usize,
}

impl Console {
    pub fn new(journal: Journal) -> Self {
        Self { journal, period_began: Instant::now(), messages: 0 }
    }

    /// Takes the parameters of a `log.entryAdded` event.
    pub fn record(&mut self, entry: &Value) {
        let text = text_of(entry);
        let data = |text: &str| json!({ "text": text, "level": entry["level"], "context": entry["source"]["context"] });
        if text.starts_with(BEACON) {
            return self.append(Party::View, data(shorten(&text, LONGEST_BEACON)));
        }
        if self.period_began.elapsed() > PERIOD {
            (self.period_began, self.messages) = (Instant::now(), 0);
        }
        self.messages += 1;
        if self.messages <= MESSAGES_PER_PERIOD {
            self.append(Party::Host, data(shorten(&text, LONGEST_MESSAGE)));
        } else if self.messages == MESSAGES_PER_PERIOD + 1 {
            let text =
                format!("the console was cut at {MESSAGES_PER_PERIOD} messages in {} s", PERIOD.as_secs());
            self.append(
                Party::Harness,
                json!({ "text": text, "level": "warn", "context": null, "cut": true }),
            );
        }
    }

    /// Takes the parameters of the event that ends a request, and records it if it failed.
    pub fn record_request(&self, event: &Value) {
        let outcome = match (event["response"]["status"].as_u64(), event["errorText"].as_str()) {
            (Some(status @ 400..), _) => status.to_string(),
            (_, Some(error)) if !error.contains("ABORTED") => error.into(),
            _ => return,
        };
        let [method, url] = ["method", "url"].map(|key| event["request"][key].as_str().unwrap_or_default());
        let url = shorten(url.split('?').next().unwrap_or_default(), LONGEST_SUMMARY);
        if !url.ends_with("/favicon.ico") {
            // The driver does not know a request that was blocked before it was sent.
            let request = if url == "UNKNOWN" { "a request".into() } else { format!("{method} {url}") };
            let (summary, data) = (format!("{request} got {outcome}"), json!({ "failed_request": url }));
            self.journal.append(Kind::Observation, (Party::Host, Party::Harness), "", summary, data);
        }
    }

    fn append(&self, from: Party, data: Value) {
        let line = data["text"].as_str().and_then(|text| text.lines().next()).unwrap_or_default();
        let summary = shorten(line, LONGEST_SUMMARY).to_owned();
        self.journal.append(Kind::Console, (from, Party::Harness), "", summary, data);
    }
}

fn shorten(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or_default()
}

/// The event's own `text` has `Object(2)` for an object and mangles a `%`, so the arguments are read instead.
fn text_of(entry: &Value) -> String {
    match entry["args"].as_array() {
        Some(arguments) if !arguments.is_empty() => arguments.iter().map(show).collect::<Vec<_>>().join(" "),
        _ => entry["text"].as_str().unwrap_or_default().into(),
    }
}

/// Writes out a BiDi remote value.
fn show(remote: &Value) -> String {
    let kind = remote["type"].as_str().unwrap_or_default();
    let item = |item: &Value| match item.as_array().map(Vec::as_slice) {
        Some([Value::String(key), value]) => format!("{key}: {}", show(value)),
        Some([key, value]) => format!("{}: {}", show(key), show(value)),
        _ => show(item),
    };
    match &remote["value"] {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let items = items.iter().map(item).collect::<Vec<_>>().join(", ");
            if kind == "array" { format!("[{items}]") } else { format!("{{{items}}}") }
        }
        Value::Null | Value::Object(_) => kind.into(),
        plain => plain.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(text: &str) -> Value {
        json!({ "level": "info", "args": [{ "type": "string", "value": text }], "source": { "context": "c" } })
    }

    #[test]
    fn a_flood_is_cut_once_and_beacons_pass_whole() {
        let journal = Journal::new(|_| {});
        let mut console = Console::new(journal.clone());
        for _ in 0..MESSAGES_PER_PERIOD + 50 {
            console.record(&logged("noise"));
        }
        let beacon = format!("hostproof:{}", "é%s".repeat(5000));
        console.record(&logged(&beacon));

        assert_eq!(journal.after(0, |entry| entry.data["text"] == "noise").len(), MESSAGES_PER_PERIOD);
        assert_eq!(journal.after(0, |entry| entry.data["cut"] == true).len(), 1);
        assert_eq!(journal.after(0, |entry| entry.data["text"] == beacon).len(), 1);
    }

    #[test]
    fn objects_are_written_out() {
        let origins = json!({ "type": "array", "value": [{ "type": "string", "value": "https://a.test" }] });
        let policy = json!({ "type": "object", "value": [["connect", origins], ["n", { "type": "number", "value": 1 }]] });
        let entry =
            json!({ "text": "csp Object(2)", "args": [{ "type": "string", "value": "csp" }, policy] });
        assert_eq!(text_of(&entry), "csp {connect: [https://a.test], n: 1}");
    }
}
