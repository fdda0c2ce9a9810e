//! Plays the steps of a profile, as a person at the host would.

mod error;
mod nearest;
mod output;
mod outside;
mod page;
mod player;
mod verb;

pub use error::{StepError, StepErrorKind};
pub use player::Player;
pub(crate) use player::describe;

pub use crate::profile::{Locator, parse_chord};
