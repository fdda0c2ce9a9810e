//! Streamed answers reassemble, and held ones wait.

use axum::body::BodyDataStream;
use futures::{FutureExt, StreamExt};
use hostproof_mock_llm::{Api, Call, Event, Reply};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

/// The pieces of text or arguments in a stream.
fn pieces(api: Api, stream: &str) -> Vec<String> {
    let pointers: &[&str] = match api {
        Api::Chat => &["/choices/0/delta/content", "/choices/0/delta/tool_calls/0/function/arguments"],
        Api::Responses => &["/delta"],
        Api::Messages => &["/delta/text", "/delta/partial_json"],
        Api::Gemini | Api::Ollama => unreachable!("they stream a call whole"),
    };
    let data = stream.lines().filter_map(|line| line.strip_prefix("data: ")).filter(|data| *data != "[DONE]");
    data.map(|data| serde_json::from_str::<Value>(data).unwrap())
        .filter_map(|event| pointers.iter().find_map(|at| Some(event.pointer(at)?.as_str()?.to_owned())))
        .filter(|piece| !piece.is_empty())
        .collect()
}

fn streamed(api: Api, reply: Reply) -> Vec<String> {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        pieces(api, &text_of(Mock::new(vec![reply]).post(api, &first_request(api, true)).await).await)
    })
}

fn any_text() -> impl Strategy<Value = String> {
    prop::collection::vec(any::<char>(), 0..24).prop_map(String::from_iter)
}

fn any_object() -> impl Strategy<Value = Value> {
    fn object(value: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
        prop::collection::vec((any_text(), value), 0..4).prop_map(Value::from_iter)
    }
    let leaf =
        prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), any_text().prop_map(Value::from)];
    object(leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from), object(inner)]
    }))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn text_reassembles(api in prop::sample::select(&APIS[..]), text in any_text()) {
        prop_assert_eq!(streamed(api, say(&text)).concat(), text);
    }

    #[test]
    fn arguments_reassemble(api in prop::sample::select(&APIS[..]), arguments in any_object()) {
        let pieces = streamed(api, Reply::Call(Call { arguments: arguments.clone(), ..call("show") }));
        prop_assert!(pieces.len() > 1);
        prop_assert_eq!(serde_json::from_str::<Value>(&pieces.concat()).unwrap(), arguments);
    }
}

fn held(arguments: Value) -> Reply {
    Reply::Call(Call { arguments, hold: true, ..call("show") })
}

fn holding(event: &Event) -> bool {
    matches!(event, Event::Holding { token } if token == TOKEN)
}

fn replied(event: &Event) -> bool {
    matches!(event, Event::Replied { .. })
}

/// All that the stream gives before the `holds`-th hold.
async fn read_to_hold(mock: &Mock, stream: &mut BodyDataStream, holds: usize) -> String {
    let mut bytes = Vec::new();
    loop {
        tokio::select! {
            biased;
            frame = stream.next() => bytes.extend(frame.unwrap().unwrap()),
            () = mock.wait_for(holds, holding) => return String::from_utf8(bytes).unwrap(),
        }
    }
}

#[rstest]
#[case(json!({ "count": 12, "label": "é" }), r#"{"count":12,"#)]
#[case(json!({ "label": "🎉" }), r#"{"label":"🎉""#)]
#[case(json!({}), "{")]
#[tokio::test]
async fn a_held_stream_pauses_after_the_first_member(#[case] arguments: Value, #[case] expected: &str) {
    for api in APIS {
        let mock = Mock::new(vec![held(arguments.clone())]);
        let mut stream = mock.post(api, &first_request(api, true)).await.into_body().into_data_stream();
        let mut text = read_to_hold(&mock, &mut stream, 1).await;
        assert_eq!(pieces(api, &text).concat(), expected);
        assert_eq!(mock.count(replied), 0);

        mock.model.release(TOKEN);
        while let Some(frame) = stream.next().await {
            text.push_str(str::from_utf8(&frame.unwrap()).unwrap());
        }
        assert_eq!(pieces(api, &text).concat(), arguments.to_string());
        assert_eq!(mock.count(replied), 1);
    }
}

#[tokio::test]
async fn a_held_whole_answer_waits() {
    let mock = Mock::new(vec![held(json!({}))]);
    let body = first_request(Api::Chat, false);
    let mut response = Box::pin(mock.post(Api::Chat, &body));
    tokio::select! {
        biased;
        _ = &mut response => panic!("answered before the release"),
        () = mock.wait_for(1, holding) => {}
    }
    assert_eq!(mock.count(replied), 0);
    mock.model.release(TOKEN);
    assert!(text_of(response.await).await.contains("demo_show"));
}

#[tokio::test]
async fn an_early_release_serves_one_call_and_its_retry() {
    let mock = Mock::new(vec![held(json!({})), held(json!({}))]);
    mock.model.release(TOKEN);
    for _ in 0..2 {
        text_of(mock.post(Api::Chat, &first_request(Api::Chat, true)).await).await;
    }
    let mut next = chat(&[("user", PROMPT), ("assistant", ""), ("tool", "0")], &["demo_show"]);
    next["stream"] = true.into();
    let mut stream = mock.post(Api::Chat, &next).await.into_body().into_data_stream();
    read_to_hold(&mock, &mut stream, 3).await;
    assert!(stream.next().now_or_never().is_none());
    assert_eq!(mock.count(replied), 2);
}
