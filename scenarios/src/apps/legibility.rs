//! Whether a view can be read and used, in both themes.

use hostproof_harness::app::{Breach, Disturbance, Theme};

use super::content::quoted;
use super::prelude::*;
use super::rendering::painted;
use super::responses::survived;

/// Far below the 4.5 of WCAG: light grey on white has 1.6, and black on a dark page 1.2.
const LEAST_CONTRAST: f64 = 1.45;
const CONTRAST_RULE: &str = "color-contrast";

pub const READABLE: Check = Check {
    id: "app/readable",
    section: "theming",
    requirement: "The view's text can be made out in both themes.",
    expected: "text that differs from what is behind it",
    method: "Each text's contrast is measured in a screenshot: in the light, in the dark, and after a change of \
        theme. A case fails if a third of the text has less than 1.45 to 1.",
    fix: "set the colours of text and background together for each theme, best from the host's style variables",
    ..FROM_FIELD
};

pub async fn readable(tested: &ToolUnderTest<'_>) -> Outcome {
    let (_, light) = painted(tested).await?;
    if tested.is_in_chosen_host() {
        return Ok(legibility(light));
    }
    let dark = survived(tested, Disturbance::Dark).await?;
    let looks = [
        ("light", Some(light)),
        ("dark", dark.look_before.as_ref()),
        ("changed to light", dark.look_between.as_ref()),
    ];
    let looks =
        Vec::from_iter(looks.into_iter().filter_map(|(name, look)| Some((name, look?, legibility(look?)))));
    let worst = looks.iter().find(|(.., finding)| finding.status == Status::Fail);
    tested.point_at(worst.map(|(_, look, _)| *look).or(dark.look_before.as_ref()));
    Ok(cases(looks.into_iter().map(|(name, _, finding)| (name, finding))))
}

fn legibility(look: &Look) -> Finding {
    let texts = look.contrasts();
    let faint = Vec::from_iter(texts.iter().copied().filter(|(_, contrast)| *contrast < LEAST_CONTRAST));
    let length = |texts: &[(&str, f64)]| texts.iter().map(|(text, _)| text.len()).sum::<usize>();
    match faint.first() {
        Some((text, contrast)) if length(&faint) * 3 >= length(&texts) => {
            let observed = format!(
                "{} has a contrast of {contrast:.2} to 1 with its background, and cannot be read",
                quoted(text)
            );
            fail(observed, look)
        }
        _ if texts.is_empty() => pass("there is no text in sight", look),
        _ => pass("the text can be made out", look),
    }
}

pub const CONTRAST: Check = Check {
    id: "app/contrast",
    level: Level::Advisory,
    section: "https://www.w3.org/TR/WCAG21/#contrast-minimum",
    requirement: "The view's text has the contrast that WCAG asks for, in both themes.",
    expected: "4.5 to 1, or 3 to 1 for large text",
    method: "axe-core runs in a fresh view under each theme, and is told the host's colour behind a clear view.",
    fix: "use the host's --color-text and --color-background variables, or darken or lighten the text",
    ..FROM_FIELD
};

pub async fn contrast(tested: &ToolUnderTest<'_>) -> Outcome {
    painted(tested).await?;
    let (mut found, mut shown) = (Vec::new(), None);
    for theme in [Theme::Light, Theme::Dark] {
        let audited = tested.audited(theme).await?;
        let breach = audited.breaches.iter().find(|breach| breach.rule == CONTRAST_RULE);
        shown = shown.or(breach.map(|_| &audited.look));
        let clean = || pass("axe-core finds no faint text", &audited.look);
        found.push((theme.to_string(), breach.map_or_else(clean, |it| fail(in_words(it), &audited.look))));
    }
    shown.into_iter().for_each(|look| tested.point_at(Some(look)));
    Ok(cases(found))
}

pub const ACCESSIBLE: Check = Check {
    id: "app/accessible",
    level: Level::Advisory,
    section: "https://www.w3.org/TR/WCAG21/",
    requirement: "The view meets the rules of WCAG 2.1 AA that a tool can check.",
    expected: "a name for each control and picture, valid ARIA, and the like",
    method: "axe-core runs in a fresh view, and each rule that is broken is a case. Rules about a whole page are off.",
    fix: "do what the case says; axe-core's documentation explains each rule by its name",
    ..FROM_FIELD
};

pub async fn accessible(tested: &ToolUnderTest<'_>) -> Outcome {
    painted(tested).await?;
    let audited = tested.audited(Theme::Light).await?;
    let broken = audited.breaches.iter().filter(|breach| breach.rule != CONTRAST_RULE);
    let found = Vec::from_iter(broken.map(|breach| (&breach.rule, fail(in_words(breach), &audited.look))));
    Ok(if found.is_empty() { pass("axe-core finds no broken rule", &audited.look) } else { cases(found) })
}

fn in_words(Breach { help, count, examples, .. }: &Breach) -> String {
    format!(
        "{help} ({}, such as {})",
        hostproof_evidence::text::count(*count, "element"),
        examples.join("; ")
    )
}
