//! A view's life, from its handshake to its teardown.

mod data;
mod handshake;
mod interruptions;
mod teardown;

pub use self::data::need_plain_result;
pub use self::handshake::INITIALIZE;
use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    [handshake::scenarios(), data::scenarios(), interruptions::scenarios(), teardown::scenarios()].concat()
}
