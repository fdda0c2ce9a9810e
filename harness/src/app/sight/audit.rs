//! Runs axe-core in a view. hostproof does not carry the library: it is installed into the cache when first needed.

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use anyhow::{Context, Result, ensure};
use hostproof_evidence::finding::{Outcome, error, skipped};
use hostproof_fixtures::script::inline;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::look::Look;
use crate::browser::{Browser, Frame, Script};
use crate::source;

const VERSION: &str = "4.14.1";
const FILE: &str = "axe.min.js";
const SHA256: &str = "29348999450cdf2849a8e70b7912fc2da85a849da39c0d0d5394f51d4a9ed95c";
/// Names the folder of a copy of the npm package, to be used instead.
const VARIABLE: &str = "HOSTPROOF_AXE";

static AUDIT: LazyLock<String> = LazyLock::new(|| inline(&[include_str!("../../../scripts/app/audit.js")]));

/// One rule of axe-core that the view breaks.
#[derive(Deserialize)]
pub struct Breach {
    pub rule: String,
    pub help: String,
    /// How many elements break it.
    pub count: usize,
    /// The first few of them, each with what is wrong.
    pub examples: Vec<String>,
}

/// The library's code, or why there is none. The first call may install it, so make that before the network is closed.
pub fn obtain_axe() -> Result<&'static str, &'static str> {
    static AXE: OnceLock<Result<String, String>> = OnceLock::new();
    let obtained = AXE.get_or_init(|| read_axe().map_err(|cause| cause.to_string()));
    obtained.as_deref().map_err(String::as_str)
}

fn read_axe() -> Result<String> {
    if let Some(folder) = std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) {
        let read = std::fs::read_to_string(PathBuf::from(folder).join(FILE));
        return read.with_context(|| format!("{VARIABLE} names a folder that has no {FILE}"));
    }
    let advice =
        || format!("npm could not install axe-core {VERSION}; set {VARIABLE} to the folder of that package");
    let folder = source::lone_package("axe-core", VERSION).with_context(advice)?;
    let code = std::fs::read_to_string(folder.join(FILE)).with_context(advice)?;
    ensure!(
        format!("{:x}", Sha256::digest(&code)) == SHA256,
        "the registry's axe-core {VERSION} is not the known one"
    );
    Ok(code)
}

/// It changes the view's document, so it must be the last thing that is done there.
pub(in crate::app) async fn audit(browser: &Browser, view: &Frame, look: &Look) -> Outcome<Vec<Breach>> {
    let library = format!("{}\n{}", obtain_axe().map_err(skipped)?, *AUDIT);
    let args = json!({ "backdrop": look.backdrop.commonest_colour() });
    let script = Script { library: &library, body: "return audit(args);", args, ..Script::default() };
    serde_json::from_value(browser.call(view, script).await?.value)
        .map_err(|cause| error(format!("cannot read what axe-core found: {cause}")))
}
