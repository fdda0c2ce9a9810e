//! Plays the steps of a profile, as a person at the host would.

mod error;
mod keys;
mod locator;
mod output;
mod outside;
mod page;
mod player;
mod verb;

pub use error::{StepError, StepErrorKind};
pub use keys::parse_chord;
pub use locator::Locator;
pub use player::Player;
pub(crate) use player::describe;
