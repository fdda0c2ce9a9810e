//! What the HTML pages show, and that their state is true, in a real browser.

use serde_json::json;

use super::HOSTILE;
use super::reader::Reader;
use super::site::{LONG_NAME, site};

const PASSES: &str = "a/passes[é tool]";
const FOCUSED_CHECK: &str =
    "[document.activeElement.parentElement.id, document.activeElement.parentElement.open]";

#[tokio::test(flavor = "multi_thread")]
async fn the_pages_show_the_evidence_as_text() {
    let reader = Reader::of(site()).await;
    reader.open("alone.html").await;
    assert_eq!(reader.value("all('.check[open]').map((check) => check.id)").await, json!(["b/fails"]));
    assert_eq!(reader.value("texts('#unexpected .tag')").await, json!(["causes 1 more", "security"]));
    assert_eq!(
        reader.value("texts('.followers .why')").await,
        json!(["1 more verdict follows from b/fails"])
    );
    assert_eq!(reader.value("shownChecks().includes('b/follows')").await, false);
    shows_the_failure(&reader, "#unexpected").await;
    assert_eq!(reader.value("document.title").await, "Red: my-host 1 · hostproof");

    reader.open("diff.html").await;
    assert_eq!(reader.value("texts('.group h2')").await, json!(["Regressions", "Only in the new run"]));
    shows_the_failure(&reader, "[data-run=new]").await;
    let old = "[texts('[data-run=old] .observed')[0], texts('[data-run=old] .evidence .number')]";
    assert_eq!(reader.value(old).await, json!(["saw pass", ["20 evidence"]]));
    reader.sees("all('[data-run=old] figure img')[0].naturalWidth > 0", json!(true)).await;
    let beside = "all('.side').slice(0, 2).map((side) => side.querySelector('.diagram').offsetTop)";
    let tops = reader.value(beside).await;
    assert_eq!(tops[0], tops[1]);

    reader.open("matrix/matrix.html").await;
    assert_eq!(reader.value("texts('[id=\"b/follows\"] td > small')").await, json!(["because of b/fails"]));
    assert_eq!(reader.value("[all('img').length, all('td a.status').length]").await, json!([0, 161]));
    reader.click("[name=differing]").await;
    assert_eq!(reader.value("shownChecks()").await, json!([PASSES, "b/fails", "b/follows", LONG_NAME]));
    reader.click("td a.status").await;
    reader.sees(FOCUSED_CHECK, json!([PASSES, true])).await;
    reader.value("history.back()").await;
    reader.sees("[all('[name=differing]')[0].checked, shownChecks().length]", json!([true, 4])).await;
    reader.leave().await;
}

async fn shows_the_failure(reader: &Reader, within: &str) {
    let texts = async |selector: &str| reader.value(&format!("texts('{within} {selector}')")).await;
    assert_eq!(texts(".evidence .number").await, json!(["10 evidence", "30 evidence"]));
    assert_eq!(texts(".gap").await, json!(["12 more in journal.jsonl"]));
    let lanes = ["hostproof", "model", "server", "host", "view", "browser itself", "network"];
    assert_eq!(texts(".lanes span").await, json!(lanes));
    for part in [".errors pre", ".filmstrip figcaption", ".observed"] {
        let text = texts(part).await;
        assert!(text[0].as_str().is_some_and(|text| text.contains("<img src=x onerror")), "{part}: {text}");
    }
    reader.click(&format!("{within} .evidence > summary")).await;
    // The browser sends `toggle`, which fills the row, a moment after the click.
    reader.sees(&format!("all('{within} .payload').length"), json!(1)).await;
    let payload = texts(".payload pre").await;
    assert!(payload[0].as_str().is_some_and(|text| text.contains(&json!(HOSTILE).to_string())), "{payload}");
    let pictures = format!("all('{within} figure img').map((image) => image.naturalWidth > 0)");
    reader.sees(&pictures, json!([true, true, true])).await;
    assert_eq!(reader.value("all('img[src=x]').length").await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_state_of_the_report_is_true() {
    let reader = Reader::of(site()).await;
    reader.use_screen(1280, "light").await;
    reader.open("alone.html").await;
    a_search_finds_and_shows_its_matches(&reader).await;
    links_and_back_agree_with_the_filters(&reader).await;

    let background = "getComputedStyle(document.body).backgroundColor";
    assert_eq!(reader.value(background).await, "rgb(246, 247, 249)");
    reader.click("#theme").await;
    reader.open("alone.html#a/passes[é tool]").await;
    assert_eq!(reader.value(background).await, "rgb(14, 17, 22)");

    let note = "This picture is not inside the page. It is screenshots/large.png in the run's folder. Open the \
                report from that folder to see it.";
    reader.sees("texts('.missing')", json!([note])).await;
    reader.open("the run/report.html#a/passes[é tool]").await;
    reader.sees("[all('.pass figure img')[0].naturalWidth > 0, texts('.missing')]", json!([true, []])).await;
    reader.leave().await;
}

async fn a_search_finds_and_shows_its_matches(reader: &Reader) {
    for (text, shown) in [
        ("SAW  skip", json!(["a/skipped"])),
        ("fail", json!(["b/fails", "b/follows", LONG_NAME])),
        ("security", json!(["b/fails", LONG_NAME])),
        ("usual", json!([])),
    ] {
        reader.search(text).await;
        assert_eq!(reader.value("shownChecks()").await, shown, "{text}");
    }
    assert_eq!(reader.value("inSight(all('#no-match')[0])").await, true);
    reader.search("").await;
    reader.value("scrollTo(0, 1e6)").await;
    reader.search("saw").await;
    assert_eq!(reader.value("inSight(visible('.check > summary')[0])").await, true);
    reader.search("").await;
}

async fn links_and_back_agree_with_the_filters(reader: &Reader) {
    let state = "[document.forms.filters.status.value, shownChecks().length]";
    for _ in 0..2 {
        reader.press("/ Tab Home ArrowDown").await;
        assert_eq!(reader.value(state).await, json!(["unexpected", 2]));
        reader.click(".map .pass").await;
        reader.sees(FOCUSED_CHECK, json!([PASSES, true])).await;
        assert_eq!(reader.value(state).await, json!(["", 17]));
        assert_eq!(reader.value("inSight(document.activeElement)").await, true);
    }
    reader.value("history.back()").await;
    reader.sees(state, json!(["unexpected", 2])).await;
    reader.value("setTimeout(() => location.assign('diff.html'))").await;
    reader.sees("all('.runs').length", json!(1)).await;
    reader.value("setTimeout(() => history.back())").await;
    reader.sees(state, json!(["unexpected", 2])).await;

    reader.open("alone.html#b/follows").await;
    reader.sees(FOCUSED_CHECK, json!(["b/follows", true])).await;
    assert_eq!(reader.value("inSight(document.activeElement)").await, true);
}
