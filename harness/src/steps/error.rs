//! Why a step failed.

use crate::browser::BrowserError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepErrorKind {
    /// No usable element or dialog appeared.
    NotFound,
    /// The host answered, but not as the step expects.
    Unmet,
    /// The step could not be carried out.
    Broken,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct StepError {
    pub kind: StepErrorKind,
    /// Which step, from 0.
    pub index: usize,
    pub message: String,
    /// The browser's error, where that is what broke the step.
    pub browser: Option<BrowserError>,
}

impl StepError {
    pub(super) fn new(kind: StepErrorKind, message: impl Into<String>) -> Self {
        Self { kind, index: 0, message: message.into(), browser: None }
    }

    pub(super) fn broken(message: impl Into<String>) -> Self {
        Self::new(StepErrorKind::Broken, message)
    }

    pub(super) fn unmet(message: impl Into<String>) -> Self {
        Self::new(StepErrorKind::Unmet, message)
    }
}

impl From<BrowserError> for StepError {
    fn from(error: BrowserError) -> Self {
        let advice = match error {
            BrowserError::Dialog(_) => {
                ". Answer it first, with { dialog = \"accept\" } or { dialog = \"dismiss\" }"
            }
            _ => "",
        };
        Self { browser: Some(error.clone()), ..Self::broken(format!("{error}{advice}")) }
    }
}

impl From<anyhow::Error> for StepError {
    fn from(error: anyhow::Error) -> Self {
        Self::broken(format!("{error:#}"))
    }
}
