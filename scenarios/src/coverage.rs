//! For each rule of each text, the checks that cover it, or why none does. The tables are in `scenarios/coverage/`.

use hostproof_evidence::check::{Basis, Level};
use serde::{Deserialize, Serialize};

const TABLES: [(&str, &str); 5] = [
    ("apps", include_str!("../coverage/apps.toml")),
    ("apps-draft", include_str!("../coverage/apps-draft.toml")),
    ("sdk", include_str!("../coverage/sdk.toml")),
    ("plugins", include_str!("../coverage/plugins.toml")),
    ("plugin-suite", include_str!("../coverage/plugin-suite.toml")),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Text {
    /// That of its file.
    #[serde(skip)]
    pub name: &'static str,
    pub title: String,
    /// The basis of the checks that rest on this text. A peer suite has none.
    pub basis: Option<Basis>,
    /// The commit or version that the table was made from.
    pub read_at: String,
    pub url: String,
    pub about: String,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The anchor of its section, or the id of a peer suite's case.
    pub section: String,
    /// `None` for a sentence without a keyword.
    pub level: Option<Level>,
    #[serde(default)]
    pub binds: Party,
    /// In our own words.
    pub says: String,
    #[serde(default)]
    pub checks: Vec<String>,
    /// What a check could judge and none does yet. Beside `checks`, it is the part that they leave out.
    pub missing: Option<String>,
    /// Why no check can judge it.
    pub untestable: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    #[default]
    Host,
    /// Whoever writes a server, a view or a plugin.
    Author,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum State {
    #[strum(to_string = "checked")]
    Checked,
    #[strum(to_string = "checked in part")]
    Partial,
    #[strum(to_string = "not checked yet")]
    Open,
    #[strum(to_string = "cannot be checked")]
    Untestable,
}

impl Rule {
    pub fn state(&self) -> State {
        match (self.checks.is_empty(), self.missing.is_some()) {
            (false, false) => State::Checked,
            (false, true) => State::Partial,
            (true, true) => State::Open,
            (true, false) => State::Untestable,
        }
    }
}

pub fn texts() -> Vec<Text> {
    let read = |(name, table)| match toml::from_str(table) {
        Ok(text) => Text { name, ..text },
        Err(error) => panic!("scenarios/coverage/{name}.toml is invalid: {error}"),
    };
    TABLES.map(read).into()
}

#[cfg(test)]
mod tests {
    use hostproof_evidence::check::Check;

    use super::*;

    fn catalogue() -> Vec<&'static Check> {
        let scenarios = crate::all();
        scenarios.iter().flat_map(|scenario| scenario.checks()).chain(crate::apps::checks().all()).collect()
    }

    fn assert_none(problems: &[String]) {
        assert!(problems.is_empty(), "\n{}\n\nThen run ./run.sh docs.", problems.join("\n\n"));
    }

    fn lists(text: &Text, section: &str, check: &Check) -> bool {
        text.rules.iter().any(|rule| rule.section == section && rule.checks.iter().any(|id| id == check.id))
    }

    #[test]
    fn each_rule_names_checks_that_exist_or_gives_a_reason() {
        let (catalogue, mut problems) = (catalogue(), Vec::new());
        for text in texts() {
            for rule in &text.rules {
                let place = format!("In scenarios/coverage/{}.toml, the rule {:?}", text.name, rule.says);
                let unknown = rule.checks.iter().filter(|id| catalogue.iter().all(|check| check.id != *id));
                problems.extend(unknown.map(|id| format!("{place} names {id}, which is no check.")));
                if rule.untestable.is_some() != (rule.state() == State::Untestable) {
                    problems.push(format!(
                        "{place} needs `checks`, `missing` or both, or else only `untestable`."
                    ));
                }
            }
        }
        assert_none(&problems);
    }

    #[test]
    fn each_check_is_listed_under_its_section() {
        let (catalogue, mut problems) = (catalogue(), Vec::new());
        for text in texts() {
            for check in catalogue.iter().filter(|check| Some(check.basis) == text.basis) {
                // A whole URL names a section of another text.
                if !check.section.starts_with("https://") && !lists(&text, check.section, check) {
                    problems.push(advice(&text, check));
                }
            }
        }
        assert_none(&problems);
    }

    fn advice(text: &Text, check: &Check) -> String {
        let Check { id, section, requirement, .. } = check;
        let level = match (check.basis, check.level) {
            (Basis::Sdk, _) | (_, Level::Advisory) => String::new(),
            (_, level) => format!("level = \"{level}\"\n"),
        };
        let is_open = |rule: &&Rule| rule.section == *section && rule.missing.is_some();
        let open = text.rules.iter().filter(is_open).map(|rule| format!("# Has `missing`: {}\n", rule.says));
        format!(
            "In scenarios/coverage/{}.toml, add {id:?} to the `checks` of a rule of the section {section:?}, and \
            update its `missing`. Or add this rule:\n{}[[rule]]\nsection = {section:?}\n{level}says = \
            {requirement:?}\nchecks = [{id:?}]",
            text.name,
            String::from_iter(open),
        )
    }

    #[test]
    fn the_plugin_suite_and_the_peers_agree() {
        let suite = texts().into_iter().find(|text| text.name == "plugin-suite").expect("a table");
        let mut problems = Vec::new();
        for check in catalogue().into_iter().filter(|check| check.id.starts_with("plugin/")) {
            let (id, file) = (check.id, "scenarios/coverage/plugin-suite.toml");
            let unlisted = check.peers.iter().filter(|peer| !lists(&suite, peer, check));
            problems
                .extend(unlisted.map(|peer| format!("In {file}, add {id:?} to the `checks` of {peer:?}.")));
            let cases = suite.rules.iter().map(|rule| rule.section.as_str());
            let unclaimed = cases.filter(|case| lists(&suite, case, check) && !check.peers.contains(case));
            problems.extend(
                unclaimed.map(|case| format!("Add {case:?} to the `peers` of {id}, as {file} has it.")),
            );
        }
        assert_none(&problems);
    }
}
