//! Golden files: a tool's result as it is known to be, with the fields that vary normalised.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail};
use hostproof_evidence::finding::{Finding, fail, pass};
use hostproof_evidence::redact::Redactor;
use hostproof_evidence::report::write_whole;
use hostproof_evidence::text;
use serde_json::{Value, json};

use super::difference::{Difference, differences};
use super::message::Message;

const FORMAT: u64 = 1;
const LARGEST_FILE: u64 = 64 << 20;
const NORMALISED: &str = "[normalised]";

/// The JSON in a file, or `None` if there is no such file.
pub(super) fn read_json(path: &Path) -> Result<Option<Value>> {
    let text = match text::read_file(path, LARGEST_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read?,
    };
    Ok(Some(serde_json::from_str(&text).context("it is not JSON")?))
}

/// The result in the contents of a golden file.
pub(super) fn unwrap(mut file: Value) -> Result<Value> {
    match (file["format"].as_u64(), file.get_mut("result").map(Value::take)) {
        (Some(FORMAT), Some(result)) => Ok(result),
        (Some(newer), _) if newer > FORMAT => {
            bail!("its format {newer} is newer than this hostproof, which reads format {FORMAT}")
        }
        _ => bail!("it is not a golden file, which has \"format\" and \"result\""),
    }
}

pub(super) fn read(path: &Path) -> Result<Option<Value>> {
    read_json(path)?.map(unwrap).transpose()
}

/// Replaces what `pointer` leads to. `*` stands for every key or index.
fn normalise(value: &mut Value, pointer: &[&str]) {
    let Some((part, rest)) = pointer.split_first() else { return *value = NORMALISED.into() };
    match value {
        Value::Array(items) if *part == "*" => items.iter_mut().for_each(|item| normalise(item, rest)),
        Value::Object(fields) if *part == "*" => fields.values_mut().for_each(|field| normalise(field, rest)),
        _ => value.pointer_mut(&format!("/{part}")).into_iter().for_each(|inner| normalise(inner, rest)),
    }
}

fn redact(value: &mut Value, redactor: &Redactor) {
    match value {
        Value::String(text) => *text = redactor.apply(text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, redactor)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| redact(field, redactor));
            *fields = std::mem::take(fields)
                .into_iter()
                .map(|(key, field)| (redactor.apply(&key), field))
                .collect();
        }
        Value::Number(number) => {
            let (plain, redacted) = (number.to_string(), redactor.apply(&number.to_string()));
            if redacted != plain {
                *value = redacted.into();
            }
        }
        _ => {}
    }
}

pub(super) struct Golden<'a> {
    pub path: &'a Path,
    pub normalised: &'a [String],
    /// A golden file is committed, so it holds no secret and no disposable path.
    pub redactor: &'a Redactor,
}

impl Golden<'_> {
    fn tidy(&self, mut result: Value) -> Value {
        redact(&mut result, self.redactor);
        for pointer in self.normalised {
            normalise(&mut result, &Vec::from_iter(pointer.split('/').skip(1)));
        }
        result
    }

    /// Compares the result in `reply` with the file.
    pub fn judge(&self, reply: &Message, update: bool) -> Result<Finding> {
        let result = self.tidy(reply.tool_result().0.clone());
        let known = read(self.path).with_context(|| format!("cannot use {}", self.path.display()))?;
        let found = known.map(|known| differences(&self.tidy(known), &result));
        let evidence = &reply.entry;
        Ok(match found {
            Some(found) if found.is_empty() => pass("the result is as recorded", evidence),
            _ if update => {
                self.write(&result).with_context(|| format!("cannot write {}", self.path.display()))?;
                pass("the result was recorded", evidence)
            }
            Some(found) => fail(Difference::describe(&found), evidence),
            None => fail("there is no such file yet; add --update-golden to record it", evidence),
        })
    }

    fn write(&self, result: &Value) -> Result<()> {
        self.path.parent().map(std::fs::create_dir_all).transpose()?;
        let text = format!("{:#}\n", json!({ "format": FORMAT, "result": result }));
        Ok(write_whole(self.path, text.as_bytes())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_stated_fields_are_normalised() {
        let normalised = ["/rows/*/id".into(), "/a~1b".into(), "/absent/0".into()];
        let golden = Golden { path: Path::new(""), normalised: &normalised, redactor: &Redactor::default() };
        assert_eq!(
            golden.tidy(json!({ "rows": [{ "id": 1, "n": 1 }, { "n": 2 }], "a/b": [3], "id": 4 })),
            json!({ "rows": [{ "id": NORMALISED, "n": 1 }, { "n": 2 }], "a/b": NORMALISED, "id": 4 })
        );
    }
}
