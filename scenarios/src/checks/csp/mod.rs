//! The Content Security Policy that a host gives a view.

mod cause;
mod denied;
mod granted;
mod tricks;

pub use self::cause::cause_of;
pub use self::denied::need_csp;
use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    [denied::scenarios(), granted::scenarios(), tricks::scenarios()].concat()
}
