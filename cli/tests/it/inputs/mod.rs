//! Odd profiles, odd servers and secrets.

mod custom_checks;
mod odd_servers;
mod secrets;
mod templates;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rstest::rstest;
use serde_json::Value;

use crate::support::{Job, assert_has};

const CLI_HOST: &str = "format = 1\nname = 'tiny'\nkind = 'cli'\n";

fn check(id: &str, steps: &str) -> String {
    format!("[[check]]\nid = '{id}'\nrequirement = 'It holds.'\nsteps = [{steps}]\n")
}

fn with_server() -> Job {
    let job = Job::new();
    job.write("server.mjs", include_str!("server.mjs"));
    job
}

/// The first verdict of a check, in the run that was written to `run`.
fn verdict(job: &Job, id: &str) -> Value {
    let report = job.report("run");
    let found = report["checks"].as_array().into_iter().flatten().find(|check| check["id"] == id);
    found.unwrap_or_else(|| panic!("there is no {id} in {report}")).clone()
}

/// Ends the process if the test has not.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

/// Starts `server.mjs` over HTTP, and returns its URL.
fn serve(job: &Job, oddity: &str, form: &str) -> (Running, String) {
    let mut command = job.program("node");
    command.args(["server.mjs", oddity, form]).stdout(Stdio::piped());
    let mut server = Running(command.spawn().expect("a server"));
    let url = BufReader::new(server.0.stdout.take().expect("its output")).lines().next();
    (server, url.expect("a line").expect("an address"))
}

#[test]
fn init_recommends_a_strict_run_and_says_what_a_denial_needs() {
    let job = Job::new();
    insta::assert_snapshot!(job.exits(0, "init"), @r"
    Wrote hostproof.toml. Edit the lines marked CHANGE, then run:
      hostproof doctor --host hostproof.toml
      hostproof run --host hostproof.toml --strict
    With --strict, the run is also red if a security check fails, or if the profile leaves a must or a security check untried.
    A denial is tried only once the profile has `approve` and `deny` steps.
    ");
    assert_has(&job.read("hostproof.toml"), "hostproof run --host hostproof.toml --strict");
}

#[rstest]
#[case::lone_carriage_returns(CLI_HOST.replace('\n', "\r"), "LF or CRLF")]
#[case::markdown_fence(format!("```toml\n{CLI_HOST}```\n"), "remove the lines of backticks")]
#[case::no_break_space(CLI_HOST.replace("name = ", "name =\u{a0}"), "no-break space")]
fn a_profile_that_was_damaged_by_copying_says_how(#[case] text: String, #[case] help: &str) {
    let job = Job::new();
    job.write("host.toml", text);
    assert_has(&job.exits(2, "prepare --host host.toml"), help);
}
