//! What a page asks of whatever works its host.

use std::time::Duration;

use async_trait::async_trait;
use hostproof_evidence::finding::Outcome;
use serde_json::Value;

use crate::app::plan::HostAction;
use crate::browser::Frame;

/// How a view comes to be shown.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::app) enum Opening {
    /// Its tool is called.
    Call,
    /// It is given its input, and its tool is not called.
    Show,
    /// It is not even given its input.
    Untold,
}

pub(in crate::app) enum Act<'a> {
    /// Gives the latest view a result, after any `arguments` as its input.
    Deliver {
        result: &'a Value,
        arguments: Option<&'a Value>,
    },
    Host(HostAction),
    /// From now on the frames keep their size.
    IgnoreSizes,
}

#[async_trait(?Send)]
pub(in crate::app) trait Driver {
    /// Returns the view's id.
    async fn start(&self, tool: &str, arguments: &Value, opening: Opening) -> Outcome<String>;

    /// It is `inconclusive` if the host is in no state for that, and `skipped` if this host cannot be made to do it.
    async fn act(&self, act: Act<'_>) -> Outcome<()>;

    /// Returns once the journal holds all that the views have done so far. A view gets `limit` to say so.
    async fn catch_up(&self, limit: Duration) -> Outcome<()>;

    /// The frame of the latest view.
    async fn view(&self) -> Outcome<Option<Frame>>;

    /// How many frames deep its views are, once that is known.
    fn view_depth(&self) -> Option<usize>;

    /// Whether the journal hears of the views only through [`Self::catch_up`].
    fn is_polled(&self) -> bool;

    /// Whether the model has yet to end its turn, at which some hosts start the view again.
    fn is_mid_turn(&self) -> bool;
}
