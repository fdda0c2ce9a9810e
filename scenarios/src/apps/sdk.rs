//! Whether a host on the official SDK would take a view's messages. It parses them more strictly than the text asks.

use super::messages::{INITIALIZE, initialize};
use super::prelude::*;
use super::shown::shown;

const MODES: [&str; 3] = ["inline", "fullscreen", "pip"];

pub const HANDSHAKE: Check = Check {
    id: "app/sdk-handshake",
    section: "app-capabilities-in-uiinitialize",
    requirement: "A host on the official SDK accepts the view's ui/initialize.",
    expected: "appInfo, and appCapabilities of the SDK's types. Without a handshake such a host sends the view nothing",
    method: "The request is held against the schema of SDK 2.2.0, on which most hosts are built.",
    fix: "send { appInfo: { name, version }, appCapabilities, protocolVersion }, or use the SDK's App.connect()",
    ..FROM_FIELD
};

async fn introduced<'a>(tested: &'a ToolUnderTest<'_>) -> Outcome<&'a ViewLog> {
    let found = after(&INITIALIZE, initialize(tested).await.and_then(passed));
    let log = &shown(tested).await?.log;
    found.map(|()| log).map_err(|finding| finding.because(&INITIALIZE))
}

pub async fn handshake(tested: &ToolUnderTest<'_>) -> Outcome {
    let sent = introduced(tested).await?.sent();
    let of_handshake = ["ui/initialize", "ui/notifications/initialized"];
    let judged = sent.iter().filter(|message| of_handshake.iter().any(|method| message.has_method(method)));
    judge(judged.collect()).ok_or_else(|| inconclusive("the view sent no ui/initialize"))
}

pub const MESSAGES: Check = Check {
    id: "app/sdk-messages",
    level: Level::Advisory,
    section: "communication-protocol",
    requirement: "A host on the official SDK accepts the view's other messages.",
    expected: "parameters of the SDK's types, and no further member beside those of JSON-RPC",
    method: "Each message of the view's life is held against the schema of SDK 2.2.0.",
    fix: "send the message through the SDK's App, or give it the shape that is named",
    ..FROM_FIELD
};

pub async fn messages(tested: &ToolUnderTest<'_>) -> Outcome {
    let log = introduced(tested).await?;
    let sent = log.sent();
    // app/json-rpc judges what is no JSON-RPC at all.
    let judged = sent.iter().filter(|it| it.raw()["jsonrpc"] == "2.0" && !it.has_method("ui/initialize"));
    Ok(judge(judged.collect()).unwrap_or_else(|| pass("the view sent no other message", log)))
}

fn judge(messages: Vec<&Message>) -> Option<Finding> {
    let refused = messages.iter().find_map(|message| Some((message, objection(message.raw())?)));
    Some(match refused {
        Some((message, why)) => {
            fail(format!("the SDK refuses the view's {}: {why}", message.entry.summary), &message.entry)
        }
        None => {
            pass("the SDK takes it", &messages.first()?.entry).citing(messages.iter().map(|it| &it.entry))
        }
    })
}

fn objection(message: &Value) -> Option<String> {
    const MEMBERS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
    if let Some(stray) = message.as_object()?.keys().find(|key| !MEMBERS.contains(&key.as_str())) {
        return Some(format!("it has the member {stray:?} beside those of JSON-RPC; move that into params"));
    }
    let params = &message["params"];
    let optional = |at: &str, holds: &dyn Fn(&Value) -> bool| params.pointer(at).is_none_or(holds);
    let is_mode = |mode: &Value| MODES.iter().any(|known| mode == known);
    let demands = match message["method"].as_str()? {
        "ui/initialize" => vec![
            (
                params["appInfo"].is_object(),
                "it has clientInfo, as the spec's sample does; rename that to appInfo",
            ),
            (
                optional("/appCapabilities/tools", &Value::is_object),
                "appCapabilities.tools must be an object",
            ),
            (
                optional("/appCapabilities/availableDisplayModes", &|it| {
                    it.as_array().is_some_and(|all| all.iter().all(is_mode))
                }),
                "availableDisplayModes must be a list of inline, fullscreen and pip",
            ),
        ],
        "ui/notifications/size-changed" => {
            vec![(
                ["/width", "/height"].iter().all(|at| optional(at, &Value::is_number)),
                "width and height must be numbers",
            )]
        }
        "ui/message" => vec![
            (params["role"] == "user", "role must be \"user\""),
            (params["content"].is_array(), "content must be a list of blocks"),
        ],
        "ui/update-model-context" => vec![
            (optional("/content", &Value::is_array), "content must be a list of blocks"),
            (optional("/structuredContent", &Value::is_object), "structuredContent must be an object"),
        ],
        "ui/open-link" => vec![(params["url"].is_string(), "url must be a string")],
        "ui/request-display-mode" => {
            vec![(is_mode(&params["mode"]), "mode must be inline, fullscreen or pip")]
        }
        "tools/call" => vec![
            (params["name"].is_string(), "name must be a string"),
            (optional("/arguments", &Value::is_object), "arguments must be an object"),
        ],
        _ => Vec::new(),
    };
    demands.into_iter().find(|(holds, _)| !holds).map(|(_, why)| why.into())
}
