//! Switching the host's theme under a running view.

use hostproof_fixtures::protocol::commands::{PrefersDark, ResolveColours};
use hostproof_fixtures::protocol::queries::Theme;
use hostproof_harness::events::HostContext;
use hostproof_harness::stage::Within;

use crate::prelude::*;

pub const PRIMARY_COLOURS: [&str; 2] = ["--color-background-primary", "--color-text-primary"];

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

/// What a view knows and sees under one theme of the page.
pub struct Look {
    pub shown: Theme,
    pub context: HostContext,
    pub prefers_dark: Recorded<bool>,
    /// What the values of [`PRIMARY_COLOURS`] are in the view. A value may refer to a variable that the host sets there.
    pub colours: Recorded<Vec<String>>,
}

/// The plain view under the page's first theme and then, if it lasts through the change, under the other.
pub async fn looks(stage: &Stage) -> Outcome<Vec<Look>> {
    let view = stage.view(Counter).await?;
    let mut looks = vec![look(&view, view.shown_theme().await?).await?];
    if stage.has(Need::ToggleTheme) {
        let under_other = async {
            let Some(shown) = toggle_theme(&view).await? else { return Ok(None) };
            view.unless_gone(look(&view, shown).await)
        };
        let under_other = under_other.await;
        stage.user().act(Action::ToggleTheme).await?;
        looks.extend(under_other?);
    }
    Ok(looks)
}

async fn look(view: &View, shown: Theme) -> Outcome<Look> {
    view.barrier().await?;
    let is_told = || (*view.context().theme() == json!(shown)).then_some(());
    let is_told = view.wait(Within::Quiet, is_told).await?.is_some();
    // The browser passes a colour scheme down one frame at a time.
    let agrees =
        async || Ok(Some(view.run(PrefersDark {}).await?).filter(|it| **it == (shown == Theme::Dark)));
    let prefers_dark =
        match view.stage().until(if is_told { Within::Reply } else { Within::Now }, agrees).await? {
            Some(agreeing) => agreeing,
            None => view.run(PrefersDark {}).await?,
        };
    let context = view.context();
    let given = context.style_variables();
    let values =
        PRIMARY_COLOURS.map(|name| given.get(name).and_then(Value::as_str).unwrap_or_default().to_owned());
    if values.iter().any(|value| value.contains("var(")) {
        // No message tells the view when such a variable changes.
        view.stage().quiet().await;
    }
    let colours = view.run(ResolveColours { values: values.into() }).await?;
    Ok(Look { shown, context, prefers_dark, colours })
}
