//! The ways in which a command to the browser can fail.

use hostproof_evidence::finding::{Finding, error, skipped};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BrowserError {
    /// The frame was removed, or its document was replaced while a script ran.
    #[error("the frame is gone")]
    FrameGone,
    /// A native dialog is open, and stays open.
    #[error("a native dialog is open: {0:?}")]
    Dialog(String),
    #[error("a script failed in the page: {0}")]
    Script(String),
    #[error("the page did not answer in time; it may be in an endless loop")]
    Stuck,
    #[error("the browser or its driver is gone: {0}")]
    Dead(String),
    /// A desktop application refuses something that browsers allow.
    #[error("this application does not let its driver {0}")]
    Unable(String),
    #[error("{0}")]
    Other(String),
}

impl From<BrowserError> for Finding {
    fn from(cause: BrowserError) -> Self {
        match cause {
            BrowserError::Unable(_) => skipped(cause.to_string()),
            _ => error(cause.to_string()),
        }
    }
}

impl BrowserError {
    /// Whether the browser must be replaced before anything else can be done.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Stuck | Self::Dead(_))
    }
}

pub(super) type Result<T, E = BrowserError> = std::result::Result<T, E>;
