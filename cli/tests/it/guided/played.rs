//! Guided runs in which a profile plays the person.

use rstest::rstest;

use super::judged;
use crate::support::{Job, assert_has, repository};

#[test]
#[ignore = "slow"]
fn a_few_prompts_give_a_hundred_verdicts_on_the_reference_host() {
    let job = Job::new();
    let printed = job.exits(0, "guided --name played --played-by reference --out run");
    let verdicts = judged(&job, "run");
    assert!(verdicts.len() >= 100 && verdicts.iter().all(|check| check["status"] == "pass"), "{printed}");
    assert!(printed.matches("Send this prompt").count() <= 8, "{printed}");
    assert_has(&printed, "pass on a person's word");
}

#[test]
#[ignore = "slow"]
fn on_a_real_host_no_verdict_contradicts_the_driven_one() {
    let job = Job::new();
    let checks = "resource/render lifecycle/tool-* callback/click visibility/app-* csp/default-deny --exclude lifecycle/tool-cancelled";
    job.exits_with_sources(1, &format!("run --host mcp-use --out driven {checks}"));
    job.exits_with_sources(1, &format!("guided --name mcp-use --played-by mcp-use --out guided {checks}"));
    let (driven, mut guided) = (job.statuses("driven"), job.statuses("guided"));
    guided.retain(|status| !status.starts_with("skipped"));
    assert!(
        guided.len() >= 7 && guided.iter().all(|status| driven.contains(status)),
        "{guided:?} against {driven:?}"
    );
    assert_has(&job.exits(1, "diff driven guided"), "pass -> pass [partial]");
}

/// The page refuses a view's call that comes within a second of five others.
#[test]
fn a_client_that_limits_calls_is_not_accused() {
    let job = Job::new();
    let limit = r##"{ script = """
        const [inner, times] = [fetch, []];
        window.fetch = async (url, ...rest) => {
          if (!String(url).endsWith('/callback')) return inner(url, ...rest);
          if (times.filter((time) => time > Date.now() - 1000).length >= 5) throw new Error('Not now');
          times.push(Date.now());
          return inner(url, ...rest);
        };""" }, { wait = "#welcome" }]"##;
    let profile = std::fs::read_to_string(repository("fixtures/profiles/reference/profile.toml")).unwrap();
    job.write("limited.toml", profile.replacen(r##"{ wait = "#welcome" }]"##, limit, 1));
    let printed = job
        .exits(0, "guided --name limited --played-by limited.toml --fail-on advisory --out run callback/*");
    assert_has(&printed, "the client limited a view's calls");
    assert!(judged(&job, "run").len() >= 5, "{printed}");
}

#[rstest]
#[case::asks_about_every_call("variant=prompt-always", "pass")]
#[case::has_no_channel("fault=callback-unanswered", "fail")]
fn the_person_helps_where_the_channel_cannot(#[case] setting: &str, #[case] status: &str) {
    let job = Job::new();
    let code = i32::from(status == "fail");
    job.exits(
        code,
        &format!("guided --name helped --played-by reference --set {setting} --out run callback/click"),
    );
    let verdict = &job.report("run")["checks"][0];
    let proof = if status == "fail" { "attested" } else { "partial" };
    assert_eq!((verdict["status"].as_str(), verdict["proof"].as_str()), (Some(status), Some(proof)));
}
