//! `doctor` stops at the first broken link, and says what to change.

use rstest::rstest;

use super::host;
use crate::support::{Job, assert_has};

const DOCTOR: &str = "doctor --host host.toml --out out";
const IMPATIENT: [(&str, &str); 1] = [("view = 20", "view = 8\nreply = 4")];

fn links<'a>(printed: &'a str, word: &str) -> Vec<&'a str> {
    let rows = printed.lines().filter_map(|line| line.strip_prefix(word));
    rows.filter_map(|row| row.trim().split("  ").next()).collect()
}

/// The edits are those of docs/own-host.md.
#[test]
fn the_starter_profile_leads_to_a_gate_on_a_baseline() {
    let job = Job::new();
    job.exits(0, "init");
    let command = r#"["{{ hostproof }}", "reference-host", "--port", "{{ port.web }}", "--model-url", "{{ model.url }}",
        "--servers", "{{ home }}/.config/my-host/config.json"]"#;
    let edited = job
        .read("hostproof.toml")
        .replace(r#"["npm", "start"]"#, command)
        .replace(r#"PORT = "{{ port.web }}""#, r#"HOSTPROOF_REFERENCE_SECRET = "{{ secret }}""#)
        .replace(r#"/" }]"#, r#"/?secret={{ secret }}" }]"#);
    job.write("hostproof.toml", edited);

    let printed = job.exits(0, "doctor --host hostproof.toml");
    let chain = "browser, driver, browser started, process ready, page open, prompt reached the model, \
        MCP connected, tool called, resource read, view found, handshake done";
    assert_eq!(links(&printed, "ok").join(", ").replace("isolation, ", ""), chain);

    let gated =
        "run --host hostproof.toml --baseline base.toml --out out callback/click lifecycle/tool-cancelled";
    job.exits(0, &format!("{gated} --update-baseline"));
    assert_has(&job.read("base.toml"), r#""lifecycle/tool-cancelled" = { status = "skipped""#);
}

#[rstest]
#[case("\"--port\",", "\"--prot\",", "process ready", "unexpected argument '--prot'")]
#[case("goto = \"http:", "goto = \"https:", "page open", "correct that step of `setup`")]
#[case(r#", { press = "Enter" }"#, "", "prompt reached the model", "make `send` submit it")]
#[case("{{ model.url }}", "http://models.invalid/v1", "prompt reached the model", "went to another model")]
#[case("{{ server.command }}", "false", "MCP connected", "give the host {{ server.command }}")]
#[case("\"--fault\",", "\"--ask\", \"show_counter\", \"--fault\",", "tool called", "`approve_model_call`")]
#[case("variant = \"none\"", "variant = \"no-apps\"", "resource read", "turn on its support for MCP Apps")]
#[case("fault = \"none\"", "fault = \"listens-too-late\"", "view found", "add `reveal` steps")]
#[case("fault = \"none\"", "fault = \"relay-drops-handshake\"", "handshake done", "got no answer")]
fn the_first_broken_link_is_the_last_one_shown(
    #[case] right: &str,
    #[case] wrong: &str,
    #[case] link: &str,
    #[case] advice: &str,
) {
    let job = host(&[&[(right, wrong)], &IMPATIENT[..]].concat(), "");
    let printed = job.exits(3, DOCTOR);
    assert_eq!(links(&printed, "BROKEN"), [link], "{printed}");
    let (_, after) = printed.split_once("BROKEN").expect("a break");
    assert_has(after, advice);
    assert!(links(after, "ok").is_empty());
}
