//! One line of MIR: `results = flags OPCODE operands :: memory operands; source position`.

use regscope_core::model::Line;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Register<'a> {
    /// With its `$` or `%`.
    pub name: &'a str,
    /// A sub-register index, or nothing.
    pub part: &'a str,
    pub class: &'a str,
    /// GlobalISel's low-level type, where it is printed.
    pub kind: &'a str,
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
    pub fn is_virtual(&self) -> bool {
        self.name.starts_with('%')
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

impl<'a> Operand<'a> {
    pub fn register(&self) -> Option<&Register<'a>> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }

    pub fn plain(&self) -> Option<&'a str> {
        if let Self::Plain(text) = self { Some(text) } else { None }
    }

    pub fn text(&self) -> &'a str {
        match self {
            Self::Register(register) => register.name,
            Self::Mask(text) | Self::Plain(text) => text,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Instruction<'a> {
    pub line: Line,
    pub opcode: &'a str,
    /// The explicit ones, results first, and then the implicit ones.
    pub operands: Vec<Operand<'a>>,
    explicit: usize,
    pub memory: &'a str,
    /// In the source program.
    pub position: &'a str,
    pub opens_bundle: bool,
    /// Whether it is inside a bundle, and not its first instruction.
    pub is_bundled: bool,
    pub slot: Option<u32>,
    pub debug_number: Option<&'a str>,
    /// Whether an operand was metadata, which is not kept.
    pub has_metadata: bool,
    /// For inline asm, the operands in the order in which they were written.
    pub as_written: Vec<Operand<'a>>,
}

/// Operands that say nothing about what runs, and differ between two runs of the compiler.
const ANNOTATIONS: [&str; 8] = [
    "debug-",
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
];
/// What starts with `%` and is not a register.
const OBJECTS: [&str; 8] = ["bb.", "stack.", "fixed-stack.", "const.", "jump-table.", "subreg.", "ir-block.", "ir."];

impl<'a> Instruction<'a> {
    /// `None` if the text does not have an instruction's form.
    pub fn parse(line: Line, text: &'a str) -> Option<Self> {
        let mut operands = Vec::with_capacity(8);
        let mut rest = text;
        if skip_flags(text).starts_with(['$', '%']) {
            let equals = text.bytes().position(|byte| byte == b'=')?;
            let mut results = text[..equals].strip_suffix(' ')?;
            rest = text[equals + 1..].strip_prefix(' ')?;
            while !results.is_empty() {
                let end = results.bytes().position(|byte| byte == b',').unwrap_or(results.len());
                let Operand::Register(register) = operand(results[..end].trim_ascii()) else { return None };
                results = results.get(end + 1..).unwrap_or_default();
                operands.push(Operand::Register(Register { is_def: true, ..register }));
            }
        }
        rest = skip_flags(rest);
        let (opcode, mut rest) = rest.split_at(rest.bytes().position(|byte| !is_name_byte(byte)).unwrap_or(rest.len()));
        if !opcode.starts_with(|first: char| first.is_ascii_alphabetic())
            || !(rest.is_empty() || rest.starts_with([' ', ';']))
        {
            return None;
        }
        let opens_bundle = rest.ends_with(" {");
        rest = rest.strip_suffix(" {").unwrap_or(rest);
        let mut instruction = Self { line, opcode, operands, opens_bundle, ..Self::default() };
        loop {
            let (text, tail) = rest.split_at(operand_end(rest.as_bytes()));
            let text = text.trim_ascii();
            if text.starts_with(['$', '%', 'i', 'k', 'r']) {
                instruction.operands.push(operand(text));
            } else if text.starts_with('!') || text.starts_with("<0x") {
                instruction.has_metadata = true;
            } else if let Some(number) = text.strip_prefix("debug-instr-number ") {
                instruction.debug_number = Some(number);
            } else if !text.is_empty() && !ANNOTATIONS.iter().any(|start| text.starts_with(start)) {
                instruction.operands.push(operand(text));
            }
            match tail.strip_prefix(',') {
                Some(tail) => rest = tail,
                None if tail.is_empty() => break,
                None => {
                    let (memory, position) = tail.split_once(';').unwrap_or((tail, ""));
                    (instruction.memory, instruction.position) = (memory, position.trim_ascii());
                    if !position.is_empty() {
                        instruction.position = instruction.position.split(" @[").next()?;
                    }
                    break;
                }
            }
        }
        instruction.put_implicit_last();
        Some(instruction)
    }

    /// Inline asm mixes the two kinds, and its ties count both.
    fn put_implicit_last(&mut self) {
        let is_implicit = |operand: &Operand| operand.register().is_some_and(|register| register.is_implicit);
        if self.opcode.starts_with("INLINEASM") {
            // A log prints the second operand, the flags, with no comma before it.
            let hidden = usize::from(self.operands.first().is_some_and(|text| text.text().ends_with(']')));
            self.as_written.clone_from(&self.operands);
            let original = &self.as_written;
            for operand in &mut self.operands {
                if let Operand::Register(Register { tie, .. }) = operand {
                    let index = tie.and_then(|tie| usize::from(tie).checked_sub(hidden));
                    let index = index.filter(|&index| original.get(index).is_some_and(|def| !is_implicit(def)));
                    *tie =
                        index.map(|index| original[..index].iter().filter(|other| !is_implicit(other)).count() as u16);
                }
            }
        }
        if !self.operands.is_sorted_by_key(is_implicit) {
            self.operands.sort_by_key(is_implicit);
        }
        self.explicit = self.operands.partition_point(|operand| !is_implicit(operand));
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.opcode, "PHI" | "G_PHI")
    }

    pub fn explicit(&self) -> &[Operand<'a>] {
        &self.operands[..self.explicit]
    }

    pub fn implicit(&self) -> impl Iterator<Item = &Register<'a>> + Clone {
        self.operands[self.explicit..].iter().filter_map(Operand::register)
    }

    pub fn registers(&self) -> impl Iterator<Item = &Register<'a>> + Clone {
        self.operands.iter().filter_map(Operand::register)
    }

    /// The bytes that the first memory operand says are accessed.
    pub fn memory_width(&self) -> Option<u32> {
        let (_, rest) = self.memory.split_once("load (")?;
        let kind = rest.split(')').next()?.trim_matches(['<', '>']);
        let (count, element) = kind.split_once(" x ").unwrap_or(("1", kind));
        let bits = if element.starts_with('p') { 64 } else { element.get(1..)?.parse::<u32>().ok()? };
        Some(count.parse::<u32>().ok()?.checked_mul(bits)? / 8).filter(|width| (1..=64).contains(width))
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Flags, of an instruction or of an operand, are the words in lower case.
fn split_flag(text: &str) -> Option<(&str, &str)> {
    let end = text.bytes().position(|byte| !byte.is_ascii_lowercase() && byte != b'-')?;
    (end > 0 && text.as_bytes()[end] == b' ').then(|| (&text[..end], &text[end + 1..]))
}

pub(super) fn skip_flags(mut text: &str) -> &str {
    while let Some((_, rest)) = split_flag(text) {
        text = rest;
    }
    text
}

/// The index of the first comma, `;` or `::` that is outside quotes, brackets and comments.
fn operand_end(text: &[u8]) -> usize {
    let (mut index, mut depth) = (0, 0usize);
    let past =
        |index: usize, closer: u8| memchr::memchr(closer, &text[index + 1..]).map_or(text.len(), |end| index + 1 + end);
    const IS_PLAIN: [bool; 256] = {
        let (mut is_plain, special, mut index) = ([true; 256], b",;:\"</()[]", 0);
        while index < special.len() {
            is_plain[special[index] as usize] = false;
            index += 1;
        }
        is_plain
    };
    while let Some(&byte) = text.get(index) {
        match byte {
            _ if IS_PLAIN[usize::from(byte)] => {}
            b',' | b';' if depth == 0 => return index,
            b':' if depth == 0 && text.get(index + 1) == Some(&b':') => return index,
            b'"' => index = past(index, b'"'),
            b'<' if depth == 0 => index = past(index, b'>'),
            b'/' if text.get(index + 1) == Some(&b'*') => index = past(index, b'/'),
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        index += 1;
    }
    text.len()
}

fn operand(text: &str) -> Operand<'_> {
    let (mut register, mut rest) = (Register::default(), text);
    while let Some((flag, tail)) = split_flag(rest) {
        match flag {
            "implicit" => register.is_implicit = true,
            "implicit-def" => (register.is_implicit, register.is_def) = (true, true),
            "def" => register.is_def = true,
            "undef" => register.is_undef = true,
            "killed" => register.is_killed = true,
            "renamable" => register.is_renamable = true,
            "internal" => register.is_internal = true,
            "dead" => register.is_dead = true,
            "early-clobber" => register.is_early = true,
            _ => {}
        }
        rest = tail;
    }
    let is_register = match rest.as_bytes() {
        [b'%', b'0'..=b'9', ..] => true,
        [b'%', ..] => !OBJECTS.iter().any(|object| rest[1..].starts_with(object)),
        // These two never change, so they are as good as symbols.
        _ if rest.starts_with("$noreg") => return Operand::Plain("$noreg"),
        b"$rip" if !register.is_implicit => return Operand::Plain(rest),
        [b'$', first, ..] => first.is_ascii_alphabetic(),
        _ => false,
    };
    if !is_register {
        let is_mask = ["<regmask", "csr_", "CustomRegMask("].iter().any(|start| text.starts_with(start));
        return if is_mask { Operand::Mask(text) } else { Operand::Plain(text) };
    }
    // The first byte is a sigil or a separator.
    let word = |text: &str| text.bytes().skip(1).position(|byte| !is_name_byte(byte)).map_or(text.len(), |end| end + 1);
    (register.name, rest) = rest.split_at(word(rest));
    for (separator, field) in [('.', &mut register.part), (':', &mut register.class)] {
        if rest.starts_with(separator) {
            let end = word(rest);
            (*field, rest) = (&rest[1..end], &rest[end..]);
        }
    }
    if rest.is_empty() {
        return Operand::Register(register);
    }
    if !rest.starts_with('(') {
        return Operand::Plain(text);
    }
    register.tie = rest.strip_prefix("(tied-def ").and_then(|tie| tie.split(')').next()?.parse().ok());
    let kind = rest.rsplit('(').next().filter(|kind| !kind.starts_with("tied-def"));
    register.kind = kind.unwrap_or_default().trim_end_matches(')');
    Operand::Register(register)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Instruction<'_> {
        Instruction::parse(Line::default(), text).unwrap()
    }

    #[test]
    fn every_part_of_a_line_is_found() {
        let add = parse(
            "undef %3.sub_32bit:gr64 = nsw ADD32rm %3.sub_32bit:gr64(tied-def 0), $rip, 1, $noreg, @\"a,b\", $noreg, implicit-def dead $eflags, debug-location !7 :: (load (s32) from %ir.1, !tbaa !3); a.c:2:5 @[ b.c:1:1 ]",
        );
        let texts: Vec<_> = add.explicit().iter().map(Operand::text).collect();
        assert_eq!(
            (add.opcode, &texts[..]),
            ("ADD32rm", &["%3", "%3", "$rip", "1", "$noreg", "@\"a,b\"", "$noreg"][..])
        );
        let (result, input) = (add.operands[0].register().unwrap(), add.operands[1].register().unwrap());
        assert!(result.is_def && result.is_undef && !input.is_def);
        assert_eq!((input.part, input.class, input.tie), ("sub_32bit", "gr64", Some(0)));
        assert_eq!(add.implicit().map(|register| register.name).collect::<Vec<_>>(), ["$eflags"]);
        assert_eq!((add.memory_width(), add.position), (Some(4), "a.c:2:5"));
    }

    #[test]
    fn an_asm_tie_names_the_same_operand_in_both_dialects() {
        for text in [
            "INLINEASM &\"a; b\" [attdialect], $0:[regdef], implicit-def $eax, $1:[regdef:GR32], def %5:gr32, $2:[reguse tiedto:$1], %5:gr32(tied-def 5)",
            "INLINEASM &\"a; b\", 0 /* attdialect */, 10 /* regdef */, implicit-def $eax, 10 /* regdef:GR32 */, def %5, 9 /* reguse tiedto:$1 */, %5(tied-def 5), !6",
        ] {
            let asm = parse(text);
            let tie = asm.registers().find_map(|register| register.tie).unwrap();
            assert!(asm.explicit()[usize::from(tie)].register().is_some_and(|def| def.is_def && def.name == "%5"));
        }
    }
}
