//! Reads the text files that users give to hostproof.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Reads a UTF-8 file of at most `limit` bytes, without its byte order mark.
pub fn read_file(path: &Path, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20)));
    }
    let bytes = without_bom(&bytes);
    str::from_utf8(bytes).map(String::from).map_err(|error| {
        let line = 1 + bytes.iter().take(error.valid_up_to()).filter(|byte| **byte == b'\n').count();
        io::Error::other(format!(
            "line {line} is not UTF-8 text (save the file as UTF-8, or copy it again if it is truncated)"
        ))
    })
}

/// Editors on Windows may start a file with a byte order mark.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
