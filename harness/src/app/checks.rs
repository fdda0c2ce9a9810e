//! The app checks, which the caller hands in: the harness knows none of them by name.

use futures::future::LocalBoxFuture;
use hostproof_evidence::check::Check;
use hostproof_evidence::finding::{Finding, Outcome};

use super::tool_under_test::ToolUnderTest;
use super::view_log::ViewLog;
use crate::scenario::Scenario;

pub type Judge = for<'a> fn(&'a ToolUnderTest<'a>) -> LocalBoxFuture<'a, Outcome>;

/// What a check looks at.
#[derive(Clone, Copy, PartialEq)]
pub enum Uses {
    Server,
    /// The view, in any host.
    View,
    /// The view, under conditions that only the reference host's workbench can bring about.
    Workbench,
    /// The same, and axe-core.
    Axe,
}

#[derive(Clone)]
pub struct Checks {
    pub of_each_tool: Vec<(&'static Check, Uses, Judge)>,
    pub of_each_test: &'static Check,
    pub of_each_golden_file: &'static Check,
    /// The cases of a plan's test besides its steps: what else a view may have done wrong.
    pub conduct: fn(&ViewLog) -> Vec<(&'static str, Finding)>,
    /// The checks of hosts, and the ids of those whose failure would explain what a view met, in an app check of this id.
    pub of_hosts: fn() -> Vec<Scenario>,
    pub suspects: fn(&str, &ViewLog) -> Vec<&'static str>,
}

impl Checks {
    pub fn all(&self) -> Vec<&'static Check> {
        let of_tools = self.of_each_tool.iter().map(|(check, ..)| *check);
        of_tools.chain([self.of_each_test, self.of_each_golden_file]).collect()
    }

    pub fn ids_using(&self, wanted: &[Uses]) -> Vec<&'static str> {
        let using = self.of_each_tool.iter().filter(|(_, uses, _)| wanted.contains(uses));
        using.map(|(check, ..)| check.id).collect()
    }

    pub fn ids(&self) -> Vec<&'static str> {
        self.all().iter().map(|check| check.id).collect()
    }
}
