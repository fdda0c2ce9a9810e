//! Sandboxes, supervised processes and the guard, with the real binary as their watchdog.
#![allow(clippy::unwrap_used, reason = "clippy exempts tests, but not their helpers")]

mod cleanup;
mod guard;
mod process;
mod stand_in;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use hostproof_harness::rig::{Launch, Workspace, WorkspaceOptions};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A host that ignores polite signals, leaves its session by a double fork, and keeps recreating its HOME.
/// Each of its three processes prints `pid N`.
pub const STUBBORN_HOST: &str = r#"
    trap '' TERM INT HUP
    (setsid sh -c 'echo pid $$; while :; do mkdir -p "$HOME/again"; sleep 0.01; done' &)
    (setsid sh -c 'sh -c "echo pid \$\$; exec sleep 600" & wait' &)
    echo pid $$
    exec sleep 600
"#;

fn workspace() -> Workspace {
    crate::support::workspace_with(&WorkspaceOptions::default())
}

fn launch(command: &[&str]) -> Launch {
    Launch {
        name: "host".into(),
        command: command.iter().map(|word| word.to_string()).collect(),
        ..Launch::default()
    }
}

fn shell(script: &str) -> Launch {
    launch(&["sh", "-c", script])
}

pub fn namespaces_are_allowed() -> bool {
    Command::new("unshare").args(["--map-root-user", "--net", "true"]).output().unwrap().status.success()
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The ids that [`STUBBORN_HOST`] prints, once it has printed them all.
fn stubborn_pids(output: impl Fn() -> String) -> Vec<String> {
    let pids = || {
        output().lines().filter_map(|line| line.strip_prefix("pid ")).map(String::from).collect::<Vec<_>>()
    };
    eventually("the host has started", || pids().len() == 3);
    let pids = pids();
    assert!(pids.iter().all(|pid| is_alive(pid)));
    pids
}

fn is_alive(pid: &str) -> bool {
    Path::new("/proc").join(pid).exists()
}
