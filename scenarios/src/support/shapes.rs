//! The shapes of a host's messages. Unknown methods and fields are a host's own affair.

use crate::prelude::*;

const TOOL_INPUT: &str = "ui/notifications/tool-input";
const TOOL_RESULT: &str = "ui/notifications/tool-result";
const CONTEXT_CHANGED: &str = "ui/notifications/host-context-changed";
const TEARDOWN_REQUEST: &str = "ui/resource-teardown";

/// Where a rule comes from, which decides the check that it counts against.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Source {
    /// MCP Apps 2026-01-26, core MCP or JSON-RPC, with the catalogue that added the rule.
    Text(u32),
    /// The text allows it, and a view on the official SDK refuses it.
    Sdk,
    /// The message is of another protocol altogether.
    Foreign,
}

#[derive(Debug, PartialEq)]
pub struct Flaw {
    pub source: Source,
    /// The kind of message.
    pub subject: String,
    pub problem: String,
}

#[derive(Clone, Copy)]
enum Type {
    Object,
    Array,
    String,
    Boolean,
    Number,
    Integer,
    OneOf(&'static [&'static str]),
}

impl Type {
    fn holds(self, value: &Value) -> bool {
        match self {
            Self::Object => value.is_object(),
            Self::Array => value.is_array(),
            Self::String => value.is_string(),
            Self::Boolean => value.is_boolean(),
            Self::Number => value.is_number(),
            Self::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            Self::OneOf(words) => value.as_str().is_some_and(|word| words.contains(&word)),
        }
    }

    fn describe(self) -> String {
        let name = match self {
            Self::Object => "object",
            Self::Array => "array",
            Self::String => "string",
            Self::Boolean => "boolean",
            Self::Number => "number",
            Self::Integer => "integer",
            Self::OneOf(words) => return format!("one of {}", words.join(", ")),
        };
        format!("of type {name}")
    }
}

/// A path and the type of what it leads to. In a path, `*` stands for every item or value, and a final `!` says
/// that the field must be there whenever its parent is.
type Field = (&'static str, Type);

/// The rules for one value, by source.
#[derive(Default)]
struct Shape {
    first: &'static [Field],
    second: &'static [Field],
    sdk: &'static [Field],
}

const MODES: Type = Type::OneOf(&["inline", "fullscreen", "pip"]);

const TOOL_RESULT_SHAPE: Shape = Shape {
    first: &[("content!", Type::Array), ("isError", Type::Boolean), ("_meta", Type::Object)],
    second: &[
        ("content/*", Type::Object),
        ("content/*/type!", Type::OneOf(&["text", "image", "audio", "resource_link", "resource"])),
        ("content/*/text", Type::String),
        ("content/*/data", Type::String),
        ("content/*/mimeType", Type::String),
        ("content/*/resource", Type::Object),
    ],
    sdk: &[],
};

const ERROR: Shape = Shape {
    first: &[("code!", Type::Number), ("message!", Type::String)],
    second: &[("code", Type::Integer)],
    sdk: &[],
};

const CONTEXT: Shape = Shape {
    first: &[
        ("theme", Type::String),
        ("displayMode", Type::String),
        ("availableDisplayModes", Type::Array),
        ("containerDimensions", Type::Object),
        ("containerDimensions/height", Type::Number),
        ("containerDimensions/maxHeight", Type::Number),
        ("containerDimensions/width", Type::Number),
        ("containerDimensions/maxWidth", Type::Number),
        ("styles", Type::Object),
        ("styles/variables", Type::Object),
        ("locale", Type::String),
        ("timeZone", Type::String),
        ("toolInfo/tool", Type::Object),
    ],
    second: &[
        ("theme", Type::OneOf(&["light", "dark"])),
        ("displayMode", MODES),
        ("platform", Type::OneOf(&["web", "desktop", "mobile"])),
        ("availableDisplayModes/*", Type::String),
        ("styles/variables/*", Type::String),
        ("styles/css", Type::Object),
        ("styles/css/fonts", Type::String),
        ("userAgent", Type::String),
        ("deviceCapabilities", Type::Object),
        ("deviceCapabilities/touch", Type::Boolean),
        ("deviceCapabilities/hover", Type::Boolean),
        ("safeAreaInsets", Type::Object),
        ("safeAreaInsets/top!", Type::Number),
        ("safeAreaInsets/right!", Type::Number),
        ("safeAreaInsets/bottom!", Type::Number),
        ("safeAreaInsets/left!", Type::Number),
        ("toolInfo", Type::Object),
        ("toolInfo/tool!", Type::Object),
        ("toolInfo/tool/name!", Type::String),
        ("toolInfo/tool/inputSchema!", Type::Object),
    ],
    sdk: &[("availableDisplayModes/*", MODES)],
};

const CAPABILITIES: Shape = Shape {
    first: &[],
    second: &[
        ("experimental", Type::Object),
        ("openLinks", Type::Object),
        ("serverTools", Type::Object),
        ("serverTools/listChanged", Type::Boolean),
        ("serverResources", Type::Object),
        ("serverResources/listChanged", Type::Boolean),
        ("logging", Type::Object),
        ("sandbox", Type::Object),
        ("sandbox/permissions", Type::Object),
        ("sandbox/permissions/camera", Type::Object),
        ("sandbox/permissions/microphone", Type::Object),
        ("sandbox/permissions/geolocation", Type::Object),
        ("sandbox/permissions/clipboardWrite", Type::Object),
        ("sandbox/csp", Type::Object),
        ("sandbox/csp/connectDomains", Type::Array),
        ("sandbox/csp/resourceDomains", Type::Array),
        ("sandbox/csp/frameDomains", Type::Array),
        ("sandbox/csp/baseUriDomains", Type::Array),
    ],
    sdk: &[
        ("downloadFile", Type::Object),
        ("message", Type::Object),
        ("updateModelContext", Type::Object),
        ("sampling", Type::Object),
        ("viewState", Type::Object),
        ("viewState/maxBytes!", Type::Number),
    ],
};

/// What is wrong at `path` within `value`, which is called `at`.
fn wrong_at(value: &Value, at: &str, path: &str, kind: Type) -> Option<String> {
    let (step, rest) = path.split_once('/').map_or((path, None), |(step, rest)| (step, Some(rest)));
    let name = step.trim_end_matches('!');
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) if name == "*" => {
            items.iter().zip(0..).map(|(item, n)| (format!("{n}"), item)).collect()
        }
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| name == "*" || *key == name)
            .map(|(key, it)| (key.clone(), it))
            .collect(),
        _ => return None,
    };
    if children.is_empty() && name != step {
        return Some(format!("{at}{name} is missing"));
    }
    children.into_iter().find_map(|(key, child)| match rest {
        Some(rest) => wrong_at(child, &format!("{at}{key}/"), rest, kind),
        None => {
            (!kind.holds(child)).then(|| format!("{at}{key} is {}, not {}", brief(child), kind.describe()))
        }
    })
}

impl Shape {
    /// The first problem from each source.
    fn problems(&self, value: &Value) -> Vec<(Source, String)> {
        if !value.is_object() {
            return vec![(Source::Text(1), format!("it holds {} in place of an object", brief(value)))];
        }
        let by_source =
            [(Source::Text(1), self.first), (Source::Text(2), self.second), (Source::Sdk, self.sdk)];
        let first_wrong = |(source, fields): (Source, &[Field])| {
            Some((source, fields.iter().find_map(|(path, kind)| wrong_at(value, "", path, *kind))?))
        };
        by_source.into_iter().filter_map(first_wrong).collect()
    }
}

fn request_problems(method: &str, message: &Value) -> Vec<(Source, String)> {
    let plain = Shape::default();
    let shape = match method {
        TOOL_INPUT => Shape { first: &[("arguments", Type::Object)], ..plain },
        "ui/notifications/tool-input-partial" => Shape { second: &[("arguments", Type::Object)], ..plain },
        "ui/notifications/tool-cancelled" => Shape { second: &[("reason", Type::String)], ..plain },
        TOOL_RESULT => TOOL_RESULT_SHAPE,
        CONTEXT_CHANGED => CONTEXT,
        TEARDOWN_REQUEST if message.get("id").is_none() => {
            return vec![(Source::Text(1), "it has no id, so it cannot be answered".into())];
        }
        TEARDOWN_REQUEST => Shape { second: &[("reason", Type::String)], ..plain },
        _ => plain,
    };
    let mut problems = shape.problems(message.get("params").unwrap_or(&json!({})));
    if message.get("params").is_none() && [TOOL_INPUT, TEARDOWN_REQUEST].contains(&method) {
        problems.push((Source::Sdk, "params is missing".into()));
    }
    problems
}

fn result_problems(method: &str, result: &Value) -> Vec<(Source, String)> {
    let plain = Shape::default();
    let shape = match method {
        "tools/call" => TOOL_RESULT_SHAPE,
        // The SDK's spelling of a refusal.
        _ if result["isError"] == true => plain,
        "tools/list" => {
            Shape { second: &[("tools!", Type::Array), ("tools/*/name!", Type::String)], ..plain }
        }
        "resources/read" => Shape {
            first: &[("contents!", Type::Array)],
            second: &[("contents/*", Type::Object), ("contents/*/uri!", Type::String)],
            ..plain
        },
        "ui/request-display-mode" => Shape { second: &[("mode!", MODES)], ..plain },
        "sampling/createMessage" => {
            Shape { sdk: &[("role!", Type::String), ("model!", Type::String)], ..plain }
        }
        // lifecycle/initialize judges the fields that must be there.
        "ui/initialize" => {
            let context = result.get("hostContext").map(|context| CONTEXT.problems(context));
            let given = Some(&result["hostCapabilities"]).filter(|given| given.is_object());
            return context
                .into_iter()
                .chain(given.map(|given| CAPABILITIES.problems(given)))
                .flatten()
                .collect();
        }
        _ => plain,
    };
    shape.problems(result)
}

/// The flaws of a message that a view has received.
pub fn flaws_in(stage: &Stage, message: &Message) -> Vec<Flaw> {
    flaws(message.raw(), stage.request_behind(message).as_ref().map(Message::raw))
}

/// What is wrong with a message. `request` is the view's own message that has its id, if there is one.
pub fn flaws(message: &Value, request: Option<&Value>) -> Vec<Flaw> {
    let whole = |source| {
        let problem = format!("this is not JSON-RPC 2.0: {}", brief(message));
        vec![Flaw { source, subject: "envelope".into(), problem }]
    };
    let method = message["method"].as_str();
    let asked = request.filter(|_| method.is_none());
    // A host may answer a malformed request in kind.
    if asked.is_some_and(|request| request["jsonrpc"] != "2.0" || !request["method"].is_string()) {
        return Vec::new();
    }
    if message["jsonrpc"] != "2.0" {
        let is_of_ours = asked.is_some() || method.is_some_and(|method| method.starts_with("ui/"));
        return whole(if is_of_ours || message.get("jsonrpc").is_some() {
            Source::Text(1)
        } else {
            Source::Foreign
        });
    }
    let (subject, problems) = match (method, message.get("result"), message.get("error")) {
        (Some(method), None, None) => (method.into(), request_problems(method, message)),
        (None, Some(result), None) if message.get("id").is_some() => {
            let asked = asked.and_then(|request| request["method"].as_str()).unwrap_or("a request");
            (format!("result of {asked}"), result_problems(asked, result))
        }
        (None, None, Some(error)) => ("error".into(), ERROR.problems(error)),
        _ => return whole(Source::Text(1)),
    };
    let subject: String = subject;
    problems.into_iter().map(|(source, problem)| Flaw { source, subject: subject.clone(), problem }).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Source::{Foreign, Sdk, Text};
    use super::*;

    fn first_flaw(message: &Value, asked: &str) -> Option<(Source, String)> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": asked});
        let request = Some(&request).filter(|_| message["id"] == 1);
        flaws(message, request).into_iter().next().map(|flaw| (flaw.source, flaw.problem))
    }

    #[rstest]
    #[case::no_arguments(json!({"jsonrpc": "2.0", "method": TOOL_INPUT, "params": {}}), None)]
    #[case::no_params(json!({"jsonrpc": "2.0", "method": TOOL_INPUT}), Some(Sdk))]
    #[case::own_method(json!({"jsonrpc": "2.0", "method": "vendor/hello", "params": {}}), None)]
    #[case::older_protocol(json!({"type": "resize"}), Some(Foreign))]
    #[case::bare_text(json!("ready"), Some(Foreign))]
    #[case::reply_without_version(json!({"id": 1, "result": {"content": []}}), Some(Text(1)))]
    #[case::notice_without_version(json!({"method": TOOL_INPUT, "params": {}}), Some(Text(1)))]
    #[case::both(json!({"jsonrpc": "2.0", "id": 1, "result": {}, "error": {}}), Some(Text(1)))]
    #[case::bare_list(json!({"jsonrpc": "2.0", "id": 1, "result": []}), Some(Text(1)))]
    #[case::untyped_block(json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [{}]}}), Some(Text(2)))]
    #[case::no_code(json!({"jsonrpc": "2.0", "id": 1, "error": {"message": "no"}}), Some(Text(1)))]
    fn each_flaw_has_its_source(#[case] message: Value, #[case] source: Option<Source>) {
        assert_eq!(first_flaw(&message, "tools/call").map(|(source, _)| source), source);
    }

    #[rstest]
    #[case(json!({"hostCapabilities": {"serverTools": true}}), Text(2), "serverTools is true, not of type object")]
    #[case(json!({"hostCapabilities": {"message": true}}), Sdk, "message is true, not of type object")]
    #[case(json!({"hostContext": {"theme": "system"}}), Text(2), "theme is \"system\", not one of light, dark")]
    #[case(json!({"hostContext": {"theme": 1}}), Text(1), "theme is 1, not of type string")]
    #[case(json!({"hostContext": {"safeAreaInsets": {"top": 0}}}), Text(2), "safeAreaInsets/right is missing")]
    #[case(
        json!({"hostContext": {"availableDisplayModes": ["inline", "panel"]}}),
        Sdk,
        "availableDisplayModes/1 is \"panel\", not one of inline, fullscreen, pip"
    )]
    fn a_handshake_names_its_wrong_field(
        #[case] result: Value,
        #[case] source: Source,
        #[case] problem: &str,
    ) {
        let reply = json!({"jsonrpc": "2.0", "id": 1, "result": result});
        assert_eq!(first_flaw(&reply, "ui/initialize"), Some((source, problem.into())));
    }
}
