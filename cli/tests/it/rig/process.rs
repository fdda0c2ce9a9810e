//! What a child is given, and what is said when it goes wrong.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use hostproof_harness::rig::{Process, free_port, run_to_end};
use rstest::rstest;

use super::{PATIENCE, eventually, launch, namespaces_are_allowed, shell, stand_in, workspace};

fn printed(command: &mut Command) -> String {
    let output = command.stdout(Stdio::piped()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_child_gets_only_what_is_allowed_and_its_log_shows_no_private_value() {
    let logs = tempfile::tempdir().unwrap();
    let mut command =
        stand_in::command("env | grep -v -E '^(PATH|_|SHLVL|OLDPWD)=' | LC_ALL=C sort", logs.path());
    command.envs([
        ("PLANTED", "planted-value"),
        ("PASSED", "passed-value"),
        ("http_proxy", "http://users.invalid"),
    ]);
    assert!(printed(&mut command).contains("PASSED=passed-value"));
    insta::assert_snapshot!(fs::read_to_string(logs.path().join("host.log")).unwrap());
}

#[rstest]
#[case::long(&"long".repeat(20))]
#[case::with_a_space("a é")]
fn an_awkward_tmpdir_is_not_used(#[case] name: &str) {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let awkward = folder.path().join(name);
    fs::create_dir(&awkward).unwrap();
    let output = printed(stand_in::command("echo tmp=$TMPDIR", folder.path()).env("TMPDIR", &awkward));
    let tmp = output.lines().find_map(|line| line.strip_prefix("tmp=")).unwrap();
    assert!(tmp.len() <= 62 && !tmp.contains(name), "{tmp}");
}

#[test]
fn isolation_is_reported_truly() {
    let logs = tempfile::tempdir().unwrap();
    let script =
        "readlink /proc/self/ns/net; echo user $(id -u); grep -q 127.0.0.1 /proc/net/fib_trie && echo up";
    let output = printed(&mut stand_in::command(script, logs.path()));
    let ours = fs::read_link("/proc/self/ns/net").unwrap();
    let is_isolated = !output.contains(ours.to_str().unwrap());

    assert!(is_isolated || !namespaces_are_allowed(), "{output}");
    let claim = if is_isolated { "loopback-only network namespace" } else { "not isolated: the system" };
    assert!(output.contains(claim), "{output}");
    assert!(output.contains(&format!("user {}\nup\n", nix::unistd::geteuid())), "{output}");
}

#[test]
fn where_namespaces_are_forbidden_the_run_goes_on_and_says_why() {
    let logs = tempfile::tempdir().unwrap();
    let mut command = stand_in::command("echo the host ran", logs.path());
    if namespaces_are_allowed() {
        // The limit belongs to the user namespace that `unshare` makes for this one command.
        let forbid = r#"echo 0 > /proc/sys/user/max_net_namespaces && exec "$@""#;
        let inner = std::mem::replace(&mut command, Command::new("unshare"));
        command
            .args(["--map-root-user", "sh", "-c", forbid, "sh"])
            .arg(inner.get_program())
            .args(inner.get_args());
        command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    }
    let output = printed(&mut command);
    assert!(
        output.contains("not isolated: the system forbids") && output.contains("the host ran"),
        "{output}"
    );
}

#[tokio::test]
async fn the_project_is_an_empty_repository_in_a_private_folder() {
    let workspace = workspace();
    let status =
        run_to_end(&workspace, launch(&["git", "status", "--short", "--branch"]), PATIENCE).await.unwrap();
    assert_eq!(status.output, "## No commits yet on main\n");
    assert_eq!(fs::metadata(workspace.root()).unwrap().permissions().mode() & 0o777, 0o700);
}

#[rstest]
#[case::no_shell(&["printf", "%s|", "$HOME; `id`", "--", "--help"], Some(0), "$HOME; `id`|--|--help|")]
#[case::both_streams(&["sh", "-c", "echo out; echo error >&2; exit 7"], Some(7), "out\nerror\n")]
#[case::closed_input(&["cat"], Some(0), "")]
#[case::signals_work(&["sh", "-c", "kill -TERM $$; echo survived"], None, "")]
#[tokio::test]
async fn a_command_runs_to_its_end(
    #[case] command: &[&str],
    #[case] code: Option<i32>,
    #[case] output: &str,
) {
    let finished = run_to_end(&workspace(), launch(command), PATIENCE).await.unwrap();
    assert_eq!((finished.code, finished.output.as_str()), (code, output));
}

#[tokio::test]
async fn a_command_that_never_ends_is_an_error() {
    let error =
        run_to_end(&workspace(), launch(&["sleep", "600"]), Duration::from_millis(20)).await.unwrap_err();
    assert!(error.to_string().starts_with("`host` did not end within 20ms"), "{error}");
}

#[rstest]
#[case(&[], "its command is empty")]
#[case(&["no-such-program"], "`no-such-program` is not on PATH")]
#[case(&["./missing"], "./missing does not exist")]
#[case(&[".git/HEAD"], ".git/HEAD is not an executable file")]
fn a_bad_command_is_explained(#[case] command: &[&str], #[case] cause: &str) {
    let error = format!("{:#}", Process::spawn(&workspace(), launch(command)).err().unwrap());
    assert!(error.starts_with(&format!("cannot start `host`: {cause}")), "{error}");
}

#[tokio::test]
async fn a_host_is_ready_when_its_url_stops_failing() {
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = asked.clone();
    let health = axum::Router::new().fallback(async move || match counter.fetch_add(1, Ordering::SeqCst) {
        0 => StatusCode::SERVICE_UNAVAILABLE,
        1 => StatusCode::NOT_FOUND,
        _ => StatusCode::UNAUTHORIZED,
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/health", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, health).into_future());

    // `cat` stands for the servers that exit when their input closes.
    let host = Process::spawn(&workspace(), launch(&["cat"])).unwrap();
    host.wait_ready(&url, PATIENCE).await.unwrap();
    assert_eq!(asked.load(Ordering::SeqCst), 3);
    assert_eq!(host.exited(), None);
}

#[tokio::test]
async fn a_host_that_exits_ends_the_wait_with_its_log() {
    let host =
        Process::spawn(&workspace(), shell(r"printf '\033[31mno config\033[0m in %s\n' $HOME; exit 3"))
            .unwrap();
    let url = format!("http://127.0.0.1:{}/", free_port().unwrap());
    assert_eq!(
        host.wait_ready(&url, PATIENCE).await.unwrap_err().to_string(),
        "`host` exited with code 3 before it was ready; check its command. The end of its log:\n  no config in [sandbox]/home"
    );
    assert_eq!(host.exited().unwrap(), "exited with code 3");
}

#[tokio::test]
async fn a_host_that_is_never_ready_is_reported_with_its_url_and_log() {
    let host = Process::spawn(&workspace(), shell("echo starting; exec sleep 600")).unwrap();
    eventually("it has printed", || !host.output().is_empty());
    let url = format!("http://127.0.0.1:{}/", free_port().unwrap());
    let error = host.wait_ready(&url, Duration::from_millis(50)).await.unwrap_err().to_string();
    assert!(error.starts_with(&format!("`host` was not ready at {url} within 50ms")), "{error}");
    assert!(error.ends_with("\n  starting"), "{error}");
}
