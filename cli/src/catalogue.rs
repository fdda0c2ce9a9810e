//! The built-in checks as people read of them: in listings, explanations and docs/checks.md.

use hostproof_evidence::check::{Basis, Check, Need};
use hostproof_evidence::report::families;
use hostproof_harness::needs::describe;

/// Every built-in check, family by family.
pub fn checks() -> Vec<&'static Check> {
    let scenarios = hostproof_scenarios::all();
    let checks = scenarios.iter().flat_map(|scenario| scenario.checks());
    let checks = checks.chain(hostproof_scenarios::apps::checks().all());
    families(checks, |check| check.id).into_iter().flat_map(|(_, members)| members).collect()
}

pub fn level(check: &Check) -> String {
    match check.draft_level {
        Some(draft) => format!("{} ({draft} in the draft)", check.level),
        None => check.level.to_string(),
    }
}

pub fn tags(check: &Check) -> String {
    Vec::from_iter(check.tags.iter().map(ToString::to_string)).join(", ")
}

pub fn needs(needs: &[Need]) -> String {
    Vec::from_iter(needs.iter().copied().map(describe)).join("; ")
}

/// What a guided run makes of a host's check.
pub fn guided(check: &Check) -> String {
    match check.guided {
        Some(proof) => format!("tried, with the proof `{proof}` at best"),
        None if check.id.starts_with("app/") => String::new(),
        None => "skipped".into(),
    }
}

pub fn basis(basis: Basis) -> &'static str {
    match basis {
        Basis::Apps => "MCP Apps 2026-01-26",
        Basis::AppsDraft => "the draft of MCP Apps",
        Basis::Sdk => "the official SDK, ahead of any text",
        Basis::Mcp => "core MCP or JSON-RPC",
        Basis::Plugins => "Agent Plugins 1.0.0",
        Basis::Field => "learned from real hosts; the link is to the nearest section",
        Basis::Custom => "your own profile or plan",
    }
}

/// docs/checks.md.
pub fn page() -> String {
    let families = families(checks(), |check| check.id);
    let bases =
        [Basis::Apps, Basis::AppsDraft, Basis::Sdk, Basis::Mcp, Basis::Plugins, Basis::Field, Basis::Custom];
    let contents = families.iter().map(|(name, checks)| format!("[{name}](#{name}) ({})", checks.len()));
    let mut page = format!(
        include_str!("catalogue.md"),
        count = checks().len(),
        contents = Vec::from_iter(contents).join(", "),
        bases = bases.map(|name| format!("| `{name}` | {} |", basis(name))).join("\n"),
    );
    for (name, checks) in families {
        page += &format!("\n## {name}\n");
        page.extend(checks.into_iter().map(section));
    }
    page
}

fn section(check: &Check) -> String {
    let source = match check.spec_link() {
        Some(link) => format!("[{}]({link})", check.basis),
        None => check.basis.to_string(),
    };
    let fields = [
        ("Level", format!("{}. Basis: {source}.", level(check))),
        ("Tags", tags(check)),
        ("Needs", needs(check.needs)),
        ("May need", needs(check.may_need)),
        ("In a guided run", check.guided.map(|proof| proof.to_string()).unwrap_or_default()),
        ("Expected", prose(check.expected)),
        ("Method", prose(check.method)),
        ("Usual fix", prose(check.fix)),
        ("Peer ids", Vec::from_iter(check.peers.iter().map(|id| format!("`{id}`"))).join(", ")),
    ];
    let lines = fields.iter().filter(|(_, value)| !value.is_empty());
    let lines: String = lines.map(|(name, value)| format!("- {name}: {value}\n")).collect();
    format!("\n### {}\n\n{}\n\n{lines}", check.id, prose(check.requirement))
}

/// Declarations are our own words, so only what Markdown would swallow is escaped, and never inside backticks.
fn prose(text: &str) -> String {
    let escape = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replace('<', "&lt;").replace('*', "\\*").replace('_', "\\_"),
        _ => part.into(),
    };
    Vec::from_iter(text.split('`').enumerate().map(escape)).join("`")
}
