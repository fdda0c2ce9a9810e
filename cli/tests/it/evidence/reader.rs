//! A person who reads the HTML pages in a real browser.

use hostproof_evidence::journal::Kind;
use hostproof_harness::browser::{Browser, Engine, Frame};
use hostproof_harness::profile::{Names, Step};
use hostproof_harness::steps::Player;
use serde_json::{Map, Value, json};

use super::Job;
use crate::playground::{PATIENCE, Playground};

pub struct Reader {
    pub job: Job,
    browser: Browser,
    playground: Playground,
}

impl Reader {
    pub async fn of(job: Job) -> Self {
        let playground = Playground::start().await;
        Self { job, browser: playground.browser(Engine::Chromium).await, playground }
    }

    pub async fn use_screen(&self, width: u32, scheme: &str) {
        let size = json!({ "width": width, "height": 640, "deviceScaleFactor": 1, "mobile": false });
        self.browser.devtools("Emulation.setDeviceMetricsOverride", size).await.expect("a size");
        let media = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        self.browser.devtools("Emulation.setEmulatedMedia", media).await.expect("a colour scheme");
    }

    /// Loads a file of the job afresh.
    pub async fn open(&self, name: &str) {
        self.visit(&format!("file://{}", self.job.path(name).display())).await;
    }

    pub async fn visit(&self, address: &str) {
        self.browser.goto("about:blank").await.expect("a blank page");
        self.browser.goto(address).await.expect("the page");
    }

    /// `expression` may use the functions of `looks.js`.
    pub async fn value(&self, expression: &str) -> Value {
        self.try_value(expression).await.expect(expression)
    }

    async fn try_value(&self, expression: &str) -> Option<Value> {
        let looks = hostproof_fixtures::script::inline(&[include_str!("looks.js")]);
        let script = format!("{looks} await settled(); return {expression};");
        self.browser.run(&Frame::top(), &script, Value::Null).await.ok()
    }

    /// For what follows a navigation or the loading of a picture.
    pub async fn sees(&self, expression: &str, expected: Value) {
        let started = std::time::Instant::now();
        loop {
            let seen = self.try_value(expression).await;
            if seen.as_ref() == Some(&expected) {
                return;
            }
            assert!(started.elapsed() < PATIENCE / 3, "{expression} is {seen:?}, and not {expected}");
        }
    }

    /// Presses each of `keys`, such as "Shift+Tab Enter".
    pub async fn press(&self, keys: &str) {
        let steps = keys.split(' ').map(|key| Step { press: Some(key.into()), ..Step::default() });
        let Playground { workspace, journal, .. } = &self.playground;
        let player =
            Player { browser: Some(&self.browser), workspace, journal, limit: PATIENCE, frame: Frame::top() };
        player.play("keys", &Vec::from_iter(steps), &Names::default(), &mut Map::new()).await.expect(keys);
    }

    /// Replaces the search with `text`, by keyboard.
    pub async fn search(&self, text: &str) {
        self.press("/ Control+a Backspace").await;
        self.browser.devtools("Input.insertText", json!({ "text": text })).await.expect("typing");
    }

    /// Presses `key` until the focus is on a match of `css`. Each stop on the way must be in plain sight.
    pub async fn go_to(&self, key: &str, css: &str) {
        for _ in 0..200 {
            self.press(key).await;
            let stop = self.value(&format!("[document.activeElement.matches({css:?}), focusFault()]")).await;
            assert_eq!(stop[1], Value::Null, "on the way to {css}");
            if stop[0] == true {
                return;
            }
        }
        panic!("{key} does not lead to {css}");
    }

    pub async fn click(&self, css: &str) {
        self.browser.click(&Frame::top(), css).await.expect(css);
    }

    /// Also asserts that no page threw or complained.
    pub async fn leave(self) {
        let complaints = self.playground.journal.after(0, |entry| entry.kind == Kind::Console);
        assert!(complaints.is_empty(), "{complaints:?}");
        self.browser.quit().await;
    }
}
