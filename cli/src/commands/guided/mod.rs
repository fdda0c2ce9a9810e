//! `hostproof guided`: a run in which a person works the client.

mod console;
mod endpoint;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, anyhow};
use globset::Glob;
use hostproof_evidence::baseline::Target;
use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::{EarlierPart, HostInfo, Report, RunFolder, RunInfo, StoredRun, Terminal};
use hostproof_harness::guided::GuidedChecks;
use hostproof_harness::os::signals::interruption;
use hostproof_harness::runner::{Event, Host, Setup};
use hostproof_harness::scenario::{self, Scenario};
use hostproof_harness::scheduler::{Progress, Scheduler, Stop, Work};
use hostproof_harness::session::Job;
use hostproof_harness::{profile, rig, source};

use self::endpoint::{Endpoint, EndpointArgs};
use crate::exit::{Exit, Failure, Outcome};
use crate::gating::{self, GateArgs};
use crate::host_args::{load_profile, quoted};
use crate::progress;
use crate::selection_args::SelectionArgs;

/// Check a client that hostproof cannot drive: you add one MCP server to it, and follow the steps
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hostproof guided --name my-client
  hostproof guided --name my-client --port 3001 --public-url https://my-tunnel.example
  hostproof guided --name my-client --stdio --out /full/path/to/evidence")]
pub struct Args {
    /// What to call the client in the report
    #[arg(long, value_parser = parse_name)]
    name: String,
    /// Where to write the evidence. A run that was interrupted there is taken up [default: results/runs/<name>-<time>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The ids of the checks to run [default: all]
    #[arg(value_name = "GLOB")]
    globs: Vec<Glob>,
    /// Leave these checks out
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<Glob>,
    /// To test guided runs themselves: start this host, and let its profile play the person
    #[arg(long, value_name = "NAME|FILE", conflicts_with_all = ["stdio", "port"])]
    played_by: Option<String>,
    /// Give a value to a variable of that profile
    #[arg(long, value_name = "KEY=VALUE", value_parser = profile::parse_setting, requires = "played_by")]
    set: Vec<(String, String)>,
    #[command(flatten)]
    endpoint: EndpointArgs,
    #[command(flatten)]
    gate: GateArgs,
}

/// It becomes part of a folder's name.
fn parse_name(text: &str) -> Result<String, &'static str> {
    let is_plain = |letter: char| letter.is_alphanumeric() || " -_.".contains(letter);
    let name = Some(text.trim()).filter(|name| (1..=64).contains(&name.len()) && name.chars().all(is_plain));
    name.map(String::from).ok_or("give up to 64 letters, digits, spaces, dots, hyphens or underscores")
}

/// The checks, with all that must go on beside them.
struct Attended<'a> {
    checks: GuidedChecks<'a>,
    endpoint: std::cell::Cell<Option<Endpoint>>,
    terminal: &'a Terminal,
    reads_answers: bool,
}

impl Work for Attended<'_> {
    fn keys(&self) -> Vec<String> {
        self.checks.keys()
    }

    async fn play_round(&self, round: u16, on_event: &dyn Fn(Event)) -> Result<()> {
        let (board, endpoint) = (self.checks.board(), self.endpoint.take());
        let serve = async { endpoint?.serve(self.checks.server()).await.err() };
        let introduce = async {
            self.terminal.say(console::INTRODUCTION);
            console::read_answers(board, self.terminal).await
        };
        tokio::select! {
            biased;
            Some(ended) = serve => Err(ended),
            never = introduce, if self.reads_answers => match never {},
            never = console::show_tasks(board, self.terminal) => match never {},
            played = self.checks.play_round(round, on_event) => played,
        }
    }

    fn conclude(&self, report: &mut Report) {
        self.checks.conclude(report);
    }
}

impl Args {
    pub fn run(self) -> Outcome {
        let (started, redactor, all) = (Instant::now(), Redactor::default(), hostproof_scenarios::all());
        let known = Vec::from_iter(all.iter().flat_map(Scenario::checks).map(|check| check.id));
        let selection =
            SelectionArgs { globs: self.globs.clone(), exclude: self.exclude.clone(), shard: None };
        let wanted = selection.select(&known).map_err(Failure::bad_input)?;
        let scenarios = scenario::select(all, |check| wanted.contains(&check.id));
        let gating = self.gate.open(Target { host: &self.name, browser: "", checks: &known })?;
        let loaded = self.played_by.as_ref().map(|host| load_profile(host, &self.set)).transpose()?;
        let mut earlier = self.earlier_part().map_err(Failure::bad_input)?;
        let endpoint = loaded
            .is_none()
            .then(|| self.endpoint.open(&redactor))
            .transpose()
            .map_err(Failure::bad_input)?;

        rig::hide_users_values(&[], &redactor);
        let folder = gating::claim_folder(self.out.as_deref(), &self.name, &redactor)?;
        let setup =
            Setup { journal: folder.journal()?, redactor: redactor.clone(), ..Setup::without_evidence() };
        setup.journal.go_on_from(earlier.restore(&folder));
        let mut report = self.begin(&selection, &wanted, known.len());
        (report.checks, report.run.gate) = (earlier.verdicts.clone(), gating.gate.clone());
        report.run.unreached.retain(|id| report.checks.iter().all(|verdict| verdict.id != *id));
        folder.write(&report)?;
        let host = loaded
            .map(|loaded| source::prepare(&loaded).map(|prepared| Host { loaded, prepared }))
            .transpose()?;
        if host.is_some() {
            report.run.isolation = rig::isolate().to_string();
        }
        let resumption = self.resumption(&selection, endpoint.as_ref(), &folder)?;

        let terminal = Terminal::new(0).redacting(&redactor).under(&gating.gate);
        super::block_on(async {
            let job = Job::new(setup).await?;
            let stand_ins = Setup {
                logs: folder.logs(),
                folder: Some(folder.clone()),
                redactor,
                ..Setup::without_evidence()
            };
            let stand_ins = if host.is_some() { Some(Job::new(stand_ins).await?) } else { None };
            let mut checks = GuidedChecks::start(&job, &scenarios).await?;
            (checks.earlier, checks.stand_in) = (earlier.verdicts, host.as_ref().zip(stand_ins.as_ref()));
            let reads_answers = host.is_none() && !self.endpoint.stdio;
            let work = Attended { checks, endpoint: endpoint.into(), terminal: &terminal, reads_answers };
            // The checks that a guided run never tries are too many to list, and the report has them.
            let on_progress = &|news: Progress| match news {
                Progress::Verdict(verdict) if verdict.scenario.is_empty() => {}
                news => progress::show(&terminal, news),
            };
            let filled = Scheduler { rounds: 1, on_progress }.fill(&mut report, &work, interruption()).await;
            gating::wrap_up(&mut report, &folder, started);
            let exit = gating.conclude(report, &folder, &terminal)?;
            if filled.is_err() {
                terminal.say(&format!("To take the run up again: {resumption}"));
            }
            Ok(if let Err(Stop::Signal(number)) = filled { Exit::Signal(number) } else { exit })
        })
    }

    fn earlier_part(&self) -> Result<EarlierPart> {
        let Some(out) = &self.out else { return Ok(EarlierPart::default()) };
        // A client starts its stdio servers whenever it starts, with nobody having asked for a new run.
        if self.endpoint.stdio && StoredRun::open(out).is_ok_and(|run| run.report.complete) {
            let advice = "Remove this server from the client, or give it another --out";
            return Err(anyhow!("{} holds a finished run, which is kept. {advice}", out.display()));
        }
        EarlierPart::read(out, &self.name)
    }

    fn words(&self) -> Vec<String> {
        let mut words = Vec::from(["hostproof", "guided", "--name", &self.name].map(String::from));
        words.extend(self.played_by.iter().flat_map(|host| ["--played-by".into(), host.clone()]));
        words.extend(self.set.iter().flat_map(|(key, value)| ["--set".into(), format!("{key}={value}")]));
        words
    }

    /// The command that goes on with this run.
    fn resumption(
        &self,
        selection: &SelectionArgs,
        endpoint: Option<&Endpoint>,
        folder: &RunFolder,
    ) -> Result<String> {
        let address = endpoint.map(Endpoint::words).transpose()?.unwrap_or_default();
        let out = vec!["--out".into(), folder.path().display().to_string()];
        Ok(quoted(&[self.words(), address, out, self.gate.words(), selection.words()].concat()))
    }

    fn begin(&self, selection: &SelectionArgs, wanted: &[&str], known: usize) -> Report {
        let stand_in = |host| {
            format!("the profile {host} played the person, and the mock model played the client's model")
        };
        let run = RunInfo {
            guided: true,
            reproduce: quoted(&[self.words(), self.gate.words(), selection.words()].concat()),
            again: quoted(&self.words()),
            platform: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            isolation: rig::Isolation::none("a person worked the client").to_string(),
            notes: self.played_by.iter().map(stand_in).collect(),
            unselected: known - wanted.len(),
            unreached: wanted.iter().map(ToString::to_string).collect(),
            ..RunInfo::default()
        };
        Report::begin(
            HostInfo {
                name: self.name.clone(),
                set: self.set.iter().cloned().collect(),
                ..HostInfo::default()
            },
            run,
        )
    }
}
