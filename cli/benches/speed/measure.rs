//! Times whole processes, from start to exit.

use std::io::{Read, Seek};
use std::num::NonZeroUsize;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

/// How often each side is measured: five times, unless `ROUNDS` says otherwise.
fn rounds() -> Result<usize> {
    let rounds = std::env::var("ROUNDS").unwrap_or("5".into());
    Ok(rounds.parse::<NonZeroUsize>().context("ROUNDS must be a number above 0")?.get())
}

#[derive(Clone, Copy)]
pub struct Cost {
    seconds: f64,
    /// Of the process itself, without its children.
    megabytes: f64,
}

impl Cost {
    pub fn of(command: &mut Command, good_codes: &[i32]) -> Result<Self> {
        let mut printed = tempfile::tempfile()?;
        command.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(printed.try_clone()?);
        let started = Instant::now();
        let mut child = command.spawn()?;
        let (running, ended) = mpsc::channel::<()>();
        let pid = child.id();
        let watcher = std::thread::spawn(move || watch_memory(pid, &ended));
        let status = child.wait()?;
        let seconds = started.elapsed().as_secs_f64();
        drop(running);
        if !status.code().is_some_and(|code| good_codes.contains(&code)) {
            let mut text = String::new();
            printed.rewind().and_then(|()| printed.read_to_string(&mut text))?;
            bail!("{command:?} ended with {status}:\n{text}");
        }
        Ok(Self { seconds, megabytes: watcher.join().unwrap_or_default() })
    }
}

/// The kernel keeps the peak, but only while the process lives, and `wait4` would count the browser too.
fn watch_memory(pid: u32, ended: &mpsc::Receiver<()>) -> f64 {
    let read = || {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        peak.trim_end_matches("kB").trim().parse::<f64>().ok()
    };
    let mut kibibytes = 0.0;
    while ended.recv_timeout(Duration::from_millis(5)) == Err(mpsc::RecvTimeoutError::Timeout) {
        kibibytes = read().unwrap_or(kibibytes);
    }
    kibibytes * 1024.0 / 1e6
}

pub struct Costs(Vec<Cost>);

/// Measures each side once in every round, so that a change in the machine's mood falls on all alike.
pub fn in_turn<const N: usize>(mut sides: [&mut dyn FnMut() -> Result<Cost>; N]) -> Result<[Costs; N]> {
    let mut costs = std::array::from_fn(|_| Costs(Vec::new()));
    for _ in 0..rounds()? {
        for (side, costs) in sides.iter_mut().zip(&mut costs) {
            costs.0.push(side()?);
        }
    }
    Ok(costs)
}

impl Costs {
    /// The least, the median and the most.
    fn spread(&self, of: impl Fn(&Cost) -> f64) -> [f64; 3] {
        let mut values: Vec<_> = self.0.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        [0, values.len() / 2, values.len() - 1].map(|place| values[place])
    }

    pub fn print(&self, what: &str) {
        let ([least, median, most], [.., peak]) =
            (self.spread(|cost| cost.seconds), self.spread(|cost| cost.megabytes));
        let digits = if median < 10.0 { 2 } else { 1 };
        println!("| {what} | {median:.digits$} s | {least:.digits$} to {most:.digits$} s | {peak:.0} MB |");
    }

    pub fn print_ratio(&self, what: &str, other: &Self) {
        let ratio = |of: fn(&Cost) -> f64| self.spread(of)[1] / other.spread(of)[1];
        println!("| {what} | {:.2} | | {:.2} |", ratio(|cost| cost.seconds), ratio(|cost| cost.megabytes));
    }
}
