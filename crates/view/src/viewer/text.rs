//! Text in pieces that can be picked and lit.

use super::Viewer;
use crate::data::{Piece, Selection, Text};
use regscope_core::model::{Bytes, Equation, Function, Row, Site, SpaceKind};
use regscope_core::{Phrase, Span};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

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

/// The bytes that each name in a function stands for.
pub(super) struct Glossary {
    pub values: FxHashMap<String, Bytes>,
    pub locations: FxHashMap<String, Bytes>,
}

impl Glossary {
    pub fn new(function: &Function) -> Self {
        let spaces = &function.spaces;
        let mut glossary = Self { values: FxHashMap::default(), locations: FxHashMap::default() };
        let mut add = |name: String, bytes: Bytes| {
            if spaces.is_value(bytes) { &mut glossary.values } else { &mut glossary.locations }
                .entry(name)
                .or_insert(bytes);
        };
        for (id, space) in spaces.iter().filter(|(_, space)| space.kind != SpaceKind::Frame) {
            add(space.name.to_string(), Bytes::all(id));
            space.parts.iter().for_each(|(start, len, name)| add(name.to_string(), Bytes::new(id, *start, *len)));
        }
        for bytes in
            function.all_effects().flat_map(|effect| effect.operands()).filter(|&bytes| !spaces.is_whole(bytes))
        {
            add(spaces.name(bytes), bytes);
        }
        glossary
    }

    /// The bytes of the value and of the location that a selection names.
    pub fn lookup(&self, selection: Option<&Selection>) -> Highlight {
        let (value, location) = match selection {
            Some(Selection::Value(value)) => (Some(value), None),
            Some(Selection::Location(location)) => (None, Some(location)),
            Some(Selection::Equation(value, location)) => (Some(value), Some(location)),
            _ => (None, None),
        };
        Highlight {
            selection: selection.cloned(),
            value: value.and_then(|name| self.values.get(name)).copied(),
            location: location.and_then(|name| self.locations.get(name)).copied(),
        }
    }
}

/// Decides what a selection lights: whatever shares a byte with it.
pub(super) struct Highlight {
    pub selection: Option<Selection>,
    value: Option<Bytes>,
    location: Option<Bytes>,
}

impl Highlight {
    pub fn lights(&self, bytes: Bytes) -> bool {
        self.value.iter().chain(&self.location).any(|selected| selected.overlaps(bytes))
    }

    pub fn lights_row(&self, row: &Row) -> bool {
        (self.value.is_some() || self.location.is_some())
            && row.effects.iter().flat_map(|effect| effect.operands()).any(|bytes| self.lights(bytes))
    }

    pub fn lights_equation(&self, equation: Equation, pick: &Selection) -> bool {
        match &self.selection {
            Some(selected @ Selection::Equation(..)) => selected == pick,
            _ => self.lights(equation.value) || self.lights(equation.location),
        }
    }
}

fn plain(text: &str, is_code: bool) -> Piece {
    Piece { text: text.into(), is_code, pick: None, is_lit: false }
}

impl Viewer {
    pub(super) fn place_piece(&self, site: Site, text: String) -> Piece {
        Piece { pick: Some(self.selection_of(site)), ..plain(&text, false) }
    }

    pub(super) fn prose(&self, phrase: &Phrase) -> Text {
        let piece = |span: &Span| {
            let pick = match span.clone() {
                Span::Words(words) => return plain(&words, false),
                Span::Place(site, text) => return self.place_piece(site, text),
                Span::Code(_) => None,
                Span::Value(value) => Some(Selection::Value(value)),
                Span::Location(location) => Some(Selection::Location(location)),
                Span::Equation(value, location) => Some(Selection::Equation(value, location)),
            };
            Piece { pick, ..plain(&span.to_string(), true) }
        };
        phrase.0.iter().map(piece).collect()
    }

    /// One side of a row, in lines, with the names of values or of locations picked out.
    pub(super) fn code(&self, text: Option<&str>, is_before: bool, highlight: &Highlight) -> Vec<Text> {
        let names = if is_before { &self.glossary.values } else { &self.glossary.locations };
        let pick = if is_before { Selection::Value } else { Selection::Location };
        let line = |line: Cow<str>| {
            let (mut pieces, mut done, mut start) = (Vec::new(), 0, 0);
            while let Some(first) = line[start..].chars().next() {
                let Some((name, bytes)) =
                    is_boundary(&line, start).then(|| longest_name(&line[start..], names)).flatten()
                else {
                    start += first.len_utf8();
                    continue;
                };
                pieces.extend((done < start).then(|| plain(&line[done..start], true)));
                pieces.push(Piece {
                    pick: Some(pick(name.into())),
                    is_lit: highlight.lights(bytes),
                    ..plain(name, true)
                });
                start += name.len();
                done = start;
            }
            pieces.extend((done < start).then(|| plain(&line[done..], true)));
            pieces
        };
        text.into_iter().flat_map(wrap).map(line).collect()
    }
}

fn is_boundary(text: &str, index: usize) -> bool {
    let is_inside_word = |c: char| c.is_alphanumeric() || c == '_';
    !(text[..index].ends_with(is_inside_word) && text[index..].starts_with(is_inside_word))
}

fn longest_name<'a>(text: &'a str, names: &FxHashMap<String, Bytes>) -> Option<(&'a str, Bytes)> {
    let word = text.split(' ').next()?;
    let ends = (1..=word.len()).rev().filter(|&end| word.is_char_boundary(end) && is_boundary(word, end));
    ends.map(|end| &word[..end]).find_map(|name| Some((name, *names.get(name)?)))
}
