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

/// A path of iframe elements from the host's top page.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Frame(Vec<Element>);

impl Frame {
    pub fn top() -> Self {
        Self::default()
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

    /// The element that holds it, unless it is the top page.
    pub(super) fn iframe(&self) -> Option<&Element> {
        self.0.last()
    }

    /// The iframes that lead to it, outermost first.
    pub(super) fn path(&self) -> &[Element] {
        &self.0
    }

    pub(super) fn child(&self, iframe: Element) -> Self {
        Self(self.0.iter().cloned().chain([iframe]).collect())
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
