//! The figures of docs/performance.md. `./run.sh bench [PART...]` prints them as rows of a table.

mod floor;
mod idle;
mod journal;
mod measure;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use self::measure::{Cost, in_turn};

const HOSTPROOF: &str = env!("CARGO_BIN_EXE_hostproof");
/// What bench/host.spec.js tests.
const LIKE_PLAYWRIGHT: [&str; 5] = [
    "resource/render",
    "callback/click",
    "consent/deny-blocks",
    "csp/connect-blocked",
    "navigation/self-blocked",
];

fn main() -> Result<()> {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    if let ["floor", host, views] = words[..] {
        return floor::open_views(host, views.parse()?);
    }
    ensure!(
        !words.is_empty(),
        "name the parts: one-check, playwright, journal, jobs, idle, first-release, or a host"
    );
    let folder = tempfile::tempdir()?;
    let out = folder.path();
    println!("| What | Median | Range | Peak memory |\n|---|---|---|---|");
    for part in words {
        match part {
            "one-check" => one_check(out)?,
            "playwright" => against_playwright(out)?,
            "journal" => journal::scale(out)?,
            "jobs" => jobs(out)?,
            "idle" => idle::with_one_job(run(out, &["--jobs", "1"]))?,
            "first-release" => against_first_release(out)?,
            host => against_floor(host, out)?,
        }
    }
    Ok(())
}

fn run(out: &Path, arguments: &[&str]) -> Command {
    run_with(HOSTPROOF, out, arguments)
}

fn run_with(binary: &str, out: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(binary);
    command.arg("run").arg("--out").arg(out.join("run")).args(arguments);
    command
}

fn one_check(out: &Path) -> Result<()> {
    let [cost] = in_turn([&mut || Cost::of(&mut run(out, &["callback/click"]), &[0])])?;
    cost.print("`callback/click` alone");
    Ok(())
}

fn against_playwright(out: &Path) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut playwright = Command::new(root.join("node_modules/.bin/playwright"));
    playwright.args(["test", "--output"]).arg(out.join("playwright"));
    playwright.current_dir(root.join("bench")).env("HOSTPROOF", HOSTPROOF);
    let [ours, theirs] = in_turn([&mut || Cost::of(&mut run(out, &LIKE_PLAYWRIGHT), &[0]), &mut || {
        Cost::of(&mut playwright, &[0])
    }])?;
    ours.print("Five checks");
    theirs.print("The same in Playwright Test");
    ours.print_ratio("Five checks ÷ Playwright", &theirs);
    Ok(())
}

fn jobs(out: &Path) -> Result<()> {
    let with = |jobs| move || Cost::of(&mut run(out, &["--jobs", jobs]), &[0]);
    let costs = in_turn([&mut with("1"), &mut with("2"), &mut with("3"), &mut with("4")])?;
    for (jobs, cost) in (1..).zip(costs) {
        cost.print(&format!("reference, `--jobs {jobs}`"));
    }
    Ok(())
}

fn against_first_release(out: &Path) -> Result<()> {
    let first =
        std::env::var("FIRST_RELEASE").context("FIRST_RELEASE must name a binary; use ./run.sh bench")?;
    // A real host has findings, and so has a small one.
    let timed = |binary, arguments| move || Cost::of(&mut run_with(binary, out, arguments), &[0, 1]);
    let [now, then, smallest] = in_turn([
        &mut timed(HOSTPROOF, &[]),
        &mut timed(&first, &[]),
        &mut timed(HOSTPROOF, &["--set", "variant=smallest-host"]),
    ])?;
    now.print("reference, whole suite");
    then.print("reference, first release");
    smallest.print("The variant `smallest-host`");
    now.print_ratio("reference ÷ first release", &then);
    for binary in [HOSTPROOF, &first] {
        Cost::of(Command::new(binary).args(["prepare", "--host", "mcp-use"]), &[0])?;
    }
    let [now, then] =
        in_turn([&mut timed(HOSTPROOF, &["--host", "mcp-use"]), &mut timed(&first, &["--host", "mcp-use"])])?;
    now.print("mcp-use, whole suite");
    then.print("mcp-use, first release");
    now.print_ratio("mcp-use ÷ first release", &then);
    Ok(())
}

fn against_floor(host: &str, out: &Path) -> Result<()> {
    Cost::of(Command::new(HOSTPROOF).args(["prepare", "--host", host]), &[0])?;
    let floor = || {
        let views = journal::views_in(&out.join("run"))?.to_string();
        Cost::of(Command::new(std::env::current_exe()?).args(["floor", host, &views]), &[0])
    };
    // A real host has findings.
    let [suite, floor] =
        in_turn([&mut || Cost::of(&mut run(out, &["--host", host]), &[0, 1]), &mut { floor }])?;
    suite.print(&format!("{host}, whole suite"));
    floor.print(&format!("{host}, floor of {} views", journal::views_in(&out.join("run"))?));
    suite.print_ratio(&format!("{host} ÷ floor"), &floor);
    Ok(())
}
