//! Requests that quote the prompt without being the conversation.

use hostproof_mock_llm::Reply;
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::*;

const SYSTEM: (&str, &str) = ("system", "You are an assistant in a chat window.");
const ASKED: (&str, &str) = ("user", PROMPT);
const FOREIGN: (&str, &str) = ("system", "Nenne das Gespräch in drei Worten.");

fn with(mut body: Value, key: &str, value: Value) -> Value {
    body[key] = value;
    body
}

#[rstest]
#[case::by_system_prompt(chat(&[("system", "You are a title generator."), ASKED], &[]))]
#[case::by_quoting(chat(&[("user", &format!("Write a brief title for this: {PROMPT}"))], &[]))]
#[case::by_last_words(chat(&[("user", &format!("{PROMPT}{} Summarise that.", " é".repeat(500)))], &[]))]
#[case::by_tool_name(chat(&[ASKED], &["categorize_prompt"]))]
#[case::by_format(with(chat(&[ASKED], &[]), "response_format", json!({ "type": "json_object" })))]
#[case::by_one_tool(with(chat(&[ASKED], &["demo_show", "out"]), "tool_choice", json!({ "function": { "name": "out" } })))]
#[case::by_no_tool(with(chat(&[ASKED, ("user", "A title?")], &["demo_show"]), "tool_choice", json!("none")))]
#[tokio::test]
async fn a_side_request_uses_up_no_reply(#[case] side: Value) {
    for (reply, expected) in [(say("Hi."), said("Hi.")), (Reply::Call(call("show")), called("demo_show"))] {
        let mock = Mock::new(vec![reply]);
        assert_eq!(mock.ask(&side).await, unscripted());
        assert_eq!(mock.ask(&chat(&[SYSTEM, ASKED], &["demo_show"])).await, expected);
    }
}

#[tokio::test]
async fn a_side_request_in_mid_script_uses_up_no_reply() {
    let mock = Mock::new(vec![Reply::Call(call("show")), say("Done.")]);
    assert_eq!(mock.ask(&chat(&[SYSTEM, ASKED], &["demo_show"])).await, called("demo_show"));
    assert_eq!(mock.ask(&chat(&[ASKED], &[])).await, unscripted());
    let answered = [SYSTEM, ASKED, ("assistant", ""), ("tool", "0")];
    assert_eq!(
        mock.ask(&chat(&[&answered[..], &[("user", "Summarise.")]].concat(), &[])).await,
        unscripted()
    );
    assert_eq!(mock.ask(&chat(&answered, &[])).await, said("Done."), "a host may end a turn without tools");
}

#[tokio::test]
async fn another_system_prompt_is_enough_once_the_main_one_is_known() {
    let mock = Mock::new(vec![say("Hi.")]);
    mock.model.script("earlier", vec![say("Hello.")]);
    mock.ask(&chat(&[SYSTEM, ("user", "earlier")], &["demo_show"])).await;
    assert_eq!(mock.ask(&chat(&[FOREIGN, ASKED], &[])).await, unscripted());
    assert_eq!(mock.ask(&chat(&[SYSTEM, ASKED], &[])).await, said("Hi."), "the host has lost its tools");
}

#[rstest]
#[case(say("Hi."), said("Hi."))]
#[case(Reply::Call(call("show")), called("demo_show"))]
#[tokio::test]
async fn a_side_request_that_was_not_recognised_costs_the_main_one_nothing(
    #[case] reply: Reply,
    #[case] expected: (Option<String>, hostproof_mock_llm::Answer),
) {
    let mock = Mock::new(vec![reply]);
    mock.ask(&chat(&[FOREIGN, ASKED], &[])).await;
    assert_eq!(mock.ask(&chat(&[SYSTEM, ASKED], &["demo_show"])).await, expected);
}

#[tokio::test]
async fn a_host_without_tools_gets_its_script() {
    let mock = Mock::new(vec![say("Hi."), Reply::Call(call("show"))]);
    assert_eq!(mock.ask(&chat(&[("system", "Write a title."), ASKED], &[])).await, unscripted());
    assert_eq!(mock.ask(&chat(&[SYSTEM, ASKED], &[])).await, said("Hi."));
    let next = [SYSTEM, ASKED, ("assistant", "Hi."), ("user", "Go on.")];
    assert_eq!(mock.ask(&chat(&next, &[])).await, not_offered("show"));
}

#[tokio::test]
async fn wording_does_not_count_against_a_request_with_tools() {
    let mock = Mock::new(vec![say("Hi.")]);
    let messages = [("system", "Summarise your work."), ASKED];
    assert_eq!(mock.ask(&chat(&messages, &["read", "write", "shell", "search"])).await, said("Hi."));
}
