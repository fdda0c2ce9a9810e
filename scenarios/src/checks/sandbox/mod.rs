//! The frames between the host's page and the view.

mod frames;
mod native;
mod outer_frame;
mod proxy;

pub use self::frames::{HOST_UNREACHABLE, IFRAME_SANDBOXED, need_proxy};
use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    [frames::scenarios(), outer_frame::scenarios(), native::scenarios(), proxy::scenarios()].concat()
}
