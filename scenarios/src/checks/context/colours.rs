//! Whether a view's colours can match the page, under each theme.

use hostproof_fixtures::protocol::commands::FramesFollowScheme;
use hostproof_fixtures::protocol::queries::Theme;

use super::adapts;
use crate::prelude::*;
use crate::stories::theme::{Look, PRIMARY_COLOURS, looks};

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("colours")
            .takes(Counter, Trace::HARMLESS)
            .leaves(Counter, &[Trace::Requests])
            .check(&COLOR_SCHEME, color_scheme)
            .check(&PALETTE_UPDATED, palette_updated),
    ]
}

const COLOR_SCHEME: Check = Check {
    id: "context/color-scheme",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "https://github.com/archestra-ai/archestra/pull/6281",
    requirement: "A view's prefers-color-scheme is the theme that the page shows and that the view is told.",
    expected: "prefers-color-scheme: dark in the view on a dark page, and not on a light one",
    method: "The view reads its media query under each theme. A page of our own shows that this browser passes \
        a frame's color-scheme on.",
    fix: "set color-scheme on the view's frame, and `light dark` in the proxy's document",
    since: 3,
    needs: &[Need::View, Need::Page],
    may_need: &[Need::ToggleTheme],
    guided: Some(Proof::Attested),
    ..Check::BASE
};

async fn color_scheme(stage: &Stage) -> Outcome {
    let mut found = Vec::new();
    for Look { shown, context, prefers_dark, .. } in stage.shared(looks).await?.iter() {
        if *context.theme() != json!(shown) {
            continue;
        }
        let agrees = **prefers_dark == (*shown == Theme::Dark);
        if !agrees && !**stage.control(frames_follow_scheme).await? {
            return Ok(skipped("this browser does not pass a frame's color-scheme on to its document"));
        }
        let otherwise = format!("the view is told {shown}, and its prefers-color-scheme is not");
        found.push((format!("{shown} page"), pass_if(agrees, "the two agree", otherwise, prefers_dark)));
    }
    Ok(if found.is_empty() { unsupported("the view is not told the page's theme") } else { cases(found) })
}

/// The control. In a guided run, the view's own frames are the only ones in the client's browser that can be tried.
async fn frames_follow_scheme(stage: &Stage) -> Outcome<Recorded<bool>> {
    match stage.is_guided() {
        true => stage.view(Counter).await?.run(FramesFollowScheme {}).await,
        false => stage.page()?.run_control(&[], |_| FramesFollowScheme {}).await,
    }
}

const PALETTE_UPDATED: Check = Check {
    id: "context/palette-updated",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "https://github.com/PM-Shawn/Abu-Cowork/pull/422",
    requirement: "After a change of theme, a view's colour variables fit the new theme.",
    expected: "primary colours that use light-dark(), are sent again with new values, or refer to colours that change",
    method: "Compares the primary background and text colours that a running view has before and after the \
        profile's toggle_theme steps.",
    fix: "send styles.variables again with the new theme, or give each colour as light-dark(LIGHT, DARK)",
    since: 3,
    needs: &[Need::View, Need::Page, Need::ToggleTheme],
    guided: Some(Proof::Attested),
    ..Check::BASE
};

async fn palette_updated(stage: &Stage) -> Outcome {
    let looks = stage.shared(looks).await?;
    let [before, after] = &looks[..] else {
        return Ok(unsupported("the host restarts the view when the theme changes"));
    };
    let (old, new) = (before.context.style_variables(), after.context.style_variables());
    let given = Vec::from_iter(PRIMARY_COLOURS.into_iter().filter_map(|name| Some((name, old.get(name)?))));
    let looks_the_same = |name: &str| {
        let place = PRIMARY_COLOURS.iter().position(|primary| *primary == name);
        place.is_some_and(|place| before.colours.get(place) == after.colours.get(place))
    };
    let is_stale = |(name, value): &&(&str, &Value)| {
        !adapts(value) && new.get(*name) == Some(value) && looks_the_same(name)
    };
    Ok(match given.iter().find(is_stale) {
        _ if given.is_empty() => unsupported("the host gives no primary colours"),
        _ if *after.context.theme() != json!(after.shown) => {
            unsupported("the host does not notify the new theme")
        }
        Some((name, _)) => {
            fail(format!("the view was told the new theme, and {name} has its old value"), &after.colours)
        }
        None => pass("the colours fit both themes", &after.colours),
    })
}
