//! What the host itself said while the doctor watched: in its page, in its requests and in its logs.

use hostproof_evidence::journal::{Entry, Kind, Party};
use hostproof_evidence::text;

use crate::session::Session;

const MOST_OF_A_KIND: usize = 4;
const LOG_LINES: usize = 12;
const LONGEST_QUOTE: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    /// An uncaught error, or an error on the console.
    Page,
    /// A request of the page that failed.
    Fetch,
    /// A request for an outside name, which the guard refused.
    Guard,
    Model,
    Server,
    Log,
}

pub struct Quote {
    pub source: Source,
    pub text: String,
}

fn quote(entry: &Entry) -> Option<(Source, String)> {
    let (data, summary) = (&entry.data, entry.summary.clone());
    Some(match entry.kind {
        Kind::Console if data["level"] == "error" => (Source::Page, data["text"].as_str()?.into()),
        Kind::Refused if entry.from != Party::Browser && data["stubbed"] == false => (Source::Guard, summary),
        Kind::Model if data["event"] == "refused" => (Source::Model, summary),
        Kind::Observation if data["failed_request"].is_string() => (Source::Fetch, summary),
        Kind::Observation => (Source::Server, data["server_refused"].as_str()?.into()),
        _ => return None,
    })
}

pub(super) fn gather(session: &Session) -> Vec<Quote> {
    let mut quotes: Vec<Quote> = Vec::new();
    // The latest are nearest to the break.
    for (source, said) in
        session.journal.after(session.began, |_| true).iter().rev().filter_map(|entry| quote(entry))
    {
        let text = text::cut(&said, LONGEST_QUOTE);
        let same_kind = || quotes.iter().filter(|earlier| earlier.source == source);
        if same_kind().count() < MOST_OF_A_KIND && same_kind().all(|earlier| earlier.text != text) {
            quotes.insert(0, Quote { source, text });
        }
    }
    for (name, log) in session.logs().filter(|(_, log)| !log.trim().is_empty()) {
        let mut lines = Vec::from_iter(
            log.trim_end().lines().rev().take(LOG_LINES).map(|line| text::cut(line, LONGEST_QUOTE)),
        );
        lines.reverse();
        quotes.push(Quote {
            source: Source::Log,
            text: format!("the end of the log of `{name}`:\n{}", lines.join("\n")),
        });
    }
    quotes
}
