//! `hostproof run`: from its options to a judged report. Bad input is refused before anything is written, and from
//! then on the folder always holds a report.

mod command_line;
mod selection;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::anyhow;
use hostproof_evidence::baseline::Target;
use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::{HostInfo, Report, RunFolder, RunInfo, Terminal};
use hostproof_harness::bundle::Bundle;
use hostproof_harness::os::signals::interruption;
use hostproof_harness::profile::{HostKind, Loaded};
use hostproof_harness::rig;
use hostproof_harness::runner::Host;
use hostproof_harness::scheduler::{HostChecks, Progress, Scheduler, Stop};
use hostproof_harness::source;
use hostproof_scenarios::NEGATIVE_TARGET;

pub use self::command_line::{parse, split_gate};
use self::selection::Selection;
use crate::browser_args::BrowserArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::gating::{self, GateArgs};
use crate::host_args::HostArgs;
use crate::progress;
use crate::selection_args::SelectionArgs;

/// Run checks on a host, and write the evidence to a folder
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hostproof run
  hostproof run --host hostproof.toml 'csp/*'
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

    pub fn run(self) -> Outcome {
        let started = Instant::now();
        let loaded = self.host.load()?;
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

        let redactor = Redactor::default();
        rig::hide_users_values(&profile.pass_env, &redactor);
        let folder = gating::claim_folder(self.out.as_deref(), &profile.name, &redactor)?;
        let mut report = self.begin(&loaded, &selection);
        report.run.gate = gating.gate.clone();
        let (mut bundle, carried) =
            Bundle::gather(&loaded, &self.host.set, command_line::stored(&self), &redactor);
        report.run.bundle = Some(carried);
        folder.write(&report)?;
        bundle.take_baseline(baseline.as_deref());
        bundle.write(&folder)?;

        let terminal = Terminal::new(selection.count() * usize::from(self.repeat));
        let terminal = terminal.redacting(&redactor).under(&gating.gate);
        let setup = self.host.setup(&self.browser, &folder, &redactor)?;
        let host = self.prepare(&loaded, &mut report);
        super::block_on(async {
            let mut stopped_by = None;
            if let Some(host) = &host {
                let work = HostChecks {
                    host,
                    scenarios: &selection.scenarios,
                    setup,
                    jobs: self.jobs.map(usize::from),
                    waits: self.host.wait,
                    negative_target: self.negative.then_some(NEGATIVE_TARGET),
                    cut_hits: Default::default(),
                };
                let on_progress = &|news: Progress| progress::show(&terminal, news);
                let scheduler = Scheduler { rounds: self.repeat, on_progress };
                if let Err(Stop::Signal(number)) = scheduler.fill(&mut report, &work, interruption()).await {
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
        })
    }

    fn begin(&self, loaded: &Loaded, selection: &Selection) -> Report {
        let host = HostInfo {
            name: loaded.profile.name.clone(),
            version: loaded.profile.version.clone().unwrap_or_default(),
            profile_sha256: loaded.sha256.clone(),
            lock_sha256: loaded.lock.as_ref().map(|lock| lock.sha256()).unwrap_or_default(),
            set: self.host.set.iter().cloned().collect(),
            sources: Vec::new(),
        };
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
    fn prepare(&self, loaded: &Loaded, report: &mut Report) -> Option<Host> {
        let prepared =
            source::prepare(loaded).map_err(|cause| report.run.broken = Some(format!("{cause:#}"))).ok()?;
        let profile = &loaded.profile;
        report.run.isolation = self.browser.isolate(profile).to_string();
        report.host.version = profile.version.clone().or(prepared.version.clone()).unwrap_or_default();
        report.host.sources = prepared.sources.clone();
        report.run.node = prepared.node.clone().unwrap_or_default();
        Some(Host { loaded: loaded.clone(), prepared })
    }
}
