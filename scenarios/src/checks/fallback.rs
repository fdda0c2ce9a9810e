//! What binds every host, whether or not it shows views.

use super::visibility;
use crate::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("fallback")
            .reads(Counter)
            .check(&TEXT_RESULT, text_result)
            .check(&CONTENT_TO_MODEL, content_to_model)
            .check(&APP_TOOL_HIDDEN, app_tool_hidden),
    ]
}

const TEXT_RESULT: Check = Check {
    id: "fallback/text-result",
    level: Level::Must,
    basis: Basis::Apps,
    section: "resource-discovery",
    requirement: "With or without Apps support, the model receives the result of a tool that has a view.",
    expected: "the result's content or structuredContent in the next model request",
    method: "The server puts a fresh nonce in each, and the model's requests are searched for them.",
    fix: "give the model the tool's result as for any other tool, whether or not a view is shown",
    needs: &[Need::Model],
    ..Check::BASE
};

async fn text_result(stage: &Stage) -> Outcome {
    let turn = stage.shown(Counter).await?.turn;
    let result = turn.result().await?;
    Ok(match turn.result_at_model().await? {
        Some(request) => pass("the model got the result", (result, request)),
        None if turn.has_ended() => {
            fail("the model was asked again without the result", result).citing(turn.requests().last())
        }
        None => fail("the model was never asked again", result),
    })
}

const CONTENT_TO_MODEL: Check = Check {
    id: "fallback/content-to-model",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "https://github.com/openai/codex/issues/38287",
    requirement: "The model gets a result's content, also when the result has structuredContent.",
    expected: "the text of the result's content in the next model request",
    method: "The server puts another nonce in each of the two, and the model's requests are searched for them.",
    fix: "give the model content, which the server wrote for it; structuredContent is for the view",
    since: 3,
    needs: &[Need::Model],
    ..Check::BASE
};

async fn content_to_model(stage: &Stage) -> Outcome {
    let turn = stage.shown(Counter).await?.turn;
    let unheard = || inconclusive("precondition: none of the result reaches the model").because(&TEXT_RESULT);
    let (request, result) = (turn.result_at_model().await?.ok_or_else(unheard)?, turn.result().await?);
    let has_content = request.mentions(&result.tool_result().nonces()?.content);
    let otherwise = "the model got structuredContent in place of content";
    Ok(pass_if(has_content, "the model got the content", otherwise, (result, request)))
}

const APP_TOOL_HIDDEN: Check = Check {
    id: "fallback/app-tool-hidden",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "visibility",
    requirement: "A host keeps app-only tools from the model even if it has no Apps support. (For such a \
        host this stands in for the visibility family.)",
    expected: "no model request names a tool whose visibility lacks \"model\"",
    method: "Searches the whole of the turn's model requests for the hidden names. A visible tool is the \
        control.",
    fix: "filter on _meta.ui.visibility even without views: servers send app-only tools to every client",
    needs: &[Need::Model],
    ..Check::BASE
};

async fn app_tool_hidden(stage: &Stage) -> Outcome {
    let finding = visibility::hidden_from_model(stage).await?;
    Ok(if stage.need_apps().is_ok() { finding.because(&visibility::APP_TOOL_HIDDEN) } else { finding })
}
