//! From the sequences before and after allocation to the model.

use super::constraints::{self, Definitions, Diagnostic};
use super::headings::{AFTER, BEFORE, CUT, SELECTION, SHOWS_REFERENCES, SHOWS_TEMPS, section};
use super::reserved::Reserved;
use super::sequence::{Instruction, Location, Move, Operand, Place, Sequence, THREADS_HELP};
use super::target::{self, Target, second_home};
use super::{slots, unlower};
use crate::{InputError, Span, Unit, cut};
use compact_str::format_compact;
use itertools::Itertools;
use regscope_core::ir::{
    Assignment, BlockId, Builder, Bytes, EdgeKind, Effect, Equation, Function, Inst, Line, Site, SpaceId, Stage,
    StorageKind,
};
use regscope_core::{Finding, rule};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// Opcodes of the back ends whose registers overlap in other ways, or whose slots are not eight bytes.
const OTHER_TARGETS: [&str; 7] = ["IA32", "Arm", "Riscv", "Mips", "Loong", "PPC", "S390"];

pub(super) fn lower(unit: &Unit) -> Result<Function, InputError> {
    let (before, after) = match (section(unit, SELECTION).or(section(unit, BEFORE)), section(unit, AFTER)) {
        (None, Some(_)) => {
            let message = format!("{} has no instruction sequence before register allocation", unit.name);
            return Err(unit.error(unit.spans[0].first_line, message).with_help(THREADS_HELP));
        }
        (Some(before), Some(after)) if !stops_short(before, after) => (before, after),
        _ => return Ok(truncated(unit)),
    };
    let parse = |span| Sequence::parse(span).map_err(|error| unit.relocated(error));
    let (mut before, after) = (parse(before)?, parse(after)?);
    if let Some(line) = difference(&before, &after) {
        return Err(unit
            .error(line, "the sequences before and after allocation are not of the same code")
            .with_help(THREADS_HELP));
    }
    if section(unit, SELECTION).is_none() {
        unlower::unlower(&mut before);
    }
    let mut lowering = Lowering::new(unit, &before, &after);
    for index in 0..after.blocks.len() {
        lowering.block(index);
    }
    let mut function = lowering.builder.function;
    if function.stage == Stage::Allocated {
        for (position, (rule, message)) in
            slots::check(&after).into_iter().unique_by(|(position, (_, message))| (*position, message.clone()))
        {
            let site = lowering.sites[&position];
            function.findings.push(Finding::new(rule, function.line_of(site), message).at(site));
        }
    }
    if function.findings.iter().any(|finding| finding.rule == rule::NOT_UNDERSTOOD) {
        function.findings.retain(|finding| finding.rule == rule::NOT_UNDERSTOOD);
        function.findings.truncate(1);
    }
    let shows = |line: &str| unit.spans[0].text().lines().any(|other| other.trim_ascii() == line);
    if shows(CUT) {
        function.findings.push(cut::finding(after.line, "the file is cut off after this function's phases"));
    }
    if !shows(SHOWS_TEMPS) {
        function.unchecked.push("temps: the text trace does not print them; --trace-turbo does".into());
        if function.target.as_deref() == Some("arm64") {
            let note =
                "the text trace does not mark calls, and for arm64 the list of call opcodes follows V8's source only";
            function.notes.push(note.into());
        }
    }
    if !shows(SHOWS_REFERENCES) && after.instructions.iter().any(Instruction::is_call) {
        function.unchecked.push("stale references: only node's JSON for JavaScript has the safepoint table".into());
    }
    function
        .unchecked
        .push("inputs that must not share a register with a temp or an output, other than those of deoptimisations, divisions, atomics and write barriers: no dump marks them".into());
    Ok(function)
}

/// Both sequences have the same blocks, and each block ends in its successors.
fn stops_short(before: &Span, after: &Span) -> bool {
    let is_end = |text: &&str| text.starts_with("successors:");
    let [old, new] = [before, after].map(|span| span.lines().map(|(_, text)| text).filter(is_end).collect_vec());
    new.len() < old.len().max(1) || (cut::open_line(after).is_some() && old.last() != new.last())
}

fn truncated(unit: &Unit) -> Function {
    let (line, _) = cut::last_line(&unit.spans[unit.spans.len() - 1]);
    let message = "the dump is cut off before the end of this function's code after register allocation";
    let mut function = cut::truncated(unit, line, message);
    function.findings[0].help = Some(match unit.rewritten_from {
        Some(_) => "V8 leaves a file cut off when the process exits while it compiles".into(),
        None => THREADS_HELP.into(),
    });
    function
}

/// The allocator changes only operands and gaps, so any other difference means that the trace is garbled.
fn difference(before: &Sequence, after: &Sequence) -> Option<Line> {
    let blocks = before.blocks.iter().zip(&after.blocks).find(|(old, new)| {
        (&old.code, &old.successors, &old.predecessors, old.phis.len())
            != (&new.code, &new.successors, &new.predecessors, new.phis.len())
    });
    let instructions = || {
        before
            .instructions
            .iter()
            .zip(&after.instructions)
            .find(|(old, new)| (old.opcode, old.flags) != (new.opcode, new.flags))
    };
    let line = blocks.map(|(_, new)| new.line).or_else(|| Some(instructions()?.1.line));
    line.or((before.blocks.len() != after.blocks.len()).then_some(after.line))
}

struct Lowering<'a> {
    before: &'a Sequence<'a>,
    after: &'a Sequence<'a>,
    target: Target,
    definitions: Definitions<'a>,
    reserved: Reserved<'a>,
    /// A constant has no representation, but the places that it is loaded to have.
    narrow_constants: FxHashSet<i32>,
    constants: FxHashMap<i32, &'a str>,
    builder: Builder,
    values: FxHashMap<i32, SpaceId>,
    registers: FxHashMap<Place<'a>, SpaceId>,
    all_registers: Arc<[Bytes]>,
    stack: SpaceId,
    /// Addresses fall as slot numbers rise, so this one is at offset 0.
    last_slot: i32,
    sites: FxHashMap<slots::Position, Site>,
}

impl<'a> Lowering<'a> {
    fn new(unit: &Unit, before: &'a Sequence, after: &'a Sequence) -> Self {
        let mut function = Function { name: unit.name.clone(), line: after.line, ..Function::default() };
        let (mut registers, mut last_slot) = (FxHashMap::default(), 3);
        let used = after
            .instructions
            .iter()
            .flat_map(Instruction::locations)
            .sorted_by_key(|location| (location.name.starts_with('y'), location.name.len(), location.name));
        for location in used {
            if let Place::Slot(index) = location.place {
                last_slot = last_slot.max(index);
                continue;
            }
            let space = *registers
                .entry(location.place)
                .or_insert_with(|| function.spaces.add_location(location.name, StorageKind::Register, 8));
            function.spaces[space].size = function.spaces[space].size.max(location.size());
            function.spaces.name_part(Bytes::new(space, 0, location.size()), location.name);
        }
        // A move between vector registers may copy more than its destination's representation has.
        let floats = registers.iter().filter(|(place, _)| matches!(place, Place::Float(_))).map(|(_, &space)| space);
        let widest = after
            .instructions
            .iter()
            .flat_map(Instruction::locations)
            .map(|location| location.size())
            .max()
            .unwrap_or(8);
        for space in floats {
            function.spaces[space].size = widest;
        }
        let (target, definitions) = (Target::of(after), Definitions::new(before, after));
        function.target = Some(target.name().into());
        let moves = after.instructions.iter().flat_map(|instruction| instruction.gaps.iter().flatten());
        let loads = moves.filter_map(|step| Some((step.from.vreg()?, step.to.location()?)));
        let operands = before
            .instructions
            .iter()
            .zip(&after.instructions)
            .flat_map(|(old, new)| old.inputs.iter().zip(&new.inputs));
        let reads = operands.filter_map(|(old, new)| old.vreg().zip(new.location()));
        Self {
            reserved: Reserved::new(before, after, target, definitions.has_compressed_pointers),
            narrow_constants: loads
                .chain(reads)
                .filter(|(_, location)| location.value_size() == 4)
                .map(|(vreg, _)| vreg)
                .collect(),
            target,
            definitions,
            constants: after.constants.iter().copied().collect(),
            all_registers: registers.values().sorted().map(|&space| function.spaces.whole(space)).collect(),
            stack: function.spaces.add_location("stack", StorageKind::Frame, Bytes::LIMIT),
            before,
            after,
            builder: Builder::new(function),
            registers,
            last_slot,
            values: FxHashMap::default(),
            sites: FxHashMap::default(),
        }
    }

    fn value(&mut self, vreg: i32) -> Bytes {
        let size = match self.definitions.locations.get(&vreg) {
            Some(definition) => definition.value_size(),
            None if self.narrow_constants.contains(&vreg) => 4,
            None => 8,
        };
        let space = self
            .values
            .entry(vreg)
            .or_insert_with(|| self.builder.function.spaces.add_value(format_compact!("v{vreg}"), size));
        Bytes::new(*space, 0, size)
    }

    fn bytes(&mut self, location: Location<'a>, size: u32) -> Bytes {
        let bytes = match location.place {
            Place::Slot(index) => Bytes::new(self.stack, (self.last_slot - index) as u32 * 8, size),
            register => {
                let space = self.registers[&register];
                Bytes::new(space, 0, size.min(self.builder.function.spaces[space].size))
            }
        };
        self.builder.function.spaces.name_part(bytes, location.name);
        bytes
    }

    fn equation(&mut self, value: Operand, location: Location<'a>) -> Option<Equation> {
        let value = self.value(value.vreg()?);
        // Revectorised code reads the low half of a 256-bit value as a value of its own.
        let size = if value.len > 16 { location.size().clamp(16, value.len) } else { value.len };
        Some(Equation::new(value, self.bytes(location, size)))
    }

    /// Adds an instruction to the last block.
    fn push(&mut self, position: slots::Position, inst: Inst, diagnostics: Vec<Diagnostic>) {
        self.builder.start_inst(inst.line);
        let site = self.builder.site();
        for (rule, message) in diagnostics.into_iter().unique_by(|(_, message)| message.clone()) {
            // These leave some operand without a value or a location.
            if ![rule::CONSTRAINT, rule::ILLEGAL_MOVE, rule::RESERVED].contains(&rule) {
                self.builder.function.stage = Stage::Opaque;
            }
            let line =
                inst.before_line.filter(|_| rule.verdict == regscope_core::Verdict::Malformed).unwrap_or(inst.line);
            self.builder.function.findings.push(Finding::new(rule, line, message).at(site));
        }
        self.sites.insert(position, site);
        self.builder.push(inst);
    }

    fn block(&mut self, index: usize) {
        let (old, new) = (&self.before.blocks[index], &self.after.blocks[index]);
        self.builder.start_block(format_compact!("B{index}"), new.line);
        let mut exits = new.successors.clone();
        for number in new.code.clone() {
            self.gap(number, 0);
            self.gap(number, 1);
            self.instruction(index, number, &mut exits);
        }
        for to in exits {
            let effects = self.edge_effects(index, to);
            self.builder.branch(BlockId::new(to), effects);
        }
        if let Some(from) =
            new.predecessors.iter().find(|&&from| from >= index && !(old.is_loop_header && new.is_loop_header))
        {
            let message = format!("B{from} jumps back to B{index}, which is not marked as a loop header");
            self.builder
                .function
                .findings
                .push(Finding::new(rule::CONTROL_FLOW, new.line, message).at(self.sites[&(new.code.start, None)]));
        }
    }

    fn edge_effects(&mut self, from: usize, to: usize) -> Vec<Effect> {
        let target = &self.before.blocks[to];
        let index =
            target.predecessors.iter().position(|&block| block == from).expect("the sequence's blocks were checked");
        let (mut phis, mut extensions) = (Vec::new(), smallvec::SmallVec::new());
        for phi in &target.phis {
            let Some(output) = phi.output.vreg() else { continue };
            let (output, input) = (self.value(output), self.value(phi.inputs[index]));
            phis.push((output, input));
            // V8 drops a zero extension that the code for a 32-bit result has made anyway.
            if input.len < output.len {
                extensions.push(output.slice(input.len, output.len - input.len));
            }
        }
        let mut effects = Vec::from_iter(Effect::phi_copies(phis));
        if !extensions.is_empty() {
            effects.push(Effect::Undefine(extensions));
        }
        effects
    }

    fn gap(&mut self, number: usize, gap: usize) {
        let instruction = &self.after.instructions[number];
        let moves = instruction.gaps[gap].iter().copied().filter(|step| !step.is_redundant()).collect_vec();
        if moves.is_empty() {
            return;
        }
        let (mut copies, mut constants, mut cleared) = (smallvec::SmallVec::new(), Vec::new(), Vec::new());
        for &Move { to, from } in &moves {
            match (to.location(), from) {
                (Some(to), Operand::Allocated(from)) => {
                    let size = target::move_width(to, from);
                    if size < to.size() {
                        cleared.push(self.bytes(to, to.size()).slice(size, to.size() - size));
                    }
                    copies.push(Assignment::new(self.bytes(to, size), self.bytes(from, size)));
                }
                (Some(to), Operand::Constant(_)) => constants.extend(self.equation(from, to).map(Effect::Remat)),
                _ => {}
            }
        }
        let mut effects = Vec::from_iter(Effect::moves(copies));
        effects.extend(Effect::clobber(cleared));
        effects.extend(constants);
        let mut diagnostics = constraints::of_gap(&moves);
        let written = moves.iter().filter_map(|step| step.to.location());
        diagnostics.extend(written.filter_map(|to| self.reserved.check(to, &self.before.instructions[number])));
        let inst = Inst {
            id: format_compact!("{number}.{}", ["start", "end"][gap]),
            operation: "move".into(),
            after: Some(moves.iter().map(|Move { to, from }| format!("{to} ← {from}")).join(", ")),
            line: instruction.gap_line,
            effects,
            ..Inst::default()
        };
        self.push((number, Some(gap)), inst, diagnostics);
    }

    /// A call that can throw names its handler, and takes it out of `exits`.
    fn instruction(&mut self, block: usize, number: usize, exits: &mut Vec<usize>) {
        let (old, new) = (&self.before.instructions[number], &self.after.instructions[number]);
        let pairs = |this: &mut Self, old: &[Operand], new: &[Operand<'a>]| {
            old.iter().zip(new).filter_map(|(&old, new)| this.equation(old, new.location()?)).unique().collect_vec()
        };
        let mut effects = pairs(self, &old.inputs, &new.inputs).into_iter().map(Effect::Read).collect_vec();
        let listed = new.temps.iter().filter_map(|temp| temp.location());
        let mut temps = Vec::new();
        for temp in listed {
            temps.push(self.bytes(temp, if temp.is_slot() { temp.size() } else { u32::MAX }));
        }
        let implicit =
            target::implicit_temps(new.opcode).iter().filter_map(|&name| self.registers.get(&Place::General(name)));
        temps.extend(implicit.map(|&space| self.builder.function.spaces.whole(space)));
        effects.extend(Effect::clobber(temps.into_iter().unique().collect()));
        if new.is_call() {
            effects.push(Effect::Clobber(self.all_registers.clone()));
            for handler in new.inputs.iter().filter_map(|input| input.block()) {
                if let Some(index) = exits.iter().position(|&exit| exit == handler) {
                    let on_edge = self.edge_effects(block, exits.remove(index));
                    effects.push(self.builder.leave(EdgeKind::Exception, BlockId::new(handler), on_edge));
                }
            }
        }
        let mut results = pairs(self, &old.outputs, &new.outputs);
        results.extend(second_home(new, block == 0).and_then(|slot| self.equation(*old.outputs.first()?, slot)));
        effects.extend(Effect::write(results.into()));
        if !matches!(effects.last(), Some(Effect::Read(_))) {
            let late = target::late_inputs(old)
                .into_iter()
                .filter_map(|index| Some((old.inputs[index], *new.inputs.get(index)?)));
            let (values, places): (Vec<_>, Vec<_>) = late.unzip();
            effects.extend(pairs(self, &values, &places).into_iter().map(Effect::Read));
        }

        let mut diagnostics = Vec::from_iter(not_understood(new, self.target));
        diagnostics.extend(constraints::of_input(old));
        if diagnostics.is_empty() {
            diagnostics = self.definitions.of_output(old, new);
            let written = new.outputs.iter().chain(&new.temps).filter_map(|operand| operand.location());
            diagnostics.extend(written.filter_map(|location| self.reserved.check(location, old)));
        }
        let constant = if let [Operand::Constant(vreg)] = new.outputs[..] { self.constants.get(&vreg) } else { None };
        let inst = Inst {
            id: format_compact!("{number}"),
            operation: new.opcode.into(),
            before: Some(text(old, true) + &self.phis(block, number)),
            after: Some(text(new, false)),
            line: new.line,
            before_line: Some(old.line),
            remark: constant.map(|value| value.chars().take(40).collect()),
            is_call: new.is_call() || new.opcode.starts_with("ArchTailCall"),
            effects,
            ..Inst::default()
        };
        self.push((number, None), inst, diagnostics);
    }

    /// What a block's last instruction passes to the phis that follow it.
    fn phis(&self, from: usize, number: usize) -> String {
        let block = &self.before.blocks[from];
        let targets =
            block.successors.iter().filter(|_| number + 1 == block.code.end).map(|&to| &self.before.blocks[to]);
        let passed = targets.flat_map(|to| {
            let index = to.predecessors.iter().position(|&block| block == from).unwrap_or(0);
            to.phis.iter().map(move |phi| format!("{} ← v{}", phi.output, phi.inputs[index]))
        });
        Some(passed.format(", ").to_string())
            .filter(|passed| !passed.is_empty())
            .map_or(String::new(), |passed| format!(" ({passed})"))
    }
}

fn not_understood(instruction: &Instruction, target: Target) -> Option<Diagnostic> {
    let opcode = instruction.opcode;
    let odd = instruction
        .locations()
        .find(|location| location.width().is_none() || (!location.is_slot() && target.role(location.place).is_none()));
    let reason = match odd {
        _ if OTHER_TARGETS.iter().any(|target| opcode.starts_with(target)) && !opcode.starts_with("Arm64") => {
            "only x64 and arm64 are covered".into()
        }
        Some(location) if location.width().is_none() => {
            format!("the representation {} is unknown", location.representation)
        }
        odd => format!("{} has no register {}", target.name(), odd?.name),
    };
    Some((rule::NOT_UNDERSTOOD, format!("{opcode} is not understood: {reason}")))
}

/// The condition is shown once, before allocation.
fn text(instruction: &Instruction, is_before: bool) -> String {
    let name = |operand: &Operand| {
        if is_before && let Operand::Constant(vreg) = operand { format!("v{vreg}") } else { operand.to_string() }
    };
    let mut text = instruction.outputs.iter().map(name).join(", ");
    text += if text.is_empty() { "" } else { " = " };
    text += format!("{} {}", instruction.opcode, instruction.inputs.iter().map(name).join(", ")).trim_end();
    match instruction.flags.split_once("&& ") {
        Some((_, condition)) if is_before => format!("{text}; {condition}"),
        _ if is_before || instruction.temps.is_empty() => text,
        _ => format!("{text}; temps {}", instruction.temps.iter().join(", ")),
    }
}
