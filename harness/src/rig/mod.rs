//! What surrounds a host: disposable folders, supervised processes, a closed network and the guard proxy.

mod client;
mod guard;
mod isolation;
mod logs;
mod ports;
mod process;
mod sandbox;
pub mod watchdog;

pub use client::{http_client, install_crypto};
pub use guard::Guard;
pub use isolation::{Isolation, isolate};
pub use logs::{LOG_LIMIT, cut_logs};
pub use ports::free_port;
pub use process::{Finished, Launch, Process, run_to_end};
pub use sandbox::{Sandbox, SandboxOptions, hide_users_values};
pub use watchdog::own_binary;
