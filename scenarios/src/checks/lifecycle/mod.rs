//! A view's life, from its handshake to its teardown.

mod data;
mod handshake;
mod interruptions;
mod odd_endings;
mod teardown;

pub use self::data::{
    INPUT_BEFORE_RESULT, PARTIAL_STOPS, TOOL_INPUT_ONCE, TOOL_INPUT_SENT, TOOL_RESULT_SENT,
    need_plain_result, never_sent,
};
pub use self::handshake::{INITIALIZE, SILENT_UNTIL_INITIALIZED};
pub use self::interruptions::TOOL_CANCELLED;
pub use self::teardown::{TEARDOWN, was_told};
use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    [
        handshake::scenarios(),
        data::scenarios(),
        odd_endings::scenarios(),
        interruptions::scenarios(),
        teardown::scenarios(),
    ]
    .concat()
}
