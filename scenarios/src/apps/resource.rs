//! What the server says of its view, before anything is shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use hostproof_harness::app::{self, VIEW_TYPE};
use url::Url;

use super::prelude::*;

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

pub async fn extension(tested: &ToolUnderTest<'_>) -> Outcome {
    let reply = tested.initialize_reply();
    let evidence = &reply.entry;
    Ok(match reply.result_field("capabilities")["extensions"].get(app::EXTENSION) {
        None => unsupported("the server does not declare the extension; no host requires that it does")
            .citing([evidence]),
        Some(Value::Object(_)) => pass("the server declares the extension", evidence),
        Some(other) => fail(format!("the extension is declared as {}", brief(other)), evidence),
    })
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

pub async fn exists(tested: &ToolUnderTest<'_>) -> Outcome {
    Ok(pass(format!("{} was read", tested.tool.resource_uri()), &tested.resource().await?.reply.entry))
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

pub async fn scheme(tested: &ToolUnderTest<'_>) -> Outcome {
    let uri = tested.tool.resource_uri();
    let verdict = if uri.as_str().is_some_and(|uri| uri.starts_with("ui://")) { pass } else { fail };
    Ok(verdict(format!("the URI is {}", brief(uri)), &tested.tool.listed_in))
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

pub async fn mime_type(tested: &ToolUnderTest<'_>) -> Outcome {
    let resource = after(&EXISTS, tested.resource().await)?;
    let written = &resource.item["mimeType"];
    let plain = written.as_str().unwrap_or_default().to_lowercase().replace([' ', '"'], "");
    let verdict = if plain.replace(";charset=utf-8", "") == VIEW_TYPE { pass } else { fail };
    Ok(verdict(format!("mimeType is {}", brief(written)), &resource.reply.entry))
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

pub async fn html(tested: &ToolUnderTest<'_>) -> Outcome {
    let resource = after(&EXISTS, tested.resource().await)?;
    let decode = |blob: &str| {
        String::from_utf8(BASE64_STANDARD.decode(String::from_iter(blob.split_whitespace())).ok()?).ok()
    };
    let size = match (resource.item["text"].as_str(), resource.item["blob"].as_str().map(decode)) {
        (Some(text), _) => document_size(text),
        (None, Some(Some(text))) => document_size(&text),
        (None, Some(None)) => Err("its blob is not UTF-8 in base64".into()),
        (None, None) => Err("the content item has neither text nor blob".into()),
    };
    Ok(match size {
        Ok(size) => pass(format!("a document of {size} bytes"), &resource.reply.entry),
        Err(flaw) => fail(flaw, &resource.reply.entry),
    })
}

/// The size of an HTML document in bytes, or else what `text` starts with.
fn document_size(text: &str) -> Result<usize, String> {
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    while let Some((_, after)) = rest.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
        rest = after.trim_start();
    }
    let start = String::from_iter(rest.chars().take(60));
    let squeezed = String::from_iter(start.to_lowercase().split_whitespace());
    if ["<!doctypehtml", "<html"].iter().any(|opening| squeezed.starts_with(opening)) {
        Ok(text.len())
    } else {
        // The mark of a cut also tells the redactor to look for the beginning of a secret.
        let start = if start.len() < rest.len() { start + "…" } else { start };
        Err(format!("the content starts with {start:?}"))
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

pub async fn metadata(tested: &ToolUnderTest<'_>) -> Outcome {
    let resource = after(&EXISTS, tested.resource().await)?;
    let of_tool = tested.tool.ui_meta();
    let keys = resource.meta["csp"].as_object().into_iter().flat_map(|csp| csp.keys());
    for key in keys.filter(|key| !DOMAIN_LISTS.contains(&key.as_str())) {
        tested.note(&format!("hosts ignore _meta.ui.csp.{key}; the keys are {}", DOMAIN_LISTS.join(", ")));
    }
    for key in ["csp", "permissions"].iter().filter(|key| of_tool.get(key).is_some()) {
        tested.note(&format!("hosts ignore _meta.ui.{key} on a tool; it belongs on the resource"));
    }
    let flaws = flaws(&resource.meta, of_tool);
    let evidence = (&resource.reply.entry, &tested.tool.listed_in);
    Ok(pass_if(flaws.is_empty(), "every field is well formed", flaws.join("; "), evidence))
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
    #[case("\u{feff}<!-- licence -->\n<!DOCTYPE  HTML><p>", true)]
    #[case("<html lang=en>", true)]
    #[case("<div id=root></div>", false)]
    #[case("", false)]
    fn a_document_is_told_from_a_fragment(#[case] text: &str, #[case] is_document: bool) {
        assert_eq!(document_size(text).is_ok(), is_document);
    }
}
