//! Tests that go through the real binary, one module for each topic.

mod reference_host;
mod rig;

mod evidence;
mod profiles;

mod browser;

mod playground;

mod selftest;
mod steps;

mod app;
mod mcp_server;
mod negative;
mod real_hosts;
mod structure;
mod support;

mod cli_hosts;
mod electron;
mod engines;
mod guided;
mod own_host;
mod plugins;

mod gate;
mod inputs;
mod reproduce;
