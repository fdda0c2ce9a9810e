//! All that depends on the operating system: namespaces, signals, process trees, ports and file modes.

mod binary;
pub mod files;
pub mod installed;
mod isolation;
mod opener;
mod ports;
pub mod signals;
pub mod watchdog;

pub use binary::{own_binary, set_own_binary};
pub use isolation::{Isolation, isolate};
pub use opener::Opener;
pub use ports::free_port;

/// The keys that select all the text of a field.
pub const SELECT_ALL: &str = if IS_MACOS { "Meta+A" } else { "Control+A" };

pub const IS_MACOS: bool = cfg!(target_os = "macos");

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

/// Takes standard output for a protocol. Whatever is printed from now on goes to standard error.
pub fn take_stdout() -> std::io::Result<std::fs::File> {
    let taken = nix::unistd::dup(std::io::stdout())?;
    nix::unistd::dup2_stdout(std::io::stderr())?;
    Ok(taken.into())
}
