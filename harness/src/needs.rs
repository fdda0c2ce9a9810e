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
        Need::Confirm => Action::Confirm,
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
        Need::Log => (
            observe.log.is_some(),
            skipped("name the host's log in the profile: set `log` under `[observe]`"),
        ),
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

/// The actions that a guided run asks of the person.
pub(crate) const OF_A_PERSON: [Action; 5] =
    [Action::Approve, Action::Deny, Action::Confirm, Action::Reload, Action::ToggleTheme];

/// Like [`unmet`], in a guided run. The view stands in for the page, as far as it can.
pub fn unmet_when_guided(need: Need, is_web: bool) -> Option<Finding> {
    let lack = match need {
        Need::View | Need::Page => return None,
        Need::WebHost => return (!is_web).then(|| unsupported("this is asked of web hosts only")),
        _ if action(need).is_some_and(|action| OF_A_PERSON.contains(&action)) => return None,
        Need::Model => "cannot see what the client tells its model",
        Need::SecondServer => "has only one server",
        Need::Restart => "cannot start the client again",
        Need::Log | Need::ExternalWarning | Need::Blocklist => {
            "knows nothing of the client's log and settings"
        }
        Need::InstallPlugin | Need::UpdatePlugin | Need::RemovePlugin | Need::ListPluginProblems => {
            "installs no plugins"
        }
        _ => "cannot act at the right moment",
    };
    Some(skipped(format!("a guided run {lack}")))
}

/// How a check ends that a guided run does not try. `None` if it does.
pub fn beyond_guided_run(check: &Check) -> Option<Finding> {
    let unmet = || check.needs.iter().find_map(|&need| unmet_when_guided(need, true));
    let otherwise = || skipped("a guided run cannot stage this, or cannot see it from inside a view");
    check.guided.is_none().then(|| unmet().unwrap_or_else(otherwise))
}
