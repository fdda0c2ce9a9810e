//! The orchestrator behind the `hostproof` binary. It knows no host and no check by name.
//!
//! This crate is an internal part of that binary: use the command line, which is the stable interface.
#![doc(hidden)]

pub mod app;

pub mod browser;

pub mod bundle;

pub mod check;

pub mod doctor;

pub mod journal;

pub mod profile;

pub mod redact;

pub mod rig;

pub mod source;

pub mod steps;

pub mod upgrade;

pub mod verdict;

pub mod baseline;

pub mod compare;

pub mod report;

pub mod text;

pub mod finding;

pub mod json;

pub mod runner;

pub mod scenario;

pub mod session;

pub mod stage;
