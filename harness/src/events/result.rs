//! The result of a tool, wherever it is seen on its way.

use hostproof_evidence::finding::{Outcome, inconclusive};
use hostproof_fixtures::demo::META_KEY;
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct ToolResult<'a>(pub(super) &'a Value);

/// The fresh values that a demo server puts in the three parts of a result.
pub struct Nonces {
    pub content: String,
    pub structured: String,
    pub meta: String,
}

impl<'a> ToolResult<'a> {
    pub fn content(self) -> &'a Value {
        &self.0["content"]
    }

    pub fn structured_content(self) -> &'a Value {
        &self.0["structuredContent"]
    }

    /// The server's own key in `_meta`. A host may add others.
    pub fn meta(self) -> &'a Value {
        &self.0["_meta"][META_KEY]
    }

    pub fn is_error(self) -> bool {
        self.0["isError"] == true
    }

    /// Each block of the content with its type, if the content is a list.
    pub fn blocks(self) -> Option<Vec<(&'a str, &'a Value)>> {
        let typed = |block: &'a Value| (block["type"].as_str().unwrap_or_default(), block);
        Some(self.content().as_array()?.iter().map(typed).collect())
    }

    pub fn text(self) -> Option<&'a str> {
        self.content()[0]["text"].as_str()
    }

    /// For a result as the server sent it.
    pub fn nonces(self) -> Outcome<Nonces> {
        let last_word = |text: &str| text.rsplit(' ').next().map(String::from);
        let nonces = || {
            Some(Nonces {
                content: last_word(self.text()?)?,
                structured: last_word(self.structured_content()["nonce"].as_str()?)?,
                meta: self.meta().as_str()?.into(),
            })
        };
        nonces().ok_or_else(|| inconclusive("precondition: the server refused the call as the host made it"))
    }
}

impl Nonces {
    /// Hosts pass on the content, the structured content, or both.
    pub fn are_in(&self, mentions: impl Fn(&str) -> bool) -> bool {
        mentions(&self.content) || mentions(&self.structured)
    }
}
