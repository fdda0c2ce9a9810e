//! The tour: one fixed story that takes views down each path of a conversation.
//!
//! At each stop it records what every running view has been sent, and tries the same probes in the views that the
//! stop is about. It is played once for all the checks that judge it.

mod changes;
mod guide;
mod moves;
mod probing;
mod route;
mod stop;

pub use self::changes::ListChange;
pub use self::moves::Tour;
pub use self::probing::{Manners, Probed, hidden_from};
pub use self::route::{FIRST_VIEW, NEW_LIST, RELOAD, RETURN, SDK_VIEW, tour};
pub use self::stop::{Caller, Running, Seen};
