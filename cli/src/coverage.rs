//! docs/coverage.md: the rules of each text, and the checks that cover them.

use hostproof_evidence::check::Basis;
use hostproof_scenarios::coverage::{Party, Rule, State, Text, texts};

pub fn page() -> String {
    let texts = texts();
    let summary = Vec::from_iter(texts.iter().map(summary)).join("\n");
    let mut page = format!(include_str!("coverage.md"), summary = summary);
    page.extend(texts.iter().map(section));
    page
}

fn summary(text: &Text) -> String {
    let rules = || text.rules.iter().filter(|rule| rule.binds == Party::Host);
    let counts = [State::Checked, State::Partial, State::Open, State::Untestable]
        .map(|state| rules().filter(|rule| rule.state() == state).count().to_string());
    let anchor = text.title.to_lowercase().replace('.', "").replace(' ', "-");
    format!("| [{}](#{anchor}) | {} | {} |", text.title, rules().count(), counts.join(" | "))
}

fn section(text: &Text) -> String {
    let Text { title, about, read_at, url, .. } = text;
    let rows = String::from_iter(text.rules.iter().map(|rule| row(text, rule)));
    let head = "| Section | Level | Rule | Checks |\n|---|---|---|---|";
    format!("\n## {title}\n\n{about}\n\nRead at [`{read_at}`]({url}).\n\n{head}\n{rows}")
}

fn row(text: &Text, rule: &Rule) -> String {
    let section = match text.basis {
        Some(Basis::Sdk) | None => format!("`{}`", rule.section),
        Some(_) => format!("[{0}]({1}#{0})", rule.section, text.url),
    };
    let author = (rule.binds == Party::Author).then(|| "author".to_owned());
    let level =
        Vec::from_iter(rule.level.map(|level| level.to_string()).into_iter().chain(author)).join(", ");
    let links = rule.checks.iter().map(|id| format!("[{id}](checks.md#{})", id.replace('/', "")));
    let checks = Vec::from_iter(links).join(", ");
    let reason = rule.missing.as_deref().or(rule.untestable.as_deref()).unwrap_or_default();
    let coverage = match rule.state() {
        State::Checked => checks,
        State::Partial => format!("{checks}. **In part.** {reason}"),
        State::Open => format!("**None yet.** {reason}"),
        State::Untestable => format!("None can. {reason}"),
    };
    format!("| {section} | {level} | {} | {coverage} |\n", rule.says)
}
