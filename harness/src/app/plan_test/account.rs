//! Journals what each step of a test did and how it ended, from which the report lists the steps.

use std::sync::Arc;

use hostproof_evidence::finding::Finding;
use hostproof_evidence::journal::{Entry, Journal, Kind, Party, PlanStep, Seq};
use hostproof_evidence::verdict::Status;
use serde_json::{Value, json};

use crate::app::plan::Verb;
use crate::profile::Names;
use crate::steps;

pub struct Account<'a> {
    pub journal: &'a Journal,
    /// The key of the test's verdict.
    pub check: String,
}

impl Account<'_> {
    /// Records a step that ran after the entry `began`, and that held unless there is an `obstacle`.
    pub fn played(&self, number: usize, did: String, began: Seq, obstacle: Option<&Finding>) -> Arc<Entry> {
        let first =
            self.journal.after(began, |entry| entry.kind == Kind::Step).first().map(|entry| entry.seq);
        let (status, observed) = obstacle.map_or((Status::Pass, ""), |found| (found.status, &found.observed));
        let ending = if obstacle.is_some() { "did not hold" } else { "held" };
        let check = self.check.clone();
        self.record(ending, PlanStep { check, number, did, status, observed: observed.into(), first })
    }

    pub fn unreached(&self, number: usize, did: String) {
        let (check, status, observed) = (self.check.clone(), Status::Skipped, "not reached".into());
        self.record("was not reached", PlanStep { check, number, did, status, observed, first: None });
    }

    fn record(&self, ending: &str, step: PlanStep) -> Arc<Entry> {
        let summary = format!("step {} {ending}: {}", step.number, step.did);
        self.journal.append(Kind::Observation, (Party::Harness, Party::Harness), "", summary, json!(step))
    }
}

/// What a step does, in the plan's own words. A template that cannot be filled in yet is left as it is.
pub fn describe(verb: &Verb, names: &Names) -> String {
    let text = |template: &str| names.render(template).unwrap_or_else(|_| template.into());
    let data = |template: &Value| names.render_json(template).unwrap_or_else(|_| template.clone());
    match verb {
        Verb::InView(step) => steps::describe(step, names).unwrap_or_else(|_| as_written(json!(step))),
        Verb::Start { tool, arguments, call: true, .. } => format!("call {tool} with {}", data(arguments)),
        Verb::Start { tool, arguments, .. } => format!("show {tool} with {}", data(arguments)),
        Verb::Deliver { result, .. } => format!("deliver {result}"),
        Verb::Answer { tool, result } => format!("answer {tool} with {result}"),
        Verb::ExpectAbsent { locator, text: absent } => {
            format!("expect_absent {:?} in {}", text(absent), text(locator))
        }
        Verb::ExpectCalls { calls, .. } => format!("expect_calls {}", data(&json!(calls))),
        Verb::Golden { file, .. } => format!("golden {file}"),
        Verb::Screenshot { file, .. } => format!("screenshot {file}"),
        Verb::Expect(speech, wanted) => format!("{speech} {}", data(wanted)),
        Verb::Host(action) => format!("host {action}"),
        Verb::Minting(minting) => format!("minting {}", json!(minting)),
    }
}

fn as_written(step: Value) -> String {
    let fields = step.as_object().into_iter().flatten();
    let given = fields.filter(|(_, value)| value.is_string() || value.is_array());
    Vec::from_iter(given.map(|(key, value)| format!("{key} = {value}"))).join(", ")
}
