//! Scripts, and which reply a request gets.
//!
//! Hosts retry, resend history and ask side questions, so counting requests would lose the place. A script
//! moves on only when the conversation shows that its last reply was taken.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::json;

use crate::api::{Conversation, Output, stamp};
use crate::event::{Answer, Role, Tool};
use crate::reply::{Call, Reply};
use crate::side::{Openings, Standing};
use crate::tools;

/// The answer to every request that no script answers.
pub const DEFAULT_TEXT: &str = "Mock reply.";

/// For a host that offers its tools only as code for one tool of its own.
pub struct CodeMode {
    pub tool: String,
    /// The argument of `tool` that takes the code.
    pub argument: String,
    pub render: Box<dyn Fn(&Call) -> String + Send + Sync>,
}

/// How one request is answered.
pub(crate) struct Decision {
    pub token: Option<String>,
    pub answer: Answer,
    /// How the answer is written for the host.
    pub outputs: Vec<Output>,
    pub hold: Option<Hold>,
}

pub(crate) struct Hold {
    pub token: String,
    /// How many held calls come before this one in its script. Each takes one release.
    pub earlier: usize,
}

impl Decision {
    fn of(answer: Answer, outputs: Vec<Output>) -> Self {
        Self { token: None, answer, outputs, hold: None }
    }

    fn text(text: &str) -> Self {
        Self::of(Answer::Text { text: text.into() }, vec![Output::Text(text.into())])
    }
}

#[derive(Default)]
pub(crate) struct Scripts {
    /// Oldest first.
    scripts: Vec<Script>,
    code_mode: Option<CodeMode>,
    openings: Openings,
}

impl Scripts {
    /// Returns whether it replaced a script.
    pub fn register(&mut self, token: &str, replies: Vec<Reply>) -> bool {
        let before = self.scripts.len();
        self.scripts.retain(|script| script.token != token);
        self.scripts.push(Script { token: token.to_owned(), replies, given: Vec::new() });
        self.scripts.len() == before
    }

    pub fn set_code_mode(&mut self, mode: CodeMode) {
        self.code_mode = Some(mode);
    }

    pub fn decide(&mut self, number: u64, conversation: &Conversation) -> Decision {
        self.scripted(number, conversation).unwrap_or_else(|| Decision::text(DEFAULT_TEXT))
    }

    fn scripted(&mut self, number: u64, conversation: &Conversation) -> Option<Decision> {
        let script = self.scripts.iter_mut().rev().find(|script| script.owns(conversation))?;
        let offered = conversation.callable_tools();
        let code_mode =
            self.code_mode.as_ref().and_then(|mode| Some((mode, tools::named(offered, &mode.tool)?)));

        let offers_ours =
            code_mode.is_some() || script.recognises(offered) || tools::search(conversation).is_some();
        let standing = self.openings.judge(conversation, offers_ours)?;
        let step = script.step_for(conversation, standing)?;
        let reply = script.replies.get(step)?;
        let missing = reply.calls().iter().find(|call| {
            code_mode.is_none()
                && tools::find(offered, call).is_none()
                && !script.has_searched(call, conversation)
        });
        let mut decision = match reply {
            _ if let Some((call, search)) = missing.zip(tools::search(conversation)) => {
                search_for(call, search)
            }
            Reply::Text(text) => Decision::text(text),
            Reply::Call(call) => make_call(call, offered, code_mode),
            Reply::Calls(calls) if conversation.is_one_call_at_a_time || code_mode.is_some() => {
                make_call(calls.first()?, offered, code_mode)
            }
            Reply::Calls(calls) => make_calls(calls, offered),
        };
        decision.token = Some(script.token.clone());
        if !decision.answer.tools_called().is_empty() {
            decision.hold = script.hold_at(step);
        }
        script.given.push(Given {
            number,
            step,
            standing,
            answer: decision.answer.clone(),
            conversation: fingerprint(conversation),
            results: conversation.results.len(),
        });
        Some(decision)
    }
}

fn not_offered(tool: &str) -> String {
    format!("The tool {tool} was not offered to me.")
}

fn search_for(call: &Call, Tool { name, namespace, .. }: &Tool) -> Decision {
    let (query, name, namespace) = (call.tool.clone(), name.clone(), namespace.clone());
    let output = Output::Call { name, namespace, arguments: json!({ "query": query }) };
    Decision::of(Answer::Search { query }, vec![output])
}

fn make_call(call: &Call, offered: &[Tool], code_mode: Option<(&CodeMode, &Tool)>) -> Decision {
    let mut call = call.clone();
    if call.arguments.is_null() {
        call.arguments = json!({});
    }
    let (tool, arguments) = match (code_mode, tools::find(offered, &call)) {
        (Some((mode, tool)), _) => (tool.clone(), json!({ &mode.argument: (mode.render)(&call) })),
        (None, Some(tool)) => (tool.clone(), call.arguments),
        (None, None) if call.force => (tools::infer(offered, &call), call.arguments),
        (None, None) => {
            let text = Output::Text(not_offered(&call.tool));
            return Decision::of(Answer::NotOffered { tool: call.tool }, vec![text]);
        }
    };
    let answer = Answer::Call { name: tool.name.clone(), arguments: arguments.clone() };
    Decision::of(answer, vec![Output::Call { name: tool.name, namespace: tool.namespace, arguments }])
}

/// If one of the tools is not offered, none is called.
fn make_calls(calls: &[Call], offered: &[Tool]) -> Decision {
    let (mut answers, mut outputs) = (Vec::new(), Vec::new());
    for made in calls.iter().map(|call| make_call(call, offered, None)) {
        if matches!(made.answer, Answer::NotOffered { .. }) {
            return made;
        }
        answers.push(made.answer);
        outputs.extend(made.outputs);
    }
    Decision::of(Answer::Calls { calls: answers }, outputs)
}

struct Script {
    token: String,
    replies: Vec<Reply>,
    given: Vec<Given>,
}

/// A reply that was given, and the request that got it.
struct Given {
    number: u64,
    step: usize,
    standing: Standing,
    answer: Answer,
    conversation: u64,
    /// How many tool results the request held.
    results: usize,
}

impl Script {
    fn owns(&self, conversation: &Conversation) -> bool {
        let mut said = conversation.messages.iter().filter(|message| message.role != Role::Assistant);
        said.any(|message| message.text.contains(&self.token))
            || conversation.continues.as_ref().is_some_and(|id| self.given.iter().any(|given| given.made(id)))
    }

    fn recognises(&self, offered: &[Tool]) -> bool {
        offered.iter().any(tools::is_marked)
            || self.replies.iter().flat_map(Reply::calls).any(|call| tools::find(offered, call).is_some())
    }

    fn has_searched(&self, call: &Call, conversation: &Conversation) -> bool {
        let search = Answer::Search { query: call.tool.clone() };
        self.given.iter().any(|given| given.answer == search && given.shows_in(conversation))
    }

    /// The index of the reply that is due, which may be past the end. `None` when the script has no part in it.
    fn step_for(&mut self, conversation: &Conversation, standing: Standing) -> Option<usize> {
        // A request that stands better shows that those before it were side requests, unless it goes on from them.
        if self.given.iter().all(|given| given.standing < standing && !given.shows_in(conversation)) {
            self.given.clear();
        }
        let Some(last) = self.given.last() else { return Some(0) };
        if last.conversation == fingerprint(conversation) && last.standing <= standing {
            return Some(last.step);
        }
        let mut same_step = self.given.iter().filter(|given| given.step == last.step);
        let taken = same_step
            .any(|given| !matches!(given.answer, Answer::Search { .. }) && given.shows_in(conversation));
        let had_tools = self.given.iter().any(|given| given.standing > Standing::Plausible);
        match last.answer {
            Answer::NotOffered { .. } => None,
            Answer::Search { .. } => Some(last.step),
            Answer::Call { .. } | Answer::Calls { .. } if taken => Some(last.step + 1),
            _ if had_tools && standing == Standing::Plausible => None,
            Answer::Call { .. } | Answer::Calls { .. } => Some(last.step),
            Answer::Text { .. } => Some(last.step + 1),
        }
    }

    fn hold_at(&self, step: usize) -> Option<Hold> {
        let holds = |reply: &&Reply| reply.calls().first().is_some_and(|call| call.hold);
        self.replies.get(step).filter(holds)?;
        Some(Hold {
            token: self.token.clone(),
            earlier: self.replies.iter().take(step).filter(holds).count(),
        })
    }
}

impl Given {
    fn made(&self, id: &str) -> bool {
        id.contains(&stamp(self.number))
    }

    /// Whether `conversation` goes on from this reply.
    fn shows_in(&self, conversation: &Conversation) -> bool {
        let repeats = |text: &str| {
            let mut said = conversation.messages.iter().filter(|message| message.role == Role::Assistant);
            said.any(|message| message.text.contains(text.trim()))
                || conversation.continues.as_ref().is_some_and(|id| self.made(id))
        };
        match &self.answer {
            // Some hosts give calls ids of their own, so one more result than before counts too.
            Answer::Call { .. } | Answer::Calls { .. } | Answer::Search { .. } => {
                conversation.results.iter().any(|id| self.made(id))
                    || conversation.results.len() > self.results
            }
            Answer::Text { text } => repeats(text),
            Answer::NotOffered { tool } => repeats(&not_offered(tool)),
        }
    }
}

/// Equal for a request and its retry. System prompts are left out, since they may hold the time.
fn fingerprint(conversation: &Conversation) -> u64 {
    let mut hasher = DefaultHasher::new();
    for message in conversation.messages.iter().filter(|message| message.role != Role::System) {
        message.hash(&mut hasher);
    }
    (&conversation.results, &conversation.continues).hash(&mut hasher);
    hasher.finish()
}
