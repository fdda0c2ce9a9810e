//! Baselines: how each check is known to end on one host, so that any change turns the gate red.

mod file;
#[cfg(test)]
mod tests;
mod update;

pub use self::file::{BaselineFile, Target};
pub use crate::report::{Baseline, Expectation};
