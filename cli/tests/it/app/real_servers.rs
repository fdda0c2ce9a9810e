//! Servers as they are in use: behind a token or a sign-in, slow to start, on the newest MCP, and with a CDN.

use std::io::{BufRead, BufReader};
use std::net::Ipv4Addr;
use std::process::{Child, Command, Stdio};

use hostproof_fixtures::demo::{Access, Demo, Server};
use hostproof_harness::rig::{free_port, http_client};
use rstest::rstest;
use tokio::net::TcpListener;

use super::verdict;
use crate::support::{Job, assert_has, exits, repository};

const KEY: &str = "k3y-0f-the-modern-app";
const LIBRARY: &str = "draw = (word) => `${word} from the library`";

fn modern() -> String {
    repository("cli/tests/it/app/modern.mjs")
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

/// Starts hostproof, and reads its standard error up to the first line with `words`. Returns the rest of that line.
fn start_until(command: &mut Command, words: &str) -> (Running, String) {
    let mut run = Running(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().expect("a run"));
    let mut lines = BufReader::new(run.0.stderr.as_mut().expect("its errors")).lines().map_while(Result::ok);
    let rest = lines.find_map(|line| Some(line.split_once(words)?.1.to_owned())).expect(words);
    (run, rest)
}

#[test]
fn a_server_may_speak_only_the_newest_mcp() {
    let job = Job::new();
    exits(0, job.command("app app/shows-result app/same-result --out run -- node").arg(modern()));
    assert_eq!(job.statuses("run"), ["pass app/shows-result", "pass app/same-result"]);
    assert_eq!(job.report("run")["host"]["version"], "7");
}

#[test]
fn a_late_server_is_waited_for_and_its_header_stays_secret() {
    let (job, port) = (Job::new(), free_port().expect("a port"));
    let app = format!("app app/paints app/text-fallback --url http://127.0.0.1:{port}/mcp --out");
    let mut with_key = job.command(&format!("{app} run --header"));
    let (mut run, _) = start_until(with_key.arg(format!("X-Key: {KEY}")), "Waiting up to 30s");
    let server = job.program("node").args([modern(), port.to_string()]).env("KEY", KEY).spawn();
    let _server = Running(server.expect("a server"));

    assert!(run.0.wait().expect("an end").success(), "{}", job.read("run/summary.md"));
    assert_eq!(verdict(&job, "app/text-fallback", "greet")["observed"], r#"it says "hello [hidden]""#);
    for file in ["report.json", "report.html", "journal.jsonl", "summary.md", "junit.xml"] {
        assert!(!job.read(&format!("run/{file}")).contains(KEY), "{file}");
    }
    assert_has(&job.exits(2, &format!("{app} other")), "give a valid token with --header");
}

#[rstest]
#[case("Bearer s3cret", "with the colon")]
#[case("X-Key: s3cret\nX-Other: 1", "has a line break")]
#[case("X-Key: ", "has no value")]
fn a_bad_header_is_not_quoted(#[case] header: &str, #[case] said: &str) {
    let printed = exits(2, Job::new().command("app --url http://127.0.0.1:9/mcp --header").arg(header));
    assert!(printed.contains(said) && !printed.contains("s3cret"), "{printed}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_user_signs_in_once_for_all_clients() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.expect("a port");
    let url = format!("http://{}/mcp", listener.local_addr().expect("an address"));
    let demo = Demo::new(Server::Demo, |_| {});
    demo.serve_http_with(listener, Access { oauth: true, ..Access::default() });
    let (job, app) = (Job::new(), format!("app app/text-fallback --url {url} --tool show_counter --out run"));
    assert_has(&job.exits(2, &app), "sign in with --oauth");

    let (mut run, address) = start_until(&mut job.command(&format!("{app} --oauth")), "To sign in, open ");
    let page = http_client().get(address).send().await.expect("the way back").text().await.expect("a page");
    assert_has(&page, "You can close this page");
    assert!(run.0.wait().expect("an end").success(), "{}", job.read("run/summary.md"));
    assert_eq!(job.statuses("run"), ["pass app/text-fallback"]);
}

fn with_cdn(job: &Job, origin: &str, option: &str) -> Command {
    let mut command = job.command(&format!("app app/shows-result --env CDN {option} --out run -- node"));
    command.arg(modern()).env("CDN", origin);
    command
}

#[test]
fn an_origin_is_answered_from_a_folder() {
    let (job, origin) = (Job::new(), "https://cdn.invalid");
    assert_has(&exits(1, &mut with_cdn(&job, origin, "")), "--serve or --allow opens an origin");
    job.write("vendor/draw.js", LIBRARY);
    exits(0, &mut with_cdn(&job, origin, &format!("--serve {origin}=vendor")));
    assert_has(&job.read("run/journal.jsonl"), "hello from the library");
}

/// The test's own server stands in for the user's proxy, so that nothing leaves loopback.
#[tokio::test(flavor = "multi_thread")]
async fn only_an_allowed_origin_is_let_through() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.expect("a port");
    let proxy = format!("http://{}", listener.local_addr().expect("an address"));
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(async || LIBRARY)).await });
    let (job, allow) = (Job::new(), "--allow http://cdn.invalid");

    exits(0, with_cdn(&job, "http://cdn.invalid", allow).env("HTTP_PROXY", &proxy));
    assert_eq!(job.report("run")["run"]["notes"][0], "requests to [$CDN] were let through to the network");
    let printed = exits(1, with_cdn(&job, "http://cdn.invalid:81", allow).env("HTTP_PROXY", &proxy));
    assert_has(&printed, "guard refused [$CDN]");
}
