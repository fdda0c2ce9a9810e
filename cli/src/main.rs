//! The `hostproof` binary: arguments in, exit code out.

mod browser_args;
mod catalogue;
mod commands;
mod coverage;
mod exit;
mod gating;
mod host_args;
mod output;
mod progress;
mod selection_args;
mod stale;

use std::process::ExitCode;

use clap::Parser;

/// Proves whether a host implements MCP Apps and Agent Plugins.
#[derive(Parser)]
#[command(name = "hostproof", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

// Not async: a process can enter a user namespace only while it has one thread.
fn main() -> ExitCode {
    let parsed = Cli::try_parse();
    let only_asks_for_help = parsed.as_ref().is_err_and(|error| !error.use_stderr());
    if !only_asks_for_help {
        stale::invalidate(&Vec::from_iter(std::env::args_os().skip(1)));
    }
    match parsed.unwrap_or_else(|error| error.exit()).command.run() {
        Ok(exit) => exit.into(),
        Err(failure) => failure.report().into(),
    }
}
