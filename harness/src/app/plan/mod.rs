//! Test plans: what an app's own team expects of it, in the step language of profiles with a few verbs more.

mod format;
mod model;
mod read;

pub use self::format::schema;
pub(super) use self::format::{Conditions, ExpectedCall, GateSettings, HostAction, Minting};
pub use self::model::Plan;
pub(super) use self::model::{Speech, Test, Verb};
