//! Assertions and probes, which the checks of several families share.

pub mod assertions;
pub mod controls;
pub mod csp;
pub mod features;
pub mod fences;
pub mod indirect;
pub mod probes;
pub mod prompts;
pub mod shapes;
pub mod style_names;
