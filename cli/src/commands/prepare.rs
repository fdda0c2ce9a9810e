use std::io::Write;

use hostproof_harness::{profile, source};

use crate::exit::{Exit, Outcome};

/// Check a profile, then fetch, patch, build and cache its sources
///
/// `run` does this automatically. Use it to fill the cache beforehand, or to find mistakes without starting the host.
/// Prints the name and folder of each source, with a tab between them.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hostproof prepare --host hostproof.toml")]
pub struct Args {
    /// A built-in host's name, or the path of a profile
    #[arg(long, value_name = "NAME|FILE", default_value = "reference")]
    host: String,
    /// Give a value to a variable that the profile declares
    #[arg(long, value_name = "KEY=VALUE", value_parser = profile::parse_setting)]
    set: Vec<(String, String)>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let loaded = crate::host_args::load_profile(&self.host, &self.set)?;
        for (name, dir) in source::prepare(&loaded)?.dirs {
            writeln!(std::io::stdout(), "{name}\t{}", dir.display())?;
        }
        eprintln!("{} is ready to run", loaded.profile.name);
        Ok(Exit::AsExpected)
    }
}
