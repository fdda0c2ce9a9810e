//! report.html and matrix.html in a real browser, each opened as a lone file.

use hostproof_harness::browser::{Browser, Engine, Frame};
use hostproof_harness::journal::Kind;
use serde_json::{Value, json};

use super::{HOSTILE, Job, repository};
use crate::playground::Playground;

/// Two pages, away from the folders that they were written in.
fn pages() -> Job {
    let job = Job::new();
    let checks = [("a/passes", "pass"), ("a/skipped", "skipped"), ("b/fails", "fail")];
    job.store("run", (1, 1), &checks, |report| {
        let failure = &mut report["checks"][2];
        failure["observed"] = json!(HOSTILE);
        failure["evidence"] = json!([10, 30]);
        failure["screenshot"] = json!("screenshots/b.png");
        report["checks"][0]["level"] = json!("should");
        report["checks"][0]["subject"] = json!("é tool");
    });
    let entry = |seq| {
        let (summary, data) = (HOSTILE, json!({ "text": HOSTILE }));
        json!({ "seq": seq, "at_ms": 0, "scenario": "s", "kind": "mcp", "from": "host", "to": "server", "summary": summary, "data": data })
    };
    job.write(
        "run/journal.jsonl",
        (1..=40).fold("{\"format\":1}\n".to_owned(), |lines, seq| format!("{lines}{}\n", entry(seq))),
    );
    job.write("run/screenshots/b.png", std::fs::read(repository("docs/report.png")).expect("a picture"));
    job.store("other", (1, 1), &[("a/skipped", "skipped"), ("b/fails", "pass")], |_| {});
    job.exits(1, "merge run --out merged");
    job.exits(0, "matrix run other --out matrix");
    job.write("report.html", job.read("merged/report.html"));
    job.write("matrix.html", job.read("matrix/matrix.html"));
    job
}

struct Page(Browser);

impl Page {
    async fn value(&self, expression: &str) -> Value {
        // Events that an action queued have run by the second frame.
        let settle = "for (const _ of [1, 2]) await new Promise(requestAnimationFrame);";
        let all = "const all = (selector) => [...document.querySelectorAll(selector)];";
        let script = format!("{settle} {all} return {expression};");
        self.0.run(&Frame::top(), &script, Value::Null).await.expect("a value")
    }

    async fn visible_checks(&self) -> Value {
        self.value("all('.check').filter((check) => check.checkVisibility()).map((check) => check.id)").await
    }

    async fn choose(&self, field: &str, value: &str) {
        let set = "const field = document.forms.filters[args.field]; field.value = args.value;";
        let script = format!("{set} field.dispatchEvent(new Event('input', {{ bubbles: true }}));");
        self.0
            .run(&Frame::top(), &script, json!({ "field": field, "value": value }))
            .await
            .expect("a choice");
    }

    async fn press_enter_on(&self, css: &str) {
        self.0.press_on(&Frame::top(), css).await.expect("a key press");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_pages_work_alone_offline_and_by_keyboard() {
    let (job, playground) = (pages(), Playground::start().await);
    let page = Page(playground.browser(Engine::Chromium).await);
    let address = |name: &str| format!("file://{}", job.path(name).display());

    page.0.goto(&address("report.html")).await.expect("the report");
    assert_eq!(page.visible_checks().await, json!(["b/fails", "a/passes[é tool]", "a/skipped"]));
    assert_eq!(page.value("all('.check[open]').map((check) => check.id)").await, json!(["b/fails"]));
    shows_the_evidence(&page).await;
    filters_and_follows_links(&page).await;

    let background = "getComputedStyle(document.body).backgroundColor";
    assert_eq!(page.value(background).await, "rgb(246, 247, 249)");
    page.press_enter_on("#theme").await;
    assert_eq!(page.value(background).await, "rgb(14, 17, 22)");
    assert_eq!(
        page.value("[document.title, all('img[src=x]').length]").await,
        json!(["Red: my-host 1 · hostproof", 0])
    );

    page.0.goto(&address("matrix.html")).await.expect("the matrix");
    assert_eq!(page.visible_checks().await, json!(["a/passes[é tool]", "a/skipped", "b/fails"]));
    page.0.click(&Frame::top(), "[name=differing]").await.expect("a click");
    assert_eq!(page.visible_checks().await, json!(["a/passes[é tool]", "b/fails"]));

    page.0.goto(&address("report.html#a/skipped")).await.expect("a link from outside");
    assert_eq!(page.value("document.getElementById('a/skipped').open").await, true);
    let complaints = playground.journal.after(0, |entry| entry.kind == Kind::Console);
    assert!(complaints.is_empty(), "{complaints:?}");
    page.0.quit().await;
}

async fn shows_the_evidence(page: &Page) {
    let texts = |selector| format!("all('{selector}').map((part) => part.textContent)");
    assert_eq!(page.value(&texts(".evidence .number")).await, json!(["10 evidence", "30 evidence"]));
    assert_eq!(page.value(&texts(".gap")).await, json!(["12 more in journal.jsonl"]));
    page.press_enter_on(".evidence > summary").await;
    let payload = page.value("all('.payload pre')[0].innerText").await;
    assert!(payload.as_str().is_some_and(|text| text.contains(&json!(HOSTILE).to_string())), "{payload}");

    assert_eq!(page.value("all('figure img')[0].naturalWidth > 0").await, true);
    page.press_enter_on("figure button").await;
    assert_eq!(page.value("all('dialog[open]').length").await, 1);
    page.press_enter_on("dialog button").await;
    assert_eq!(page.value("all('dialog[open]').length").await, 0);
}

async fn filters_and_follows_links(page: &Page) {
    for (field, value, shown) in [
        ("text", "SAW  skip", "a/skipped"),
        ("status", "unexpected", "b/fails"),
        ("level", "should", "a/passes[é tool]"),
    ] {
        page.choose(field, value).await;
        assert_eq!(page.visible_checks().await, json!([shown]));
        page.choose(field, "").await;
    }
    page.choose("status", "fail").await;
    page.0.click(&Frame::top(), ".map .pass").await.expect("a click");
    let focused = "[document.activeElement.parentElement.id, document.activeElement.parentElement.open]";
    assert_eq!(page.value(focused).await, json!(["a/passes[é tool]", true]));
}
