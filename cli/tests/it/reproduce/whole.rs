//! A write that is cut short leaves the old file whole. A limit on the size of files stands in for a full disk.

use std::os::unix::process::ExitStatusExt;

use nix::sys::signal::Signal;
use rstest::rstest;
use serde_json::json;

use super::{Job, RUN, shell, tiny};

/// Runs hostproof until a file passes 500 KiB. That kills it, or else it gets an error and exits with `code`.
fn cut_short(job: &Job, is_killed: bool, code: i32, arguments: &str) -> String {
    let trap = if is_killed { "" } else { "trap '' XFSZ;" };
    let script = format!("{trap} ulimit -c 0; ulimit -f 1000; exec \"$0\" \"$@\"");
    let mut command = job.program("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_hostproof")]).args(arguments.split_whitespace());
    let output = command.output().expect("a shell");
    let due = if is_killed { (None, Some(Signal::SIGXFSZ as i32)) } else { (Some(code), None) };
    assert_eq!((output.status.code(), output.status.signal()), due, "{output:?}");
    String::from_utf8_lossy(&output.stderr).into()
}

#[rstest]
fn a_baseline_stays_whole(#[values(true, false)] is_killed: bool) {
    let job = tiny();
    job.exits(0, &format!("{RUN} --shard 1/1 --out shard"));
    let comments = "# A comment that a person wrote.\n".repeat(20_000);
    let baseline = format!("format = 1\n{comments}[expect]\n'custom/a' = {{ status = 'fail' }}\n");
    job.write("kept/base.toml", &baseline);
    // Without a bundle, nothing but the baseline is large enough to pass the limit.
    shell(&job, "rm -r shard/reproduce");

    let update = "merge shard --out merged --baseline kept/base.toml --update-baseline";
    let printed = cut_short(&job, is_killed, 1, update);
    assert!(is_killed || printed.contains("cannot write the baseline"), "{printed}");
    assert!(job.read("kept/base.toml") == baseline);
    job.exits(0, update);
    assert!(!job.read("kept/base.toml").contains("custom/a"));
}

#[rstest]
fn a_report_stays_whole_and_is_not_green(#[values(true, false)] is_killed: bool) {
    let job = tiny();
    // The final report has this text once for each check, and so is the first file to pass the limit.
    let check = |number| {
        format!(
            "[[check]]\nid = 'c{number}'\nrequirement = '{}'\nsteps = [{{ sleep = 0 }}]\n",
            "\"".repeat(30_000)
        )
    };
    job.write("host/tiny.toml", job.read("host/tiny.toml") + &String::from_iter((0..10).map(check)));

    cut_short(&job, is_killed, 3, &format!("{RUN} --out run"));
    let report = job.report("run");
    assert_eq!(json!([report["complete"], report["judgement"]["outcome"]]), json!([false, "broken"]));
    job.exits(0, &format!("{RUN} --out run"));
    assert_eq!(shell(&job, "find run -name '.*'"), "run/.hostproof-out\n");
}
