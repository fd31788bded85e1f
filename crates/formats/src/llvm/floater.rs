//! Instructions that the allocator may add, move or delete. They are never paired: each acts on its own side alone.

use super::instruction::{Instruction, Operand, Register};
use super::listing::{Listing, Object, object_index};
use super::lore::{self, Access, Extension, Kind};
use super::table::{Flag, Opcode, Table, Target};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// An x86 address is a base, a scale, an index, a displacement and a segment.
pub(super) const ADDRESS_OPERANDS: usize = 5;

/// Where an operand is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cell<'a> {
    Register(&'a Register<'a>),
    Slot {
        index: u32,
        offset: u32,
    },
    /// Memory that never changes, at this x86 address.
    Unchanging(&'a [Operand<'a>]),
}

impl<'a> Cell<'a> {
    pub fn register(self) -> Option<&'a Register<'a>> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Floater<'a> {
    /// It only tells later passes about liveness.
    Idle,
    Undefine(&'a Register<'a>),
    Copy {
        to: &'a Register<'a>,
        from: &'a Register<'a>,
    },
    Move {
        to: Cell<'a>,
        from: Cell<'a>,
        access: Access,
    },
    /// `width` is for a slot, which has none of its own.
    Constant {
        to: Cell<'a>,
        width: Option<u32>,
        value: i128,
    },
    /// `inputs` start at operand 1 of `opcode`.
    Apply {
        to: Cell<'a>,
        width: Option<u32>,
        opcode: &'a str,
        inputs: &'a [Operand<'a>],
    },
}

/// What is known of a function's memory.
pub(super) struct Frame<'a> {
    pub table: &'static Table,
    /// The objects that the allocator added.
    pub slots: FxHashMap<u32, Object>,
    immutable: FxHashSet<u32>,
    constants: &'a [&'a str],
}

impl<'a> Frame<'a> {
    pub fn new(table: &'static Table, before: &Listing, after: &'a Listing) -> Self {
        let is_slot = |(index, object): &(&u32, &Object)| {
            !before.stack.contains_key(index) && (after.is_log || object.is_spill_slot)
        };
        let slots = after.stack.iter().filter(is_slot).map(|(&index, &object)| (index, object)).collect();
        Self { table, slots, immutable: immutable_objects(table, before), constants: &after.constants }
    }

    /// The slot that an address names. `unit` is what its displacement counts in.
    pub fn slot(&self, address: &[Operand], unit: u32) -> Option<Cell<'a>> {
        let index =
            object_index(address.first()?.plain()?, "%stack.").filter(|index| self.slots.contains_key(index))?;
        let texts: SmallVec<[_; ADDRESS_OPERANDS]> = address.iter().map(Operand::text).collect();
        let offset = match texts[1..] {
            [] => 0,
            [displacement] | ["1", "$noreg", displacement, "$noreg"] => {
                u32::from(displacement.parse::<u16>().ok()?) * unit
            }
            _ => return None,
        };
        Some(Cell::Slot { index, offset })
    }

    /// The value of every byte of a constant pool entry, if it is all zeros or all ones.
    pub fn uniform_constant(&self, address: &[Operand]) -> Option<i128> {
        let index = address.iter().find_map(|operand| object_index(operand.plain()?, "%const."))?;
        let text = *self.constants.get(index as usize)?;
        let elements = text.rsplit(['<', '(']).next()?.trim_end_matches(['>', ')']).split(", ");
        let value = |element: &str| match element.rsplit(' ').next()? {
            "zeroinitializer" | "0" | "0.000000e+00" | "0xH0000" | "0xL00000000000000000000000000000000" => Some(0),
            "-1" => Some(-1),
            _ => None,
        };
        itertools::Itertools::all_equal_value(&mut elements.map(value)).ok()?
    }

    pub fn is_immutable_argument(&self, operand: &Operand) -> bool {
        object_index(operand.text(), "%fixed-stack.").is_some_and(|index| self.immutable.contains(&index))
    }

    fn is_unchanging(&self, load: &Instruction) -> bool {
        let is_constant = ["from constant-pool", "from got", "from jump-table", "invariant "];
        !load.memory.contains("volatile")
            && (is_constant.iter().any(|sign| load.memory.contains(sign))
                || load
                    .operands
                    .iter()
                    .any(|operand| self.is_immutable_argument(operand) || operand.text().starts_with("%const.")))
    }

    /// `None` for an anchor: an instruction that must be on both sides.
    pub fn floater(&self, instruction: &'a Instruction, opcode: &Opcode, is_after: bool) -> Option<Floater<'a>> {
        let operands = instruction.explicit();
        let result = || operands.first()?.register().filter(|register| register.is_def);
        let input = |index: usize| operands.get(index)?.register().filter(|register| !register.is_def);
        let kind = self.table.kind(instruction.opcode, opcode);
        let special = match kind {
            Kind::Kill | Kind::ImplicitDef if is_after => Some(Floater::Idle),
            Kind::Kill => Some(result().zip(input(1)).map_or(Floater::Idle, |(to, from)| Floater::Copy { to, from })),
            Kind::ImplicitDef => result().map(Floater::Undefine),
            Kind::Copy => Some(Floater::Copy { to: result()?, from: input(1)? }),
            Kind::Move(access) => {
                Some(Floater::Move { to: Cell::Register(result()?), from: Cell::Register(input(1)?), access })
            }
            Kind::Load(access) => self.load(instruction, result()?, access),
            Kind::Store(access) => self.spill(operands, access),
            Kind::Broadcast if self.is_unchanging(instruction) => {
                let width = instruction.memory_width().filter(|&width| width <= 32);
                width.and_then(|_| self.load(instruction, result()?, Access { width, extension: Extension::Repeat }))
            }
            Kind::Constant(value) => {
                Some(Floater::Constant { to: Cell::Register(result()?), width: None, value: value.into() })
            }
            Kind::Immediate => immediate(Cell::Register(result()?), None, instruction.opcode, &operands[1..]),
            Kind::StoreImmediate(opcode, width) => {
                let (address, inputs) = operands.split_at_checked(ADDRESS_OPERANDS)?;
                immediate(self.slot(address, 1)?, Some(width), opcode, inputs)
            }
            Kind::Unsupported(_) => return None,
            _ => self.disguised(instruction, result()?),
        };
        special.or_else(|| {
            let floats = match kind {
                Kind::Rematerialisable => {
                    !opcode.is(Flag::Loads)
                        || self.is_unchanging(instruction)
                        || instruction.opcode == "LOAD_STACK_GUARD"
                }
                Kind::Load(_) | Kind::Broadcast => opcode.is(Flag::Rematerialisable) && self.is_unchanging(instruction),
                _ => false,
            };
            let (to, inputs) = (Cell::Register(result().filter(|_| floats)?), &operands[1..]);
            let has_one_result = !inputs.iter().filter_map(Operand::register).any(|register| register.is_def);
            has_one_result.then_some(Floater::Apply { to, width: None, opcode: instruction.opcode, inputs })
        })
    }

    fn unit(&self, access: Access) -> u32 {
        match (self.table.target, access.width) {
            (Target::AArch64, Some(width)) => width,
            // Only offset 0 is ever used with these, and any other is past the slot's end.
            (Target::AArch64, None) => 1024,
            _ => 1,
        }
    }

    fn load(&self, load: &'a Instruction, result: &'a Register, access: Access) -> Option<Floater<'a>> {
        let (to, address) = (Cell::Register(result), &load.explicit()[1..]);
        let is_foldable = self.table.target == Target::X86 && access.extension != Extension::Unknown;
        let unchanging = || (is_foldable && self.is_unchanging(load)).then_some(Cell::Unchanging(address));
        Some(Floater::Move { to, from: self.slot(address, self.unit(access)).or_else(unchanging)?, access })
    }

    fn spill(&self, operands: &'a [Operand], access: Access) -> Option<Floater<'a>> {
        let (source, address) =
            if self.table.target == Target::X86 { operands.split_last()? } else { operands.split_first()? };
        Some(Floater::Move {
            to: self.slot(address, self.unit(access))?,
            from: Cell::Register(source.register()?),
            access,
        })
    }

    fn disguised(&self, instruction: &'a Instruction, result: &'a Register) -> Option<Floater<'a>> {
        let (to, inputs) = (Cell::Register(result), &instruction.explicit()[1..]);
        let texts: SmallVec<[_; 8]> = inputs.iter().map(Operand::text).collect();
        if let (Target::RiscV, "ADDI", ["$x0", number]) = (self.table.target, instruction.opcode, &texts[..]) {
            return Some(Floater::Constant { to, width: None, value: number.parse().ok()? });
        }
        let (source, access) = lore::disguised_move(self.table.target, instruction.opcode, &texts)?;
        Some(Floater::Move { to, from: Cell::Register(inputs[source].register()?), access })
    }
}

fn immediate<'a>(to: Cell<'a>, width: Option<u32>, opcode: &'a str, inputs: &'a [Operand]) -> Option<Floater<'a>> {
    let number = lore::immediate(opcode, inputs.first()?.plain()?);
    Some(number.map_or(Floater::Apply { to, width, opcode, inputs }, |value| Floater::Constant { to, width, value }))
}

/// A log does not show which arguments on the stack are immutable: we take those whose bytes are only ever loaded.
fn immutable_objects(table: &Table, before: &Listing) -> FxHashSet<u32> {
    let objects = &before.fixed_stack;
    if !before.is_log || objects.is_empty() {
        return objects.iter().filter(|(_, object)| object.is_immutable).map(|(&index, _)| index).collect();
    }
    let only_loads = |instruction: &&Instruction| {
        table.opcode(instruction.opcode).is_some_and(|opcode| opcode.is(Flag::Loads) && !opcode.is(Flag::Stores))
    };
    let operands =
        before.instructions().filter(|instruction| !only_loads(instruction)).flat_map(|other| &other.operands);
    let exposed: FxHashSet<_> = operands.filter_map(|operand| object_index(operand.text(), "%fixed-stack.")).collect();
    let end = |object: &Object| object.offset.saturating_add(object.size.max(1).into());
    let is_exposed = |object: &Object| {
        exposed
            .iter()
            .filter_map(|index| objects.get(index))
            .any(|other| other.offset < end(object) && object.offset < end(other))
    };
    objects.iter().filter(|(_, object)| !is_exposed(object)).map(|(&index, _)| index).collect()
}
