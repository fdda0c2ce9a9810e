//! The frames between the host's page and the view.

mod frames;
mod proxy;

pub use self::frames::need_proxy;
use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    [frames::scenarios(), proxy::scenarios()].concat()
}
