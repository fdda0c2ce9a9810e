//! Tests that go through the real binary, one module for each topic.

mod rig;
