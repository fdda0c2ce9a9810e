//! Which needs a profile meets. It is known before anything starts.

use hostproof_evidence::check::{Check, Need};
use hostproof_evidence::finding::{Finding, skipped, unsupported};

use crate::profile::{Action, Feature, HostKind, ModelApi, Profile};

/// What meets the need, in words.
pub fn describe(need: Need) -> String {
    let words = match need {
        Need::View => "a view, and a channel to it",
        Need::Page => "the host's own page, through WebDriver",
        Need::WebHost => "a host that is a web page",
        Need::Model => "a host that uses the mock model",
        Need::SecondServer => "`servers = 2` in the profile",
        Need::Restart => "a host that the profile starts",
        Need::Log => "`observe.log` in the profile",
        Need::ExternalWarning => "`observe.external_warning` in the profile",
        Need::Blocklist => "`observe.blocklist` in the profile",
        _ => {
            return action(need).map(|action| format!("`{action}` steps in the profile")).unwrap_or_default();
        }
    };
    words.into()
}

fn action(need: Need) -> Option<Action> {
    Some(match need {
        Need::ApproveModelCall => Action::ApproveModelCall,
        Need::DenyModelCall => Action::DenyModelCall,
        Need::Approve => Action::Approve,
        Need::Deny => Action::Deny,
        Need::Decline => Action::Decline,
        Need::Cancel => Action::Cancel,
        Need::Close => Action::Close,
        Need::Reload => Action::Reload,
        Need::Reopen => Action::Reopen,
        Need::Maximize => Action::Maximize,
        Need::OpenEntrypoint => Action::OpenEntrypoint,
        Need::ToggleTheme => Action::ToggleTheme,
        Need::Revoke => Action::Revoke,
        Need::InstallPlugin => Action::InstallPlugin,
        Need::UpdatePlugin => Action::UpdatePlugin,
        Need::RemovePlugin => Action::RemovePlugin,
        Need::ListPluginProblems => Action::ListPluginProblems,
        _ => return None,
    })
}

pub(crate) fn missing_steps(action: Action) -> Finding {
    skipped(format!("add `{action}` steps to the profile"))
}

/// How a check with this need ends, if the profile does not meet it.
pub fn unmet(need: Need, profile: &Profile) -> Option<Finding> {
    let observe = &profile.observe;
    let (is_met, otherwise) = match need {
        Need::View | Need::Page => {
            (profile.kind != HostKind::Cli, unsupported("a host without a browser shows no views"))
        }
        Need::WebHost => (profile.kind == HostKind::Web, unsupported("this is asked of web hosts only")),
        Need::Model => (profile.model != ModelApi::None, unsupported("the host has no model")),
        Need::SecondServer => {
            (profile.servers >= 2, skipped("connect both `servers` in the profile, and set `servers = 2`"))
        }
        Need::Restart => (
            !profile.is_already_running(),
            skipped("this would cut the running host off from its server; let a [[process]] start it"),
        ),
        Need::Log => (observe.log.is_some(), skipped("name the host's log in the profile, as `observe.log`")),
        Need::ExternalWarning => (
            observe.external_warning.is_some(),
            skipped("give the warning's locator in the profile, as `observe.external_warning`"),
        ),
        Need::Blocklist => (
            observe.blocklist,
            skipped(
                "put `blocked_origin` on the host's blocklist in the profile, and set `observe.blocklist`",
            ),
        ),
        _ => {
            let action = action(need)?;
            let otherwise = match need {
                Need::InstallPlugin if profile.expects(Feature::Plugins) => {
                    skipped("the profile expects plugins: add `install_plugin` steps")
                }
                Need::InstallPlugin => {
                    unsupported("the profile neither expects plugins nor has `install_plugin` steps")
                }
                _ => missing_steps(action),
            };
            (profile.steps.get(&action).is_some_and(|steps| !steps.is_empty()), otherwise)
        }
    };
    (!is_met).then_some(otherwise)
}

/// The first need of the check that the profile does not meet, and the finding for it.
pub fn first_unmet(check: &Check, profile: &Profile) -> Option<(Need, Finding)> {
    check.needs.iter().find_map(|&need| Some((need, unmet(need, profile)?)))
}
