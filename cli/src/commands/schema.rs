use std::io::Write;

use crate::exit::{Exit, Outcome};

/// Print the JSON Schema of a file format, for editors and validators
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hostproof schema profile > profile.schema.json")]
pub struct Args {
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A host profile
    Profile,
    /// A test plan of `hostproof app`
    Plan,
    /// A run's report.json
    Report,
}

impl Args {
    pub fn run(self) -> Outcome {
        let schema = match self.format {
            Format::Profile => hostproof_harness::profile::schema(),
            Format::Plan => hostproof_harness::app::plan::schema(),
            Format::Report => hostproof_evidence::report::schema(),
        };
        writeln!(std::io::stdout(), "{schema:#}")?;
        Ok(Exit::AsExpected)
    }
}
