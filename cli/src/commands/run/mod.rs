//! `hostproof run`: from its options to a judged report. Bad input is refused before anything is written, and from
//! then on the folder always holds a report.

mod command_line;
mod kept;
mod selection;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, anyhow};
use hostproof_evidence::baseline::Target;
use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::{Report, RunFolder, RunInfo, Terminal};
use hostproof_evidence::text;
use hostproof_harness::bundle::Bundle;
use hostproof_harness::profile::{HostKind, Loaded, Profile};
use hostproof_harness::rig::{self, Isolation};
use hostproof_harness::runner::{Host, Setup};
use hostproof_harness::scheduler::{HostChecks, Progress, Scheduler, Stop};
use hostproof_harness::source;
use hostproof_harness::watch::Watcher;
use hostproof_scenarios::NEGATIVE_TARGET;

pub use self::command_line::{parse, split_gate};
use self::kept::{Engine, Kept};
use self::selection::Selection;
use crate::browser_args::BrowserArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::gating::{self, GateArgs};
use crate::host_args::{HostArgs, describe_host};
use crate::selection_args::SelectionArgs;
use crate::{output, progress};

/// Run checks on a host, and write the evidence to a folder
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hostproof run
  hostproof run --host hostproof.toml 'csp/*' --watch
  hostproof run --host hostproof.toml --failed evidence --pause
  hostproof run --host hostproof.toml --baseline hostproof-baseline.toml --out evidence")]
pub struct Args {
    #[command(flatten)]
    host: HostArgs,
    /// Where to write the evidence [default: results/runs/<host>-<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Run the negative control: block the view's callback, and succeed only if the click check then fails
    #[arg(long, conflicts_with_all = ["globs", "exclude", "shard", "repeat", "baseline"])]
    negative: bool,
    /// Run the checks this many times, and exit 1 if any of them varies
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: u16,
    /// Run scenarios on this many hosts and browsers at once [default: the profile's `jobs`, or 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: Option<u8>,
    /// Run only the checks that did not end as expected in this earlier run, or that it did not reach
    #[arg(long, value_name = "RUN", conflicts_with_all = ["negative", "shard"])]
    failed: Option<PathBuf>,
    /// Run again whenever the profile or a file beside it changes, keeping the browser. Ctrl-C ends it
    #[arg(long, conflicts_with_all = ["negative", "update_baseline"])]
    watch: bool,
    /// Stop at each failure with the host and the browser alive, until Enter is pressed. The run is not isolated
    #[arg(long, conflicts_with = "jobs")]
    pause: bool,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    browser: BrowserArgs,
    /// For a run whose profile is a temporary copy: the command that a report gives in place of this one.
    #[arg(skip)]
    pub started_by: Option<String>,
}

/// Refuses a profile or a baseline that is a part of the run which `out` is about to replace.
pub fn refuse_replaced(out: &Path, inputs: impl IntoIterator<Item = PathBuf>) -> anyhow::Result<()> {
    match inputs.into_iter().find(|input| RunFolder::would_replace(out, input)) {
        Some(input) => {
            Err(anyhow!("--out would replace {}, which is in use; choose another folder", input.display()))
        }
        None => Ok(()),
    }
}

impl Args {
    pub fn load(&self) -> Result<Loaded, Failure> {
        self.host.load()
    }

    pub fn run(mut self) -> Outcome {
        let loaded = self.host.load()?;
        if let Some(run) = &self.failed
            && !selection::keep_failed(&mut self.selection, run, &loaded.profile)
                .map_err(Failure::bad_input)?
        {
            output::print(&format!(
                "Nothing to run: each selected check ended as expected in {}\n",
                run.display()
            ))?;
            return Ok(Exit::AsExpected);
        }
        let mut kept = Kept::default();
        if self.watch { self.run_on_changes(loaded, &mut kept) } else { self.run_once(&loaded, &mut kept) }
    }

    fn run_on_changes(&self, mut loaded: Loaded, kept: &mut Kept) -> Outcome {
        let mut watcher = Watcher::default();
        watcher.begin(Some(&loaded)).map_err(Failure::bad_input)?;
        let mut exit = self.run_once(&loaded, kept)?;
        while !matches!(exit, Exit::Signal(_)) {
            output::print("\nWatching for changes. Ctrl-C ends it.\n")?;
            let file = match kept.engine()?.unless_interrupted(watcher.change()) {
                Ok(file) => file,
                Err(number) => return Ok(Exit::Signal(number)),
            };
            let file = file.strip_prefix(&loaded.dir).unwrap_or(&file).to_string_lossy();
            output::print(&format!("\n{} has changed.\n", text::line(&file)))?;
            let reloaded = self.host.load();
            watcher.begin(reloaded.as_ref().ok()).map_err(Failure::bad_input)?;
            let outcome = reloaded.and_then(|new| {
                loaded = new;
                self.run_once(&loaded, kept)
            });
            exit = outcome.unwrap_or_else(Failure::report);
        }
        Ok(exit)
    }

    fn run_once(&self, loaded: &Loaded, kept: &mut Kept) -> Outcome {
        let started = Instant::now();
        let profile = &loaded.profile;
        let selection =
            selection::select(&self.selection, profile, self.negative).map_err(Failure::bad_input)?;
        if self.jobs > Some(1) && profile.runs_alone() {
            return Err(Failure::bad_input(anyhow!(
                "a profile with fixed ports or no process can run only one job at a time"
            )));
        }
        let browser =
            if profile.kind == HostKind::Cli { String::new() } else { self.browser.browser.to_string() };
        let gating =
            self.gate.open(Target { host: &profile.name, browser: &browser, checks: &selection.known })?;

        let (_, baseline) = split_gate(&self.gate);
        if let Some(out) = &self.out {
            refuse_replaced(out, baseline.iter().chain([&loaded.file]).cloned())
                .map_err(Failure::bad_input)?;
        }

        let waits = self.host.wait && kept.output.is_none();
        let setup = self.open_output(profile, kept)?;
        let (redactor, folder) =
            (setup.redactor.clone(), setup.folder.clone().context("the run has no folder")?);
        let mut report = self.begin(loaded, &selection);
        report.run.gate = gating.gate.clone();
        let (mut bundle, carried) =
            Bundle::gather(loaded, &self.host.set, command_line::stored(self), &redactor);
        report.run.bundle = Some(carried);
        folder.write(&report)?;
        bundle.take_baseline(baseline.as_deref());
        bundle.write(&folder)?;

        let host = self.prepare(loaded, &mut report, kept);
        let terminal = Terminal::new(selection.count() * usize::from(self.repeat));
        let terminal = terminal.redacting(&redactor).under(&gating.gate);
        let mut stopped_by = None;
        if let Some(host) = &host {
            let Engine { runtime, interruption, workers } = kept.engine()?;
            let work = HostChecks {
                host,
                scenarios: &selection.scenarios,
                setup,
                jobs: if self.pause { Some(1) } else { self.jobs.map(usize::from) },
                waits,
                spare: self.watch.then_some(workers),
                negative_target: self.negative.then_some(NEGATIVE_TARGET),
                cut_hits: Default::default(),
            };
            let on_progress = &|news: Progress| progress::show(&terminal, news);
            let scheduler = Scheduler { rounds: self.repeat, on_progress };
            if let Err(Stop::Signal(number)) =
                runtime.block_on(scheduler.fill(&mut report, &work, interruption))
            {
                stopped_by = Some(number);
            }
        }
        gating::wrap_up(&mut report, &folder, started);
        let exit = gating.conclude(report, &folder, &terminal)?;
        if baseline.is_some() {
            // The report is judged by the baseline as --update-baseline left it.
            bundle.take_baseline(baseline.as_deref());
            bundle.write(&folder)?;
        }
        Ok(stopped_by.map_or(exit, Exit::Signal))
    }

    /// Claims the folder for the first run, and empties it for each later one.
    fn open_output(&self, profile: &Profile, kept: &mut Kept) -> Result<Setup, Failure> {
        if let Some((folder, setup)) = &kept.output {
            rig::hide_users_values(&profile.pass_env, &setup.redactor);
            folder.begin_again()?;
            return Ok(setup.clone());
        }
        let redactor = Redactor::default();
        rig::hide_users_values(&profile.pass_env, &redactor);
        let folder = gating::claim_folder(self.out.as_deref(), &profile.name, &redactor)?;
        let setup = Setup { pauses: self.pause, ..self.host.setup(&self.browser, &folder, &redactor)? };
        kept.output = Some((folder, setup.clone()));
        Ok(setup)
    }

    fn begin(&self, loaded: &Loaded, selection: &Selection) -> Report {
        let host = describe_host(loaded, &self.host.set);
        let run = RunInfo {
            reproduce: self.started_by.clone().unwrap_or_else(|| command_line::whole_run(self)),
            again: self.started_by.clone().unwrap_or_else(|| self.host.run_command(&self.browser)),
            platform: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            notes: loaded.profile.timing.raised(self.host.time_scale),
            unselected: selection.left_out,
            unreached: selection::ids(&selection.scenarios).into_iter().map(Into::into).collect(),
            shard: selection.shard.clone(),
            ..RunInfo::default()
        };
        Report::begin(host, run)
    }

    /// Fetches the host's sources, and then closes the network. The report says how that went.
    fn prepare(&self, loaded: &Loaded, report: &mut Report, kept: &mut Kept) -> Option<Host> {
        let prepared =
            source::prepare(loaded).map_err(|cause| report.run.broken = Some(format!("{cause:#}"))).ok()?;
        let profile = &loaded.profile;
        let isolate = || match () {
            () if self.pause => Isolation::none("--pause lets you open the host's page"),
            () if self.watch && !profile.source.is_empty() => {
                Isolation::none("--watch may have to fetch sources again")
            }
            () => self.browser.isolate(profile),
        };
        report.run.isolation = kept.isolation.get_or_insert_with(isolate).to_string();
        report.host.version = profile.version.clone().or(prepared.version.clone()).unwrap_or_default();
        report.host.sources = prepared.sources.clone();
        report.run.node = prepared.node.clone().unwrap_or_default();
        Some(Host { loaded: loaded.clone(), prepared })
    }
}
