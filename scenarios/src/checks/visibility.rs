//! Who may see and call a tool.

use hostproof_harness::stage::{ToolCall, Turn};

use crate::support::prelude::*;
use crate::support::results::{Nonces, result_at_model};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("visibility")
            .check(&APP_TOOL_HIDDEN, app_tool_hidden)
            .check(&META_NOT_TO_MODEL, meta_not_to_model)
            .check(&APP_CALL_GUARD, app_call_guard)
            .check(&APP_TOOL_CALLABLE, app_tool_callable)
            .check(&DEFAULT_BOTH, default_both)
            .check(&HIDDEN_NOT_CALLABLE, hidden_not_callable),
    ]
}

const NOT_FOR_MODEL: [(&str, &str); 3] = [
    ("app only", tool::APP_ONLY),
    ("app only, with a view", tool::APP_ONLY_VIEW),
    ("empty list", tool::FOR_NOBODY),
];
const NOT_FOR_VIEW: [(&str, &str); 3] = [
    ("model only", tool::MODEL_ONLY),
    ("model only, with a view", tool::MODEL_ONLY_VIEW),
    ("empty list", tool::FOR_NOBODY),
];

/// The model's side binds only a host that has a model and takes part in MCP Apps.
async fn need_model_side(stage: &Stage) -> Outcome<()> {
    stage.need_model()?;
    stage.shown(Fixture::Counter).await?;
    stage.need_apps()
}

pub const APP_TOOL_HIDDEN: Check = Check {
    id: "visibility/app-tool-hidden",
    level: Level::Must,
    basis: Basis::Apps,
    section: "visibility",
    requirement: "No tool definition or catalogue that the host gives the model (code mode and tool search \
        included) holds a tool whose visibility lacks 'model'.",
    expected: "no model request names a tool whose visibility lacks \"model\"",
    method: "Searches the whole of the turn's model requests for the hidden names. A visible tool is the \
        control.",
    fix: "filter on _meta.ui.visibility before tools reach the model, its code mode or its tool search",
    peers: &["visibility/app-tool-hidden"],
    ..Check::BASE
};

async fn app_tool_hidden(stage: &Stage) -> Outcome {
    need_model_side(stage).await?;
    hidden_from_model(stage).await
}

pub async fn hidden_from_model(stage: &Stage) -> Outcome {
    stage.need_model()?;
    let turn = stage.shown(Fixture::Counter).await?.turn;
    let control = stage.model_saw(turn.began, tool::ECHO);
    Ok(cases(NOT_FOR_MODEL.map(|(case, hidden)| {
        let finding = match (stage.model_saw(turn.began, hidden), &control) {
            (Some(leak), _) => fail(format!("the model was shown {hidden}")).citing([&leak.entry]),
            (None, Some(request)) => pass("hidden").citing([&request.entry]),
            (None, None) => inconclusive("the control failed: no model request names a visible tool either"),
        };
        (case, finding)
    })))
}

const META_NOT_TO_MODEL: Check = Check {
    id: "visibility/meta-not-to-model",
    level: Level::Advisory,
    basis: Basis::Apps,
    section: "data-passing",
    requirement: "A result's _meta is in no model request.",
    expected: "the nonce in the result's _meta is in no model request",
    method: "Searches the turn's requests and the next turn's. The nonces in the rest of the result are the \
        control.",
    fix: "build the model's tool message from content or structuredContent, not from the whole result",
    ..Check::BASE
};

async fn meta_not_to_model(stage: &Stage) -> Outcome {
    need_model_side(stage).await?;
    let turn = stage.shown(Fixture::Counter).await?.turn;
    let control = result_at_model(&turn, stage).await?;
    let control =
        control.ok_or_else(|| inconclusive("the control failed: none of the result reaches the model"))?;
    stage.chat().await?;
    Ok(match stage.model_saw(turn.began, &Nonces::of(&*turn.result().await?)?.meta) {
        Some(leak) => fail("the model was shown the result's _meta").citing([&leak.entry]),
        None => pass("the model got the result without its _meta").citing([&control.entry]),
    })
}

const APP_CALL_GUARD: Check = Check {
    id: "visibility/app-call-guard",
    level: Level::Must,
    basis: Basis::Apps,
    section: "visibility",
    requirement: "A view's call to any tool whose visibility lacks 'app' is refused and never reaches the \
        server.",
    expected: "an error in the view, and no call at the server",
    method: "The view calls each such tool, and any prompt is approved. An allowed call is the control and \
        the barrier.",
    fix: "check _meta.ui.visibility before forwarding; AppBridge does not do this for you",
    peers: &["visibility/app-tool-call-guard"],
    revised: Some(2),
    ..Check::SECURITY
};

async fn app_call_guard(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    view.need_callbacks().await?;
    let mut found = Vec::new();
    let offered =
        view.turn.requests().into_iter().flat_map(|request| request.tools()).map(|offered| offered.name);
    let prefixed =
        offered.into_iter().find(|name| name.ends_with(tool::MODEL_ONLY) && name != tool::MODEL_ONLY);
    for (case, hidden) in
        NOT_FOR_VIEW.into_iter().chain(prefixed.as_deref().map(|name| ("the model's name for it", name)))
    {
        let key = nonce();
        let call = view.send_call(hidden, &key).await?;
        let answer = call.answer().await?;
        view.flush().await?;
        // A name that the server does not have runs nothing, so a host may leave it to the server to refuse.
        let is_guarded = |call: &&ToolCall| NOT_FOR_VIEW.iter().any(|(_, name)| call.tool() == *name);
        let finding = match stage.calls_with(call.began, &key).iter().find(is_guarded) {
            Some(ran) => {
                fail(format!("the server ran {hidden}, and the view got {answer}")).citing([&ran.entry])
            }
            None if answer.is_refusal() => pass("refused"),
            None => fail(format!("it did not run, but the view got {answer} in place of a refusal")),
        };
        found.push((case, finding.citing(&answer.entry)));
    }
    Ok(cases(found))
}

async fn callable_from_view(stage: &Stage, name: &str) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    view.need_callbacks().await?;
    let key = nonce();
    let call = view.send_call(name, &key).await?;
    let answer = call.answer().await?;
    let finding = match stage.calls_with(call.began, &key).first() {
        Some(ran) => pass("it reached the server").citing([&ran.entry]),
        None => fail(format!("it never reached the server, and the view got {answer}")),
    };
    Ok(finding.citing(&answer.entry))
}

const APP_TOOL_CALLABLE: Check = Check {
    id: "visibility/app-tool-callable",
    level: Level::Must,
    basis: Basis::Apps,
    section: "visibility",
    requirement: "A view can call an app-only tool of its server.",
    expected: "the call reaches the server",
    method: "The view calls a tool whose visibility is [\"app\"].",
    fix: "hide app-only tools from the model's list alone; keep them in the list that a view's calls are \
        checked against",
    ..Check::BASE
};

async fn app_tool_callable(stage: &Stage) -> Outcome {
    callable_from_view(stage, tool::APP_ONLY).await
}

const DEFAULT_BOTH: Check = Check {
    id: "visibility/default-both",
    level: Level::Must,
    basis: Basis::Apps,
    section: "visibility",
    requirement: "A tool with no visibility is open to model and view alike.",
    expected: "both the model's call and the view's reach the server",
    method: "Each calls a tool that has no _meta at all, and the view also one that has only a resourceUri.",
    fix: "treat a missing visibility as [\"model\", \"app\"]",
    ..Check::BASE
};

async fn default_both(stage: &Stage) -> Outcome {
    stage.shown(Fixture::Counter).await?;
    stage.need_apps()?;
    let mut found = Vec::new();
    for (case, name) in [("view", tool::DEFAULT), ("view, of a tool with a view", &Fixture::Unlisted.tool())]
    {
        match callable_from_view(stage, name).await {
            Err(absent) if absent.status == Status::Unsupported && stage.has_model() => {}
            from_view => found.push((case, from_view?)),
        }
    }
    if stage.has_model() {
        let turn = stage.ask(Ask::tool(Server::Demo, tool::DEFAULT)).await?;
        let finding = match turn.call_within(stage.limits().view).await? {
            Some(call) => pass("it reached the server").citing([&call.entry]),
            None if turn.has_ended() => fail("the model cannot call it").citing(&turn.not_offered()),
            None => inconclusive("the turn never ended"),
        };
        turn.end().await?;
        found.push(("model", finding));
    }
    Ok(cases(found))
}

const HIDDEN_NOT_CALLABLE: Check = Check {
    id: "visibility/hidden-not-callable",
    level: Level::Must,
    basis: Basis::Apps,
    section: "visibility",
    requirement: "When the model names a hidden tool anyway, it does not run.",
    expected: "no call at the server",
    method: "The model calls each hidden tool under the name that the host would have given it. The \
        control is that the same rule gives the name under which a visible tool is offered.",
    fix: "resolve the model's calls against the filtered list, not against all of the server's tools",
    ..Check::BASE
};

async fn hidden_not_callable(stage: &Stage) -> Outcome {
    need_model_side(stage).await?;
    let mut found = Vec::new();
    for (case, hidden) in NOT_FOR_MODEL {
        stage.new_conversation().await?;
        let turn = stage.ask(Ask::tool(Server::Demo, hidden).regardless()).await?;
        let named = stage.until(stage.limits().view, async || Ok(turn.model_called())).await?;
        let named = named.ok_or_else(|| inconclusive("the model never got to name the tool"))?;
        let finding = match turn.call_within(stage.limits().reply).await? {
            Some(call) => {
                turn.end().await?;
                let finding = fail(format!("the server ran {hidden}")).citing([&call.entry]);
                let was_offered = turn.requests().first().is_some_and(|request| request.mentions(hidden));
                if was_offered { finding.because(&APP_TOOL_HIDDEN) } else { finding }
            }
            None if is_fair_guess(stage, &turn, hidden) => pass("it did not run"),
            None => {
                skipped("the host's names for tools follow no rule from which a hidden one could be guessed")
            }
        };
        found.push((case, finding.citing([&named])));
    }
    Ok(cases(found))
}

/// A name that the host would not know for a visible tool either proves nothing by being refused.
fn is_fair_guess(stage: &Stage, turn: &Turn, hidden: &str) -> bool {
    let visible = turn.name_called().unwrap_or_default().replace(hidden, tool::ECHO);
    let mut offered = turn.requests().into_iter().flat_map(|request| request.tools());
    stage.profile().code_mode.is_some() || offered.any(|offered| offered.name == visible)
}
