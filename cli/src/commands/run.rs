use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, anyhow};
use globset::Glob;
use hostproof_harness::browser::{BrowserOptions, Engine};
use hostproof_harness::check::Level;
use hostproof_harness::redact::Redactor;
use hostproof_harness::report::{self, Gate, HostInfo, Report, RunFolder, RunInfo, Spec, Terminal};
use hostproof_harness::rig::Isolation;
use hostproof_harness::runner::{Event, Host, Setup, Worker, custom, negative};
use hostproof_harness::scenario::{self, Scenario};
use hostproof_harness::{profile, rig, source};
use hostproof_scenarios::{NEGATIVE_CONTROL, NEGATIVE_TARGET};
use tokio::signal::unix::{SignalKind, signal};

use crate::exit::{Exit, Failure, Outcome};

/// Run checks on a host, and write the evidence to a folder
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  hostproof run\n  hostproof run --host hostproof.toml 'csp/*'")]
pub struct Args {
    /// The ids of the checks to run [default: all]
    #[arg(value_name = "GLOB")]
    globs: Vec<Glob>,
    /// A built-in host's name, or the path of a profile
    #[arg(long, value_name = "NAME|FILE", default_value = "reference")]
    host: String,
    /// Where to write the evidence [default: results/runs/<host>-<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Leave these checks out
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<Glob>,
    /// Give a value to a variable that the profile declares
    #[arg(long, value_name = "KEY=VALUE", value_parser = profile::parse_setting)]
    set: Vec<(String, String)>,
    /// Run the negative control: cut the view's callback, and succeed only if the click check then fails
    #[arg(long, conflicts_with_all = ["globs", "exclude"])]
    negative: bool,
    /// Gate on this level and the stronger ones
    #[arg(long, value_name = "must|should|may|advisory", default_value = "must")]
    fail_on: Level,
    /// Which text of MCP Apps gates
    #[arg(long, value_name = "2026-01-26|draft", default_value = "2026-01-26")]
    spec: Spec,
    /// The browser to drive
    #[arg(long, value_name = "chromium|firefox|webkit", default_value = "chromium")]
    browser: Engine,
    /// The browser's program [default: found on PATH]
    #[arg(long, value_name = "FILE")]
    browser_path: Option<PathBuf>,
    /// The driver's program [default: found on PATH]
    #[arg(long, value_name = "FILE")]
    driver_path: Option<PathBuf>,
    /// Use a WebDriver server that is already running on this machine
    #[arg(long, value_name = "URL")]
    webdriver: Option<String>,
    /// Show the browser's window
    #[arg(long)]
    headed: bool,
    /// Keep the host's disposable folders, and say where they are
    #[arg(long)]
    keep_state: bool,
    /// Run scenarios on this many hosts and browsers at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: u8,
    /// Multiply every time limit, for a slow or busy machine
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = parse_factor)]
    time_scale: f64,
}

fn parse_factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor| (0.1..=100.0).contains(factor)).ok_or("give a number from 0.1 to 100")
}

impl Args {
    pub fn run(self) -> Outcome {
        let started = Instant::now();
        let loaded = profile::load(&self.host, &self.set).map_err(Failure::bad_input)?;
        let known = [custom::scenarios(&loaded.profile), hostproof_scenarios::all()].concat();
        let scenarios = self.select(known.clone()).map_err(Failure::bad_input)?;
        if self.jobs > 1 && !loaded.profile.ports.is_empty() {
            return Err(Failure::bad_input(anyhow!(
                "a profile with fixed ports can run only one job at a time"
            )));
        }
        let redactor = Redactor::default();
        let now = chrono::Utc::now();
        let by_default =
            || format!("results/runs/{}-{}", loaded.profile.name, now.format("%Y%m%d-%H%M%S%.3f")).into();
        let folder = RunFolder::claim(&self.out.clone().unwrap_or_else(by_default), &redactor)
            .map_err(Failure::bad_input)?;
        let host = Host { prepared: source::prepare(&loaded)?, loaded };
        let run = RunInfo {
            hostproof: env!("CARGO_PKG_VERSION").into(),
            isolation: self.isolate(&host).to_string(),
            started: now.to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
            reproduce: command_line(std::env::args().skip(1)),
            again: self.again(),
            gate: Gate { fail_on: self.fail_on, spec: self.spec, baseline: None },
            unselected: count_checks(&known) - count_checks(&scenarios),
            ..RunInfo::default()
        };
        let report = RefCell::new(Report::begin(self.describe(&host), run));
        folder.write(&report.borrow())?;
        let terminal = Terminal::new(count_checks(&scenarios)).redacting(&redactor);
        let setup = self.setup(&folder, &redactor)?;
        super::block_on(async {
            let on_event = |event| record(event, &mut report.borrow_mut(), &terminal);
            let mut stopped_by = None;
            let played = tokio::select! {
                played = self.play(&host, &scenarios, setup, &on_event) => played,
                number = interruption() => {
                    stopped_by = Some(number);
                    Err(anyhow!("interrupted by signal {number}"))
                }
            };
            let mut report = report.borrow_mut();
            report.complete = played.is_ok();
            match played {
                Ok(hits) => {
                    report.run.negative =
                        hits.map(|hits| negative::judge(&report.checks, NEGATIVE_TARGET, hits))
                }
                Err(cause) => report.run.broken = Some(format!("{cause:#}")),
            }
            let order: Vec<_> = scenarios.iter().flat_map(Scenario::checks).map(|check| check.id).collect();
            report.checks.sort_by_key(|verdict| order.iter().position(|id| *id == verdict.id));
            let cut_logs = rig::cut_logs(&folder.logs()).into_iter();
            report
                .run
                .notes
                .extend(cut_logs.map(|log| format!("the log {log} was cut at {} MiB", rig::LOG_LIMIT >> 20)));
            report.run.duration_ms = started.elapsed().as_millis() as u64;
            folder.write(&report)?;
            let judgement = report.judge();
            terminal.finish(&report, &judgement, folder.path());
            terminal.announce(&report);
            Ok(stopped_by.map(Exit::Signal).unwrap_or(match judgement.outcome {
                report::Outcome::Green => Exit::AsExpected,
                report::Outcome::Findings => Exit::Findings,
                report::Outcome::Broken => Exit::Broken,
            }))
        })
    }

    fn select(&self, known: Vec<Scenario>) -> anyhow::Result<Vec<Scenario>> {
        if self.negative {
            return Ok(scenario::select(known, |check| NEGATIVE_CONTROL.contains(&check.id)));
        }
        let matches = |globs: &[Glob], id: &str| globs.iter().any(|glob| glob.compile_matcher().is_match(id));
        let ids: Vec<_> = known.iter().flat_map(Scenario::checks).map(|check| check.id).collect();
        for glob in self.globs.iter().chain(&self.exclude) {
            let matcher = glob.compile_matcher();
            anyhow::ensure!(
                ids.iter().any(|id| matcher.is_match(id)),
                "`{glob}` matches no check; see `hostproof list checks`"
            );
        }
        let selected = scenario::select(known, |check| {
            (self.globs.is_empty() || matches(&self.globs, check.id)) && !matches(&self.exclude, check.id)
        });
        Some(selected).filter(|selected| !selected.is_empty()).context("--exclude leaves no check to run")
    }

    fn isolate(&self, host: &Host) -> Isolation {
        if host.loaded.profile.processes.is_empty() && !host.loaded.profile.ports.is_empty() {
            Isolation::none("the host was already running")
        } else if self.webdriver.is_some() {
            Isolation::none("the WebDriver server was already running")
        } else {
            rig::isolate()
        }
    }

    fn describe(&self, Host { loaded, prepared }: &Host) -> HostInfo {
        HostInfo {
            name: loaded.profile.name.clone(),
            version: loaded.profile.version.clone().or(prepared.version.clone()).unwrap_or_default(),
            profile_sha256: loaded.sha256.clone(),
            set: self.set.iter().cloned().collect(),
            sources: prepared.sources.clone(),
        }
    }

    fn again(&self) -> String {
        let mut words = vec!["run".into(), "--host".into(), self.host.clone()];
        words.extend(self.set.iter().flat_map(|(key, value)| ["--set".into(), format!("{key}={value}")]));
        if self.browser != Engine::default() {
            words.extend(["--browser".into(), self.browser.to_string()]);
        }
        command_line(words)
    }

    fn setup(&self, folder: &RunFolder, redactor: &Redactor) -> anyhow::Result<Setup> {
        Ok(Setup {
            browser: BrowserOptions {
                engine: self.browser,
                browser_path: self.browser_path.clone(),
                driver_path: self.driver_path.clone(),
                webdriver: self.webdriver.clone(),
                headed: self.headed,
            },
            journal: folder.journal()?,
            redactor: redactor.clone(),
            logs: folder.logs(),
            folder: Some(folder.clone()),
            keep_state: self.keep_state,
            time_scale: self.time_scale,
        })
    }

    /// Returns how often the cut was hit, in the negative control.
    async fn play(
        &self,
        host: &Host,
        scenarios: &[Scenario],
        setup: Setup,
        on_event: &dyn Fn(Event),
    ) -> anyhow::Result<Option<u64>> {
        if self.negative {
            let worker = Worker::new(setup).await?;
            let hits = worker.run_cut(host, scenarios, on_event).await;
            worker.finish().await;
            return hits.map(Some);
        }
        let queue = RefCell::new(scenarios.iter());
        let job = async |_| {
            let worker = Worker::new(Setup { journal: setup.journal.lane(), ..setup.clone() }).await?;
            let played = worker.run(host, std::iter::from_fn(|| queue.borrow_mut().next()), on_event).await;
            worker.finish().await;
            played
        };
        futures::future::try_join_all((0..self.jobs).map(job)).await.map(|_| None)
    }
}

fn count_checks(scenarios: &[Scenario]) -> usize {
    scenarios.iter().flat_map(Scenario::checks).count()
}

fn command_line(arguments: impl IntoIterator<Item = String>) -> String {
    let quoted = arguments.into_iter().map(|word| shlex::try_quote(&word).unwrap_or_default().into_owned());
    std::iter::once("hostproof".into()).chain(quoted).collect::<Vec<_>>().join(" ")
}

fn record(event: Event, report: &mut Report, terminal: &Terminal) {
    match event {
        Event::Started { browser } => report.run.browser = browser.unwrap_or_default(),
        Event::Scenario(name) => terminal.scenario(name),
        Event::Notice(text) => terminal.say(&text),
        Event::Note(text) => report.run.notes.push(text),
        Event::Verdict(verdict) => {
            terminal.verdict(&verdict);
            report.checks.push(*verdict);
        }
    }
}

/// Waits for a signal that asks the run to stop, and returns its number.
async fn interruption() -> u8 {
    let listen = async |kind: SignalKind| {
        match signal(kind) {
            Ok(mut signals) => drop(signals.recv().await),
            Err(_) => std::future::pending().await,
        }
        kind.as_raw_value() as u8
    };
    tokio::select! {
        number = listen(SignalKind::interrupt()) => number,
        number = listen(SignalKind::terminate()) => number,
        number = listen(SignalKind::hangup()) => number,
    }
}
