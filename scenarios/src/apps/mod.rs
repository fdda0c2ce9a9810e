//! The checks of `hostproof app`, which judge an MCP App and not a host.

mod excuses;
mod fallback;
mod messages;
mod plans;
mod policy;
mod prelude;
mod rendering;
mod resource;
mod shown;
mod survival;

use hostproof_harness::app::Checks;

/// In the order of a run.
pub fn checks() -> Checks {
    Checks {
        of_each_tool: vec![
            (&resource::EXTENSION, |tool| Box::pin(resource::extension(tool))),
            (&resource::EXISTS, |tool| Box::pin(resource::exists(tool))),
            (&resource::SCHEME, |tool| Box::pin(resource::scheme(tool))),
            (&resource::MIME_TYPE, |tool| Box::pin(resource::mime_type(tool))),
            (&resource::HTML, |tool| Box::pin(resource::html(tool))),
            (&resource::METADATA, |tool| Box::pin(resource::metadata(tool))),
            (&messages::INITIALIZE, |tool| Box::pin(messages::initialize(tool))),
            (&messages::INITIALIZED, |tool| Box::pin(messages::initialized(tool))),
            (&messages::JSON_RPC, |tool| Box::pin(messages::json_rpc(tool))),
            (&shown::PAINTS, |tool| Box::pin(rendering::paints(tool))),
            (&rendering::NO_ERRORS, |tool| Box::pin(rendering::no_errors(tool))),
            (&policy::POLICY, |tool| Box::pin(policy::policy(tool))),
            (&messages::TEARDOWN, |tool| Box::pin(messages::teardown(tool))),
            (&survival::ERROR, |tool| Box::pin(survival::error(tool))),
            (&survival::CANCEL, |tool| Box::pin(survival::cancel(tool))),
            (&survival::DARK, |tool| Box::pin(survival::dark(tool))),
            (&fallback::TEXT, |tool| Box::pin(fallback::text(tool))),
            (&fallback::SAME_RESULT, |tool| Box::pin(fallback::same_result(tool))),
        ],
        of_each_test: &plans::PLAN,
        of_each_golden_file: &plans::GOLDEN,
        conduct: plans::conduct,
    }
}
