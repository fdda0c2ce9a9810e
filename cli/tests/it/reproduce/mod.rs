//! Locking sources, and verifying and repeating a stored run.

mod carried;
mod lock;
mod repeat;
mod stale;
mod verify;
mod whole;

use std::fs;

use serde_json::Value;

use crate::support::{Job, assert_has, exits, repository};

/// A host without a browser. Its check `a` or `b` fails while `glue/a.broken` or `glue/b.broken` exists.
const PROFILE: &str = r#"format = 1
name = "tiny"
kind = "cli"
pass_env = ["API_TOKEN"]
vars.word = "fine"
steps.send = [{ sleep = 0 }]

[[check]]
id = "a"
requirement = "a holds"
steps = [{ exec = ["{{ profile_dir }}/glue/check.sh", "a", "{{ vars.word }}"], text = "fine" }]

[[check]]
id = "b"
requirement = "b holds"
steps = [{ exec = ["{{ profile_dir }}/glue/check.sh", "b", "fine"], cwd = "glue", text = "fine" }]
"#;

const RUN: &str = "run --host host/tiny.toml custom/*";

fn tiny() -> Job {
    let job = Job::new();
    job.write("host/tiny.toml", PROFILE);
    job.write("host/glue/check.sh", "#!/bin/sh\ntest -e \"$(dirname \"$0\")/$1.broken\" || echo \"$2\"\n");
    shell(&job, "chmod +x host/glue/check.sh");
    job
}

/// A green run of [`tiny`], in the folder `run`.
fn ran() -> Job {
    let job = tiny();
    job.exits(0, &format!("{RUN} --out run"));
    job
}

#[track_caller]
fn shell(job: &Job, script: &str) -> String {
    exits(0, job.program("sh").args(["-ec", script]))
}

/// Hands a run to a stranger as a CI server does, without its modes, hidden files and empty folders.
fn sent(job: &Job, run: &str) -> Job {
    let stranger = Job::new();
    for file in shell(job, &format!("cd {run}; find . -type f ! -name '.*'")).lines() {
        stranger.write(&format!("copy/{file}"), fs::read(job.path(run).join(file)).expect("a file"));
    }
    stranger
}

fn edit_json(job: &Job, file: &str, edit: impl FnOnce(&mut Value)) {
    let mut json = serde_json::from_str(&job.read(file)).expect("JSON");
    edit(&mut json);
    job.write(file, json.to_string());
}

/// Writes new digests, as anyone can who has edited a run.
fn renew_digests(job: &Job, run: &str) {
    let list = "find . -type f ! -name digests.json ! -name .hostproof-out -exec sha256sum {} +";
    let sums = shell(job, &format!("cd {run}; {list}"));
    let pairs = sums.lines().filter_map(|line| line.split_once("  ./")).map(|(sum, file)| (file, sum));
    edit_json(job, &format!("{run}/digests.json"), |digests| digests["sha256"] = Value::from_iter(pairs));
}
