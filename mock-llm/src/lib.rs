//! A scripted, streaming model server.
