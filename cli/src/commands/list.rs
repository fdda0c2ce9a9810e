use anyhow::anyhow;
use hostproof_evidence::check::Check;
use hostproof_fixtures::profiles;
use hostproof_reference_host as reference;
use serde_json::{Value, json};

use crate::catalogue;
use crate::exit::{Exit, Failure, Outcome};
use crate::output::print;

/// List the checks, the built-in hosts, or the faults and variants of the reference host
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hostproof list checks --json")]
pub struct Args {
    /// What to list
    what: What,
    /// Print a JSON array, in which each item has an "id"
    #[arg(long)]
    json: bool,
    /// Print the checks as a page, with all that `explain` says of each
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum What {
    Checks,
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
        if self.markdown && self.what != What::Checks {
            return Err(Failure::bad_input(anyhow!("--markdown is for `list checks` only; try --json")));
        }
        let items: Vec<Item> = match self.what {
            What::Checks => catalogue::checks().into_iter().map(check).collect(),
            What::Hosts => profiles::names().into_iter().map(host).collect(),
            What::Faults => reference::faults().iter().map(overlay).collect(),
            What::Variants => reference::variants().iter().map(overlay).collect(),
        };
        print(&if self.markdown {
            catalogue::page()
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
