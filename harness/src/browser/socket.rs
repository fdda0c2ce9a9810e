//! Commands, replies and events over a WebSocket. WebDriver BiDi and DevTools share this message format.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Context;
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use tokio_util::task::AbortOnDropHandle;

use super::error::{BrowserError, Result};

/// A method and its parameters.
pub(super) type Command = (&'static str, Value);

/// Takes each event's method and parameters, and may return a command to send in response.
pub(super) trait Listener: FnMut(&str, Value) -> Option<Command> + Send + 'static {}

impl<F: FnMut(&str, Value) -> Option<Command> + Send + 'static> Listener for F {}

type Reply = oneshot::Sender<Result<Value>>;

/// Dropping it closes the connection.
pub(super) struct Socket {
    commands: mpsc::UnboundedSender<(Command, Reply)>,
    _task: AbortOnDropHandle<()>,
}

impl Socket {
    pub async fn connect(url: &str, limit: Duration, listener: impl Listener) -> anyhow::Result<Self> {
        // With a size limit, one huge console message would close the connection.
        let config = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
        let connecting = tokio_tungstenite::connect_async_with_config(url, Some(config), true);
        let (stream, _) = tokio::time::timeout(limit, connecting).await.context("no answer")??;
        let (commands, queue) = mpsc::unbounded_channel();
        let connection = Connection { stream, last_id: 0, waiting: HashMap::new() };
        Ok(Self { commands, _task: AbortOnDropHandle::new(tokio::spawn(connection.run(queue, listener))) })
    }

    /// Sends the command at once, so commands keep their order. The caller sets the time limit.
    pub fn ask(&self, method: &'static str, params: Value) -> impl Future<Output = Result<Value>> + use<> {
        let (reply, answer) = oneshot::channel();
        // If the task has ended, `reply` is dropped, which the wait below reports.
        let _ = self.commands.send(((method, params), reply));
        async { answer.await.map_err(|_| BrowserError::Dead("the connection to it closed".into()))? }
    }
}

/// Owned by one task. When that ends, every command that still waits for its reply fails.
struct Connection {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    last_id: u64,
    waiting: HashMap<u64, Reply>,
}

impl Connection {
    async fn run(
        mut self,
        mut queue: mpsc::UnboundedReceiver<(Command, Reply)>,
        mut listener: impl Listener,
    ) {
        loop {
            tokio::select! {
                Some((command, reply)) = queue.recv() => {
                    let id = self.send(command).await;
                    self.waiting.insert(id, reply);
                }
                message = self.stream.next() => match message {
                    Some(Ok(Message::Text(text))) => self.receive(&text, &mut listener).await,
                    Some(Ok(_)) => {}
                    Some(Err(_)) | None => return,
                },
            }
        }
    }

    async fn send(&mut self, (method, params): Command) -> u64 {
        self.last_id += 1;
        let command = json!({ "id": self.last_id, "method": method, "params": params });
        // A broken socket also ends the stream of messages, and with it this task.
        let _ = self.stream.send(Message::text(command.to_string())).await;
        self.last_id
    }

    async fn receive(&mut self, text: &str, listener: &mut impl Listener) {
        let Ok(mut message) = serde_json::from_str::<Value>(text) else { return };
        let content = message.get_mut("params").map(Value::take).unwrap_or_default();
        if let Some(method) = message["method"].as_str() {
            if let Some(command) = listener(method, content) {
                self.send(command).await;
            }
        } else if let Some(reply) = message["id"].as_u64().and_then(|id| self.waiting.remove(&id)) {
            // The caller may have stopped waiting.
            let _ = reply.send(outcome(message));
        }
    }
}

fn outcome(mut reply: Value) -> Result<Value> {
    let Some(error) = reply.get("error") else { return Ok(reply["result"].take()) };
    // BiDi has an error code with a message beside it. DevTools has the message inside the error.
    let texts = [&reply["message"], &error["message"], error];
    let text = texts.into_iter().filter_map(Value::as_str).find(|text| !text.is_empty());
    Err(BrowserError::Other(text.unwrap_or_default().into()))
}
