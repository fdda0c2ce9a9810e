//! The frames between the host's page and the view.

mod frames;
mod outer_frame;
mod proxy;

pub use self::frames::{HOST_UNREACHABLE, IFRAME_SANDBOXED, need_proxy};
use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    [frames::scenarios(), outer_frame::scenarios(), proxy::scenarios()].concat()
}
