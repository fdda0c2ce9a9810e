use anyhow::{Context, anyhow};
use hostproof_evidence::report::write_whole;
use hostproof_evidence::text;
use hostproof_harness::profile::{self, Loaded, Lock};
use hostproof_harness::source;

use crate::exit::{Exit, Failure, Outcome};
use crate::output::print;

/// Pin every npm package that a profile's sources install, with its hash
///
/// Writes NAME.lock beside NAME.toml. Commit it: from then on, the profile installs exactly these packages, from
/// any registry. Run it again to move to newer dependencies.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hostproof lock --host hostproof.toml")]
pub struct Args {
    /// The path of the profile
    #[arg(long, value_name = "FILE")]
    host: String,
    /// Give a value to a variable that the profile declares
    #[arg(long, value_name = "KEY=VALUE", value_parser = profile::parse_setting)]
    set: Vec<(String, String)>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let loaded = Loaded::without_lock(&self.host, &self.set).map_err(Failure::bad_input)?;
        if loaded.is_built_in() {
            return Err(Failure::bad_input(anyhow!(
                "`{}` is built in, and built-in hosts are locked already; give the path of your own profile",
                self.host
            )));
        }
        let (lock, path) = (source::lock(&loaded)?, Lock::path_for(&loaded.file));
        for name in loaded.profile.source.keys() {
            print(&match lock.packages(name) {
                Some(packages) => format!("{name}: {} locked\n", text::count(packages, "package")),
                None => format!("{name}: pinned by its commit\n"),
            })?;
        }
        if loaded.profile.source.values().all(|source| source.npm.is_empty()) && !path.exists() {
            print("The profile has no npm source, so it needs no lock.\n")?;
            return Ok(Exit::AsExpected);
        }
        write_whole(&path, lock.text().as_bytes()).with_context(|| {
            format!("cannot write {}; check the disk's space and permissions", path.display())
        })?;
        print(&format!("Wrote {}\n", path.display()))?;
        Ok(Exit::AsExpected)
    }
}
