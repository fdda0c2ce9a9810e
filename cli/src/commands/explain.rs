use anyhow::anyhow;
use hostproof_evidence::check::Check;
use hostproof_evidence::text;
use hostproof_fixtures::apps;
use hostproof_reference_host as reference;

use crate::catalogue;
use crate::exit::{Exit, Failure, Outcome};
use crate::output::print;

/// Say what a check requires, how it is observed, and how a failure is usually fixed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hostproof explain visibility/app-call-guard")]
pub struct Args {
    /// A check's id, from `hostproof list checks`
    check: String,
}

impl Args {
    pub fn run(self) -> Outcome {
        let checks = catalogue::checks();
        let Some(check) = checks.iter().find(|check| check.id == self.check) else {
            return Err(Failure::bad_input(unknown(&self.check, &checks)));
        };
        let faults = reference::faults().iter().filter(|fault| fault.fail.iter().any(|id| id == check.id));
        let apps = apps::all().iter().filter(|app| app.fail.iter().any(|id| id == check.id));
        let run = match check.id.starts_with("app/") {
            true => "hostproof app -- COMMAND".into(),
            false => format!("hostproof run --host NAME {}", check.id),
        };
        let fields = [
            ("level", catalogue::level(check)),
            ("basis", format!("{}: {}", check.basis, catalogue::basis(check.basis))),
            ("tags", catalogue::tags(check)),
            ("spec", check.spec_link().unwrap_or_default()),
            ("needs", catalogue::needs(check.needs)),
            ("may need", catalogue::needs(check.may_need)),
            ("guided", catalogue::guided(check)),
            ("expected", check.expected.into()),
            ("method", check.method.into()),
            ("fix", check.fix.into()),
            ("peer ids", check.peers.join(", ")),
            ("faults", Vec::from_iter(faults.map(|fault| fault.id.as_str())).join(", ")),
            ("apps", Vec::from_iter(apps.map(|app| app.id.as_str())).join(", ")),
            ("run", run),
        ];
        let lines = fields.iter().filter(|(_, value)| !value.is_empty());
        let lines: String = lines.map(|(name, value)| format!("  {name:<10}{value}\n")).collect();
        print(&format!("{}\n  {}\n\n{lines}", check.id, check.requirement))?;
        Ok(Exit::AsExpected)
    }
}

fn unknown(id: &str, checks: &[&Check]) -> anyhow::Error {
    let family = format!("{}/", id.trim_end_matches(['/', '*']));
    let ids = |wanted: &dyn Fn(&Check) -> bool| {
        let ids: Vec<_> = checks.iter().filter(|check| wanted(check)).map(|check| check.id).collect();
        Some(ids.join(", ")).filter(|ids| !ids.is_empty())
    };
    let advice = if let Some(members) = ids(&|check| check.id.starts_with(&family)) {
        format!("name one of this family: {members}")
    } else if let Some(ours) = ids(&|check| check.peers.contains(&id)) {
        format!("that is the peer suite's id for {ours}")
    } else {
        text::advice_on_checks(text::nearest(id, checks.iter().map(|check| check.id)))
    };
    anyhow!("there is no check `{}`; {advice}", text::line(id))
}
