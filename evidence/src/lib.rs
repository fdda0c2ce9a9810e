//! What a run finds and how it is judged: checks, verdicts, the journal, reports, baselines and comparisons.
//!
//! This crate is an internal part of the `hostproof` binary: use the command line, which is the stable interface.
#![doc(hidden)]

pub mod baseline;
pub mod check;
pub mod compare;
pub mod document;
pub mod finding;
pub mod journal;
pub mod json;
pub mod redact;
pub mod report;
mod status;
pub mod text;
pub mod upgrade;
pub mod verdict;
