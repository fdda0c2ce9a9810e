//! A run that cannot begin says why, and what to do next.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rstest::rstest;

use super::{RUN, host};
use crate::support::{Job, assert_has, exits};

const COMMAND: &str = r#""{{ hostproof }}", "reference-host","#;

#[rstest]
#[case("--host referense", "Did you mean `reference`?")]
#[case("--host nowhere.toml", "nowhere.toml")]
#[case("csp", "did you mean `csp/*`?")]
#[case("csp/* nothing/*", "`nothing/*` matches no check; `hostproof list checks`")]
fn bad_input_exits_2_and_writes_nothing(#[case] arguments: &str, #[case] advice: &str) {
    let job = Job::new();
    assert_has(&job.exits(2, &format!("run --out out {arguments}")), advice);
    assert!(!job.path("out").exists());
}

#[rstest]
#[case::needed("{{ env.NO_SUCH_KEY | urlencode }}", 2, "the profile uses NO_SUCH_KEY: set that")]
#[case::defaulted("{{ env.NO_SUCH_KEY | default('none') }}", 0, "1 pass")]
fn an_unset_variable_is_refused_before_anything_starts(
    #[case] usage: &str,
    #[case] code: i32,
    #[case] printed: &str,
) {
    let file = format!("[[file]]\npath = '{{{{ home }}}}/key'\ntext = \"{usage}\"\n");
    let job = host(&[("format = 1", "format = 1\npass_env = ['NO_SUCH_KEY']")], &file);
    assert_has(&job.exits(code, &format!("{RUN} resource/render")), printed);
    assert_eq!(job.path("out").exists(), code == 0);
    job.exits(0, "prepare --host host.toml");
}

#[rstest]
fn a_missing_browser_comes_with_its_install_command(#[values("run", "doctor")] command: &str) {
    let job = host(&[], "");
    let mut command = job.command(&format!("{command} --host host.toml --out out"));
    assert_has(&exits(3, command.env("PATH", job.path("empty"))), "apt-get install chromium");
}

#[test]
fn a_driver_of_another_version_is_named_as_the_cause() {
    let job = host(&[], "");
    job.write("chromium", "#!/bin/sh\necho Chromium 99.0.4844.51\n");
    fs::set_permissions(job.path("chromium"), Permissions::from_mode(0o755)).expect("a mode");
    let printed = job.exits(3, &format!("{RUN} --browser-path ./chromium"));
    assert_has(&printed, "but the browser is Chromium 99. Get chromedriver 99");
}

#[rstest]
#[case::exits(r#""sh", "-c", "echo no licence found; exit 7", "#, &["exited with code 7", "no licence found"])]
#[case::never_ready(r#""sh", "-c", "echo warming up; sleep 600", "#, &["was not ready at", "warming up"])]
#[case::absent(r#""no-such-program", "#, &["`no-such-program` is not on PATH"])]
fn a_host_that_does_not_start_is_explained(#[case] command: &str, #[case] expected: &[&str]) {
    let job = host(&[(COMMAND, command), ("[timing]", "[timing]\nstart = 3")], "");
    let printed = job.exits(3, RUN);
    expected.iter().for_each(|part| assert_has(&printed, part));
    assert_eq!(job.report("out")["complete"], false);
}

#[test]
fn an_application_that_exits_is_not_waited_for() {
    let application = "[[process]]\nname = 'app'\ncommand = ['sh', '-c', 'echo bad option; exit 4']\n\
        [desktop]\nprocess = 'app'\n";
    let job = host(&[("format = 1", "format = 1\nkind = 'desktop'")], application);
    let printed = job.exits(3, RUN);
    assert_has(&printed, "`app` exited with code 4 before its window could be driven");
    assert_has(&printed, "bad option");
}

#[rstest]
#[case::in_setup(
    r##"{ wait = "#welcome" }"##,
    "{ wait = '#welcome' }, { click = '#new-chats', timeout = 1 }",
    "New chat"
)]
#[case::in_send(r##"fill = "#prompt""##, "fill = '#promt', timeout = 1", "role=textbox")]
fn a_step_that_finds_nothing_leaves_candidates_and_a_screenshot(
    #[case] right: &str,
    #[case] wrong: &str,
    #[case] candidate: &str,
) {
    let job = host(&[(right, wrong)], "");
    let printed = job.exits(3, &format!("{RUN} resource/render"));
    assert_has(printed.split_once("nothing matches").expect(&printed).1, candidate);
    let mut pictures = fs::read_dir(job.path("out/screenshots")).expect("a folder").flatten();
    assert!(pictures.any(|picture| printed.contains(&*picture.file_name().to_string_lossy())), "{printed}");
}
