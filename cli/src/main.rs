//! The `hostproof` binary: arguments in, exit code out.

mod browser_args;
mod catalogue;
mod commands;
mod exit;
mod gating;
mod host_args;
mod output;
mod signals;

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
    match Cli::parse().command.run() {
        Ok(exit) => exit.into(),
        Err(failure) => failure.report().into(),
    }
}
