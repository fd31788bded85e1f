//! What no dump says of x64 and arm64. Describes V8 11.3 to 14.6.

use super::sequence::{Instruction, Location, Operand, Place, Policy, Sequence};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    X64,
    Arm64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Allocatable,
    /// Allocatable, unless pointers are compressed.
    CageBase,
    /// The root register, or a scratch register of the code generator.
    Reserved,
}

/// These write `rax` and `rdx` before they read the divisor.
const DIVISIONS: [&str; 4] = ["X64Idiv", "X64Idiv32", "X64Udiv", "X64Udiv32"];
/// These are loops, which write their temps and their result while they still need their inputs.
const ATOMIC_LOOPS: [&str; 5] = ["AtomicAdd", "AtomicSub", "AtomicAnd", "AtomicOr", "AtomicXor"];

impl Target {
    pub fn of(sequence: &Sequence) -> Self {
        let is_arm = |instruction: &Instruction| {
            instruction.opcode.starts_with("Arm64")
                || instruction
                    .locations()
                    .any(|location| matches!(location.place, Place::General(name) if name.starts_with('x')))
        };
        if sequence.instructions.iter().any(is_arm) { Self::Arm64 } else { Self::X64 }
    }

    pub fn name(self) -> &'static str {
        if self == Self::X64 { "x64" } else { "arm64" }
    }

    /// `None` for a slot, and for a register that the target does not have.
    pub fn role(self, place: Place) -> Option<Role> {
        Some(match (self, place) {
            (Self::X64, Place::General(name)) => match name {
                "rax" | "rbx" | "rcx" | "rdx" | "rsi" | "rdi" | "r8" | "r9" | "r11" | "r12" | "r15" => {
                    Role::Allocatable
                }
                "r14" => Role::CageBase,
                "rsp" | "rbp" | "r10" | "r13" => Role::Reserved,
                _ => return None,
            },
            (Self::Arm64, Place::General("cp")) => Role::Allocatable,
            (Self::Arm64, Place::General("sp" | "fp" | "lr" | "ip0" | "ip1" | "xzr")) => Role::Reserved,
            (Self::Arm64, Place::General(name)) => match name.strip_prefix('x')?.parse().ok()? {
                0..=15 | 19..=25 | 27 => Role::Allocatable,
                28 => Role::CageBase,
                16..=18 | 26 | 29..=31 => Role::Reserved,
                _ => return None,
            },
            (Self::X64, Place::Float(0..=14)) | (Self::Arm64, Place::Float(0..=14 | 16..=28)) => Role::Allocatable,
            (_, Place::Float(15)) | (Self::Arm64, Place::Float(29..=31)) => Role::Reserved,
            _ => return None,
        })
    }
}

/// How many bytes a move is sure to copy. The representations of its two sides decide, and not the value's.
pub(super) fn move_width(to: Location, from: Location) -> u32 {
    let is_32_bits = |location: Location| matches!(location.representation, "w32" | "c" | "cp");
    match from.representation {
        "s256" => to.size().max(16),
        _ if is_32_bits(to) && is_32_bits(from) => 4,
        _ => from.size(),
    }
}

/// The registers that an opcode overwrites, which the text trace does not list as temps.
pub(super) fn implicit_temps(opcode: &str) -> &'static [&'static str] {
    let multiplies = opcode.starts_with("X64ImulHigh") || opcode.starts_with("X64UmulHigh");
    if multiplies || DIVISIONS.contains(&opcode) { &["rax", "rdx"] } else { &[] }
}

/// The inputs that are still needed once the temps and the outputs are written. `instruction` is not yet allocated.
pub(super) fn late_inputs(instruction: &Instruction) -> Vec<usize> {
    let (opcode, inputs) = (instruction.opcode, &instruction.inputs);
    let is_tied = |index: usize| {
        let reuses =
            |output: &Operand| matches!(output, Operand::Unallocated(_, Policy::SameAsInput(input)) if *input == index);
        matches!(inputs[index], Operand::Unallocated(_, Policy::FixedRegister(_)))
            || instruction.outputs.iter().any(reuses)
    };
    let first = if DIVISIONS.contains(&opcode)
        || opcode.ends_with("WithWriteBarrier")
        || ATOMIC_LOOPS.iter().any(|name| opcode.contains(name))
    {
        0
    } else if instruction.flags.contains("deoptimize") {
        // The frame state comes last, starts with its number, and asks for no register.
        let needs_register =
            |input: &Operand| matches!(input, Operand::Unallocated(_, Policy::Register | Policy::FixedRegister(_)));
        let first_free = inputs.iter().rposition(needs_register).map_or(0, |last| last + 1);
        (first_free..inputs.len()).find(|&index| matches!(inputs[index], Operand::Immediate(_))).unwrap_or(inputs.len())
    } else {
        inputs.len()
    };
    (first..inputs.len()).filter(|&index| !is_tied(index)).collect()
}

/// WebAssembly's instance arrives in a register, and is in the frame as well. No dump says so.
pub(super) fn second_home<'a>(instruction: &Instruction<'a>, is_in_entry: bool) -> Option<Location<'a>> {
    let output = instruction.outputs.first()?.location().filter(|_| is_in_entry && instruction.opcode == "ArchNop")?;
    (matches!(output.name, "rsi" | "x7") && output.representation == "tp").then_some(Location {
        name: "stack:3",
        place: Place::Slot(3),
        ..output
    })
}
