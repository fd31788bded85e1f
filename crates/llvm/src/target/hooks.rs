//! What a target's file says: a description, and hooks that are named after LLVM's own.

use super::shapes::{Address, AddressMode, Canonical, Condition, Field, Idiom, Piece, Sum};
use crate::mir::{Attributes, FrameCode, FrameObject, Instruction, MachineFunction, Operand, Property, Register};
use crate::table::{Access, Classifier, Extension, Fold, Table};
use compact_str::CompactString;
use smallvec::SmallVec;

pub(crate) struct Description {
    /// As `--target` spells it.
    pub name: &'static str,
    pub table: &'static TableFile,
    pub classifier: Classifier,
    pub pointer_size: u32,
    pub is_big_endian: bool,
    /// The target with the other byte order, where a log may as well be for that one.
    pub other_byte_order: Option<&'static str>,
    pub stack_alignment: u32,
    /// The same target in older versions of LLVM, where the same text means something else.
    pub older: Option<&'static str>,
    /// The bytes at the stack pointer that a callee may write, besides those that its call's frame counts. Objects
    /// are listed from above them.
    pub save_area: u32,
    pub stack_pointer: &'static str,
    pub frame_pointer: &'static str,
    /// `None` where a call pushes the return address.
    pub link_register: Option<&'static str>,
    /// What the C convention asks a function to keep.
    pub callee_saved: &'static [&'static str],
    /// Those of them that another convention gives up while it keeps the rest.
    pub sometimes_saved: &'static [&'static str],
    /// How many bytes below the stack pointer a function that calls nothing may use.
    pub red_zone: u32,
    /// Whether any prologue may use them.
    pub saves_in_red_zone: bool,
    /// Whether it has `simplifyInstruction`.
    pub simplifies: bool,
    /// How many operands a folded address has, and which of them is its displacement.
    pub folded_address: Option<(usize, usize)>,
    /// The opcodes that open and close a call's frame.
    pub call_frame_opcodes: &'static [[&'static str; 2]],
    /// They read as zero, and discard what is written to them.
    pub zero_registers: &'static [&'static str],
    /// Modes that the allocator takes to be the same wherever it repeats an instruction.
    pub environment: &'static [&'static str],
    /// Exception flags that many instructions may set, and that the allocator does not keep.
    pub status: &'static [&'static str],
    /// Reserved registers that every call keeps, though its mask may not list them.
    pub kept_by_calls: &'static [&'static str],
    /// Where the unwinder puts the exception and its selector.
    pub exception_registers: &'static [&'static str],
    /// A mask, and the registers that a user's flags can add to it.
    pub extensible_mask: Option<(&'static str, &'static [&'static str])>,
    /// A register that a call keeps only if it is passed in it, as a constructor's `this` is.
    pub returned_argument: Option<&'static str>,
    /// A register that is again what it was at the entry after each call that is passed it, whatever the mask says.
    pub restored_by_calls: Option<&'static str>,
    /// GlobalISel's register banks, each with the most bits that it holds where that is fixed.
    pub banks: &'static [(&'static str, Option<u32>)],
}

impl Description {
    /// Those that its table must have.
    pub fn needed_registers(&self) -> impl Iterator<Item = &'static str> {
        let lists = self.callee_saved.iter().chain(self.exception_registers).chain(&self.link_register).copied();
        lists.chain([self.stack_pointer, self.frame_pointer])
    }

    pub fn opens_call_frame(&self, instruction: &Instruction) -> bool {
        self.call_frame_opcodes.iter().any(|&[opens, _]| instruction.name == opens)
    }

    pub fn closes_call_frame(&self, instruction: &Instruction) -> bool {
        self.call_frame_opcodes.iter().any(|&[_, closes]| instruction.name == closes)
    }
}

/// A file in `tables`. Targets that differ only in their byte order or their mode share one.
pub(crate) struct TableFile {
    pub name: &'static str,
    /// `None` in the page, which fetches it.
    pub text: Option<&'static str>,
}

macro_rules! table_file {
    ($name:literal) => {{
        #[cfg(feature = "tables")]
        let text = Some(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tables/", $name, ".txt")));
        #[cfg(not(feature = "tables"))]
        let text = None;
        $crate::target::hooks::TableFile { name: $name, text }
    }};
}
pub(super) use table_file;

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
    /// It is this target's, or that of its sibling of another width.
    Family,
    /// The same, unless anything else in its log shows a target.
    Hint,
    Target,
    /// It is the sibling's, unless other code shows otherwise. This is its name, or words for one that is not covered.
    Sibling(&'static str),
    /// It is the sibling's, whatever else the function has.
    SureSibling(&'static str),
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

/// A spill or a reload of a matrix, whose rows are as far apart as a register says.
pub(crate) struct TileSpill<'a> {
    pub tile: &'a Register<'a>,
    pub slot: StackAddress,
    pub is_reload: bool,
    /// With the value that it must have.
    pub stride: (&'a Register<'a>, i128),
}

/// One way in which the allocator may have rewritten an instruction.
#[derive(Clone, Debug)]
pub(crate) struct Form<'a> {
    pub operands: SmallVec<[Spelt<'a>; 8]>,
    pub fold: Option<Fold>,
}

/// How an instruction after allocation has a spill slot in place of a register, where no table of folds says so.
/// Operands are counted among the explicit ones.
#[derive(Clone, Debug)]
pub(crate) struct SlotFold {
    /// Each register operand before allocation that is still one, and its place after.
    pub kept: SmallVec<[(usize, usize); 4]>,
    /// Those that the slot stands for.
    pub folded: SmallVec<[usize; 2]>,
    pub slot: StackAddress,
    /// How many of their low bytes it holds.
    pub width: u32,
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
    pub stack_alignment: u32,
}

impl FunctionInfo<'_> {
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
        self.max_alignment() > self.stack_alignment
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

    /// A log does not name its target. Of the targets that share a file, only one is asked.
    fn evidence(&self, sample: Sample) -> Option<Evidence>;

    /// The same, from a line that describes a frame object.
    fn frame_evidence(&self, _line: &str) -> Option<Evidence> {
        None
    }

    /// Words for a mode or a system of this target that is not covered, if the instruction is only used there.
    fn uncovered_mode(&self, _instruction: &Instruction) -> Option<&'static str> {
        None
    }

    /// Whether all that is known of the target is a table that the user gave.
    fn is_generic(&self) -> bool {
        false
    }

    /// Whether a copy of a vector register moves only the lanes that are running.
    fn has_lanes(&self) -> bool {
        false
    }

    /// An instruction for which the equations, which know no lanes, say nothing of this round of allocation.
    fn leaves_lanes_open<'a>(&self, _function: FunctionInfo<'a>) -> Option<&'a Instruction<'a>> {
        None
    }

    /// `getReservedRegs`, for the widest register of this name.
    fn reserved(&self, root: &str, function: FunctionInfo) -> Option<Reserved>;

    /// `getFrameRegister`, in a function that has a frame pointer.
    fn frame_pointer(&self, _listing: &MachineFunction) -> &'static str {
        self.description().frame_pointer
    }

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

    /// `isStackSlotCopy`: where it copies to, where from, and how many bytes.
    fn is_stack_slot_copy(&self, _instruction: &Instruction) -> Option<(StackAddress, StackAddress, u32)> {
        None
    }

    /// Whether the program sets it ahead of every call, also of one that does not read it.
    fn is_set_for_calls(&self, _register: &Register) -> bool {
        false
    }

    fn tile_spill<'a>(&self, _instruction: &'a Instruction<'a>) -> Option<TileSpill<'a>> {
        None
    }

    /// The stack object in which the shapes of tiles are stored as they are allocated.
    fn tile_configuration<'a>(&self, _before: &'a MachineFunction) -> Option<&'a str> {
        None
    }

    /// `isInvariantStore`: whether a pass may hoist it out of a loop.
    fn is_invariant_store(&self, _instruction: &Instruction) -> bool {
        false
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

    /// `foldMemoryOperandImpl`, for a target with no table of folds: each way in which `after` can be `before`.
    fn slot_folds(&self, _before: &Instruction, _after: &Instruction) -> SmallVec<[SlotFold; 2]> {
        SmallVec::new()
    }

    /// A name for the way in which a load or a store lays its register out in memory, if that is not as one number
    /// in the target's byte order. What one layout stores, only the same is known to load.
    fn memory_layout(&self, _opcode: &str) -> Option<&'static str> {
        None
    }

    /// `isPredicated`: whether it runs only under a condition, and otherwise leaves its results as they were.
    fn is_predicated(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// Whether the allocator leaves it where it is, though its opcode is one that may be rematerialised.
    fn is_never_repeated(&self, instruction: &Instruction) -> bool {
        self.is_predicated(instruction)
    }

    /// A listing that means the same as `before`, where the allocator has rewritten several instructions at once.
    fn restated<'a>(
        &self,
        _table: &'static Table,
        _before: &MachineFunction<'a>,
        _after: &MachineFunction<'a>,
    ) -> Option<MachineFunction<'a>> {
        None
    }

    /// Plainer instructions that together do what this one does, as a pop and a return do for ARM's `pop {pc}`.
    fn expansion<'a>(&self, _table: &'static Table, _instruction: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
        None
    }

    /// `expandPostRAPseudo`: the instructions that a pseudo-instruction becomes, where that is more than one.
    fn post_ra_expansion<'a>(&self, _table: &'static Table, _pseudo: &Instruction<'a>) -> Option<Vec<Instruction<'a>>> {
        None
    }

    /// Whether an instruction has the form of a prologue's or an epilogue's, on a target that does not mark those.
    fn frame_code(&self, _instruction: &Instruction) -> Option<FrameCode> {
        None
    }

    /// Whether the register that position-independent code finds its globals with has no definition yet.
    fn awaits_global_base(&self, _listing: &MachineFunction) -> bool {
        false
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

    /// `analyzeBranch` and `reverseBranchCondition`.
    fn condition(&self, _branch: &Instruction) -> Option<Condition> {
        None
    }

    /// `getMemOperandsWithOffsetWidth`: the addresses among an instruction's operands.
    fn addresses(&self, _instruction: &Instruction) -> SmallVec<[Address; 1]> {
        SmallVec::new()
    }

    /// `isFrameOffsetLegal`: what fits in the displacement of its address, or else in the third operand of its sum.
    fn offset_field(&self, _instruction: &Instruction) -> Option<Field> {
        None
    }

    /// `canFoldIntoAddrMode`: its result as part of an address, where that has an index.
    fn as_address_mode<'a>(&self, _instruction: &'a Instruction<'a>) -> Option<AddressMode<'a>> {
        None
    }

    /// Of a load or a store with an index: the opcode that has an offset in its place, and the address. That is all
    /// of its operands but the first.
    fn indexed_access<'a>(&self, _instruction: &'a Instruction<'a>) -> Option<(CompactString, AddressMode<'a>)> {
        None
    }

    /// `isAddImmediate` and `convertToThreeAddress`: its result as a sum.
    fn sum(&self, _instruction: &Instruction) -> Option<Sum> {
        None
    }

    /// The number that it ORs into its first input, as the second half of making a large offset does.
    fn low_bits(&self, _instruction: &Instruction) -> Option<i64> {
        None
    }

    /// The power of two that it rounds its first input down to, as a prologue does to realign the stack.
    fn alignment_of_mask(&self, _instruction: &Instruction) -> Option<i64> {
        None
    }

    /// `copyPhysReg` and `expandPostRAPseudo`: what a copy or a constant becomes.
    fn idiom<'a>(&self, _instruction: &'a Instruction<'a>) -> Option<Idiom<'a>> {
        None
    }

    /// The parts of its inputs that it puts together as its result.
    fn pieces<'a>(&self, _instruction: &'a Instruction<'a>) -> SmallVec<[Piece<'a>; 2]> {
        SmallVec::new()
    }

    /// `simplifyInstruction`: what an instruction is if some inputs, by their index, are known to be zero.
    fn simplified<'a>(&self, _instruction: &'a Instruction<'a>, _is_zero: &dyn Fn(usize) -> bool) -> Option<Idiom<'a>> {
        None
    }

    /// One name for opcodes that do the same, such as a pseudo-instruction and what it expands to.
    fn plain_opcode<'a>(&self, opcode: &'a str) -> &'a str {
        opcode
    }

    /// Whether an operand says nothing that the plain opcode needs.
    fn is_redundant(&self, _instruction: &Instruction, _operand: usize) -> bool {
        false
    }

    /// `findCommutedOpIndices`: the one spelling for all the ways to write a commutable instruction.
    fn canonical(&self, _table: &'static Table, _instruction: &Instruction) -> Option<Canonical> {
        None
    }

    /// Whether it only computes its results, though LLVM says that its opcode has side effects.
    fn is_pure(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// Whether it acts on registers that its operands do not show.
    fn has_hidden_effects(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// Whether it ends a sequence that sets part of a register, and carries the other parts along though they may be dead.
    fn carries_dead_parts(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// Whether it saves callee-saved conditions, by packing them into another register.
    fn packs_conditions(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// Whether it names a whole register as an input, and may need only a part.
    fn may_ignore_lanes(&self, _instruction: &Instruction) -> bool {
        false
    }

    /// Whether it signs or checks the return address, or describes the frame, and so changes no value.
    fn is_frame_marker(&self, opcode: &str) -> bool {
        opcode.starts_with("SEH_")
    }

    /// Where the stack pointer must be at a return or a tail call, from where it was at the entry. `exit` is that
    /// instruction before frame layout, and `opcode` what it has become.
    fn stack_at_exit(&self, _exit: &Instruction, _opcode: &str, _before: &MachineFunction) -> i64 {
        0
    }

    /// `loadRegFromStackSlot` and `storeRegToStackSlot`, as MIR, for `size` bytes of a register.
    fn reload_and_spill(&self, _register: &str, _size: u32, _slot: &str) -> Option<[String; 2]> {
        None
    }
}

/// A load, store or move of this many bytes, which says nothing of the rest of its register.
pub(super) const fn bytes(width: u32) -> Access {
    Access::of(width, Extension::Unknown)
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
