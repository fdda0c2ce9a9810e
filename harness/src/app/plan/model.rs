//! A plan that has been read and found valid.

use std::path::PathBuf;

use serde_json::Value;

use super::format::{Conditions, ExpectedCall, HostAction, Minting};
use crate::app::bad_input::BadInput;
use crate::app::server::Tool;
use crate::profile::{Seconds, Step, suggest};

pub struct Plan {
    /// Where its relative paths start.
    pub(in crate::app) dir: PathBuf,
    pub(in crate::app) conditions: Conditions,
    pub(super) tests: Vec<Test>,
}

pub(in crate::app) struct Test {
    pub name: String,
    /// Its own, over those of the plan.
    pub conditions: Conditions,
    pub never_blank: bool,
    pub steps: Vec<(Verb, Option<Seconds>)>,
}

pub(in crate::app) enum Verb {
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
    Screenshot {
        file: String,
        tolerance: f64,
    },
    /// What the view must have said, as a template.
    Expect(Speech, Value),
    Host(HostAction),
    Minting(Minting),
}

/// What a view says besides its calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase", prefix = "expect_")]
pub(in crate::app) enum Speech {
    Message,
    Link,
    Context,
}

impl Plan {
    /// Refuses a plan that names a tool that the server lacks, since a misspelt `deny` would deny nothing.
    pub(in crate::app) fn fits(&self, tools: &[Tool]) -> Result<(), BadInput> {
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

    pub(in crate::app) fn tests(&self) -> &[Test] {
        &self.tests
    }

    /// Whether a `call` step names `tool`.
    pub(in crate::app) fn calls(&self, tool: &str) -> bool {
        let mut verbs = self.tests.iter().flat_map(|test| &test.steps).map(|(verb, _)| verb);
        verbs.any(|verb| matches!(verb, Verb::Start { tool: called, call: true, .. } if called == tool))
    }
}

impl Test {
    pub fn golden_files(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().filter_map(|(verb, _)| match verb {
            Verb::Golden { file, .. } | Verb::Screenshot { file, .. } => Some(file),
            _ => None,
        })
    }
}
