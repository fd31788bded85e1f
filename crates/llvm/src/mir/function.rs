//! One function at one stage.

use super::instruction::Instruction;
use super::operand::Register;
use super::virtuals::{VirtRegInfo, Virtuals};
use itertools::Itertools;
use regscope_core::ir::Line;
use rustc_hash::FxHashMap;
use strum::EnumString;

#[derive(Clone, Debug, Default)]
pub(crate) struct MachineFunction<'a> {
    pub line: Line,
    /// A log shows ties and whole masks; a MIR file shows more of the frame.
    pub is_log: bool,
    /// Whether some live-in says which of its lanes are live.
    pub has_lane_masks: bool,
    pub properties: Properties,
    pub blocks: Vec<Block<'a>>,
    pub virtuals: Virtuals<'a>,
    pub stack: FxHashMap<u32, FrameObject>,
    pub fixed_stack: FxHashMap<u32, FrameObject>,
    pub constants: Vec<Constant>,
    /// The blocks of each.
    pub jump_tables: Vec<String>,
    /// The lines of `print<live-intervals>`.
    pub intervals: Option<Vec<(Line, &'a str)>>,
    /// Braces that open or close no bundle, each with its block.
    pub stray_braces: Vec<(usize, Line)>,
    /// Lines that may be code, and are not instructions.
    pub garbled: Vec<Line>,
}

impl<'a> MachineFunction<'a> {
    pub fn has(&self, property: Property) -> bool {
        self.properties.has(property)
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction<'a>> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// Each instruction with its block and its index there.
    pub fn indexed(&self) -> impl Iterator<Item = ((usize, usize), &Instruction<'a>)> {
        self.blocks.iter().enumerate().flat_map(|(block_index, block)| {
            block.instructions.iter().enumerate().map(move |(index, instruction)| ((block_index, index), instruction))
        })
    }

    /// The opcodes of each bundle.
    pub fn bundled_opcodes(&self) -> impl Iterator<Item = Vec<&'a str>> {
        let bundles = self.blocks.iter().flat_map(Block::bundles).filter(|(_, bundle)| bundle.len() > 1);
        bundles.map(|(_, bundle)| bundle.iter().map(|member| member.name).collect())
    }

    pub fn info(&self, register: &Register) -> Option<&VirtRegInfo<'a>> {
        register.as_virtual().map(|id| &self.virtuals[id])
    }

    /// A virtual register's class or bank, or `_` for neither.
    pub fn class_name(&self, register: &Register) -> Option<&str> {
        self.info(register).map(|info| info.class_name.as_str()).filter(|name| !name.is_empty())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Block<'a> {
    pub line: Line,
    /// `bb.3`
    pub name: &'a str,
    pub slot: Option<u32>,
    pub is_landing_pad: bool,
    pub is_funclet: bool,
    /// Whether `asm goto` may jump to it.
    pub is_asm_target: bool,
    /// The block of IR that it stands for, where the program takes that block's address.
    pub taken_address: Option<&'a str>,
    /// `None` where a MIR file leaves them to be inferred.
    pub successors: Option<Vec<&'a str>>,
    pub live_ins: Vec<Register<'a>>,
    pub instructions: Vec<Instruction<'a>>,
}

impl<'a> Block<'a> {
    /// The label at which the unwinder enters a landing pad. With the exceptions of Windows a pad has none, and its
    /// labels stand in pairs around its calls.
    pub fn own_label(&self) -> Option<usize> {
        let mut labels = self.instructions.iter().positions(|label| self.is_landing_pad && label.name == "EH_LABEL");
        let first = labels.next()?;
        (labels.count() % 2 == 0).then_some(first)
    }

    /// The instructions of each bundle, with the index of the first. Most bundles are of one.
    pub fn bundles(&self) -> impl Iterator<Item = (usize, &[Instruction<'a>])> {
        let mut next = 0;
        self.instructions.chunk_by(|_, later| later.is_bundled).map(move |bundle| {
            next += bundle.len();
            (next - bundle.len(), bundle)
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FrameObject {
    pub size: u32,
    pub offset: i64,
    pub alignment: Option<u32>,
    pub is_variable_sized: bool,
    pub is_dead: bool,
    /// Its size and place are multiples of the vector length.
    pub is_scalable: bool,
    /// Only a MIR file shows these two.
    pub is_spill_slot: bool,
    pub is_immutable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Constant {
    pub value: String,
    pub alignment: Option<u32>,
}

/// By a log's name for it, and a MIR file's key. A log does not show the last four.
#[derive(Clone, Copy, Debug, EnumString)]
#[strum(ascii_case_insensitive)]
pub(crate) enum Property {
    IsSsa,
    NoPhis,
    NoVRegs,
    #[strum(serialize = "TracksLiveness", serialize = "tracksRegLiveness")]
    TracksLiveness,
    TiedOpsRewritten,
    RegBankSelected,
    Selected,
    FailedISel,
    FailedRegAlloc,
    FailsVerification,
    ExposesReturnsTwice,
    IsFrameAddressTaken,
    HasOpaqueSpAdjustment,
    HasCalls,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Properties(u32);

impl Properties {
    /// From a log's list, as `NoPHIs, TracksLiveness`.
    pub fn parse(list: &str) -> Self {
        let mut properties = Self::default();
        for name in list.split(',') {
            properties.insert(name.trim_ascii());
        }
        properties
    }

    /// A property that no rule depends on is left out.
    pub(super) fn insert(&mut self, name: &str) {
        if let Ok(property) = name.parse::<Property>() {
            self.0 |= 1 << property as u32;
        }
    }

    pub fn has(self, property: Property) -> bool {
        self.0 >> property as u32 & 1 == 1
    }
}
