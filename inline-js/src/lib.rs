//! Joins ES modules into one classic script, for places that cannot import: a view under a strict CSP, WebDriver's
//! script command, and a report that is one file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use tree_sitter::{Node, Parser};

/// Concatenates `modules` in the order given, without their imports and their `export` keywords.
///
/// The modules then share one scope. So their top-level names must differ, and they cannot use `as` or `default`.
/// Each module is parsed once and remembered, so pass only embedded files, and add text that varies afterwards.
pub fn inline(modules: &[&str]) -> String {
    static CONVERTED: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let mut converted = CONVERTED.lock().unwrap_or_else(PoisonError::into_inner);
    let mut script = String::from("\"use strict\";\n");
    for module in modules {
        script.push_str(converted.entry((*module).into()).or_insert_with(|| to_script(module)));
    }
    script
}

fn to_script(module: &str) -> String {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_javascript::LANGUAGE.into()).expect("the grammar fits the parser");
    let tree = parser.parse(module, None).expect("a parser with a language gives a tree");
    let statements = Vec::from_iter(tree.root_node().children(&mut tree.walk()));

    let mut script = String::from(module);
    for range in statements.into_iter().rev().filter_map(module_syntax) {
        script.replace_range(range, "");
    }
    // A browser reads CRLF as LF, and a CSP hash of the script must match what the browser read.
    script.replace("\r\n", "\n").trim().to_owned() + "\n"
}

/// The part of a top-level statement that a classic script must not have.
fn module_syntax(statement: Node) -> Option<Range<usize>> {
    match (statement.kind(), statement.child_by_field_name("declaration")) {
        ("export_statement", Some(declaration)) => Some(statement.start_byte()..declaration.start_byte()),
        ("export_statement" | "import_statement", _) => Some(statement.byte_range()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::import("import { a } from './a.js';\nuse(a);", "use(a);")]
    #[case::wrapped_import("import {\n  a,\n  b,\n} from './a.js';\nuse(a, b);", "use(a, b);")]
    #[case::exports(
        "export const a = 'é';\nexport async function b() {}",
        "const a = 'é';\nasync function b() {}"
    )]
    #[case::export_list("const a = 1;\nexport {\n  a,\n};", "const a = 1;")]
    #[case::keywords_in_text("use(`\nimport a\nexport b`);", "use(`\nimport a\nexport b`);")]
    #[case::dynamic_import("import (url);", "import (url);")]
    #[case::crlf("use(1);\r\nuse(2);\r\n", "use(1);\nuse(2);")]
    fn only_module_syntax_is_removed(#[case] module: &str, #[case] script: &str) {
        assert_eq!(super::inline(&[module]), format!("\"use strict\";\n{script}\n"));
    }
}
