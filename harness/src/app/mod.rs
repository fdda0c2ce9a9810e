//! Proves an MCP App: runs someone's server in the reference host, and hands what was seen to the app checks.
//!
//! ```text
//! browser ─ reference host, with its workbench ─ relay ─ connection ─ the server under test
//! ```

mod bad_input;
mod checks;
mod difference;
mod events;
mod golden;
mod message;
mod options;
mod page;
pub mod plan;
mod plan_test;
mod reference_host;
mod relay;
mod selection;
mod server;
mod session;
mod session_gate;
mod tool_under_test;
mod view_log;
mod work;
mod workbench;

pub use self::bad_input::BadInput;
pub use self::checks::Checks;
pub use self::difference::{Difference, differences};
pub use self::events::{Ended, Paint, Recorded, UncaughtError, Violation};
pub use self::message::{Message, ToolResult};
pub use self::options::Options;
pub use self::relay::TOO_LARGE;
pub use self::selection::Selection;
pub use self::server::{
    Address, EXTENSION, Tool, VIEW_TYPE, hide_credentials, is_plain_name, without_credentials,
};
pub use self::session::Client;
pub use self::tool_under_test::{Disturbance, Disturbed, OrdinaryLife, Resource, ToolUnderTest};
pub use self::view_log::ViewLog;
pub use self::work::AppChecks;
