//! Nothing outlives its owner, however the owner ends.

use std::fs;
use std::process::{Command, Stdio};

use hostproof_harness::rig::{Process, WorkspaceOptions, run_to_end};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rstest::rstest;

use super::{PATIENCE, STUBBORN_HOST, eventually, is_alive, shell, stand_in, stubborn_pids, workspace};

#[tokio::test]
async fn stopping_ends_a_stubborn_host_and_then_frees_its_folders() {
    let workspace = workspace();
    let root = workspace.root().to_owned();
    let host = Process::spawn(&workspace, shell(STUBBORN_HOST)).unwrap();
    let pids = stubborn_pids(|| host.output());

    drop(workspace);
    assert!(root.join("project").exists(), "a running process keeps its sandbox");
    host.stop().await;
    assert!(!pids.iter().any(|pid| is_alive(pid)));
    assert!(!root.exists());
}

#[tokio::test]
async fn a_command_that_exits_takes_its_daemon_with_it() {
    let finished = run_to_end(&workspace(), shell("setsid sleep 600 & echo $!"), PATIENCE).await.unwrap();
    assert_eq!(finished.code, Some(0));
    assert!(!is_alive(finished.output.trim()));
}

#[rstest]
fn a_signal_to_the_orchestrators_group_leaves_nothing(
    #[values(Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL)] signal: Signal,
) {
    let (logs, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir_in("/tmp").unwrap());
    let folders = || fs::read_dir(temporary.path()).unwrap().count();
    let mut orchestrator =
        stand_in::command(STUBBORN_HOST, logs.path()).env("TMPDIR", temporary.path()).spawn().unwrap();
    let pids = stubborn_pids(|| fs::read_to_string(logs.path().join("host.log")).unwrap_or_default());
    assert_eq!(folders(), 1);

    killpg(Pid::from_raw(orchestrator.id().cast_signed()), signal).unwrap();
    assert_eq!(orchestrator.wait().unwrap().code(), None);
    eventually("the folder is gone", || folders() == 0);
    assert!(!pids.iter().any(|pid| is_alive(pid)), "the processes go before the folder");
}

#[tokio::test]
async fn removal_copes_with_read_only_folders_and_follows_no_link() {
    let outside = tempfile::tempdir().unwrap();
    fs::write(outside.path().join("precious"), "").unwrap();
    let workspace = workspace();
    let root = workspace.root().to_owned();
    std::os::unix::fs::symlink(outside.path(), workspace.home().join("link")).unwrap();
    let locked =
        run_to_end(&workspace, shell("mkdir -p a/b && touch a/b/c && chmod 0 a/b a"), PATIENCE).await;
    assert_eq!(locked.unwrap().code, Some(0));

    drop(workspace);
    assert!(!root.exists());
    assert!(outside.path().join("precious").exists());
}

#[test]
fn a_kept_workspace_stays() {
    let options = WorkspaceOptions { keep: true, ..WorkspaceOptions::default() };
    let root = crate::support::workspace_with(&options).root().to_owned();
    assert!(root.join("home").is_dir());
    fs::remove_dir_all(root).unwrap();
}

#[test]
fn the_watchdog_removes_no_other_folder() {
    let folder = tempfile::tempdir().unwrap();
    let mut watchdog = Command::new(env!("CARGO_BIN_EXE_hostproof"));
    let output =
        watchdog.args(["watchdog", "--remove"]).arg(folder.path()).stdin(Stdio::null()).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(folder.path().exists());
}
