//! Bringing one's own host: what its author is told when something is wrong, and what a run survives.

mod bad_starts;
mod doctor;
mod every_day;
mod finding_programs;
mod init;
mod leftovers;
mod machines;
mod mishaps;
pub mod paused;
mod races;
mod soak;
mod stacks;
mod surroundings;

use crate::support::Job;

const RUN: &str = "run --host host.toml --out out";

/// Writes host.toml: the short profile, with each text replaced, and `more` after it.
#[track_caller]
fn host(replacements: &[(&str, &str)], more: &str) -> Job {
    let mut profile = String::from(include_str!("profile.toml"));
    for (old, new) in replacements {
        assert!(profile.contains(old), "{old:?} is not in the profile");
        profile = profile.replace(old, new);
    }
    let job = Job::new();
    job.write("host.toml", profile + more);
    job
}

/// A check of the profile's own.
fn check(id: &str, steps: &str) -> String {
    format!("[[check]]\nid = '{id}'\nrequirement = 'It works.'\nsteps = [{steps}]\n")
}

/// Fails if any file of the run's folder holds `value`.
fn assert_unpublished(job: &Job, value: &str) {
    let found = job.program("grep").args(["-rlF", value, "out"]).output().expect("grep");
    assert_eq!(found.status.code(), Some(1), "{value} is in {}", String::from_utf8_lossy(&found.stdout));
}
