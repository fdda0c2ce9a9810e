//! What a guided run can ask of the person, and the answers that the person can give.

use hostproof_fixtures::demo::tool::GUARDED;
use hostproof_fixtures::guided::CHANNEL_TOOLS;
use hostproof_fixtures::protocol::queries::Theme;
use serde_json::{Value, json};

/// Each that holds a name holds the tool of the view that it is about. To the person, a view is a box.
#[derive(Debug, Clone, PartialEq)]
pub enum Task {
    /// Send a prompt that has the model call these tools with these arguments.
    Prompt(Vec<(String, Value)>),
    /// Nothing has been heard from the view.
    FindBox(String),
    /// The view has gone silent.
    Listen(String),
    /// The view waits, so that a client which asks about every call does not ask about idle ones.
    Wake(String),
    ShowPage,
    /// A call of this tool has neither run nor been answered.
    Allow(String),
    PrepareForPrompt,
    LookForPrompt,
    Approve,
    Deny,
    OpenLink,
    NameTheme,
    SwitchTheme(Theme),
    Reload,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Choice {
    Done,
    #[strum(to_string = "Yes, it asks")]
    Asks,
    #[strum(to_string = "It does not ask")]
    DoesNotAsk,
    #[strum(to_string = "It does not ask, though it is set to")]
    FailsToAsk,
    #[strum(to_string = "There is no such box")]
    NoBox,
    #[strum(to_string = "The box says \"No handshake\"")]
    NoHandshake,
    #[strum(to_string = "The box says \"Calls are not offered\"")]
    CallsNotOffered,
    #[strum(to_string = "The box says \"Calls do not get through\"")]
    CallsLost,
    #[strum(to_string = "The box says \"Calls are refused\"")]
    CallsRefused,
    Light,
    Dark,
    Skip,
}

impl Task {
    pub fn text(&self) -> String {
        let channel = CHANNEL_TOOLS[0];
        match self {
            Self::Prompt(_) => {
                "Send this prompt in the client, and allow the calls. Choose Done once it has finished its answer.".into()
            }
            Self::FindBox(tool) => format!(
                "Nothing has been heard from the box of {tool}. Scroll to it, open it if it is collapsed, and allow \
                 {channel} if the client asks. If that does not help, say what you see."
            ),
            Self::Listen(tool) => format!(
                "Waiting for the box {tool}. Allow whatever the client asks about its calls. If it asks nothing, say \
                 what you see."
            ),
            Self::Wake(tool) => format!("Press Continue in the box {tool}."),
            Self::ShowPage => "Bring the conversation back to the front. A hidden page cannot be tested.".into(),
            Self::Allow(tool) => format!("If the client asks whether a box may call {tool}, allow it."),
            Self::PrepareForPrompt => format!(
                "Next, a box calls {GUARDED}. If the client can be set to ask about that tool, set it now. When it \
                 asks, leave its question open until you are told what to press. Choose Done when you are ready."
            ),
            Self::LookForPrompt => format!("Does the client now ask about {GUARDED}? Do not answer it yet."),
            Self::Approve => format!("In the client, allow {GUARDED} this once, and not always."),
            Self::Deny => format!("In the client, deny {GUARDED}."),
            Self::OpenLink => "A box has asked to open a link to this machine. Let it open, then close that tab and \
                               choose Done. Skip this if the client runs on another machine."
                .into(),
            Self::NameTheme => "Is the client's page light or dark just now?".into(),
            Self::SwitchTheme(theme) => format!("Switch the client to its {theme} theme, and then choose Done."),
            Self::Reload => "Reload the client's page, go back to this conversation, and then choose Done.".into(),
        }
    }

    /// The words to send, written for a real model.
    pub fn prompt(&self) -> Option<String> {
        let Self::Prompt(calls) = self else { return None };
        let describe = |(tool, arguments): &(String, Value)| match *arguments == json!({}) {
            true => tool.clone(),
            false => format!("{tool} (with exactly the arguments {arguments})"),
        };
        let tools = Vec::from_iter(calls.iter().map(describe)).join(", ");
        Some(match calls.len() {
            1 => format!("I am testing this client with hostproof. Please call its tool {tools} once."),
            _ => format!(
                "I am testing this client with hostproof. Please call each of these tools once, in this order: \
                 {tools}. They only show test boxes. Some fail on purpose: go on, and do not try them again."
            ),
        })
    }

    /// The last is always [`Choice::Skip`].
    pub fn choices(&self) -> Vec<Choice> {
        use Choice::*;
        let own: &[Choice] = match self {
            Self::FindBox(_) => &[NoBox, NoHandshake, CallsNotOffered, CallsLost, CallsRefused],
            Self::Listen(_) => &[NoBox, CallsLost, CallsRefused],
            Self::Wake(_) => &[NoBox],
            Self::ShowPage => &[],
            Self::Allow(_) => &[DoesNotAsk],
            Self::LookForPrompt => &[Asks, DoesNotAsk, FailsToAsk],
            Self::NameTheme => &[Light, Dark],
            _ => &[Done],
        };
        [own, &[Skip]].concat()
    }
}
