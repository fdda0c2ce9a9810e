//! What the loader tells the user about packages: each part that it rejects, ignores or cannot reach.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Problem {
    IgnoredField,
    /// A plugin, a skill or a server is left out.
    Failure,
}

#[derive(Clone)]
pub struct Problems {
    is_reported: fn(Problem) -> bool,
    lines: Arc<Mutex<Vec<String>>>,
}

impl Problems {
    pub fn new(is_reported: fn(Problem) -> bool) -> Self {
        Self { is_reported, lines: Arc::default() }
    }

    pub fn lines(&self) -> MutexGuard<'_, Vec<String>> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn report(&self, problem: Problem, package: &Path, text: &str) {
        if (self.is_reported)(problem) {
            let line = format!("{}: {text}", package.display());
            eprintln!("{line}");
            self.lines().push(line);
        }
    }

    /// Reports why `what` is left out, if it is.
    pub fn noting<T>(&self, package: &Path, what: &str, loaded: Result<T>) -> Result<T> {
        let report =
            |error: &_| self.report(Problem::Failure, package, &format!("leaving out {what}: {error:#}"));
        loaded.inspect_err(report)
    }
}
