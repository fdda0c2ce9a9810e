//! The error that blames the user's server or options, and so gives exit code 2.

use hostproof_evidence::finding::{Finding, inconclusive};

/// The server, or what was asked of it, is not usable. Nothing in hostproof broke.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

impl From<BadInput> for Finding {
    fn from(cause: BadInput) -> Self {
        inconclusive(cause.0)
    }
}
