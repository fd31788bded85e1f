//! One operand of an instruction.

use super::syntax::{leading_number, split_flag, split_word};
use super::virtuals::{VirtReg, Virtuals};
use crate::table::{PhysReg, Table};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Reg {
    Physical(&'static PhysReg),
    Virtual(VirtReg),
    /// A physical register that the table lacks.
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Register<'a> {
    /// With its `$` or `%`.
    pub name: &'a str,
    pub id: Reg,
    /// A sub-register index, or nothing.
    pub part: &'a str,
    pub is_def: bool,
    pub is_implicit: bool,
    pub is_undef: bool,
    pub is_dead: bool,
    pub is_early: bool,
    pub is_killed: bool,
    pub is_renamable: bool,
    /// It reads what its own bundle wrote.
    pub is_internal: bool,
    /// The explicit operand that it is tied to, where the text says so.
    pub tie: Option<u16>,
}

impl Register<'_> {
    /// A physical register, with its `$`, as an input that no listing names.
    pub fn named(name: &'static str, table: &'static Table) -> Self {
        Self { name, id: table.register(&name[1..]).map_or(Reg::Unknown, Reg::Physical), ..Self::default() }
    }

    pub fn is_virtual(&self) -> bool {
        matches!(self.id, Reg::Virtual(_))
    }

    pub fn as_virtual(&self) -> Option<VirtReg> {
        if let Reg::Virtual(id) = self.id { Some(id) } else { None }
    }

    pub fn physical(&self) -> Option<&'static PhysReg> {
        if let Reg::Physical(physical) = self.id { Some(physical) } else { None }
    }

    /// Whether both name one register. They may be in different listings.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self.id, other.id) {
            (Reg::Physical(left), Reg::Physical(right)) => left == right,
            _ => self.name == other.name,
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        match (self.id, other.id) {
            (Reg::Physical(left), Reg::Physical(right)) => left.overlaps(right),
            _ => self.name == other.name,
        }
    }

    /// To write a part is to read the rest.
    pub fn reads(&self) -> bool {
        !self.is_undef && !self.is_internal && (!self.is_def || !self.part.is_empty())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand<'a> {
    Register(Register<'a>),
    Mask(&'a str),
    Plain(&'a str),
}

/// What starts with `%` and is not a register.
const OBJECTS: [&str; 8] = ["bb.", "stack.", "fixed-stack.", "const.", "jump-table.", "subreg.", "ir-block.", "ir."];

impl<'a> Operand<'a> {
    pub fn register(&self) -> Option<&Register<'a>> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }

    pub fn plain(&self) -> Option<&'a str> {
        if let Self::Plain(text) = self { Some(text) } else { None }
    }

    /// The flag ahead of an operand of inline asm, less the bracket or comment that closes it.
    pub fn asm_flag(&self) -> Option<&'a str> {
        Some(self.plain()?.trim_end_matches([']', '/', '*', ' ']))
    }

    pub fn text(&self) -> &'a str {
        match self {
            Self::Register(register) => register.name,
            Self::Mask(text) | Self::Plain(text) => text,
        }
    }

    /// The number that it starts with; a comment may follow.
    pub fn immediate(&self) -> Option<i64> {
        self.plain()?.split(' ').next()?.parse().ok()
    }

    pub fn is_def(&self) -> bool {
        self.register().is_some_and(|register| register.is_def)
    }

    pub fn is_implicit(&self) -> bool {
        self.register().is_some_and(|register| register.is_implicit)
    }

    pub(super) fn parse(text: &'a str, table: Option<&'static Table>, virtuals: &mut Virtuals<'a>) -> Self {
        let (mut register, mut rest) = parse_flags(text);
        let is_register = match rest.as_bytes() {
            [b'%', b'0'..=b'9', ..] => true,
            [b'%', ..] => !OBJECTS.iter().any(|object| rest[1..].starts_with(object)),
            // These two never change, so they are as good as symbols.
            _ if rest.starts_with("$noreg") => return Self::Plain("$noreg"),
            b"$rip" if !register.is_implicit => return Self::Plain(rest),
            [b'$', first, ..] => first.is_ascii_alphabetic(),
            _ => false,
        };
        if !is_register {
            let is_mask = ["<regmask", "csr_", "CustomRegMask("].iter().any(|start| text.starts_with(start));
            return if is_mask { Self::Mask(text) } else { Self::Plain(text) };
        }
        (register.name, rest) = split_word(rest);
        if rest.starts_with('.') {
            (register.part, rest) = split_word(rest);
            register.part = &register.part[1..];
        }
        let mut class = "";
        if rest.starts_with(':') {
            (class, rest) = split_word(rest);
        }
        if !rest.is_empty() && !rest.starts_with('(') {
            return Self::Plain(text);
        }
        register.tie = rest.strip_prefix("(tied-def ").and_then(|tie| leading_number(tie)?.try_into().ok());
        if let Some(name) = register.name.strip_prefix('%') {
            let id = virtuals.intern(name);
            register.id = Reg::Virtual(id);
            if class.len() > 1 {
                virtuals.set_class(id, &class[1..], table);
            }
            if !rest.is_empty()
                && let Some((_, low_level_type)) =
                    rest.rsplit_once('(').filter(|(_, last)| !last.starts_with("tied-def"))
            {
                virtuals.set_type(id, low_level_type.trim_end_matches(')'));
            }
        } else if let Some(physical) = table.and_then(|table| table.register(&register.name[1..])) {
            register.id = Reg::Physical(physical);
        }
        Self::Register(register)
    }
}

fn parse_flags(mut text: &str) -> (Register<'_>, &str) {
    let mut register = Register::default();
    while text.starts_with(|first: char| first.is_ascii_lowercase()) {
        // The commonest are found without a search for the word's end.
        if let Some(rest) = text.strip_prefix("renamable ") {
            (register.is_renamable, text) = (true, rest);
            continue;
        }
        if let Some(rest) = text.strip_prefix("implicit-def ") {
            (register.is_implicit, register.is_def, text) = (true, true, rest);
            continue;
        }
        let Some((flag, rest)) = split_flag(text) else { break };
        match flag {
            "implicit" => register.is_implicit = true,
            "def" => register.is_def = true,
            "undef" => register.is_undef = true,
            "killed" => register.is_killed = true,
            "internal" => register.is_internal = true,
            "dead" => register.is_dead = true,
            "early-clobber" => register.is_early = true,
            _ => {}
        }
        text = rest;
    }
    (register, text)
}
