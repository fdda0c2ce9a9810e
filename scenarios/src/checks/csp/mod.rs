//! The Content Security Policy that a host gives a view.

mod cause;
mod denied;
mod granted;
mod ranges;
mod tricks;

pub use self::cause::cause_of;
pub use self::denied::{DEFAULT_DENY, need_csp};
use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    [denied::scenarios(), granted::scenarios(), ranges::scenarios(), tricks::scenarios()].concat()
}
