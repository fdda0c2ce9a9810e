//! Talking to the server under test, over stdio or Streamable HTTP.

mod arguments;
mod connection;
mod credentials;
mod event_watch;
mod remote;
mod resource;
mod sign_in;
mod tool;
mod transport;
mod unreadable;

pub(super) use self::connection::{Connection, Contact, Peer};
pub use self::connection::{EXTENSION, VIEW_TYPE};
pub(super) use self::credentials::published_name;
pub use self::credentials::{HIDDEN, hide_credentials, hide_header, is_plain_name, without_credentials};
pub use self::remote::{Remote, is_loopback};
pub use self::resource::Resource;
pub use self::sign_in::OAuth;
pub use self::tool::Tool;
pub use self::transport::Address;
