//! Running the binary in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use hostproof_evidence::redact::Redactor;
use hostproof_harness::os;
use hostproof_harness::rig::{Workspace, WorkspaceOptions};
use serde_json::Value;

/// The working folder of a CI job.
pub struct Job {
    pub folder: tempfile::TempDir,
}

impl Job {
    pub fn new() -> Self {
        Self { folder: tempfile::Builder::new().prefix("a job ").tempdir().expect("a folder") }
    }

    pub fn path(&self, within: &str) -> PathBuf {
        self.folder.path().join(within)
    }

    pub fn read(&self, within: &str) -> String {
        fs::read_to_string(self.path(within)).unwrap_or_else(|error| panic!("{within}: {error}"))
    }

    pub fn write(&self, within: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(within);
        fs::create_dir_all(path.parent().expect("a parent"))
            .and_then(|()| fs::write(path, contents))
            .expect("a file");
    }

    pub fn report(&self, run: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{run}/report.json"))).expect("a report")
    }

    /// Never inherits the variables of the CI job that runs these tests.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env_clear().env("HOME", self.path("home"));
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOSTPROOF_AXE", repository("node_modules/axe-core"));
        command
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_hostproof"));
        command.args(arguments.split_whitespace());
        command
    }

    /// Runs hostproof, and returns all that it printed.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &str) -> String {
        exits(code, &mut self.command(arguments))
    }

    /// Like [`Self::exits`], with the user's own source cache and registry settings, so that a host is fetched once.
    #[track_caller]
    pub fn exits_with_sources(&self, code: i32, arguments: &str) -> String {
        let mut command = self.command(arguments);
        exits(
            code,
            command.envs(
                std::env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"GITHUB_")),
            ),
        )
    }

    /// Each check of a run, as `STATUS ID`.
    pub fn statuses(&self, run: &str) -> Vec<String> {
        let line = |check: &Value| Some(format!("{} {}", check["status"].as_str()?, check["id"].as_str()?));
        self.report(run)["checks"].as_array().into_iter().flatten().filter_map(line).collect()
    }
}

#[track_caller]
pub fn exits(code: i32, command: &mut Command) -> String {
    let output = command.output().expect("the command starts");
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "{command:?} printed:\n{printed}");
    printed
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// A workspace for a test that uses the harness in its own process, with the real binary as its watchdog.
pub fn workspace_with(options: &WorkspaceOptions) -> Workspace {
    os::set_own_binary(env!("CARGO_BIN_EXE_hostproof"));
    Workspace::new(options, &Redactor::default()).expect("a workspace")
}

/// A file of the repository.
pub fn repository(path: &str) -> String {
    format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))
}
