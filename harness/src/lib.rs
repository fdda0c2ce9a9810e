//! The orchestrator behind the `hostproof` binary. It knows no host and no check by name.
//!
//! This crate is an internal part of that binary: use the command line, which is the stable interface.
#![doc(hidden)]

pub mod app;
pub mod browser;
pub mod bundle;
mod cache;
pub mod doctor;
pub mod events;
pub mod guided;
pub mod needs;
pub mod os;
pub mod planner;
pub mod profile;
pub mod providers;
pub mod rig;
pub mod runner;
pub mod scenario;
pub mod scheduler;
pub mod selftest;
pub mod session;
pub mod source;
pub mod stage;
pub mod steps;
pub mod traces;
pub mod wait;
pub mod watch;
