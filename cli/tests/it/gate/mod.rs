//! What turns a run red, and what must not.
