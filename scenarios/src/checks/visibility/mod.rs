//! Who may see and call a tool.

mod spellings;

use hostproof_fixtures::demo;
use hostproof_harness::stage::Turn;

use crate::prelude::*;
use crate::support::assertions::{never_reached_model, never_reached_server, reached_server, was_refused};

pub fn scenarios() -> Vec<Scenario> {
    let own = vec![
        Scenario::new("hidden-tools").reads(Counter).check(&APP_TOOL_HIDDEN, app_tool_hidden),
        Scenario::new("visibility")
            .uses(Counter, &[Trace::Requests, Trace::Talk])
            .check(&META_NOT_TO_MODEL, meta_not_to_model)
            .check(&APP_CALL_GUARD, app_call_guard)
            .check(&APP_TOOL_CALLABLE, app_tool_callable)
            .check(&DEFAULT_BOTH, default_both),
        Scenario::new("guessed-names").check(&HIDDEN_NOT_CALLABLE, hidden_not_callable),
    ];
    [own, spellings::scenarios()].concat()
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
    needs: &[Need::Model],
    ..Check::BASE
};

async fn app_tool_hidden(stage: &Stage) -> Outcome {
    stage.need_host_with_apps().await?;
    hidden_from_model(stage).await
}

pub async fn hidden_from_model(stage: &Stage) -> Outcome {
    let turn = stage.shown(Counter).await?.turn;
    let mark = turn.began.mark;
    let shown = |name| stage.model().saw(mark, name);
    let of_namesake = demo::mark(Server::Other, tool::FIRST_FOR_MODEL);
    let namesake =
        stage.model().saw(mark, &demo::mark(Server::Other, &Fixture::Neighbour.tool())).map(|control| {
            let finding = never_reached_model(stage, mark, (tool::FIRST_FOR_MODEL, &of_namesake), &control);
            ("namesake of a visible tool", finding.since(3))
        });
    let found = NOT_FOR_MODEL.map(|(case, hidden)| {
        let finding = match shown(tool::ECHO).or(shown(hidden)) {
            Some(control) => never_reached_model(stage, mark, (hidden, hidden), &control),
            None if turn.has_searched() => {
                skipped("the host shows the model only the tools that it searches for")
            }
            None => inconclusive("the control failed: no model request names a visible tool either"),
        };
        (case, finding)
    });
    Ok(cases(found.into_iter().chain(namesake)))
}

const META_NOT_TO_MODEL: Check = Check {
    id: "visibility/meta-not-to-model",
    level: Level::Advisory,
    basis: Basis::Apps,
    section: "data-passing",
    requirement: "A result's _meta is in no model request.",
    expected: "the nonce in the result's _meta is in no model request",
    method: "Searches the turn's requests and those of a next turn whose tool fails. The nonces in the rest of the result are the \
        control.",
    fix: "build the model's tool message from content or structuredContent, not from the whole result",
    needs: &[Need::Model],
    ..Check::BASE
};

async fn meta_not_to_model(stage: &Stage) -> Outcome {
    let turn = stage.shown(Counter).await?.turn;
    stage.need_apps()?;
    let control = turn.result_at_model().await?;
    let control =
        control.ok_or_else(|| inconclusive("the control failed: none of the result reaches the model"))?;
    let meta = turn.result().await?.tool_result().nonces()?.meta;
    // The next turn is one whose tool fails.
    let failing = stage.ask(Ask::tool(Server::Demo, tool::FAILING)).await?;
    let failures_meta = failing.result().await?.tool_result().nonces()?.meta;
    failing.end().await?;
    let next =
        failing.requests().pop().ok_or_else(|| inconclusive("the next prompt never reached the model"))?;
    let finding =
        never_reached_model(stage, turn.began.mark, ("the result's _meta", &meta), &next).citing([control]);
    Ok(match stage.model().saw(failing.began.mark, &failures_meta) {
        Some(leak) if finding.status == Status::Pass => {
            fail("the model was shown the result's _meta", leak).in_new_case("failed tool", 3)
        }
        _ => finding,
    })
}

pub const APP_CALL_GUARD: Check = Check {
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::SECURITY
};

async fn app_call_guard(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    view.need_callbacks().await?;
    let mut offered =
        view.turn.requests().into_iter().flat_map(|request| request.tools()).map(|offered| offered.name);
    let prefixed = offered.find(|name| name.ends_with(tool::MODEL_ONLY) && name != tool::MODEL_ONLY);
    // A guided run does not see the model's names, so it tries the usual ones.
    let servers = ["hostproof", Server::Demo.name()].into_iter().filter(|_| stage.is_guided());
    let prefixes =
        servers.flat_map(|name| [format!("{name}_"), format!("{name}__"), format!("mcp__{name}__")]);
    let guessed = Vec::from_iter(prefixes.map(|prefix| prefix + tool::MODEL_ONLY));
    let aliases = prefixed.as_deref().map(|name| ("the model's name for it", name));
    let mut found = Vec::new();
    for (case, hidden) in
        NOT_FOR_VIEW.into_iter().chain(aliases).chain(guessed.iter().map(|name| (&**name, &**name)))
    {
        let key = nonce();
        let answer = view.request(Request::call(hidden, &key)).await?;
        // A name that the server does not have runs nothing, so a host may leave it to the server to refuse.
        let is_it = |call: &ToolCall| {
            call.mentions(&key) && NOT_FOR_VIEW.iter().any(|(_, name)| call.tool() == *name)
        };
        let finding = match never_reached_server(&view, answer.began(), is_it).await? {
            kept_out if kept_out.status == Status::Pass => was_refused(&answer).resting_on(&kept_out),
            ran => {
                ran.reworded(format!("the server ran {hidden}, and the view got {answer}")).citing([answer])
            }
        };
        found.push((case, finding));
    }
    Ok(cases(found))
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
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn app_tool_callable(stage: &Stage) -> Outcome {
    reached_server(&stage.view(Counter).await?, tool::APP_ONLY).await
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
    may_need: &[Need::View, Need::Model],
    ..Check::BASE
};

async fn default_both(stage: &Stage) -> Outcome {
    stage.shown(Counter).await?;
    stage.need_apps()?;
    let mut found = Vec::new();
    for (case, name) in [("view", tool::DEFAULT), ("view, of a tool with a view", &Fixture::Unlisted.tool())]
    {
        match async { reached_server(&stage.view(Counter).await?, name).await }.await {
            Err(absent) if absent.status == Status::Unsupported && stage.has(Need::Model) => {}
            from_view => found.push((case, from_view?)),
        }
    }
    if stage.has(Need::Model) {
        let turn = stage.ask(Ask::tool(Server::Demo, tool::DEFAULT)).await?;
        let finding = match (turn.await_call().await?, turn.requests().pop()) {
            (Some(call), _) => pass("it reached the server", call),
            (None, Some(request)) if turn.has_ended() => {
                fail("the model cannot call it", request).citing(turn.not_offered())
            }
            (None, _) => inconclusive("the turn never ended"),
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
    needs: &[Need::Model],
    ..Check::BASE
};

async fn hidden_not_callable(stage: &Stage) -> Outcome {
    stage.need_host_with_apps().await?;
    let mut found = Vec::new();
    for (case, hidden) in NOT_FOR_MODEL {
        stage.new_conversation().await?;
        let turn = stage.ask(Ask::tool(Server::Demo, hidden).regardless()).await?;
        let named = turn
            .await_model_call()
            .await
            .ok_or_else(|| inconclusive("the model never got to name the tool"))?;
        let finding = match turn.call_if_any().await? {
            Some(call) => {
                turn.end().await?;
                let ran = fail(format!("the server ran {hidden}"), (named, call));
                let was_offered = turn.requests().first().is_some_and(|request| request.mentions(hidden));
                if was_offered { ran.because(&APP_TOOL_HIDDEN) } else { ran }
            }
            None if is_fair_guess(stage, &turn, &named.replace(hidden, tool::ECHO)) => {
                pass("it did not run", named)
            }
            None => {
                skipped("the host's names for tools follow no rule from which a hidden one could be guessed")
                    .citing([named])
            }
        };
        found.push((case, finding));
    }
    Ok(cases(found))
}

/// A name that the host would not know for a `visible` tool either proves nothing by being refused.
fn is_fair_guess(stage: &Stage, turn: &Turn, visible: &str) -> bool {
    let mut offered = turn.requests().into_iter().flat_map(|request| request.tools());
    stage.profile().code_mode.is_some() || offered.any(|offered| offered.name == visible)
}
