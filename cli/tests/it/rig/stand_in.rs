//! A minimal orchestrator in a process of its own, for tests that kill it, isolate it or set its environment.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, panic, process};

use hostproof_harness::rig::{WorkspaceOptions, isolate, run_to_end};
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};

use super::{PATIENCE, shell};

/// Runs `script` in a workspace, logging to `logs/host.log`, with `PASSED` passed through.
pub fn command(script: &str, logs: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["rig::stand_in::orchestrate", "--exact", "--ignored", "--nocapture"])
        .arg("--test-threads=1");
    command.env("STAND_IN_SCRIPT", script).env("STAND_IN_LOGS", logs).process_group(0).stdout(Stdio::null());
    // A shell starts background jobs with SIGINT ignored, and their children inherit that.
    // SAFETY: signal is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(signal(Signal::SIGINT, SigHandler::SigDfl).map(drop)?)) };
    command
}

#[test]
#[ignore = "other tests run it as a child process"]
fn orchestrate() {
    let (Ok(script), Some(logs)) = (env::var("STAND_IN_SCRIPT"), env::var_os("STAND_IN_LOGS")) else {
        return;
    };
    // Only a fork gets a test the single thread that `isolate` requires.
    // SAFETY: the one other thread is the test runner's, which holds no lock while it waits for this one.
    match unsafe { fork() }.unwrap() {
        ForkResult::Parent { child } => assert_eq!(waitpid(child, None), Ok(WaitStatus::Exited(child, 0))),
        ForkResult::Child => {
            process::exit(panic::catch_unwind(|| run(&script, logs.as_ref())).is_err().into())
        }
    }
}

fn run(script: &str, logs: &Path) {
    println!("{}", isolate());
    let options = WorkspaceOptions {
        logs: logs.into(),
        pass_env: vec!["PASSED".into(), "http_proxy".into()],
        proxy: Some(([127, 0, 0, 1], 9).into()),
        ..WorkspaceOptions::default()
    };
    let workspace = crate::support::workspace_with(&options);
    let mut launch = shell(script);
    launch.env.insert("TOKEN".into(), workspace.secret().into());
    let finished =
        tokio::runtime::Runtime::new().unwrap().block_on(run_to_end(&workspace, launch, PATIENCE)).unwrap();
    println!("{}", finished.output);
}
