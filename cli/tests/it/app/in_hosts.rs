//! `hostproof app --host`, with the reference host's profile standing for any other.

use rstest::rstest;

use super::{job_with, verdict};
use crate::support::assert_has;

const CLEAN: &str = "-- ./hostproof mcp-server --app app-clean";

#[test]
fn an_app_and_its_plan_pass_in_a_host_that_has_a_profile() {
    let job = job_with(&["fixtures/apps/plans/speech.toml"]);
    job.exits(0, &format!("app --host reference --plan speech.toml --out run {CLEAN}"));
    let statuses = job.statuses("run");
    assert!(statuses.iter().all(|line| line.starts_with("pass ")), "{statuses:?}");
    assert!(statuses.contains(&"pass app/plan".into()) && statuses.contains(&"pass app/shows-result".into()));
    assert_eq!(job.report("run")["run"]["shown_in"]["name"], "reference");
}

#[rstest]
#[case::no_view("listens-too-late", "app-clean", "app/paints", Some("resource/render"))]
#[case::list_unread("list-meta-ignored", "app-meta-on-list", "app/policy", Some("resource/meta-on-list"))]
#[case::the_apps_own("none", "app-undeclared-origin", "app/policy", None)]
fn a_failure_names_the_hosts_check_only_if_the_host_is_at_fault(
    #[case] fault: &str,
    #[case] app: &str,
    #[case] id: &str,
    #[case] named: Option<&str>,
) {
    let job = job_with(&[]);
    job.exits(
        1,
        &format!(
            "app {id} --host reference --set fault={fault} --out run -- ./hostproof mcp-server --app {app}"
        ),
    );
    let observed = verdict(&job, id, "search")["observed"].to_string();
    let blamed = observed.split_once("in this host, which does not pass ").map(|(_, checks)| checks);
    assert_eq!(blamed, named.map(|id| format!("{id} (fail)\"")).as_deref(), "{observed}");
}

#[test]
fn what_goes_wrong_in_a_worker_counts() {
    let job = job_with(&[]);
    let worker = "new Worker(URL.createObjectURL(new Blob(['Promise.reject(new Error(`lost in work`))'])))";
    let steps = format!(r#"{{ call = "search" }}, {{ script = "{worker}" }}"#);
    job.write("plan.toml", format!("format = 1\n[[test]]\nname = 'a'\nsteps = [{steps}]\n"));
    let app =
        format!("app app/plan --host reference --set fault=no-policy --plan plan.toml --out run {CLEAN}");
    assert_has(&job.exits(1, &app), "lost in work (in a worker of the view)");
}

#[test]
fn the_matrix_shows_the_view_in_each_host() {
    let job = job_with(&[]);
    job.exits(0, &format!("app app/paints --out plain {CLEAN}"));
    job.exits(0, &format!("app app/paints --host reference --set variant=opaque-view --out opaque {CLEAN}"));
    job.exits(0, "matrix plain opaque --out matrix");
    let page = job.read("matrix/matrix.html");
    assert_eq!(page.matches(r#"<img src="data:image/png;base64,"#).count(), 2);
    assert_has(&page, "notes 1 in reference");
}

#[test]
fn a_picture_is_compared_with_its_golden_file() {
    let job = job_with(&[]);
    let run = |code, query: &str, tolerance: &str, option: &str| {
        let steps = format!(
            "{{ call = 'search', arguments = {{ query = '{query}' }} }}, {{ screenshot = 'a.png'{tolerance} }}"
        );
        job.write("plan.toml", format!("format = 1\n[[test]]\nname = 'a'\nsteps = [{steps}]\n"));
        job.exits(code, &format!("app app/golden --plan plan.toml {option} --out run {CLEAN}"))
    };
    run(0, "apollo", "", "--update-golden");
    run(0, "apollo", ", tolerance = 0", "");
    run(0, "gemini", ", tolerance = 0.05", "");
    assert_has(&run(1, "gemini", "", ""), "of the pixels differ, and 0.10% may");
    let difference = &verdict(&job, "app/golden", "a.png")["filmstrip"][2];
    assert_eq!(difference["caption"], "the difference, in red");
    assert!(job.path("run").join(difference["screenshot"].as_str().expect("a path")).is_file());
}
