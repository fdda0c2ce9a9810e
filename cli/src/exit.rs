//! Exit codes, and the errors that lead to them.

use std::process::ExitCode;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    AsExpected,
    Findings,
    BadInput,
    Broken,
    Signal(u8),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::AsExpected => 0,
            Exit::Findings => 1,
            Exit::BadInput => 2,
            Exit::Broken => 3,
            Exit::Signal(number) => 128 + number,
        })
    }
}

/// Why a command stopped early. `?` makes any error a broken run; mark the user's own with [`Failure::bad_input`].
#[derive(Debug)]
pub struct Failure {
    exit: Exit,
    error: anyhow::Error,
}

pub type Outcome = Result<Exit, Failure>;

impl Failure {
    pub fn bad_input(error: impl Into<anyhow::Error>) -> Self {
        Self { exit: Exit::BadInput, error: error.into() }
    }

    pub fn report(self) -> Exit {
        // It may quote a host's output.
        let text = hostproof_evidence::text::block(&format!("{:#}", self.error), "");
        // Diagnostics with a source excerpt bring their own heading.
        eprintln!("{}{text}", if text.starts_with("error") { "" } else { "error: " });
        self.exit
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { exit: Exit::Broken, error: error.into() }
    }
}
