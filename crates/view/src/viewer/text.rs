//! Text in pieces that can be picked and lit.

use super::Viewer;
use crate::data::{Piece, Selection, Text};
use crate::glossary::Glossary;
use itertools::Itertools;
use regscope_core::ir::{Bytes, Equation, Function, Inst, Site};
use regscope_core::{Fragment, Phrase};
use regscope_explain::{PRIME, family};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

const MAX_COLUMNS: usize = 46;
const MAX_LINES: usize = 3;

/// Breaks after blanks where it can. What does not fit ends in an ellipsis; selecting the row shows all of it.
pub(super) fn wrap(text: &str) -> Vec<Cow<'_, str>> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while let Some((limit, _)) = rest.char_indices().nth(MAX_COLUMNS) {
        let cut = rest[..limit].rfind(' ').filter(|&blank| blank > limit / 3).map_or(limit, |blank| blank + 1);
        if lines.len() + 1 == MAX_LINES {
            lines.push(format!("{}…", &rest[..cut]).into());
            return lines;
        }
        lines.push(rest[..cut].into());
        rest = &rest[cut..];
    }
    lines.push(rest.into());
    lines
}

/// A location, or a value with all its copies. Sorted.
pub(super) type Pinned = Arc<[Bytes]>;

impl Glossary {
    pub(super) fn pin(&self, function: &Function, pin: Option<&Selection>) -> Pinned {
        let Highlight { value, location, .. } = self.lookup(pin, Pinned::default());
        let copies = family(function, value.into_iter()).into_iter().map(Bytes::all);
        value.into_iter().chain(location).chain(copies).sorted().collect()
    }

    /// The bytes of the value and of the location that a selection names.
    pub(super) fn lookup(&self, selection: Option<&Selection>, pinned: Pinned) -> Highlight {
        let (value, location) = match selection {
            Some(Selection::Value(value)) => (Some(value), None),
            Some(Selection::Location(location)) => (None, Some(location)),
            Some(Selection::Equation(value, location)) => (Some(value), Some(location)),
            _ => (None, None),
        };
        Highlight {
            selection: selection.cloned(),
            pinned,
            value: value.and_then(|name| self.values.get(name)).copied(),
            location: location.and_then(|name| self.locations.get(name.trim_end_matches(PRIME))).copied(),
        }
    }
}

/// Decides what a selection lights: whatever shares a byte with it.
pub(super) struct Highlight {
    pub selection: Option<Selection>,
    value: Option<Bytes>,
    location: Option<Bytes>,
    pinned: Pinned,
}

impl Highlight {
    pub fn lights(&self, bytes: Bytes) -> bool {
        self.value.iter().chain(&self.location).any(|selected| selected.overlaps(bytes)) || self.is_pinned(bytes)
    }

    fn is_pinned(&self, bytes: Bytes) -> bool {
        let same_space = &self.pinned[self.pinned.partition_point(|pinned| pinned.space < bytes.space)..];
        same_space.iter().take_while(|pinned| pinned.space == bytes.space).any(|pinned| pinned.overlaps(bytes))
    }

    pub fn lights_row(&self, row: &Inst) -> bool {
        (self.value.is_some() || self.location.is_some() || !self.pinned.is_empty())
            && row.effects.iter().flat_map(|effect| effect.operands()).any(|bytes| self.lights(bytes))
    }

    pub fn lights_equation(&self, equation: Equation, pick: &Selection) -> bool {
        match &self.selection {
            Some(selected @ Selection::Equation(..)) => {
                selected == pick || self.is_pinned(equation.value) || self.is_pinned(equation.location)
            }
            _ => self.lights(equation.value) || self.lights(equation.location),
        }
    }
}

fn plain(text: &str, is_code: bool) -> Piece {
    Piece { text: text.into(), is_code, ..Piece::default() }
}

impl Viewer {
    pub(super) fn place_piece(&self, site: Site, text: String) -> Piece {
        Piece { pick: Some(self.selection_of(site)), ..plain(&text, false) }
    }

    pub(super) fn prose(&self, phrase: &Phrase) -> Text {
        let piece = |span: &Fragment| {
            let pick = match span.clone() {
                Fragment::Words(words) => return plain(&words, false),
                Fragment::Place(site, text) => return self.place_piece(site, text),
                Fragment::Code(_) => None,
                Fragment::Value(value) => Some(Selection::Value(value)),
                Fragment::Location(location) => Some(Selection::Location(location)),
                Fragment::Equation(value, location) => Some(Selection::Equation(value, location)),
            };
            Piece { pick, ..plain(&span.to_string(), true) }
        };
        phrase.0.iter().map(piece).collect()
    }

    /// One side of a row, in lines, with the names of values or of locations picked out. `differing` are bytes of `text`.
    pub(super) fn code(
        &self,
        text: Option<&str>,
        is_before: bool,
        differing: &[Range<usize>],
        highlight: &Highlight,
    ) -> Vec<Text> {
        let pick = if is_before { Selection::Value } else { Selection::Location };
        let (mut lines, mut offset) = (Vec::new(), 0);
        for line in text.into_iter().flat_map(wrap) {
            let mentions = self.glossary.mentions(&line, is_before);
            let name_ends = mentions.iter().flat_map(|(range, _)| [range.start, range.end]);
            let word_ends =
                differing.iter().flat_map(|word| [word.start, word.end]).filter_map(|end| end.checked_sub(offset));
            let ends = name_ends.chain(word_ends).filter(|&end| line.is_char_boundary(end)).chain([0, line.len()]);
            let piece = |(start, end): (usize, usize)| {
                let mention = mentions.iter().find(|(range, _)| range.contains(&start));
                Piece {
                    pick: mention.map(|(range, _)| pick(line[range.clone()].into())),
                    is_lit: mention.is_some_and(|&(_, bytes)| highlight.lights(bytes)),
                    differs: differing.iter().any(|word| word.contains(&(offset + start))),
                    ..plain(&line[start..end], true)
                }
            };
            lines.push(ends.sorted().dedup().tuple_windows().map(piece).collect());
            offset += line.len();
        }
        lines
    }
}
