//! The step language, on a small page and a small API. WebKit runs with `--ignored`.

use hostproof_evidence::journal::Kind;
use hostproof_harness::browser::{Browser, Engine, Frame};
use hostproof_harness::profile::{Names, Step};
use hostproof_harness::steps::{Player, StepError, StepErrorKind};
use rstest::rstest;
use serde_json::{Map, Value, json};

use crate::playground::{PATIENCE, Playground};

fn player<'a>(ground: &'a Playground, browser: Option<&'a Browser>) -> Player<'a> {
    Player {
        browser,
        workspace: &ground.workspace,
        journal: &ground.journal,
        limit: PATIENCE,
        frame: Frame::top(),
    }
}

async fn play(ground: &Playground, browser: Option<&Browser>, steps: Value) -> Result<String, StepError> {
    let steps: Vec<Step> = serde_json::from_value(steps).expect("valid steps");
    let names = Names::default().with("url", &ground.url);
    player(ground, browser).play("send", &steps, &names, &mut Map::new()).await
}

#[rstest]
#[case::chromium(Engine::Chromium)]
#[case::firefox(Engine::Firefox)]
#[ignore = "needs WebKitWebDriver and Xvfb"]
#[case::webkit(Engine::Webkit)]
#[tokio::test]
async fn works_a_page(#[case] engine: Engine) -> anyhow::Result<()> {
    let ground = Playground::start().await;
    let browser = ground.browser(engine).await;
    let play = |steps| play(&ground, Some(&browser), steps);
    let player = player(&ground, Some(&browser));

    play(json!([
        { "goto": "{{ url }}/redirect" },
        { "click": "text=Send" },
        { "click": "role=button[name='send LATER']" },
        { "click": "xpath=//button[.='Arm']" },
        { "click": "#late" },
        { "wait_gone": "#cover" },
        { "click": "#shy" },
        { "click": "[role=switch]" },
        { "click": ".card #widget a" },
        { "click": "role=button[name=Ask]" },
        { "dialog": "dismiss" },
        { "fill": "role=textbox[name=Name]", "text": "Zoë" },
        { "press": "Enter" },
        { "fill": "select", "text": "Bee" },
        { "click": "#nothing", "timeout": 0, "optional": true },
        { "expect": "#log", "text": "b;" },
    ]))
    .await?;
    assert_eq!(
        player.text_of("#log").await?.as_deref(),
        Some("send;later;late;shy;switch;deep;false;Zoë;b;")
    );
    assert_eq!(player.text_of("text=it now").await?.as_deref(), Some("Send it now"));
    assert_eq!(player.text_of("#cover").await?, None);

    let mut fields = vec![
        ("#controlled", "#state", "<one two>"),
        ("#rich", "#rich", "one two"),
        ("#editor", "pre", "one two"),
    ];
    fields.extend((engine == Engine::Chromium).then_some(("#canvas", "#canvas", "one two")));
    for (field, shown_in, shown) in fields {
        play(json!([{ "fill": field, "text": "one\ntwo" }, { "expect": shown_in, "text": shown }])).await?;
        assert_eq!(player.text_of(shown_in).await?.as_deref(), Some(shown));
    }
    play(json!([{ "fill": "#controlled", "text": "" }, { "expect": "#state", "text": "<>" }])).await?;

    for (step, kind, says) in [
        (
            json!({ "click": "text=Deap link", "timeout": 0 }),
            StepErrorKind::NotFound,
            "are:\n  [data-testid=\"deep-link\"]",
        ),
        (
            json!({ "expect": "#rich", "text": "three", "timeout": 0 }),
            StepErrorKind::Unmet,
            "it says \"one two\"",
        ),
        (json!({ "wait": "a[", "timeout": 0 }), StepErrorKind::Broken, "selector"),
        (json!({ "script": "throw new Error('no card')" }), StepErrorKind::Unmet, "Error: no card"),
        (json!({ "script": "return (" }), StepErrorKind::Broken, "script"),
        (json!({ "dialog": "accept", "timeout": 0 }), StepErrorKind::NotFound, "no native dialog"),
        (
            json!({ "script": "await new Promise(() => {})", "timeout": 0.1 }),
            StepErrorKind::Broken,
            "did not finish",
        ),
        (
            json!({ "goto": format!("http://127.0.0.1:{}", hostproof_harness::rig::free_port()?) }),
            StepErrorKind::Broken,
            "cannot open",
        ),
    ] {
        let error = play(json!([step])).await.unwrap_err();
        assert!(error.kind == kind && error.message.contains(says), "{error:?}");
    }

    play(json!([{ "goto": "{{ url }}/form" }])).await?;
    let arm = Step { click: Some("#arm".into()), ..Step::default() };
    assert!(player.is_ready(&arm, &Names::default()).await?);
    let covered =
        play(json!([{ "script": "cover.hidden = false" }, { "click": "#arm", "timeout": 0 }])).await;
    assert_eq!(
        covered.unwrap_err().message,
        "step 2 of send, click #arm: after 0 s, it is covered by #cover"
    );
    assert!(!player.is_ready(&arm, &Names::default()).await?);

    play(json!([{ "goto": "{{ url }}/host" }, { "script": "await openView('a')" }])).await?;
    let in_view = Player { frame: browser.frames().await?.remove(1), ..player };
    let steps: Vec<Step> =
        serde_json::from_value(json!([{ "click": "role=button" }, { "expect": "#count", "text": "1" }]))?;
    in_view.play("plan", &steps, &Names::default(), &mut Map::new()).await?;
    browser.quit().await;
    Ok(())
}

#[tokio::test]
async fn polls_saves_and_runs_without_a_browser() -> anyhow::Result<()> {
    let ground = Playground::start().await;
    let steps = json!([
        { "http": "{{ url }}/job", "until": "json.job.state == 'done'", "save": { "id": "json.job.id" } },
        { "http": "{{ url }}/echo", "json": { "id": "{{ saved.id }}" }, "basic_auth": ["a", "b"], "headers": { "x-tag": "t{{ saved.id }}" } },
        { "http": "{{ url }}/private", "status": 403, "text": "keep out" },
        { "exec": ["printenv", "WORD"], "env": { "WORD": "$HOME; {{ saved.id }}" } },
    ]);
    let output = play(&ground, None, steps).await?;
    let echoed = r#"{"body":{"id":7},"auth":"Basic YTpi","tag":"t7"}"#;
    assert_eq!(output.lines().skip(1).collect::<Vec<_>>(), [echoed, "keep out", "$HOME; 7"]);
    assert_eq!(ground.journal.after(0, |entry| entry.kind == Kind::Step).len(), 4);
    Ok(())
}

#[rstest]
#[case(json!({ "http": "{{ url }}/private" }), StepErrorKind::Unmet, "/private: the status is 403, not a success. The output ends:\nkeep out")]
#[case(json!({ "http": "{{ url }}/private", "until": "status == 200", "timeout": 1 }), StepErrorKind::Unmet, "is still false")]
#[case(json!({ "exec": ["sh", "-c", "echo Name?; read name || exit 4"] }), StepErrorKind::Unmet, "exited with 4. The output ends:\nName?")]
#[case(json!({ "exec": ["sleep", "600"], "timeout": 0.1 }), StepErrorKind::Broken, "exec sleep 600: `exec` did not end")]
#[case(json!({ "exec": ["echo", "no"], "text": "yes" }), StepErrorKind::Unmet, "does not contain \"yes\"")]
#[case(json!({ "click": "a" }), StepErrorKind::Broken, "this host has no page")]
#[tokio::test]
async fn a_failure_has_its_cause(#[case] step: Value, #[case] kind: StepErrorKind, #[case] says: &str) {
    let error = play(&Playground::start().await, None, json!([step])).await.unwrap_err();
    assert!(error.kind == kind && error.message.contains(says), "{error:?}");
}
