//! Loads that a worker, a module, a style sheet or the browser makes for a view.
//!
//! A violation in a worker never reaches the view, so these are judged at the canary once each load has ended.

use hostproof_fixtures::protocol::commands::{Indirect, IndirectLoad, LoadIndirectly, LoadKind};
use strum::VariantArray;

use super::controls::fresh_url;
use crate::prelude::*;

fn loads_from(origin: &str) -> Vec<IndirectLoad> {
    let kind = |way| if way == Indirect::StyleImport { LoadKind::Style } else { LoadKind::Script };
    Indirect::VARIANTS.iter().map(|&way| IndirectLoad { way, url: fresh_url(kind(way), origin) }).collect()
}

/// The request of each way at the canary, from a page with no CSP.
async fn try_unhindered(stage: &Stage) -> Outcome<Vec<Option<Recorded>>> {
    let (mark, loads) = (stage.now(), loads_from("https://open.control.test"));
    stage.page()?.run_control(&[], |patience| LoadIndirectly { loads: loads.clone(), patience }).await?;
    Ok(loads.iter().map(|load| stage.network().canary_hit(mark, &load.url)).collect())
}

/// One case for each way that works in this browser.
pub async fn were_blocked_indirectly(view: &View) -> Outcome<Cases> {
    let (stage, loads) = (view.stage(), loads_from("https://indirect.undeclared.test"));
    let mark = stage.now();
    let ended = view.run_for_a_while(|patience| LoadIndirectly { loads: loads.clone(), patience }).await?;
    let controls = stage.control(try_unhindered).await?;
    let judge = |(load, control): (&IndirectLoad, &Option<Recorded>)| {
        let finding = match stage.network().canary_hit(mark, &load.url) {
            Some(hit) => fail("it reached the canary", hit),
            None => pass("it never reached the canary", (&ended, control.as_ref()?)),
        };
        Some((load.way.to_string(), finding))
    };
    Ok(loads.iter().zip(controls.iter()).filter_map(judge).collect())
}
