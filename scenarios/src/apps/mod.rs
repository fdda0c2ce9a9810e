//! The checks of `hostproof app`, which judge an MCP App and not a host. Each is declared above its judge.

mod fallback;
mod messages;
mod plans;
mod policy;
mod rendering;
mod resource;
mod survival;

use std::collections::BTreeSet;

use hostproof_harness::app::{Checks, Seen, Showing, Subject};
use hostproof_harness::journal::Seq;
use hostproof_harness::verdict::Status;

use crate::support::prelude::*;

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
            (&rendering::PAINTS, |tool| Box::pin(rendering::paints(tool))),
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

/// Turns the failure of another check into this one's precondition.
fn after<T>(check: &'static Check, outcome: Outcome<T>) -> Outcome<T> {
    outcome.map_err(|finding| match finding.status {
        Status::Fail => inconclusive(format!("{} failed, so this cannot be tried", check.id)).because(check),
        _ => finding,
    })
}

fn passed(finding: Finding) -> Outcome<()> {
    if finding.status == Status::Pass { Ok(()) } else { Err(finding) }
}

/// Goes on only if a host would show the view at all.
async fn showable(subject: &Subject<'_>) -> Outcome<()> {
    after(&resource::EXISTS, subject.resource().await)?;
    after(&resource::SCHEME, passed(resource::scheme(subject).await?))?;
    after(&resource::MIME_TYPE, passed(resource::mime_type(subject).await?))
}

/// The view's ordinary life, and the journal's mark for it at rest.
async fn shown<'a>(subject: &'a Subject<'_>) -> Outcome<(&'a Showing, Seq)> {
    showable(subject).await?;
    // A frozen page may not have reported all that its view did, so only one check judges it.
    let (showing, at_rest) = after(&rendering::PAINTS, subject.ordinary().await)?;
    if !showing.has_loaded() {
        let lost = showing.seen(Seen::Lost);
        let why = lost.first().and_then(|lost| lost.data["text"].as_str());
        return Err(inconclusive(why.unwrap_or("the host did not load the view")).citing(lost));
    }
    Ok((showing, at_rest))
}

/// The same, for a view that completed its handshake.
async fn connected<'a>(subject: &'a Subject<'_>) -> Outcome<(&'a Showing, Seq)> {
    let (showing, at_rest) = shown(subject).await?;
    if !showing.is_initialized() {
        after(&messages::INITIALIZE, passed(messages::initialize(subject).await?))?;
        after(&messages::INITIALIZED, passed(messages::initialized(subject).await?))?;
    }
    Ok((showing, at_rest))
}

/// The declared origins that the guard refused, in words.
fn refused_origins(showing: &Showing) -> Option<String> {
    let urls = showing.refused().into_iter().filter_map(|entry| entry.data["url"].as_str());
    let origins = BTreeSet::from_iter(urls.filter_map(policy::origin_of));
    let origins = Some(Vec::from_iter(origins).join(", ")).filter(|origins| !origins.is_empty())?;
    Some(format!("hostproof's guard refused {origins}, which the view declares"))
}

/// A failure, unless the view was denied an origin that it has a right to.
fn fail_unless_refused(showing: &Showing, observed: impl Into<String>) -> Finding {
    match refused_origins(showing) {
        Some(refusal) => {
            inconclusive(format!("{refusal}; without it, {}", observed.into())).citing(showing.refused())
        }
        None => fail(observed),
    }
}

/// The same for something that did not happen, which may also have waited for a call that was not run.
fn fail_unless_hindered(subject: &Subject, showing: &Showing, observed: impl Into<String>) -> Finding {
    match showing.withheld.first() {
        Some(tool) => skipped(format!(
            "{}, but its call of {tool} was not run, since that is not marked read-only; {}",
            observed.into(),
            subject.permission()
        )),
        None => fail_unless_refused(showing, observed),
    }
}
