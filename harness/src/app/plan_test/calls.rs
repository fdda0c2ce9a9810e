//! The step `expect_calls`: compares the calls that the views made with those that the plan lists.

use std::time::Duration;

use hostproof_evidence::finding::{Outcome, fail};
use hostproof_evidence::journal::Seq;
use hostproof_evidence::json::{brief, same};
use serde_json::Value;

use crate::app::message::Message;
use crate::app::page::Page;
use crate::app::plan::ExpectedCall;
use crate::app::view_log::ViewLog;

/// Judges the calls after the entry `mark`, and returns the mark for the next such step.
pub(super) async fn expect(
    page: &Page<'_>,
    mark: Seq,
    expected: &[ExpectedCall],
    ignored: &[String],
    limit: Duration,
) -> Outcome<Seq> {
    let counted = |log: &ViewLog| {
        let mut calls = log.calls();
        calls.retain(|call| call.entry.seq > mark && !ignored.iter().any(|tool| call.calls(tool)));
        calls
    };
    page.until(limit, |log| counted(log).len() >= expected.len()).await?;
    page.settle().await?;
    let log = page.log();
    let made = counted(&log);
    if made.len() == expected.len() && expected.iter().zip(&made).all(|(wanted, call)| fits(wanted, call)) {
        return Ok(made.last().map_or(mark, |last| last.entry.seq));
    }
    let params = made.iter().map(Message::params);
    let found = list(params.map(|params| (params["name"].as_str(), params["arguments"].clone())));
    let wanted = list(expected.iter().map(|call| (Some(call.tool.as_str()), call.arguments.clone().into())));
    let observed = format!("the view called {found}, in place of {wanted}");
    Err(fail(observed, &log).citing(made.iter().map(|call| &call.entry)))
}

fn fits(wanted: &ExpectedCall, call: &Message) -> bool {
    let given = &call.params()["arguments"];
    call.calls(&wanted.tool) && wanted.arguments.iter().all(|(key, value)| same(value, &given[key]))
}

fn list<'a>(calls: impl Iterator<Item = (Option<&'a str>, Value)>) -> String {
    let words =
        calls.map(|(tool, arguments)| match arguments.as_object().filter(|given| !given.is_empty()) {
            Some(_) => format!("{} {}", tool.unwrap_or_default(), brief(&arguments)),
            None => tool.unwrap_or_default().into(),
        });
    Some(Vec::from_iter(words).join(", ")).filter(|all| !all.is_empty()).unwrap_or_else(|| "nothing".into())
}
