//! The ways in which a client reaches a guided run's server.

use hostproof_harness::rig;
use rstest::rstest;
use serde_json::{Value, json};

use super::Running;
use crate::support::{Job, assert_has};

fn initialize() -> Value {
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
}

#[tokio::test(flavor = "multi_thread")]
async fn a_public_address_answers_only_on_its_secret_path_and_within_its_limits() {
    let (job, port) = (Job::new(), rig::free_port().unwrap());
    let mut guided = Running::start(
        &job,
        &format!("guided --name far --out run --port {port} --public-url https://tunnel.test/base/"),
    );
    let path = guided.after("MCP URL https://tunnel.test");
    let client = rig::http_client();
    let post = async |path: &str, body: String| {
        let request =
            client.post(format!("http://127.0.0.1:{port}{path}")).body(body).header("host", "tunnel.test");
        let request = request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        request.send().await.unwrap()
    };
    assert_eq!(post(&path, initialize().to_string()).await.status(), 200);
    for wrong in ["/mcp", "/base/mcp", "/", &path.replacen("hp", "hq", 1)] {
        let answer = post(wrong, initialize().to_string()).await;
        assert_eq!((answer.status().as_u16(), answer.text().await.unwrap()), (404, String::new()));
    }
    assert_eq!(post(&path, " ".repeat((1 << 20) + 1)).await.status(), 413);
    let flood = futures::future::join_all((0..20).map(async |_| {
        for _ in 0..500 {
            if post(&path, String::new()).await.status() == 429 {
                return true;
            }
        }
        false
    }));
    assert!(flood.await.contains(&true));

    guided.enter("q");
    assert_eq!(guided.end(), Some(1));
    let secret = path.split('/').nth(2).unwrap();
    assert!(
        secret.len() > 32
            && !job.read("run/report.json").contains(secret)
            && !job.read("run/journal.jsonl").contains(secret)
    );
}

#[test]
fn over_stdio_only_mcp_is_printed_and_the_folder_is_written_when_the_client_goes() {
    let job = Job::new();
    let mut guided = Running::start(&job, "guided --name near --stdio --out run");
    guided.enter(&initialize().to_string());
    guided.enter(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
    guided.enter(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string());
    let mut replies =
        guided.lines.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let first = &replies.nth(1).unwrap()["result"]["tools"][0];
    assert_eq!(
        (&first["name"], &first["inputSchema"]["properties"]),
        (&json!("hostproof_start"), &json!({}))
    );
    guided.child.stdin.take();
    assert_eq!(guided.lines.by_ref().count(), 0);
    assert_eq!(guided.end(), Some(3));
    assert_eq!(job.report("run")["run"]["broken"], "the client closed the connection");
}

#[rstest]
#[case::name("--name ../up", "letters, digits")]
#[case::tunnel_without_port("--name x --public-url https://tunnel.test", "--port")]
#[case::no_address("--name x --port 1 --public-url tunnel.test", "such as https://")]
#[case::glob("--name x csp/nothing", "matches no check")]
fn bad_input_is_refused_before_anything_is_written(#[case] arguments: &str, #[case] cause: &str) {
    let job = Job::new();
    assert_has(&job.exits(2, &format!("guided --out run {arguments}")), cause);
    assert!(!job.path("run").exists());
}
