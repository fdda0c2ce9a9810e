//! What a real failure leaves for a reviewer: a filmstrip, the page's errors, and each step of a plan.

use serde_json::{Value, json};

use super::{Job, assert_has, repository};

const THROWING_CHECK: &str = r##"
[[check]]
id = "throws"
requirement = "The page says goodbye."
given = "denied-call"
steps = [
  { script = "setTimeout(() => { throw new Error('the page broke') })" },
  { expect = ".card .status", text = "goodbye {{ secret }}", timeout = 1 },
]
"##;

fn journal(job: &Job) -> Vec<Value> {
    job.read("run/journal.jsonl").lines().map(|line| serde_json::from_str(line).expect("an entry")).collect()
}

/// The captions, once each picture has been found.
fn captions(job: &Job, verdict: &Value) -> String {
    let caption = |still: &Value| {
        let picture = std::fs::read(job.path("run").join(still["screenshot"].as_str()?)).ok()?;
        picture.starts_with(b"\x89PNG").then(|| format!("{}\n", still["caption"]))
    };
    verdict["filmstrip"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|still| caption(still).expect("a picture"))
        .collect()
}

#[test]
fn only_a_failed_check_has_a_filmstrip_and_the_errors_of_its_page() {
    let job = Job::new();
    let profile = std::fs::read_to_string(repository("fixtures/profiles/reference/profile.toml"));
    job.write("host.toml", profile.expect("the profile") + THROWING_CHECK);
    job.exits(1, "run --host host.toml custom/throws callback/click --out run");
    assert_eq!(job.statuses("run"), ["fail custom/throws", "pass callback/click"]);
    let [failed, passed] = [0, 1].map(|index| job.report("run")["checks"][index].clone());

    let captions = captions(&job, &failed);
    assert!(captions.lines().count() >= 2, "{captions}");
    assert_has(&captions, "send: fill #prompt");
    let errors = Vec::from_iter(
        journal(&job).into_iter().filter(|entry| failed["page_errors"] == json!([entry["seq"]])),
    );
    assert_has(&json!(errors).to_string(), "the page broke");
    assert_has(&job.read("run/report.html"), "Error: the page broke</pre>");

    assert_eq!(json!([passed["filmstrip"], passed["page_errors"]]), json!([null, null]));
    let stored = std::fs::read_dir(job.path("run/screenshots")).expect("a folder").flatten();
    let stills = stored.filter(|file| file.file_name().to_string_lossy().starts_with("step-")).count();
    assert_eq!(stills, failed["filmstrip"].to_string().matches("/step-").count());

    // The reference host asks for nothing outside, whereas Chromium calls its maker as it starts.
    let blamed =
        journal(&job).into_iter().find(|entry| entry["kind"] == "refused" && entry["from"] != "browser");
    assert_eq!(blamed, None);
}

#[test]
fn the_filmstrip_has_the_step_just_before_the_verdict() {
    let job = Job::new();
    job.exits(1, "run --set fault=denial-ignored consent/deny-blocks --out run");
    assert_has(&captions(&job, &job.report("run")["checks"][0]), "deny: click");
}

const PLAN: &str = r##"
format = 1
[[test]]
name = "holds"
steps = [{ call = "search", arguments = { query = "apollo" } }, { expect = "#notes", text = "Apollo budget" }]
[[test]]
name = "breaks"
steps = [
  { show = "search" },
  { fill = "#query", text = "<b>gemini" },
  { expect_calls = [{ tool = "search" }], timeout = 0.2 },
  { script = "return { id: 'go' }", save = { id = "json.id" } },
  { click = "#{{ saved.id }}" },
]
"##;

#[test]
fn each_step_of_a_plan_is_shown_with_how_it_ended() {
    let job = Job::new();
    job.write("plan.toml", PLAN);
    let mut app = job.command("app app/plan --plan plan.toml --out run --");
    super::exits(1, app.args([env!("CARGO_BIN_EXE_hostproof"), "mcp-server", "--app", "app-clean"]));
    let page = job.read("run/report.html");
    let markup = regex::Regex::new("<[^>]*>").expect("a pattern");
    let lists = page.lines().filter(|line| line.starts_with("<dt>Steps")).collect::<Vec<_>>().join("\n");
    let lists =
        lists.replace("<li", "\n<li").replace("<b>", " ").replace("<em>", "=> ").replace("&quot;", "'");
    insta::assert_snapshot!(markup.replace_all(&lists, ""));

    let first_step =
        journal(&job).into_iter().find(|entry| entry["summary"] == "call search").expect("step 1");
    let of_holds =
        page.split_once("id=\"app/plan[holds]\"").and_then(|(_, rest)| rest.split_once("data-rows=\""));
    let rows = of_holds.and_then(|(_, rest)| rest.split('"').next()).expect("a diagram");
    assert!(rows.split(' ').any(|row| row.parse().ok() == first_step["seq"].as_u64()), "{rows}");
    assert_has(&captions(&job, &job.report("run")["checks"][1]), "show search");
}
