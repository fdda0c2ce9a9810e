//! The matrix as a site: from a server, from a folder that has moved, and for other programs.

use axum::Router;
use rstest::rstest;
use serde_json::{Value, json};
use tower_http::services::ServeDir;

use super::Job;
use super::reader::Reader;
use super::site::site;
use crate::support::assert_has;

/// Serves the folder below a path, as a project's pages are, and returns its address.
async fn serve(folder: std::path::PathBuf) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let address = format!("http://{}/project/", listener.local_addr().expect("an address"));
    let routes = Router::new().nest_service("/project", ServeDir::new(folder)).fallback(async || "");
    tokio::spawn(axum::serve(listener, routes).into_future());
    address
}

#[rstest]
#[tokio::test(flavor = "multi_thread")]
async fn a_finding_leads_to_its_evidence_and_a_bug_report_without_the_runs(
    #[values(true, false)] served: bool,
) {
    let job = site();
    std::fs::remove_dir_all(job.path("the run")).unwrap();
    std::fs::rename(job.path("matrix"), job.path("moved")).unwrap();
    let reader = Reader::of(job).await;
    if served {
        reader.visit(&serve(reader.job.path("moved")).await).await;
    } else {
        reader.open("moved/index.html").await;
    }

    reader.click("a[href='hosts/my-host/index.html']").await;
    reader.sees("all('h1')[0].textContent", json!("my-host 1 (the run)")).await;
    let folded =
        "all('.keys').filter((keys) => !keys.closest('details')).map((keys) => keys.textContent.trim())";
    assert_eq!(reader.value(folded).await, json!(["It also causes b/follows"]));

    reader.click("a[href='report.html#b/fails']").await;
    let picture = "all('[id=\"b/fails\"] figure img').at(0)?.naturalWidth > 0";
    reader.sees(picture, json!(true)).await;
    reader.click("[id='b/fails'] .bug-report > summary").await;
    reader.click("[id='b/fails'] .bug-report .copy").await;
    reader
        .sees("/Copied|Selected/.test(all('[id=\"b/fails\"] .bug-report .copy')[0].textContent)", json!(true))
        .await;
    let copied = reader.value("all('[id=\"b/fails\"] .bug-report pre')[0].textContent").await;
    for part in ["my-host 1 fails `b/fails`", "the usual fix"] {
        assert_has(copied.as_str().unwrap(), part);
    }
    reader.leave().await;
}

#[test]
fn the_export_and_the_badges_tell_a_guided_run_from_a_driven_one() {
    let job = Job::new();
    job.store("driven", (1, 1), &[("a/one", "pass"), ("a/two", "fail")], |_| {});
    job.store("guided", (1, 1), &[("a/one", "pass"), ("a/two", "skipped")], |report| {
        report["run"]["guided"] = json!(true);
    });
    job.exits(0, "matrix driven guided --out site");

    let export: Value = serde_json::from_str(&job.read("site/matrix.json")).unwrap();
    assert_eq!(export["format"], 1);
    let [driven, guided] = [0, 1].map(|index| &export["hosts"][index]);
    assert_eq!([&driven["guided"], &guided["guided"]], [false, true]);
    let status = |host: &Value| &export["checks"][1]["verdicts"][host["id"].as_str().unwrap()]["status"];
    assert_eq!([status(driven), status(guided)], ["fail", "skipped"]);
    let badge = |host: &Value| job.read(&format!("site/{}/badge.svg", host["folder"].as_str().unwrap()));
    assert_has(&badge(driven), "1 of 2 pass");
    assert_has(&badge(guided), "1 of 1 pass, 1 not judged, guided");
}
