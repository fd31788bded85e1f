//! The words and punctuation of one `.ra` line.

use super::error::{Error, Result};
use regscope_core::ir::{Bytes, Line};
use std::borrow::Cow;
use std::ops::Range;

/// Words that end an argument list, and so must be quoted to be names.
pub(super) const KEYWORDS: [&str; 2] = ["clobbers", "raises"];

#[derive(Clone, Debug)]
struct Token<'a> {
    text: Cow<'a, str>,
    is_name: bool,
    span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Tokens<'a> {
    pub line: Line,
    source: &'a str,
    tokens: Vec<Token<'a>>,
    pub position: usize,
}

/// A value or a location, perhaps with a byte range.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Reference {
    pub name: String,
    pub start: Option<u32>,
    pub end: Option<u32>,
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.start, self.end) {
            (Some(start), Some(end)) => write!(f, "{}[{start}..{end}]", self.name),
            (Some(start), None) => write!(f, "{}[{start}]", self.name),
            _ => f.write_str(&self.name),
        }
    }
}

fn word_length(text: &str) -> usize {
    let ends_word = |&(index, c): &(usize, char)| match c {
        '@' | ',' | '(' | ')' | '[' | ']' | '{' | '}' | '=' | ';' | '#' | '"' => true,
        '<' | '-' => starts_with_arrow(&text[index..]),
        _ => c.is_whitespace(),
    };
    text.char_indices().find(ends_word).map_or(text.len(), |(index, _)| index)
}

fn starts_with_arrow(text: &str) -> bool {
    text.starts_with("<-") || text.starts_with("->")
}

/// A name as it must be written to be read back as one token.
pub fn quote(name: &str) -> Cow<'_, str> {
    let is_plain = !name.is_empty() && word_length(name) == name.len() && !name.contains(crate::is_active);
    let is_special = KEYWORDS.contains(&name) || name.starts_with('!') || name.ends_with(':') || name == "remat";
    if is_plain && !is_special { name.into() } else { string(name).into() }
}

pub(super) fn string(text: &str) -> String {
    crate::inert_json(&serde_json::Value::from(text).to_string())
}

impl<'a> Tokens<'a> {
    pub fn new(line: Line, source: &'a str) -> Result<Self> {
        let mut tokens = Vec::with_capacity(16);
        let mut rest = source.trim_start();
        while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
            let (text, length, is_name) = if first == '"' {
                let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
                let text = strings.next().and_then(Result::ok);
                let text = text.ok_or_else(|| Error(line, "this string is not closed, or has a bad escape".into()))?;
                (Cow::Owned(text), strings.byte_offset(), true)
            } else {
                let (length, is_word) = match word_length(rest) {
                    0 if starts_with_arrow(rest) => (2, false),
                    0 => (1, false),
                    length => (length, true),
                };
                let word = &rest[..length];
                (word.into(), length, is_word && !KEYWORDS.contains(&word))
            };
            let start = source.len() - rest.len();
            tokens.push(Token { text, is_name, span: start..start + length });
            rest = rest[length..].trim_start();
        }
        Ok(Self { line, source, tokens, position: 0 })
    }

    pub fn is_done(&self) -> bool {
        self.position == self.tokens.len()
    }

    /// The next token as it is written, quotes included; empty at the end of the line.
    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.position).map_or("", |token| &self.source[token.span.clone()])
    }

    pub fn at_name(&self) -> bool {
        self.tokens.get(self.position).is_some_and(|token| token.is_name)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.position += usize::from(found);
        found
    }

    pub fn skip(&mut self) {
        self.position = self.tokens.len().min(self.position + 1);
    }

    /// The names that come just before a mark.
    pub fn names_before(&self, mark: &'a str) -> impl Iterator<Item = &str> {
        let pairs = self.tokens.windows(2).filter(move |pair| pair[0].is_name && pair[1].text == mark);
        pairs.map(|pair| &*pair[0].text)
    }

    /// Takes a colon off the end of the line.
    pub fn eat_final_colon(&mut self) -> bool {
        let Some(last) = self.tokens.last_mut().filter(|last| self.source[last.span.clone()].ends_with(':')) else {
            return false;
        };
        last.span.end -= 1;
        last.text = self.source[last.span.clone()].into();
        self.tokens.pop_if(|last| last.span.is_empty());
        true
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error(self.line, message.into())
    }

    pub fn expected(&self, what: &str) -> Error {
        match self.peek() {
            "" => self.error(format!("expected {what}, but the line ends")),
            found => self.error(format!("expected {what}, but found `{found}`")),
        }
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn finish(&self) -> Result<()> {
        if self.is_done() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    pub fn name(&mut self, what: &str) -> Result<String> {
        let token = self.tokens.get(self.position).filter(|token| token.is_name).ok_or_else(|| self.expected(what))?;
        self.position += 1;
        Ok(token.text.to_string())
    }

    pub fn offset(&self, digits: &str) -> Result<u32> {
        let limit = Bytes::LIMIT / 2;
        let number = digits.parse().ok().filter(|&number| number <= limit);
        number.ok_or_else(|| self.error(format!("`{digits}` is not a number from 0 to {limit}")))
    }

    pub fn number(&mut self) -> Result<u32> {
        let digits = self.name("a number")?;
        self.offset(&digits)
    }

    pub fn reference(&mut self, what: &str) -> Result<Reference> {
        let mut reference = Reference { name: self.name(what)?, start: None, end: None };
        if self.eat("[") {
            let range = self.name("a byte range, as in `[8..16]`")?;
            let (start, end) = range.split_once("..").map_or((&*range, None), |(start, end)| (start, Some(end)));
            reference.start = Some(self.offset(start)?);
            reference.end = end.map(|end| self.offset(end)).transpose()?;
            if reference.end.is_some() && reference.end <= reference.start {
                return Err(self.error(format!("`{reference}` has no bytes")));
            }
            self.expect("]")?;
        }
        Ok(reference)
    }

    /// Names up to the next punctuation or keyword.
    pub fn references(&mut self, what: &str) -> Result<Vec<Reference>> {
        let mut references = vec![self.reference(what)?];
        while self.at_name() || self.eat(",") {
            references.push(self.reference(what)?);
        }
        Ok(references)
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in parentheses, which may be empty or absent.
    pub fn parenthesised<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.eat("(") || self.eat(")") {
            return Ok(Vec::new());
        }
        let items = self.list(item)?;
        self.expect(")")?;
        Ok(items)
    }

    /// Splits off the tokens up to the first of `stops` outside brackets.
    pub fn until(&mut self, stops: &[&str]) -> Self {
        let (start, mut depth) = (self.position, 0_usize);
        while !self.is_done() && (depth > 0 || !stops.contains(&self.peek())) {
            match self.peek() {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.position += 1;
        }
        Self { tokens: self.tokens[start..self.position].to_vec(), position: 0, ..*self }
    }

    pub fn contains(&self, text: &str) -> bool {
        self.tokens[self.position..].iter().any(|token| &self.source[token.span.clone()] == text)
    }

    /// All the tokens, as they are written.
    pub fn text(&self) -> &'a str {
        self.tokens
            .first()
            .zip(self.tokens.last())
            .map_or("", |(first, last)| &self.source[first.span.start..last.span.end])
    }
}
