//! Takes off what a CI service, a mail program or a build tool has put before each line of a dump.
//!
//! In `2026-03-01T10:11:12Z > # Machine code for function f`, the dump's own text starts at `#`. So what stands before
//! that is the prefix, if the next lines have it too. It holds until another [landmark](super::landmarks) shows another.
//! A clean dump's landmarks have nothing before them, so it stays as it is. No line is added or removed.

use super::landmarks::{self, Landmark};
use crate::ra;
use std::ops::RangeInclusive;

/// How many lines after a landmark are asked. One of them may be another program's.
const WITNESSES: usize = 4;
const BLANKS: [char; 2] = [' ', '\t'];

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    /// Any number, perhaps padded: times and counters change from line to line.
    Number,
    /// Any run of blanks.
    Blanks,
    Literal(char),
}

#[derive(Clone, PartialEq)]
pub(super) struct Prefix {
    pieces: Vec<Piece>,
    /// How many blanks end it. Any more are the dump's own indentation.
    gap: RangeInclusive<usize>,
}

impl Prefix {
    pub const NONE: Self = Self { pieces: Vec::new(), gap: 0..=0 };

    fn of(landmark: &Landmark) -> Self {
        let words = landmark.head.trim_end_matches(BLANKS);
        let piece = |c: char| match c {
            '0'..='9' => Piece::Number,
            ' ' | '\t' => Piece::Blanks,
            _ => Piece::Literal(c),
        };
        let mut pieces: Vec<_> = words.chars().map(piece).collect();
        pieces.dedup_by(|next, first| next == first && !matches!(first, Piece::Literal(_)));
        let blanks = &landmark.head[words.len()..];
        let gap = if landmark.is_indented {
            0..=usize::from(!words.is_empty() && blanks.starts_with(' '))
        } else {
            blanks.len()..=blanks.len()
        };
        Self { pieces, gap }
    }

    /// The rest of a line that has this prefix. A blank line may have only the start of it.
    fn strip<'a>(&self, line: &'a str) -> Option<&'a str> {
        let mut rest = line;
        for piece in &self.pieces {
            if is_blank(rest) {
                break;
            }
            rest = match *piece {
                Piece::Number => {
                    let digits = rest.trim_start_matches(BLANKS).strip_prefix(|c: char| c.is_ascii_digit())?;
                    digits.trim_start_matches(|c: char| c.is_ascii_digit())
                }
                Piece::Blanks => rest.trim_start_matches(BLANKS),
                Piece::Literal(c) => rest.strip_prefix(c)?,
            };
        }
        let blanks = rest.len() - rest.trim_start_matches(BLANKS).len();
        (blanks >= *self.gap.start() || is_blank(rest)).then(|| &rest[blanks.min(*self.gap.end())..])
    }

    /// Output that is glued to one line is no prefix.
    fn is_on(&self, lines: &str) -> bool {
        let stripped = lines.lines().take(8 * WITNESSES).map(|line| self.strip(line));
        let witnesses: Vec<_> = stripped.filter(|rest| !rest.is_some_and(is_blank)).take(WITNESSES).collect();
        let agreeing = witnesses.iter().flatten().count();
        agreeing > 0 && agreeing >= witnesses.len().min(WITNESSES - 1)
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_ascii_start().is_empty()
}

/// A function that is commented out stays so, and a string stays a string. lit's `# |` and docker's `#12` are no comments.
fn may_be_prefix(head: &str) -> bool {
    let starts_comment = |(at, mark): (usize, &str)| {
        let rest = &head[at + mark.len()..];
        let starts_word = at == 0 || head[..at].ends_with([' ', '\t', '>']);
        starts_word && !(mark == "#" && (rest.starts_with(" |") || rest.starts_with(|c: char| c.is_ascii_digit())))
    };
    head.ends_with([' ', '\t', '>', '|', ':', ']'])
        && !head.contains('"')
        && !head.match_indices(['#', ';']).any(starts_comment)
}

/// Its comments may hold anything.
fn is_clean_ra(text: &str) -> bool {
    let mut code = text.lines().filter(|line| !is_blank(line) && !line.trim_ascii_start().starts_with('#'));
    code.next().is_some_and(ra::FORMAT.recognises)
}

/// Where the prefix changes: the start of a landmark's line, and the prefix there. Repeats mark how far a prefix surely holds.
fn prefixes(text: &str) -> Vec<(usize, Prefix)> {
    let prefix = |landmark: Landmark| {
        let prefix = Prefix::of(&landmark);
        let holds =
            prefix == Prefix::NONE || (may_be_prefix(landmark.head) && prefix.is_on(&text[landmark.line.end..]));
        holds.then_some((landmark.line.start, prefix))
    };
    landmarks::find(text).into_iter().filter_map(prefix).collect()
}

pub(crate) fn strip(text: String) -> String {
    if is_clean_ra(&text) {
        return text;
    }
    strip_piece(&text, &Prefix::NONE).0.unwrap_or(text)
}

/// Some lines of a log, the first of which has the prefix `first`. Gives their text, if any has a prefix, and their
/// [`prefixes`].
pub(super) fn strip_piece(text: &str, first: &Prefix) -> (Option<String>, Vec<(usize, Prefix)>) {
    let prefixes = prefixes(text);
    if *first == Prefix::NONE && prefixes.iter().all(|(_, prefix)| *prefix == Prefix::NONE) {
        return (None, prefixes);
    }
    let mut stripped = String::with_capacity(text.len());
    let (mut start, mut current) = (0, first.clone());
    for (end, next) in prefixes.iter().cloned().chain([(text.len(), Prefix::NONE)]) {
        strip_between(&text[start..end], &current, &next, &mut stripped);
        (start, current) = (end, next);
    }
    (Some(stripped), prefixes)
}

/// The lines from one landmark to the next. The last of them are the heading of the next dump, and have its prefix.
fn strip_between(lines: &str, current: &Prefix, next: &Prefix, stripped: &mut String) {
    let lines = lines.split_inclusive('\n');
    let heading = lines.clone().rev().take_while(|line| next.strip(line).is_some()).count();
    let first_of_heading = lines.clone().count() - heading;
    for (index, line) in lines.enumerate() {
        let rest = current.strip(line).unwrap_or(line);
        // Where one prefix is the start of the other, a line that has both has the longer.
        let other = next.strip(line).filter(|other| index >= first_of_heading && other.len() < rest.len());
        stripped.push_str(other.unwrap_or(rest));
    }
}
