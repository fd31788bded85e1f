//! Registers and locations as the printer writes them.

use super::target::{Architecture, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Location<'a> {
    Register(Register),
    /// `s[i:0]`
    Spill(&'a str),
    /// `par[0]`, `arg[0]` or `ds[0]`, and the offset in words.
    Passing(&'a str, u64),
    Unknown,
}

/// A location as it is spelled at one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place<'a> {
    pub location: Location<'a>,
    pub text: &'a str,
    /// In bytes, as far as the spelling shows.
    pub width: u32,
}

/// A register of the program before allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Variable<'a> {
    /// As in `x:V/37`.
    pub text: &'a str,
    pub stamp: &'a str,
    pub width: u32,
    pub is_float: bool,
    pub is_pinned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operand<'a> {
    pub variable: Option<Variable<'a>>,
    pub place: Option<Place<'a>>,
}

pub(super) const WIDEST: u32 = 64;

fn digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

/// The location that `text` starts with. Parts of a terminator are joined without a separator, so anything may follow.
pub(super) fn place(architecture: Architecture, text: &str) -> Option<Place<'_>> {
    if text.starts_with("<Unknown>") {
        return Some(Place { location: Location::Unknown, text: &text[.."<Unknown>".len()], width: WIDEST });
    }
    let name = &text[..text.bytes().take_while(|byte| byte.is_ascii_lowercase() || *byte == b'%').count()];
    if let Some(inside) = text[name.len()..].strip_prefix('[').filter(|_| ["s", "par", "arg", "ds"].contains(&name)) {
        let inside = &inside[..inside.find(']')?];
        let text = &text[..name.len() + inside.len() + 2];
        let (location, width) =
            match inside.split_once(':').filter(|(_, slot)| name == "s" && slot.parse::<u64>().is_ok()) {
                Some(("i" | "f", _)) => (Location::Spill(text), 8),
                Some(("x", _)) => (Location::Spill(text), 16),
                Some(("y", _)) => (Location::Spill(text), 32),
                Some(("z", _)) => (Location::Spill(text), 64),
                // On macOS an argument may be unaligned; the compiler's validator takes it for the word that it is in.
                None if name != "s" => (Location::Passing(name, inside.parse::<u64>().ok()? / 8), WIDEST),
                _ => return None,
            };
        return Some(Place { location, text, width });
    }
    let numbered = name.len() + digits(&text[name.len()..]).len();
    let lettered = (architecture == Architecture::Amd64 && name.len() >= "%rax".len()).then_some("%rax".len());
    [numbered].into_iter().chain(lettered).find_map(|length| {
        let (register, width) = architecture.register(&text[..length])?;
        Some(Place { location: Location::Register(register), text: &text[..length], width })
    })
}

/// Where the `:TYPE/STAMP` of a register starts and ends in a word, and what it says. A name may hold `:` and `/` too.
pub(super) fn type_and_stamp(word: &str) -> Option<(usize, usize, u32, bool)> {
    word.match_indices(':').find_map(|(colon, _)| {
        let (kind, rest) = word[colon + 1..].split_once('/')?;
        let (width, is_float) = match kind {
            "V" | "A" | "I" | "K" => (8, false),
            "S" => (4, true),
            "F" => (8, true),
            "X" | "VV" => (16, true),
            "Y" => (32, true),
            "Z" => (64, true),
            _ => return None,
        };
        let stamp = digits(rest);
        (!stamp.is_empty()).then(|| (colon, colon + kind.len() + stamp.len() + 2, width, is_float))
    })
}
