//! CORS, limits and errors.

use axum::body::Body;
use axum::http::Request;
use hostproof_mock_llm::{Api, BODY_LIMIT, Event, Reply};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;
use serde_json::Value;

use crate::support::*;

#[tokio::test]
async fn a_preflight_allows_what_a_page_asks_for() {
    let request = Request::options("/v1/messages")
        .header("origin", "https://host.test")
        .header("access-control-request-method", "POST")
        .header("access-control-request-headers", "authorization,x-anything")
        .header("access-control-request-private-network", "true");
    let response = Mock::new(vec![]).send(request.body(Body::empty()).unwrap()).await;
    let allowed = |what: &str| &response.headers()[format!("access-control-allow-{what}")];
    assert_eq!(response.status(), 200);
    assert_eq!(allowed("origin"), "https://host.test");
    assert_eq!(allowed("methods"), "POST");
    assert_eq!(allowed("headers"), "authorization,x-anything");
    assert_eq!(allowed("private-network"), "true");
}

#[rstest]
#[case("POST /v1/chat/completions", "{", 400, "not plain JSON")]
#[case("POST /v1/chat/completions", "[]", 400, "JSON object")]
#[case("POST /v1/chat/completions", r#"{"messages":[7]}"#, 400, "`role`")]
#[case("POST /v1/responses", r#"{"input":7}"#, 400, "`input`")]
#[case("POST /v1/responses", r#"{"input":"","stream":"yes"}"#, 400, "`stream`")]
#[case("POST /v1/responses", r#"{"input":"","tools":[{"type":"function"}]}"#, 400, "`name`")]
#[case("POST /v1/messages", r#"{"messages":{}}"#, 400, "must be an array")]
#[case("POST /v1/audio/speech", "{}", 404, "not served")]
#[case("POST /v1/embeddings", r#"{"input":"a","dimensions":0}"#, 400, "limits")]
#[case("POST /v1/responses", r#"{"input":"a","conversation":"gone"}"#, 404, "the id gone")]
#[case("GET /v1/responses", "", 405, "not served")]
#[tokio::test]
async fn a_bad_request_gets_the_apis_error(
    #[case] line: &str,
    #[case] body: &'static str,
    #[case] status: u16,
    #[case] reason: &str,
) {
    let (method, path) = line.split_once(' ').unwrap();
    let mock = Mock::new(vec![]);
    let request = Request::builder().method(method).uri(path).header("origin", "https://host.test");
    let response = mock.send(request.body(body.into()).unwrap()).await;
    assert_eq!(response.status(), status);
    assert!(response.headers().contains_key("access-control-allow-origin"));
    let error: Value = serde_json::from_str(&text_of(response).await).unwrap();
    assert!(error["error"]["message"].as_str().unwrap().contains(reason), "{error}");
    assert_eq!(error["type"] == "error", path.ends_with("messages"));
    assert_eq!(mock.count(|event| matches!(event, Event::Refused { .. })), 1);
}

#[rstest]
#[case(BODY_LIMIT, 200)]
#[case(BODY_LIMIT + 1, 413)]
#[tokio::test]
async fn the_body_limit_is_exact(#[case] size: usize, #[case] status: u16) {
    let mut body = first_request(Api::Chat, false).to_string().into_bytes();
    body.resize(size, b' ');
    let response = Mock::new(vec![]).send(Request::post(path(Api::Chat)).body(body.into()).unwrap()).await;
    assert_eq!(response.status(), status);
}

/// JSON made of the APIs' own words, so that it gets past the first check and then goes wrong.
fn jumble() -> impl Strategy<Value = Value> {
    const KEYS: &[&str] = &["role", "type", "name", "content", "text", "tools", "function", "description"];
    const WORDS: &[&str] =
        &["user", "tool", "namespace", "tool_result", "function_call_output", "[é/", PROMPT];
    let leaf =
        prop_oneof![Just(Value::Null), Just(7.into()), prop::sample::select(WORDS).prop_map(Value::from)];
    leaf.prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((prop::sample::select(KEYS), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn a_damaged_request_is_answered_or_refused(api in prop::sample::select(&APIS[..]), place in 0..5_usize, damage in jumble()) {
        let mut body = first_request(api, true);
        let messages = if api == Api::Responses { "input" } else { "messages" };
        *match place {
            0 => &mut body[messages],
            1 => &mut body[messages][0],
            2 => &mut body[messages][0]["content"],
            3 => &mut body["tools"][0],
            _ => &mut body["tool_choice"],
        } = damage;
        let mock = Mock::new(vec![Reply::Call(call("show"))]);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let status = runtime.block_on(mock.post(api, &body)).status();
        prop_assert!(status == 200 || status == 400);
    }
}
