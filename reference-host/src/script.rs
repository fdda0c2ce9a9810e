//! Helpers for the scripts that the host serves.

/// Concatenates `modules` in the order given, dropping their one-line imports and their `export` keywords.
pub fn inline(modules: &[&str]) -> String {
    let mut script = String::from("\"use strict\";\n");
    for line in modules.iter().flat_map(|module| module.lines()) {
        if !line.starts_with("import ") {
            script.push_str(line.strip_prefix("export ").unwrap_or(line));
            script.push('\n');
        }
    }
    script
}

/// A value that cannot be guessed.
pub fn nonce() -> String {
    format!("hp{:012x}", rand::random::<u64>() >> 16)
}
