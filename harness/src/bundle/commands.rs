//! The programs that a profile starts, for a person to read before running a stranger's profile.

use std::collections::BTreeMap;

use hostproof_evidence::text;

use super::secrets::Secrets;
use crate::profile::{Loaded, Profile};

/// A program that runs once the sources are built.
pub(super) struct Program<'a> {
    /// What in the profile starts it.
    pub role: String,
    pub words: &'a [String],
    pub cwd: Option<&'a str>,
    env: &'a BTreeMap<String, String>,
}

pub(super) fn programs(profile: &Profile) -> Vec<Program<'_>> {
    let processes = profile.processes.iter().map(|process| Program {
        role: format!("process {}", process.name),
        words: &process.command,
        cwd: process.cwd.as_deref(),
        env: &process.env,
    });
    let actions = profile.steps.iter().map(|(action, steps)| (format!("step {action}"), steps));
    let checks = profile.checks.iter().map(|check| (format!("check {}", check.id), &check.steps));
    let steps = actions.chain(checks).flat_map(|(role, steps)| {
        steps.iter().filter_map(move |step| {
            let words = step.exec.as_ref()?;
            Some(Program { role: role.clone(), words, cwd: step.cwd.as_deref(), env: &step.env })
        })
    });
    processes.chain(steps).collect()
}

/// One safe line for each fetch and each command, with templates as the profile has them.
pub fn commands(loaded: &Loaded) -> Vec<String> {
    let (profile, mut lines) = (&loaded.profile, Vec::new());
    for (name, source) in profile.build_order() {
        let locked = loaded.lock.as_ref().and_then(|lock| lock.packages(name));
        let packages = source.npm.join(" ");
        let fetch = match (&source.git, locked) {
            (Some(git), _) => format!("git fetch {git} {}", source.rev.as_deref().unwrap_or_default()),
            (None, Some(count)) => format!("npm ci ({packages}; {} locked)", text::count(count, "package")),
            (None, None) => {
                format!("npm install {packages} (not locked: npm may choose other dependencies now)")
            }
        };
        let builds = source.build.iter().map(|words| joined(words));
        lines.extend([fetch].into_iter().chain(builds).map(|command| format!("source {name}: {command}")));
    }
    let tools = profile.tools.keys().filter(|name| *name != "node");
    lines.extend(tools.map(|name| format!("tool: {name} --version")));
    for Program { role, words, cwd, env } in programs(profile) {
        let env: String = env.iter().map(|(name, value)| format!("{name}={} ", quoted(value))).collect();
        let cwd = cwd.map(|cwd| format!(" (in {cwd})")).unwrap_or_default();
        lines.push(format!("{role}: {env}{}{cwd}", joined(words)));
    }
    lines.extend(profile.vars.iter().map(|(name, value)| format!("with vars.{name} = {}", quoted(value))));
    lines.extend(profile.pass_env.iter().map(|name| format!("with {name} from your environment")));
    let secrets = Secrets::new(&profile.pass_env);
    lines.iter().map(|line| text::line(&secrets.hide(line))).collect()
}

fn joined(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| quoted(word))).join(" ")
}

/// Only so that the borders between words show: no shell reads these.
fn quoted(word: &str) -> String {
    if word.is_empty() || word.contains([' ', '"']) { format!("{word:?}") } else { word.into() }
}
