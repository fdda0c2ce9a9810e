//! However a run ends, it leaves no process, no temporary folder and no trace in HOME, and gives nothing away.

use std::fs;

use nix::sys::signal::{Signal, kill};
use rstest::rstest;

use super::paused::{PAUSE, Paused, about, is_running};
use super::{RUN, assert_unpublished, check, host};
use crate::rig::{STUBBORN_HOST, eventually};
use crate::support::exits;

const PLANTED: &str = "planted-6f1d2c9e";

#[rstest]
#[case::success("", None, Some(0))]
#[case::failure("{ expect = 'body', text = 'not there', timeout = 0.1 }", None, Some(1))]
#[case::sigint("", Some(Signal::SIGINT), Some(130))]
#[case::sigterm("", Some(Signal::SIGTERM), Some(143))]
#[case::sigkill("", Some(Signal::SIGKILL), None)]
fn nothing_is_left(#[case] last_step: &str, #[case] signal: Option<Signal>, #[case] code: Option<i32>) {
    let stubborn = format!(
        "[[process]]\nname = 'stubborn'\ncommand = ['sh', '-c', '''env; cat ~/.netrc; {STUBBORN_HOST}''']\n"
    );
    let job = host(&[], &(stubborn + &check("held", &format!("{PAUSE}, {last_step}"))));
    job.write("home/.netrc", PLANTED);
    // Short enough to be used, and not /tmp itself.
    let temporary = tempfile::tempdir_in("/tmp").expect("a folder");
    let folders = || fs::read_dir(temporary.path()).expect("a folder").count();
    let mut command = job.command(&format!("{RUN} custom/held"));
    let mut run = Paused::start(&job, command.env("TMPDIR", temporary.path()).env("CLOUD_KEY", PLANTED));
    assert!(folders() > 0 && run.processes.len() > 10);
    assert!(about(run.pid(), "environ").contains(PLANTED));
    for &process in &run.processes {
        assert!(!about(process, "environ").contains(PLANTED), "{} has it", about(process, "cmdline"));
    }

    let ending = match signal {
        Some(signal) => kill(run.pid(), signal).map(|()| run.wait()).expect("the signal is sent"),
        None => run.finish(),
    };
    assert_eq!(ending.code(), code, "{}", job.read("printed"));
    let is_clean = || folders() == 0 && !run.processes.iter().copied().any(is_running);
    if signal == Some(Signal::SIGKILL) {
        eventually("the watchdogs have cleaned up", is_clean);
    }
    assert!(is_clean());
    assert_eq!(exits(0, job.program("find").arg("home")), "home\nhome/.netrc\n");
    assert_unpublished(&job, PLANTED);
}

#[test]
fn four_runs_at_once_do_not_disturb_each_other() {
    let job = &host(&[], "");
    std::thread::scope(|scope| {
        for run in ["1", "2", "3", "4"] {
            scope.spawn(move || {
                job.exits(0, &format!("run --host host.toml --out {run} --time-scale 3 callback/click"));
                assert_eq!(job.statuses(run), ["pass callback/click"]);
            });
        }
    });
}
