//! The demo server, used alone, in both generations of MCP.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::Job;

fn handshake() -> Vec<Value> {
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    vec![
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
    ]
}

fn per_request() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

#[rstest]
#[case::with_a_handshake(handshake(), json!({}), Value::Null)]
#[case::without_one(Vec::new(), per_request(), json!("complete"))]
fn counts_and_serves_its_view_over_stdio(
    #[case] opening: Vec<Value>,
    #[case] meta: Value,
    #[case] result_type: Value,
) -> anyhow::Result<()> {
    let job = Job::new();
    let mut server = job.command("mcp-server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = server.stdin.take().expect("piped");
    let mut replies = BufReader::new(server.stdout.take().expect("piped")).lines();
    for message in opening {
        writeln!(input, "{message}")?;
        if message.get("id").is_some() {
            replies.next();
        }
    }
    let mut id = 0;
    let mut ask = |method: &str, mut params: Value| -> anyhow::Result<Value> {
        id += 1;
        params["_meta"] = meta.clone();
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))?;
        Ok(serde_json::from_str::<Value>(&replies.next().expect("a reply")?)?["result"].take())
    };

    let uri = ask("tools/list", json!({}))?["tools"][0]["_meta"]["ui"]["resourceUri"].take();
    assert_eq!(uri, "ui://hostproof/counter");
    assert_eq!(
        ask("resources/read", json!({"uri": uri}))?["contents"][0]["mimeType"],
        "text/html;profile=mcp-app"
    );
    for count in [1, 2] {
        let result = ask("tools/call", json!({"name": "counter_add"}))?;
        assert_eq!(
            (&result["structuredContent"]["count"], &result["resultType"]),
            (&json!(count), &result_type)
        );
    }
    drop(input);
    assert!(server.wait()?.success());
    Ok(())
}
