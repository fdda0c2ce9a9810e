//! The figures of docs/performance.md. `./run.sh bench [PART...]` prints them as rows of a table.

mod floor;
mod journal;
mod measure;

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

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
    ensure!(!words.is_empty(), "name the parts: one-check, playwright, journal, jobs, or a host");
    let folder = tempfile::tempdir()?;
    let out = folder.path();
    println!("| What | Median | Range | Peak memory |\n|---|---|---|---|");
    for part in words {
        match part {
            "one-check" => one_check(out)?,
            "playwright" => against_playwright(out)?,
            "journal" => journal::scale(out)?,
            "jobs" => jobs(out)?,
            host => against_floor(host, out)?,
        }
    }
    Ok(())
}

fn run(out: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(HOSTPROOF);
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
