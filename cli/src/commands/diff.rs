use std::path::PathBuf;

use anyhow::anyhow;
use hostproof_evidence::compare::Diff;
use hostproof_evidence::report::StoredRun;

use crate::exit::{Exit, Failure, Outcome};
use crate::output::print;

/// Show the regressions, fixes and changed observations between two runs
///
/// Exits 1 on a regression: a check that ends worse than it did, or that fails in a case where it did not.
/// Changes that come from an upgrade of hostproof are shown separately, and are not regressions.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hostproof diff evidence/main evidence/branch --format markdown
  hostproof diff evidence/main evidence/branch --format html > diff.html")]
pub struct Args {
    /// The earlier run's folder, or its report.json
    old: PathBuf,
    /// The later run's folder, or its report.json
    new: PathBuf,
    /// How to write the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    /// One offline page, with the old and the new evidence side by side
    Html,
}

impl Args {
    pub fn run(self) -> Outcome {
        let old = StoredRun::open(&self.old).map_err(Failure::bad_input)?;
        let new = StoredRun::open(&self.new).map_err(Failure::bad_input)?;
        let diff = Diff::between(&old.report, &new.report);
        print(&match self.format {
            Format::Text => diff.text(),
            Format::Markdown => diff.markdown(),
            Format::Html => diff.html(&old, &new).map_err(Failure::bad_input)?,
        })?;
        if diff.has_regression() {
            return Ok(Exit::Findings);
        }
        if let Some(broken) = [&new, &old].into_iter().find(|run| !run.report.is_whole()) {
            return Err(anyhow!(
                "{} did not finish, so a regression may be hidden; repeat that run",
                broken.name
            )
            .into());
        }
        if diff.compared == 0 {
            return Err(Failure::bad_input(anyhow!(
                "the runs have no check in common; select the same ones in both"
            )));
        }
        Ok(Exit::AsExpected)
    }
}
