//! Notices an event of a server's HTTP stream that cannot be read. The MCP library drops such an event without a
//! word, so the server would seem to hang. Also adds the OAuth token to each request.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use futures::StreamExt;
use http::{HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse, StreamableHttpResponseLimits,
};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::sign_in::Tokens;
use super::unreadable::{self, LONGEST_MESSAGE};

type Headers = HashMap<HeaderName, HeaderValue>;
type Result<T> = std::result::Result<T, StreamableHttpError<reqwest::Error>>;

#[derive(Clone)]
pub(super) struct WatchingClient {
    pub client: reqwest::Client,
    pub tokens: Arc<OnceLock<Tokens>>,
    /// Each completes "the server …".
    pub complaints: UnboundedSender<String>,
}

impl WatchingClient {
    async fn token(&self) -> Result<Option<String>> {
        let Some(tokens) = self.tokens.get() else { return Ok(None) };
        Ok(Some(tokens.current().await?))
    }

    fn watch(&self, events: BoxedSseResponse) -> BoxedSseResponse {
        let complaints = self.complaints.clone();
        let watched = events.inspect(move |event| {
            let complaint = match event {
                Ok(event) => event
                    .data
                    .as_deref()
                    .and_then(|data| unreadable::message(data, &serde_json::from_str::<Value>(data).err()?)),
                Err(error) => unreadable::past_a_limit(&error.to_string()),
            };
            if let Some(complaint) = complaint {
                drop(complaints.send(complaint));
            }
        });
        watched.boxed()
    }
}

impl StreamableHttpClient for WatchingClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse> {
        let token = self.token().await?;
        let mut limits = StreamableHttpResponseLimits::default();
        (limits.max_json_response_size, limits.max_sse_event_size) = (LONGEST_MESSAGE, LONGEST_MESSAGE);
        let posted =
            self.client.post_message_with_response_limits(uri, message, session, token, headers, limits);
        Ok(match posted.await? {
            StreamableHttpPostResponse::Sse(events, session) => {
                StreamableHttpPostResponse::Sse(self.watch(events), session)
            }
            other => other,
        })
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse> {
        let opened = self.client.get_stream_with_max_sse_event_size(
            uri,
            session,
            last_event,
            self.token().await?,
            headers,
            LONGEST_MESSAGE,
        );
        Ok(self.watch(opened.await?))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<()> {
        self.client.delete_session(uri, session, self.token().await?, headers).await
    }
}
