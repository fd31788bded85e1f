//! An instruction as a named function of its inputs. The ways to write one function all get one name.

use super::{Describer, LOADED, MALFORMED, Operation, Output};
use crate::mir::{Instruction, Operand, Register};
use crate::passes::classify;
use crate::passes::pair::Understood;
use crate::passes::slots::stack_object;
use crate::passes::walk::{Item, Part};
use crate::pipeline::Freedom;
use crate::place::{self, Place};
use crate::table::{Extension, Flag, Kind, Opcode, Role};
use crate::target::{Address, Canonical};
use compact_str::CompactString;

use regscope_core::ir::{Bytes, Side};
use smallvec::SmallVec;
use std::fmt::Write;

#[derive(Clone, Copy)]
pub(super) struct Anchor<'a> {
    /// The instruction before the pass.
    pub original: &'a Instruction<'a>,
    /// Whether the two sides spell it with different opcodes.
    pub is_expanded: bool,
}

impl Describer<'_, '_> {
    pub(super) fn operation(&mut self, side: Side, item: Item, anchor: Option<Anchor>) -> Understood<Operation> {
        let (instruction, hooks) = (item.instruction, self.pair.subtarget.hooks);
        let mut operation = Operation::default();
        if item.part == Part::Test
            && let Some(condition) = hooks.condition(instruction)
        {
            operation.name = condition.name;
            let is_tested = |input: &&Register| {
                !instruction.is(Flag::Return) || input.physical().is_some_and(|flags| flags.role == Role::Flags)
            };
            let explicit = instruction.explicit().iter().filter_map(Operand::register);
            let implicit = instruction.implicit().filter(|input| self.is_real(instruction, input) && !input.is_def);
            let mut inputs: SmallVec<[_; 2]> = explicit.chain(implicit).filter(is_tested).collect();
            if instruction.is(Flag::Return) {
                inputs.truncate(1);
            }
            for input in inputs {
                operation.inputs.extend(self.source(side, input)?.runs);
            }
            let results = instruction.implicit().filter(|result| result.is_def && !instruction.is(Flag::Return));
            for result in results {
                operation.results.push(Output { runs: self.storage.place(side, result)?.runs, is_dead: false });
            }
            operation.is_symmetric =
                condition.is_equality && matches!(operation.inputs[..], [left, right] if left.len == right.len);
            return Ok(operation);
        }
        if let Some(&(register_form, fold)) =
            self.unfolded.get(instruction.name).filter(|_| !instruction.memory.is_ordered)
        {
            return self.unfold(side, item, anchor, register_form, fold);
        }
        if let Some(sum) = self.convertible_sum(instruction) {
            self.sum(side, instruction, &sum, &mut operation)?;
            return Ok(operation);
        }
        let table = self.pair.subtarget.table;
        let plain = hooks.plain_opcode(instruction.name);
        let opcode = if plain == instruction.name { instruction.opcode } else { table.opcode(plain) };
        let opcode = opcode.ok_or_else(|| self.pair.subtarget.no_such_opcode())?;
        if anchor.is_none() && instruction.is(Flag::Loads) {
            operation.memory = self.memory_of(side, instruction);
        }
        operation.is_store = anchor.is_none() && classify::is_store(instruction);
        self.explicit_inputs(side, item, opcode, anchor, &mut operation)?;
        // The text of the asm may use these by name.
        operation.name.extend(instruction.fixed_asm_registers().map(|register| register.name));
        if hooks.is_predicated(instruction) {
            self.kept_results(side, instruction, &mut operation)?;
        }
        self.explicit_results(side, instruction, opcode, &mut operation)?;
        self.implicit_operands(side, item, anchor, &mut operation)?;
        self.forget_marked(side, item, &mut operation.afterwards)?;
        Ok(operation)
    }

    /// An operand is as wide as its opcode says: a float is four bytes, even in a vector register.
    pub(super) fn input(
        &mut self,
        side: Side,
        register: &Register,
        size: Option<u32>,
        inputs: &mut SmallVec<[Bytes; 4]>,
    ) -> Understood {
        let place = match size {
            Some(size) if register.name == LOADED => Place::of(self.storage.spare(side, LOADED, size)),
            _ => self.source(side, register)?,
        };
        match (&place.runs[..], size) {
            (&[run], Some(size)) => inputs.push(run.slice(0, size.min(run.len))),
            _ => inputs.extend(place.runs),
        }
        Ok(())
    }

    pub(super) fn canonical(&self, instruction: &Instruction) -> Option<Canonical> {
        let may_commute = self.pair.may(Freedom::Commutes);
        may_commute.then(|| self.pair.subtarget.hooks.canonical(self.pair.subtarget.table, instruction)).flatten()
    }

    fn explicit_inputs(
        &mut self,
        side: Side,
        item: Item,
        opcode: &'static Opcode,
        anchor: Option<Anchor>,
        operation: &mut Operation,
    ) -> Understood {
        let (instruction, subtarget) = (item.instruction, self.pair.subtarget);
        let explicit = instruction.explicit();
        let size = |index: usize| subtarget.table.operand_size(opcode, index);
        let is_load = matches!(subtarget.table.kind(opcode), Kind::Load(access) if access.extension == Extension::Zero);
        let canonical = self.canonical(instruction);
        operation.name = match &canonical {
            Some(canonical) => canonical.opcode.clone(),
            None if is_load && !self.unfolded.is_empty() => "load".into(),
            None => opcode.name.into(),
        };
        let first = canonical.as_ref().map_or(&[][..], |canonical| &canonical.first);
        for &index in first {
            let register = instruction.input(index).ok_or(MALFORMED)?;
            self.input(side, &as_read(side, instruction, register), size(index), &mut operation.inputs)?;
        }
        operation.is_symmetric = canonical.as_ref().is_some_and(|canonical| canonical.is_symmetric)
            && operation.inputs.len() == first.len()
            && operation.inputs[0].len == operation.inputs[1].len;

        let mut addresses = self.stack_addresses(side, item, operation)?;
        let mut count = explicit.len();
        if addresses.is_empty()
            && !self.facts.folded.is_empty()
            && let Some((base, text)) = self.folded_address(side, instruction, operation)?
        {
            addresses.push((Address { base, ..Address::default() }, text));
            count = base + 1;
        }
        let is_return = instruction.is(Flag::Return) && !instruction.is(Flag::Call);
        let is_expanded = anchor.is_none_or(|anchor| anchor.is_expanded);
        let mut separator = '[';
        for (index, operand) in explicit.iter().enumerate().take(count) {
            let is_part_of = |(address, _): &&(Address, CompactString)| address.is_summed_up_with(index);
            let address = addresses.iter().find(is_part_of);
            if operand.is_def()
                || first.contains(&index)
                || canonical.as_ref().is_some_and(|canonical| canonical.immediates.contains(&index))
                || address.is_some_and(|(address, _)| address.base != index)
                || (is_expanded && subtarget.hooks.is_redundant(instruction, index))
            {
                continue;
            }
            let name = &mut operation.name;
            name.push(std::mem::replace(&mut separator, ','));
            match (operand, address) {
                (_, Some((_, text))) => *name += text,
                (Operand::Register(register), ..) => {
                    // The caller looks in these very registers.
                    *name += if is_return && !register.is_virtual() { register.name } else { "_" };
                    self.input(side, &as_read(side, instruction, register), size(index), &mut operation.inputs)?;
                }
                (Operand::Mask(_), ..) => *name += "mask",
                // Trying to commute an instruction prints its immediate byte anew, with no sign.
                _ if index + 1 == explicit.len()
                    && self.commutes_irregularly(instruction)
                    && let Some(byte @ -128..0) = operand.immediate() =>
                {
                    *name += itoa::Buffer::new().format(byte as u8);
                }
                _ => self.push_symbol(side, operand, name),
            }
        }
        match operation.name.find('[').filter(|_| separator == ',') {
            // The opcode says as much.
            Some(start) if operation.name[start + 1..].bytes().all(|byte| byte == b'_' || byte == b',') => {
                operation.name.truncate(start)
            }
            Some(_) => operation.name.push(']'),
            None => {}
        }
        Ok(())
    }

    pub(super) fn push_symbol(&self, side: Side, operand: &Operand, name: &mut CompactString) {
        let text = operand.text();
        if text == "$noreg" {
            name.push('-');
        } else if text.starts_with("%bb.") {
            // Blocks pair by the edges.
            *name += "block";
        } else if let Some(index) = stack_object(operand) {
            let index = self.facts.merged.get(&index).filter(|_| side == Side::Before).unwrap_or(&index);
            let offset = text.rsplit_once(" + ").map_or("", |(_, offset)| offset);
            let _ = write!(name, "%stack.{index}{}{offset}", if offset.is_empty() { "" } else { "+" });
        } else {
            *name += text;
        }
    }

    /// What a predicated instruction leaves in its results if it does not run. Before allocation an implicit operand
    /// has that value.
    fn kept_results(&mut self, side: Side, instruction: &Instruction, operation: &mut Operation) -> Understood {
        let results = instruction.explicit().iter().enumerate().filter(|(_, result)| result.is_def());
        for (index, result) in results.filter_map(|(index, result)| Some((index, result.register()?))) {
            let tied = instruction.registers().find(|input| input.tie.map(usize::from) == Some(index));
            match tied {
                Some(input) if input.is_implicit => operation.inputs.extend(self.source(side, input)?.runs),
                None if !result.is_virtual() => operation.inputs.extend(self.storage.place(side, result)?.runs),
                _ => {}
            }
        }
        Ok(())
    }

    fn explicit_results(
        &mut self,
        side: Side,
        instruction: &Instruction,
        opcode: &'static Opcode,
        operation: &mut Operation,
    ) -> Understood {
        for (index, operand) in instruction.explicit().iter().enumerate() {
            let Some(register) = operand.register().filter(|register| register.is_def) else { continue };
            let mut place = self.storage.place(side, register)?;
            let size = self.pair.subtarget.table.operand_size(opcode, index).unwrap_or(u32::MAX);
            let mut runs = place.runs.clone();
            if let [run] = place.runs[..]
                && size < run.len
            {
                let (low, high) = (run.slice(0, size), run.slice(size, run.len - size));
                runs = [low][..].into();
                if opcode.name == instruction.name {
                    place::lose(&mut operation.afterwards, side, &[high]);
                } else {
                    // A pseudo-instruction may name the register around the one that its expansion writes.
                    place = Place { runs: runs.clone(), rest: [high][..].into(), ..place };
                }
            }
            // Two results may be parts of one value.
            let parts = instruction.explicit().iter().filter(|other| other.is_def() && other.text() == register.name);
            let register = Register { is_undef: register.is_undef && parts.count() == 1, ..*register };
            self.surround(side, opcode.name, &register, &place, &mut operation.afterwards);
            operation.results.push(Output { runs, is_dead: false });
        }
        Ok(())
    }

    fn implicit_operands(
        &mut self,
        side: Side,
        item: Item,
        anchor: Option<Anchor>,
        operation: &mut Operation,
    ) -> Understood {
        let instruction = item.instruction;
        let original = anchor.map_or(instruction, |anchor| anchor.original);
        let is_call = original.is(Flag::Call);
        let mut seen = SmallVec::<[&Register; 4]>::new();
        for register in original.implicit() {
            let is_tested =
                item.part == Part::Taken && register.physical().is_some_and(|flags| flags.role == Role::Flags);
            let is_repeat = seen.iter().any(|other| other.is_def == register.is_def && other.is_same(register));
            let is_inside = |wider: &Register| {
                let contains = wider
                    .physical()
                    .zip(register.physical())
                    .is_some_and(|(wider, own)| wider != own && wider.contains(own));
                contains && wider.is_def && register.is_def && self.is_real(original, wider)
            };
            if is_repeat
                || is_tested
                || original.implicit().any(is_inside)
                || !self.is_real(original, register)
                || self.is_tracked(register)
            {
                continue;
            }
            seen.push(register);
            if !register.is_def {
                let is_undef = match instruction.implicit().find(|own| !own.is_def && own.is_same(register)) {
                    Some(own) => own.is_undef,
                    None => is_left_out(instruction, original, register),
                };
                operation.inputs.extend(self.source(side, &Register { is_undef, ..*register })?.runs);
                continue;
            }
            let place = self.storage.place(side, register)?;
            if !is_call {
                self.surround(side, original.name, register, &place, &mut operation.afterwards);
            }
            // Nothing tracks the liveness of a reserved register.
            let is_reserved = register.physical().is_some_and(|physical| physical.role == Role::Reserved);
            let is_dead = original.leaves_unread(register) && !is_reserved;
            operation.results.push(Output { runs: place.runs, is_dead });
        }
        for register in instruction.implicit().filter(|register| anchor.is_some() && register.is_def) {
            let is_new = !seen.iter().any(|other| other.is_def && other.overlaps(register));
            if is_new && self.is_real(instruction, register) && !self.is_tracked(register) {
                place::lose(&mut operation.afterwards, side, &self.storage.place(side, register)?.runs);
            }
        }
        Ok(())
    }
}

/// After the pass, a register that another operand reads keeps its content, though this one is marked `undef`.
fn as_read<'a>(side: Side, instruction: &Instruction, register: &Register<'a>) -> Register<'a> {
    let reads_it = |other: &Register| !other.is_def && !other.is_undef && other.is_same(register);
    let is_kept = || side == Side::After && !register.is_virtual() && instruction.registers().any(reads_it);
    Register { is_undef: register.is_undef && !is_kept(), ..*register }
}

/// Whether a call or a return no longer names an argument, so that a later pass may delete the code that sets it.
fn is_left_out(instruction: &Instruction, original: &Instruction, input: &Register) -> bool {
    let is_argument = input.physical().is_some_and(|physical| physical.role == Role::Allocatable);
    is_argument
        && instruction.has_opcode_of(original)
        && !instruction.registers().any(|own| !own.is_def && own.overlaps(input))
}
