//! The checks of hostproof.
//!
//! `checks` judges hosts, with one module for each prefix of the ids. `stories` plays what takes more than a step or
//! two, and does all the waiting. `support` has the assertions and the probes. `apps` judges apps. `coverage`
//! says which rules of the specifications the checks cover.
//!
//! This crate is an internal part of the `hostproof` binary: use the command line, which is the stable interface.
#![doc(hidden)]

pub mod apps;
mod checks;
pub mod coverage;
mod prelude;
mod stories;
mod support;

pub use checks::{NEGATIVE_CONTROL, NEGATIVE_TARGET, all};
