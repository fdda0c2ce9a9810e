//! What a profile can ask of its surroundings: a host that is already running, variables, stubs and its own folder.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use hostproof_harness::rig::free_port;

use super::{RUN, assert_unpublished, check, host};
use crate::support::{Job, assert_has, exits};

const TOKEN: &str = "token-90b7e3a1";

struct Owned(Child);

impl Drop for Owned {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

/// Writes host.toml, and returns the ports of the page, the model and the server.
fn with_fixed_ports(job: &Job) -> [u16; 3] {
    let [web, model, server] = [(); 3].map(|()| free_port().expect("a port"));
    let steps = include_str!("profile.toml").split_once("[steps]").expect("steps").1;
    let steps = steps.replace("{{ secret }}", "{{ env.TOKEN }}");
    job.write(
        "host.toml",
        format!(
            "format = 1\nname = 'running'\ntransport = 'http'\npass_env = ['TOKEN']\n\
             ports = {{ web = {web}, model = {model}, server = {server} }}\n[steps]{steps}"
        ) + &check("soils", "{ script = 'localStorage.soiled = 1' }, { exec = ['no-such-program'] }")
            + &check("clean", "{ script = 'return localStorage.soiled ?? `clean`', text = 'clean' }"),
    );
    [web, model, server]
}

#[test]
fn a_running_host_is_configured_while_the_run_waits_and_keeps_its_connection() {
    let job = Job::new();
    let [web, model, server] = with_fixed_ports(&job);
    let checks = "custom/* negotiation/ui-extension callback/click callback/server-gone";
    let mut command = job.command(&format!("{RUN} --wait {checks}"));
    command.env("TOKEN", TOKEN).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut run = Owned(command.spawn().expect("the run starts"));
    let mut lines = BufReader::new(run.0.stdout.take().expect("a pipe")).lines().map_while(Result::ok);
    let directions = String::from_iter(lines.by_ref().take_while(|line| !line.contains("Press Enter")));
    let (model, server) = (format!("http://127.0.0.1:{model}/v1"), format!("http://127.0.0.1:{server}/mcp"));
    assert_has(&directions, &model);
    assert_has(&directions, &server);

    let mut command = job.command(&format!("reference-host --port {web} --model-url {model} --url {server}"));
    command.env("HOSTPROOF_REFERENCE_SECRET", TOKEN).stdout(Stdio::piped());
    let mut running = Owned(command.spawn().expect("the host starts"));
    BufReader::new(running.0.stdout.as_mut().expect("a pipe"))
        .lines()
        .next()
        .expect("its address")
        .expect("text");
    writeln!(run.0.stdin.as_mut().expect("a pipe")).expect("Enter is pressed");

    let printed = Vec::from_iter(lines).join("\n");
    assert_eq!(run.0.wait().expect("the run ends").code(), Some(3), "{printed}");
    let expected = [
        "error custom/soils",
        "pass custom/clean",
        "pass negotiation/ui-extension",
        "pass callback/click",
        "skipped callback/server-gone",
    ];
    assert_eq!(job.statuses("out"), expected, "{printed}");
    assert_eq!(job.read("out/journal.jsonl").matches(r#""summary":"initialize""#).count(), 1);
    assert_eq!(job.report("out")["run"]["isolation"], "not isolated: the host was already running");
    assert!(matches!(running.0.try_wait(), Ok(None)));
    assert_unpublished(&job, TOKEN);
}

#[test]
fn a_host_that_is_not_running_after_all_is_asked_for() {
    let job = Job::new();
    with_fixed_ports(&job);
    let printed = exits(3, job.command(RUN).env("TOKEN", TOKEN));
    assert_has(&printed, "start it first, or give --wait");
    assert!(!printed.contains(TOKEN));
}

#[test]
fn stubs_are_templates_and_paths_start_at_the_profile() {
    let declared = r#"
        [[stub]]
        url = "https://updates.invalid/{{ port.web }}"
        headers = { content-type = "text/{{ 'plain' }}" }
        body = "latest for {{ model.name }}"

        [[process]]
        name = "helper"
        command = ["bin/shell", "-c", "echo $TOKEN > given; echo got $TOKEN; exec sleep 600"]
        cwd = "work"
    "#;
    let steps = "{ goto = 'https://updates.invalid/{{ port.web }}/check' }, \
        { script = 'return `${document.contentType} ${document.body.innerText}`', \
          text = 'text/plain latest for {{ model.name }}' }, \
        { exec = ['sh', '-c', 'until test -s work/given; do sleep 0.02; done'], cwd = '.' }";
    let job = host(
        &[("format = 1", "format = 1\npass_env = ['TOKEN']")],
        &(declared.to_owned() + &check("stub", steps)),
    );
    job.write("work/given", "");
    std::fs::create_dir(job.path("bin")).expect("a folder");
    std::os::unix::fs::symlink("/bin/sh", job.path("bin/shell")).expect("a link");

    let mut command = job.command("run --host ../host.toml --out ../out custom/stub");
    exits(0, command.current_dir(job.path("bin")).env("TOKEN", TOKEN));
    assert_eq!(job.read("work/given").trim(), TOKEN);
    assert_has(&job.read("out/logs/helper.log"), "got [$TOKEN]");
    assert_unpublished(&job, TOKEN);
}
