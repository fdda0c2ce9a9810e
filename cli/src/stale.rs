//! Removes the last result from an `--out` folder before the command line is even parsed. Otherwise a command that
//! is refused would leave that result for the next step of a CI job to gate on.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hostproof_evidence::compare::Matrix;
use hostproof_evidence::report::{FolderError, OutFolder, RunFolder};

/// `words` are the arguments without the program's name.
pub fn invalidate(words: &[OsString]) {
    let (outs, others) = split(words);
    if others.contains(&"--dry-run".as_ref()) && others.first().is_some_and(|word| *word == "reproduce") {
        return;
    }
    let mut plain = others.iter().filter(|word| !word.as_bytes().starts_with(b"-"));
    let command = plain.next().and_then(|word| word.to_str());
    for out in outs.into_iter().filter(|out| OutFolder::is_ours(out)) {
        let removed = match command {
            Some("merge" | "reproduce") if plain.clone().any(|run| is_run_in(Path::new(run), out)) => Ok(()),
            Some("run") if failed_runs(&others).any(|run| is_run_in(run, out)) => Ok(()),
            Some("run" | "app" | "merge" | "reproduce") => RunFolder::invalidate(out),
            Some("matrix") => Matrix::claim(out).map(drop),
            _ => Ok(()),
        };
        // A folder that is busy belongs to a run that has invalidated it already.
        if let Err(error @ FolderError::Unwritable(..)) = removed {
            eprintln!("warning: an earlier result may still be in the folder: {error}");
        }
    }
}

/// The values of `--failed`, which are read before they are replaced.
fn failed_runs<'a>(words: &'a [&OsStr]) -> impl Iterator<Item = &'a Path> {
    let apart = words.windows(2).filter(|pair| pair[0] == "--failed").map(|pair| pair[1]);
    let joined =
        words.iter().filter_map(|word| word.as_bytes().strip_prefix(b"--failed=").map(OsStr::from_bytes));
    apart.chain(joined).map(Path::new)
}

/// The values of `--out`, and the other words. What follows `--` is not ours to read as an option.
fn split(words: &[OsString]) -> (Vec<&Path>, Vec<&OsStr>) {
    let (mut outs, mut others, mut words) = (Vec::new(), Vec::new(), words.iter().map(OsString::as_os_str));
    while let Some(word) = words.next().filter(|word| *word != "--") {
        match word.as_bytes().strip_prefix(b"--out=") {
            Some(value) => outs.push(Path::new(OsStr::from_bytes(value))),
            None if word == "--out" => outs.extend(words.next().map(Path::new)),
            None => others.push(word),
        }
    }
    others.extend(words);
    (outs, others)
}

/// Whether `run` is the folder `out`, or a report in it.
fn is_run_in(run: &Path, out: &Path) -> bool {
    let (Ok(run), Ok(out)) = (run.canonicalize(), out.canonicalize()) else { return false };
    run == out || run == out.join("report.json")
}
