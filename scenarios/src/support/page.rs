//! Reading the host's own page, through the functions in `scripts/page.js`.

use hostproof_fixtures::script;
use hostproof_harness::browser::Frame;

use super::prelude::*;

/// A script that returns what one of those functions makes of `argument`.
pub fn calling(function: &str, argument: &str) -> String {
    format!("{}return {function}({argument});", script::inline(&[include_str!("../../scripts/page.js")]))
}

pub async fn buttons_shown(stage: &Stage) -> Outcome<u64> {
    Ok(stage
        .run(&Frame::top(), &calling("buttonsShown", ""), Value::Null)
        .await?
        .as_u64()
        .unwrap_or_default())
}

pub async fn page_shows(stage: &Stage, text: &str) -> Outcome<bool> {
    Ok(stage.run(&Frame::top(), &calling("shows", "args"), text.into()).await? == true)
}

/// All that is in the field of the chat that holds `word`, if one does.
pub async fn draft_with(view: &View, word: &str) -> Outcome<Option<String>> {
    let found =
        view.stage().run(&view.framing().await?.chat, &calling("draftWith", "args"), word.into()).await;
    Ok(view.unless_frame_gone(found).await?.as_str().map(String::from))
}
