//! What the host tells a view about its surroundings.

use hostproof_harness::journal::Kind;

use crate::support::layout::shown_theme;
use crate::support::prelude::*;
use crate::support::style_names::is_standard;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("context")
            .check(&PROVIDED, provided)
            .check(&STYLE_VARIABLES, style_variables)
            .check(&LIGHT_DARK, light_dark)
            .check(&LOCALE_TIME_ZONE, locale_time_zone)
            .check(&TOOL_INFO, tool_info)
            .check(&FONTS, fonts),
        Scenario::new("theme").check(&CHANGED, changed).check(&THEME_TRUE, theme_true),
    ]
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
    ..Check::BASE
};

async fn provided(stage: &Stage) -> Outcome {
    let reply = stage.view(Fixture::Counter).await?.handshake();
    const FIELDS: &str = "toolInfo theme styles displayMode availableDisplayModes containerDimensions locale \
        timeZone userAgent platform deviceCapabilities safeAreaInsets";
    let context = reply.as_ref().map_or(&Value::Null, |reply| &reply.data["result"]["hostContext"]);
    let finding = if !context.is_object() {
        fail("the result has no hostContext")
    } else if FIELDS.split(' ').all(|field| context[field].is_null()) {
        fail("hostContext has none of the spec's fields").in_new_case("empty", 2)
    } else {
        pass("it is given")
    };
    Ok(finding.citing(&reply))
}

async fn variables(stage: &Stage) -> Outcome<(View, serde_json::Map<String, Value>)> {
    let view = stage.view(Fixture::Counter).await?;
    match view.context("styles")["variables"].as_object().filter(|variables| !variables.is_empty()) {
        Some(variables) => Ok((view, variables.clone())),
        None => Err(unsupported("the host gives no style variables")),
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
    ..Check::BASE
};

async fn style_variables(stage: &Stage) -> Outcome {
    let (view, variables) = variables(stage).await?;
    let unknown: Vec<_> = variables.keys().filter(|name| !is_standard(name)).collect();
    let finding = if unknown.is_empty() {
        pass("all have standard names")
    } else {
        fail(format!("not standard: {}", brief(&json!(unknown))))
    };
    Ok(finding.citing(&view.handshake()))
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
    ..Check::BASE
};

async fn light_dark(stage: &Stage) -> Outcome {
    let (view, mut colours) = variables(stage).await?;
    colours.retain(|name, _| name.starts_with("--color-"));
    let adapts = |value: &Value| value.as_str().is_some_and(|value| value.contains("light-dark("));
    let primary = ["--color-background-primary", "--color-text-primary"];
    let finding =
        match primary.into_iter().find(|name| colours.get(*name).is_some_and(|value| !adapts(value))) {
            _ if colours.is_empty() => unsupported("the host gives no colour variables"),
            Some(name) => fail(format!("{name} is {}", brief(&colours[name]))),
            None if colours.values().any(adapts) => pass("the colours use light-dark()"),
            None => fail("no colour uses light-dark()"),
        };
    Ok(finding.citing(&view.handshake()))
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
    ..Check::BASE
};

async fn locale_time_zone(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let browsers = view.read("browserRegion", json!([])).await?;
    let mut found = Vec::new();
    for (field, canonical) in [("locale", "canonicalLocale"), ("timeZone", "canonicalZone")] {
        let given = view.context(field);
        let finding = match view.read(canonical, json!([given])).await? {
            _ if given.is_null() => unsupported("not given"),
            Value::Null => fail(format!("{} is not valid", brief(&given))),
            valid if valid == view.read(canonical, json!([browsers[field]])).await? => {
                pass("it is the browser's")
            }
            // The user may have chosen another in the host's own settings.
            _ => pass(format!("it is {}, and the browser's is {}", brief(&given), browsers[field])),
        };
        found.push((field, finding));
    }
    Ok(cases(found).citing(&view.handshake()))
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
    ..Check::BASE
};

async fn tool_info(stage: &Stage) -> Outcome {
    let view = stage.view(Fixture::Counter).await?;
    let (info, call) = (view.context("toolInfo"), view.turn.call().await?);
    let finding = match info["tool"]["name"].as_str() {
        _ if info.is_null() => unsupported("the host gives no toolInfo"),
        Some(name) if name.ends_with(call.tool()) => pass("it names the tool"),
        _ => fail(format!("it names {} in place of {}", brief(&info["tool"]["name"]), call.tool())),
    };
    Ok(finding.citing(&view.handshake()))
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
    ..Check::BASE
};

async fn fonts(stage: &Stage) -> Outcome {
    let given = |view: &View| {
        view.context("styles")["css"]["fonts"]
            .as_str()
            .filter(|css| !css.trim().is_empty())
            .map(str::to_owned)
    };
    let absent = || unsupported("the host gives no font CSS");
    let view = stage.view(Fixture::Granted).await?;
    let began = stage.now();
    let css = given(&view).ok_or_else(absent)?;
    let faces = view.probe("loadFonts", json!([css])).await?;
    let statuses: Vec<_> =
        faces.data["value"].as_array().into_iter().flatten().map(|face| &face["status"]).collect();
    if !statuses.is_empty() && statuses.iter().all(|status| *status == "loaded") {
        return Ok(pass("the fonts load").citing([&faces]));
    }
    // The browser's own calls home are refused all the time.
    let is_named = |entry: &Entry| {
        entry.data["url"].as_str().is_some_and(|url| css.contains(url.split('/').nth(2).unwrap_or(url)))
    };
    let refused = stage.journal().after(began, |entry| entry.kind == Kind::Refused && is_named(entry));
    let finding = match view.wait(stage.limits().quiet, || view.violations(began).pop()).await? {
        Some(violation) => {
            fail(format!("the host's own policy stops them: {}", violation.summary)).citing([&violation])
        }
        None if !refused.is_empty() => {
            skipped("the fonts are on an outside origin; add a `[[stub]]` for it to the profile")
                .citing(&refused)
        }
        None if css.contains("local(") && !css.contains("url(") => {
            skipped("the host names only local fonts, and this machine has none of them")
        }
        None => fail("the CSS gives no font that loads"),
    };
    Ok(finding.citing([&faces]))
}

/// Plays `toggle_theme`, and returns the theme that the page then shows.
async fn toggle(stage: &Stage, view: &View) -> Outcome<Option<String>> {
    let before = shown_theme(view).await?;
    stage.act(Action::ToggleTheme).await?;
    let differs = async || {
        Ok(view
            .unless_gone(shown_theme(view).await)
            .unwrap_or(Some(before.clone()))
            .map_or(Some(None), |now| (now != before).then_some(Some(now))))
    };
    let after = stage.until(stage.limits().reply, differs).await?;
    after.ok_or_else(|| {
        inconclusive("precondition: the `toggle_theme` steps do not change how the page looks")
    })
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
    ..Check::BASE
};

async fn changed(stage: &Stage) -> Outcome {
    stage.need_plain_view().await?;
    stage.need(Action::ToggleTheme)?;
    let view = stage.view(Fixture::Counter).await?;
    let began = stage.now();
    let shown = toggle(stage, &view).await?;
    let themed = || {
        view.notices(CONTEXT_CHANGED)
            .into_iter()
            .filter(|change| change.seq > began && !change.data["params"]["theme"].is_null())
    };
    let right = || themed().find(|change| change.data["params"]["theme"].as_str() == shown.as_deref());
    let notified = view.unless_gone(view.wait(stage.limits().reply, right).await)?;
    stage.act(Action::ToggleTheme).await?;
    Ok(match (notified, themed().next_back()) {
        (Some(Some(change)), _) => pass("the running view was told").citing([&change]),
        (None, _) => unsupported("the host restarts the view when the theme changes"),
        (Some(None), Some(change)) => {
            fail("the view was told of another theme than the page shows").citing([&change])
        }
        (Some(None), None) => unsupported("the host does not notify a change of theme"),
    })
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
    ..Check::BASE
};

async fn theme_true(stage: &Stage) -> Outcome {
    let judge = async |view: &View| -> Outcome<(String, Finding)> {
        let (told, shown) = (view.context("theme"), shown_theme(view).await?);
        let finding = match &told {
            Value::Null => return Err(unsupported("the host reports no theme")),
            told if *told == shown => pass("reported as it is"),
            told => fail(format!("the view is told {}", brief(told))),
        };
        Ok((format!("{shown} page"), finding.citing(&view.handshake())))
    };
    let view = stage.fresh_view(Fixture::Counter).await?;
    let mut found = vec![judge(&view).await?];
    if stage.can(Action::ToggleTheme) {
        toggle(stage, &view).await?;
        let under_other = async { judge(&stage.fresh_view(Fixture::Counter).await?).await }.await;
        stage.act(Action::ToggleTheme).await?;
        found.push(under_other?);
    }
    Ok(cases(found))
}
