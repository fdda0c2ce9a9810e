//! `ui/initialize`, and the silence until `initialized`.

use super::data::need_plain;
use crate::prelude::*;
use crate::stories::delivery::{Meanwhile, hold_back_initialized};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("handshake").reads(Counter).check(&INITIALIZE, initialize),
        Scenario::new("late-view").check(&SILENT_UNTIL_INITIALIZED, silent_until_initialized),
    ]
}

pub const INITIALIZE: Check = Check {
    id: "lifecycle/initialize",
    level: Level::Must,
    basis: Basis::Apps,
    section: "standard-mcp-messages",
    requirement: "ui/initialize is answered with protocolVersion, hostInfo and hostCapabilities.",
    expected: "a result with protocolVersion, hostInfo and hostCapabilities",
    method: "The view sends ui/initialize in the SDK's form as soon as it starts, and records the reply.",
    fix: "listen before the view loads, and answer under the field names of the spec",
    peers: &["lifecycle/initialize-capabilities"],
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn initialize(stage: &Stage) -> Outcome {
    let view = stage.attempt(Counter).await?.view;
    let view = view.ok_or_else(|| inconclusive("precondition: the plain view did not render this time"))?;
    let Some(reply) = view.await_handshake().await? else {
        return Ok(fail("ui/initialize was never answered", &view).citing(view.sent().first()));
    };
    let Ok(handshake) = view.handshake() else {
        let error = reply.error().map_or("null".into(), brief);
        return Ok(fail(format!("ui/initialize was answered with {error}"), reply));
    };
    Ok(cases(handshake.required_fields().map(|(name, value, is_right)| {
        (name, pass_if(is_right, "given", format!("it is {}", brief(value)), &handshake))
    })))
}

pub const SILENT_UNTIL_INITIALIZED: Check = Check {
    id: "lifecycle/silent-until-initialized",
    level: Level::Must,
    basis: Basis::Apps,
    section: "sandbox-proxy",
    requirement: "No request or notification reaches the view before it sends initialized, however late \
        that is; the data follows afterwards. On a desktop host an early message is advisory, and a must \
        only in the draft.",
    expected: "nothing but replies before initialized, and the call's data after it",
    method: "The view holds back initialized until the turn has ended, and then for the profile's whole \
        reply time.",
    fix: "queue notifications until ui/notifications/initialized, and flush them then",
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn silent_until_initialized(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Late).await?;
    match hold_back_initialized(&view).await? {
        Meanwhile::Sent(first) => {
            // The released text says this under "If the Host is a web page". The draft says it of any host.
            let is_exempt = !stage.has(Need::WebHost);
            return Ok(
                fail(format!("{} came before initialized", first.summary()), first).only_in_draft(is_exempt)
            );
        }
        Meanwhile::ViewRemoved => {
            return Ok(pass("nothing came early, and the host gave up on the view", view));
        }
        Meanwhile::Nothing => {}
    }
    let initialized = match view.initialized() {
        Some(sent) => sent.seen(),
        None => view.run(commands::Initialized {}).await?,
    };
    let mut followed = Vec::new();
    for notice in [Notice::ToolResult, Notice::ToolInput] {
        let Some(message) = view.await_notice(notice).await? else {
            need_plain(stage, notice).await?;
            return Ok(fail(format!("nothing came early, but {notice} never followed"), initialized));
        };
        followed.push(message);
    }
    Ok(pass("nothing came early, and the data followed", initialized).citing(followed))
}
