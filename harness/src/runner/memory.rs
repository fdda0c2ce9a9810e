//! What a job keeps of the journal in memory from one stage to the next. The file keeps all of it.

use std::collections::HashSet;

use hostproof_evidence::journal::{Journal, Kind};

/// Drops the bulk: earlier conversations, and each list of tools that a server has given before.
pub(super) fn trim(journal: &Journal) {
    let mut lists = HashSet::new();
    journal.keep_only(|entry| match (entry.kind, entry.data.pointer("/result/tools")) {
        (Kind::Model | Kind::Bridge | Kind::Boot | Kind::Violation, _) => false,
        (Kind::Mcp, Some(tools)) => lists.insert(tools.to_string()),
        _ => true,
    });
}

#[cfg(test)]
mod tests {
    use hostproof_evidence::journal::Party;
    use serde_json::json;

    use super::*;

    #[test]
    fn what_a_later_stage_looks_back_at_is_kept() {
        let journal = Journal::new(|_| {});
        for (kind, summary, data) in [
            (Kind::Mcp, "request", json!({"method": "tools/list"})),
            (Kind::Mcp, "list", json!({"id": 1, "result": {"tools": ["a"]}})),
            (Kind::Model, "prompt", json!({})),
            (Kind::Mcp, "request", json!({"method": "tools/list"})),
            (Kind::Mcp, "the same list", json!({"id": 2, "result": {"tools": ["a"]}})),
            (Kind::Mcp, "another list", json!({"id": 3, "result": {"tools": ["b"]}})),
            (Kind::Bridge, "message", json!({})),
            (Kind::Console, "log", json!({})),
        ] {
            journal.append(kind, (Party::Server, Party::Host), "", summary, data);
        }
        trim(&journal);
        let kept = Vec::from_iter(journal.after(0, |_| true).iter().map(|entry| entry.summary.clone()));
        assert_eq!(kept, ["request", "list", "request", "another list", "log"]);
    }
}
