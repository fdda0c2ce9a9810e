//! The command line that a run's folder keeps for repeating it. It leaves out what is particular to one machine, and
//! what would overwrite the evidence or the baseline.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::Parser;
use hostproof_harness::bundle::Arguments;

use super::Args;
use crate::gating::GateArgs;
use crate::host_args::quoted;

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Line {
    #[command(flatten)]
    args: Args,
}

pub fn whole_run(args: &Args) -> String {
    let mut words = args.host.run_words(&args.browser);
    words.extend(args.gate.words());
    words.extend(repeat(args));
    words.extend(shard(args).into_iter().flat_map(|shard| ["--shard".into(), shard]));
    words.extend(selection(args));
    quoted(&words)
}

pub fn stored(args: &Args) -> Arguments {
    let mut options = args.host.options(&args.browser);
    options.extend(args.host.wait.then(|| "--wait".into()));
    options.extend(repeat(args));
    Arguments { options, gate: split_gate(&args.gate).0, selection: selection(args), shard: shard(args) }
}

/// The run that has the stored arguments, followed by the words `more`.
pub fn parse(arguments: &Arguments, more: Vec<OsString>) -> Result<Args> {
    let Arguments { options, gate, selection, shard } = arguments;
    let shard = shard.iter().map(|shard| format!("--shard={shard}"));
    let words = Vec::from_iter([options, gate, selection].into_iter().flatten().cloned().chain(shard));
    let parse = |more: Vec<OsString>| {
        let line = Line::try_parse_from(words.iter().map(OsString::from).chain(more));
        line.map(|line| line.args)
            .map_err(|error| anyhow!("{}", error.to_string().lines().next().unwrap_or_default()))
    };
    // The folder may be a stranger's, and options such as --out or --update-baseline would write outside it.
    ensure!(
        parse(Vec::new()).is_ok_and(|args| stored(&args) == *arguments),
        "the run's folder holds options that this hostproof does not store: {}; if a newer one wrote it, upgrade",
        quoted(&words)
    );
    parse(more)
}

/// The gate's options without the baseline, and the baseline's path.
pub fn split_gate(gate: &GateArgs) -> (Vec<String>, Option<PathBuf>) {
    let mut words = gate.words();
    let place = words.iter().position(|word| word == "--baseline").filter(|place| place + 1 < words.len());
    let baseline = place.and_then(|place| words.drain(place..=place + 1).next_back());
    (words, baseline.map(PathBuf::from))
}

fn repeat(args: &Args) -> Vec<String> {
    if args.repeat > 1 { vec!["--repeat".into(), args.repeat.to_string()] } else { Vec::new() }
}

fn shard(args: &Args) -> Option<String> {
    args.selection.shard.map(|part| part.to_string())
}

fn selection(args: &Args) -> Vec<String> {
    let mut words = Vec::from_iter(args.negative.then(|| "--negative".into()));
    words.extend(args.selection.words());
    words
}
