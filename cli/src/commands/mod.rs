//! One module for each subcommand.

mod app;
mod completions;
mod diff;
mod doctor;
mod explain;
mod guided;
mod init;
mod list;
mod lock;
mod matrix;
mod mcp_server;
mod merge;
mod mock_llm;
mod patches;
mod plugin_server;
mod prepare;
mod reference_host;
mod reproduce;
mod run;
mod schema;
mod selftest;
mod verify;
mod watchdog;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Args),
    Guided(guided::Args),
    App(Box<app::Args>),
    List(list::Args),
    Explain(explain::Args),
    Selftest(selftest::Args),
    Diff(diff::Args),
    Merge(merge::Args),
    Matrix(matrix::Args),
    Verify(verify::Args),
    Reproduce(reproduce::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Prepare(prepare::Args),
    Lock(lock::Args),
    Patches(patches::Args),
    ReferenceHost(reference_host::Args),
    Schema(schema::Args),
    McpServer(mcp_server::Args),
    Completions(completions::Args),
    Watchdog(watchdog::Args),
    PluginServer(plugin_server::Args),
    MockLlm(mock_llm::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Run(args) => args.run(),
            Self::Guided(args) => args.run(),
            Self::App(args) => args.run(),
            Self::List(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Selftest(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Merge(args) => args.run(),
            Self::Matrix(args) => args.run(),
            Self::Verify(args) => args.run(),
            Self::Reproduce(args) => args.run(),
            Self::Init(args) => args.run(),
            Self::Doctor(args) => args.run(),
            Self::Prepare(args) => args.run(),
            Self::Lock(args) => args.run(),
            Self::Patches(args) => args.run(),
            Self::ReferenceHost(args) => args.run(),
            Self::Schema(args) => args.run(),
            Self::McpServer(args) => args.run(),
            Self::Completions(args) => args.run(),
            Self::Watchdog(args) => args.run(),
            Self::PluginServer(args) => args.run(),
            Self::MockLlm(args) => args.run(),
        }
    }
}

/// Runs `work` on a new async runtime, without waiting for blocked readers of standard input afterwards.
fn block_on(work: impl Future<Output = Outcome>) -> Outcome {
    let runtime = runtime()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()
}
