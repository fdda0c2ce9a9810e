//! How the commands that read a run back grow with its journal.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use hostproof_evidence::journal::{Entry, Kind};
use hostproof_evidence::report::digests::DIGESTS;

use crate::measure::{Cost, in_turn};
use crate::{HOSTPROOF, run};

const JOURNAL: &str = "journal.jsonl";

fn entries(run: &Path) -> Result<Vec<Entry>> {
    let text = fs::read_to_string(run.join(JOURNAL))?;
    Ok(text.lines().skip(1).map(serde_json::from_str).collect::<Result<_, _>>()?)
}

pub fn views_in(run: &Path) -> Result<usize> {
    Ok(entries(run)?.iter().filter(|entry| entry.kind == Kind::Boot).count())
}

fn copy_tenfold(run: &Path, copy: &Path) -> Result<()> {
    Cost::of(Command::new("cp").arg("-R").args([run, copy]), &[0])?;
    let mut entries = entries(run)?;
    let count = entries.len() as u64;
    let mut file = BufWriter::new(File::options().append(true).open(copy.join(JOURNAL))?);
    for _ in 1..10 {
        for entry in &mut entries {
            entry.seq += count;
            writeln!(file, "{}", serde_json::to_string(entry)?)?;
        }
    }
    Ok(file.flush()?)
}

pub fn scale(out: &Path) -> Result<()> {
    Cost::of(&mut run(out, &["--shard", "1/1"]), &[0])?;
    let [once, tenfold] = ["run", "tenfold"].map(|name| out.join(name));
    // With digests, `merge` would refuse the copy as edited. Both sides go without, to stay comparable.
    fs::remove_file(once.join(DIGESTS))?;
    copy_tenfold(&once, &tenfold)?;
    let diff = |run: &Path| Cost::of(Command::new(HOSTPROOF).arg("diff").args([run, run]), &[0]);
    let merge = |run: &Path| {
        Cost::of(Command::new(HOSTPROOF).arg("merge").arg(run).arg("--out").arg(out.join("merged")), &[0])
    };
    let compare = |name, cost: &dyn Fn(&Path) -> Result<Cost>| {
        let [small, large] = in_turn([&mut || cost(&once), &mut || cost(&tenfold)])?;
        small.print(name);
        large.print_ratio("with ten times the journal ÷ that", &small);
        anyhow::Ok(())
    };
    compare("`diff`", &diff)?;
    compare("`merge`, with its HTML report", &merge)
}
