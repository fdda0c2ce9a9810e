//! The commands that a report gives for reproducing it. They leave out what is particular to one machine, and what
//! would overwrite the evidence or the baseline.

use hostproof_harness::browser::Engine;

use super::Args;

/// Runs a check alone once its id is appended.
pub fn one_check(args: &Args) -> String {
    quoted(&host_and_browser(args))
}

pub fn whole_run(args: &Args) -> String {
    let mut words = host_and_browser(args);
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

fn host_and_browser(args: &Args) -> Vec<String> {
    let mut words = vec!["hostproof".into(), "run".into(), "--host".into(), args.host.clone()];
    words.extend(args.set.iter().flat_map(|(key, value)| ["--set".into(), format!("{key}={value}")]));
    if args.browser.browser != Engine::default() {
        words.extend(["--browser".into(), args.browser.browser.to_string()]);
    }
    if args.time_scale != 1.0 {
        words.extend(["--time-scale".into(), args.time_scale.to_string()]);
    }
    words
}

fn quoted(words: &[String]) -> String {
    // No word here can be taken for an assignment, so KEY=VALUE needs no quotes for its sign.
    let quote =
        |part| if str::is_empty(part) { "".into() } else { shlex::try_quote(part).unwrap_or_default() };
    Vec::from_iter(words.iter().map(|word| Vec::from_iter(word.split('=').map(quote)).join("="))).join(" ")
}
