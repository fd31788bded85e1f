//! One line of MIR: `results = flags OPCODE operands :: memory operands; source position`.

use super::memory::{MemFlags, MemOperand};
use super::operand::{Operand, Register};
use super::syntax::{is_name_byte, operand_end, skip_flags};
use super::virtuals::Virtuals;
use crate::table::{Flag, Opcode, Table};
use regscope_core::ir::Line;

#[derive(Clone, Debug, Default)]
pub(crate) struct Instruction<'a> {
    pub line: Line,
    pub name: &'a str,
    /// `None` if the table lacks it.
    pub opcode: Option<&'static Opcode>,
    /// The explicit ones, results first, and then the implicit ones.
    pub operands: Vec<Operand<'a>>,
    explicit: usize,
    memory_list: &'a str,
    pub memory: MemFlags,
    /// In the source program.
    pub position: &'a str,
    pub opens_bundle: bool,
    /// Whether it is inside a bundle, and not its first instruction.
    pub is_bundled: bool,
    pub slot: Option<u32>,
    pub frame_code: Option<FrameCode>,
    pub debug_number: Option<&'a str>,
    /// Whether an operand was metadata, which is not kept.
    pub has_metadata: bool,
    /// Whether it is a comparison whose users only ask if its inputs are equal. A target's hooks find that out.
    pub is_equality_test: bool,
    /// For inline asm, the operands in the order in which they were written.
    pub as_written: Vec<Operand<'a>>,
}

/// The flags `frame-setup` and `frame-destroy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrameCode {
    Prologue,
    Epilogue,
}

impl FrameCode {
    /// They come first among an instruction's flags.
    fn parse(flags: &str) -> Option<Self> {
        let rest = flags.strip_prefix("frame-")?;
        Some(if rest.starts_with("setup") { Self::Prologue } else { Self::Epilogue })
    }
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

impl<'a> Instruction<'a> {
    /// `None` if the text does not have an instruction's form.
    pub(super) fn parse(
        line: Line,
        text: &'a str,
        table: Option<&'static Table>,
        virtuals: &mut Virtuals<'a>,
    ) -> Option<Self> {
        // Each operand but the first of the results and of the inputs follows a comma.
        let mut operands = Vec::with_capacity(text.bytes().filter(|&byte| byte == b',').count().min(32) + 2);
        let (mut rest, mut frame_code) = (skip_flags(text), FrameCode::parse(text));
        if rest.starts_with(['$', '%']) {
            let equals = text.bytes().position(|byte| byte == b'=')?;
            let mut results = text[..equals].strip_suffix(' ')?;
            while !results.is_empty() {
                let (result, later) =
                    results.split_at(results.bytes().position(|byte| byte == b',').unwrap_or(results.len()));
                let Operand::Register(register) = Operand::parse(result.trim_ascii(), table, virtuals) else {
                    return None;
                };
                results = later.strip_prefix(',').unwrap_or("");
                operands.push(Operand::Register(Register { is_def: true, ..register }));
            }
            let flags = text[equals + 1..].strip_prefix(' ')?;
            (rest, frame_code) = (skip_flags(flags), FrameCode::parse(flags));
        }
        let (name, rest) = rest.split_at(rest.bytes().position(|byte| !is_name_byte(byte)).unwrap_or(rest.len()));
        let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic());
        if !is_word || !(rest.is_empty() || rest.starts_with([' ', ';'])) || rest.starts_with(" = ") {
            return None;
        }
        let opcode = table.and_then(|table| table.opcode(name));
        let opens_bundle = rest.ends_with(" {");
        let mut instruction = Self { line, name, opcode, operands, opens_bundle, frame_code, ..Self::default() };
        instruction.parse_inputs(rest.strip_suffix(" {").unwrap_or(rest), table, virtuals);
        instruction.put_implicit_last();
        Some(instruction)
    }

    /// One that no listing has.
    pub fn synthetic(opcode: &'static Opcode, operands: Vec<Operand<'a>>) -> Self {
        let explicit = operands.partition_point(|operand| !operand.is_implicit());
        Self { name: opcode.name, opcode: Some(opcode), explicit, operands, ..Self::default() }
    }

    /// Part of what this one does, with its line and its marks.
    pub fn rewritten(&self, opcode: &'static Opcode, operands: Vec<Operand<'a>>) -> Self {
        let Self { line, position, frame_code, is_bundled, .. } = *self;
        let rewritten = Self { line, position, frame_code, is_bundled, ..Self::synthetic(opcode, operands) };
        let is_access = opcode.is(Flag::Loads) || opcode.is(Flag::Stores);
        if is_access { Self { memory_list: self.memory_list, memory: self.memory, ..rewritten } } else { rewritten }
    }

    /// With only the memory operand that stores, or only the one that loads.
    pub fn with_one_access(self, is_store: bool) -> Self {
        let (first, rest) = self.memory_list.split_at(operand_end(self.memory_list.as_bytes()));
        let lists = [first, rest.trim_start_matches(',')];
        let memory_list = lists.into_iter().find(|list| MemFlags::of_all(list).stores == is_store).unwrap_or("");
        Self { memory_list, memory: MemFlags::of_all(memory_list), ..self }
    }

    pub fn marked(self, frame_code: Option<FrameCode>) -> Self {
        Self { frame_code, ..self }
    }

    fn parse_inputs(&mut self, mut rest: &'a str, table: Option<&'static Table>, virtuals: &mut Virtuals<'a>) {
        loop {
            let (text, tail) = rest.split_at(operand_end(rest.as_bytes()));
            let text = text.trim_ascii();
            // Nearly every operand starts with one of these.
            if text.starts_with(|first: char| first.is_ascii_digit()) || text == "$noreg" {
                self.operands.push(Operand::Plain(text));
            } else if text.starts_with(['$', '%', 'i', 'k', 'r']) {
                self.operands.push(Operand::parse(text, table, virtuals));
            } else if text.starts_with('!') || text.starts_with("<0x") {
                self.has_metadata = true;
            } else if let Some(number) = text.strip_prefix("debug-instr-number ") {
                self.debug_number = Some(number);
            } else if !text.is_empty() && !ANNOTATIONS.iter().any(|start| text.starts_with(start)) {
                self.operands.push(Operand::parse(text, table, virtuals));
            }
            match tail.strip_prefix(',') {
                Some(tail) => rest = tail,
                None => return self.parse_trailer(tail),
            }
        }
    }

    fn parse_trailer(&mut self, text: &'a str) {
        if text.is_empty() {
            return;
        }
        let (memory, position) =
            memchr::memchr(b';', text.as_bytes()).map_or((text, ""), |at| (&text[..at], &text[at + 1..]));
        self.memory_list = memory.strip_prefix("::").unwrap_or("");
        self.memory = MemFlags::of_all(self.memory_list);
        if !position.is_empty() {
            // What follows is where it was inlined.
            self.position = position.split(" @[").next().unwrap_or("").trim_ascii();
        }
    }

    /// Inline asm mixes the two kinds, and its ties count both.
    fn put_implicit_last(&mut self) {
        if self.is_inline_asm() {
            // A log prints the second operand, the flags, with no comma before it.
            let hidden = usize::from(self.operands.first().is_some_and(|text| text.text().ends_with(']')));
            self.as_written.clone_from(&self.operands);
            let written = &self.as_written;
            let explicit_before = |index: usize| written[..index].iter().filter(|other| !other.is_implicit()).count();
            for operand in &mut self.operands {
                if let Operand::Register(Register { tie, .. }) = operand {
                    let index = tie.and_then(|tie| usize::from(tie).checked_sub(hidden));
                    let index = index.filter(|&index| written.get(index).is_some_and(|def| !def.is_implicit()));
                    *tie = index.map(|index| explicit_before(index) as u16);
                }
            }
        }
        if !self.operands.is_sorted_by_key(Operand::is_implicit) {
            self.operands.sort_by_key(Operand::is_implicit);
        }
        self.explicit = self.operands.partition_point(|operand| !operand.is_implicit());
    }

    /// Whether any version of LLVM says so of its opcode.
    pub fn is(&self, flag: Flag) -> bool {
        self.opcode.is_some_and(|opcode| opcode.is(flag))
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.name, "PHI" | "G_PHI")
    }

    /// Whether it leaves a funclet of Windows, for the unwinder to go on with.
    pub fn leaves_funclet(&self) -> bool {
        matches!(self.name, "CATCHRET" | "CLEANUPRET")
    }

    pub fn is_inline_asm(&self) -> bool {
        self.name.starts_with("INLINEASM")
    }

    /// Whether it is for the compiler alone, and the machine runs nothing for it.
    pub fn is_meta(&self) -> bool {
        const META: [&str; 8] = [
            "BUNDLE",
            "KILL",
            "IMPLICIT_DEF",
            "CFI_INSTRUCTION",
            "LIFETIME_START",
            "LIFETIME_END",
            "PSEUDO_PROBE",
            "FAKE_USE",
        ];
        self.is_phi() || self.name.ends_with("_LABEL") || META.contains(&self.name)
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

    /// Its first operand, if that is a result.
    pub fn result(&self) -> Option<&Register<'a>> {
        self.explicit().first()?.register().filter(|register| register.is_def)
    }

    /// An explicit operand, if it is a register that is read.
    pub fn input(&self, index: usize) -> Option<&Register<'a>> {
        self.explicit().get(index)?.register().filter(|register| !register.is_def)
    }

    /// The operands of inline asm whose constraint names one register, as `"{eax}"` does. Their flags have no class.
    pub fn fixed_asm_registers(&self) -> impl Iterator<Item = &Register<'a>> {
        let operands = if self.is_inline_asm() { self.explicit() } else { &[] };
        let mut is_fixed = false;
        operands.iter().filter_map(move |operand| {
            if let Some(flag) = operand.asm_flag() {
                is_fixed = ["reguse", "regdef", "regdef-ec"].iter().any(|plain| flag.ends_with(plain));
            }
            operand.register().filter(|register| is_fixed && !register.is_virtual() && !register.is_renamable)
        })
    }

    pub fn memory_operands(&self) -> impl Iterator<Item = MemOperand<'a>> + Clone + use<'a> {
        MemOperand::parse_all(self.memory_list)
    }

    /// A `dead` mark on a register says nothing of a part that is named again without one.
    pub fn leaves_unread(&self, result: &Register) -> bool {
        result.is_dead && !self.implicit().any(|other| other.is_def && !other.is_dead && other.overlaps(result))
    }

    pub fn has_opcode_of(&self, other: &Self) -> bool {
        self.opcode.zip(other.opcode).is_some_and(|(left, right)| std::ptr::eq(left, right))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Instruction<'_> {
        Instruction::parse(Line::default(), text, None, &mut Virtuals::default()).unwrap()
    }

    #[test]
    fn every_part_of_a_line_is_found() {
        let add = parse(
            "undef %3.sub_32bit:gr64 = nsw ADD32rm %3.sub_32bit:gr64(tied-def 0), $rip, 1, $noreg, @\"a,b\", $noreg, implicit-def dead $eflags, debug-location !7 :: (load (s32) from %ir.1, !tbaa !3); a.c:2:5 @[ b.c:1:1 ]",
        );
        let texts: Vec<_> = add.explicit().iter().map(Operand::text).collect();
        assert_eq!((add.name, &texts[..]), ("ADD32rm", &["%3", "%3", "$rip", "1", "$noreg", "@\"a,b\"", "$noreg"][..]));
        let (result, input) = (add.result().unwrap(), add.input(1).unwrap());
        assert!(result.is_undef && result.id == input.id);
        assert_eq!((input.part, input.tie), ("sub_32bit", Some(0)));
        assert_eq!(add.implicit().map(|register| register.name).collect::<Vec<_>>(), ["$eflags"]);
        assert_eq!((add.memory_operands().next().unwrap().width(8), add.position), (Some(4), "a.c:2:5"));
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
