//! The app checks, which the caller hands in: the harness knows none of them by name.

use futures::future::LocalBoxFuture;
use hostproof_evidence::check::Check;
use hostproof_evidence::finding::{Finding, Outcome};

use super::tool_under_test::ToolUnderTest;
use super::view_log::ViewLog;

pub type Judge = for<'a> fn(&'a ToolUnderTest<'a>) -> LocalBoxFuture<'a, Outcome>;

#[derive(Clone)]
pub struct Checks {
    pub of_each_tool: Vec<(&'static Check, Judge)>,
    pub of_each_test: &'static Check,
    pub of_each_golden_file: &'static Check,
    /// The cases of a plan's test besides its steps: what else a view may have done wrong.
    pub conduct: fn(&ViewLog) -> Vec<(&'static str, Finding)>,
}

impl Checks {
    pub fn all(&self) -> Vec<&'static Check> {
        let of_tools = self.of_each_tool.iter().map(|(check, _)| *check);
        of_tools.chain([self.of_each_test, self.of_each_golden_file]).collect()
    }

    pub fn ids(&self) -> Vec<&'static str> {
        self.all().iter().map(|check| check.id).collect()
    }
}
