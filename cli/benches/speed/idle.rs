//! How much of a run is spent waiting, with nothing at work. The machine must have nothing else to do.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// Five of the kernel's ticks.
const SLICE: Duration = Duration::from_millis(50);
const TICK: Duration = Duration::from_millis(10);

/// The time for which all cores together have worked.
fn worked() -> Result<Duration> {
    const IDLE_FIELDS: [usize; 3] = [3, 4, 7];
    let stat = std::fs::read_to_string("/proc/stat")?;
    let fields = stat.lines().next().context("/proc/stat is empty")?.split_whitespace().skip(1).enumerate();
    let busy = fields.filter(|(place, _)| !IDLE_FIELDS.contains(place));
    Ok(TICK * busy.map(|(_, ticks)| ticks.parse::<u32>()).sum::<Result<u32, _>>()?)
}

/// In each slice of time, as much counts as idle as the work of all cores together leaves of it.
pub fn with_one_job(mut run: Command) -> Result<()> {
    let (started, mut child) = (Instant::now(), run.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
    let (mut idle, mut last) = (Duration::ZERO, (Instant::now(), worked()?));
    while child.try_wait()?.is_none() {
        std::thread::sleep(SLICE);
        let now = (Instant::now(), worked()?);
        idle += (now.0 - last.0).saturating_sub(now.1 - last.1);
        last = now;
    }
    ensure!(child.wait()?.success(), "{run:?} was not green");
    let (idle, whole) = (idle.as_secs_f64(), started.elapsed().as_secs_f64());
    println!("| reference, one job: idle | {idle:.1} s of {whole:.1} s ({:.0}%) | | |", 100.0 * idle / whole);
    Ok(())
}
