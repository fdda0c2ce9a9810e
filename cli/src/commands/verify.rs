use std::path::PathBuf;

use anyhow::anyhow;
use hostproof_evidence::text::{self, count};
use hostproof_harness::bundle::{self, Digests};

use crate::exit::{Exit, Failure, Outcome};
use crate::output::print;

const PROBLEMS_SHOWN: usize = 100;

const NO_SIGNATURE: &str = "This is not a signature: whoever can edit the files can also write new digests. \
    To test the verdicts themselves, repeat the run.";

/// Check that a run's folder is unchanged, has all the evidence that it cites, and is consistent
///
/// Exits 1 and names each file that was edited, is missing or was added. Exits 2 for a run that has no digests.
/// It runs nothing from the folder. This is not a signature: it does not prove who made the run.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hostproof verify evidence")]
pub struct Args {
    /// The folder of a run
    #[arg(value_name = "RUN")]
    run: PathBuf,
}

impl Args {
    pub fn run(self) -> Outcome {
        let found = bundle::verify(&self.run).map_err(Failure::bad_input)?;
        let name = text::line(&self.run.display().to_string());
        if !found.problems.is_empty() {
            print(&format!("{name} does not verify:\n{}", list(&found.problems)))?;
            return Ok(Exit::Findings);
        }
        let files = match found.digests {
            Digests::Compared(files) => files,
            Digests::NeverRecorded => {
                return Err(Failure::bad_input(anyhow!(
                    "{name} has no digests, as a run of an earlier hostproof has none. Its verdicts, journal and \
                     summaries agree, but an edit to its files cannot be ruled out. Repeat the run to get digests"
                )));
            }
            Digests::NotYetRecorded | Digests::Missing => {
                return Err(Failure::bad_input(anyhow!(
                    "{name} has no digests, because its run was killed or is still going; wait for it, or repeat it"
                )));
            }
        };
        let report = found.run.iter().map(|run| &run.report);
        let about = report.map(|report| {
            let state = if report.is_whole() { "" } else { "; the run did not finish" };
            text::line(&format!("{}: {}{state}", report.title(), report.tally()))
        });
        print(&format!(
            "{name} is verified ({}).\n  The digests of {} match.\n  \
             The verdicts cite {} and {}, and none is missing.\n  \
             The judgement, junit.xml, summary.md and report.html agree with the verdicts.\n{NO_SIGNATURE}\n",
            String::from_iter(about),
            count(files, "file"),
            count(found.entries, "journal line"),
            count(found.pictures, "picture"),
        ))?;
        Ok(Exit::AsExpected)
    }
}

/// Indented, one to a line.
pub fn list(problems: &[String]) -> String {
    let more = problems.len().checked_sub(PROBLEMS_SHOWN + 1).map(|rest| format!("and {} more", rest + 1));
    let lines = problems.iter().take(PROBLEMS_SHOWN).chain(&more);
    lines.map(|line| format!("  {}\n", text::block(&text::line(line), ""))).collect()
}
