//! Talking to the server under test, over stdio or Streamable HTTP.

mod connection;
mod credentials;
mod event_watch;
mod tool;
mod transport;
mod unreadable;

pub(super) use self::connection::{Connection, Peer};
pub use self::connection::{EXTENSION, VIEW_TYPE};
pub(super) use self::credentials::published_name;
pub use self::credentials::{hide_credentials, is_plain_name, without_credentials};
pub use self::tool::Tool;
pub use self::transport::Address;
