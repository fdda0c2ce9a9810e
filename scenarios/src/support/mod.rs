//! What several families share.

pub mod features;
pub mod fences;
pub mod layout;
pub mod page;
pub mod parting;
pub mod policy;
pub mod probes;
pub mod prompts;
pub mod results;
pub mod shapes;
pub mod speech;
pub mod style_names;

/// The words that every check is written in.
pub mod prelude {
    pub use std::sync::Arc;

    pub use hostproof_fixtures::demo::{Server, tool};
    pub use hostproof_fixtures::script::nonce;
    pub use hostproof_fixtures::view::{Fixture, origin};
    pub use hostproof_harness::check::{Basis, Check, Level};
    pub use hostproof_harness::finding::{
        Finding, Outcome, as_case, cases, fail, inconclusive, pass, skipped, unsupported,
    };
    pub use hostproof_harness::journal::Entry;
    pub use hostproof_harness::json::{brief, same};
    pub use hostproof_harness::profile::Action;
    pub use hostproof_harness::scenario::Scenario;
    pub use hostproof_harness::stage::{Answer, Ask, Stage, View};
    pub use hostproof_harness::verdict::Status;
    pub use serde_json::{Value, json};

    pub const TEARDOWN_REQUEST: &str = "ui/resource-teardown";
    pub const TOOL_INPUT: &str = "ui/notifications/tool-input";
    pub const TOOL_RESULT: &str = "ui/notifications/tool-result";
    pub const CONTEXT_CHANGED: &str = "ui/notifications/host-context-changed";
    pub const SIZE_CHANGED: &str = "ui/notifications/size-changed";
}
