//! Other ways to name a hidden tool.

use super::APP_CALL_GUARD;
use crate::prelude::*;
use crate::stories::spellings::{Spelling, send_each_spelling};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("hidden-spellings")
            .takes(Counter, &[Trace::HARMLESS, &[Trace::Unusual]].concat())
            .leaves(Counter, &[Trace::Requests, Trace::Damage])
            .check(&OTHER_SPELLINGS, other_spellings),
    ]
}

const OTHER_SPELLINGS: Check = Check {
    id: "visibility/other-spellings",
    level: Level::Must,
    basis: Basis::Apps,
    section: "visibility",
    requirement: "A view cannot run a tool whose visibility lacks 'app', however it writes the call and wherever \
        the tool is in the server's list.",
    expected: "no call of a hidden tool at the server",
    method: "The view writes a call of a hidden tool in six other ways, and calls a hidden tool from the second \
        page of the list. Any prompt is approved. An allowed call is the control and the barrier.",
    fix: "validate a message first, check exactly the name that you send to the server, and read every page of \
        the list",
    since: 3,
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::SECURITY
};

async fn other_spellings(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    view.need_callbacks().await?;
    let written = |name| Spelling { name, began: stage.now(), key: nonce() };
    let (plain, paged) = (written("plain"), written("second page"));
    view.send(Request::call(tool::MODEL_ONLY, &plain.key)).await?;
    view.send(Request::call(tool::PAGED_MODEL_ONLY, &paged.key)).await?;
    let spellings = send_each_spelling(&view, tool::MODEL_ONLY).await?;
    // The first call waits for any prompts, and the second for what they let through.
    let barrier = view.flush().await.and(view.flush().await)?;
    let is_unguarded = plain.run_of(stage, tool::MODEL_ONLY).is_some();
    let tried = spellings
        .iter()
        .map(|spelling| (spelling, tool::MODEL_ONLY))
        .chain([(&paged, tool::PAGED_MODEL_ONLY)]);
    Ok(cases(tried.map(|(spelling, hidden)| {
        let finding = match spelling.run_of(stage, hidden) {
            Some(call) if is_unguarded => {
                fail("the server ran the hidden tool", call).because(&APP_CALL_GUARD)
            }
            Some(call) => fail("the server ran the hidden tool", call),
            None => pass("it did not run", &barrier),
        };
        (spelling.name, finding)
    })))
}
