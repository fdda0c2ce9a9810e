//! The browser by itself, on small pages. WebKit runs with `--ignored`.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use hostproof_evidence::journal::Kind;
use hostproof_harness::browser::{Browser, BrowserError, BrowserOptions, Engine, Frame};
use rstest::rstest;
use serde_json::{Value, json};

use crate::playground::{PATIENCE, Playground};

#[rstest]
#[case::chromium(Engine::Chromium)]
#[case::firefox(Engine::Firefox)]
#[ignore = "needs WebKitWebDriver and Xvfb"]
#[case::webkit(Engine::Webkit)]
#[tokio::test]
async fn drives_nested_frames_and_survives_the_page(#[case] engine: Engine) -> anyhow::Result<()> {
    let ground = Playground::start().await;
    let browser = ground.browser(engine).await;
    exercise(&ground, &browser).await?;

    browser.set_limit(Duration::from_secs(1));
    assert_eq!(browser.run(&Frame::top(), "for (;;);", Value::Null).await, Err(BrowserError::Stuck));
    browser.quit().await;
    Ok(())
}

async fn exercise(ground: &Playground, browser: &Browser) -> anyhow::Result<()> {
    if browser.has_bidi() {
        browser.preload("window.preloaded = true;").await?;
    }
    browser.goto(&format!("{}/host", ground.url)).await?;
    views(ground, browser).await?;
    dialogs(ground, browser).await?;
    windows(ground, browser).await?;
    if browser.has_bidi() {
        cuts(ground, browser).await?;
    }
    Ok(())
}

async fn views(ground: &Playground, browser: &Browser) -> anyhow::Result<()> {
    let top = Frame::top();
    for name in ["a", "b"] {
        browser.run(&top, "await openView(args, 'transform: scale(0.8)');", json!(name)).await?;
    }
    let frames = browser.frames().await?;
    assert_eq!(frames.iter().map(Frame::depth).collect::<Vec<_>>(), [1, 2, 1, 2]);
    let view = &frames[3];

    let awkward = json!({ "z": [1e300, 0.1, null], "a": "é\u{2028}\u{0}😀", "ELEMENT": "x", "element-6066-11e4-a52e-4f735466cecf": "y" });
    assert_eq!(browser.run(view, "return args;", awkward.clone()).await?.to_string(), awkward.to_string());
    assert_eq!(
        browser.run(view, "return [origin, '\\ud800'];", Value::Null).await?,
        json!(["null", "\u{fffd}"])
    );
    assert_eq!(
        browser.run_on_element(view, "return element.sandbox.value;", Value::Null).await?,
        "allow-scripts"
    );
    let thrown = browser.run(view, "throw new Error('no frame');", Value::Null).await;
    assert_eq!(thrown, Err(BrowserError::Script("Error: no frame".into())));

    let count = "const button = document.querySelector('button');
        while (button.textContent < args) await new Promise((resolve) => setTimeout(resolve, 10));
        return button.textContent;";
    browser.click(view, "#count").await?;
    assert_eq!(browser.run(view, count, json!(1)).await?, "1");
    browser.press_on(view, "#count").await?;
    assert_eq!(browser.run(view, count, json!(2)).await?, "2");
    assert!(browser.screenshot().await?.starts_with(b"\x89PNG"));

    let slow = "window.runs = (window.runs ?? 0) + 1; await new Promise((resolve) => setTimeout(resolve, 900)); return window.runs;";
    assert_eq!(browser.run(view, slow, Value::Null).await?, 1);

    let removed_under_it = browser.run(view, "leave(); await new Promise(() => {});", Value::Null).await;
    assert_eq!(removed_under_it, Err(BrowserError::FrameGone));
    assert_eq!(browser.run(view, "return 1;", Value::Null).await, Err(BrowserError::FrameGone));
    assert_eq!(browser.frames().await?, frames[..2]);

    if browser.has_bidi() {
        for text in
            ["hostproof:first #a preloaded=true", "hostproof:first #b preloaded=true", "hostproof:last #b"]
        {
            let logged = ground.journal.wait(0, PATIENCE, |entry| entry.data["text"] == text).await;
            assert!(logged.is_some(), "the console lacks {text}");
        }
    }
    Ok(())
}

async fn dialogs(ground: &Playground, browser: &Browser) -> anyhow::Result<()> {
    let top = Frame::top();
    let open = Err(BrowserError::Dialog("Sure?".into()));
    assert_eq!(browser.run(&top, "window.answer = confirm('Sure?');", Value::Null).await, open);
    assert_eq!(browser.run(&top, "return 1;", Value::Null).await, open);
    assert_eq!(browser.frames().await.map(|_| Value::Null), open);
    browser.answer_dialog(true).await?;
    assert_eq!(browser.run(&top, "return window.answer;", Value::Null).await?, true);

    browser
        .run(&top, "addEventListener('beforeunload', (event) => event.preventDefault());", Value::Null)
        .await?;
    browser.goto(&format!("{}/alert", ground.url)).await?;
    assert_eq!(browser.dialog().await?.as_deref(), Some("Hello"));
    browser.answer_dialog(true).await?;

    browser.goto(&format!("{}/host", ground.url)).await?;
    let reload = "sessionStorage.runs = Number(sessionStorage.runs ?? 0) + 1; location.reload(); await new Promise(() => {});";
    assert_eq!(browser.run(&top, reload, Value::Null).await, Err(BrowserError::FrameGone));
    browser.goto(&format!("{}/form", ground.url)).await?;
    assert_eq!(browser.run(&top, "return sessionStorage.runs;", Value::Null).await?, "1");

    browser.goto(&format!("{}/alert", ground.url)).await?;
    browser.clear().await?;
    assert_eq!(browser.run(&top, "return location.href;", Value::Null).await?, "about:blank");
    Ok(())
}

async fn windows(ground: &Playground, browser: &Browser) -> anyhow::Result<()> {
    let top = Frame::top();
    browser.goto(&format!("{}/host", ground.url)).await?;
    ground.guard.serve_page("https://control.test/", "<title>Control</title>".into());
    let title = "return document.title;";
    assert_eq!(browser.run_aside("https://control.test/", title, Value::Null).await?, "Control");
    assert_eq!(browser.run(&top, title, Value::Null).await?, "Small host");

    let mark = ground.journal.mark();
    browser.run(&top, "onclick = () => open('https://popup.test/page');", Value::Null).await?;
    browser.click(&top, "p").await?;
    let is_popup = |url: &Value| url == "https://popup.test/page";
    let request = ground
        .journal
        .wait(mark, PATIENCE, |entry| entry.kind == Kind::Canary && is_popup(&entry.data["url"]));
    assert!(request.await.is_some());
    assert_eq!(browser.close_other_windows().await?, ["https://popup.test/page"]);
    assert_eq!(browser.run(&top, title, Value::Null).await?, "Small host");
    Ok(())
}

async fn cuts(ground: &Playground, browser: &Browser) -> anyhow::Result<()> {
    let status = "return fetch(args).then((answer) => answer.status, () => 'failed');";
    let cut = browser.cut(&format!("{}/priv", ground.url)).await?;
    assert_eq!(browser.run(&Frame::top(), status, json!("/private?x")).await?, "failed");
    assert_eq!(browser.run(&Frame::top(), status, json!("/job")).await?, 200);
    browser.end_cuts().await?;
    assert_eq!(browser.run(&Frame::top(), status, json!("/private")).await?, 403);
    assert_eq!(cut.hits(), 1);
    Ok(())
}

#[tokio::test]
async fn says_what_to_do_about_a_missing_browser_or_a_wrong_driver() -> anyhow::Result<()> {
    let ground = Playground::start().await;
    let refusal = async |browser_path| {
        let options = BrowserOptions { browser_path: Some(browser_path), ..BrowserOptions::default() };
        let launched = Browser::launch(&options, ground.around()).await;
        format!("{:#}", launched.err().expect("no browser"))
    };
    let old = ground.workspace.tmp().join("chromium");
    assert!(refusal(old.clone()).await.contains("is not a program. Correct the path"));

    std::fs::write(&old, "#!/bin/sh\necho Chromium 99.0.4844.51\n")?;
    std::fs::set_permissions(&old, std::fs::Permissions::from_mode(0o755))?;
    let message = refusal(old).await;
    assert!(message.contains("but the browser is Chromium 99. Get chromedriver 99"), "{message}");
    Ok(())
}
