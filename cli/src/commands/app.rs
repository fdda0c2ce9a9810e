//! `hostproof app`: from its options to a judged report on someone's MCP App.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use hostproof_harness::app::plan::Plan;
use hostproof_harness::app::{self, Address, BadInput, Bench, Checks, Job};
use hostproof_harness::baseline::Target;
use hostproof_harness::browser::Engine;
use hostproof_harness::redact::Redactor;
use hostproof_harness::report::{HostInfo, Report, RunFolder, RunInfo, Terminal};
use hostproof_harness::rig::{self, Isolation};
use hostproof_harness::runner::{Event, Setup};
use hostproof_harness::session::Equipment;
use hostproof_harness::text;
use hostproof_harness::verdict::Verdict;
use serde_json::{Map, Value};
use url::Url;

use crate::browser_args::BrowserArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::gating::{self, GateArgs};
use crate::host_args::{parse_factor, quoted};
use hostproof_harness::os::signals::interruption;

/// Prove an MCP App: run its server's views in the strict reference host
///
/// Without --tool or --all-tools, only tools that are marked read-only are called, apart from what a plan calls. The
/// views of the others are shown with no call.
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("server").required(true),
    after_help = "Examples:
  hostproof app -- node server.js --stdio
  hostproof app --url http://127.0.0.1:3001/mcp --tool forecast --args '{\"city\": \"Oslo\"}'
  hostproof app --plan plan.toml --out evidence -- node server.js --stdio"
)]
pub struct Args {
    /// A server that is already running, over Streamable HTTP
    #[arg(long, group = "server", value_parser = UrlParser)]
    url: Option<Url>,
    /// Try only this tool, and call it
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// That tool's arguments, as an object
    #[arg(long, value_name = "JSON", requires = "tool", value_parser = parse_arguments)]
    args: Option<Map<String, Value>>,
    /// Call every tool that has a view, read-only or not
    #[arg(long, conflicts_with = "tool")]
    all_tools: bool,
    /// Play the tests of this plan first; `hostproof schema plan` prints its schema
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Record the plan's golden files anew
    #[arg(long, requires = "plan")]
    update_golden: bool,
    /// Afterwards, keep the reference host up for trying the app by hand, until Ctrl-C
    #[arg(long)]
    open: bool,
    /// Pass this variable of your environment to the server (repeatable)
    #[arg(long, value_name = "NAME", conflicts_with = "url")]
    env: Vec<String>,
    /// Cut the server off from the network too, in a loopback-only namespace
    #[arg(long, conflicts_with_all = ["url", "open", "webdriver"])]
    isolate: bool,
    /// Where to write the evidence [default: results/runs/app-<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Multiply every time limit, for a slow server or a busy machine
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = parse_factor)]
    time_scale: f64,
    /// The command that starts a server over stdio
    #[arg(last = true, group = "server")]
    command: Vec<String>,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    browser: BrowserArgs,
}

/// Unlike clap's own parsers, it does not quote a bad value, which may hold a token.
#[derive(Clone)]
struct UrlParser;

impl TypedValueParser for UrlParser {
    type Value = Url;

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Url, clap::Error> {
        let url = text.to_str().and_then(|text| Url::parse(text).ok());
        url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            let message = "--url is not an HTTP URL: write it in full, like http://127.0.0.1:3001/mcp\n";
            clap::Error::raw(ErrorKind::ValueValidation, message).with_cmd(command)
        })
    }
}

fn parse_arguments(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text)
        .map_err(|error| format!("{error}; write an object, like '{{\"city\": \"Oslo\"}}'"))
}

/// What ends a run early.
enum Stop {
    Signal(u8),
    Error(anyhow::Error),
}

async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T, Stop> {
    tokio::select! {
        biased;
        number = interruption() => Err(Stop::Signal(number)),
        done = work => done.map_err(Stop::Error),
    }
}

impl Args {
    pub fn run(self) -> Outcome {
        let started = Instant::now();
        let job = self.job().map_err(Failure::bad_input)?;
        let checks = hostproof_scenarios::apps::checks();
        let (ids, browser) =
            (Vec::from_iter(checks.all().iter().map(|check| check.id)), self.browser.browser.to_string());
        // The server's name is known only once it has answered.
        let gate = self.gate.open(Target { host: "", browser: &browser, checks: &ids })?.gate;

        let redactor = self.redactor();
        let folder = gating::claim_folder(self.out.as_deref(), "app", &redactor)?;
        let isolation = self.isolation()?.to_string();
        let (reproduce, unreached) = (self.command_line(&redactor), job.keys(None, &checks, &redactor));
        let run = RunInfo { reproduce, isolation, gate, unreached, ..RunInfo::default() };
        let mut report = Report::begin(HostInfo { name: "app".into(), ..HostInfo::default() }, run);
        folder.write(&report)?;
        let setup = self.setup(&folder, &redactor)?;

        super::block_on(async {
            let equipment = Equipment::new(setup).await?;
            let bench = match unless_interrupted(self.start(&equipment, &job)).await {
                Ok(bench) => bench,
                Err(stop) => return stop.before_verdicts(report, &folder, &redactor),
            };
            report.host = self.describe(&bench, &redactor);
            report.run.unreached = job.keys(Some(&bench.tools), &checks, &redactor);
            report.run.unselected = left_out(&job, &bench, &checks);
            let name = report.host.name.clone();
            let gating = self.gate.open(Target { host: &name, browser: &browser, checks: &ids })?;
            let terminal = Terminal::new(report.run.unreached.len()).redacting(&redactor).under(&gating.gate);
            let stop = fill(&mut report, &job, &bench, &checks, &terminal).await.err();
            gating::wrap_up(&mut report, &folder, started);
            let exit = gating.conclude(report, &folder, &terminal)?;
            match stop {
                Some(stop) => Ok(stop.exit()),
                None if self.open => keep_open(&bench, &job, &terminal, &redactor).await.map(|()| exit),
                None => Ok(exit),
            }
        })
    }

    fn job(&self) -> Result<Job> {
        for name in &self.env {
            let shown = name.split('=').next().unwrap_or_default();
            ensure!(
                shown == name,
                "--env takes a name alone: set {shown} in your environment, and give --env {shown}"
            );
            ensure!(
                std::env::var_os(name).is_some(),
                "--env {name}: there is no such variable in your environment"
            );
        }
        let plan = self.plan.as_deref().map(Plan::read).transpose()?;
        ensure!(
            self.open || plan.as_ref().is_none_or(Plan::has_tests),
            "the plan has no tests; add [[test]] with a `name` and `steps`, or use its conditions with --open"
        );
        Ok(Job {
            tool: self.tool.clone().map(|name| (name, self.args.clone().unwrap_or_default().into())),
            all_tools: self.all_tools,
            plan,
            update_golden: self.update_golden,
        })
    }

    fn redactor(&self) -> Redactor {
        let redactor = Redactor::default();
        rig::hide_users_values(&self.env, &redactor);
        self.url.iter().for_each(|url| app::hide_credentials(url, &redactor));
        redactor
    }

    /// What was asked for must hold: the server may be one that the user does not trust.
    fn isolation(&self) -> Result<Isolation> {
        if !self.isolate {
            return Ok(Isolation::none(
                "the server may use the network, and the browser is behind the guard",
            ));
        }
        match rig::isolate() {
            Isolation::None { reason } => {
                Err(anyhow!("cannot isolate the server: {reason}; leave out --isolate"))
            }
            isolation => Ok(isolation),
        }
    }

    fn setup(&self, folder: &RunFolder, redactor: &Redactor) -> Result<Setup> {
        Ok(Setup {
            browser: self.browser.options(),
            journal: folder.journal()?,
            redactor: redactor.clone(),
            logs: folder.logs(),
            folder: Some(folder.clone()),
            keep_state: false,
            time_scale: self.time_scale,
        })
    }

    async fn start<'a>(&self, equipment: &'a Equipment, job: &Job) -> Result<Bench<'a>> {
        let address = self.url.clone().map_or_else(|| Address::Command(self.command.clone()), Address::Url);
        let bench = Bench::start(equipment, address, &self.env).await?;
        job.choose(&bench.tools)?;
        Ok(bench)
    }

    /// Without what would overwrite the evidence, the baseline or the golden files.
    fn command_line(&self, redactor: &Redactor) -> String {
        let browser = self.browser.browser;
        let options = [
            ("--url", self.url.as_ref().map(app::without_credentials)),
            ("--tool", self.tool.clone()),
            ("--args", self.args.clone().map(|arguments| Value::from(arguments).to_string())),
            ("--plan", self.plan.as_ref().map(|path| path.display().to_string())),
            ("--browser", (browser != Engine::default()).then(|| browser.to_string())),
            ("--time-scale", (self.time_scale != 1.0).then(|| self.time_scale.to_string())),
        ];
        let options = options.into_iter().chain(self.env.iter().map(|name| ("--env", Some(name.clone()))));
        let switches =
            [("--all-tools", self.all_tools), ("--isolate", self.isolate), ("--", self.url.is_none())];
        let mut words = vec!["hostproof".into(), "app".into()];
        words.extend(options.filter_map(|(name, value)| Some([name.into(), value?])).flatten());
        words.extend(self.gate.words());
        words.extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.into()));
        // Hidden first, since quoting for a shell can split a value.
        quoted(&Vec::from_iter(words.iter().chain(&self.command).map(|word| redactor.apply(word))))
    }

    /// The report's "host" is what was tested: here, the server.
    fn describe(&self, bench: &Bench, redactor: &Redactor) -> HostInfo {
        let given =
            |field: &str| bench.greeting.data["result"]["serverInfo"][field].as_str().unwrap_or_default();
        let shown = |text: &str, redactor: &Redactor| text::line(&text::cut(&redactor.apply(text), 200));
        let name = match given("name") {
            "" => "app".into(),
            // A baseline names the server, which must not change for a query such as `?app=weather`.
            name if self.url.is_some() && app::is_plain_name(name) => shown(name, &Redactor::default()),
            name => shown(name, redactor),
        };
        HostInfo { name, version: shown(given("version"), redactor), ..HostInfo::default() }
    }
}

impl Stop {
    fn cause(&self) -> String {
        match self {
            Self::Signal(number) => format!("interrupted by signal {number}"),
            Self::Error(error) => format!("{error:#}"),
        }
    }

    fn exit(&self) -> Exit {
        match self {
            Self::Signal(number) => Exit::Signal(*number),
            Self::Error(error) if error.is::<BadInput>() => Exit::BadInput,
            Self::Error(_) => Exit::Broken,
        }
    }

    /// Leaves a report that says why it is empty.
    fn before_verdicts(&self, mut report: Report, folder: &RunFolder, redactor: &Redactor) -> Outcome {
        report.run.broken = Some(self.cause());
        folder.write(&report)?;
        eprintln!("error: {}", text::block(&redactor.apply(&self.cause()), ""));
        Ok(self.exit())
    }
}

/// The checks of the views that `--tool` leaves out.
fn left_out(job: &Job, bench: &Bench, checks: &Checks) -> usize {
    let views = bench.tools.iter().filter(|tool| tool.has_view()).count();
    (views - job.choose(&bench.tools).unwrap_or_default().len()) * checks.of_each_tool.len()
}

/// Puts into `report` all that was learned, however the run ends.
async fn fill(
    report: &mut Report,
    job: &Job,
    bench: &Bench<'_>,
    checks: &Checks,
    terminal: &Terminal,
) -> Result<(), Stop> {
    let shared = RefCell::new(&mut *report);
    let on_event = |event| match event {
        Event::Started { browser } => shared.borrow_mut().run.browser = browser.unwrap_or_default(),
        Event::Scenario(name) => terminal.scenario(name),
        Event::Notice(text) => terminal.say(&text),
        Event::Note(text) => shared.borrow_mut().run.notes.push(text),
        Event::Verdict(verdict) => {
            terminal.verdict(&verdict);
            shared.borrow_mut().checks.push(*verdict);
        }
    };
    let played = unless_interrupted(job.run(bench, checks, &on_event)).await;
    let reached = BTreeSet::from_iter(report.checks.iter().map(Verdict::key));
    report.run.unreached.retain(|key| !reached.contains(key));
    report.complete = played.is_ok();
    report.run.broken = played.as_ref().err().map(Stop::cause);
    played
}

async fn keep_open(
    bench: &Bench<'_>,
    job: &Job,
    terminal: &Terminal,
    redactor: &Redactor,
) -> Result<(), Failure> {
    let stay = async {
        let address = bench.open_by_hand(job).await;
        terminal.say(&format!(
            "\nOpen {address}\nYour own browser is not behind the guard. Press Ctrl-C to stop."
        ));
        Err(bench.fault().await)
    };
    match unless_interrupted::<()>(stay).await {
        Err(Stop::Error(error)) => Err(anyhow!(redactor.apply(&format!("{error:#}"))).into()),
        Ok(()) | Err(Stop::Signal(_)) => Ok(()),
    }
}
