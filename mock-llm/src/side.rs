//! Tells a host's main request from its side requests, without knowing any host.
//!
//! A side request (a title, a summary, a classification) quotes the prompt, and so the token. Tools are the best
//! sign of a main request. Wording is looked at only when there are few or none, so that a host with no tools
//! still gets its script.

use std::collections::HashSet;

use crate::api::Conversation;
use crate::event::Role;

/// Side requests bring a tool or two to get a structured answer; agents bring more.
const TOOLBOX: usize = 4;
/// Instructions state their job near their start or end. A long prompt may use any word in between.
const EDGE_CHARS: usize = 300;
/// Enough to tell two system prompts apart, and short enough to end before a date or a list of skills.
const OPENING_CHARS: usize = 32;
const CHORES: &[&str] = &[
    "title",
    "headline",
    "slug",
    "label",
    "topic",
    "summar",
    "categor",
    "classif",
    "suggest",
    "follow-up",
    "name for",
    "name this",
    "\nassistant:",
];

/// How sure it is that a request is the main one, least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    /// Few tools or none, and no sign of a chore.
    Plausible,
    /// Many tools, all of them the host's own.
    Equipped,
    /// Offers a marked tool, a tool of the script, or the code mode tool.
    Certain,
}

/// How the system prompts of this host's main requests begin.
#[derive(Default)]
pub(crate) struct Openings(HashSet<String>);

impl Openings {
    /// `None` for a side request.
    pub fn judge(&mut self, conversation: &Conversation, offers_ours: bool) -> Option<Standing> {
        let opening = opening(conversation);
        if offers_ours || conversation.callable_tools().len() >= TOOLBOX {
            self.0.insert(opening);
            return Some(if offers_ours { Standing::Certain } else { Standing::Equipped });
        }
        let familiar = !opening.is_empty() && self.0.contains(&opening);
        let foreign = !opening.is_empty() && !familiar && !self.0.is_empty();
        let side = foreign
            || conversation.wants_structure()
            || conversation.callable_tools().iter().any(|tool| names_chore(&tool.name))
            || user_sets_chore(conversation)
            || (!familiar && system_prompts(conversation).any(|text| names_chore(&head(text, EDGE_CHARS))));
        (!side).then_some(Standing::Plausible)
    }
}

fn system_prompts(conversation: &Conversation) -> impl Iterator<Item = &str> {
    let system = conversation.messages.iter().filter(|message| message.role == Role::System);
    system.map(|message| message.text.trim())
}

fn opening(conversation: &Conversation) -> String {
    let line = system_prompts(conversation).next().and_then(|text| text.lines().next());
    head(line.unwrap_or_default(), OPENING_CHARS)
}

/// Looks only at what was said since the model last spoke: the rest is history.
fn user_sets_chore(conversation: &Conversation) -> bool {
    let latest = conversation.messages.iter().rev().take_while(|message| message.role != Role::Assistant);
    latest.filter(|message| message.role == Role::User).any(|message| {
        names_chore(&head(&message.text, EDGE_CHARS)) || names_chore(tail(&message.text, EDGE_CHARS))
    })
}

fn names_chore(text: &str) -> bool {
    let text = text.to_lowercase();
    CHORES.iter().any(|chore| text.contains(chore))
}

fn head(text: &str, chars: usize) -> String {
    text.chars().take(chars).collect()
}

fn tail(text: &str, chars: usize) -> &str {
    text.char_indices().nth_back(chars).and_then(|(start, _)| text.get(start..)).unwrap_or(text)
}
