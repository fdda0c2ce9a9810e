//! Names for places in a page: elements, frames and points.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const ELEMENT_KEY: &str = "element-6066-11e4-a52e-4f735466cecf";

/// The driver's reference to an element. It stays the same for as long as the element lives.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Element(pub(super) String);

impl Element {
    /// The form in which classic WebDriver passes an element to a script and back.
    pub(super) fn to_json(&self) -> Value {
        json!({ ELEMENT_KEY: self.0 })
    }

    pub(super) fn from_json(value: &Value) -> Option<Self> {
        Some(Self(value[ELEMENT_KEY].as_str()?.into()))
    }
}

/// A position in a viewport, in CSS pixels.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
}

/// The way from one document to a document inside it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Link {
    Iframe(Element),
    /// A page of its own that is shown within the host's window, with the `<webview>` that shows it, if one does.
    Guest(String, Option<Element>),
}

/// A path from the host's top page.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Frame(Vec<Link>);

impl Frame {
    pub fn top() -> Self {
        Self::default()
    }

    /// A page of its own, for which the host's page has no element.
    pub(crate) fn guest(name: &str) -> Self {
        Self(vec![Link::Guest(name.into(), None)])
    }

    pub fn parent(&self) -> Option<Frame> {
        self.0.split_last().map(|(_, path)| Self(path.to_vec()))
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// Whether `other` is this frame, or lies inside it.
    pub fn contains(&self, other: &Frame) -> bool {
        other.0.starts_with(&self.0)
    }

    /// Whether the document around it has an element for it.
    pub fn has_element(&self) -> bool {
        self.element().is_some()
    }

    /// The name of the guest page that it is, or is in. In a browser, that is a window's handle.
    pub(crate) fn guest_name(&self) -> Option<&str> {
        match self.0.first()? {
            Link::Guest(name, _) => Some(name),
            Link::Iframe(_) => None,
        }
    }

    pub(super) fn element(&self) -> Option<&Element> {
        match self.0.last()? {
            Link::Iframe(element) => Some(element),
            Link::Guest(_, element) => element.as_ref(),
        }
    }

    pub(super) fn is_iframe(&self) -> bool {
        matches!(self.0.last(), Some(Link::Iframe(_)))
    }

    /// Outermost first.
    pub(super) fn path(&self) -> &[Link] {
        &self.0
    }

    pub(super) fn child(&self, link: Link) -> Self {
        Self(self.0.iter().cloned().chain([link]).collect())
    }
}

/// A BiDi browsing context: the top page, or a frame.
#[derive(PartialEq)]
pub(super) struct Context {
    pub id: String,
    pub has_children: bool,
}

/// The frames that were found while the browser had these browsing contexts.
pub(super) struct Walk {
    pub contexts: Vec<Context>,
    pub frames: Vec<Frame>,
}
