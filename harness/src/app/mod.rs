//! Proves an MCP App: runs someone's server in the reference host, and hands what was seen to the app checks.
//!
//! ```text
//! browser ─ reference host, with its workbench ─ relay ─ connection ─ the server
//! ```

mod bench;
mod connection;
mod credentials;
mod difference;
mod event_watch;
mod freeze;
mod gate;
mod golden;
mod link;
pub mod plan;
mod relay;
mod showing;
mod subject;
mod tool;
mod unreadable;
mod witness;

use anyhow::Result;
use futures::future::LocalBoxFuture;
use serde_json::{Value, json};

pub use self::bench::{Bench, Client};
use self::credentials::published_name;
pub use self::credentials::{hide_credentials, is_plain_name, without_credentials};
pub use self::difference::{Difference, differences};
pub use self::link::Address;
use self::plan::Plan;
pub use self::relay::TOO_LARGE;
pub use self::showing::{Seen, Showing};
pub use self::subject::{Resource, Subject, Trouble, Upset};
pub use self::tool::Tool;
use self::tool::Use;
use crate::check::Check;
use crate::finding::{Finding, Outcome};
use crate::profile::suggest;
use crate::redact::Redactor;
use crate::runner::Event;
use crate::verdict::Verdict;

pub const EXTENSION: &str = "io.modelcontextprotocol/ui";
pub const VIEW_TYPE: &str = "text/html;profile=mcp-app";

/// The server, or what was asked of it, is not usable. Nothing of ours broke.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// What to try, and what the user lets it call.
#[derive(Default)]
pub struct Job {
    /// The one tool to try, with its arguments.
    pub tool: Option<(String, Value)>,
    /// Whether tools that are not marked read-only may be called.
    pub all_tools: bool,
    pub plan: Option<Plan>,
    pub update_golden: bool,
}

pub type Judge = for<'a> fn(&'a Subject<'a>) -> LocalBoxFuture<'a, Outcome>;

/// The checks, which this crate does not know by name.
#[derive(Clone)]
pub struct Checks {
    pub of_each_tool: Vec<(&'static Check, Judge)>,
    pub of_each_test: &'static Check,
    pub of_each_golden_file: &'static Check,
    /// What a view did wrong in a test, apart from its steps.
    pub conduct: fn(&Showing) -> Vec<(&'static str, Finding)>,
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

impl Job {
    /// The tools whose views are to be tried. Refuses a job that names a tool that the server lacks.
    pub fn choose<'a>(&self, tools: &'a [Tool]) -> Result<Vec<&'a Tool>, BadInput> {
        let with_views: Vec<_> = tools.iter().filter(|tool| tool.has_view()).collect();
        if with_views.is_empty() {
            let listed = crate::text::count(tools.len(), "tool");
            return Err(BadInput(format!(
                "the server has no views: it lists {listed}, and none has _meta.ui.resourceUri"
            )));
        }
        self.plan.iter().try_for_each(|plan| plan.fits(tools))?;
        let Some((name, _)) = &self.tool else { return Ok(with_views) };
        let help = suggest(name, with_views.iter().map(|tool| tool.name()));
        match tools.iter().find(|tool| tool.name() == name) {
            Some(tool) if tool.has_view() => Ok(vec![tool]),
            Some(_) => Err(BadInput(format!("the tool `{name}` has no view; {help}"))),
            None => Err(BadInput(format!("the server has no tool `{name}`; {help}"))),
        }
    }

    /// The keys of all its verdicts, in order. While the server's `tools` are unknown, a key may lack its subject.
    pub fn keys(&self, tools: Option<&[Tool]>, checks: &Checks, redactor: &Redactor) -> Vec<String> {
        let names = match tools {
            Some(tools) => {
                Vec::from_iter(self.choose(tools).into_iter().flatten().map(|tool| Some(tool.name())))
            }
            None => vec![self.tool.as_ref().map(|(name, _)| name.as_str())],
        };
        let mut keys = self.plan.as_ref().map(|plan| plan.keys(checks)).unwrap_or_default();
        for name in names {
            let subject =
                name.map(|name| format!("[{}]", published_name(name, redactor))).unwrap_or_default();
            keys.extend(checks.of_each_tool.iter().map(|(check, _)| format!("{}{subject}", check.id)));
        }
        keys
    }

    /// `played` is a call of the tool that the plan made, with its result.
    fn use_of(&self, tool: &Tool, played: Option<&(Value, Value)>) -> Use {
        let given = self.tool.as_ref().map(|(_, arguments)| arguments);
        let arguments =
            given.or(played.map(|(arguments, _)| arguments)).cloned().unwrap_or_else(|| json!({}));
        let is_trusted = self.all_tools || self.tool.is_some();
        let may_call = is_trusted || tool.is_read_only();
        let known_result = played.filter(|_| !may_call).map(|(_, result)| result.clone());
        Use { arguments, may_call, view_may_call: is_trusted, known_result }
    }

    /// Plays the plan, and then judges each tool. An error means that the run cannot go on.
    pub async fn run(&self, bench: &Bench<'_>, checks: &Checks, on_event: &dyn Fn(Event)) -> Result<()> {
        tokio::select! {
            // Whatever is missed once the server has broken says nothing of its views.
            biased;
            fault = bench.fault() => Err(fault),
            judged = self.judge(bench, checks, on_event) => judged,
        }
    }

    async fn judge(&self, bench: &Bench<'_>, checks: &Checks, on_event: &dyn Fn(Event)) -> Result<()> {
        let tools = self.choose(&bench.tools)?;
        on_event(Event::Started { browser: Some(bench.browser().await?.describe()) });
        let tell = |verdict: Verdict| on_event(Event::Verdict(Box::new(verdict)));
        let mut played = plan::Played::default();
        if let Some(plan) = &self.plan {
            for test in &plan.tests {
                on_event(Event::Scenario("plan"));
                let performance = plan::Performance::new(bench, plan, self.update_golden, &mut played);
                for mut verdict in performance.judge(test, checks).await {
                    freeze::blame_view_in(&mut verdict, bench.equipment).await;
                    tell(verdict);
                }
            }
        }
        for tool in tools {
            on_event(Event::Scenario("views"));
            let name = bench.name_of(tool);
            let began = bench.journal().begin(&name);
            let subject = Subject::new(bench, tool, self.use_of(tool, played.get(tool.name())));
            for (check, judge) in &checks.of_each_tool {
                let (Ok(finding) | Err(finding)) = judge(&subject).await;
                let verdict = Verdict {
                    subject: Some(name.clone()),
                    scenario: name.clone(),
                    screenshot: subject.take_picture(),
                    ..finding.into_verdict(check)
                };
                tell(bench.illustrated(verdict, began));
            }
            subject.notes().into_iter().for_each(|note| on_event(Event::Note(note)));
        }
        Ok(())
    }
}
