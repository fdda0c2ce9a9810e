//! What the server says of its view, before anything is shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use hostproof_harness::app::{self, Subject, VIEW_TYPE};
use url::Url;

use super::after;
use crate::support::prelude::*;

const DOMAIN_LISTS: [&str; 4] = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"];

pub const EXTENSION: Check = Check {
    id: "app/extension",
    level: Level::May,
    section: "clientserver-capability-negotiation",
    requirement: "The server declares the extension io.modelcontextprotocol/ui.",
    expected: "an object under that name in capabilities.extensions",
    method: "Its answer to initialize is read. A server that leaves it out is `unsupported`.",
    fix: "declare it as an object, which may be empty",
    ..Check::BASE
};

pub async fn extension(subject: &Subject<'_>) -> Outcome {
    let greeting = subject.greeting();
    let finding = match greeting.data["result"]["capabilities"]["extensions"].get(app::EXTENSION) {
        None => unsupported("the server does not declare the extension, which no host needs it to"),
        Some(Value::Object(_)) => pass("the server declares the extension"),
        Some(other) => fail(format!("the extension is declared as {}", brief(other))),
    };
    Ok(finding.citing([greeting]))
}

pub const EXISTS: Check = Check {
    id: "app/resource-exists",
    section: "resource-discovery",
    requirement: "The resource that a tool names exists on its server.",
    expected: "contents in the answer to resources/read",
    method: "The tool's resourceUri is read. It need not be listed.",
    fix: "register the resource under exactly the tool's resourceUri",
    ..Check::BASE
};

pub async fn exists(subject: &Subject<'_>) -> Outcome {
    Ok(pass(format!("{} was read", subject.tool.resource_uri())).citing([&subject.resource().await?.reply]))
}

pub const SCHEME: Check = Check {
    id: "app/resource-scheme",
    section: "content-requirements",
    requirement: "A view's URI starts with ui://.",
    expected: "a resourceUri that starts with ui://",
    method: "The tool's entry in tools/list is read.",
    fix: "name the resource ui://SERVER/VIEW",
    ..Check::BASE
};

pub async fn scheme(subject: &Subject<'_>) -> Outcome {
    let uri = subject.tool.resource_uri();
    let verdict = if uri.as_str().is_some_and(|uri| uri.starts_with("ui://")) { pass } else { fail };
    Ok(verdict(format!("the URI is {}", brief(uri))))
}

pub const MIME_TYPE: Check = Check {
    id: "app/mime-type",
    section: "content-requirements",
    requirement: "A view's MIME type is text/html;profile=mcp-app.",
    expected: "that mimeType on the content item",
    method: "The resource is read. Case, spaces and a UTF-8 charset make no difference.",
    fix: "set mimeType on the item that resources/read returns, and not only in the list",
    ..Check::BASE
};

pub async fn mime_type(subject: &Subject<'_>) -> Outcome {
    let resource = after(&EXISTS, subject.resource().await)?;
    let written = &resource.item["mimeType"];
    let plain = written.as_str().unwrap_or_default().to_lowercase().replace([' ', '"'], "");
    let verdict = if plain.replace(";charset=utf-8", "") == VIEW_TYPE { pass } else { fail };
    Ok(verdict(format!("mimeType is {}", brief(written))).citing([&resource.reply]))
}

pub const HTML: Check = Check {
    id: "app/html",
    section: "content-requirements",
    requirement: "A view's content is an HTML document, as text or as base64.",
    expected: "UTF-8 that starts with a doctype or an html element",
    method: "The start of the content is read, past any comments. The markup is not validated.",
    fix: "send the whole built page, from <!doctype html> on",
    ..Check::BASE
};

pub async fn html(subject: &Subject<'_>) -> Outcome {
    let resource = after(&EXISTS, subject.resource().await)?;
    let decode = |blob: &str| {
        String::from_utf8(BASE64_STANDARD.decode(String::from_iter(blob.split_whitespace())).ok()?).ok()
    };
    let finding = match (resource.item["text"].as_str(), resource.item["blob"].as_str().map(decode)) {
        (Some(text), _) => document(text),
        (None, Some(Some(text))) => document(&text),
        (None, Some(None)) => fail("its blob is not UTF-8 in base64"),
        (None, None) => fail("the content item has neither text nor blob"),
    };
    Ok(finding.citing([&resource.reply]))
}

fn document(text: &str) -> Finding {
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    while let Some((_, after)) = rest.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
        rest = after.trim_start();
    }
    let start = String::from_iter(rest.chars().take(60));
    let squeezed = String::from_iter(start.to_lowercase().split_whitespace());
    if ["<!doctypehtml", "<html"].iter().any(|opening| squeezed.starts_with(opening)) {
        pass(format!("a document of {} bytes", text.len()))
    } else {
        // The mark of a cut also tells the redactor to look for the beginning of a secret.
        let start = if start.len() < rest.len() { start + "…" } else { start };
        fail(format!("the content starts with {start:?}"))
    }
}

pub const METADATA: Check = Check {
    id: "app/metadata",
    section: "ui-resource-format",
    requirement: "The _meta.ui of the resource and of the tool is well formed.",
    expected: "lists of origins under csp, objects under permissions, and the stated types elsewhere",
    method: "Each field that the spec defines is checked. A key that hosts will ignore is a note.",
    fix: "write each origin with its scheme, such as \"https://api.example.com\", in a list",
    ..Check::BASE
};

pub async fn metadata(subject: &Subject<'_>) -> Outcome {
    let resource = after(&EXISTS, subject.resource().await)?;
    let of_tool = &subject.tool.0["_meta"]["ui"];
    let keys = resource.meta["csp"].as_object().into_iter().flat_map(|csp| csp.keys());
    for key in keys.filter(|key| !DOMAIN_LISTS.contains(&key.as_str())) {
        subject.note(&format!("hosts ignore _meta.ui.csp.{key}; the keys are {}", DOMAIN_LISTS.join(", ")));
    }
    for key in ["csp", "permissions"].iter().filter(|key| of_tool.get(key).is_some()) {
        subject.note(&format!("hosts ignore _meta.ui.{key} on a tool; it belongs on the resource"));
    }
    let flaws = flaws(&resource.meta, of_tool);
    let finding = if flaws.is_empty() { pass("every field is well formed") } else { fail(flaws.join("; ")) };
    Ok(finding.citing([&resource.reply]))
}

fn flaws(meta: &Value, of_tool: &Value) -> Vec<String> {
    let mut flaws = Vec::new();
    // Servers in many languages write null for a field that they leave out, and hosts take it so.
    let mut demand = |name: &str, value: &Value, kind: &str, holds: &dyn Fn(&Value) -> bool| {
        if !value.is_null() && !holds(value) {
            flaws.push(format!("{name} is {}, not {kind}", brief(value)));
        }
    };
    demand("_meta.ui", meta, "an object", &Value::is_object);
    demand("csp", &meta["csp"], "an object", &Value::is_object);
    for key in DOMAIN_LISTS {
        demand(&format!("csp.{key}"), &meta["csp"][key], "a list", &Value::is_array);
        for entry in meta["csp"][key].as_array().into_iter().flatten() {
            demand(&format!("an entry of csp.{key}"), entry, "an origin", &is_origin);
        }
    }
    demand("permissions", &meta["permissions"], "an object", &Value::is_object);
    for key in ["camera", "microphone", "geolocation", "clipboardWrite"] {
        demand(&format!("permissions.{key}"), &meta["permissions"][key], "an object", &Value::is_object);
    }
    demand("domain", &meta["domain"], "a string", &Value::is_string);
    demand("prefersBorder", &meta["prefersBorder"], "a boolean", &Value::is_boolean);
    let is_audience = |list: &Value| {
        list.as_array().is_some_and(|all| all.iter().all(|one| one == "model" || one == "app"))
    };
    demand("the tool's visibility", &of_tool["visibility"], "a list of \"model\" and \"app\"", &is_audience);
    flaws
}

/// A wildcard subdomain is in the spec, and a path only narrows an origin.
fn is_origin(entry: &Value) -> bool {
    let plain = entry.as_str().unwrap_or_default().replacen("://*.", "://any.", 1);
    plain.contains("://")
        && !plain.contains([' ', ';', ',', '\'', '*', '?', '#', '@'])
        && Url::parse(&plain).is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "ws" | "wss"))
}

#[cfg(test)]
mod tests {
    use hostproof_harness::verdict::Status;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("https://*.example.com", true)]
    #[case("wss://example.com:8443", true)]
    #[case("https://example.com/library/", true)]
    #[case("example.com", false)]
    #[case("*", false)]
    #[case("'unsafe-eval'", false)]
    #[case("https://a.test; script-src *", false)]
    fn an_origin_is_told_from_other_sources(#[case] entry: &str, #[case] is: bool) {
        assert_eq!(is_origin(&entry.into()), is);
    }

    #[rstest]
    #[case("\u{feff}<!-- licence -->\n<!DOCTYPE  HTML><p>", Status::Pass)]
    #[case("<html lang=en>", Status::Pass)]
    #[case("<div id=root></div>", Status::Fail)]
    #[case("", Status::Fail)]
    fn a_document_is_told_from_a_fragment(#[case] text: &str, #[case] status: Status) {
        assert_eq!(document(text).status, status);
    }
}
