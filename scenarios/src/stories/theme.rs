//! Switching the host's theme under a running view.

use hostproof_fixtures::protocol::queries::Theme;
use hostproof_harness::stage::Within;

use crate::prelude::*;

/// Plays `toggle_theme`, and returns the theme that the page then shows. `None` if the host removed the view.
pub async fn toggle_theme(view: &View) -> Outcome<Option<Theme>> {
    let (stage, before) = (view.stage(), view.shown_theme().await?);
    stage.user().act(Action::ToggleTheme).await?;
    let changed = async || {
        Ok(match view.unless_gone(view.shown_theme().await) {
            Ok(None) => Some(None),
            Ok(Some(now)) if now != before => Some(Some(now)),
            // In the middle of a transition, the page is neither light nor dark.
            _ => None,
        })
    };
    let after = stage.until(Within::Reply, changed).await?;
    after.ok_or_else(|| {
        inconclusive("precondition: the `toggle_theme` steps do not change how the page looks")
    })
}

/// What a running view is told when the theme changes.
pub enum ThemeNotice {
    Right(Message),
    Wrong(Message),
    None,
    ViewRestarted,
}

/// Toggles the theme, and toggles it back.
pub async fn notice_of_new_theme(view: &View) -> Outcome<ThemeNotice> {
    // A notice of an earlier change must not be taken for this one.
    view.barrier().await?;
    let mark = view.stage().now();
    let shown = json!(toggle_theme(view).await?);
    let themed = || {
        let changes = view.notices(Notice::ContextChanged).into_iter();
        changes.filter(|change| change.seq() > mark && !change.changed_context().theme().is_null())
    };
    let right = || themed().find(|change| *change.changed_context().theme() == shown);
    let notified = view.unless_gone(view.wait(Within::Reply, right).await)?;
    view.stage().user().act(Action::ToggleTheme).await?;
    Ok(match notified {
        Some(Some(change)) => ThemeNotice::Right(change),
        Some(None) => themed().next_back().map_or(ThemeNotice::None, ThemeNotice::Wrong),
        None => ThemeNotice::ViewRestarted,
    })
}
