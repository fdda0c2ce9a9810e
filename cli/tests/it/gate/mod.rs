//! What turns a run red, and what must not.

mod fairness;
mod strict;
mod upgrades;

use serde_json::Value;

use crate::support::{Job, repository};

/// The verdict of one check, in the run that was written to `run`.
fn verdict(job: &Job, id: &str) -> Value {
    let report = job.report("run");
    let found = report["checks"].as_array().into_iter().flatten().find(|check| check["id"] == id);
    found.unwrap_or_else(|| panic!("there is no {id} in {report}")).clone()
}

/// A job whose host.toml is the reference profile with these lines replaced.
fn with_profile(edits: &[(&str, &str)]) -> Job {
    let mut text =
        std::fs::read_to_string(repository("fixtures/profiles/reference/profile.toml")).expect("a profile");
    for (old, new) in edits {
        assert!(text.contains(old), "the reference profile has no {old}");
        text = text.replace(old, new);
    }
    let job = Job::new();
    job.write("host.toml", text);
    job
}
