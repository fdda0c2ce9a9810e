use std::io::Write;

use clap::CommandFactory;

use crate::exit::{Exit, Outcome};

/// Print shell completions
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  hostproof completions bash > ~/.local/share/bash-completion/completions/hostproof"
)]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "hostproof", &mut script);
        std::io::stdout().write_all(&script)?;
        Ok(Exit::AsExpected)
    }
}
