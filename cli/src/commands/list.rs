use anyhow::anyhow;
use hostproof_evidence::check::Check;
use hostproof_fixtures::profiles;
use hostproof_reference_host as reference;
use hostproof_scenarios::coverage::{Text, texts};
use serde_json::{Value, json};

use crate::exit::{Exit, Failure, Outcome};
use crate::output::print;
use crate::{catalogue, coverage};

/// List the checks, the rules that they cover, the built-in hosts, or the faults and variants of the reference host
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hostproof list checks --json")]
pub struct Args {
    /// What to list
    what: What,
    /// Print a JSON array, in which each item has an "id"
    #[arg(long)]
    json: bool,
    /// Print the checks, with all that `explain` says of each, or the coverage as a page
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum What {
    Checks,
    Coverage,
    Hosts,
    Faults,
    Variants,
}

/// One thing, as a row of a table and as JSON.
struct Item {
    cells: Vec<String>,
    json: Value,
}

impl Args {
    pub fn run(self) -> Outcome {
        if self.markdown && ![What::Checks, What::Coverage].contains(&self.what) {
            let advice = "--markdown is for `list checks` and `list coverage` only; try --json";
            return Err(Failure::bad_input(anyhow!(advice)));
        }
        let items: Vec<Item> = match self.what {
            What::Checks => catalogue::checks().into_iter().map(check).collect(),
            What::Coverage => texts().iter().flat_map(rules).collect(),
            What::Hosts => profiles::names().into_iter().map(host).collect(),
            What::Faults => reference::faults().iter().map(overlay).collect(),
            What::Variants => reference::variants().iter().map(overlay).collect(),
        };
        print(&if self.markdown {
            if self.what == What::Coverage { coverage::page() } else { catalogue::page() }
        } else if self.json {
            format!("{:#}\n", Value::from_iter(items.into_iter().map(|item| item.json)))
        } else {
            table(&items)
        })?;
        Ok(Exit::AsExpected)
    }
}

fn check(check: &Check) -> Item {
    let mut json = json!(check);
    json["spec"] = json!(check.spec_link());
    let cells =
        vec![check.id.into(), check.level.to_string(), check.basis.to_string(), check.requirement.into()];
    Item { cells, json }
}

fn rules(text: &Text) -> impl Iterator<Item = Item> {
    text.rules.iter().map(|rule| {
        let (id, state) = (format!("{}#{}", text.name, rule.section), rule.state().to_string());
        let mut json = json!(rule);
        (json["id"], json["state"], json["read_at"]) = (json!(id), json!(state), json!(text.read_at));
        Item { cells: vec![id, state, rule.says.clone()], json }
    })
}

/// A built-in profile opens with a comment, whose first sentence says what the host is.
fn host(name: String) -> Item {
    let text = profiles::text(&name).unwrap_or_default();
    let comment = Vec::from_iter(text.lines().map_while(|line| line.strip_prefix("# "))).join(" ");
    let about = comment.split_inclusive(". ").next().unwrap_or_default().trim();
    Item { json: json!({ "id": name, "about": about }), cells: vec![name, about.into()] }
}

fn overlay(overlay: &reference::Overlay) -> Item {
    Item { cells: vec![overlay.id.clone(), overlay.does.clone()], json: json!(overlay) }
}

/// One line for each item, so that grep finds whole items.
fn table(items: &[Item]) -> String {
    let width =
        |column| items.iter().filter_map(|item| item.cells.get(column)).map(String::len).max().unwrap_or(0);
    let widths: Vec<usize> = (0..items.first().map_or(0, |item| item.cells.len())).map(width).collect();
    let row = |item: &Item| {
        let cells = item.cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        format!("{}\n", String::from_iter(cells).trim_end())
    };
    items.iter().map(row).collect()
}
