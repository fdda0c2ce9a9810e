//! A command that is refused leaves no earlier result in its `--out` folder.

use rstest::rstest;

use super::{RUN, assert_has, ran, shell, tiny};

#[rstest]
#[case::bad_profile("run --host missing.toml --out 2")]
#[case::bad_glob("run --host host/tiny.toml custom/typo --out 2")]
#[case::bad_baseline("run --host host/tiny.toml --baseline missing.toml --out=2")]
#[case::bad_setting("run --host host/tiny.toml --set typo=1 --out 2")]
#[case::bad_value("run --shard 3/2 --out 2")]
#[case::unknown_option("run --typo --out 2")]
#[case::app("app --out 2")]
#[case::merge("merge missing --out 2")]
#[case::reproduce("reproduce missing --out 2")]
fn a_shard_that_exits_2_cannot_be_merged_as_green(#[case] refused: &str) {
    let job = tiny();
    job.exits(0, &format!("{RUN} --shard 1/2 --out 1"));
    job.exits(0, &format!("{RUN} --shard 2/2 --out 2"));
    job.exits(0, "merge 1 2 --out merged");
    job.write("2/notes.txt", "mine");

    job.exits(2, refused);
    assert_has(&job.exits(2, "merge 1 2 --out merged"), "cannot read 2/report.json");
    assert_eq!(shell(&job, "ls 2 merged"), "2:\nnotes.txt\nreproduce\n\nmerged:\nreproduce\n");
    job.exits(0, &format!("{RUN} --shard 2/2 --out 2"));
}

#[rstest]
#[case::help(0, "run --out run --help")]
#[case::an_option_of_the_server(2, "app --typo -- server --out run")]
#[case::being_merged(2, "merge run --out run")]
#[case::its_report_being_merged(2, "merge --typo --out ./run -- run/report.json")]
#[case::being_repeated(2, "reproduce run --out run")]
#[case::repeated_into_itself(2, "reproduce run --out run/again")]
#[case::in_a_matrix(2, "matrix run missing --out run")]
#[case::a_dry_run(0, "reproduce other --dry-run --out run")]
fn a_run_that_is_not_to_be_replaced_stays_whole(#[case] code: i32, #[case] command: &str) {
    let job = ran();
    shell(&job, "cp -R run other");
    job.exits(code, command);
    job.exits(0, "verify run");
}

#[test]
fn a_matrix_that_is_refused_leaves_no_earlier_one() {
    let job = ran();
    job.exits(0, "matrix run --out matrix");
    job.exits(2, "matrix run missing --out matrix");
    assert_eq!(shell(&job, "ls matrix"), "");
}

#[test]
fn what_hostproof_did_not_write_is_left_alone() {
    let job = ran();
    job.write("mine/report.json", "precious");
    job.exits(2, "run --typo --out mine");
    assert_eq!(job.read("mine/report.json"), "precious");

    shell(&job, "rm -r run/reproduce; mkdir run/reproduce; echo precious > run/reproduce/notes.txt");
    assert_has(&job.exits(2, &format!("{RUN} --out run")), "a run must write run/reproduce");
    assert_eq!(job.read("run/reproduce/notes.txt"), "precious\n");
}

#[test]
fn a_run_does_not_remove_its_own_profile() {
    let job = ran();
    let printed = job.exits(2, "run --host run/reproduce/profile/tiny.toml --out run");
    assert_has(&printed, "which is in use");
    assert!(job.path("run/reproduce/profile/tiny.toml").exists());
}
