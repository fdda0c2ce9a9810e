//! Where two JSON values differ.

use std::fmt;

use hostproof_evidence::json::{brief, same};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq)]
pub struct Difference {
    /// A JSON pointer.
    pub at: String,
    /// `None` where a side has nothing.
    pub left: Option<Value>,
    pub right: Option<Value>,
}

/// The innermost places, in order.
pub fn differences(left: &Value, right: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(String::new(), Some(left), Some(right), &mut found);
    found
}

fn compare(at: String, left: Option<&Value>, right: Option<&Value>, found: &mut Vec<Difference>) {
    match (left, right) {
        (Some(Value::Object(left)), Some(Value::Object(right))) => {
            for key in left.keys().chain(right.keys().filter(|key| !left.contains_key(*key))) {
                let at = format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"));
                compare(at, left.get(key), right.get(key), found);
            }
        }
        (Some(Value::Array(left)), Some(Value::Array(right))) => {
            for index in 0..left.len().max(right.len()) {
                compare(format!("{at}/{index}"), left.get(index), right.get(index), found);
            }
        }
        (Some(left), Some(right)) if same(left, right) => {}
        _ => found.push(Difference { at, left: left.cloned(), right: right.cloned() }),
    }
}

impl Difference {
    /// The place with `*` for each index, which stands for the same field of every item.
    pub fn field(&self) -> String {
        let parts = self.at.split('/').map(|part| if part.parse::<usize>().is_ok() { "*" } else { part });
        parts.collect::<Vec<_>>().join("/")
    }

    /// The first few of `all`, in words.
    pub fn describe(all: &[Self]) -> String {
        const SHOWN: usize = 5;
        let mut words: Vec<_> = all.iter().take(SHOWN).map(Self::to_string).collect();
        words.extend((all.len() > SHOWN).then(|| format!("and {} more", all.len() - SHOWN)));
        words.join("; ")
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let side = |value: &Option<Value>| value.as_ref().map_or("missing".into(), brief);
        write!(out, "{} is {} in place of {}", self.at, side(&self.right), side(&self.left))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn differences_are_named_by_pointer() {
        let found = differences(&json!({"a/b": [1, 2], "n": 1}), &json!({"a/b": [1], "n": 1.0, "new": null}));
        assert_eq!(
            Difference::describe(&found),
            "/a~1b/1 is missing in place of 2; /new is null in place of missing"
        );
        assert_eq!(found[0].field(), "/a~1b/*");
    }
}
