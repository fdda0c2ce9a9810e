//! Tests that go through the real binary, one module for each topic.

mod reference_host;
mod rig;

mod evidence;
mod profiles;

mod browser;

mod playground;

mod steps;
