//! What an `http`, `exec` or `script` step gave back.

use serde_json::Value;

use crate::profile::Names;

pub(super) struct Output {
    /// The HTTP status or the exit code.
    pub status: Option<i32>,
    pub body: String,
}

impl Output {
    /// Adds the names that `until` and `save` may use.
    pub fn named(&self, names: &Names) -> Names {
        let json = serde_json::from_str::<Value>(&self.body).unwrap_or_default();
        names.clone().with("status", self.status).with("body", &self.body).with("json", json)
    }

    pub fn ending(&self) -> String {
        const SHOWN: usize = 1500;
        let body = self.body.trim_end();
        match body.get(body.ceil_char_boundary(body.len().saturating_sub(SHOWN))..) {
            None | Some("") => "There was no output".into(),
            Some(end) => format!("The output ends:\n{end}"),
        }
    }
}
