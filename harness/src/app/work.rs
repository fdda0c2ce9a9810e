//! The work of `hostproof app`, for the scheduler: the plan's tests first, and then the checks of each tool.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use hostproof_evidence::verdict::Verdict;
use serde_json::{Map, Value, json};

use super::bad_input::BadInput;
use super::checks::{Checks, Uses};
use super::host_faults::HostFaults;
use super::options::Options;
use super::plan::Plan;
use super::plan_test::{PlanTest, PlannedCalls};
use super::selection::Selection;
use super::server::{Address, Tool, without_credentials};
use super::session::{AppSession, start_limit};
use super::tool_under_test::ToolUnderTest;
use crate::runner::Event;
use crate::scheduler::Work;
use crate::session::Job;

pub struct AppChecks<'a> {
    /// The `serverInfo` in the server's answer to `initialize`.
    pub server_info: Value,
    pub selection: Selection,
    job: &'a Job,
    options: &'a Options,
    checks: &'a Checks,
    host_faults: HostFaults,
    /// Each round has its own, so that it does not inherit the state of a server over stdio.
    session: RefCell<Option<Rc<AppSession<'a>>>>,
}

impl<'a> AppChecks<'a> {
    /// Connects to the server and lists its tools. A server that cannot be used gives a [`super::BadInput`].
    /// `say` tells the user of a wait, or where to sign in.
    pub async fn start(
        job: &'a Job,
        options: &'a Options,
        checks: &'a Checks,
        say: &dyn Fn(&str),
    ) -> Result<Self> {
        job.guard.open(options.openings.clone());
        await_access(job, options, say).await?;
        let session = AppSession::start(job, options).await?;
        let greeting = &session.initialize_reply;
        let since_2026 = greeting.result_field("_meta").get("io.modelcontextprotocol/serverInfo");
        Ok(Self {
            server_info: since_2026.unwrap_or(greeting.result_field("serverInfo")).clone(),
            selection: Selection::new(options, checks, &session.tools, &job.setup.redactor)?,
            job,
            options,
            checks,
            host_faults: HostFaults::default(),
            session: RefCell::new(Some(Rc::new(session))),
        })
    }

    /// Readies the host for a person, under the plan's conditions, and gives `on_ready` the address to open. Returns
    /// only when the server or the host has broken.
    pub async fn serve_by_hand(&self, on_ready: impl FnOnce(&str)) -> Result<()> {
        let session = self.session().await?;
        self.job.discard_browser().await;
        session.journal().begin("by hand");
        let conditions = self.options.plan.as_ref().map(|plan| plan.conditions.clone()).unwrap_or_default();
        let arguments = |tool: &Tool| match &self.options.tool {
            Some((name, Some(given))) if name == tool.name() => (name.clone(), given.clone()),
            _ => (tool.name().into(), tool.suggested_arguments()),
        };
        let for_workbench =
            json!({ "byHand": true, "args": Map::from_iter(session.tools.iter().map(arguments)) });
        let host = session.host(None).await?;
        on_ready(&host.page_with(&session.apply_conditions(&conditions, true, for_workbench)));
        tokio::select! {
            cause = session.connection.breakdown() => Err(cause.into()),
            cause = host.breakdown() => Err(cause),
        }
    }

    /// The session, started if there is none.
    async fn session(&self) -> Result<Rc<AppSession<'a>>> {
        if let Some(session) = self.session.borrow().clone() {
            return Ok(session);
        }
        let session = Rc::new(AppSession::start(self.job, self.options).await?);
        self.session.replace(Some(session.clone()));
        Ok(session)
    }

    async fn judge_all(&self, session: &AppSession<'_>, on_event: &dyn Fn(Event)) -> Result<()> {
        // A server that was started anew may define its tools differently, which `--repeat` must see.
        let selection = Selection::new(self.options, self.checks, &session.tools, &self.job.setup.redactor)?;
        let browser = match &self.options.host {
            Some(host) => session.chosen_host(host).await?.1,
            None => tokio::try_join!(session.browser(), session.host(None))?.0,
        };
        on_event(Event::Started { browser: Some(browser.describe()) });
        drop(browser);
        let mut calls = PlannedCalls::default();
        if let Some(plan) = self.options.plan.as_ref().filter(|_| selection.plays_plan) {
            self.judge_plan(session, plan, &mut calls, on_event).await;
        }
        for tool in &selection.tools {
            self.judge_tool(session, tool, &calls, on_event).await;
        }
        Ok(())
    }

    async fn judge_plan(
        &self,
        session: &AppSession<'_>,
        plan: &Plan,
        calls: &mut PlannedCalls,
        on_event: &dyn Fn(Event),
    ) {
        for test in plan.tests() {
            on_event(Event::Scenario("plan"));
            let played = PlanTest::new(session, plan, self.options.update_golden, calls);
            for verdict in played.judge(test, self.checks).await {
                if self.options.selects(&verdict.id) {
                    let verdict = match verdict.id == self.checks.of_each_test.id {
                        true => self.host_faults.explain(verdict, session, self.checks).await,
                        false => verdict,
                    };
                    on_event(Event::Verdict(Box::new(verdict)));
                }
            }
        }
    }

    async fn judge_tool(
        &self,
        session: &AppSession<'_>,
        tool: &Tool,
        calls: &PlannedCalls,
        on_event: &dyn Fn(Event),
    ) {
        on_event(Event::Scenario("views"));
        let name = session.name_of(tool);
        let began = session.journal().begin(&name);
        let tested = ToolUnderTest::new(session, tool, self.options.access_to(tool, calls.get(tool.name())));
        let selected = self.checks.of_each_tool.iter().filter(|(check, ..)| self.options.selects(check.id));
        for (check, uses, judge) in selected {
            let (Ok(finding) | Err(finding)) = judge(&tested).await;
            let verdict = Verdict {
                subject: Some(name.clone()),
                scenario: name.clone(),
                screenshot: tested.take_screenshot(),
                ..finding.into_verdict(check)
            };
            let mut verdict = session.illustrated(verdict, began);
            if *uses == Uses::View {
                verdict = self.host_faults.explain(verdict, session, self.checks).await;
            }
            on_event(Event::Verdict(Box::new(verdict)));
        }
        tested.take_notes().into_iter().for_each(|note| on_event(Event::Note(note)));
    }
}

/// Waits for a server over HTTP to start, and signs in to it.
async fn await_access(job: &Job, options: &Options, say: &dyn Fn(&str)) -> Result<()> {
    let Address::Url(remote) = &options.server else { return Ok(()) };
    let (limit, url) = (start_limit(job, options), without_credentials(&remote.url));
    let on_wait =
        || say(&format!("Waiting up to {limit:?} for the server at {url}; --start-timeout changes that."));
    remote.await_start(limit, on_wait).await?;
    if let Some(oauth) = &options.oauth {
        let invite = |address: &str| say(&format!("To sign in, open {address}"));
        let signed_in = oauth.sign_in(&remote.url, &job.setup.redactor, invite).await;
        let tokens = signed_in.map_err(|cause| BadInput(format!("cannot sign in to {url}: {cause:#}")))?;
        remote.tokens.get_or_init(|| tokens);
    }
    Ok(())
}

impl Work for AppChecks<'_> {
    fn keys(&self) -> Vec<String> {
        self.selection.keys.clone()
    }

    async fn play_round(&self, round: u16, on_event: &dyn Fn(Event)) -> Result<()> {
        if round > 1 {
            self.job.clear_browser().await;
            self.session.take();
            self.job.setup.journal.forget();
        }
        let session = self.session().await?;
        tokio::select! {
            // What goes wrong after the server has broken says nothing about its views, so the run ends.
            biased;
            cause = session.connection.breakdown() => Err(cause.into()),
            judged = self.judge_all(&session, on_event) => judged,
        }
    }
}
