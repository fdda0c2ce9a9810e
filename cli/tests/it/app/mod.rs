//! `hostproof app`, on official examples, on a server that must be handled with care, and on the fixture apps. The
//! selftest proves each check.

mod by_hand;
mod in_hosts;
mod real_servers;
mod scheduling;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rstest::rstest;
use serde_json::Value;

use crate::support::{Job, assert_has, exits, repository};

/// A job with these files of the repository at hand.
fn job_with(files: &[&str]) -> Job {
    let job = Job::new();
    for path in files {
        job.write(path.rsplit('/').next().expect("a name"), std::fs::read(repository(path)).expect("a file"));
    }
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_hostproof"), job.path("hostproof")).expect("a link");
    job
}

fn shop() -> Job {
    job_with(&["cli/tests/it/app/server.mjs"])
}

fn checks(job: &Job) -> Vec<Value> {
    job.report("run")["checks"].as_array().cloned().unwrap_or_default()
}

fn verdict(job: &Job, id: &str, subject: &str) -> Value {
    let found = checks(job).into_iter().find(|check| check["id"] == id && check["subject"] == subject);
    found.unwrap_or_else(|| panic!("there is no {id}[{subject}]"))
}

#[rstest]
#[case::vanillajs("basic-vanillajs", "--plan vanillajs.toml", "pass app/plan", &["responds", "accessible"])]
#[ignore = "slow"]
#[case::budget("budget-allocator", "", "pass app/same-result", &["responds", "contrast", "accessible"])]
fn an_official_example_passes(
    #[case] name: &str,
    #[case] options: &str,
    #[case] among: &str,
    #[case] advice: &[&str],
) {
    let job = job_with(&["cli/tests/it/app/examples.toml", "cli/tests/it/app/vanillajs.toml"]);
    let prepared = job.exits_with_sources(0, "prepare --host examples.toml");
    let source = prepared.lines().find_map(|line| line.strip_prefix("apps\t")).expect("a folder");
    let script = format!("{source}/node_modules/@modelcontextprotocol/server-{name}/dist/index.js");
    let mut command = job.command(&format!("app --isolate --all-tools {options} --out run -- node"));
    exits(0, command.args([&script, "--stdio"]));

    let statuses = job.statuses("run");
    let others = Vec::from_iter(statuses.iter().filter(|line| !line.starts_with("pass ")).cloned());
    let advice = advice.iter().map(|check| format!("fail app/{check}"));
    assert_eq!(others, Vec::from_iter(["unsupported app/extension".into()].into_iter().chain(advice)));
    assert!(statuses.iter().any(|line| line == among), "{statuses:?}");
    let painted = checks(&job).into_iter().find(|check| check["id"] == "app/paints").expect("a verdict");
    assert!(job.path("run").join(painted["screenshot"].as_str().expect("a screenshot")).is_file());
}

#[test]
fn nothing_is_called_unasked_and_a_violation_names_its_entry() {
    let job = shop();
    let printed = job.exits(
        1,
        "app app/paints app/policy app/shows-result app/text-fallback --out run -- node server.mjs",
    );
    assert!(!job.path("calls.txt").exists(), "{}", job.read("calls.txt"));
    assert_eq!(verdict(&job, "app/paints", "order")["status"], "pass");
    assert_has(&printed, "order: not called, since it is not marked read-only; to call it, add --tool order");
    assert_has(&printed, "its view's call of charge, which is not marked read-only, was not run");
    assert_has(&printed, r#"add "https://api.test" to _meta.ui.csp.connectDomains"#);
    assert_eq!(verdict(&job, "app/paints", "track")["status"], "pass");
    let unasked = verdict(&job, "app/shows-result", "track");
    assert_eq!(unasked["status"], "skipped");
    assert_has(&unasked["observed"].to_string(), "needs the arguments parcel, zip");
}

#[test]
fn a_named_tool_runs_with_only_the_variables_passed_and_a_baseline_gates() {
    let job = shop();
    let known = r#""app/policy[track]" = { status = "fail", cases = ["connect-src https://api.test"] }"#;
    let undeclared = r#""app/extension[track]" = { status = "unsupported" }"#;
    job.write("known.toml", format!("format = 1\nhost = 'shop'\n[expect]\n{known}\n{undeclared}\n"));
    let arguments = r#"--tool track --args {"parcel":1,"zip":2} --env SHOP_KEY --baseline known.toml"#;
    let mut command = job.command(&format!(
        "app app/{{extension,policy,text-fallback,same-result}} {arguments} --out run -- node server.mjs"
    ));
    exits(0, command.env("SHOP_KEY", "a-key-of-the-shop").env("OTHER_KEY", "not-for-the-shop"));

    let calls = job.read("calls.txt");
    assert_eq!(calls.matches("track a-key-of-the-shop undefined").count(), 2, "{calls}");
    assert_has(&calls, "charge ");
    for file in ["report.json", "report.html", "journal.jsonl"] {
        assert!(!job.read(&format!("run/{file}")).contains("a-key-of-the-shop"), "{file}");
    }
}

#[rstest]
#[case::exits("-- node server.mjs exits", &["the server exited with code 1", "no database"])]
#[case::dies_later("-- node server.mjs dies-later", &["the server exited with code 9"])]
#[case::hangs("--start-timeout 2s -- node server.mjs hangs", &["the server hangs", "`initialize`"])]
#[case::banner("-- node server.mjs banner", &["not JSON-RPC on standard output", "Shop is listening"])]
#[case::no_views("-- node server.mjs no-views", &["the server has no views: it lists 3 tools"])]
#[case::no_program("-- no-such-program", &["`no-such-program` is not on PATH"])]
#[case::unknown_tool("--tool ordr -- node server.mjs", &["no tool `ordr`; did you mean `order`?"])]
#[case::tool_without_view("--tool charge -- node server.mjs", &["`charge` has no view"])]
fn an_unusable_server_is_told_apart(#[case] arguments: &str, #[case] said: &[&str]) {
    let job = shop();
    let printed = job.exits(2, &format!("app --out run {arguments}"));
    said.iter().for_each(|part| assert_has(&printed, part));
    assert_eq!(job.report("run")["complete"], false);
}

#[rstest]
#[case("app", "required")]
#[case("app --tool a --args [] -- node", "write an object")]
#[case("app --url localhost:3001", "write it in full")]
#[case("app --env ABSENT -- node", "no such variable")]
#[case("app --plan absent.toml -- node", "cannot read absent.toml")]
#[case("app app/paint -- node", "did you mean `app/paints`?")]
#[case("app --exclude app/* -- node", "leaves no check")]
#[case("app app/plan -- node", "only checks of a plan are selected")]
#[case("app --shard 3/2 -- node", "from 1 to N")]
#[case("app --host codex -- node", "shows no views")]
#[case("app --host reference app/teardown -- node", "leave out --host")]
#[case("app --allow https://*.cdn.test -- node", "no path or wildcard")]
#[case("app --serve https://cdn.test=absent -- node", "there is no folder absent")]
#[case("run app/paints", "hostproof app")]
fn bad_usage_starts_nothing(#[case] arguments: &str, #[case] said: &str) {
    let job = Job::new();
    assert_has(&job.exits(2, arguments), said);
    assert!(!job.path("results").exists());
}

#[test]
fn a_server_is_reached_over_http() {
    let job = Job::new();
    let mut server = job.command("mcp-server --port 0").stdout(Stdio::piped()).spawn().expect("a server");
    let url = BufReader::new(server.stdout.take().expect("its output")).lines().next();
    let url = url.expect("a line").expect("an address");
    let tool = "show_counter";
    let found = job
        .command(&format!("app app/{{paints,teardown,text-fallback}} --url {url} --tool {tool} --out run"))
        .output();
    let misplaced = job.command(&format!("app --url {url}/elsewhere --out other")).output();
    server.kill().and_then(|()| server.wait()).expect("the server ends");

    for id in ["app/paints", "app/teardown", "app/text-fallback"] {
        assert_eq!(verdict(&job, id, tool)["status"], "pass", "{id}: {found:?}");
    }
    let misplaced = misplaced.expect("a run");
    assert_eq!(misplaced.status.code(), Some(2));
    assert_has(&String::from_utf8_lossy(&misplaced.stderr), "the server cannot be reached at");
}

#[test]
fn golden_files_are_refreshed_only_when_asked() {
    let job = job_with(&["fixtures/apps/plans/golden/apollo.json"]);
    let golden = |file| format!("{{ golden = '{file}', normalise = ['/_meta/*'] }}");
    let steps = format!(
        "{{ call = 'search', arguments = {{ query = 'apollo' }} }}, {}, {}",
        golden("apollo.json"),
        golden("new/b.json")
    );
    job.write("plan.toml", format!("format = 1\n[[test]]\nname = 'a'\nsteps = [{steps}]\n"));
    let (server, before) = ("-- ./hostproof mcp-server --app app-changed-result", job.read("apollo.json"));

    let printed = job.exits(1, &format!("app app/golden --plan plan.toml --out run {server}"));
    assert_has(&printed, r#"/structuredContent/notes/1 is "Apollo hazards" in place of "Apollo risks""#);
    assert_has(&printed, "there is no such file yet; add --update-golden");
    assert_eq!(job.read("apollo.json"), before);

    job.exits(0, &format!("app app/golden --plan plan.toml --update-golden --out run {server}"));
    assert_eq!(job.read("apollo.json"), before.replace("risks", "hazards"));
    assert_eq!(job.read("new/b.json"), job.read("apollo.json"));
}

#[test]
fn a_golden_file_can_be_delivered_in_the_run_that_records_it() {
    let job = job_with(&["fixtures/apps/plans/search.toml"]);
    let app = |option| {
        format!(
            "app app/plan app/golden --plan search.toml {option} --out run -- ./hostproof mcp-server --app app-clean"
        )
    };
    assert_has(&job.exits(1, &app("")), "there is no golden/apollo.json yet; add --update-golden");
    job.exits(0, &app("--update-golden"));
    assert_eq!(verdict(&job, "app/plan", "one project does not bleed into the next")["status"], "pass");
}

#[test]
fn the_schema_of_plans_has_the_verbs_of_both_kinds() {
    let schema: Value = serde_json::from_str(&Job::new().exits(0, "schema plan")).expect("JSON");
    assert!(schema["definitions"]["PlanStep"]["properties"]["deliver"].is_object());
    assert!(schema["definitions"]["Step"]["properties"]["click"].is_object());
}
