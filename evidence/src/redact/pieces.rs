//! Finds what is left of a secret after a cut. Pages, libraries and hosts shorten text before we see it.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Found, Spelling};

/// A piece of this many bytes is hidden wherever it stands.
pub(super) const ANYWHERE: usize = 24;
/// So is a beginning that ends a line, and an ending that starts a line or a quotation.
const AT_AN_EDGE: usize = 8;
/// And a beginning before `…` or `...`. This is also the length of the keys of the index.
const BEFORE_DOTS: usize = 4;

const ELLIPSIS: &[u8] = "…".as_bytes();

type Key = [u8; BEFORE_DOTS];

/// For each few bytes of a secret, the spellings that hold them, and where.
#[derive(Default)]
pub(super) struct Pieces {
    index: HashMap<Key, Vec<(Arc<Spelling>, usize)>>,
}

/// A stretch of a text that is also part of a spelling.
struct Piece {
    found: Found,
    is_beginning: bool,
    is_ending: bool,
}

impl Pieces {
    pub fn add(&mut self, spelling: &Arc<Spelling>) {
        for (offset, key) in spelling.text.as_bytes().array_windows().enumerate() {
            self.index.entry(*key).or_default().push((spelling.clone(), offset));
        }
    }

    pub fn find(&self, text: &[u8], found: &mut Vec<Found>) {
        if self.index.is_empty() {
            return;
        }
        // Each long piece holds a whole key at one of these places, so the rest need no look.
        let mut hidden_to = 0;
        for at in (0..text.len()).step_by(ANYWHERE - BEFORE_DOTS + 1) {
            if at + BEFORE_DOTS > hidden_to
                && let Some(long) = self.longest(text, at, ANYWHERE, |_| true)
            {
                hidden_to = long.range.end;
                found.push(long);
            }
        }
        let mut start = 0;
        for line in text.split(|byte| *byte == b'\n') {
            if line.len() >= BEFORE_DOTS {
                let in_line = self.beside_cuts(line.trim_ascii_end());
                found.extend(in_line.into_iter().map(|piece| piece.moved_by(start)));
            }
            start += line.len() + 1;
        }
    }

    fn beside_cuts(&self, line: &[u8]) -> Vec<Found> {
        let beginning_before = |cut: usize, least| {
            self.longest(line.get(..cut)?, cut.checked_sub(BEFORE_DOTS)?, least, |piece| piece.is_beginning)
        };
        let ending_after = |cut: usize| {
            Some(self.longest(line.get(cut..)?, 0, AT_AN_EDGE, |piece| piece.is_ending)?.moved_by(cut))
        };
        let mut found = Vec::from_iter(beginning_before(line.len(), AT_AN_EDGE));
        found.extend(ending_after(0));
        for (at, byte) in line.iter().enumerate() {
            match byte {
                b'"' => found.extend(ending_after(at + 1)),
                b'.' if line[at..].starts_with(b"...") => found.extend(beginning_before(at, BEFORE_DOTS)),
                0xE2 if line[at..].starts_with(ELLIPSIS) => {
                    found.extend(beginning_before(at, BEFORE_DOTS));
                    found.extend(ending_after(at + ELLIPSIS.len()));
                }
                _ => {}
            }
        }
        found
    }

    /// The longest piece around the key at `at` that has at least `least` bytes and is `wanted`.
    fn longest(&self, text: &[u8], at: usize, least: usize, wanted: fn(&Piece) -> bool) -> Option<Found> {
        let (before, after) = text.split_at_checked(at)?;
        let pieces = self.index.get(after.first_chunk::<BEFORE_DOTS>()?)?.iter().map(|(spelling, offset)| {
            let (head, tail) = spelling.text.as_bytes().split_at(*offset);
            let back = before.iter().rev().zip(head.iter().rev()).take_while(|(a, b)| a == b).count();
            let ahead = after.iter().zip(tail).take_while(|(a, b)| a == b).count();
            let found = Found { range: at - back..at + ahead, spelling: spelling.clone() };
            Piece { found, is_beginning: back == head.len(), is_ending: ahead == tail.len() }
        });
        let fitting = pieces.filter(|piece| piece.found.range.len() >= least && wanted(piece));
        fitting.map(|piece| piece.found).max_by_key(|found| found.range.len())
    }
}
