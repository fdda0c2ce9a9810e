//! A view that the user opens without the model.

use crate::prelude::*;

pub fn scenario() -> Scenario {
    Scenario::new("entrypoint").check(&ENTRYPOINT, entrypoint)
}

const ENTRYPOINT: Check = Check {
    id: "resource/entrypoint",
    level: Level::May,
    basis: Basis::Sdk,
    section: "entrypoints",
    requirement: "The user can open a tool that declares a global entrypoint. It is called with no arguments, and its \
        view is shown.",
    expected: "a call without arguments at the server, and then a view",
    method: "Plays the profile's open_entrypoint steps.",
    fix: "list the tools that have _meta.ui.entrypoints, and call the chosen one with {}",
    since: 3,
    needs: &[Need::View, Need::OpenEntrypoint],
    ..Check::BASE
};

async fn entrypoint(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    stage.new_conversation().await?;
    let turn = stage.open_entrypoint(Ask::view(Fixture::Entry).with(json!({}))).await?;
    let call = turn
        .await_call()
        .await?
        .ok_or_else(|| inconclusive("the `open_entrypoint` steps did not run the tool"))?;
    Ok(match turn.settled_view(Fixture::Entry).await? {
        _ if call.arguments() != json!({}) => {
            fail(format!("the tool was called with {}", brief(&call.arguments())), call)
        }
        Some(view) => pass("the view was opened", (call, view)),
        None => fail("the tool ran, and no view came of it", call),
    })
}
