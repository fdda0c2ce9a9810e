//! Which reply a request gets.

use hostproof_mock_llm::{Answer, Api, Call, CodeMode, Reply};
use serde_json::json;

use crate::support::*;

const TOOLS: &[&str] = &["demo_show", "demo_add"];
const ASKED: (&str, &str) = ("user", PROMPT);
const CALLED: (&str, &str) = ("assistant", "");
const RESULT: (&str, &str) = ("tool", "count: 0");

#[tokio::test]
async fn the_conversation_sets_the_position() {
    let mock = Mock::new(vec![Reply::Call(call("show")), Reply::Call(call("add")), say("Done.")]);
    let mut history = vec![ASKED];
    for expected in [called("demo_show"), called("demo_add"), said("Done.")] {
        assert_eq!(mock.ask(&chat(&history, TOOLS)).await, expected);
        assert_eq!(mock.ask(&chat(&history, TOOLS)).await, expected, "a retry");
        history.extend([CALLED, RESULT]);
    }
}

#[tokio::test]
async fn a_message_that_the_host_appends_is_no_result() {
    let mock = Mock::new(vec![Reply::Call(call("show")), say("Done.")]);
    let mut history = vec![("user", "Earlier."), CALLED, RESULT, ASKED];
    assert_eq!(mock.ask(&chat(&history, TOOLS)).await, called("demo_show"));
    history.push(("user", "The time is noon."));
    assert_eq!(mock.ask(&chat(&history, TOOLS)).await, called("demo_show"));
}

#[tokio::test]
async fn a_result_is_known_by_its_id_when_history_is_dropped() {
    let mock = Mock::new(vec![Reply::Call(call("show")), say("Done.")]);
    let response = mock.post(Api::Chat, &chat(&[CALLED, RESULT, ASKED], TOOLS)).await;
    let completion: serde_json::Value = serde_json::from_str(&text_of(response).await).unwrap();
    let mut body = chat(&[ASKED, CALLED, RESULT], TOOLS);
    body["messages"][2]["tool_call_id"] = completion["choices"][0]["message"]["tool_calls"][0]["id"].clone();
    assert_eq!(mock.ask(&body).await, said("Done."));
}

#[tokio::test]
async fn a_turn_after_the_script_has_no_token() {
    let mock = Mock::new(vec![say("One."), say("Two.")]);
    let mut history = vec![ASKED];
    for (text, expected) in [("One.", said("One.")), ("Two.", said("Two.")), ("", unscripted())] {
        assert_eq!(mock.ask(&chat(&history, TOOLS)).await, expected);
        history.extend([("assistant", text), ("user", "From the view.")]);
    }
}

#[tokio::test]
async fn the_newest_token_outside_assistant_text_wins() {
    let mock = Mock::new(vec![say("Old.")]);
    mock.model.script("newer", vec![say("New.")]);
    assert_eq!(mock.ask(&chat(&[("user", "Hello.")], TOOLS)).await, unscripted());
    assert_eq!(mock.ask(&chat(&[("user", "newer"), ASKED], TOOLS)).await.1, said("New.").1);
    assert_eq!(mock.ask(&chat(&[("user", "newer"), ASKED, ASKED], TOOLS)).await, unscripted());
    assert_eq!(mock.ask(&chat(&[("assistant", "newer"), ASKED], TOOLS)).await, said("Old."));
}

#[tokio::test]
async fn registering_a_token_again_starts_over() {
    let mock = Mock::new(vec![say("First.")]);
    assert_eq!(mock.ask(&chat(&[ASKED], TOOLS)).await, said("First."));
    mock.model.script(TOKEN, vec![say("Second.")]);
    assert_eq!(mock.ask(&chat(&[ASKED], TOOLS)).await, said("Second."));
}

#[tokio::test]
async fn a_tool_that_is_not_offered_ends_the_script() {
    let mock = Mock::new(vec![Reply::Call(call("hidden")), say("Done.")]);
    assert_eq!(mock.ask(&chat(&[ASKED], &["a", "b", "c", "d"])).await, not_offered("hidden"));
    let later = [ASKED, ("assistant", "The tool hidden was not offered to me."), ("user", "More.")];
    assert_eq!(mock.ask(&chat(&later, &["demo_hidden"])).await, unscripted());
}

#[tokio::test]
async fn force_calls_a_tool_that_is_not_offered() {
    let mock = Mock::new(vec![Reply::Call(Call { force: true, ..call("hidden") }), say("Done.")]);
    assert_eq!(mock.ask(&chat(&[ASKED], TOOLS)).await, called("demo_hidden"));
    assert_eq!(mock.ask(&chat(&[ASKED, CALLED, ("tool", "No such tool.")], TOOLS)).await, said("Done."));
}

#[tokio::test]
async fn code_mode_calls_the_hosts_one_tool() {
    let mock = Mock::new(vec![Reply::Call(call("show")), say("Done.")]);
    mock.model.set_code_mode(CodeMode {
        tool: "execute".into(),
        argument: "code".into(),
        render: Box::new(|call| format!("tools.{}.{}({})", call.server, call.tool, call.arguments)),
    });
    let expected =
        Answer::Call { name: "execute".into(), arguments: json!({ "code": "tools.demo.show({})" }) };
    assert_eq!(mock.ask(&chat(&[ASKED], &["execute"])).await.1, expected);
    assert_eq!(mock.ask(&chat(&[ASKED, CALLED, RESULT], &["execute"])).await, said("Done."));
}

#[tokio::test]
async fn tools_that_a_search_added_can_be_called() {
    let mock = Mock::new(vec![Reply::Call(call("show"))]);
    let found = json!({ "type": "tool_search_output", "tools": [{ "type": "function", "name": "show" }] });
    let body = json!({ "input": [{ "role": "user", "content": PROMPT }, found] });
    assert_eq!(mock.ask_in(Api::Responses, &body).await, called("show"));
}
