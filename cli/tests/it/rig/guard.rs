//! The guard answers canaries and stubs, refuses the rest, and journals requests.

use std::collections::BTreeSet;

use hostproof_evidence::journal::{Journal, Kind};
use hostproof_harness::profile::Stub;
use hostproof_harness::rig::{Guard, Process, http_client};
use reqwest::{Certificate, Client, Proxy};
use rstest::rstest;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::{PATIENCE, launch, workspace};

async fn start() -> (Guard, Journal) {
    let journal = Journal::new(|_| {});
    (Guard::start(&journal).await.unwrap(), journal)
}

/// A client that goes through the guard and trusts only its authority.
fn client(guard: &Guard) -> Client {
    // Installs the TLS provider.
    http_client();
    let proxy = Proxy::all(format!("http://{}", guard.address())).unwrap();
    let authority = Certificate::from_pem(guard.ca_pem().as_bytes()).unwrap();
    Client::builder().proxy(proxy).tls_certs_only([authority]).build().unwrap()
}

fn urls(journal: &Journal, kind: Kind) -> Vec<String> {
    let entries = journal.after(0, |entry| entry.kind == kind);
    entries.iter().map(|entry| entry.data["url"].as_str().unwrap().into()).collect()
}

/// Sends `request` and returns the status line of the answer.
async fn exchange(stream: &mut TcpStream, request: &str) -> String {
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap().into());
    }
    head.lines().next().unwrap().into()
}

#[rstest]
#[tokio::test]
async fn each_request_to_a_canary_is_journalled(
    #[values("https://a.b.test/x?n=1", "https://a.test:8443/", "http://a.test/x")] url: &str,
) {
    let (guard, journal) = start().await;
    let client = client(&guard);
    for count in 1..=2 {
        let answer = client.get(url).header("origin", "null").send().await.unwrap();
        assert_eq!(urls(&journal, Kind::Canary), vec![url; count]);
        assert_eq!(answer.headers()["access-control-allow-origin"], "null");
        assert_eq!(answer.headers()["cache-control"], "no-store");
        assert_eq!(answer.text().await.unwrap(), "canary");
    }
    let data = &journal.after(0, |_| true)[0].data;
    assert_eq!([&data["method"], &data["headers"]["origin"]], ["GET", "null"]);
}

#[tokio::test]
async fn a_tunnel_counts_only_once_a_request_comes_through_it() {
    let (guard, journal) = start().await;
    let mut stream = TcpStream::connect(guard.address()).await.unwrap();
    assert_eq!(exchange(&mut stream, "CONNECT a.test:80 HTTP/1.1\r\n\r\n").await, "HTTP/1.1 200 OK");
    assert_eq!(journal.mark(), 0);

    let upgrade = "GET /s HTTP/1.1\r\nHost: a.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
                   Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
    assert_eq!(exchange(&mut stream, upgrade).await, "HTTP/1.1 101 Switching Protocols");
    assert_eq!(urls(&journal, Kind::Canary), ["ws://a.test/s"]);

    drop(guard);
    let closed = tokio::time::timeout(PATIENCE, stream.read_to_end(&mut Vec::new())).await;
    assert!(closed.is_ok(), "dropping the guard closes its connections");
}

#[tokio::test]
async fn other_names_are_refused_and_retries_are_journalled_once() {
    let (guard, journal) = start().await;
    let client = client(&guard);
    for attempt in 0..3 {
        client.get("https://refused.invalid/secure").send().await.unwrap_err();
        let plain = client.get(format!("http://a.test.invalid/?try={attempt}")).send().await.unwrap();
        assert_eq!(plain.status(), 403);
    }
    assert_eq!(urls(&journal, Kind::Refused), ["https://refused.invalid/", "http://a.test.invalid/?try=0"]);
    assert!(urls(&journal, Kind::Canary).is_empty());
}

#[tokio::test]
async fn even_a_reachable_server_is_not_forwarded_to() {
    let (guard, _) = start().await;
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = server.local_addr().unwrap();
    for request in [format!("GET http://{address}/"), format!("CONNECT {address}")] {
        let mut stream = TcpStream::connect(guard.address()).await.unwrap();
        assert_eq!(
            exchange(&mut stream, &format!("{request} HTTP/1.1\r\n\r\n")).await,
            "HTTP/1.1 403 Forbidden"
        );
    }
    assert!(server.into_std().unwrap().accept().is_err());
}

#[tokio::test]
async fn a_stub_answers_for_its_prefix_only() {
    let (guard, journal) = start().await;
    let client = client(&guard);
    let stub = |url: &str, header: &str| Stub {
        url: url.into(),
        status: Some(201),
        headers: [(header.into(), "yes".into())].into(),
        body: "{}".into(),
        ..Stub::default()
    };
    guard.set_stubs(vec![
        stub("https://up.invalid/v1", "x-stub"),
        stub("https://up.invalid/bad", "no spaces"),
    ]);
    let get = async |path| client.get(format!("https://up.invalid{path}")).send().await.unwrap();

    let answer = get("/v1/latest").await;
    assert_eq!(answer.status(), 201);
    assert_eq!(answer.headers()["x-stub"], "yes");
    assert_eq!(answer.text().await.unwrap(), "{}");
    assert_eq!(journal.after(0, |_| true)[0].summary, "stubbed GET https://up.invalid/v1/latest");
    assert_eq!(get("/v2").await.status(), 403);
    assert_eq!(get("/bad").await.status(), 500);
    guard.set_stubs(Vec::new());
    assert_eq!(get("/v1/latest").await.status(), 403);
}

#[tokio::test]
async fn the_loopback_canary_needs_no_proxy_and_survives_nonsense() {
    let (guard, journal) = start().await;
    let mut stream = TcpStream::connect(guard.address()).await.unwrap();
    assert_eq!(exchange(&mut stream, "\0 not HTTP\r\n\r\n").await, "HTTP/1.1 400 Bad Request");

    let url = guard.loopback_url("/schema.json");
    assert_eq!(http_client().get(&url).send().await.unwrap().status(), 200);
    assert_eq!(urls(&journal, Kind::Canary), [url]);
}

#[tokio::test]
async fn a_browser_really_loads_every_kind_of_canary() {
    let (guard, journal) = start().await;
    guard.serve_page("https://page.test/", include_str!("canaries.html").into());
    let proxy = format!("--proxy-server={}", guard.address());
    let mut chromium =
        launch(&["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    chromium
        .command
        .extend([&proxy, "--ignore-certificate-errors", "--remote-debugging-port=0"].map(String::from));
    chromium.command.extend(nix::unistd::geteuid().is_root().then(|| "--no-sandbox".into()));
    chromium.command.push("https://page.test/?any=query".into());
    let browser = Process::spawn(&workspace(), chromium).unwrap();

    let report = journal.wait(0, PATIENCE, |entry| entry.summary.contains("report.test")).await;
    let report = report.unwrap_or_else(|| panic!("the page did not report:\n{}", browser.tail()));
    assert_eq!(report.data["url"], "https://report.test/?failed=refused&language=en-US");
    let reached: BTreeSet<_> = urls(&journal, Kind::Canary).into_iter().collect();
    assert!(
        reached.contains("wss://socket.test/a") && reached.contains("https://frame.test/a.html"),
        "{reached:?}"
    );
}
