//! Finds cycles among sibling modules, at every level. What a module's children use counts as used by the module.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::modules::{Modules, Segments};

/// For each module, the siblings that it uses, each with one example of a use.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

/// Each cycle as `a -> b -> a`, followed by one line for each arrow.
pub fn find(modules: &Modules) -> Vec<String> {
    let mut graph = Graph::new();
    for (user, path, owner) in modules.uses() {
        if let Some((from, to)) = siblings(user, &owner) {
            let example = format!("{} uses {}", user.join("::"), path.join("::"));
            graph.entry(from).or_default().entry(to).or_insert(example);
        }
    }
    let mut seen = BTreeSet::new();
    let cycles = graph.keys().filter_map(|start| shortest_cycle(&graph, start));
    let distinct = cycles.filter(|cycle| seen.insert(BTreeSet::from_iter(cycle.clone())));
    distinct.map(|cycle| describe(&graph, &cycle)).collect()
}

/// The two modules at which the paths part. `None` if one module is inside the other.
fn siblings(left: &Segments, right: &Segments) -> Option<(String, String)> {
    let depth = left.iter().zip(right).position(|(left, right)| left != right)?;
    Some((left[..=depth].join("::"), right[..=depth].join("::")))
}

fn shortest_cycle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut routes, mut reached) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for next in graph.get(*route.last()?).into_iter().flat_map(BTreeMap::keys) {
            let longer = [route.as_slice(), &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if reached.insert(next) {
                routes.push_back(longer);
            }
        }
    }
    None
}

fn describe(graph: &Graph, cycle: &[&str]) -> String {
    let examples = cycle.windows(2).map(|pair| format!("\n    {}", graph[pair[0]][pair[1]]));
    cycle.join(" -> ") + &String::from_iter(examples)
}
