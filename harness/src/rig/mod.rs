//! What surrounds a host: disposable folders, supervised processes, a closed network and the guard proxy.

mod client;
mod guard;
mod logs;
mod process;
mod workspace;

pub use client::{http_client, install_crypto};
pub use guard::{Guard, Openings};
pub use logs::{LOG_LIMIT, truncated_logs};
pub use process::{Finished, Launch, Process, run_to_end};
pub use workspace::{Workspace, WorkspaceOptions, hide_users_values};

pub use crate::os::{Isolation, free_port, isolate, own_binary};
