//! The resource that holds a tool's view.

use hostproof_evidence::finding::{Outcome, fail};
use hostproof_evidence::json::brief;
use serde_json::{Value, json};

use super::connection::Connection;
use super::tool::Tool;
use crate::app::message::Message;

pub struct Resource {
    pub reply: Message,
    /// The content item that hosts take.
    pub item: Value,
    /// Its `_meta.ui`, or else that of its entry in the list.
    pub meta: Value,
}

impl Resource {
    /// A failure says what the server did wrong.
    pub(in crate::app) async fn read(server: &Connection, tool: &Tool) -> Outcome<Self> {
        let uri = tool.resource_uri();
        if !uri.is_string() {
            return Err(fail(format!("resourceUri is {}, not a string", brief(uri)), &tool.listed_in));
        }
        let reply = server.ask("resources/read", json!({ "uri": uri })).await?;
        let contents = reply.result_field("contents").as_array().map(Vec::as_slice).unwrap_or_default();
        let Some(item) = contents.iter().find(|item| item["uri"] == *uri).or(contents.first()).cloned()
        else {
            let answer = reply.error().map_or("no contents".into(), |it| format!("the error {}", brief(it)));
            return Err(fail(format!("resources/read of {uri} gave {answer}"), &reply.entry));
        };
        let mut meta = item["_meta"]["ui"].clone();
        if meta.is_null() {
            let pages = server.pages("resources/list").await.unwrap_or_default();
            let mut listed =
                pages.iter().filter_map(|page| page.result_field("resources").as_array()).flatten();
            meta = listed.find(|listing| listing["uri"] == *uri).map_or(meta, |it| it["_meta"]["ui"].clone());
        }
        Ok(Self { reply, item, meta })
    }

    /// Whether only its entry in the list has a `_meta.ui`.
    pub fn has_meta_only_in_list(&self) -> bool {
        self.item["_meta"]["ui"].is_null() && !self.meta.is_null()
    }

    /// Its HTML, unless that is a blob.
    pub fn text(&self) -> Option<&str> {
        self.item["text"].as_str()
    }
}
