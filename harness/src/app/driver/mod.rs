//! The two ways to work a host that shows an app: the reference host's workbench, and any host's profile.

mod contract;
mod profile;
mod workbench;

pub(super) use self::contract::{Act, Driver, Opening};
pub(super) use self::profile::ByProfile;
pub(super) use self::workbench::ByWorkbench;
