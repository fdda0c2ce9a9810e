//! Reads a TOML file that a person wrote, and shows each mistake in it at its line, with what to write instead.
//!
//! Profiles, plans and baselines use it: [`Document::read`], [`Document::review`], [`Review::deserialize`],
//! [`Review::flag`], [`Review::finish`].

mod wording;

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::text;

const FORMAT: u64 = 1;
const LARGEST_FILE: u64 = 1 << 20;
const MOST_MISTAKES_SHOWN: usize = 20;

/// Bad input, worded and laid out for the person who wrote it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DocumentError(pub String);

pub struct Document {
    name: String,
    text: String,
}

impl Document {
    /// `name` stands for the file in messages.
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), text: text.replace("\r\n", "\n") }
    }

    pub fn read(path: &Path) -> Result<Self, DocumentError> {
        let name = path.display().to_string();
        let text = text::read_file(path, LARGEST_FILE)
            .map_err(|error| DocumentError(format!("cannot read {name}: {error}")))?;
        Ok(Self::new(&name, &text))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Parses the text and checks its `format`, first of all: a newer file may have keys that are unknown here.
    pub fn review(&self) -> Result<Review<'_>, DocumentError> {
        let table = DeTable::parse(&self.text).map_err(|error| {
            let title = format!("this is not valid TOML: {}", error.message());
            let span = error.span().unwrap_or_default();
            let lines_before = self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
            let line = self.text.lines().nth(lines_before).unwrap_or_default();
            self.show(&[Mistake { span, title, help: wording::syntax_help(error.message(), line).into() }])
        })?;
        let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        let mut review = Review { document: self, root, mistakes: Vec::new() };
        let format = Place::of("format");
        match review.value_at::<u64>(&format) {
            Some(FORMAT) => {}
            Some(newer) if newer > FORMAT => review.flag(
                &format,
                format!("format {newer} is newer than this hostproof, which reads format {FORMAT}"),
                "upgrade hostproof",
            ),
            _ => {
                review.mistakes.clear();
                let title = "`format` is missing or not a known version";
                review.flag(&format, title, format!("start the file with `format = {FORMAT}`"));
            }
        }
        review.finish()?;
        Ok(review)
    }

    fn show(&self, mistakes: &[Mistake]) -> DocumentError {
        let mut mistakes: Vec<_> = mistakes.iter().collect();
        mistakes.sort_by_key(|mistake| (mistake.span.start, &mistake.title));
        mistakes.dedup();
        let mut shown: Vec<_> =
            mistakes.iter().take(MOST_MISTAKES_SHOWN).map(|one| self.excerpt(one)).collect();
        if mistakes.len() > MOST_MISTAKES_SHOWN {
            shown.push(format!("and {} more", mistakes.len() - MOST_MISTAKES_SHOWN));
        }
        DocumentError(shown.join("\n\n"))
    }

    fn excerpt(&self, mistake: &Mistake) -> String {
        let span =
            self.text.floor_char_boundary(mistake.span.start)..self.text.ceil_char_boundary(mistake.span.end);
        let snippet =
            Snippet::source(&self.text).path(&self.name).annotation(AnnotationKind::Primary.span(span));
        let help = Level::HELP.message(&mistake.help);
        Renderer::plain().render(&[Level::ERROR.primary_title(&mistake.title).element(snippet).element(help)])
    }
}

#[derive(PartialEq)]
struct Mistake {
    span: Range<usize>,
    title: String,
    help: String,
}

/// The way to a value: `Place::of("steps").key("send").item(0)`.
#[derive(Debug, Clone, Default)]
pub struct Place(Vec<Turn>);

#[derive(Debug, Clone)]
enum Turn {
    Key(String),
    Item(usize),
}

impl Place {
    pub fn of(key: &str) -> Self {
        Self::default().key(key)
    }

    #[must_use]
    pub fn key(&self, key: &str) -> Self {
        self.then(Turn::Key(key.to_owned()))
    }

    #[must_use]
    pub fn item(&self, index: usize) -> Self {
        self.then(Turn::Item(index))
    }

    fn then(&self, turn: Turn) -> Self {
        Self(self.0.iter().cloned().chain([turn]).collect())
    }
}

impl Turn {
    fn take<'v, 'a>(&self, from: &'v Spanned<DeValue<'a>>) -> Option<&'v Spanned<DeValue<'a>>> {
        match self {
            Self::Key(key) => from.get_ref().get(key.as_str()),
            Self::Item(index) => from.get_ref().get(*index),
        }
    }
}

/// A parsed document, and the mistakes found in it so far.
pub struct Review<'a> {
    pub document: &'a Document,
    root: Spanned<DeValue<'a>>,
    mistakes: Vec<Mistake>,
}

impl<'a> Review<'a> {
    /// The whole document as a `T`, or the first key or type that does not fit.
    pub fn deserialize<T: DeserializeOwned>(&mut self) -> Result<T, DocumentError> {
        self.value_at(&Place::default()).ok_or_else(|| self.document.show(&self.mistakes))
    }

    /// Fails with every mistake flagged so far.
    pub fn finish(&self) -> Result<(), DocumentError> {
        if self.mistakes.is_empty() { Ok(()) } else { Err(self.document.show(&self.mistakes)) }
    }

    /// Flags the value at `place`, or the nearest one around it if it is missing.
    pub fn flag(&mut self, place: &Place, title: impl Into<String>, help: impl Into<String>) {
        self.flag_span(self.span(place), title, help);
    }

    /// Flags the key that `place` ends in.
    pub fn flag_key(&mut self, place: &Place, title: impl Into<String>, help: impl Into<String>) {
        let span = self.key_span(place).unwrap_or_else(|| self.span(place));
        self.flag_span(span, title, help);
    }

    /// Flags `part` within the string at `place`.
    pub fn flag_part(&mut self, place: &Place, part: &str, title: String, help: String) {
        let whole = self.span(place);
        let written = self.document.text.get(whole.clone()).unwrap_or_default();
        let opening = ["{{", "{%"].iter().filter_map(|braces| written.find(braces)).min().unwrap_or(0);
        let is_word = |character: char| character.is_alphanumeric() || character == '_';
        let found = written.match_indices(part).map(|(start, _)| start).find(|start| {
            *start >= opening
                && !written.get(..*start).is_some_and(|before| before.ends_with(is_word))
                && !written.get(start + part.len()..).is_some_and(|after| after.starts_with(is_word))
        });
        let narrowed = found.filter(|_| !part.is_empty()).map(|start| whole.start + start);
        self.flag_span(narrowed.map_or(whole, |start| start..start + part.len()), title, help);
    }

    fn flag_span(&mut self, span: Range<usize>, title: impl Into<String>, help: impl Into<String>) {
        self.mistakes.push(Mistake { span, title: title.into(), help: help.into() });
    }

    /// None if there is no value, or if it is not a `T`, which is flagged.
    pub fn value_at<T: DeserializeOwned>(&mut self, place: &Place) -> Option<T> {
        let error = match T::deserialize(self.get(place)?.clone().into_deserializer()) {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let (title, help) = wording::reword(error.message());
        self.flag_span(error.span().unwrap_or_else(|| self.span(place)), title, help);
        None
    }

    pub fn get(&self, place: &Place) -> Option<&Spanned<DeValue<'a>>> {
        place.0.iter().try_fold(&self.root, |value, turn| turn.take(value))
    }

    /// The keys written in the table at `place`.
    pub fn keys(&self, place: &Place) -> Vec<String> {
        let table = self.get(place).and_then(|value| value.get_ref().as_table());
        table.into_iter().flat_map(DeTable::keys).map(|key| key.get_ref().to_string()).collect()
    }

    /// Puts `value` in place of what was written. Mistakes in it still point at what was written.
    pub fn replace(&mut self, place: &Place, value: DeValue<'a>) {
        let slot = place.0.iter().try_fold(&mut self.root, |outer, turn| match (outer.get_mut(), turn) {
            (DeValue::Table(table), Turn::Key(key)) => table.get_mut(key.as_str()),
            (DeValue::Array(items), Turn::Item(index)) => items.get_mut(*index),
            _ => None,
        });
        if let Some(slot) = slot {
            *slot.get_mut() = value;
        }
    }

    pub fn span(&self, place: &Place) -> Range<usize> {
        let mut value = &self.root;
        for turn in &place.0 {
            let Some(inner) = turn.take(value) else { break };
            value = inner;
        }
        value.span()
    }

    fn key_span(&self, place: &Place) -> Option<Range<usize>> {
        let (Turn::Key(key), outer) = place.0.split_last()? else { return None };
        let table = self.get(&Place(outer.to_vec()))?.get_ref().as_table()?;
        table.get_key_value(key.as_str()).map(|(key, _)| key.span())
    }
}
