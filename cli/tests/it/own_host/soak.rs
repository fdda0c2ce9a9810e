//! What only many runs can show. `./run.sh soak` runs these.

use std::fs;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::paused::{about, all_processes, heeding_sigint};
use super::{RUN, host};
use crate::rig::{STUBBORN_HOST, eventually};
use crate::support::Job;

/// Runs `work` while every core has something else to do.
fn on_busy_cores<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(2, usize::from) {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let outcome = scope.spawn(work).join();
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[test]
#[ignore = "a soak"]
fn twenty_runs_give_the_same_verdicts() {
    let job = Job::new();
    for round in 1..=20 {
        let run = || job.exits(0, &format!("run --fail-on advisory --spec draft --out {round}"));
        let is_busy = round % 4 == 0;
        let printed = if is_busy { on_busy_cores(run) } else { run() };
        assert_eq!(job.statuses(&round.to_string()), job.statuses("1"));
        let total = printed.lines().rfind(|line| line.starts_with("checks")).unwrap_or_default();
        eprintln!("run {round}{}: {total}", if is_busy { ", on busy cores" } else { "" });
    }
}

#[test]
#[ignore = "a soak"]
fn thirty_signals_at_random_moments_leave_nothing() {
    let seed = std::env::var("SOAK_SEED").map_or(1, |seed| seed.parse().expect("SOAK_SEED is a number"));
    let mut random = StdRng::seed_from_u64(seed);
    let stubborn = format!("[[process]]\nname = 'stubborn'\ncommand = ['sh', '-c', '''{STUBBORN_HOST}''']\n");
    let job = host(&[], &stubborn);
    let temporary = tempfile::tempdir_in("/tmp").expect("a folder");
    let mark = temporary.path().display().to_string();
    // Chromium's helpers overwrite their environment, but name their profile. With no process there is no port.
    let is_of_the_run = |pid: &Pid| (about(*pid, "environ") + &about(*pid, "cmdline")).contains(&mark);
    let mut most_processes = 0;
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL].repeat(10) {
        // Squared, so that many fall while things are still starting.
        let moment = Duration::from_secs(6).mul_f64(random.random::<f64>().powi(2));
        let mut command = job.command(&format!("{RUN} --jobs 2"));
        heeding_sigint(&mut command).env("TMPDIR", &mark).stdout(Stdio::null()).stderr(Stdio::null());
        let mut run = command.spawn().expect("the run starts");
        thread::sleep(moment);
        most_processes = most_processes.max(all_processes().filter(is_of_the_run).count());
        kill(Pid::from_raw(run.id().cast_signed()), signal).expect("the signal is sent");
        assert!(!run.wait().expect("the run ends").success());
        eventually(&format!("{signal} after {moment:?} has left nothing"), || {
            fs::read_dir(&mark).expect("a folder").count() == 0
                && !all_processes().any(|pid| is_of_the_run(&pid))
        });
    }
    assert!(most_processes > 20, "only {most_processes} of the run's processes were ever recognised");
}
