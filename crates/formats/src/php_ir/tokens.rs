//! Cuts the body of a listing into statements and comments.

use crate::{InputError, Span};
use regscope_core::ir::Line;

pub enum Item<'a> {
    /// The tokens before a `;`. An annotation such as `{%rax:load}` is one.
    Statement(Vec<&'a str>),
    /// What follows a `#`, and whether a statement ends on the same line.
    Comment(&'a str, bool),
}

pub fn items<'a>(
    span: &Span,
    lines: impl Iterator<Item = (Line, &'a str)>,
) -> Result<Vec<(Line, Item<'a>)>, InputError> {
    let (mut items, mut tokens, mut start, mut in_comment) = (Vec::new(), Vec::new(), span.first_line, false);
    for (line, mut rest) in lines {
        let mut follows_statement = false;
        while let Some(first) = rest.chars().next() {
            let length = match first {
                _ if in_comment || rest.starts_with("/*") => {
                    in_comment = !rest.contains("*/");
                    rest = rest.split_once("*/").map_or("", |(_, rest)| rest.trim_start());
                    continue;
                }
                '/' if rest.starts_with("//") => break,
                '#' => {
                    items.push((line, Item::Comment(rest[1..].trim_start(), follows_statement)));
                    break;
                }
                '"' | '\'' => closing(rest, first),
                '{' => rest.find('}').map(|end| end + 1),
                _ => Some(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()).max(first.len_utf8())),
            };
            let length = length.ok_or_else(|| span.error(line, format!("this `{first}` is not closed")))?;
            match &rest[..length] {
                ";" => {
                    items.push((
                        if tokens.is_empty() { line } else { start },
                        Item::Statement(std::mem::take(&mut tokens)),
                    ));
                    follows_statement = true;
                }
                token => {
                    start = if tokens.is_empty() { line } else { start };
                    tokens.push(token);
                }
            }
            rest = rest[length..].trim_start();
        }
    }
    if tokens.is_empty() { Ok(items) } else { Err(span.error(start, "this statement has no `;`")) }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "_.$@+-*".contains(character)
}

fn closing(text: &str, quote: char) -> Option<usize> {
    let mut is_escaped = false;
    let closes = |&(_, character): &(usize, char)| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && character == '\\';
        !was_escaped && character == quote
    };
    text.char_indices().skip(1).find(closes).map(|(end, _)| end + 1)
}

pub fn closes(line: &str) -> bool {
    line == "}"
}
