//! Renders the HTML pages: one file each, with every value escaped and a policy that lets nothing else run or load.

mod exhibits;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::{Environment, Value, context};
use sha2::{Digest, Sha256};

pub use self::exhibits::{Exhibits, picture_address};
use crate::text;

pub struct Template {
    markup: &'static str,
    styles: &'static [&'static str],
    scripts: &'static [&'static str],
}

macro_rules! files {
    ($($name:literal),*) => { &[$(include_str!(concat!("../../pages/", $name))),*] };
}

pub const REPORT: Template = Template {
    markup: include_str!("../../pages/report.html"),
    styles: files!["base.css", "checks.css", "diagram.css", "report.css"],
    scripts: files![
        "dom.js",
        "theme.js",
        "filters.js",
        "diagram.js",
        "pictures.js",
        "checks.js",
        "copy.js",
        "report.js"
    ],
};

pub const DIFF: Template = Template {
    markup: include_str!("../../pages/diff.html"),
    styles: files!["base.css", "checks.css", "diagram.css", "diff.css"],
    scripts: files!["dom.js", "theme.js", "filters.js", "diagram.js", "pictures.js", "checks.js", "diff.js"],
};

pub const MATRIX: Template = Template {
    markup: include_str!("../../pages/matrix.html"),
    styles: files!["base.css", "matrix.css"],
    scripts: files!["dom.js", "theme.js", "filters.js", "matrix.js"],
};

pub const HOST: Template = Template {
    markup: include_str!("../../pages/host.html"),
    styles: files!["base.css", "host.css"],
    scripts: files!["dom.js", "theme.js", "copy.js", "host.js"],
};

pub fn render(template: &Template, contents: Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_formatter(|out, _, value| {
        let text = if value.is_none() { String::new() } else { value.to_string() };
        Ok(out.write_str(&if value.is_safe() { text } else { escape(&text) })?)
    });
    environment.add_template("layout.html", include_str!("../../pages/layout.html"))?;
    environment.add_template("parts.html", include_str!("../../pages/parts.html"))?;
    // A browser hashes what it parsed, and it parses CRLF, which a checkout may hold, as LF.
    let style = template.styles.concat().replace('\r', "");
    let script = hostproof_inline_js::inline(template.scripts);
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; img-src 'self' file: data:; style-src 'sha256-{}'; script-src 'sha256-{}'; base-uri 'none'",
        hash(&style),
        hash(&script)
    );
    let [policy, style, script] = [policy, style, script].map(Value::from_safe_string);
    let page = environment.render_named_str(
        "page.html",
        template.markup,
        context! { policy, style, script, ..contents },
    )?;
    Ok(page + "\n")
}

/// Also spells out control characters, which an HTML escaper would let through.
fn escape(text: &str) -> String {
    text::block(text, "")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// JSON that can stand inside a script element.
pub fn data(value: &serde_json::Value) -> Value {
    Value::from_safe_string(value.to_string().replace('<', "\\u003c"))
}

/// A stored report may come from anywhere, so only a web address becomes a link.
pub fn link(address: Option<&str>) -> Option<&str> {
    address.filter(|address| address.starts_with("https://"))
}
