//! The model through its router. The official clients test the real binary, in `contract/`.

// Helpers outside `#[test]` functions fail a test by panicking too.
#![allow(clippy::unwrap_used)]

mod http;
mod scripts;
mod side_requests;
mod streams;
mod support;
