//! One instruction's text, taken apart. There is no operand list: operands are found in the order printed.

use super::operand::{Operand, Variable, place, type_and_stamp};
use super::target::Architecture;

/// Stands for an operand in a skeleton.
pub(super) const OPERAND: char = '_';
/// Stands for a label in a skeleton.
const LABEL: char = '§';

pub(super) struct Instruction<'a> {
    /// The text without its operands and labels: what allocation may not change.
    pub skeleton: String,
    /// The text as we show it.
    pub shown: String,
    pub operands: Vec<Operand<'a>>,
    /// The first operands are the results.
    pub result_count: usize,
    pub labels: Vec<&'a str>,
}

/// A cell's text without its entities, and with one blank between any two parts of a terminator.
pub(super) fn tidy(cell: &str) -> String {
    let text = cell
        .replace("<br/>", " ")
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&quot;", "\"")
        .replace("&amp;", "&");
    let mut tidy = String::with_capacity(text.len());
    let mut rest = text.strip_prefix("{} ").unwrap_or(&text).trim_start();
    while let Some(first) = rest.chars().next() {
        let length = string_length(rest).unwrap_or(first.len_utf8());
        let follows_operand =
            tidy.ends_with(|last: char| last.is_ascii_digit() || "])\"".contains(last)) || ends_in_register(&tidy);
        if follows_operand && ["goto ", "if ", "else ", "case "].iter().any(|word| rest.starts_with(word)) {
            tidy.push(' ');
        }
        if first != ' ' || !tidy.ends_with(' ') {
            tidy += &rest[..length];
        }
        rest = &rest[length..];
    }
    tidy
}

fn ends_in_register(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'%', b'r', _, b'x' | b'i' | b'p'])
}

/// The length of the string literal that `text` starts with.
fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.strip_prefix('"')?.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => return Some(index + 2),
            _ => {}
        }
    }
    None
}

impl<'a> Instruction<'a> {
    /// Reads tidied text. The error says which operand is unknown.
    pub fn parse(text: &'a str, architecture: Architecture, has_locations: bool) -> Result<Self, String> {
        let mut instruction = Self {
            skeleton: String::new(),
            shown: String::new(),
            operands: Vec::new(),
            result_count: 0,
            labels: Vec::new(),
        };
        // The registers that this prints are not arguments, and the allocator may drop them.
        if let Some(index) = text.find("holds the value of ").filter(|&index| !text[..index].contains('"')) {
            return Ok(Self { skeleton: text[index..].into(), shown: text.into(), ..instruction });
        }
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let starts_word =
                !text[..text.len() - rest.len()].ends_with(|last: char| last.is_alphanumeric() || "_:.".contains(last));
            let length = if let Some(length) = instruction.label(rest) {
                length
            } else if let Some(length) = string_length(rest) {
                instruction.copy(&rest[..length])
            } else if let Some(length) =
                starts_word.then(|| instruction.operand(rest, architecture, has_locations)).transpose()?.flatten()
            {
                length
            } else {
                instruction.copy(&rest[..first.len_utf8()])
            };
            rest = &rest[length..];
        }
        if let Some((results, _)) = instruction.skeleton.split_once(" := ")
            && results.split(' ').all(|word| word.chars().eq([OPERAND]))
        {
            instruction.result_count = results.split(' ').count().min(instruction.operands.len());
        }
        Ok(instruction)
    }

    /// The skeleton without the results.
    pub fn body(&self) -> &str {
        self.skeleton.split_once(" := ").filter(|_| self.result_count > 0).map_or(&self.skeleton, |(_, body)| body)
    }

    fn copy(&mut self, text: &str) -> usize {
        self.skeleton += text;
        self.shown += text;
        text.len()
    }

    fn label(&mut self, rest: &'a str) -> Option<usize> {
        let prefix = ["goto ", "\"self("].into_iter().find(|prefix| rest.starts_with(prefix))?;
        let label =
            rest[prefix.len()..].split(|c: char| !c.is_ascii_digit()).next().filter(|label| !label.is_empty())?;
        let suffix = if prefix == "goto " { "" } else { ")\"" };
        rest[prefix.len() + label.len()..].starts_with(suffix).then_some(())?;
        self.labels.push(label);
        self.skeleton += &format!("{prefix}{LABEL}{suffix}");
        self.shown += &format!("{prefix}{label}{suffix}");
        Some(prefix.len() + label.len() + suffix.len())
    }

    /// Takes the operand that `rest` starts with, and returns its length.
    fn operand(
        &mut self,
        rest: &'a str,
        architecture: Architecture,
        has_locations: bool,
    ) -> Result<Option<usize>, String> {
        let word = rest.split([' ', ',']).next().unwrap_or_default();
        let unknown = |text: &str| {
            format!("`{}` is not a register or stack slot of this target", text.trim_end_matches([']', ')']))
        };
        let (operand, length, shown) = match type_and_stamp(word) {
            // What is glued to the front of a register is not part of its name.
            Some((colon, ..)) if colon == 0 || self.is_glued(&word[..colon]) => return Ok(None),
            Some((_, end, width, is_float)) => {
                let bracketed = rest[end..].strip_prefix('[');
                let place = bracketed
                    .map(|inside| place(architecture, inside).ok_or_else(|| unknown(&word[end + 1..])))
                    .transpose()?;
                let stamp = word[..end].rsplit('/').next().unwrap_or_default();
                let variable =
                    Variable { text: &word[..end], stamp, width, is_float, is_pinned: word.starts_with("pin:") };
                let shown = match place {
                    Some(place) if has_locations => place.text.into(),
                    Some(place) if variable.is_pinned => format!("R[{}]", place.text),
                    _ => variable.text.into(),
                };
                let length = end + place.map_or(0, |place| place.text.len() + 2);
                if !rest.is_char_boundary(length) || (place.is_some() && !rest[..length].ends_with(']')) {
                    return Err(unknown(&word[end + 1..]));
                }
                (Operand { variable: Some(variable), place }, length, shown)
            }
            None if !has_locations => return Ok(None),
            None => match place(architecture, rest) {
                Some(place)
                    if !rest[place.text.len()..].starts_with(|next: char| next.is_alphanumeric() || next == '_') =>
                {
                    (Operand { variable: None, place: Some(place) }, place.text.len(), place.text.to_owned())
                }
                _ if looks_like_a_location(word) => return Err(unknown(word)),
                _ => return Ok(None),
            },
        };
        self.operands.push(operand);
        self.skeleton.push(OPERAND);
        self.shown += &shown;
        Ok(Some(length))
    }

    /// No name holds a bracket or a parenthesis, but an operator such as `?!` or `-.` may be one.
    fn is_glued(&self, name: &str) -> bool {
        name.contains(['[', '('])
            || (name.starts_with('?') && self.skeleton.contains("lock compare_") && self.skeleton.ends_with("] "))
    }
}

fn looks_like_a_location(word: &str) -> bool {
    let is_numbered = |prefix: char| {
        word.strip_prefix(prefix).is_some_and(|number| number.trim_end_matches([']', ')']).parse::<u8>().is_ok())
    };
    word.starts_with('%') || word.starts_with("s[") || ['x', 'w', 'd', 's', 'q'].into_iter().any(is_numbered)
}
