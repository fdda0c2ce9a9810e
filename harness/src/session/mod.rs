//! One life of a host: its folders, its witnesses, its processes and the browser that shows it.

mod illustration;
mod job;
mod launch;
pub mod running;
mod witnesses;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result};
use hostproof_evidence::journal::{Journal, Seq};
use hostproof_fixtures::demo::{Demo, tool};
use hostproof_fixtures::view::{Fixture, origin};
use hostproof_mock_llm::CodeMode;
use serde_json::{Map, Value};

pub use self::illustration::page_errors;
pub use self::job::{Job, Setup};
pub use self::witnesses::Witnesses;
use crate::browser::{Browser, ControlBrowser, Display, Frame};
use crate::profile::{self, Action, HostKind, Loaded, Names, Profile, Step, Timing};
use crate::rig::{self, Guard, Process, Workspace};
use crate::source::Prepared;
use crate::steps::{Player, StepError};

/// A host that is ready to be started.
#[derive(Clone)]
pub struct Host {
    pub loaded: Loaded,
    pub prepared: Prepared,
}

pub struct Session {
    pub profile: Profile,
    pub timing: Timing,
    pub journal: Journal,
    /// The journal's last entry from before this session.
    pub began: Seq,
    pub guard: Rc<Guard>,
    pub browser: Option<Rc<Browser>>,
    pub controls: Rc<ControlBrowser>,
    pub witnesses: Witnesses,
    pub names: Names,
    /// Whether the conversation on show has been spoken in.
    pub used: Cell<bool>,
    /// Whether a probe has left the host in a state that the next check must not inherit.
    pub needs_restart: Cell<bool>,
    saved: RefCell<Map<String, Value>>,
    processes: Vec<(String, Process)>,
    display: Option<Display>,
    pub workspace: Workspace,
}

impl Session {
    /// Starts the host's processes and gives it a browser. Its `setup` steps are still to be played.
    pub async fn start(host: &Host, job: &Job) -> Result<Self> {
        Self::start_with(host, job, None, &[]).await
    }

    /// The same, with `demo` as its first server in place of a new one, and with these `invalid` fixtures listed.
    pub(crate) async fn start_with(
        host: &Host,
        job: &Job,
        demo: Option<Demo>,
        invalid: &[Fixture],
    ) -> Result<Self> {
        let profile = host.loaded.profile.clone();
        let journal = job.setup.journal.clone();
        let began = journal.mark();
        let workspace = job.workspace_for(host)?;
        let witnesses = Witnesses::start(&profile, &journal, workspace.root(), &job.guard, demo).await?;
        witnesses.demo.list_invalid(invalid);
        let names = witnesses
            .add_names(Names::new(&profile))
            .with("hostproof", rig::own_binary()?)
            .with("profile_dir", &host.loaded.dir)
            .with("home", workspace.home())
            .with("tmp", workspace.tmp())
            .with("project", workspace.project())
            .with("ca_file", job.ca_file())
            .with("source", &host.prepared.dirs)
            .with("secret", workspace.secret())
            .with("env", passed_values(&profile))
            .with("guarded_tool", tool::GUARDED)
            .with("guarded_view_tool", Fixture::Guarded.tool())
            .with("blocked_origin", origin::BLOCKED);
        if let Some(mode) = &profile.code_mode {
            witnesses.model.set_code_mode(code_mode(mode.clone(), names.clone()));
        }
        profile::write_files(&profile, &names, workspace.root())?;
        let mut session = Self {
            timing: profile.timing.scaled(job.setup.time_scale),
            profile,
            journal,
            began,
            guard: job.guard.clone(),
            browser: None,
            controls: job.controls.clone(),
            witnesses,
            names,
            used: Cell::default(),
            needs_restart: Cell::default(),
            saved: RefCell::default(),
            processes: Vec::new(),
            display: None,
            workspace,
        };
        session.guard.set_stubs(session.stubs()?);
        session.browser = match session.profile.kind {
            HostKind::Web => Some(tokio::try_join!(job.browser(), session.start_processes(&[]))?.0),
            HostKind::Desktop => Some(Rc::new(session.start_desktop(job).await?)),
            HostKind::Cli => session.start_processes(&[]).await.map(|()| None)?,
        };
        session.limit_browser();
        Ok(session)
    }

    fn limit_browser(&self) {
        if let Some(browser) = &self.browser {
            browser.set_limit(self.timing.step.duration().max(self.timing.reply.duration() * 2));
        }
    }

    pub fn player(&self) -> Player<'_> {
        Player {
            browser: self.browser.as_deref(),
            workspace: &self.workspace,
            journal: &self.journal,
            limit: self.timing.step.duration(),
            frame: Frame::top(),
        }
    }

    pub fn steps(&self, action: Action) -> Option<&[Step]> {
        self.profile.steps.get(&action).map(Vec::as_slice).filter(|steps| !steps.is_empty())
    }

    /// Plays steps, keeping what they save for later ones.
    pub async fn play(&self, label: &str, steps: &[Step], names: &Names) -> Result<String, StepError> {
        let mut saved = self.saved.borrow().clone();
        let played = self.player().play(label, steps, names, &mut saved).await;
        self.saved.replace(saved);
        played
    }

    pub async fn set_up(&self) -> Result<()> {
        self.play_if_given(Action::Setup).await
    }

    /// Leaves the host on a conversation that nobody has spoken in, and the servers as they began.
    pub async fn start_afresh(&self) -> Result<()> {
        self.witnesses.demo.reset();
        self.witnesses.other.reset();
        if self.used.get() {
            let action = if self.steps(Action::Reset).is_some() { Action::Reset } else { Action::Setup };
            self.play_if_given(action).await?;
            self.used.set(false);
        }
        Ok(())
    }

    async fn play_if_given(&self, action: Action) -> Result<()> {
        let steps = self.steps(action).unwrap_or_default();
        self.play(&action.to_string(), steps, &self.names).await.context("the profile's steps failed")?;
        Ok(())
    }

    pub fn process(&self, name: &str) -> Option<&Process> {
        self.processes.iter().find(|(own, _)| own == name).map(|(_, process)| process)
    }

    /// Says which process has ended, if any has, with the end of its log.
    pub fn crash(&self) -> Option<String> {
        self.processes.iter().find_map(|(name, process)| {
            Some(format!(
                "the host's process `{name}` {}. Its log ends:\n{}",
                process.exited()?,
                process.tail()
            ))
        })
    }

    /// The name of each process, with the end of its log.
    pub fn logs(&self) -> impl Iterator<Item = (&str, String)> {
        self.processes.iter().map(|(name, process)| (name.as_str(), process.output()))
    }

    /// Stores a picture of the page, and returns its path within the run's folder.
    pub async fn screenshot(&self, job: &Job, name: &str) -> Option<String> {
        let folder = job.setup.folder.as_ref()?;
        folder.save_screenshot(name, &self.browser.as_ref()?.screenshot().await.ok()?).ok()
    }

    pub fn where_state_is(&self) -> String {
        format!("The host's state is kept in {}", self.workspace.root().display())
    }

    pub async fn stop(mut self) {
        // A web host's browser is the worker's, and stays.
        if let Some(browser) = self.browser.take().and_then(Rc::into_inner) {
            browser.quit().await;
        }
        futures::future::join_all(self.processes.drain(..).map(|(_, process)| process.stop())).await;
    }
}

fn passed_values(profile: &Profile) -> BTreeMap<&str, String> {
    profile.pass_env.iter().filter_map(|name| Some((name.as_str(), std::env::var(name).ok()?))).collect()
}

fn code_mode(mode: profile::CodeMode, names: Names) -> CodeMode {
    CodeMode {
        tool: mode.tool,
        argument: mode.argument,
        render: Box::new(move |call| {
            let names = names.clone().with("tool", &call.tool).with("server_name", &call.server);
            names
                .with("arguments", &call.arguments)
                .render(&mode.code)
                .unwrap_or_else(|error| format!("{error:#}"))
        }),
    }
}
