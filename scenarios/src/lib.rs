//! The checks of hostproof, one module for each family.
//!
//! This crate is an internal part of the `hostproof` binary: use the command line, which is the stable interface.
#![doc(hidden)]

pub mod apps;
mod checks;
mod support;

pub use checks::{NEGATIVE_CONTROL, NEGATIVE_TARGET, all};
