use std::path::PathBuf;

use hostproof_evidence::compare::Matrix;
use hostproof_evidence::report::StoredRun;

use crate::exit::{Exit, Failure, Outcome};
use crate::output::print;

/// Show several runs as hosts against checks: a static site, with a table in Markdown and an export in JSON
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hostproof matrix evidence/reference evidence/my-host --out evidence/matrix"
)]
pub struct Args {
    /// Each run's folder, or its report.json; one column each, in this order
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// The folder for the site: new, empty, or written by hostproof
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Args {
    pub fn run(self) -> Outcome {
        let runs: Result<Vec<_>, _> = self.runs.iter().map(|path| StoredRun::open(path)).collect();
        let runs = runs.map_err(Failure::bad_input)?;
        let out = Matrix::claim(&self.out).map_err(Failure::bad_input)?;
        for file in Matrix::of(&runs).write(&out)? {
            print(&format!("{}\n", self.out.join(file).display()))?;
        }
        Ok(Exit::AsExpected)
    }
}
