//! What `hostproof app` shares with `hostproof run`: globs, shards, repeats, and recovery from an accident.

use rstest::rstest;
use serde_json::{Value, json};

use super::{job_with, shop};
use crate::own_host::paused::{Paused, Victim};
use crate::support::{Job, assert_has};

const TRACKING: &str = "format = 1
[[test]]
name = 'tracks'
steps = [{ call = 'track', arguments = { parcel = 1, zip = 2 } }]
";

/// Each verdict of a run, as `STATUS ID[SUBJECT]`.
fn endings(job: &Job, run: &str) -> Vec<String> {
    let line = |check: &Value| {
        Some(format!(
            "{} {}[{}]",
            check["status"].as_str()?,
            check["id"].as_str()?,
            check["subject"].as_str()?
        ))
    };
    job.report(run)["checks"].as_array().into_iter().flatten().filter_map(line).collect()
}

#[test]
fn globs_select_checks_and_the_plan_still_gives_a_tool_its_arguments() {
    let job = shop();
    job.write("plan.toml", TRACKING);
    job.exits(
        0,
        "app --plan plan.toml app/p* --exclude app/{plan,policy,phone-width} --out run -- node server.mjs",
    );
    assert_eq!(endings(&job, "run"), ["pass app/paints[order]", "pass app/paints[track]"]);
    let run = &job.report("run")["run"];
    assert_eq!(run["unselected"], 2 * 30 + 1);
    assert_has(&run["reproduce"].to_string(), "--exclude 'app/{plan,policy,phone-width}' 'app/p*' -- node");
}

#[test]
fn shards_merge_into_what_one_run_gives() {
    let job = shop();
    job.write("plan.toml", TRACKING);
    let app =
        |options| format!("app --plan plan.toml app/plan app/html app/paints {options} -- node server.mjs");
    job.exits(1, &app("--out whole"));
    for (code, shard) in [(1, "--shard 1/3 --out a"), (0, "--shard 2/3 --out b"), (0, "--shard 3/3 --out c")]
    {
        job.exits(code, &app(shard));
    }
    assert_eq!(
        endings(&job, "a"),
        ["fail app/plan[tracks]", "pass app/html[track]", "pass app/paints[track]"]
    );
    assert_has(&job.exits(2, "merge a c --out merged"), "missing shard 2/3");

    job.exits(1, "merge c b a --out merged");
    assert_eq!(endings(&job, "merged"), endings(&job, "whole"));
    assert_eq!(job.report("merged")["run"]["reproduce"], job.report("whole")["run"]["reproduce"]);
    job.exits(0, "verify merged");
}

#[test]
fn a_shard_leaves_alone_what_the_baseline_knows_of_the_other_shards_tools() {
    let job = shop();
    let baseline = r#"format = 1
host = "shop"
subjects = ["order", "track"]
[expect]
"app/extension[order]" = { status = "unsupported" }
"#;
    job.write("known.toml", baseline);
    job.exits(
        0,
        "app app/extension --shard 2/2 --baseline known.toml --update-baseline --out run -- node server.mjs",
    );
    assert_has(&job.read("known.toml"), r#"subjects = ["order", "track"]"#);
    assert_has(&job.read("known.toml"), "app/extension[order]");
}

#[rstest]
#[case::steady("", 0, json!([]))]
#[case::varying("worse-each-start", 1, json!(["app/extension[order]"]))]
fn each_repeat_has_a_new_server(#[case] mode: &str, #[case] code: i32, #[case] varied: Value) {
    let job = shop();
    let checks = "app/extension app/html --tool order --fail-on must";
    assert_has(
        &job.exits(code, &format!("app {checks} --repeat 2 --out run -- node server.mjs {mode}")),
        "Round 2",
    );
    let repeat = &job.report("run")["run"]["repeat"];
    assert_eq!(repeat["times"], 2);
    assert_eq!(Value::from_iter(repeat["varied"].as_object().expect("a table").keys().cloned()), varied);
}

#[rstest]
#[case::host(Victim::Host, "the reference host ")]
#[case::browser(Victim::Browser, "the browser or its driver is gone")]
fn a_killed_process_costs_one_test_and_the_rest_go_on(#[case] victim: Victim, #[case] cause: &str) {
    let job = job_with(&[]);
    let pause = "{ exec = ['sh', '-c', 'touch paused; until test -e go; do sleep 0.02; done'], \
        cwd = '{{ plan_dir }}', timeout = 120 }";
    let test = |name, step| format!("[[test]]\nname = '{name}'\nsteps = [{{ call = 'search' }}, {step}]\n");
    job.write(
        "plan.toml",
        format!("format = 1\n{}{}", test("hit", pause), test("next", "{ wait = '#notes' }")),
    );
    let arguments =
        "app --plan plan.toml app/plan app/paints --out run -- ./hostproof mcp-server --app app-clean";
    let mut run = Paused::start(&job, &mut job.command(arguments));
    run.kill(victim);
    assert_eq!(run.finish().code(), Some(3), "{}", job.read("printed"));
    assert_eq!(
        endings(&job, "run"),
        ["error app/plan[hit]", "pass app/plan[next]", "pass app/paints[search]"]
    );
    assert_has(&job.read("printed"), cause);
    assert_eq!(job.report("run")["complete"], true);
}
