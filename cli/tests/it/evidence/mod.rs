//! What a CI job gates on and a reviewer reads: baselines, reports, comparisons and the catalogue.

mod catalogue;
mod page;
mod runs;
mod stored;
mod story;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

/// Markup, terminal escapes and CI commands, as a host might send them.
const HOSTILE: &str = "</script><img src=x onerror=\"document.title='taken'\">\x1b[2J\n::error::x";

/// The working folder of a CI job.
struct Job {
    folder: tempfile::TempDir,
}

impl Job {
    fn new() -> Self {
        Self { folder: tempfile::Builder::new().prefix("a job ").tempdir().expect("a folder") }
    }

    fn path(&self, within: &str) -> PathBuf {
        self.folder.path().join(within)
    }

    fn read(&self, within: &str) -> String {
        fs::read_to_string(self.path(within)).unwrap_or_else(|error| panic!("{within}: {error}"))
    }

    fn write(&self, within: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(within);
        fs::create_dir_all(path.parent().expect("a parent"))
            .and_then(|()| fs::write(path, contents))
            .expect("a file");
    }

    fn report(&self, run: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{run}/report.json"))).expect("a report")
    }

    /// Never inherits the variables of the CI job that runs these tests.
    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env_clear().env("HOME", self.path("home"));
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_hostproof"));
        command.args(arguments.split_whitespace());
        command
    }

    /// Runs hostproof, and returns all that it printed.
    #[track_caller]
    fn exits(&self, code: i32, arguments: &str) -> String {
        exits(code, &mut self.command(arguments))
    }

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

#[track_caller]
fn exits(code: i32, command: &mut Command) -> String {
    let output = command.output().expect("the command starts");
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "{command:?} printed:\n{printed}");
    printed
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// A file of the repository.
fn repository(path: &str) -> String {
    format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))
}
