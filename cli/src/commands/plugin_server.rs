use std::path::Path;

use anyhow::Context;
use hostproof_fixtures::plugin;

use crate::exit::{Exit, Outcome};

/// Be the stdio server of a fixture package, whose executable names this command on its `#!` line
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    /// That executable, and the arguments that the host gave it
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (script, args) = self.command.split_first().context("there is no script")?;
        plugin::run_launcher(Path::new(script), args.to_vec())?;
        Ok(Exit::AsExpected)
    }
}
