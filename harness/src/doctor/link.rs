//! The links of the chain that the doctor walks, and what it says of one that is broken.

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
    /// What to change, unless `seen` says so.
    pub fix: Option<String>,
    /// A screenshot, within the output folder.
    pub picture: Option<String>,
}

impl Link {
    pub fn broken(self, seen: impl std::fmt::Display) -> Break {
        Break { link: self, seen: format!("{seen:#}"), fix: None, picture: None }
    }
}

impl Break {
    pub(super) fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

/// Is told of each link as the walk goes on.
pub trait Listener {
    fn holds(&self, link: Link, seen: &str);
    fn notice(&self, text: &str);
}
