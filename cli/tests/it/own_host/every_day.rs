//! `--failed`, `--watch` and `--pause`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{RUN, check, host};
use crate::support::{Job, assert_has};

/// Passes once the file `mended` is beside the profile.
fn mendable() -> String {
    check("mended", r#"{ exec = ["test", "-e", "{{ profile_dir }}/mended"] }"#)
}

struct Running(Child, BufReader<ChildStdout>);

impl Running {
    fn start(job: &Job, arguments: &str) -> Self {
        let child = job.command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.expect("it starts");
        let output = BufReader::new(child.stdout.take().expect("its output"));
        Self(child, output)
    }

    fn read_until(&mut self, end: &str) -> String {
        let mut printed = String::new();
        while !printed.contains(end) {
            assert!(self.1.read_line(&mut printed).expect("a line") > 0, "no {end:?} in:\n{printed}");
        }
        printed
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill());
    }
}

#[test]
fn failed_runs_only_what_went_wrong_even_into_the_same_folder() {
    let job = host(&[], &mendable());
    job.exits(1, &format!("{RUN} custom/mended resource/render"));
    assert_has(&job.exits(2, "run --failed out"), "give the same --host");
    job.write("mended", "");
    job.exits(0, &format!("{RUN} --failed out"));
    assert_eq!(job.statuses("out"), ["pass custom/mended"]);
    assert_has(&job.exits(0, &format!("{RUN} --failed=out")), "Nothing to run");
}

#[test]
fn watch_runs_again_in_the_same_browser_and_outlives_a_broken_profile() {
    let job = host(&[], &mendable());
    let mut run = Running::start(&job, &format!("{RUN} custom/mended --watch"));
    assert_has(&run.read_until("Watching"), "fail ");
    let browsers = |parent: u32| {
        let listed = job.program("pgrep").args(["-P", &parent.to_string(), "-f", "chromedriver"]).output();
        String::from_utf8(listed.expect("pgrep").stdout).expect("text")
    };
    let first = browsers(run.0.id());

    let profile = job.read("host.toml");
    job.write("host.toml", "format =");
    assert_has(&run.read_until("Watching"), "host.toml has changed");
    job.write("host.toml", profile.replace("\"-e\"", "\"-n\""));
    assert_has(&run.read_until("Watching"), "GREEN");
    assert!(!first.is_empty() && browsers(run.0.id()) == first);

    kill(Pid::from_raw(run.0.id().cast_signed()), Signal::SIGINT).expect("a signal");
    assert_eq!(run.0.wait().expect("its end").code(), Some(130));
    assert_eq!(job.statuses("out"), ["pass custom/mended"]);
    job.exits(0, "verify out");
}

#[test]
fn pause_leaves_the_host_reachable_until_enter() {
    let job = host(&[], &mendable());
    let mut run = Running::start(&job, &format!("{RUN} custom/mended --pause"));
    let printed = run.read_until("Press Enter");
    assert_has(&printed, "chrome://inspect");
    let address = printed.split("page      http://").nth(1).and_then(|rest| rest.split('/').next());
    let mut page = TcpStream::connect(address.expect("the page's address")).expect("the host is alive");
    write!(page, "GET / HTTP/1.0\r\nHost: {}\r\n\r\n", address.unwrap_or_default()).expect("a request");
    let mut answer = String::new();
    page.read_to_string(&mut answer).expect("an answer");
    assert_has(&answer, " 200 OK");

    writeln!(run.0.stdin.as_ref().expect("its input")).expect("Enter");
    run.read_until("report");
    assert_eq!(run.0.wait().expect("its end").code(), Some(1));
}
