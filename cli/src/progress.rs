//! Shows in the terminal how a run is going.

use hostproof_evidence::report::Terminal;
use hostproof_harness::scheduler::Progress;

pub fn show(terminal: &Terminal, progress: Progress) {
    match progress {
        Progress::Round { number, of } => terminal.say(&format!("Round {number} of {of}")),
        Progress::Scenario(name) => terminal.scenario(name),
        Progress::Notice(text) => terminal.say(text),
        Progress::Verdict(verdict) => terminal.verdict(verdict),
    }
}
