//! The command that a report gives for reproducing it. It leaves out what is particular to one machine, and what
//! would overwrite the evidence or the baseline.

use super::Args;
use crate::host_args::quoted;

pub fn whole_run(args: &Args) -> String {
    let mut words = args.host.run_words(&args.browser);
    words.extend(args.gate.words());
    words.extend(args.negative.then(|| "--negative".into()));
    let mut add = |name: &str, value: String| words.extend([name.into(), value]);
    if args.repeat > 1 {
        add("--repeat", args.repeat.to_string());
    }
    if let Some((index, count)) = args.selection.shard {
        add("--shard", format!("{index}/{count}"));
    }
    args.selection.exclude.iter().for_each(|glob| add("--exclude", glob.to_string()));
    words.extend(args.selection.globs.iter().map(ToString::to_string));
    quoted(&words)
}
