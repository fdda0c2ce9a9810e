//! The links of the chain that the doctor walks, and what it says of one that is broken.

use super::testimony::{Quote, Source};

/// In the order of the walk. Many hosts connect to their servers only once they have a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Link {
    Browser,
    Driver,
    Sources,
    Isolation,
    #[strum(to_string = "browser started")]
    Started,
    #[strum(to_string = "process ready")]
    Process,
    #[strum(to_string = "page open")]
    Page,
    #[strum(to_string = "setup done")]
    Setup,
    #[strum(to_string = "prompt reached the model")]
    Prompt,
    #[strum(to_string = "MCP connected")]
    Mcp,
    #[strum(to_string = "tool called")]
    Tool,
    #[strum(to_string = "resource read")]
    Resource,
    #[strum(to_string = "view found")]
    View,
    #[strum(to_string = "handshake done")]
    Handshake,
}

/// The first link that does not hold.
pub struct Break {
    pub link: Link,
    pub seen: String,
    pub said: Vec<Quote>,
    pub advice: Option<Advice>,
    /// A screenshot, within the output folder.
    pub picture: Option<String>,
}

pub enum Advice {
    /// What to change, where the evidence shows it.
    Fix(String),
    /// What the link depends on, where nothing shows the cause.
    DependsOn(String),
}

impl Link {
    pub fn broken(self, seen: impl std::fmt::Display) -> Break {
        Break { link: self, seen: format!("{seen:#}"), said: Vec::new(), advice: None, picture: None }
    }
}

impl Break {
    pub(super) fn fix(self, fix: impl Into<String>) -> Self {
        Self { advice: Some(Advice::Fix(fix.into())), ..self }
    }

    pub(super) fn depends_on(self, things: impl Into<String>) -> Self {
        Self { advice: Some(Advice::DependsOn(things.into())), ..self }
    }

    /// Adds what the host said. Where it reported an error, a list of things to check would only mislead.
    pub(super) fn with_testimony(self, said: Vec<Quote>) -> Self {
        let has = |source| said.iter().any(|quote| quote.source == source);
        let broken = match self.advice {
            Some(Advice::DependsOn(_)) if self.link == Link::View && has(Source::Guard) => self.fix(
                "if the view's frame needs a name that the guard refused, add a [[stub]] for it, with `folder` or `forward`",
            ),
            Some(Advice::DependsOn(_)) if has(Source::Page) || has(Source::Fetch) => self.fix("start with the host's own errors, above"),
            _ => self,
        };
        Self { said, ..broken }
    }
}

/// Is told of each link as the walk goes on.
pub trait Listener {
    fn holds(&self, link: Link, seen: &str);
    fn notice(&self, text: &str);
}
