//! Repeats, interruptions and secrets, on a host without a page whose own checks are shell commands.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rstest::rstest;
use serde_json::json;

use super::{Job, assert_has, exits};

/// Writes host.toml. Each check is an id and a script, and passes if the script prints "fine".
fn with_checks(checks: &[(&str, &str)]) -> Job {
    let mut profile = String::from(
        "format = 1\nname = 'h'\nkind = 'cli'\npass_env = ['API_TOKEN']\nvars.note = ''\nsteps.send = [{ sleep = 0 }]\n",
    );
    for (id, script) in checks {
        let step =
            format!("{{ exec = ['sh', '-c', '''{script}'''], cwd = '.', text = 'fine', timeout = 600 }}");
        profile += &format!(
            "[[check]]\nid = '{id}'\nlevel = 'advisory'\nrequirement = 'It is fine.'\nsteps = [{step}]\n"
        );
    }
    let job = Job::new();
    job.write("host.toml", profile);
    job
}

const RUN: &str = "run --host host.toml custom/*";

#[test]
fn repeat_names_what_varies_and_no_later_pass_hides_it() {
    let job = with_checks(&[("steady", "echo fine"), ("flaky", "test -e seen && echo fine; touch seen")]);
    let printed = job.exits(1, &format!("{RUN} --repeat 3 --out out --baseline base.toml --update-baseline"));
    assert_has(&printed, "varies between repeats: fail, pass, pass");
    assert_has(&printed, "the baseline was not updated");
    let report = job.report("out");
    assert_eq!(report["judgement"]["unexpected"].as_array().map(Vec::len), Some(1));
    assert_eq!(
        json!([report["checks"][1]["id"], report["checks"][1]["status"]]),
        json!(["custom/flaky", "fail"])
    );
    job.exits(0, &format!("{RUN} --repeat 2 --out out"));
}

#[test]
fn a_shard_with_nothing_to_do_still_merges() {
    let job = with_checks(&[("only", "echo fine")]);
    job.exits(0, &format!("{RUN} --shard 1/2 --out 1"));
    job.exits(0, &format!("{RUN} --shard 2/2 --out 2"));
    assert_has(&job.exits(0, "merge 1 2 --out merged"), "1 pass");
}

#[rstest]
#[case("--shard 0/2", "from 1")]
#[case("--shard 3/2", "from 1")]
#[case("--shard 2", "such as 2/3")]
#[case("--repeat 0", "--repeat")]
#[case("--update-baseline", "--baseline")]
#[case("--baseline typo.toml", "did you mean `csp/connect-blocked`?")]
#[case("--baseline other.toml", "the baseline is for the host other")]
#[case("csp/conect-blocked", "did you mean `csp/connect-blocked`?")]
fn bad_input_is_refused_before_anything_is_written(#[case] options: &str, #[case] message: &str) {
    let job = with_checks(&[("only", "echo fine")]);
    job.write("typo.toml", "format = 1\n[expect]\n'csp/conect-blocked' = { status = 'fail' }");
    job.write("other.toml", "format = 1\nhost = 'other'");
    assert_has(&job.exits(2, &format!("{RUN} --out out {options}")), message);
    assert!(!job.path("out").exists());
}

#[rstest]
#[case(Signal::SIGTERM, Some(143), 1)]
#[case(Signal::SIGKILL, None, 0)]
fn a_run_holds_its_folder_and_leaves_an_incomplete_report(
    #[case] signal: Signal,
    #[case] code: Option<i32>,
    #[case] verdicts: usize,
) {
    let job = with_checks(&[("quick", "echo fine"), ("endless", "sleep 600")]);
    let mut command = job.command(&format!("{RUN} --out out --baseline base.toml --update-baseline"));
    let mut run = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("a run");
    let mut lines = BufReader::new(run.stdout.take().expect("its output")).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.contains("custom/quick")));
    let rival = job.command(&format!("{RUN} --exclude custom/endless --out out")).output().expect("a rival");

    kill(Pid::from_raw(run.id() as i32), signal).expect("a signal");
    let status = run.wait().expect("its end");
    assert_eq!((status.code(), status.signal().is_some()), (code, code.is_none()));
    assert_eq!(rival.status.code(), Some(2));
    assert_has(&String::from_utf8_lossy(&rival.stderr), "another hostproof is writing to out");
    let report = job.report("out");
    assert_eq!(json!([report["complete"], report["judgement"]["outcome"]]), json!([false, "broken"]));
    assert_eq!(report["checks"].as_array().map(Vec::len), Some(verdicts));
    assert!(!job.path("base.toml").exists());
    if signal == Signal::SIGTERM {
        assert_eq!(report["run"]["unreached"], json!(["custom/endless"]));
        assert_has(&job.read("out/report.html"), ">1 never reached<");
        assert_has(&job.read("out/report.html"), "<code>custom/endless</code>");
    }
}

#[test]
fn a_run_that_cannot_start_leaves_an_incomplete_report_with_the_cause() {
    let job = with_checks(&[("only", "echo fine")]);
    job.write("host.toml", format!("tools.no-such-tool = '1'\n{}", job.read("host.toml")));
    let mut run = job.command(&format!("{RUN} --out out --set note=token-of-the-user"));
    assert_has(&exits(3, run.env("API_TOKEN", "token-of-the-user")), "no-such-tool");
    assert_eq!(job.report("out")["complete"], false);
    assert_has(&job.read("out/junit.xml"), "no-such-tool");
    assert!(!everything_in(&job.path("out")).contains("token-of-the-user"));
}

#[test]
fn secrets_and_escapes_that_a_host_prints_reach_no_file_and_no_terminal() {
    let script = r#"echo {{ secret }} >secret; printf '%s \033[2J<b>\n::error::x' "$API_TOKEN {{ secret }}""#;
    let job = with_checks(&[("leaks", script)]);
    let mut run = job.command(&format!("{RUN} --out out --fail-on advisory"));
    let printed = exits(1, run.env("API_TOKEN", "token-of-the-user"));
    let stored = everything_in(&job.path("out"));
    for text in [&printed, &stored] {
        assert_has(text, "[$API_TOKEN] [secret]");
        assert!(!text.contains("token-of-the-user") && !text.contains(job.read("secret").trim()));
    }
    assert!(!printed.contains('\x1b') && !printed.lines().any(|line| line.trim_start().starts_with("::")));
}

fn everything_in(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| everything_in(&entry.path())).collect(),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).expect("a file")).into(),
    }
}
