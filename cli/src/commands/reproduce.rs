//! `hostproof reproduce`: repeats a stored run from what its folder carries, and compares the two.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hostproof_evidence::compare::Diff;
use hostproof_evidence::report::{Report, StoredRun};
use hostproof_evidence::text::{self, count};
use hostproof_evidence::verdict::Verdict;
use hostproof_harness::bundle::{self, Bundle, Digests, Unpacked};
use hostproof_harness::profile;

use super::run;
use super::verify::list;
use crate::exit::{Exit, Failure, Outcome};
use crate::host_args::quoted;
use crate::output::print;

/// Repeat a run from its folder alone, and show what differs
///
/// This runs commands from that folder, as you. It prints them first. For a stranger's folder, read them with
/// --dry-run before you go on. Exits 0 if every check ends as it did, green or not, and 1 if one does not.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hostproof reproduce evidence --dry-run
  hostproof reproduce evidence --out again 'csp/*'")]
pub struct Args {
    /// The folder of a run
    #[arg(value_name = "RUN")]
    run: PathBuf,
    /// The ids of the checks to run [default: those of the stored run]
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,
    /// Where to write the new evidence [default: results/runs/<host>-<time>, or beside RUN if you are in it]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the commands, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Give a variable another value, such as the path of your own checkout
    #[arg(long, value_name = "KEY=VALUE", value_parser = profile::parse_setting)]
    set: Vec<(String, String)>,
    /// The browser's program [default: found on PATH]
    #[arg(long, value_name = "FILE")]
    browser_path: Option<PathBuf>,
    /// The driver's program [default: found on PATH]
    #[arg(long, value_name = "FILE")]
    driver_path: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (old, bundle) = self.open().map_err(Failure::bad_input)?;
        let out = self.out(&old).map_err(Failure::bad_input)?;
        let unpacked = bundle.unpack().map_err(Failure::bad_input)?;
        let run = self.command(&bundle, &unpacked, &out).map_err(Failure::bad_input)?;

        let loaded = run.load()?;
        // The list below names the profile's variables, so no other may be read.
        if loaded.profile.pass_env != bundle.pass_env() {
            return Err(Failure::bad_input(anyhow!(
                "the run's manifest and its profile differ in `pass_env`; get an unchanged copy"
            )));
        }
        let commands = bundle::commands(&loaded);
        let lines: String = commands.iter().map(|command| format!("  {command}\n")).collect();
        let title = text::line(&old.report.title());
        print(&format!("To repeat the run of {title}, hostproof runs these commands as you:\n{lines}"))?;
        let lacking = old.report.not_carried();
        if !lacking.is_empty() {
            print(&format!(
                "The run also used the following, which its folder does not hold:\n{}",
                list(lacking)
            ))?;
            print(&format!(
                "If it needs them, get them and use: {}\n",
                text::line(&old.report.run.reproduce)
            ))?;
        }
        if self.dry_run {
            return Ok(Exit::AsExpected);
        }
        print("\n")?;
        if let signal @ Exit::Signal(_) = run.run()? {
            return Ok(signal);
        }
        self.compare(old.report, &StoredRun::open(&out)?.report)
    }

    fn open(&self) -> Result<(StoredRun, Bundle)> {
        let (found, name) = (bundle::verify(&self.run)?, self.run.display());
        let problems = list(&found.problems);
        let Some(old) = found.run.filter(|_| !found.touches_reproduction) else {
            bail!("{name} is not as its run left it; get an unchanged copy\n{problems}");
        };
        ensure!(
            old.report.run.bundle.is_some(),
            "{name} does not carry what repeats it. A run of an app needs its own server, and an earlier hostproof \
             stored no profile. Its command was: {}",
            text::line(&old.report.run.reproduce)
        );
        if !problems.is_empty() {
            eprint!("warning: {name} does not verify:\n{problems}");
        } else if !matches!(found.digests, Digests::Compared(_)) {
            eprintln!("warning: {name} has no digests, so it may have been edited");
        }
        let bundle = Bundle::read(&old).with_context(|| format!("cannot repeat {name}"))?;
        Ok((old, bundle))
    }

    /// Never inside the stored run, which would then no longer verify.
    fn out(&self, old: &StoredRun) -> Result<PathBuf> {
        let stored = old.folder.canonicalize()?;
        let is_inside = |path: &Path| {
            let path = std::path::absolute(path).unwrap_or_default();
            path.ancestors()
                .find_map(|it| it.canonicalize().ok())
                .is_some_and(|real| real.starts_with(&stored))
        };
        if let Some(out) = &self.out {
            ensure!(
                !is_inside(out),
                "--out would change {}, which is being repeated; choose another folder",
                old.name
            );
            return Ok(out.clone());
        }
        let time = chrono::Utc::now().format("%Y%m%d-%H%M%S%.3f");
        let name = old.report.host.name.replace(|letter: char| !letter.is_alphanumeric(), "-");
        let usual = PathBuf::from(format!("results/runs/{name}-{time}"));
        Ok(if is_inside(&usual) { stored.with_file_name(format!("{name}-{time}")) } else { usual })
    }

    fn command(&self, bundle: &Bundle, unpacked: &Unpacked, out: &Path) -> Result<run::Args> {
        let mut arguments = bundle.arguments().clone();
        if !self.globs.is_empty() {
            (arguments.selection, arguments.shard) = (Vec::new(), None);
        }
        let paths = [
            ("--host=", Some(unpacked.profile.as_path())),
            ("--out=", Some(out)),
            ("--baseline=", unpacked.baseline.as_deref()),
            ("--browser-path=", self.browser_path.as_deref()),
            ("--driver-path=", self.driver_path.as_deref()),
        ];
        let option = |(name, path): (&str, Option<&Path>)| {
            Some(OsString::from_iter([name.as_ref(), path?.as_os_str()]))
        };
        let mut more = Vec::from_iter(paths.into_iter().filter_map(option));
        more.extend(
            bundle.settings(&self.set)?.iter().map(|(key, value)| format!("--set={key}={value}").into()),
        );
        more.push("--".into());
        more.extend(self.globs.iter().map(OsString::from));
        let mut run = run::parse(&arguments, more)?;
        let mut words = vec!["hostproof".into(), "reproduce".into(), self.run.display().to_string()];
        words.extend(self.set.iter().flat_map(|(key, value)| ["--set".into(), format!("{key}={value}")]));
        run.started_by = Some(quoted(&words));
        Ok(run)
    }

    fn compare(&self, mut old: Report, new: &Report) -> Outcome {
        let again = |verdict: &Verdict| new.checks.iter().find(|other| other.key() == verdict.key());
        if !self.globs.is_empty() {
            old.checks.retain(|verdict| again(verdict).is_some());
        }
        print(&format!("\n{}{}", Diff::between(&old, new).text(), list(&other_versions(&old, new))))?;
        if !new.is_whole() {
            return Err(
                anyhow!("the new run did not finish, so nothing is reproduced; its cause is above").into()
            );
        }
        if old.checks.is_empty() {
            return Err(Failure::bad_input(anyhow!("the stored run has no verdict for any of these checks")));
        }
        let differs = |verdict: &&Verdict| again(verdict).map(Verdict::ending) != Some(verdict.ending());
        let (differing, all) = (old.checks.iter().filter(differs).count(), count(old.checks.len(), "check"));
        if differing > 0 {
            print(&format!("Not reproduced: {differing} of {all} ended in another way.\n"))?;
            return Ok(Exit::Findings);
        }
        print(&format!("Reproduced: {all} ended as before.\n"))?;
        Ok(Exit::AsExpected)
    }
}

/// What a folder cannot carry, and may explain a difference.
fn other_versions(old: &Report, new: &Report) -> Vec<String> {
    let (old, new) = (&old.run, &new.run);
    let pairs = [
        ("hostproof", &old.hostproof, &new.hostproof),
        ("The browser", &old.browser, &new.browser),
        ("Node", &old.node, &new.node),
        ("The platform", &old.platform, &new.platform),
    ];
    let changed = pairs.into_iter().filter(|(_, old, new)| old != new && !old.is_empty() && !new.is_empty());
    changed.map(|(what, old, new)| format!("{what} was {old}, and is now {new}.")).collect()
}
