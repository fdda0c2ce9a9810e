//! Which of a plan's tests and a server's tools one run tries, and which verdicts it will give.

use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::Shard;
use hostproof_evidence::text;

use super::bad_input::BadInput;
use super::checks::Checks;
use super::options::Options;
use super::plan::Plan;
use super::server::{Tool, published_name};
use crate::profile::suggest;

pub struct Selection {
    pub(super) plays_plan: bool,
    pub(super) tools: Vec<Tool>,
    /// The keys of this run's verdicts, in order.
    pub keys: Vec<String>,
    /// How many verdicts no shard gives, because of `--tool` or the globs.
    pub left_out: usize,
    /// The tools that the globs select, and that have no view to try.
    pub viewless: Vec<String>,
    pub shard: Option<Shard>,
}

/// What a shard takes whole.
#[derive(PartialEq)]
enum Unit {
    /// All the tests, since they share the server's state. With them go the tools that they call, because the checks
    /// of such a tool reuse the plan's arguments and result.
    Plan,
    /// An index among the chosen tools.
    Tool(usize),
}

impl Selection {
    /// The keys while the server has not yet listed its tools. Only `--tool` can give them a tool's name.
    pub fn keys_before_start(options: &Options, checks: &Checks, redactor: &Redactor) -> Vec<String> {
        let name = options.tool.as_ref().map(|(name, _)| published_name(name, redactor));
        [plan_keys(options, checks), tool_keys(options, checks, name)].concat()
    }

    /// Refuses options or a plan that name a tool which the server lacks.
    pub(super) fn new(
        options: &Options,
        checks: &Checks,
        listed: &[Tool],
        redactor: &Redactor,
    ) -> Result<Self, BadInput> {
        let mut chosen = choose(options, listed)?;
        if !checks.of_each_tool.iter().any(|(check, ..)| options.selects(check.id)) {
            chosen.clear();
        }
        let takes_every_view = !chosen.is_empty() && options.tool.is_none();
        let viewless = listed.iter().filter(|tool| takes_every_view && !tool.has_view());
        let of_plan = plan_keys(options, checks);
        let of_tools = |tools: &[&Tool]| {
            let names = tools.iter().map(|tool| published_name(tool.name(), redactor));
            Vec::from_iter(names.flat_map(|name| tool_keys(options, checks, Some(name))))
        };

        let is_planned = |tool: &Tool| options.plan.as_ref().is_some_and(|plan| plan.calls(tool.name()));
        let unit_of = |index: usize| if is_planned(chosen[index]) { Unit::Plan } else { Unit::Tool(index) };
        let needs_plan = !of_plan.is_empty() || chosen.iter().any(|tool| is_planned(tool));
        let mut units = Vec::from_iter(needs_plan.then_some(Unit::Plan));
        units.extend((0..chosen.len()).map(unit_of).filter(|unit| *unit != Unit::Plan));
        if let Some(part) = options.shard {
            units = part.share_of(units);
        }
        let plays_plan = units.contains(&Unit::Plan);
        let own = (0..chosen.len()).filter(|index| units.contains(&unit_of(*index)));
        let own = Vec::from_iter(own.map(|index| chosen[index]));

        let of_all_shards = [of_plan.clone(), of_tools(&chosen)].concat();
        let views = listed.iter().filter(|tool| tool.has_view()).count();
        let possible = views * checks.of_each_tool.len() + all_plan_keys(options, checks).len();
        Ok(Self {
            plays_plan,
            keys: [if plays_plan { of_plan } else { Vec::new() }, of_tools(&own)].concat(),
            tools: own.into_iter().cloned().collect(),
            left_out: possible - of_all_shards.len(),
            viewless: viewless.map(|tool| published_name(tool.name(), redactor)).collect(),
            shard: options.shard.map(|part| part.describe(of_all_shards)),
        })
    }
}

/// The tools whose views are to be tried.
fn choose<'a>(options: &Options, listed: &'a [Tool]) -> Result<Vec<&'a Tool>, BadInput> {
    let with_views: Vec<_> = listed.iter().filter(|tool| tool.has_view()).collect();
    if with_views.is_empty() {
        let count = text::count(listed.len(), "tool");
        return Err(BadInput(format!(
            "the server has no views: it lists {count}, and none has _meta.ui.resourceUri"
        )));
    }
    options.plan.iter().try_for_each(|plan| plan.fits(listed))?;
    let Some((name, _)) = &options.tool else { return Ok(with_views) };
    let help = suggest(name, with_views.iter().map(|tool| tool.name()));
    match listed.iter().find(|tool| tool.name() == name) {
        Some(tool) if tool.has_view() => Ok(vec![tool]),
        Some(_) => Err(BadInput(format!("the tool `{name}` has no view; {help}"))),
        None => Err(BadInput(format!("the server has no tool `{name}`; {help}"))),
    }
}

/// The id and the subject of each verdict that the plan can give.
fn all_plan_keys<'a>(options: &'a Options, checks: &Checks) -> Vec<(&'static str, &'a String)> {
    let mut keys = Vec::new();
    for test in options.plan.iter().flat_map(Plan::tests) {
        keys.push((checks.of_each_test.id, &test.name));
        keys.extend(test.golden_files().map(|file| (checks.of_each_golden_file.id, file)));
    }
    keys
}

fn plan_keys(options: &Options, checks: &Checks) -> Vec<String> {
    let selected = all_plan_keys(options, checks).into_iter().filter(|(id, _)| options.selects(id));
    selected.map(|(id, subject)| format!("{id}[{subject}]")).collect()
}

fn tool_keys(options: &Options, checks: &Checks, tool: Option<String>) -> Vec<String> {
    let subject = tool.map(|name| format!("[{name}]")).unwrap_or_default();
    let selected = checks.of_each_tool.iter().filter(|(check, ..)| options.selects(check.id));
    selected.map(|(check, ..)| format!("{}{subject}", check.id)).collect()
}
