use std::io::Write;
use std::path::PathBuf;

use hostproof_harness::{profile, source};

use crate::exit::{Exit, Failure, Outcome};

const EXAMPLE: &str =
    "Example:\n  hostproof patches refresh --host hostproof.toml --from ../my-host --branch mcp-apps";

/// Maintain the patches of a profile's sources
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Refresh(Refresh),
}

/// Replace a source's patches with one for each commit that a branch has on top of the pinned commit
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
struct Refresh {
    /// The path of the profile
    #[arg(long, value_name = "FILE")]
    host: String,
    /// The source, if several have patches
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// The checkout that has the branch. It is only read
    #[arg(long, value_name = "DIR")]
    from: PathBuf,
    /// The branch with your commits
    #[arg(long, value_name = "NAME", default_value = "HEAD")]
    branch: String,
    /// The unpatched commit. Needed for an npm source [default: the source's `rev`]
    #[arg(long, value_name = "COMMIT")]
    base: Option<String>,
    /// Unchanged lines around each change. With 0, a patch contains only the lines that it replaces
    #[arg(long, value_name = "LINES", default_value_t = 3)]
    context: u32,
    /// Give a value to a variable that the profile declares
    #[arg(long, value_name = "KEY=VALUE", value_parser = profile::parse_setting)]
    set: Vec<(String, String)>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let Command::Refresh(args) = self.command;
        let loaded = profile::Loaded::without_patches(&args.host, &args.set).map_err(Failure::bad_input)?;
        let request = source::Refresh {
            source: args.source.as_deref(),
            checkout: &args.from,
            branch: &args.branch,
            base: args.base.as_deref(),
            context: args.context,
        };
        for path in source::refresh(&loaded, &request).map_err(Failure::bad_input)? {
            writeln!(std::io::stdout(), "{}", path.display())?;
        }
        Ok(Exit::AsExpected)
    }
}
