//! What real stacks need: https, OAuth, outside names, and a list of tools with nothing invalid on it.

use rstest::rstest;

use super::{RUN, check, host};
use crate::support::{Job, assert_has, repository};

fn script() -> String {
    repository("cli/tests/it/own_host/stacks.mjs")
}

#[test]
fn the_official_client_signs_in_over_https() {
    let job = Job::new();
    let top = "format = 1\nname = 'own'\nkind = 'cli'\ntransport = 'http'\nhttps = true\noauth = true\n\
        steps.send = [{ exec = ['true'] }]\n";
    let step =
        format!("{{ exec = ['node', '{}', 'sign-in', '{{{{ server.url }}}}'], timeout = '1m' }}", script());
    job.write("host.toml", top.to_owned() + &check("signs-in", &step));
    job.exits(0, &format!("{RUN} custom/signs-in"));
}

#[test]
fn an_outside_name_is_answered_from_a_folder_or_a_local_process() {
    let more = format!(
        r#"[[process]]
        name = "assets"
        command = ["node", '{}', "serve", "{{{{ port.assets }}}}"]
        ready = "http://127.0.0.1:{{{{ port.assets }}}}/"
        [[stub]]
        url = "https://*.sandbox.invalid/v1/"
        folder = "public"
        [[stub]]
        url = "https://assets.invalid"
        forward = "http://127.0.0.1:{{{{ port.assets }}}}/base"
        "#,
        script()
    );
    let shows =
        |url: &str, text: &str| format!("{{ goto = '{url}' }}, {{ expect = 'body', text = '{text}' }}");
    let steps = [
        shows("https://a1.b2.sandbox.invalid/v1/", "from the folder"),
        shows("https://assets.invalid/x?y=1", "assets.invalid /base/x?y=1"),
        "{ goto = 'https://a.sandbox.invalid/v1/' }".into(),
        r#"{ script = "return (await fetch('..%2fhost.toml')).status", text = "404" }"#.into(),
    ];
    let job = host(&[], &(more + &check("mapped", &steps.join(", "))));
    job.write("public/index.html", "<p>from the folder");
    job.exits(0, &format!("{RUN} custom/mapped"));
}

#[rstest]
#[case("[[stub]]\nurl = 'https://a.invalid/'\nforward = 'http://b.invalid/'", "only to this machine")]
#[case("[[stub]]\nurl = 'https://a.invalid/'\nfolder = '.'\nbody = 'x'", "more than one answer")]
#[case("[[steps.reset]]\nsleep = '5 parsecs'", r#"such as "500ms""#)]
fn a_mistake_is_refused(#[case] more: &str, #[case] message: &str) {
    assert_has(&host(&[], more).exits(2, RUN), message);
}

/// The host starts only if the server's list has no view under another scheme.
#[test]
fn a_host_that_an_invalid_tool_stops_loses_only_the_check_that_offers_it() {
    let picky = r#"{ http = "{{ server.url }}", headers = { accept = "application/json, text/event-stream" }, json = { jsonrpc = "2.0", id = 1, method = "resources/list", params = { _meta = { "io.modelcontextprotocol/protocolVersion" = "2026-07-28", "io.modelcontextprotocol/clientCapabilities" = {}, "io.modelcontextprotocol/clientInfo" = { name = "a", version = "1" } } } }, until = "'other_scheme' not in body and 'ui://' in body", timeout = 2 }, { goto"#;
    let picky = picky.replace(
        "headers = { ",
        r#"headers = { mcp-protocol-version = "2026-07-28", mcp-method = "resources/list", "#,
    );
    let job = host(&[("{ goto", &picky)], "");
    job.exits(
        0,
        &format!("{RUN} resource/wrong-type resource/read-failure resource/prefetch resource/render"),
    );
    let mut statuses = job.statuses("out");
    statuses.retain(|status| !status.starts_with("pass"));
    assert_eq!(statuses, ["inconclusive resource/wrong-type"]);
}
