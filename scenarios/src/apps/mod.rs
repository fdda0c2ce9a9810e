//! The checks of `hostproof app`, which judge an MCP App and not a host.

mod content;
mod excuses;
mod fallback;
mod legibility;
mod messages;
mod other_hosts;
mod plans;
mod policy;
mod prelude;
mod rendering;
mod resource;
mod responses;
mod sdk;
mod shown;
mod size;
mod survival;
mod suspects;

use hostproof_harness::app::Checks;
use hostproof_harness::app::Uses::{Axe, Server, View, Workbench};

/// In the order of a run.
pub fn checks() -> Checks {
    Checks {
        of_each_tool: vec![
            (&resource::EXTENSION, Server, |tool| Box::pin(resource::extension(tool))),
            (&resource::EXISTS, Server, |tool| Box::pin(resource::exists(tool))),
            (&resource::SCHEME, Server, |tool| Box::pin(resource::scheme(tool))),
            (&resource::MIME_TYPE, Server, |tool| Box::pin(resource::mime_type(tool))),
            (&resource::HTML, Server, |tool| Box::pin(resource::html(tool))),
            (&resource::METADATA, Server, |tool| Box::pin(resource::metadata(tool))),
            (&messages::INITIALIZE, View, |tool| Box::pin(messages::initialize(tool))),
            (&messages::INITIALIZED, View, |tool| Box::pin(messages::initialized(tool))),
            (&messages::JSON_RPC, Workbench, |tool| Box::pin(messages::json_rpc(tool))),
            (&sdk::HANDSHAKE, View, |tool| Box::pin(sdk::handshake(tool))),
            (&sdk::MESSAGES, View, |tool| Box::pin(sdk::messages(tool))),
            (&shown::PAINTS, View, |tool| Box::pin(rendering::paints(tool))),
            (&rendering::NO_ERRORS, View, |tool| Box::pin(rendering::no_errors(tool))),
            (&rendering::SHOWS_NO_ERROR, View, |tool| Box::pin(rendering::shows_no_error(tool))),
            (&policy::POLICY, View, |tool| Box::pin(policy::policy(tool))),
            (&messages::TEARDOWN, Workbench, |tool| Box::pin(messages::teardown(tool))),
            (&responses::SHOWS_RESULT, View, |tool| Box::pin(responses::shows_result(tool))),
            (&survival::ERROR, Workbench, |tool| Box::pin(survival::error(tool))),
            (&survival::CANCEL, Workbench, |tool| Box::pin(survival::cancel(tool))),
            (&survival::DARK, Workbench, |tool| Box::pin(survival::dark(tool))),
            (&responses::RESPONDS, Workbench, |tool| Box::pin(responses::responds(tool))),
            (&legibility::READABLE, View, |tool| Box::pin(legibility::readable(tool))),
            (&legibility::CONTRAST, Axe, |tool| Box::pin(legibility::contrast(tool))),
            (&legibility::ACCESSIBLE, Axe, |tool| Box::pin(legibility::accessible(tool))),
            (&size::USABLE, Workbench, |tool| Box::pin(size::usable(tool))),
            (&size::REPORTED, Workbench, |tool| Box::pin(size::reported(tool))),
            (&size::PHONE, Workbench, |tool| Box::pin(size::phone(tool))),
            (&other_hosts::OPAQUE_ORIGIN, Workbench, |tool| Box::pin(other_hosts::opaque_origin(tool))),
            (&other_hosts::META_ON_CONTENT, Workbench, |tool| Box::pin(other_hosts::meta_on_content(tool))),
            (&fallback::TEXT, Server, |tool| Box::pin(fallback::text(tool))),
            (&fallback::SAME_RESULT, Server, |tool| Box::pin(fallback::same_result(tool))),
        ],
        of_each_test: &plans::PLAN,
        of_each_golden_file: &plans::GOLDEN,
        conduct: plans::conduct,
        of_hosts: crate::checks::all,
        suspects: suspects::of,
    }
}
