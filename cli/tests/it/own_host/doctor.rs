//! `doctor` stops at the first broken link, and says what to change.

use rstest::rstest;

use super::host;
use crate::support::{Job, assert_has};

const DOCTOR: &str = "doctor --host host.toml --out out";
const IMPATIENT: [(&str, &str); 2] =
    [("view = 20", "view = \"6s\"\nreply = \"4000ms\""), ("step = 20", "step = 8")];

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

const WELCOME: &str = r##"{ wait = "#welcome" }"##;
const STDIO: &str = r#""--", "{{ server.command }}", "{{ server.args[0] }}", "{{ server.args[1] }}", "{{ server.args[2] }}","#;
const PROMPT: &str = "prompt reached the model";

/// Glue that takes the prompt from the page, and then does this with it.
fn on_enter(script: &str) -> String {
    format!(
        r#"{WELCOME}, {{ script = """addEventListener('keydown', (event) => {{
          event.stopPropagation(); event.preventDefault(); event.target.value = ''; {script} }}, true)""" }}"#
    )
}

/// Glue that replaces each frame by one with these attributes.
fn frame_with(attributes: &str) -> String {
    format!(
        r#"{WELCOME}, {{ script = """new MutationObserver(() => {{
          for (const frame of document.querySelectorAll('iframe:not(.own)')) frame.outerHTML = '<iframe class=own {attributes}>';
        }}).observe(document.body, {{ childList: true, subtree: true }})""" }}"#
    )
}

#[rstest]
#[case::wrong_flag("\"--port\",", "\"--prot\",", "process ready", "unexpected argument '--prot'")]
#[case::wrong_scheme("goto = \"http:", "goto = \"https:", "page open", "ERR_SSL_PROTOCOL_ERROR")]
#[case::no_login("/?secret={{ secret }}", "/", "page open", "got 40")]
#[case::wrong_locator("#prompt", "#promt", PROMPT, "role=textbox")]
#[case::never_submitted(r#", { press = "Enter" }"#, "", PROMPT, "still in its field")]
#[case::fixed_text("{{ prompt }}", "Hello", PROMPT, "have `send` enter {{ prompt }}")]
#[case::real_model(
    "{{ model.url }}",
    "http://models.invalid/v1",
    PROMPT,
    "refused POST http://models.invalid/v1/chat"
)]
#[case::unknown_route(
    "{{ model.url }}",
    "{{ model.url }}/generate?",
    PROMPT,
    "POST /v1/generate is not served"
)]
#[case::glue_throws(WELCOME, &on_enter("sendMesage()"), PROMPT, "sendMesage is not defined")]
#[case::glue_has_wrong_route(WELCOME, &on_enter("fetch('/chta')"), PROMPT, "/chta got 404")]
#[case::glue_is_silent(WELCOME, &on_enter(""), PROMPT, "hostproof saw no other cause")]
#[case::wrong_server_command("{{ server.command }}", "false", "MCP connected", "given {{ server.command }}")]
#[case::wrong_server_path(
    STDIO,
    r#""--url", "{{ server.url }}/sse","#,
    "MCP connected",
    "POST /mcp/sse got 404"
)]
#[case::unanswered_prompt("\"--fault\",", "\"--ask\", \"show_counter\", \"--fault\",", "tool called", "Deny")]
#[case::apps_off(
    "variant = \"none\"",
    "variant = \"no-apps\"",
    "resource read",
    "turn on its support for MCP Apps"
)]
#[case::frame_against_own_csp(WELCOME, &frame_with("src=http://sandbox.invalid/"), "view found", "a request got net::ERR_BLOCKED_BY_CSP")]
#[case::no_scripts(WELCOME, &frame_with("sandbox=allow-forms"), "view found", "add allow-scripts")]
#[case::late_listener("fault = \"none\"", "fault = \"listens-too-late\"", "view found", "once it is ready")]
#[case::no_handshake(
    "fault = \"none\"",
    "fault = \"relay-drops-handshake\"",
    "handshake done",
    "got no answer"
)]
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
    assert!(!(after.contains("  fix  ") && after.contains("hostproof saw no other cause")), "{after}");
    assert!(links(after, "ok").is_empty());
}
