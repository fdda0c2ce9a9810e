//! Typed readings of the journal's entries. Checks see the journal only through these.
//!
//! A host can send anything, so each reading of a host's message gives "nothing" for a part that is malformed.

mod context;
mod mcp;
mod message;
mod model;
mod request;
mod result;

use std::ops::Deref;
use std::sync::Arc;

use hostproof_evidence::finding::Evidence;
use hostproof_evidence::journal::{Entry, Seq};
pub use hostproof_mock_llm::Role;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::context::{Capability, Dimension, Handshake, HostContext};
pub use self::mcp::{Declaration, ToolCall};
pub use self::message::{Message, Notice};
pub use self::model::{ModelReply, ModelRequest};
pub use self::request::{Request, text_block};
pub use self::result::{Nonces, ToolResult};

/// A value, and the entry of the journal that holds it.
#[derive(Clone)]
pub struct Recorded<T = ()> {
    entry: Arc<Entry>,
    pub value: T,
}

impl<T> Recorded<T> {
    pub(crate) fn new(entry: Arc<Entry>, value: T) -> Self {
        Self { entry, value }
    }

    /// `None` if `part`, which is a part of the entry's data, is no `T`.
    pub(crate) fn read(entry: &Arc<Entry>, part: &Value) -> Option<Self>
    where
        T: DeserializeOwned,
    {
        Some(Self::new(entry.clone(), T::deserialize(part).ok()?))
    }

    /// Another reading of the same entry.
    pub fn with<U>(self, value: U) -> Recorded<U> {
        Recorded::new(self.entry, value)
    }

    /// Its place in the journal.
    pub fn seq(&self) -> Seq {
        self.entry.seq
    }

    pub fn summary(&self) -> &str {
        &self.entry.summary
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.entry.mentions(text)
    }

    /// The entry alone, as evidence.
    pub fn seen(&self) -> Recorded {
        self.entry.clone().into()
    }
}

impl From<Arc<Entry>> for Recorded {
    fn from(entry: Arc<Entry>) -> Self {
        Self::new(entry, ())
    }
}

impl<T> Deref for Recorded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Evidence for Recorded<T> {
    fn entries(&self) -> Vec<Seq> {
        vec![self.seq()]
    }
}
