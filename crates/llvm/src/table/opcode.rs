//! Opcodes: what LLVM says of each, and which ones the allocator treats specially.

use super::register::RegClass;
use smallvec::SmallVec;
use std::sync::OnceLock;

/// What one version of LLVM says of an opcode.
#[derive(Debug)]
pub(crate) struct InstrDesc {
    /// One bit for each letter.
    pub(super) flags: u32,
    pub results: usize,
    pub operands: Vec<OperandDesc>,
}

#[derive(Debug)]
pub(crate) struct OperandDesc {
    /// A class, or `-` for none, `*` for a pointer's, `#` for an immediate, or `@` and the number of a generic type.
    pub class: &'static str,
    pub(super) resolved: OnceLock<Option<&'static RegClass>>,
    pub is_register: bool,
    /// It is a result, or `$noreg`, as the flags of ARM's arithmetic are.
    pub is_optional_result: bool,
    pub is_early: bool,
    pub tie: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    Loads = b'l' as isize,
    Stores = b's' as isize,
    HasSideEffects = b'e' as isize,
    Call = b'c' as isize,
    Terminator = b't' as isize,
    Barrier = b'b' as isize,
    Rematerialisable = b'r' as isize,
    Commutable = b'm' as isize,
    Branch = b'j' as isize,
    IndirectBranch = b'i' as isize,
    Return = b'x' as isize,
    Variadic = b'v' as isize,
    Generic = b'g' as isize,
}

impl Flag {
    fn bit(self) -> u32 {
        1 << (self as u8 - b'a')
    }
}

impl InstrDesc {
    pub fn is(&self, flag: Flag) -> bool {
        self.flags & flag.bit() != 0
    }

    fn is_pure(&self) -> bool {
        ![Flag::Stores, Flag::HasSideEffects, Flag::Call, Flag::Terminator].into_iter().any(|flag| self.is(flag))
    }
}

/// An opcode that takes an address in place of a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fold {
    pub opcode: &'static str,
    pub operand: usize,
    /// The address stands for both the result and the input that is tied to it.
    pub is_tied: bool,
    pub is_broadcast: bool,
    /// The offset and length of the bytes that the address points at, where they are not the whole operand.
    pub part: Option<(u32, u32)>,
}

#[derive(Debug, Default)]
pub(crate) struct Opcode {
    pub name: &'static str,
    /// More than one where versions differ.
    pub descs: SmallVec<[&'static InstrDesc; 2]>,
    /// What its address must be a multiple of.
    pub alignment: Option<u32>,
    /// The allocatable registers that it reads and writes with no operand. A listing adds others, to track liveness.
    pub implicit_uses: SmallVec<[u16; 4]>,
    pub implicit_defs: SmallVec<[u16; 4]>,
    pub(super) folds: SmallVec<[&'static str; 1]>,
    pub(super) kind: OnceLock<Kind>,
    /// The flags that some version gives it.
    pub(super) flags: u32,
    pub(super) operand_sizes: OnceLock<Vec<Option<u32>>>,
}

impl Opcode {
    /// Whether any version says so.
    pub fn is(&self, flag: Flag) -> bool {
        self.flags & flag.bit() != 0
    }

    pub fn is_always(&self, flag: Flag) -> bool {
        self.descs.iter().all(|desc| desc.is(flag))
    }

    pub fn is_pure(&self) -> bool {
        self.descs.iter().any(|desc| desc.is_pure())
    }

    pub fn folds(&self) -> impl Iterator<Item = Fold> {
        self.folds.iter().flat_map(|folds| folds.split(' ')).filter_map(|fold| {
            let (how, opcode) = fold.split_once(':')?;
            let operand = how.trim_start_matches('b').parse().unwrap_or(0);
            Some(Fold { opcode, operand, is_tied: how == "t", is_broadcast: how.starts_with('b'), part: None })
        })
    }

    /// For an opcode that its target does not list.
    pub(super) fn common_kind(&self) -> Kind {
        match self.name {
            "COPY" => Kind::Copy,
            "KILL" => Kind::Kill,
            "IMPLICIT_DEF" => Kind::ImplicitDef,
            "PHI" => Kind::Unsupported("the listing is from before PHI elimination"),
            "BUNDLE" => Kind::Bundle,
            // An opcode with a memory form must be paired, or that form would pair with nothing.
            _ if self.is(Flag::Rematerialisable) && self.is_pure() && self.folds.is_empty() => Kind::Rematerialisable,
            _ => Kind::Other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Copy,
    Kill,
    ImplicitDef,
    /// It only sums up the instructions in its braces, which run one after the other.
    Bundle,
    /// A load, store or move that changes no bit.
    Load(Access),
    Store(Access),
    Move(Access),
    Broadcast,
    /// Every byte of the result is that of this number, sign-extended.
    Constant(i8),
    /// The result is its last operand.
    Immediate,
    /// The memory form of the named opcode, and how many bytes it stores.
    StoreImmediate(&'static str, u32),
    /// The allocator may repeat it elsewhere.
    Rematerialisable,
    /// The reason why it is outside the model.
    Unsupported(&'static str),
    Other,
}

/// How much a load, store or move carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    /// `None` for all of the register.
    pub width: Option<u32>,
    pub extension: Extension,
}

impl Access {
    pub const WHOLE: Self = Self { width: None, extension: Extension::Unknown };

    pub const fn of(width: u32, extension: Extension) -> Self {
        Self { width: Some(width), extension }
    }
}

/// How a narrow load or move fills the rest of its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extension {
    Zero,
    Sign,
    /// A broadcast.
    Repeat,
    Unknown,
}
