//! The file of scripts that the model follows when it runs alone.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;

use crate::reply::Reply;

const FORMAT: u32 = 1;
const SIZE_LIMIT: u64 = 4 << 20;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScriptFile {
    pub format: u32,
    #[serde(default, rename = "script")]
    pub scripts: Vec<ScriptEntry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScriptEntry {
    pub token: String,
    pub replies: Vec<Reply>,
}

#[derive(Debug, thiserror::Error)]
pub enum ScriptFileError {
    #[error(transparent)]
    Read(#[from] std::io::Error),
    #[error("it is over the limit of {} MiB", SIZE_LIMIT >> 20)]
    TooLarge,
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    #[error("it has no format number; start it with `format = {FORMAT}`")]
    NoFormat,
    #[error(
        "it has format {0}, and this hostproof reads format {FORMAT}; use the hostproof that it was written for"
    )]
    OtherFormat(u32),
    #[error("a script has an empty token; give it a word that its prompt will hold")]
    EmptyToken,
    #[error("two scripts have the token {0:?}; give each its own")]
    RepeatedToken(String),
    #[error("the arguments of the call to {0:?} are not a table; write `arguments = {{ key = \"value\" }}`")]
    Arguments(String),
    #[error("a list of `calls` is empty; give it a call, or remove it")]
    NoCalls,
}

impl ScriptFile {
    pub fn load(path: &Path) -> Result<Self, ScriptFileError> {
        let mut bytes = Vec::new();
        if File::open(path)?.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)? as u64 > SIZE_LIMIT {
            return Err(ScriptFileError::TooLarge);
        }
        Self::parse(&bytes)
    }

    fn parse(bytes: &[u8]) -> Result<Self, ScriptFileError> {
        // The format is read first, so that a newer file is not blamed for its new keys.
        #[derive(Deserialize)]
        struct Header {
            format: Option<u32>,
        }
        match toml::from_slice::<Header>(bytes)?.format {
            Some(FORMAT) => {}
            Some(other) => return Err(ScriptFileError::OtherFormat(other)),
            None => return Err(ScriptFileError::NoFormat),
        }
        let file: Self = toml::from_slice(bytes)?;
        let mut tokens = HashSet::new();
        for script in &file.scripts {
            script.validate()?;
            if !tokens.insert(&script.token) {
                return Err(ScriptFileError::RepeatedToken(script.token.clone()));
            }
        }
        Ok(file)
    }
}

impl ScriptEntry {
    fn validate(&self) -> Result<(), ScriptFileError> {
        if self.token.trim().is_empty() {
            return Err(ScriptFileError::EmptyToken);
        }
        if self.replies.contains(&Reply::Calls(Vec::new())) {
            return Err(ScriptFileError::NoCalls);
        }
        let mut calls = self.replies.iter().flat_map(Reply::calls);
        match calls.find(|call| !(call.arguments.is_object() || call.arguments.is_null())) {
            Some(call) => Err(ScriptFileError::Arguments(call.tool.clone())),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("", "start it with `format = 1`")]
    #[case("format = 2\nnew_key = true", "it has format 2")]
    #[case("format = 1\nscripts = []", "unknown field `scripts`")]
    #[case("format = 1\nscript = [{ token = ' ', replies = [] }]", "empty token")]
    #[case(
        "format = 1\nscript = [{ token = 'a', replies = [] }, { token = 'a', replies = [] }]",
        "two scripts"
    )]
    #[case("format = 1\nscript = [{ token = 'a', replies = [{ say = '' }] }]", "expected one of `text`")]
    #[case("format = 1\nscript = [{ token = 'a', replies = [{ calls = [] }] }]", "is empty")]
    #[case(
        "format = 1\nscript = [{ token = 'a', replies = [{ call = { tool = 't', arguments = 1 } }] }]",
        "table"
    )]
    fn refuses(#[case] text: &str, #[case] expected: &str) {
        let message = ScriptFile::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
