//! What is played before a check judges, where that takes more than a step or two. All waiting is here.
//!
//! A story returns what it saw, and names no check.

pub mod calls;
pub mod consent;
pub mod context;
pub mod delivery;
pub mod display;
pub mod download;
pub mod endings;
pub mod link;
pub mod navigation;
pub mod parting;
pub mod plugins;
pub mod proxy;
pub mod requests;
pub mod resources;
pub mod size;
pub mod speech;
pub mod theme;
