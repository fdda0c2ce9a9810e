//! The words that every check of a host is written in.

pub use std::rc::Rc;

pub use hostproof_evidence::check::{Basis, Check, Level, Need, Proof};
pub use hostproof_evidence::finding::{
    Evidence, Finding, Outcome, as_case, as_precondition, cases, fail, inconclusive, pass, pass_if, skipped,
    unsupported,
};
pub use hostproof_evidence::journal::Seq;
pub use hostproof_evidence::json::{brief, same};
pub use hostproof_evidence::verdict::Status;
pub use hostproof_fixtures::demo::{Server, tool};
pub use hostproof_fixtures::protocol::{commands, queries};
pub use hostproof_fixtures::script::nonce;
pub use hostproof_fixtures::view::Fixture::{self, Counter};
pub use hostproof_fixtures::view::origin;
pub use hostproof_harness::events::{
    Capability, Message, ModelRequest, Notice, Recorded, Request, Role, ToolCall, text_block,
};
pub use hostproof_harness::profile::Action;
pub use hostproof_harness::scenario::Scenario;
pub use hostproof_harness::stage::{Answer, Ask, Stage, View};
pub use hostproof_harness::traces::Trace;
pub use serde_json::{Value, json};

/// The findings of a check's cases, each with its name.
pub type Cases = Vec<(String, Finding)>;
