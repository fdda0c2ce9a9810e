//! Installing plugin packages, and seeing what a host makes of them.

mod installation;
pub mod layouts;
mod observation;
pub mod remotes;
pub mod reports;
mod support;

pub use self::installation::{BareStart, Installation, bare_start, need, support, try_out};
pub use self::observation::Observation;
pub use self::support::{EVERYTHING, SERVERS};
