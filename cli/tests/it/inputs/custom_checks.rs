//! Which endings of a step are a failure of the host, and which are an error of the run.

use rstest::rstest;

use super::{CLI_HOST, check, serve, verdict, with_server};
use crate::support::{Job, assert_has};

const RUN: &str = "run --host host.toml --out run";

fn write_host(job: &Job, send: &str, step: &str) {
    job.write("host.toml", format!("{CLI_HOST}steps.send = [{send}]\n{}", check("a", step)));
}

#[test]
fn a_command_that_exits_with_1_is_a_failure_that_a_baseline_can_hold() {
    let job = Job::new();
    write_host(&job, "{ exec = ['true'] }", "{ exec = ['test', '!', '-e', '{{ profile_dir }}/a.broken'] }");
    job.exits(0, &format!("{RUN} custom/a"));

    job.write("a.broken", "");
    assert_has(&job.exits(1, &format!("{RUN} custom/a")), "it exited with 1");
    assert_eq!(job.statuses("run"), ["fail custom/a"]);
    job.exits(0, &format!("{RUN} custom/a --baseline known.toml --update-baseline"));
    job.exits(0, &format!("{RUN} custom/a --baseline known.toml"));
}

#[rstest]
#[case::no_program("{ exec = ['no-such-program'] }", "is not on PATH")]
#[case::no_program_in_a_shell("{ exec = ['sh', '-c', 'no-such-program'] }", "exited with 127")]
#[case::killed("{ exec = ['sh', '-c', 'kill -9 $$'] }", "a signal ended it")]
#[case::too_slow("{ exec = ['sleep', '600'], timeout = 0.1 }", "did not end")]
#[case::no_listener("{ http = 'http://127.0.0.1:{{ port.unused }}/' }", "error sending request")]
fn a_step_that_gets_no_answer_is_an_error(#[case] step: &str, #[case] cause: &str) {
    let job = Job::new();
    write_host(&job, "{ exec = ['true'] }", step);
    assert_has(&job.exits(3, &format!("{RUN} custom/a")), cause);
    assert_eq!(job.statuses("run"), ["error custom/a"]);
}

#[test]
fn another_http_status_is_a_failure() {
    let job = with_server();
    let (_server, url) = serve(&job, "none", "json");
    write_host(&job, "{ exec = ['true'] }", &format!("{{ http = '{url}' }}"));
    // With a fixed port and no process, the run is not isolated, and so can reach the server.
    let port = hostproof_harness::rig::free_port().expect("a port");
    job.write("host.toml", format!("transport = 'http'\nports.model = {port}\n{}", job.read("host.toml")));
    assert_has(&job.exits(1, &format!("{RUN} custom/a")), "the status is 405");
}

#[test]
fn a_command_that_exits_with_1_in_an_action_is_an_error() {
    let job = Job::new();
    write_host(&job, "{ exec = ['false'] }", "{ exec = ['true'] }");
    assert_has(&job.exits(3, &format!("{RUN} negotiation/ui-extension")), "exec false: it exited with 1");
    assert_eq!(verdict(&job, "negotiation/ui-extension")["status"], "error");
}
