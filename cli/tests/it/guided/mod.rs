//! `hostproof guided`. `hostproof selftest --guided` also plays each fault and variant as a guided run.

mod by_hand;
mod endpoints;
mod played;

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::Value;

use crate::support::Job;

/// A command that goes on running, read line by line.
struct Running {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(job: &Job, arguments: &str) -> Self {
        let mut child =
            job.command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("it starts");
        Self { lines: BufReader::new(child.stdout.take().expect("piped")).lines(), child }
    }

    /// What follows `words` in the next line that holds them.
    fn after(&mut self, words: &str) -> String {
        let rest = |line: String| Some(line.split_once(words)?.1.trim().to_owned());
        self.lines
            .by_ref()
            .map_while(Result::ok)
            .find_map(rest)
            .unwrap_or_else(|| panic!("no line holds {words:?}"))
    }

    fn enter(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().expect("piped"), "{line}").expect("it reads");
    }

    fn end(&mut self) -> Option<i32> {
        self.lines.by_ref().for_each(drop);
        self.child.wait().expect("it ends").code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

/// The verdicts of a run that are not `skipped`.
fn judged(job: &Job, run: &str) -> Vec<Value> {
    let checks = job.report(run)["checks"].as_array().cloned().unwrap_or_default();
    checks.into_iter().filter(|check| check["status"] != "skipped").collect()
}
