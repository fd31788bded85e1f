//! The registers and slots that are not the allocator's to use.

use super::constraints::Diagnostic;

use super::sequence::{Instruction, Location, Operand, Place, Policy, Sequence};
use super::target::{Role, Target, second_home};
use regscope_core::rule;
use rustc_hash::FxHashSet;

/// The return address and the caller's frame pointer, which every frame starts with.
const COMMON_SLOTS: i32 = 2;
/// Then the frame's marker and the instance.
const WASM_SLOTS: i32 = 4;
/// Or the context, the function and the count of arguments.
pub(super) const JAVASCRIPT_SLOTS: i32 = 5;

pub(super) struct Reserved<'a> {
    target: Target,
    has_compressed_pointers: bool,
    /// The registers that the allocator's input asks for by name.
    demanded: FxHashSet<&'a str>,
    first_spill_slot: i32,
}

impl<'a> Reserved<'a> {
    pub fn new(before: &Sequence<'a>, after: &Sequence, target: Target, has_compressed_pointers: bool) -> Self {
        let demanded = before.instructions.iter().flat_map(Instruction::operands).filter_map(|operand| match operand {
            Operand::Unallocated(_, Policy::FixedRegister(name)) if !matches!(name, "rsp" | "rbp" | "sp" | "fp") => {
                Some(name)
            }
            _ => None,
        });
        Self { target, has_compressed_pointers, demanded: demanded.collect(), first_spill_slot: fixed_slots(after) }
    }

    /// `location` is written by `instruction`, or in one of its gaps. `instruction` is not yet allocated.
    pub fn check(&self, location: Location, instruction: &Instruction) -> Option<Diagnostic> {
        let name = location.name;
        let message = match (location.place, self.target.role(location.place)) {
            (Place::Slot(index), _) => {
                let lowest = index - (location.size() / 8) as i32 + 1;
                let asks =
                    |operand| matches!(operand, Operand::Unallocated(_, Policy::FixedSlot(slot)) if slot == index);
                if lowest >= self.first_spill_slot || instruction.operands().any(asks) {
                    return None;
                }
                let owner = if index < 0 { "the caller's frame" } else { "the fixed part of the frame" };
                format!("{name} lies in {owner}, and is no spill slot")
            }
            _ if self.demanded.contains(name) => return None,
            (_, Some(Role::Reserved)) => format!("{name} is not one of V8's allocatable registers"),
            (_, Some(Role::CageBase)) if self.has_compressed_pointers => {
                format!("{name} holds the base of compressed pointers, and cannot be allocated")
            }
            _ => return None,
        };
        Some((rule::RESERVED, message))
    }
}

/// No dump names the kind of frame, but what arrives in the entry block shows it.
fn fixed_slots(after: &Sequence) -> i32 {
    let entry = &after.instructions[after.blocks[0].code.clone()];
    let parameters = entry.iter().filter(|instruction| instruction.opcode == "ArchNop");
    let parameters = parameters.flat_map(|instruction| &instruction.outputs).filter_map(|output| output.location());
    let has_context = parameters
        .clone()
        .any(|parameter| matches!(parameter.name, "rsi" | "x27" | "cp") && parameter.representation == "t");
    let has_arguments = parameters.clone().any(|parameter| matches!(parameter.place, Place::Slot(..0)));
    let has = |test: fn(&Instruction) -> bool| after.instructions.iter().any(test);
    if entry.iter().any(|instruction| second_home(instruction, true).is_some()) {
        WASM_SLOTS
    } else if has(|instruction| instruction.safepoint.is_some())
        || (has_context && has_arguments)
        || has(|instruction| instruction.opcode == "ArchDeoptimize" || instruction.flags.contains("deoptimize"))
    {
        JAVASCRIPT_SLOTS
    } else {
        COMMON_SLOTS
    }
}
