//! Proves an MCP App: runs someone's server in a host, and hands what was seen to the app checks.
//!
//! ```text
//! browser ─ the reference host with its workbench, or any host ─ relay ─ connection ─ the server under test
//! ```

mod bad_input;
mod checks;
mod difference;
mod driver;
mod events;
mod golden;
mod golden_picture;
mod host_faults;
mod lives;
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
mod sight;
mod tool_under_test;
mod view_log;
mod witness;
mod work;
mod workbench;

pub use self::bad_input::BadInput;
pub use self::checks::{Checks, Judge, Uses};
pub use self::difference::{Difference, differences};
pub use self::events::{Ended, Paint, Recorded, UncaughtError, Violation};
pub use self::lives::{Audited, Disturbance, Disturbed, Growth, Life, Setting, Theme};
pub use self::message::{Message, ToolResult};
pub use self::options::Options;
pub use self::relay::TOO_LARGE;
pub use self::selection::Selection;
pub use self::server::{
    Address, EXTENSION, HIDDEN, OAuth, Remote, Resource, Tool, VIEW_TYPE, hide_credentials, hide_header,
    is_loopback, is_plain_name, without_credentials,
};
pub use self::session::Client;
pub use self::sight::{Breach, Facts, Look, obtain_axe};
pub use self::tool_under_test::ToolUnderTest;
pub use self::view_log::ViewLog;
pub use self::work::AppChecks;
