//! From regalloc2's terms to the model, with the rules that the equations cannot see.

use super::program::{
    self, Action, Class, Constraint, Item, Location, Machine, Operand, Program, Register, RegisterSet, Successor,
};
use super::target::MIN_CLOBBERS_OF_CALL;
use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use regscope_core::ir::{
    Assignment, BlockId, Builder, Bytes, Effect, Equation, Function, Inst, Side, SpaceId, Stage, StorageKind,
};
use regscope_core::{Finding, Rule, rule};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::borrow::Borrow;
use std::sync::Arc;

const SLOT_BYTES: u32 = 8;
const CLASS_NAMES: [&str; 3] = ["integer", "float", "vector"];

impl Program<'_> {
    pub fn lower(&self) -> Function {
        self.lower_blocks(true, 0, self.blocks.len(), |index| &self.blocks[index])
    }

    /// Enough for a verdict: each block is one instruction, with no text. The blocks are asked for one at a time, in
    /// place of the program's own, and their values are numbered below `values`.
    pub fn lower_bare<'a>(
        &self,
        values: usize,
        blocks: usize,
        block: impl FnMut(usize) -> program::Block<'a>,
    ) -> Function {
        self.lower_blocks(false, values, blocks, block)
    }

    fn lower_blocks<'a, B: Borrow<program::Block<'a>>>(
        &self,
        with_text: bool,
        dense: usize,
        count: usize,
        mut block: impl FnMut(usize) -> B,
    ) -> Function {
        let target = self.machine.target.map(|target| target.name().into());
        let mut function = Function { name: self.name.clone(), line: self.line, target, ..Function::default() };
        function.spaces.add_nameless_values(dense, SLOT_BYTES);
        function.blocks.reserve(count);
        let stack = function.spaces.add_location("stack", StorageKind::Frame, Bytes::LIMIT);
        let mut lowering = Lowering {
            machine: &self.machine,
            with_text,
            builder: Builder::new(function),
            stack,
            dense: dense as u32,
            values: FxHashMap::default(),
            clobbered: Default::default(),
            registers: [[None; 64]; 3],
            demanded: RegisterSet::default(),
            trespasses: Vec::new(),
        };
        // The model's entry is its first block.
        let id =
            |block: usize| BlockId::new(if block == self.entry { 0 } else { block + usize::from(block < self.entry) });
        for index in [self.entry].into_iter().chain((0..count).filter(|&index| index != self.entry)).take(count) {
            lowering.block(index, block(index).borrow(), id);
        }
        let mut function = lowering.builder.function;
        let trespasses = lowering.trespasses.into_iter().filter(|&(register, _)| !lowering.demanded.contains(register));
        function.findings.extend(trespasses.map(|(_, finding)| finding));
        function.unchecked.push(
            "callee-saved registers, stack arguments and stack maps: the allocator's output does not show them".into(),
        );
        if self.machine.slot_widths.is_none() {
            function.unchecked.push(
                "overlap of slots, and reserved registers that no operand names: they depend on the target, and no call shows it; --target names it".into(),
            );
        }
        function
    }
}

struct Lowering<'a> {
    machine: &'a Machine,
    with_text: bool,
    builder: Builder,
    stack: SpaceId,
    /// A value below this is the space of its own number.
    dense: u32,
    values: FxHashMap<u32, SpaceId>,
    /// The last list of clobbers, which most calls repeat.
    clobbered: (Vec<Register>, Arc<[Bytes]>),
    registers: [[Option<Bytes>; 64]; 3],
    /// The registers that some operand's constraint names. A compiler may ask for one that it otherwise reserves.
    demanded: RegisterSet,
    /// Each write to a reserved register.
    trespasses: Vec<(Register, Finding)>,
}

impl Lowering<'_> {
    fn block(&mut self, index: usize, block: &program::Block, id: impl Fn(usize) -> BlockId) {
        let name = if self.with_text { format_compact!("block{index}") } else { CompactString::default() };
        self.builder.start_block(name, block.line);
        self.builder.insts_mut().reserve_exact(if self.with_text { block.items.len() } else { 1 });
        let mut effects = Vec::with_capacity(if self.with_text { 0 } else { 3 * block.items.len() });
        let (mut has_ended, mut moves) = (false, 0);
        for item in &block.items {
            self.builder.start_inst(item.line);
            if has_ended {
                let message = "this move comes after its block's last instruction, and never runs";
                self.builder.report(rule::ILLEGAL_MOVE, message);
            }
            has_ended |= matches!(item.action, Action::Instruction { is_terminator: true, .. });
            moves = if matches!(item.action, Action::Move { .. }) { moves + 1 } else { 0 };
            self.effects(item, &mut effects);
            if self.with_text {
                let inst = self.inst(item, moves, &block.successors);
                self.builder.push(Inst { effects: std::mem::take(&mut effects), ..inst });
            }
        }
        if !self.with_text {
            self.builder.push(Inst { effects, ..Inst::default() });
        }
        for successor in &block.successors {
            let phis =
                successor.arguments.iter().map(|&(parameter, argument)| (self.value(parameter), self.value(argument)));
            let effects = Vec::from_iter(Effect::phi_copies(phis));
            self.builder.branch(id(successor.block), effects);
        }
    }

    #[cold]
    fn complain(&mut self, rule: Rule, message: String) {
        if rule == rule::UNALLOCATED || rule == rule::POLICY {
            self.builder.function.stage = Stage::Opaque;
        }
        self.builder.report(rule, message);
    }

    #[inline]
    fn note_write(&mut self, location: Location) {
        if let Location::Register(register) = location
            && self.machine.reserved.contains(register)
        {
            self.note_trespass(register);
        }
    }

    #[cold]
    fn note_trespass(&mut self, register: Register) {
        let message = format!("{} is not one of the allocatable registers", register.name(self.machine.target));
        let finding = Finding::new(rule::RESERVED, self.builder.line(), message).at(self.builder.site());
        self.trespasses.push((register, finding));
    }

    fn width(&self, class: Class) -> u32 {
        self.machine.slot_widths.map_or(1, |widths| widths[usize::from(class)])
    }

    #[inline]
    fn value(&mut self, vreg: u32) -> Bytes {
        if vreg < self.dense {
            return Bytes::all(SpaceId(vreg));
        }
        Bytes::all(
            *self
                .values
                .entry(vreg)
                .or_insert_with(|| self.builder.function.spaces.add_value(format_compact!("v{vreg}"), SLOT_BYTES)),
        )
    }

    fn is_stack(&self, location: Location) -> bool {
        if let Location::Register(register) = location {
            self.machine.stack_registers.contains(&register)
        } else {
            true
        }
    }

    fn name(&self, location: Location) -> CompactString {
        match location {
            Location::Register(register) => register.name(self.machine.target),
            Location::Slot(slot) => format_compact!("stack{slot}"),
            Location::None => "none".into(),
        }
    }

    #[inline]
    fn register(&mut self, register: Register) -> Bytes {
        match self.registers[usize::from(register.class)][usize::from(register.number)] {
            Some(bytes) => bytes,
            None => self.add_register(register),
        }
    }

    #[cold]
    fn add_register(&mut self, register: Register) -> Bytes {
        let size = self.width(register.class) * SLOT_BYTES;
        let kind = if self.is_stack(Location::Register(register)) { StorageKind::Slot } else { StorageKind::Register };
        let spaces = &mut self.builder.function.spaces;
        let space = spaces.add_location(register.name(self.machine.target), kind, size);
        spaces[space].spelling = self.machine.target.map(|_| register.name(None));
        let bytes = Bytes::new(space, 0, size);
        self.registers[usize::from(register.class)][usize::from(register.number)] = Some(bytes);
        bytes
    }

    #[inline(always)]
    fn bytes(&mut self, location: Location, class: Class) -> Option<Bytes> {
        match location {
            Location::Register(register) => Some(self.register(register)),
            Location::Slot(slot) => Some(self.slot(slot, class)),
            Location::None => None,
        }
    }

    /// A slot is as wide as the class of what it holds.
    fn slot(&mut self, slot: u32, class: Class) -> Bytes {
        let width = self.width(class);
        let first = if self.machine.names_wide_slots_by_last { slot.saturating_sub(width - 1) } else { slot };
        let bytes = Bytes::new(self.stack, first * SLOT_BYTES, width * SLOT_BYTES);
        if self.with_text {
            let name = self.name(Location::Slot(slot));
            self.builder.function.spaces.name_part(bytes, &name);
        }
        bytes
    }

    /// `count` says which of several moves in a row it is.
    fn inst(&self, item: &Item, count: usize, successors: &[Successor]) -> Inst {
        let mut inst = Inst { line: item.line, ..Inst::default() };
        match item.action {
            Action::Move { is_after, from, to } => {
                inst.id = format_compact!("inst{}-{}", item.index, if is_after { "post" } else { "pre" });
                inst.id += &if count > 1 { format!(".{count}") } else { String::new() };
                (inst.operation, inst.after) =
                    ("move".into(), Some(format!("{} ← {}", self.name(to), self.name(from))));
            }
            Action::Instruction { opcode, is_terminator, ref operands, ref clobbers } => {
                let successors = if is_terminator { successors } else { &[] };
                (inst.id, inst.operation) = (format_compact!("inst{}", item.index), opcode.into());
                inst.is_call = clobbers.len() >= MIN_CLOBBERS_OF_CALL || opcode.to_lowercase().contains("call");
                inst.before = Some(self.text(opcode, operands, true) + &edges(successors));
                let clobbered = match clobbers.len() {
                    0 => String::new(),
                    1..=3 => format!(
                        " clobbers {}",
                        clobbers.iter().map(|register| register.name(self.machine.target)).join(" ")
                    ),
                    count => format!(" clobbers {count} registers"),
                };
                inst.after = Some(self.text(opcode, operands, false) + &clobbered);
            }
        }
        inst
    }

    fn text(&self, opcode: &str, operands: &[Operand], is_before: bool) -> String {
        let name = |operand: &Operand| {
            operand
                .vreg
                .filter(|_| is_before)
                .map_or_else(|| self.name(operand.location), |vreg| format_compact!("v{vreg}"))
        };
        let [defs, uses] =
            [true, false].map(|is_def| operands.iter().filter(|operand| operand.is_def == is_def).map(name).join(", "));
        format!("{defs}{}{opcode} {uses}", if defs.is_empty() { "" } else { " = " }).trim_end().into()
    }

    fn copy(&mut self, from: Location, to: Location) -> Option<Assignment> {
        let class = |location| if let Location::Register(register) = location { Some(register.class) } else { None };
        let classes = [class(from), class(to)];
        let problem = match classes {
            _ if from == Location::None || to == Location::None => {
                Some((rule::UNALLOCATED, "a move needs two locations"))
            }
            _ if self.is_stack(from) && self.is_stack(to) => Some((rule::ILLEGAL_MOVE, "both are on the stack")),
            [Some(from), Some(to)] if from != to => Some((rule::ILLEGAL_MOVE, "they are of different classes")),
            _ => None,
        };
        if let Some((rule, reason)) = problem {
            self.complain(rule, format!("there is no move from {} to {}: {reason}", self.name(from), self.name(to)));
        }
        self.note_write(to);
        let class = classes[0].or(classes[1]).unwrap_or(0);
        Some(Assignment::new(self.bytes(to, class)?, self.bytes(from, class)?))
    }

    /// An instruction's are its early defs, early uses, late defs, clobbers and late uses. So a clobber destroys a def.
    fn effects(&mut self, item: &Item, effects: &mut Vec<Effect>) {
        let (operands, clobbers) = match item.action {
            Action::Move { from, to, .. } => {
                if let Some(copy) = self.copy(from, to) {
                    effects.push(Effect::Copy(Side::After, SmallVec::from_buf([copy])));
                }
                return;
            }
            Action::Instruction { ref operands, ref clobbers, .. } => (operands, clobbers),
        };
        let start = effects.len();
        let (mut early_defs, mut late_defs, mut late_uses) =
            (SmallVec::new(), SmallVec::new(), SmallVec::<[_; 1]>::new());
        for operand in operands {
            self.check(operand, operands);
            let Some((vreg, location)) = operand.vreg.zip(self.bytes(operand.location, operand.class)) else {
                continue;
            };
            if let Constraint::Fixed(register) = operand.constraint {
                self.demanded.insert(register);
            }
            if operand.is_def {
                self.note_write(operand.location);
            }
            let pair = Equation::new(self.value(vreg), location);
            if self.with_text {
                self.builder.function.spaces[pair.value.space].size = self.width(operand.class) * SLOT_BYTES;
            }
            if operand.is_def
                && let Some(other) =
                    early_defs.iter().chain(&late_defs).find(|other: &&Equation| other.location.overlaps(location))
            {
                let other = &self.builder.function.spaces[other.value.space].name;
                self.complain(
                    rule::CONSTRAINT,
                    format!("v{vreg} and {other} are both written to {}", self.name(operand.location)),
                );
            }
            match (operand.is_def, operand.is_late) {
                (true, false) => early_defs.push(pair),
                (false, false) => effects.push(Effect::Read(pair)),
                (true, true) => late_defs.push(pair),
                (false, true) => late_uses.push(pair),
            }
        }
        if !early_defs.is_empty() {
            effects.insert(start, Effect::Write(early_defs));
        }
        if !late_defs.is_empty() {
            effects.push(Effect::Write(late_defs));
        }
        if !clobbers.is_empty() {
            if self.clobbered.0 != *clobbers {
                self.clobbered = (clobbers.clone(), clobbers.iter().map(|&register| self.register(register)).collect());
            }
            effects.push(Effect::Clobber(self.clobbered.1.clone()));
        }
        for &pair in &late_uses {
            effects.push(Effect::Read(pair));
        }
    }

    fn check(&mut self, operand: &Operand, operands: &[Operand]) {
        let (location, is_stack) = (operand.location, self.is_stack(operand.location));
        let name = || operand.vreg.map_or("a reserved register's operand".into(), |vreg| format!("v{vreg}"));
        let register = if let Location::Register(register) = location { Some(register) } else { None };
        let wanted = match operand.constraint {
            _ if location == Location::None => {
                return self.complain(rule::UNALLOCATED, format!("{} has no location", name()));
            }
            Constraint::Reuse(index) if operands.get(index).is_none_or(|input| input.is_def || !operand.is_def) => {
                return self.complain(
                    rule::POLICY,
                    format!("{} is to reuse operand {index}, but only a def may reuse a use", name()),
                );
            }
            Constraint::Fixed(fixed) if register != Some(fixed) => fixed.name(self.machine.target).into(),
            Constraint::Reuse(index) if location != operands[index].location => {
                format!("{}, where operand {index} is", self.name(operands[index].location))
            }
            Constraint::Register | Constraint::Reuse(_) | Constraint::Limit(_) if is_stack => "a register".into(),
            Constraint::Stack if !is_stack => "a stack slot".into(),
            Constraint::Limit(limit) if register.is_some_and(|register| usize::from(register.number) >= limit) => {
                format!("one of the first {limit} registers")
            }
            _ if register.is_some_and(|register| register.class != operand.class) => {
                format!("the {} class", CLASS_NAMES[usize::from(operand.class)])
            }
            _ => return,
        };
        self.complain(rule::CONSTRAINT, format!("{} must be in {wanted}, but is in {}", name(), self.name(location)));
    }
}

fn edges(successors: &[Successor]) -> String {
    let edge = |Successor { block, arguments }: &Successor| match &arguments[..] {
        [] => format!("block{block}"),
        _ => format!(
            "block{block}({})",
            arguments.iter().map(|(parameter, argument)| format!("v{parameter} ← v{argument}")).join(", ")
        ),
    };
    if successors.is_empty() { String::new() } else { format!(" → {}", successors.iter().map(edge).join(", ")) }
}
