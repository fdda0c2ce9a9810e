//! `hostproof reproduce`, by a stranger who has only the run's folder.

use rstest::rstest;
use serde_json::{Value, json};

use super::{Job, RUN, assert_has, edit_json, exits, ran, renew_digests, repository, sent, shell, tiny};

#[test]
fn a_red_run_is_reproduced_with_its_settings_and_its_gate() {
    let job = tiny();
    job.write("host/glue/b.broken", "");
    job.write("base.toml", "format = 1\n[expect]\n'custom/b' = { status = 'fail' }\n");
    job.exits(1, &format!("{RUN} --set word=wrong --baseline base.toml --repeat 2 --out run"));
    let stranger = sent(&job, "run");
    drop(job);

    insta::assert_snapshot!(stranger.exits(0, "reproduce copy --dry-run"));
    assert_eq!(shell(&stranger, "ls"), "copy\n");
    let printed = stranger.exits(0, "reproduce copy --out again");
    assert!(printed.starts_with("To repeat the run of tiny"), "{printed}");
    assert!(printed.ends_with("Reproduced: 2 checks ended as before.\n"), "{printed}");
    let again = stranger.report("again");
    assert_eq!(again["judgement"], stranger.report("copy")["judgement"]);
    assert_eq!(
        json!([again["run"]["repeat"]["times"], again["run"]["again"]]),
        json!([2, "hostproof reproduce copy"])
    );
    stranger.exits(0, "verify copy");
    stranger.exits(0, "verify again");
    stranger.exits(0, "reproduce again");
}

#[rstest]
#[case("fine", 0, "wrong", "Regressions\n  custom/a  pass -> fail")]
#[case("wrong", 1, "fine", "Fixes\n  custom/a  fail -> pass")]
fn a_check_that_ends_in_another_way_is_shown(
    #[case] first: &str,
    #[case] code: i32,
    #[case] second: &str,
    #[case] diff: &str,
) {
    let job = tiny();
    job.exits(code, &format!("{RUN} --set word={first} --out run"));
    let printed = job.exits(1, &format!("reproduce run --set word={second}"));
    assert_has(&printed, diff);
    assert_has(&printed, "Not reproduced: 1 of 2 checks");
    assert_has(
        &job.exits(0, &format!("reproduce run --set word={second} custom/b")),
        "No differences in 1 check.",
    );
}

#[test]
fn a_shard_is_repeated_alone_and_a_merged_run_whole_under_its_own_gate() {
    let job = tiny();
    job.exits(1, &format!("{RUN} --set word=wrong --shard 1/2 --out 1"));
    job.exits(0, &format!("{RUN} --set word=wrong --shard 2/2 --out 2"));
    job.exits(0, "merge 1 2 --out merged --baseline base.toml --update-baseline");
    assert_has(&sent(&job, "2").exits(0, "reproduce copy"), "Reproduced: 1 check ");
    let stranger = sent(&job, "merged");
    assert_has(&stranger.exits(0, "reproduce copy --out again"), "Reproduced: 2 checks");
    assert_eq!(stranger.report("again")["judgement"]["outcome"], "green");
}

#[test]
fn from_inside_the_folder_the_new_run_goes_beside_it() {
    let job = ran();
    exits(0, job.command("reproduce .").current_dir(job.path("run")));
    job.exits(0, "verify run");
    assert_has(&shell(&job, "ls tiny-*"), "report.json");
}

#[test]
fn edited_glue_is_not_run() {
    let job = ran();
    shell(&job, "echo 'echo more' >> run/reproduce/profile/glue/check.sh");
    assert_has(&job.exits(2, "reproduce run --out again"), "reproduce/profile/glue/check.sh was edited");
    assert!(!job.path("again").exists());
}

#[rstest]
#[case("files", json!({ "profile/../../../host/tiny.toml": {} }), "outside the run's folder")]
#[case("files", json!({ "profile/link/tiny.toml": {} }), "is not a plain file inside the run's folder")]
#[case("folders", json!(["profile/../../escaped"]), "outside the run's folder")]
#[case("folders", json!(["parent-99/escaped"]), "outside the run's folder")]
#[case("profile", json!("../../host/tiny.toml"), "does not hold the profile")]
#[case("gate", json!(["--baseline", "escaped", "--update-baseline"]), "options that this hostproof does not store")]
#[case("options", json!(["--driver-path", "host/glue/check.sh"]), "options that this hostproof does not store")]
#[case("selection", json!(["--"]), "options that this hostproof does not store")]
#[case("pass_env", json!(["OTHER"]), "differ in `pass_env`")]
#[case("format", json!(2), "has the newer format 2")]
#[case("set", json!(7), "manifest.json is damaged")]
fn a_manifest_cannot_lead_outside_its_folder(#[case] key: &str, #[case] value: Value, #[case] message: &str) {
    let job = ran();
    shell(&job, "ln -s ../../../host run/reproduce/profile/link");
    edit_json(&job, "run/reproduce/manifest.json", |manifest| manifest[key] = value);
    renew_digests(&job, "run");
    assert_has(&job.exits(2, "reproduce run --out again"), message);
    assert_eq!(shell(&job, "ls"), "host\nrun\n");
}

#[test]
fn a_built_in_host_is_reproduced_in_a_browser() {
    let job = Job::new();
    job.exits(0, "run --negative --out run");
    let stranger = sent(&job, "run");
    stranger.exits(0, "verify copy");
    assert_has(&stranger.exits(0, "reproduce copy --out again"), "Reproduced");
    assert_eq!(stranger.report("again")["run"]["negative"]["verified"], true);
}

#[test]
#[ignore = "slow: it installs CopilotKit into an empty cache"]
fn the_patched_copilotkit_is_reproduced_with_an_empty_cache() {
    let job = Job::new();
    shell(&job, &format!("cp -RL '{}' patched", repository("patches/copilotkit-csp")));
    job.exits_with_sources(0, "run --host patched --out run csp/default-deny callback/click");
    let stranger = sent(&job, "run");
    drop(job);

    stranger.exits(0, "verify copy");
    let mut again = stranger.command("reproduce copy");
    again.envs(std::env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"GITHUB_")));
    let printed = exits(0, again.env("HOSTPROOF_CACHE", stranger.path("cache")));
    for part in ["installing the locked packages", "applying 0002", "Reproduced: 2 checks"] {
        assert_has(&printed, part);
    }
}
