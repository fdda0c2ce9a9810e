//! Divides a run among machines. `hostproof merge` joins the shards again.

use std::fmt;
use std::str::FromStr;

use hostproof_evidence::report::Shard;

/// The value of `--shard I/N`.
#[derive(Clone, Copy)]
pub struct Part {
    /// From 1 to `count`.
    index: usize,
    count: usize,
}

impl Part {
    /// This part's units. They are dealt in turn, so that slow neighbours are spread over the shards.
    pub fn share_of<Unit>(self, units: Vec<Unit>) -> Vec<Unit> {
        units.into_iter().skip(self.index - 1).step_by(self.count).collect()
    }

    /// What the report records. `selection` has the keys of the verdicts of all shards, in order.
    pub fn describe(self, selection: Vec<String>) -> Shard {
        Shard { index: self.index, count: self.count, selection }
    }
}

impl FromStr for Part {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let (index, count) = numbers.ok_or("give this part and the number of parts, such as 2/3")?;
        if (1..=count).contains(&index) {
            Ok(Self { index, count })
        } else {
            Err("the part must be from 1 to N")
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}
