//! The words that every app check is written in.

pub use std::sync::Arc;

pub use hostproof_evidence::check::{Basis, Check, Level};
pub use hostproof_evidence::finding::{
    Finding, Outcome, cases, fail, inconclusive, pass, pass_if, skipped, unsupported,
};
pub use hostproof_evidence::journal::Entry;
pub use hostproof_evidence::json::brief;
pub use hostproof_evidence::verdict::Status;
pub use hostproof_harness::app::{Life, Look, Message, Recorded, ToolUnderTest, ViewLog};
pub use serde_json::{Value, json};

/// For a check that the third catalogue added, and that rests on what real apps and hosts do.
pub const FROM_FIELD: Check = Check { basis: Basis::Field, since: 3, ..Check::BASE };

/// Makes another check a precondition: where `check` fails, the check that asks is inconclusive because of it.
pub fn after<T>(check: &'static Check, outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|finding| match finding.status {
        Status::Fail => inconclusive(format!("{} failed, so this cannot be tried", check.id)).because(check),
        _ => finding,
    })
}

pub fn passed(finding: Finding) -> Outcome<()> {
    if finding.status == Status::Pass { Ok(()) } else { Err(finding) }
}

pub fn entries<Event>(events: &[Recorded<Event>]) -> impl Iterator<Item = &Arc<Entry>> {
    events.iter().map(|event| &event.entry)
}
