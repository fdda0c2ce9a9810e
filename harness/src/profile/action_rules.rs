//! What makes a profile's actions and its own checks valid.

use std::collections::BTreeSet;

use serde_json::json;

use super::rules::retain_each;
use super::{Action, HostKind, ModelApi, Place, Profile, Review, Scope, Step, saved_names};

/// The actions that answer something which the host may or may not show.
const ANSWERS: [Action; 7] = [
    Action::DenyModelCall,
    Action::ApproveModelCall,
    Action::Reveal,
    Action::Approve,
    Action::Deny,
    Action::Confirm,
    Action::Decline,
];

impl Review<'_> {
    pub(super) fn actions_and_checks(&mut self, profile: &mut Profile, scope: &Scope) {
        let has_browser = profile.kind != HostKind::Cli;
        let of_checks = profile.checks.iter().map(|check| &check.steps);
        let scope =
            scope.clone().with("saved", saved_names(profile.steps.values().chain(of_checks).flatten()));

        profile.steps.retain(|action, steps| {
            let place = Place::of("steps").key(&action.to_string());
            self.steps(&place, steps, &scope_of(*action, scope.clone()), has_browser);
            if ANSWERS.contains(action) && steps.first().is_some_and(|first| !looks_for_something(first)) {
                let title = format!("the first step of `{action}` cannot tell whether the host is asking");
                let help =
                    "start with a `click`, `fill`, `wait`, `expect` or `dialog` that matches only while the host is asking";
                self.flag_key(&place, title, help);
            }
            !steps.is_empty()
        });
        self.required_action(profile);

        let mut ids = BTreeSet::new();
        retain_each(&mut profile.checks, "check", |place, check| {
            let (applies, scope) = self.when(place, check.when.as_deref(), &scope);
            self.plain_name(&place.key("id"), &check.id);
            if applies && !ids.insert(check.id.clone()) {
                self.flag(&place.key("id"), "another check has this id", "rename one of them");
            }
            self.steps(&place.key("steps"), &mut check.steps, &scope, has_browser || !applies);
            if applies && check.steps.iter().all(|step| step.optional) {
                self.flag(
                    &place.key("steps"),
                    "this check cannot fail",
                    "give it a step that is not optional",
                );
            }
            applies
        });
    }

    fn required_action(&mut self, profile: &Profile) {
        let has = |action| profile.steps.contains_key(&action);
        let (needed, host, help) = match profile.model {
            ModelApi::None => {
                (Action::Call, "without a model", "add the steps that run {{ tool }} under [steps]")
            }
            _ if has(Action::Call) => (Action::Send, "with a model", "add it, or write `model = \"none\"`"),
            _ => (Action::Send, "with a model", "add the steps that send {{ prompt }} under [steps]"),
        };
        if !has(needed) {
            let place = Place::of("steps").key(&needed.to_string());
            self.flag(&place, format!("a host {host} needs the action `{needed}`"), help);
        }
    }
}

/// Adds the names that only this action is given.
fn scope_of(action: Action, scope: Scope) -> Scope {
    match action {
        Action::Send | Action::Reopen => scope.with("prompt", "prompt"),
        Action::Call | Action::OpenEntrypoint => scope.with_call(),
        Action::InstallPlugin | Action::UpdatePlugin | Action::RemovePlugin => {
            scope.with("plugin", json!({"dir": "/plugins/name", "name": "name", "root": "/plugins"}))
        }
        _ => scope,
    }
}

fn looks_for_something(step: &Step) -> bool {
    [&step.click, &step.fill, &step.wait, &step.expect].iter().any(|verb| verb.is_some())
        || step.dialog.is_some()
}
