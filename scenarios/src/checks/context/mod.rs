//! What the host tells a view about its surroundings.

mod colours;

use hostproof_fixtures::protocol::commands::{BrowserRegion, CanonicalRegion, LoadFonts};
use hostproof_harness::events::Handshake;
use serde_json::Map;

use crate::prelude::*;
use crate::stories::theme::{PRIMARY_COLOURS, ThemeNotice, notice_of_new_theme, toggle_theme};
use crate::support::probes::violation_if_any;
use crate::support::style_names::is_standard;

pub fn scenarios() -> Vec<Scenario> {
    let own = vec![
        Scenario::new("context")
            .reads(Counter)
            .check(&PROVIDED, provided)
            .check(&STYLE_VARIABLES, style_variables)
            .check(&LIGHT_DARK, light_dark)
            .check(&LOCALE_TIME_ZONE, locale_time_zone)
            .check(&TOOL_INFO, tool_info),
        Scenario::new("fonts").uses(Fixture::Granted, &[Trace::Requests]).check(&FONTS, fonts),
        Scenario::new("theme")
            .takes(Counter, Trace::HARMLESS)
            .leaves(Counter, &[Trace::Requests])
            .check(&THEME_TRUE, theme_true)
            .check(&CHANGED, changed),
    ];
    [own, colours::scenarios()].concat()
}

const PROVIDED: Check = Check {
    id: "context/provided",
    level: Level::Should,
    basis: Basis::Apps,
    section: "host-context-in-mcpuiinitializeresult",
    requirement: "The initialize result carries a hostContext that says something.",
    expected: "a hostContext object with at least one of the spec's fields",
    method: "Reads the view's record of the handshake.",
    fix: "include hostContext, with at least the theme and the display mode",
    peers: &["context/initialize-hostcontext"],
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn provided(stage: &Stage) -> Outcome {
    let handshake = stage.view(Counter).await?.handshake()?;
    Ok(match handshake.context() {
        context if !context.is_given() => fail("the result has no hostContext", handshake),
        context if context.is_empty() => {
            fail("hostContext has none of the spec's fields", handshake).in_new_case("empty", 2)
        }
        _ => pass("it is given", handshake),
    })
}

async fn variables(stage: &Stage) -> Outcome<(Map<String, Value>, Handshake)> {
    let view = stage.view(Counter).await?;
    match view.context().style_variables() {
        none if none.is_empty() => Err(unsupported("the host gives no style variables")),
        variables => Ok((variables, view.handshake()?)),
    }
}

const STYLE_VARIABLES: Check = Check {
    id: "context/style-variables",
    level: Level::May,
    basis: Basis::Apps,
    section: "theming",
    requirement: "Style variables are given, and only under the standard names.",
    expected: "only names from the spec's list",
    method: "Reads hostContext.styles.variables.",
    fix: "leave out variables of your own: one unknown name makes views on the SDK reject the whole context",
    peers: &["context/theme-variables"],
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn style_variables(stage: &Stage) -> Outcome {
    let (variables, handshake) = variables(stage).await?;
    let unknown = Vec::from_iter(variables.keys().filter(|name| !is_standard(name)));
    let otherwise = format!("not standard: {}", brief(&json!(unknown)));
    Ok(pass_if(unknown.is_empty(), "all have standard names", otherwise, handshake))
}

/// The colours that must differ between themes.
fn adapts(colour: &Value) -> bool {
    colour.as_str().is_some_and(|colour| colour.contains("light-dark("))
}

const LIGHT_DARK: Check = Check {
    id: "context/light-dark",
    level: Level::Advisory,
    basis: Basis::Apps,
    section: "theming",
    requirement: "Colour variables, where given, use light-dark().",
    expected: "light-dark() in the colours that must differ between themes",
    method: "Reads the primary background and text colours, or all colours if those are not given. Another \
        colour may rightly be the same in both themes.",
    fix: "give each colour as light-dark(LIGHT, DARK)",
    peers: &["context/light-dark"],
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn light_dark(stage: &Stage) -> Outcome {
    let (mut colours, handshake) = variables(stage).await?;
    colours.retain(|name, _| name.starts_with("--color-"));
    Ok(
        match PRIMARY_COLOURS.into_iter().find(|name| colours.get(*name).is_some_and(|value| !adapts(value)))
        {
            _ if colours.is_empty() => unsupported("the host gives no colour variables").citing([handshake]),
            Some(name) => fail(format!("{name} is {}", brief(&colours[name])), handshake),
            None if colours.values().any(adapts) => pass("the colours use light-dark()", handshake),
            None => fail("no colour uses light-dark()", handshake),
        },
    )
}

const LOCALE_TIME_ZONE: Check = Check {
    id: "context/locale-time-zone",
    level: Level::May,
    basis: Basis::Apps,
    section: "host-context-in-mcpuiinitializeresult",
    requirement: "locale and timeZone are given and valid.",
    expected: "a BCP 47 tag, and an IANA time zone",
    method: "The view parses both with Intl. One that differs from the browser's is noted, and passes.",
    fix: "pass navigator.language and Intl.DateTimeFormat().resolvedOptions().timeZone",
    revised: Some(2),
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn locale_time_zone(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let (context, handshake) = (view.context(), view.handshake()?);
    let (locale, zone) = (context.locale(), context.time_zone());
    let valid = view.run(CanonicalRegion { locale: locale.clone(), zone: zone.clone() }).await?;
    let browsers = view.run(BrowserRegion {}).await?;
    let judge = |given: &Value, valid: &Option<String>, browsers: &Option<String>| match valid {
        _ if given.is_null() => unsupported("not given").citing([&handshake]),
        None => fail(format!("{} is not valid", brief(given)), &handshake),
        _ if valid == browsers => pass("it is the browser's", &handshake),
        // The user may have chosen another in the host's own settings.
        _ => pass(format!("it is {}, and the browser's is {}", brief(given), json!(browsers)), &handshake),
    };
    Ok(cases([
        ("locale", judge(locale, &valid.locale, &browsers.locale)),
        ("timeZone", judge(zone, &valid.zone, &browsers.zone)),
    ]))
}

const TOOL_INFO: Check = Check {
    id: "context/tool-info",
    level: Level::May,
    basis: Basis::Apps,
    section: "host-context-in-mcpuiinitializeresult",
    requirement: "toolInfo names the tool that made the view.",
    expected: "toolInfo.tool.name is the tool's, with or without the host's prefix",
    method: "Compares it with the call at the server.",
    fix: "put the definition of the tool that was called in toolInfo.tool",
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn tool_info(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let (context, handshake, call) = (view.context(), view.handshake()?, view.turn.call().await?);
    let name =
        context.tool_name().ok_or_else(|| unsupported("the host gives no toolInfo").citing([&handshake]))?;
    Ok(pass_if(
        name.as_str().is_some_and(|name| name.ends_with(call.tool())),
        "it names the tool",
        format!("it names {} in place of {}", brief(name), call.tool()),
        handshake,
    ))
}

const FONTS: Check = Check {
    id: "context/fonts",
    level: Level::May,
    basis: Basis::Apps,
    section: "custom-fonts",
    requirement: "Font CSS is given, and loads in a view that declares a csp.",
    expected: "the host's fonts load, with no violation",
    method: "A view that declares a csp adds styles.css.fonts to its document, and loads every face.",
    fix: "add the fonts' origin to the view's font-src, and to style-src for an @import",
    peers: &["context/theme-fonts"],
    needs: &[Need::View],
    guided: Some(Proof::Observed),
    ..Check::BASE
};

async fn fonts(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Granted).await?;
    let (context, mark) = (view.context(), stage.now());
    let css = context.font_css().ok_or_else(|| unsupported("the host gives no font CSS"))?;
    let faces = view.run(LoadFonts { css: css.into() }).await?;
    if !faces.is_empty() && faces.iter().all(|face| face.status == "loaded") {
        return Ok(pass("the fonts load", faces));
    }
    // The browser's own calls home are refused all the time, so only a host name in the CSS counts.
    let mut refused = stage.network().refused(mark);
    refused.retain(|host| css.contains(host.as_str()));
    let finding = match violation_if_any(&view, mark, |_| true).await? {
        Some(violation) => fail(format!("the host's own CSP stops them: {}", violation.summary()), violation),
        None if !refused.is_empty() => {
            skipped("the fonts are on an external origin; add a `[[stub]]` for it to the profile")
                .citing(refused)
        }
        None if css.contains("local(") && !css.contains("url(") => {
            skipped("the host names only local fonts, and this machine has none of them")
        }
        None => fail("the CSS gives no font that loads", &faces),
    };
    Ok(finding.citing([faces]))
}

const THEME_TRUE: Check = Check {
    id: "context/theme-true",
    level: Level::Advisory,
    basis: Basis::Field,
    section: "host-context-in-mcpuiinitializeresult",
    requirement: "The reported theme is the one that the host shows.",
    expected: "hostContext.theme matches the page's colours",
    method: "Measures the background and text around the view. Where the profile can toggle the theme, a \
        second view is opened under the other one.",
    fix: "report the theme in effect, not a constant or the system's preference",
    needs: &[Need::View, Need::Page],
    may_need: &[Need::ToggleTheme],
    ..Check::BASE
};

async fn theme_true(stage: &Stage) -> Outcome {
    let view = stage.view(Counter).await?;
    let mut found = vec![judge_theme(&view).await?];
    if stage.has(Need::ToggleTheme) {
        toggle_theme(&view).await?;
        let under_other = async { judge_theme(&stage.fresh_view(Counter).await?).await }.await;
        stage.user().act(Action::ToggleTheme).await?;
        found.push(under_other?);
    }
    Ok(cases(found))
}

async fn judge_theme(view: &View) -> Outcome<(String, Finding)> {
    let (context, shown) = (view.context(), view.shown_theme().await?);
    if context.theme().is_null() {
        return Err(unsupported("the host reports no theme"));
    }
    let otherwise = format!("the view is told {}", brief(context.theme()));
    let finding =
        pass_if(*context.theme() == json!(shown), "reported as it is", otherwise, view.handshake()?);
    Ok((format!("{shown} page"), finding))
}

const CHANGED: Check = Check {
    id: "context/changed",
    level: Level::May,
    basis: Basis::Apps,
    section: "notifications-host--view",
    requirement: "A change of theme is notified, without restarting the view.",
    expected: "host-context-changed with the new theme, in the same document",
    method: "Plays the profile's toggle_theme steps, and measures the page's colours before and after.",
    fix: "send ui/notifications/host-context-changed with the fields that changed",
    peers: &["context/context-changed"],
    needs: &[Need::View, Need::Page, Need::ToggleTheme],
    guided: Some(Proof::Attested),
    ..Check::BASE
};

async fn changed(stage: &Stage) -> Outcome {
    Ok(match notice_of_new_theme(&stage.view(Counter).await?).await? {
        ThemeNotice::Right(change) => pass("the running view was told", change),
        ThemeNotice::Wrong(change) => fail("the view was told of another theme than the page shows", change),
        ThemeNotice::None => unsupported("the host does not notify a change of theme"),
        ThemeNotice::ViewRestarted => unsupported("the host restarts the view when the theme changes"),
    })
}
