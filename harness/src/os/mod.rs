//! All that depends on the operating system: namespaces, signals, process trees, ports and file modes.

mod binary;
pub mod files;
mod isolation;
mod ports;
pub mod signals;
pub mod watchdog;

pub use binary::{own_binary, set_own_binary};
pub use isolation::{Isolation, isolate};
pub use ports::free_port;

/// The keys that select all the text of a field.
pub const SELECT_ALL: &str = if cfg!(target_os = "macos") { "Meta+A" } else { "Control+A" };

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}
