//! Each page on a phone's screen and on a desktop's, in light and in dark, and by keyboard alone.

use rstest::rstest;
use serde_json::json;

use super::reader::Reader;
use super::site::site;

const PAGES: [&str; 4] = ["alone.html", "diff.html", "matrix/matrix.html", "matrix/hosts/my-host/index.html"];

#[rstest]
#[tokio::test(flavor = "multi_thread")]
async fn each_page_can_be_read_and_worked_by_keyboard(#[values(360, 1280)] width: u32) {
    let reader = Reader::of(site()).await;
    for (scheme, background) in [("dark", "rgb(14, 17, 22)"), ("light", "rgb(246, 247, 249)")] {
        reader.use_screen(width, scheme).await;
        for page in PAGES {
            reader.open(page).await;
            assert_eq!(reader.value("getComputedStyle(document.body).backgroundColor").await, background);
            assert_eq!(reader.value("await readingFaults()").await, json!([]), "{page} in {scheme}");
        }
    }
    for page in ["alone.html", "diff.html"] {
        reader.open(page).await;
        enlarges_a_picture_and_opens_a_message(&reader).await;
        reader.value("scrollTo(0, 1e6)").await;
        // Going backwards, each stop comes in from under the sticky bar.
        reader.go_to("Shift+Tab", ".check > summary").await;
        reader.press("Enter").await;
        assert_eq!(reader.value("document.activeElement.parentElement.open").await, false);
    }
    the_matrix_keeps_its_names_in_view(&reader).await;
    reader.leave().await;
}

async fn enlarges_a_picture_and_opens_a_message(reader: &Reader) {
    reader.go_to("Tab", "figure button").await;
    reader.press("Enter").await;
    assert_eq!(reader.value("all('dialog[open] img')[0].width >= 900").await, true);
    assert_eq!(reader.value("focusFault()").await, json!(null));
    reader.press("Escape").await;
    reader.go_to("Tab", ".evidence > summary").await;
    reader.press("Enter").await;
    reader.sees("[all('dialog[open]').length, visible('.payload').length]", json!([0, 1])).await;
}

async fn the_matrix_keeps_its_names_in_view(reader: &Reader) {
    reader.open("matrix/matrix.html").await;
    reader.value("[scrollTo(0, 1e6), all('.grid')[0].scrollTo(1e6, 1e6)]").await;
    let scrolled = "all('.grid').map((grid) => grid.scrollLeft > 0 && grid.scrollTop > 0)";
    assert_eq!(reader.value(scrolled).await, json!([true]));
    let names = "['.grid thead th', '.check .key'].map((names) => inSight(all(names).at(-1)))";
    assert_eq!(reader.value(names).await, json!([true, true]));

    reader.open("matrix/matrix.html#b/follows").await;
    assert_eq!(reader.value("inSight(all('.check:target .key')[0])").await, true);
    reader.value("all('.grid')[0].scrollTo(1e6, 1e6)").await;
    reader.go_to("Shift+Tab", "[id='b/fails'] a.status.fail").await;
    reader.press("Enter").await;
    reader
        .sees(
            "[document.title, document.activeElement.parentElement.id]",
            json!(["Red: my-host 1 · hostproof", "b/fails"]),
        )
        .await;
}
