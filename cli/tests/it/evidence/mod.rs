//! What a CI job gates on and a reviewer reads: baselines, reports, comparisons and the catalogue.

mod catalogue;
mod failures;
mod matrix;
mod page;
mod reader;
mod runs;
mod screens;
mod site;
mod stored;
mod story;

use serde_json::{Value, json};

use crate::support::{Job, assert_has, exits, repository};

/// Markup, terminal escapes and CI commands, as a host might send them.
const HOSTILE: &str = "</script><img src=x onerror=\"document.title='taken'\">\x1b[2J\n::error::x";

impl Job {
    /// Stores a made-up run that is one shard of `count`, with the checks that it is given as `(id, status)`.
    fn store(
        &self,
        run: &str,
        (index, count): (usize, usize),
        checks: &[(&str, &str)],
        edit: impl FnOnce(&mut Value),
    ) {
        let check = |(id, status): &(&str, &str)| json!({ "id": id, "level": "must", "basis": "apps", "status": status, "observed": format!("saw {status}") });
        let mut report = json!({
            "format": 1,
            "complete": true,
            "host": { "name": "my-host", "version": "1" },
            "run": { "browser": "chromium 1", "shard": { "index": index, "count": count, "selection": [] } },
            "checks": Value::from_iter(checks.iter().map(check)),
        });
        edit(&mut report);
        self.write(&format!("{run}/report.json"), report.to_string());
    }
}
