//! What the workbench reports of a view, besides the view's messages. Its `record.add` calls write these.

use std::ops::Deref;
use std::sync::Arc;

use hostproof_evidence::journal::Entry;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The field `what` of a report.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum What {
    /// A message to the view.
    In,
    /// A message from the view.
    Out,
    /// The host put the view into its frame.
    Boot,
    Violation,
    Error,
    /// An element did not load.
    Load,
    Paint,
    /// The host could not show the view, or shut it down.
    Lost,
    /// The call that the view belongs to has its `result`.
    Finished,
    /// That call ended without a result.
    Cancelled,
    /// An answer came out of order.
    Overtaken,
}

impl What {
    pub fn of(report: &serde_json::Value) -> Option<Self> {
        Self::deserialize(&report["what"]).ok()
    }
}

/// An event, with the journal entry to cite for it.
pub struct Recorded<Event> {
    pub entry: Arc<Entry>,
    event: Event,
}

impl<Event: DeserializeOwned> Recorded<Event> {
    pub(super) fn read(entry: &Arc<Entry>) -> Option<Self> {
        Some(Self { entry: entry.clone(), event: Event::deserialize(&entry.data).ok()? })
    }
}

impl<Event> Deref for Recorded<Event> {
    type Target = Event;

    fn deref(&self) -> &Event {
        &self.event
    }
}

/// An uncaught exception, or an unhandled rejection.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct UncaughtError {
    pub text: String,
    pub place: String,
}

/// Something that the view's CSP blocked.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Violation {
    pub directive: String,
    /// A URL, or a word such as `eval`.
    pub blocked: String,
    /// Whether the URL is on the view's own origin, as a relative URL is.
    pub is_own: bool,
}

/// An element that did not load.
#[derive(Deserialize)]
pub struct FailedLoad {
    /// As the element gives it, so it may be relative.
    pub url: Option<String>,
}

/// A change between showing something and showing nothing.
#[derive(Deserialize)]
pub struct Paint {
    pub painted: bool,
}

/// The early end of a view or of its call.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ended {
    #[serde(rename = "text")]
    pub reason: String,
}
