//! Whether a host tells its user what it ignores and what it leaves out.

use super::prelude::*;
use crate::stories::plugins::reports::reports;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        Scenario::new("plugin-reports")
            .check(&REPORTS_FIELDS, reports_fields)
            .check(&REPORTS_FAILURES, reports_failures),
    ]
}

const REPORTS_FIELDS: Check = Check {
    id: "plugin/reports-fields",
    level: Level::Must,
    basis: Basis::Plugins,
    section: "52-manifest-object",
    requirement: "Each unknown field of a manifest is reported, and so is an `extensions` that is no object.",
    expected: "the output of `list_plugin_problems` names each unknown field, and the other plugin",
    method: "The spec does not say where a host reports, so the profile does. The output must name some \
        problem and no valid plugin, or this is inconclusive.",
    fix: "warn of each field that you ignore, by its name",
    since: 3,
    needs: &[Need::InstallPlugin],
    may_need: &[Need::ListPluginProblems],
    ..Check::BASE
};

async fn reports_fields(stage: &Stage) -> Outcome {
    let reports = stage.shared(reports).await?;
    let names_each = reports.unknown_fields.iter().all(|field| reports.text.contains(field));
    let names_plugin = reports.mention(&reports.odd_extensions);
    Ok(cases([
        ("unknown fields", pass_if(names_each, "reported", "not each field is named", &reports.text)),
        ("non-object extensions", pass_if(names_plugin, "reported", "not reported", &reports.text)),
    ]))
}

const REPORTS_FAILURES: Check = Check {
    id: "plugin/reports-failures",
    level: Level::Should,
    basis: Basis::Plugins,
    section: "113-unsupported-components-and-failures",
    requirement: "A rejected plugin, an invalid component and a server that fails are reported.",
    expected: "the output of `list_plugin_problems` names each such plugin, or one of its components",
    method: "Installs one package for each kind of problem, made only of components that the host supports. \
        The wording of a report is not judged.",
    fix: "say which plugin or component you leave out, and why",
    since: 3,
    needs: &[Need::InstallPlugin],
    may_need: &[Need::ListPluginProblems],
    ..Check::BASE
};

async fn reports_failures(stage: &Stage) -> Outcome {
    let reports = stage.shared(reports).await?;
    Ok(cases(reports.failures.iter().map(|package| {
        (&package.case, pass_if(reports.mention(package), "reported", "not reported", &reports.text))
    })))
}
