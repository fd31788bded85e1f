//! AMDGPU, around the allocator. Its table is too large to build in, so the user gives one.
//!
//! The equations take a vector register for one value. That is true while every instruction acts on the same lanes.

use super::hooks::{
    self, Description, Evidence, FunctionInfo, Reserved, Sample, StackAddress, TableFile, Target, bytes,
};
use crate::mir::{Instruction, MachineFunction, Operand, Register};
use crate::table::{Access, Classifier, Extension, Kind, Opcode, Role};

pub(super) struct AmdGpu;

pub(super) const DESCRIPTION: Description = Description {
    name: "amdgcn",
    table: &TableFile { name: "", text: None },
    // Which registers are reserved depends on the function, so any may be read without being live.
    classifier: Classifier {
        role: |_| Role::Special,
        kind,
        narrow_classes: &[],
        pointer_classes: &[],
        preferred_part: None,
    },
    pointer_size: 8,
    is_big_endian: false,
    other_byte_order: None,
    older: None,
    stack_alignment: 16,
    save_area: 0,
    stack_pointer: "sgpr32",
    frame_pointer: "sgpr33",
    link_register: None,
    callee_saved: &[],
    sometimes_saved: &[],
    red_zone: 0,
    saves_in_red_zone: false,
    simplifies: false,
    folded_address: None,
    call_frame_opcodes: &[["ADJCALLSTACKUP", "ADJCALLSTACKDOWN"]],
    zero_registers: &[],
    environment: &["$exec", "$mode"],
    status: &[],
    kept_by_calls: &["sgpr32", "exec", "mode"],
    exception_registers: &[],
    extensible_mask: None,
    returned_argument: None,
    restored_by_calls: None,
    banks: &[("sgpr", None), ("vgpr", None), ("agpr", None), ("vcc", None)],
};

/// A spill's opcode has the kind of its register and its bits, as `SI_SPILL_V64_SAVE` does.
fn kind(opcode: &Opcode) -> Option<Kind> {
    let (register, direction) = opcode.name.strip_prefix("SI_SPILL_")?.rsplit_once('_')?;
    let bits: u32 = register.trim_start_matches(['S', 'A', 'V']).parse().ok()?;
    match direction {
        "SAVE" => Some(Kind::Store(bytes(bits / 8))),
        "RESTORE" => Some(Kind::Load(bytes(bits / 8))),
        _ => None,
    }
}

/// Whether it changes which lanes run, or acts on a lane that does not.
fn uses_other_lanes(instruction: &Instruction) -> bool {
    instruction.registers().any(|mask| mask.is_def && mask.name.starts_with("$exec"))
        || ["WWM", "WQM", "LANE", "_TO_VGPR", "_FROM_VGPR", "SET_INACTIVE"]
            .iter()
            .any(|word| instruction.name.replace("READFIRSTLANE", "").contains(word))
}

fn virtual_vectors(listing: &MachineFunction) -> usize {
    let is_vector =
        |register: &&Register| listing.class_name(register).is_some_and(|class| class.starts_with(['v', 'a']));
    listing.instructions().flat_map(Instruction::registers).filter(is_vector).count()
}

impl Target for AmdGpu {
    fn description(&self) -> &'static Description {
        &DESCRIPTION
    }

    fn is_generic(&self) -> bool {
        true
    }

    fn has_triple(&self, triple: &str) -> bool {
        hooks::architecture(triple) == DESCRIPTION.name
    }

    fn evidence(&self, Sample { instruction, .. }: Sample) -> Option<Evidence> {
        let is_own =
            |register: &Register| ["$vgpr", "$sgpr", "$exec"].iter().any(|start| register.name.starts_with(start));
        let is_own = instruction.name == "S_ENDPGM" || instruction.registers().any(is_own);
        is_own.then_some(Evidence::SureSibling("AMDGPU with no table"))
    }

    fn reserved(&self, _root: &str, _function: FunctionInfo) -> Option<Reserved> {
        None
    }

    fn has_lanes(&self) -> bool {
        true
    }

    /// Scalar registers have no lanes, so their round needs none of this.
    fn leaves_lanes_open<'a>(&self, function: FunctionInfo<'a>) -> Option<&'a Instruction<'a>> {
        let FunctionInfo { before, after, .. } = function;
        let places_vectors = virtual_vectors(before) != virtual_vectors(after);
        before.instructions().chain(after.instructions()).find(|user| places_vectors && uses_other_lanes(user))
    }

    fn stack_address(&self, address: &[Operand], _access: Access) -> Option<StackAddress> {
        match address {
            [object] => hooks::frame_index_with_offset(object, None, 1),
            [object, stack, offset] if stack.text() == "$sgpr32" => {
                hooks::frame_index_with_offset(object, Some(offset), 1)
            }
            _ => None,
        }
    }

    /// An opcode that names half of a register writes that half alone.
    fn rest_of_register(&self, _opcode: &str, _size: u32) -> Option<Extension> {
        None
    }
}
