//! What a target's file says: a description, and hooks that are named after LLVM's own.

use crate::mir::{Attributes, FrameObject, Instruction, MachineFunction, Operand, Property, Register};
use crate::table::{Access, Classifier, Extension, Fold, Table};
use smallvec::SmallVec;

pub(crate) struct Description {
    /// As `--target` spells it. It names the table too.
    pub name: &'static str,
    /// `None` in the page, which fetches it.
    pub table: Option<&'static str>,
    pub classifier: Classifier,
    pub pointer_size: u32,
    pub frame_pointer: &'static str,
    /// How many operands a folded address has, and which of them is its displacement.
    pub folded_address: Option<(usize, usize)>,
    /// The opcodes that open and close a call's frame.
    pub call_frame_opcodes: [&'static str; 2],
    /// They read as zero, and discard what is written to them.
    pub zero_registers: &'static [&'static str],
    /// Modes that the allocator takes to be the same wherever it repeats an instruction.
    pub environment: &'static [&'static str],
    /// Exception flags that many instructions may set, and that the allocator does not keep.
    pub status: &'static [&'static str],
    /// Reserved registers that every call keeps, though its mask may not list them.
    pub kept_by_calls: &'static [&'static str],
    /// Where the unwinder puts the exception and its selector.
    pub exception_registers: [&'static str; 2],
    /// A mask, and the registers that a user's flags can add to it.
    pub extensible_mask: Option<(&'static str, &'static [&'static str])>,
    /// A register that a call keeps only if it is passed in it, as a constructor's `this` is.
    pub returned_argument: Option<&'static str>,
    /// GlobalISel's register banks, each with the most bits that it holds where that is fixed.
    pub banks: &'static [(&'static str, Option<u32>)],
}

/// The text of a target's table, where it is built in.
macro_rules! built_in_table {
    ($name:literal) => {{
        #[cfg(feature = "tables")]
        let text = Some(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tables/", $name, ".txt")));
        #[cfg(not(feature = "tables"))]
        let text = None;
        text
    }};
}
pub(super) use built_in_table;

/// An instruction that was parsed with no table.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub instruction: &'a Instruction<'a>,
    /// Of its first result.
    pub class: &'a str,
    pub names_spill_slot: bool,
}

/// What one instruction shows of the target that it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Evidence {
    /// It is this target's, or that of its 32-bit sibling.
    Family,
    Target,
    /// It is the sibling's, whose name this is.
    Sibling(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StackAddress {
    pub index: u32,
    pub offset: u32,
}

/// An operand of one way to write an instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Spelt<'a> {
    Same(&'a Operand<'a>),
    /// An immediate byte, of which the opcode looks at the bits of `mask`.
    Byte {
        value: u8,
        mask: u8,
    },
}

/// One way in which the allocator may have rewritten an instruction.
#[derive(Clone, Debug)]
pub(crate) struct Form<'a> {
    pub operands: SmallVec<[Spelt<'a>; 8]>,
    pub fold: Option<Fold>,
}

/// Why the allocator may not use a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reserved {
    /// A clause that follows the register's name.
    pub reason: &'static str,
    /// What the dump does not show, where that leaves a doubt.
    pub unless: Option<&'static str>,
}

impl Reserved {
    pub const fn because(reason: &'static str) -> Self {
        Self { reason, unless: None }
    }
}

/// All that a pair of dumps shows of a function.
#[derive(Clone, Copy)]
pub(crate) struct FunctionInfo<'a> {
    pub before: &'a MachineFunction<'a>,
    pub after: &'a MachineFunction<'a>,
    pub attributes: &'a Attributes<'a>,
}

impl FunctionInfo<'_> {
    /// The stack's own alignment, on every target here.
    pub const STACK_ALIGNMENT: u32 = 16;

    fn objects(&self) -> impl Iterator<Item = &FrameObject> {
        self.after.stack.values()
    }

    pub fn has_variable_sized_objects(&self) -> bool {
        self.objects().any(|object| object.is_variable_sized)
    }

    pub fn max_alignment(&self) -> u32 {
        self.objects().filter_map(|object| object.alignment).max().unwrap_or(1)
    }

    pub fn needs_realignment(&self) -> bool {
        self.max_alignment() > Self::STACK_ALIGNMENT
    }

    /// The reasons, other than realignment, for which every target keeps a frame pointer.
    pub fn needs_frame_pointer(&self) -> bool {
        let is_asked_for = match self.attributes.value("frame-pointer") {
            Some("all") => true,
            Some("non-leaf") => self.before.has(Property::HasCalls),
            _ => false,
        };
        is_asked_for || self.has_variable_sized_objects() || self.before.has(Property::IsFrameAddressTaken)
    }

    /// Whether `-ffixed-REGISTER` was given.
    pub fn is_fixed_by_user(&self, register: &str) -> bool {
        self.attributes.features().any(|feature| feature.strip_prefix("reserve-") == Some(register))
    }

    pub fn triple_has(&self, systems: &[&str]) -> bool {
        self.attributes.triple().is_some_and(|triple| systems.iter().any(|system| triple.contains(system)))
    }
}

pub(super) const STACK_POINTER: Reserved = Reserved::because("is the stack pointer");
pub(super) const FRAME_POINTER: Reserved = Reserved::because("is this function's frame pointer");
pub(super) const BASE_POINTER: Reserved = Reserved::because("is this function's base pointer");
pub(super) const FIXED_BY_USER: Reserved = Reserved::because("is reserved by the function's attributes");
pub(super) const FIXED_BY_PLATFORM: Reserved = Reserved::because("is reserved by the platform");

pub(crate) trait Target: Sync {
    fn description(&self) -> &'static Description;

    fn has_triple(&self, triple: &str) -> bool;

    /// A log does not name its target.
    fn evidence(&self, sample: Sample) -> Option<Evidence>;

    /// The same, from a line that describes a frame object.
    fn frame_evidence(&self, _line: &str) -> Option<Evidence> {
        None
    }

    /// `getReservedRegs`, for the widest register of this name.
    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved>;

    /// `getCustomEHPadPreservedMask`: the most that is kept on the way to a landing pad.
    fn landing_pad_mask(&self, _function: FunctionInfo) -> Option<&'static str> {
        None
    }

    /// `getPointerRegClass`, where an opcode's pointer operands are narrower than any general register. `class` is
    /// that of the value before allocation. The register must be in one of the classes that are returned.
    fn pointer_classes(&self, _instruction: &Instruction, _class: &str) -> &'static [&'static str] {
        &[]
    }

    /// The stack object that these operands address.
    fn stack_address(&self, address: &[Operand], access: Access) -> Option<StackAddress>;

    /// `load` has the kind of a load.
    fn is_load_from_stack_slot(&self, load: &Instruction, access: Access) -> Option<StackAddress> {
        self.stack_address(load.explicit().get(1..)?, access)
    }

    /// `store` has the kind of a store.
    fn is_store_to_stack_slot<'a>(
        &self,
        store: &'a Instruction<'a>,
        access: Access,
    ) -> Option<(&'a Register<'a>, StackAddress)> {
        let (source, address) = store.explicit().split_first()?;
        Some((source.register()?, self.stack_address(address, access)?))
    }

    /// An ordinary instruction that its operands make a move, which the allocator may fold into a load or a store.
    fn is_copy<'a>(&self, _instruction: &'a Instruction<'a>) -> Option<(&'a Register<'a>, Access)> {
        None
    }

    /// The number that an instruction puts in its result. `operands` are those after the result.
    fn constant(&self, _opcode: &str, _operands: &[Operand]) -> Option<i128> {
        None
    }

    /// What a write of `size` bytes does to the rest of its register: `None` if it keeps them.
    fn rest_of_register(&self, opcode: &str, size: u32) -> Option<Extension>;

    /// `foldMemoryOperand` and `commuteInstruction`: the ways in which `before` can become the opcode `after`, the
    /// plainest first.
    fn rewritten_forms<'a>(
        &self,
        _table: &'static Table,
        _before: &'a Instruction<'a>,
        _after: &str,
    ) -> SmallVec<[Form<'a>; 2]> {
        SmallVec::new()
    }

    /// Whether a memory form reads only one element of the vector that its register form takes.
    fn reads_one_element(&self, _opcode: &str) -> bool {
        false
    }

    /// `getSPAdjust`: how many bytes an instruction pushes.
    fn stack_adjustment(&self, _instruction: &Instruction) -> i64 {
        0
    }

    /// Whether it switches to the other of two vector lengths.
    fn changes_vector_length(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// Whether a register's size is a multiple of the vector length.
    fn is_scalable(&self, _register: &Register) -> bool {
        false
    }

    /// Why an instruction may be there after allocation only, if that is known to be outside the model.
    fn unsupported_addition(&self, _instruction: &Instruction) -> Option<&'static str> {
        None
    }

    /// `loadRegFromStackSlot` and `storeRegToStackSlot`, as MIR, for `size` bytes of a register.
    fn reload_and_spill(&self, register: &str, size: u32, slot: &str) -> Option<[String; 2]>;
}

/// A register's name as letters and a number: `x18` is `("x", Some(18))`.
pub(super) fn split_number(name: &str) -> (&str, Option<u32>) {
    let (stem, number) = name.split_at(name.find(|digit: char| digit.is_ascii_digit()).unwrap_or(name.len()));
    (stem, number.split('_').next().and_then(|digits| digits.parse().ok()))
}

pub(super) fn architecture(triple: &str) -> &str {
    triple.split('-').next().unwrap_or("")
}

/// A frame index, and perhaps a displacement that counts in units of `unit` bytes.
pub(super) fn frame_index_with_offset(
    object: &Operand,
    displacement: Option<&Operand>,
    unit: u32,
) -> Option<StackAddress> {
    let index = crate::mir::object_index(object.plain()?, "%stack.")?;
    let count = match displacement {
        Some(displacement) => displacement.plain()?.parse::<u16>().ok()?,
        None => 0,
    };
    Some(StackAddress { index, offset: u32::from(count) * unit })
}
