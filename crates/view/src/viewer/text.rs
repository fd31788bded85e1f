//! Text in pieces that can be picked and lit.

use super::Viewer;
use crate::data::{Piece, Selection, Text};
use crate::glossary::Glossary;
use regscope_core::ir::{Bytes, Equation, Inst, Site};
use regscope_core::{Fragment, Phrase};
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

impl Glossary {
    /// The bytes of the value and of the location that a selection names.
    pub(super) fn lookup(&self, selection: Option<&Selection>) -> Highlight {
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

    pub fn lights_row(&self, row: &Inst) -> bool {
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

    /// One side of a row, in lines, with the names of values or of locations picked out.
    pub(super) fn code(&self, text: Option<&str>, is_before: bool, highlight: &Highlight) -> Vec<Text> {
        let pick = if is_before { Selection::Value } else { Selection::Location };
        let line = |line: Cow<str>| {
            let (mut pieces, mut done) = (Vec::new(), 0);
            for (range, bytes) in self.glossary.mentions(&line, is_before) {
                pieces.extend((done < range.start).then(|| plain(&line[done..range.start], true)));
                done = range.end;
                let name = &line[range];
                pieces.push(Piece {
                    pick: Some(pick(name.into())),
                    is_lit: highlight.lights(bytes),
                    ..plain(name, true)
                });
            }
            pieces.extend((done < line.len()).then(|| plain(&line[done..], true)));
            pieces
        };
        text.into_iter().flat_map(wrap).map(line).collect()
    }
}
