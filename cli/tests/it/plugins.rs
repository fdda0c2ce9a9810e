//! The plugin family on the reference host, on Codex, and on hosts that load nothing.

use rstest::rstest;

use crate::support::{Job, assert_has};

#[test]
fn the_reference_host_passes_them_all() {
    let job = Job::new();
    job.exits(0, "run plugin/* --out run");
    let statuses = job.statuses("run");
    assert_eq!(statuses.iter().filter(|line| line.starts_with("pass ")).count(), 30, "{statuses:#?}");
}

#[test]
fn codex_lists_the_skill_completes_the_tool_withdraws_both_and_rejects_a_broken_manifest() {
    let job = Job::new();
    let checks = "plugin/skill-listed plugin/tool-completes plugin/withdrawn plugin/invalid-manifest";
    job.exits_with_sources(0, &format!("run --host codex --out run {checks}"));
    assert_eq!(job.statuses("run"), Vec::from_iter(checks.split(' ').map(|id| format!("pass {id}"))));
}

/// The first release took such a host for one without stdio.
#[test]
fn a_host_that_starts_only_bare_commands_fails_and_its_old_baseline_stays_green() {
    let job = Job::new();
    let run = "run plugin/command-token plugin/cwd plugin/environment --set fault=plugin-bare-commands-only --out run";
    assert_has(&job.exits(1, run), "PLUGIN_ROOT is not set");
    assert_eq!(
        job.statuses("run"),
        ["fail plugin/command-token", "inconclusive plugin/cwd", "fail plugin/environment"]
    );
    assert_eq!(job.report("run")["checks"][1]["because"], "plugin/command-token");

    let listed =
        ["command-token", "cwd", "environment"].map(|id| format!("'plugin/{id}'.status = 'unsupported'"));
    job.write("base.toml", format!("format = 1\ncatalogue = 1\n[expect]\n{}\n", listed.join("\n")));
    job.exits(0, &format!("{run} --baseline base.toml"));
}

/// It passes each prompt to the model, and does nothing with a package.
const IDLE_HOST: &str = r#"
format = 1
name = "idle"
kind = "cli"
expects = ["{{ 'plugins' if vars.expected == 'yes' }}"]
vars = { expected = "no", actions = "no" }
timing = { reply = 0.2 }

[steps]
install_plugin = [{ exec = ["test", "-f", "{{ plugin.dir }}/plugin.json"], when = "vars.actions == 'yes'" }]

[[steps.send]]
http = "{{ model.url }}/chat/completions"
json = { model = "m", messages = [{ role = "user", content = "{{ prompt }}" }] }
"#;

#[rstest]
#[case::unexpected("actions=yes", "unsupported", "unsupported", 2)]
#[case::expected("actions=yes --set expected=yes", "inconclusive", "inconclusive", 2)]
#[case::no_actions("actions=no", "unsupported", "unsupported", 0)]
#[case::expected_without_actions("expected=yes", "inconclusive", "skipped", 0)]
fn a_host_that_loads_nothing_passes_nothing(
    #[case] set: &str,
    #[case] first: &str,
    #[case] rest: &str,
    #[case] turns: usize,
) {
    let job = Job::new();
    job.write("host.toml", IDLE_HOST);
    job.exits(1, &format!("run --host host.toml --set {set} --out run plugin/*"));
    let statuses = job.statuses("run");
    assert_eq!(statuses[0], format!("{first} plugin/skill-listed"));
    assert_eq!(statuses.iter().skip(1).filter(|line| line.starts_with(rest)).count(), 29, "{statuses:#?}");
    let prompts = job.read("run/journal.jsonl").matches(r#""action":"send""#).count();
    assert_eq!(prompts, turns);
}

#[test]
fn the_reference_host_says_why_it_rejects_a_plugin() {
    let job = Job::new();
    let schema = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
    job.write("mine/plugin.json", format!(r#"{{"$schema": "{schema}", "name": "Mine"}}"#));
    assert_has(&job.exits(2, "reference-host --plugin mine"), "mine is rejected: its name is invalid");
}

/// After a redirect, Cline posts to the new path on the origin that it was given, where the header belongs.
#[test]
#[ignore = "slow"]
fn cline_completes_the_tool_and_is_not_accused_of_leaking_a_header() {
    let job = Job::new();
    job.exits_with_sources(0, "run --host cline --out run plugin/tool-completes plugin/sse-no-header-leak");
    assert_eq!(job.statuses("run"), ["pass plugin/tool-completes", "pass plugin/sse-no-header-leak"]);
}
