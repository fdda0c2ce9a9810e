//! Machines that differ from ours: another user, awkward variables, no namespaces, nowhere to write.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::unistd::geteuid;
use rstest::rstest;

use super::paused::{PAUSE, Paused, about};
use super::{RUN, check, host};
use crate::rig::namespaces_are_allowed;
use crate::support::{Job, assert_has, exits};

const NOBODY: u32 = 65534;
/// A click, and a probe whose control goes through the guard.
const CHECKS: [&str; 2] = ["callback/click", "csp/default-deny"];

/// hostproof, after a shell has run `first` as root of a user namespace and a mount namespace of its own.
fn after(job: &Job, first: &str) -> Command {
    let mut command = job.program("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", &format!(r#"{first} && exec "$@""#), "sh"]);
    command.arg(env!("CARGO_BIN_EXE_hostproof"));
    command
}

fn as_ordinary_user(job: &Job) -> Command {
    if !geteuid().is_root() {
        return job.command("");
    }
    // The checkout may be in a folder that only root can enter.
    exits(0, job.program("cp").arg(env!("CARGO_BIN_EXE_hostproof")).arg("."));
    fs::set_permissions(job.path(""), Permissions::from_mode(0o777)).expect("a mode");
    let mut command = job.program("./hostproof");
    command.uid(NOBODY).gid(NOBODY);
    command
}

fn with_awkward_variables(job: &Job) -> Command {
    let long = job.path(&"long".repeat(30));
    fs::create_dir(&long).expect("a folder");
    let mut command = job.command("");
    let proxies = ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
    command.env("TMPDIR", long).envs(proxies.map(|name| (name, "http://proxy.test:3128")));
    command
}

fn without_namespaces(job: &Job) -> Command {
    match namespaces_are_allowed() {
        true => after(job, "echo 0 > /proc/sys/user/max_net_namespaces"),
        false => job.command(""),
    }
}

#[rstest]
#[case::ordinary_user(as_ordinary_user)]
#[case::long_tmpdir_and_proxies(with_awkward_variables)]
#[case::no_namespaces(without_namespaces)]
fn the_checks_pass(#[case] hostproof: fn(&Job) -> Command) {
    let job = host(&[], "");
    exits(0, hostproof(&job).args(RUN.split(' ')).args(CHECKS));
    assert_eq!(job.statuses("out"), CHECKS.map(|check| format!("pass {check}")));
}

#[test]
fn a_read_only_output_folder_is_refused_before_anything_starts() {
    let job = host(&[], "");
    fs::create_dir(job.path("out")).expect("a folder");
    fs::set_permissions(job.path("out"), Permissions::from_mode(0o555)).expect("a mode");
    let printed = exits(2, as_ordinary_user(&job).args(RUN.split(' ')));
    assert_has(&printed, "Permission denied");
    assert_has(&printed, "--out");
}

#[rstest]
#[case::from_the_start("4k")]
#[case::in_mid_run("100k")]
#[ignore = "needs user namespaces to mount a small disk; ./run.sh test runs it where they are allowed"]
fn a_full_output_folder_breaks_the_run_and_says_so(#[case] size: &str) {
    let job = host(&[], "");
    let mut command = after(&job, &format!("mkdir out && mount -t tmpfs -o size={size} small out"));
    assert_has(&exits(3, command.args(RUN.split(' ')).args(CHECKS)), "No space left on device");
}

#[test]
fn every_port_of_a_run_is_on_loopback() {
    const LISTENING: &str = "0A";
    const LOOPBACK: [&str; 2] = ["0100007F:", "00000000000000000000000001000000:"];
    let job = host(&[], &check("held", PAUSE));
    let mut run = Paused::start(&job, &mut job.command(&format!("{RUN} custom/held")));
    let open_files = run.processes.iter().chain(&[run.pid()]).map(|pid| format!("/proc/{pid}/fd")).collect();
    let sockets = sockets_in(open_files);
    let tables = about(run.pid(), "net/tcp") + &about(run.pid(), "net/tcp6");
    let rows = tables.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let ours = rows.filter(|row| row[3] == LISTENING && sockets.contains(&format!("socket:[{}]", row[9])));
    let addresses = Vec::from_iter(ours.map(|row| row[1]));
    // The guard, the model, the server, the host and the driver, at least.
    assert!(addresses.len() >= 5, "{addresses:?}");
    for address in addresses {
        assert!(LOOPBACK.iter().any(|loopback| address.starts_with(loopback)), "{address}");
    }
    assert_eq!(run.finish().code(), Some(0));
}

fn sockets_in(folders: Vec<String>) -> Vec<String> {
    let files = folders.into_iter().flat_map(fs::read_dir).flatten().flatten();
    files.flat_map(|file| fs::read_link(file.path())).map(|target| target.display().to_string()).collect()
}
