//! The effects of an instruction that acts on its own side alone.

use super::{Emitter, Understood, annotates_result};
use crate::mir::{Instruction, Operand, Register};
use crate::place::{Place, Runs, UpperBytes};
use crate::table::{Access, Extension};
use crate::validate::unpaired::{Cell, Unpaired};
use compact_str::{CompactString, format_compact};
use regscope_core::ir::{Effect, Equation, Expression, Side};
use smallvec::SmallVec;

impl<'a> Emitter<'a> {
    fn transfer(&mut self, side: Side, to: Cell<'a>, from: Cell<'a>, access: Access) -> Understood<Place> {
        // A slot for a scalable or a packed register is listed smaller than we lay that register out.
        let is_exact = access.width.is_some() || access.extension == Extension::Zero;
        let source = from.register().map(|register| self.source(side, register)).transpose()?;
        let target = self.result(side, to, access.width.or(source.as_ref().map(Place::size)).unwrap_or(0), is_exact)?;
        let width = access.width.unwrap_or(target.size()).min(target.size());
        let source = match from {
            Cell::Slot(address) => self.slot(side, address, width, is_exact),
            Cell::Register(_) | Cell::Unchanging(_) => source.unwrap_or_default(),
        };
        let low = target.range(0, width);
        match from {
            Cell::Unchanging(address) if access.extension == Extension::Repeat => {
                self.load(side, &target.runs, address, 0, width)?
            }
            Cell::Unchanging(address) => self.load(side, &low, address, 0, width)?,
            _ => {
                self.copy(side, &low, &source.runs);
                self.lose(side, &target.range(source.size(), width));
            }
        }
        let high = target.range(width, u32::MAX);
        match (access.extension, &high[..]) {
            (Extension::Zero, _) => self.fill(&high, 0),
            (Extension::Sign, &[high]) => self.compute(high, Expression::Apply { name: "sign".into(), inputs: low }),
            (Extension::Repeat, _) => {}
            _ => self.lose(side, &high),
        }
        Ok(target)
    }

    pub fn unpaired(&mut self, side: Side, instruction: &'a Instruction, unpaired: Unpaired<'a>) -> Understood {
        let mut flags_from = None;
        let target = match unpaired {
            Unpaired::Idle => return Ok(()),
            Unpaired::Undefine(register) => {
                let target = self.target(side, register)?;
                self.lose(side, &target.runs);
                self.forget_other_parts(register, &target);
                return Ok(());
            }
            // It is emitted as nothing.
            Unpaired::Copy { to, from } if side == Side::After && to.is_same(from) && to.part == from.part => {
                return Ok(());
            }
            Unpaired::Copy { to, from } => {
                let (source, target) = (self.source(side, from)?, self.target(side, to)?);
                // A copy of what is marked undefined is not emitted either, so the mark is not trusted.
                let size = if side == Side::After && from.is_undef { 0 } else { source.size() };
                self.copy(side, &target.range(0, size), &source.runs);
                self.lose(side, &target.range(size, u32::MAX));
                if side == Side::After && size == target.size() { self.copy_rest(&source, target) } else { target }
            }
            Unpaired::Move { to, from, access } => {
                if let Some(spill) = self.subtarget.hooks.tile_spill(instruction).filter(|_| side == Side::After) {
                    self.read_constant(spill.stride)?;
                }
                self.transfer(side, to, from, access)?
            }
            Unpaired::Constant { to, width, value } => {
                let target = self.result(side, to, width.unwrap_or(0), true)?;
                self.fill(&target.runs, value);
                target
            }
            Unpaired::Apply { to, width, opcode, inputs } => {
                let (name, mut inputs) = self.application(side, opcode, inputs, None)?;
                for register in instruction
                    .implicit()
                    .filter(|register| !register.is_def && self.is_hidden_input(instruction, register))
                    .collect::<SmallVec<[_; 2]>>()
                {
                    inputs.extend(self.source(side, register)?.runs);
                }
                let target = self.result(side, to, width.unwrap_or(0), true)?;
                flags_from = Some((self.effects.len(), name.clone(), inputs.clone()));
                self.apply(side, &target, name, inputs);
                target
            }
        };
        self.finish(side, instruction.name, &target);
        if let Some(register) = instruction.result() {
            let written = Place {
                runs: target.runs.iter().chain(self.overwritten_rest(instruction.name, &target)).copied().collect(),
                ..Place::default()
            };
            self.forget_other_parts(register, &written);
        }
        for register in instruction.implicit().filter(|register| register.is_def) {
            // AMDGPU marks a copy of its mask of lanes so, to keep it in place.
            if matches!(unpaired, Unpaired::Copy { from, .. } if from.is_same(register) && self.subtarget.hooks.has_lanes())
            {
                continue;
            }
            if annotates_result(instruction, register) {
                self.forget_surroundings(side, instruction, register, &target)?;
                continue;
            }
            let flags = self.target(side, register)?;
            match (&flags_from, &flags.runs[..]) {
                (Some((position, name, inputs)), &[flags]) if !instruction.leaves_unread(register) => {
                    let expression =
                        Expression::Apply { name: format_compact!("{name}.{}", register.name), inputs: inputs.clone() };
                    // Ahead of the result, which may replace an input.
                    self.effects.insert(*position, Effect::Compute(flags, Box::new(expression)));
                }
                _ if side == Side::Before
                    && !instruction.leaves_unread(register)
                    && !matches!(unpaired, Unpaired::Constant { .. })
                    && !self.subtarget.description.status.contains(&register.name) =>
                {
                    return Err(format!("it also sets {}", register.name));
                }
                _ => self.lose(side, &flags.runs),
            }
        }
        Ok(())
    }

    /// Sets the bytes above a copy as this attempt takes them to be. Gives the target, less what is now accounted for.
    fn copy_rest(&mut self, source: &Place, target: Place) -> Place {
        let is_open = self.subtarget.hooks.rest_of_register("COPY", target.size()) == Some(Extension::Unknown);
        match (self.upper_bytes, &source.rest[..], &target.rest[..]) {
            (UpperBytes::Zero, _, _) if is_open => self.fill(&target.rest, 0),
            (UpperBytes::Kept, [above], [to]) if is_open && above.len == to.len => {
                self.copy(Side::After, &[*to], &[*above])
            }
            _ => return target,
        }
        Place { rest: Runs::new(), ..target }
    }

    /// The register must hold this number, though nothing reads one before allocation.
    fn read_constant(&mut self, (register, number): (&'a Register, i128)) -> Understood {
        let location = self.source(Side::After, register)?;
        let value = self.storage.undefined(location.size());
        self.fill(&value.runs, number);
        self.effects.extend(Equation::zip(&value.runs, &location.runs).map(Effect::Read));
        Ok(())
    }

    /// A tuple's members are not neighbours after allocation, so the result passes through one run.
    fn apply(&mut self, side: Side, target: &Place, name: CompactString, inputs: Runs) {
        let expression = Expression::Apply { name, inputs };
        if let [run] = target.runs[..] {
            return self.compute(run, expression);
        }
        let whole = if side == Side::Before {
            self.storage.undefined(target.size())
        } else {
            self.storage.loaded(target.size())
        };
        self.compute(whole.runs[0], expression);
        self.copy(side, &target.runs, &whole.runs);
    }

    fn is_hidden_input(&self, instruction: &Instruction, register: &Register) -> bool {
        let mut explicit = instruction.explicit().iter().filter_map(Operand::register);
        !register.is_virtual()
            && !self.subtarget.description.environment.contains(&register.name)
            && !explicit.any(|other| other.overlaps(register))
    }

    /// Before allocation, such a result says that the bytes around the real one need no particular content.
    fn forget_surroundings(
        &mut self,
        side: Side,
        instruction: &Instruction,
        register: &'a Register,
        written: &Place,
    ) -> Understood {
        let is_kept = instruction.registers().any(|other| !other.is_def && other.name == register.name);
        if side == Side::Before && !is_kept && self.overwritten_rest(instruction.name, written).is_empty() {
            let whole = self.storage.place(side, register)?;
            if let ([whole], [part]) = (&whole.runs[..], &written.runs[..])
                && whole.contains(*part)
                && part.start == 0
            {
                self.lose(
                    side,
                    &Place { runs: [*whole].into_iter().collect(), ..Place::default() }.range(part.len, u32::MAX),
                );
            }
        }
        Ok(())
    }
}
