//! Test plans: what an app's own team expects of it, in the step language of profiles with a few verbs more.

mod format;
mod play;
mod read;

use std::path::PathBuf;

use serde_json::Value;

pub use self::format::{Conditions, Gate, Minting, schema};
use self::format::{ExpectedCall, HostAction};
pub(super) use self::play::{Performance, Played};
use super::{BadInput, Checks, Tool};
use crate::profile::{Seconds, Step, suggest};

pub struct Plan {
    /// Where its relative paths start.
    dir: PathBuf,
    pub(super) conditions: Conditions,
    pub(super) tests: Vec<Test>,
}

pub(super) struct Test {
    name: String,
    /// Its own, over those of the plan.
    conditions: Conditions,
    never_blank: bool,
    steps: Vec<(Verb, Option<Seconds>)>,
}

enum Verb {
    /// A step of a profile, played inside the view.
    InView(Box<Step>),
    Start {
        tool: String,
        arguments: Value,
        call: bool,
        save: Vec<(String, String)>,
    },
    Deliver {
        result: Value,
        arguments: Option<Value>,
    },
    Answer {
        tool: String,
        result: Value,
    },
    ExpectAbsent {
        locator: String,
        text: String,
    },
    ExpectCalls {
        calls: Vec<ExpectedCall>,
        ignore: Vec<String>,
    },
    Golden {
        file: String,
        tool: Option<String>,
        normalise: Vec<String>,
    },
    Host(HostAction),
    Minting(Minting),
}

impl Plan {
    /// Refuses a plan that names a tool that the server lacks, since a misspelt `deny` would deny nothing.
    pub(super) fn fits(&self, tools: &[Tool]) -> Result<(), BadInput> {
        for test in &self.tests {
            let mint = test.conditions.gate.iter().map(|gate| gate.mint.as_str());
            let known: Vec<_> = tools.iter().map(Tool::name).chain(mint).collect();
            let in_steps = test.steps.iter().filter_map(|(verb, _)| match verb {
                Verb::Start { tool, .. } | Verb::Answer { tool, .. } => Some(tool),
                Verb::Golden { tool, .. } => tool.as_ref(),
                _ => None,
            });
            let mut named = in_steps.chain(test.conditions.deny.iter().flatten());
            if let Some(name) = named.find(|name| !known.contains(&name.as_str())) {
                let (test, help) = (&test.name, suggest(name, &known));
                return Err(BadInput(format!(
                    "the test \"{test}\" names `{name}`, which the server lacks; {help}"
                )));
            }
        }
        Ok(())
    }

    pub fn has_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    /// The keys of its verdicts, in order.
    pub(super) fn keys(&self, checks: &Checks) -> Vec<String> {
        let mut keys = Vec::new();
        for test in &self.tests {
            keys.push(format!("{}[{}]", checks.of_each_test.id, test.name));
            keys.extend(test.golden_files().map(|file| format!("{}[{file}]", checks.of_each_golden_file.id)));
        }
        keys
    }
}

impl Test {
    fn golden_files(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().filter_map(|(verb, _)| match verb {
            Verb::Golden { file, .. } => Some(file),
            _ => None,
        })
    }
}
