//! Finds a scripted tool in a request's own list, under whatever name the host gave it.

use crate::api::{Conversation, TOOL_SEARCH};
use crate::event::Tool;
use crate::reply::Call;

/// `[server/tool]` in a description.
#[derive(Clone, Copy, PartialEq)]
struct Mark<'a> {
    server: &'a str,
    tool: &'a str,
}

fn marks(text: &str) -> impl Iterator<Item = Mark<'_>> {
    let is_name = |name: &str| {
        !name.is_empty()
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter))
    };
    text.split('[').skip(1).filter_map(move |rest| {
        let (server, tool) = rest.split_once(']')?.0.split_once('/')?;
        (is_name(server) && is_name(tool)).then_some(Mark { server, tool })
    })
}

/// The mark that the call's tool has, if it has one.
fn own_mark(call: &Call) -> Mark<'_> {
    let given = call.mark.as_deref().and_then(|mark| marks(mark).next());
    given.unwrap_or(Mark { server: &call.server, tool: &call.tool })
}

pub(crate) fn is_marked(tool: &Tool) -> bool {
    marks(&tool.description).next().is_some()
}

/// The offered tool that `call` means: by its mark, else by its name.
pub(crate) fn find<'a>(offered: &'a [Tool], call: &Call) -> Option<&'a Tool> {
    let own = own_mark(call);
    let is_own = |mark: Mark| mark.tool == own.tool && (own.server.is_empty() || mark.server == own.server);
    let only_own = |tool: &&Tool| marks(&tool.description).all(is_own);
    let mark = call.mark.as_deref().filter(|mark| !mark.is_empty());
    let has_mark = |tool: &&Tool| mark.is_some_and(|mark| tool.description.contains(mark));

    // A description with further marks is a catalogue of tools, as in code mode, unless the name fits too.
    let marked = || offered.iter().filter(has_mark);
    best_name(marked(), &call.server, &call.tool)
        .or_else(|| marked().find(only_own))
        .or_else(|| best_name(offered.iter().filter(only_own), &call.server, &call.tool))
}

/// The host's own search for the tools that it holds back.
pub(crate) fn search(conversation: &Conversation) -> Option<&Tool> {
    conversation.callable_tools().iter().find(|tool| {
        // Without a query to take, it is a search that the API itself would run, over tools that the request has.
        let takes_query = conversation
            .schemas
            .get(&tool.name)
            .is_some_and(|schema| schema["properties"]["query"].is_object());
        let name = plain(&tool.name).replace('_', "");
        conversation.has_search && tool.name == TOOL_SEARCH
            || takes_query && (name.contains("toolsearch") || name.contains("searchtool"))
    })
}

/// The host's own tool of exactly this name.
pub(crate) fn named<'a>(offered: &'a [Tool], name: &str) -> Option<&'a Tool> {
    offered.iter().find(|tool| tool.name == name)
}

fn best_name<'a>(candidates: impl Iterator<Item = &'a Tool>, server: &str, name: &str) -> Option<&'a Tool> {
    let (server, name) = (plain(server), plain(name));
    let ranked = candidates.filter_map(|tool| {
        let full = plain(&format!("{}_{}", tool.namespace.as_deref().unwrap_or_default(), tool.name));
        let prefix = full.strip_suffix(&name)?.strip_suffix('_')?.trim_matches('_');
        let follows_server = !server.is_empty() && prefix.ends_with(&server);
        Some(((!follows_server, !prefix.is_empty(), !prefix.contains(&server), prefix.len()), tool))
    });
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, tool)| tool)
}

/// Hosts change case and separators to suit the API's rules for names.
fn plain(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "_")
}

/// What the host would have called the tool, judging by what it did to the marked tools that it offers.
pub(crate) fn infer(offered: &[Tool], call: &Call) -> Tool {
    let server = own_mark(call).server;
    let guesses = |same_server: bool| -> Vec<Tool> {
        let guess = |sibling: &Tool| {
            let mark = marks(&sibling.description).find(|mark| (mark.server == server) == same_server)?;
            let (prefix, suffix) = sibling.name.rsplit_once(mark.tool)?;
            let adapt = |text: &str| text.replace(mark.server, server);
            Some(Tool {
                name: format!("{}{}{}", adapt(prefix), call.tool, adapt(suffix)),
                description: String::new(),
                namespace: sibling.namespace.as_deref().map(adapt),
            })
        };
        offered.iter().filter_map(guess).collect()
    };
    commonest(&guesses(true))
        .or_else(|| commonest(&guesses(false)))
        .unwrap_or_else(|| Tool { name: call.tool.clone(), ..Tool::default() })
}

/// A host may add a prefix only where two servers' names collide, so one sibling is not enough to go by.
fn commonest(guesses: &[Tool]) -> Option<Tool> {
    let mut counts = std::collections::BTreeMap::new();
    for guess in guesses {
        counts.entry((&guess.name, &guess.namespace)).or_insert((0, guess)).0 += 1;
    }
    let best =
        counts.into_values().max_by_key(|(count, guess)| (*count, std::cmp::Reverse(guess.name.len())));
    best.map(|(_, guess)| guess.clone())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// Each item is `name` or `namespace:name`, then optionally a space and the description.
    fn offer(items: &[&str]) -> Vec<Tool> {
        let tool = |item: &&str| {
            let (path, description) = item.split_once(' ').unwrap_or((item, ""));
            let (namespace, name) = path.split_once(':').map_or((None, path), |(a, b)| (Some(a.into()), b));
            Tool { name: name.into(), description: description.into(), namespace }
        };
        items.iter().map(tool).collect()
    }

    fn path(tool: &Tool) -> String {
        tool.namespace.as_ref().map_or(tool.name.clone(), |namespace| format!("{namespace}:{}", tool.name))
    }

    fn show() -> Call {
        Call {
            server: "demo".into(),
            tool: "show".into(),
            mark: Some("[demo/show]".into()),
            ..Call::default()
        }
    }

    #[rstest]
    #[case::mark_beats_name(&["show", "t17 Shows. [demo/show]"], Some("t17"))]
    #[case::exact(&["other_show", "show"], Some("show"))]
    #[case::server_beats_exact(&["show", "mcp__demo__show"], Some("mcp__demo__show"))]
    #[case::server_beats_other(&["other-show", "Demo.show"], Some("Demo.show"))]
    #[case::not_a_longer_tool(&["demo_slide_show", "demo_show"], Some("demo_show"))]
    #[case::namespace(&["mcp__other:show", "mcp__demo:show"], Some("mcp__demo:show"))]
    #[case::needs_separator(&["slideshow"], None)]
    #[case::other_servers_mark(&["show [other/show]"], None)]
    #[case::other_tools_mark(&["demo_slide_show [demo/slide_show]"], None)]
    #[case::catalogue(&["execute [demo/show] [demo/add]"], None)]
    #[case::mark_among_brackets(&["demo_show [and/or] [demo/show]"], Some("demo_show"))]
    fn finds(#[case] offered: &[&str], #[case] expected: Option<&str>) {
        assert_eq!(find(&offer(offered), &show()).map(path).as_deref(), expected);
    }

    #[test]
    fn a_call_without_a_mark_still_avoids_other_servers() {
        let offered = offer(&["show [other/show]", "x_show [demo/show]"]);
        assert_eq!(find(&offered, &Call { mark: None, ..show() }).unwrap().name, "x_show");
    }

    #[rstest]
    #[case::prefix(&["mcp__other__add [other/add]", "mcp__demo__add [demo/add]"], "mcp__demo__show")]
    #[case::suffix(&["add_demo [demo/add]"], "show_demo")]
    #[case::namespace(&["mcp__demo:add [demo/add]"], "mcp__demo:show")]
    #[case::only_collisions(&["demo_add [demo/add]", "a [demo/a]", "b [demo/b]"], "show")]
    #[case::from_other_server(&["other-add [other/add]"], "demo-show")]
    #[case::nothing_to_go_by(&["bash"], "show")]
    fn infers(#[case] offered: &[&str], #[case] expected: &str) {
        assert_eq!(path(&infer(&offer(offered), &show())), expected);
    }
}
