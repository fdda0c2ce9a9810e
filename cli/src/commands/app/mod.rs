//! `hostproof app`: from its options to a judged report on someone's MCP App.

mod origin_args;
mod server_args;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use hostproof_evidence::baseline::Target;
use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::{HostInfo, Report, RunFolder, RunInfo, Terminal};
use hostproof_evidence::text;
use hostproof_harness::app::plan::Plan;
use hostproof_harness::app::{self, AppChecks, BadInput, Checks, Options, Selection, Uses};
use hostproof_harness::browser::Engine;
use hostproof_harness::os::signals::interruption;
use hostproof_harness::profile::{self, HostKind, Loaded};
use hostproof_harness::rig::{self, Isolation};
use hostproof_harness::runner::{Host, Setup};
use hostproof_harness::scheduler::{Progress, Scheduler, Stop, unless_interrupted};
use hostproof_harness::session::Job;
use hostproof_harness::source;
use serde_json::{Map, Value};

use self::origin_args::OriginArgs;
use self::server_args::ServerArgs;
use crate::browser_args::BrowserArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::gating::{self, GateArgs};
use crate::host_args::{describe_host, load_runnable, parse_factor, quoted};
use crate::progress;
use crate::selection_args::SelectionArgs;

/// Prove an MCP App: run its server's views in the strict reference host, or in a real one
///
/// Without --tool or --all-tools, only tools that are marked read-only are called, apart from what a plan calls. The
/// views of the others are shown with no call.
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("server").required(true),
    after_help = "Examples:
  hostproof app -- node server.js --stdio
  hostproof app --url http://127.0.0.1:3001/mcp --tool forecast --args '{\"city\": \"Oslo\"}'
  hostproof app 'app/survives-*' --repeat 5 -- node server.js --stdio
  hostproof app --host mcp-use -- node server.js --stdio
  hostproof app --plan plan.toml --out evidence -- node server.js --stdio"
)]
pub struct Args {
    /// Show the views in this host: a built-in host's name, or the path of a profile
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "open")]
    host: Option<String>,
    /// Give a value to a variable that the host's profile declares
    #[arg(long, value_name = "KEY=VALUE", requires = "host", value_parser = profile::parse_setting)]
    set: Vec<(String, String)>,
    /// Try only this tool, and call it
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// That tool's arguments, as an object [default: the defaults and examples of its schema]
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
    #[command(flatten)]
    origins: OriginArgs,
    /// Cut the server and the host off from the network too, in a loopback-only namespace
    #[arg(long, conflicts_with_all = ["url", "open", "webdriver"])]
    isolate: bool,
    /// Where to write the evidence [default: results/runs/app-<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Multiply every time limit, for a slow server or a busy machine
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = parse_factor)]
    time_scale: f64,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Run the checks this many times, and exit 1 if any of them varies
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: u16,
    #[command(flatten)]
    gate: GateArgs,
    #[command(flatten)]
    browser: BrowserArgs,
    #[command(flatten, next_help_heading = "The app's server")]
    server: ServerArgs,
}

fn parse_arguments(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text)
        .map_err(|error| format!("{error}; write an object, like '{{\"city\": \"Oslo\"}}'"))
}

impl Args {
    pub fn run(self) -> Outcome {
        let started = Instant::now();
        let checks = hostproof_scenarios::apps::checks();
        let (ids, browser) = (checks.ids(), self.browser.browser.to_string());
        let mut options = self.options(&checks).map_err(Failure::bad_input)?;
        let (loaded, redactor) = (self.load_host()?, Redactor::default());
        self.server.hide_secrets(&redactor);
        loaded.iter().for_each(|loaded| rig::hide_users_values(&loaded.profile.pass_env, &redactor));
        let unreached = Selection::keys_before_start(&options, &checks, &redactor);
        if unreached.is_empty() {
            let advice = "give --plan a plan that has such tests or golden files, or select other checks";
            return Err(Failure::bad_input(anyhow!("only checks of a plan are selected; {advice}")));
        }
        // The server's name is known only once it has answered.
        let gate = self.gate.open(Target { host: "", browser: &browser, checks: &ids })?.gate;

        let folder = gating::claim_folder(self.out.as_deref(), "app", &redactor)?;
        let (reproduce, notes) = (self.command_line(&redactor), self.origins.notes());
        let run = RunInfo { reproduce, notes, gate, unreached, ..RunInfo::default() };
        let mut report = Report::begin(HostInfo { name: "app".into(), ..HostInfo::default() }, run);
        folder.write(&report)?;
        // What must be fetched comes before the network is closed.
        if let Some(loaded) = loaded {
            let prepared = match source::prepare(&loaded) {
                Ok(prepared) => prepared,
                Err(cause) => return end_without_verdicts(&Stop::Error(cause), report, &folder, &redactor),
            };
            let (version, sources) = (prepared.version.clone().unwrap_or_default(), prepared.sources.clone());
            report.run.shown_in = Some(HostInfo { version, sources, ..describe_host(&loaded, &self.set) });
            options.host = Some(Host { loaded, prepared });
        }
        if checks.ids_using(&[Uses::Axe]).iter().any(|id| !options.unselected.contains(id)) {
            report.run.notes.extend(app::obtain_axe().err().map(String::from));
        }
        report.run.isolation = self.isolation()?.to_string();
        folder.write(&report)?;
        let setup = self.setup(&folder, &redactor)?;

        super::block_on(async {
            let job = Job::new(setup).await?;
            let starting = AppChecks::start(&job, &options, &checks, &|news| eprintln!("{news}"));
            let work = match unless_interrupted(interruption(), starting).await {
                Ok(work) => work,
                Err(stop) => return end_without_verdicts(&stop, report, &folder, &redactor),
            };
            report.host = self.describe(&work.server_info, &redactor);
            report.run.unselected = work.selection.left_out;
            report.run.viewless = work.selection.viewless.clone();
            report.run.shard = work.selection.shard.clone();
            let name = report.host.name.clone();
            let gating = self.gate.open(Target { host: &name, browser: &browser, checks: &ids })?;
            let terminal = Terminal::new(work.selection.keys.len() * usize::from(self.repeat));
            let terminal = terminal.redacting(&redactor).under(&gating.gate);
            let on_progress = &|news: Progress| progress::show(&terminal, news);
            let scheduler = Scheduler { rounds: self.repeat, on_progress };
            let played = scheduler.fill(&mut report, &work, interruption()).await;
            gating::wrap_up(&mut report, &folder, started);
            let exit = gating.conclude(report, &folder, &terminal)?;
            match played {
                Err(stop) => Ok(exit_for(&stop)),
                Ok(()) if self.open => keep_open(&work, &terminal, &redactor).await.map(|()| exit),
                Ok(()) => Ok(exit),
            }
        })
    }

    fn load_host(&self) -> Result<Option<Loaded>, Failure> {
        let Some(name) = &self.host else { return Ok(None) };
        let loaded = load_runnable(name, &self.set)?;
        let obstacle = match () {
            () if loaded.profile.kind == HostKind::Cli => "it is a command line, and shows no views",
            () if loaded.profile.is_already_running() => {
                "its profile does not start it, so it cannot be given your server"
            }
            () => return Ok(Some(loaded)),
        };
        Err(Failure::bad_input(anyhow!("cannot show an app in {name}: {obstacle}; choose another --host")))
    }

    fn options(&self, checks: &Checks) -> Result<Options> {
        let server = self.server.address()?;
        let plan = self.plan.as_deref().map(Plan::read).transpose()?;
        ensure!(
            self.open || plan.as_ref().is_none_or(Plan::has_tests),
            "the plan has no tests; add [[test]] with a `name` and `steps`, or use its conditions with --open"
        );
        let (known, of_workbench) = (checks.ids(), checks.ids_using(&[Uses::Workbench, Uses::Axe]));
        let mut selected = self.selection.select(&known)?;
        selected.retain(|id| self.host.is_none() || !of_workbench.contains(id));
        ensure!(
            !selected.is_empty(),
            "the selected checks need the reference host's workbench; leave out --host"
        );
        Ok(Options {
            oauth: self.server.oauth(),
            start_limit: self.server.start_limit(),
            openings: self.origins.openings(),
            pass_env: self.server.env.clone(),
            tool: self.tool.clone().map(|name| (name, self.args.clone().map(Value::from))),
            all_tools: self.all_tools,
            plan,
            update_golden: self.update_golden,
            unselected: known.iter().copied().filter(|id| !selected.contains(id)).collect(),
            shard: self.selection.shard,
            ..Options::new(server)
        })
    }

    /// Isolation that was asked for and cannot be had is an error, since the user may not trust the server.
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
            pauses: false,
            time_scale: self.time_scale,
        })
    }

    /// The command that repeats this run, without what would overwrite the evidence, the baseline or the golden files.
    fn command_line(&self, redactor: &Redactor) -> String {
        let browser = self.browser.browser;
        let options = [
            ("--host", self.host.clone()),
            ("--tool", self.tool.clone()),
            ("--args", self.args.clone().map(|arguments| Value::from(arguments).to_string())),
            ("--plan", self.plan.as_ref().map(|path| path.display().to_string())),
            ("--browser", (browser != Engine::default()).then(|| browser.to_string())),
            ("--time-scale", (self.time_scale != 1.0).then(|| self.time_scale.to_string())),
            ("--repeat", (self.repeat > 1).then(|| self.repeat.to_string())),
            ("--shard", self.selection.shard.map(|part| part.to_string())),
        ];
        let options = options
            .into_iter()
            .chain(self.set.iter().map(|(key, value)| ("--set", Some(format!("{key}={value}")))));
        let switches =
            [("--all-tools", self.all_tools), ("--isolate", self.isolate), ("--", self.server.url.is_none())];
        let mut words = vec!["hostproof".into(), "app".into()];
        words.extend([self.server.words(), self.origins.words()].concat());
        words.extend(options.filter_map(|(name, value)| Some([name.into(), value?])).flatten());
        words.extend(self.gate.words());
        words.extend(self.selection.words());
        words.extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name.into()));
        // Hidden first, since quoting for a shell can split a value.
        quoted(&Vec::from_iter(words.iter().chain(&self.server.command).map(|word| redactor.apply(word))))
    }

    /// The report's "host" is what was tested: here, the server.
    fn describe(&self, server_info: &Value, redactor: &Redactor) -> HostInfo {
        let given = |field: &str| server_info[field].as_str().unwrap_or_default();
        let shown = |text: &str, redactor: &Redactor| text::line(&text::cut(&redactor.apply(text), 200));
        let name = match given("name") {
            "" => "app".into(),
            // A baseline names the server, which must not change for a query such as `?app=weather`.
            name if self.server.url.is_some() && app::is_plain_name(name) => {
                shown(name, &Redactor::default())
            }
            name => shown(name, redactor),
        };
        HostInfo { name, version: shown(given("version"), redactor), ..HostInfo::default() }
    }
}

fn exit_for(stop: &Stop) -> Exit {
    match stop {
        Stop::Signal(number) => Exit::Signal(*number),
        Stop::Error(error) if error.is::<BadInput>() => Exit::BadInput,
        Stop::Error(_) => Exit::Broken,
    }
}

/// Leaves a report that says why it is empty.
fn end_without_verdicts(stop: &Stop, mut report: Report, folder: &RunFolder, redactor: &Redactor) -> Outcome {
    report.run.broken = Some(stop.cause());
    folder.write(&report)?;
    eprintln!("error: {}", text::block(&redactor.apply(&stop.cause()), ""));
    Ok(exit_for(stop))
}

async fn keep_open(work: &AppChecks<'_>, terminal: &Terminal, redactor: &Redactor) -> Result<(), Failure> {
    let invite = |address: &str| {
        terminal.say(&format!(
            "\nOpen {address}\nYour own browser is not behind the guard. Press Ctrl-C to stop."
        ));
    };
    match unless_interrupted(interruption(), work.serve_by_hand(invite)).await {
        Err(Stop::Error(error)) => Err(anyhow!(redactor.apply(&format!("{error:#}"))).into()),
        Ok(()) | Err(Stop::Signal(_)) => Ok(()),
    }
}
