//! A function as the solver sees it: blocks of instructions, each instruction a list of effects on bytes.

mod builder;
mod bytes;
mod effect;
mod frame;
mod spaces;

pub use builder::Builder;
pub use bytes::{Bytes, Equation, SpaceId};
pub use effect::{Assignment, Effect, Expression};
pub use frame::{FrameLayout, FrameObject};
pub use spaces::{Side, Space, Spaces, StorageKind};

use crate::{Constraint, Finding};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// Declares a `u32` index into one of a function's tables.
#[macro_export]
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        cranelift_entity::entity_impl!($name);

        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id!(
    /// Block 0 is the entry.
    BlockId
);
id!(EdgeId);

/// A line of one of the files that were read together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Line {
    pub file: u32,
    /// From 1.
    pub number: u32,
}

/// Something that has effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Site {
    Entry,
    Inst(BlockId, u32),
    Edge(EdgeId),
}

/// One effect of a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProgPoint {
    pub site: Site,
    pub effect: u32,
}

/// What a reader could make of a listing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// The effects say all that the code does to values and locations.
    #[default]
    Allocated,
    /// There is no allocation to check.
    Unallocated,
    /// The effects are incomplete, and one of the reader's findings says why.
    Opaque,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub line: Line,
    /// The target that the reader took the code to be for.
    pub target: Option<String>,
    pub stage: Stage,
    pub spaces: Spaces,
    /// What happens before the first block: parameters arrive.
    pub entry: Vec<Effect>,
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
    /// What the reader found: faults of structure and form, and what it did not understand.
    pub findings: Vec<Finding>,
    /// Which listings the verdict is about, where the compiler has other stages: a clause that starts with `compared`.
    pub scope: Option<String>,
    /// The pass that turned the code before into the code after, unless that is the allocator.
    pub pass: Option<String>,
    /// Where the code after has its frame laid out.
    pub frame: Option<FrameLayout>,
    /// What this kind of dump cannot show, each as `topic: reason`.
    pub unchecked: Vec<String>,
    /// What the reader had to assume, or advises.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub name: CompactString,
    pub line: Line,
    pub insts: Vec<Inst>,
    /// The edges taken after the last instruction. Others leave from inside an instruction, by [`Effect::Leave`].
    pub exits: Vec<EdgeId>,
}

#[derive(Clone, Debug, Default)]
pub struct Inst {
    /// The dump's own name for the instruction.
    pub id: CompactString,
    /// What it does, without its operands: an opcode, and perhaps plain arguments.
    pub operation: CompactString,
    /// The text before allocation; `None` for an instruction that the allocator inserted.
    pub before: Option<String>,
    /// The text after allocation; `None` for an instruction that the allocator removed.
    pub after: Option<String>,
    /// The line of the text after allocation, or else of the text before.
    pub line: Line,
    /// The line of the text before allocation, where that is another line.
    pub before_line: Option<Line>,
    /// What the instruction stands for.
    pub remark: Option<String>,
    /// Where it comes from in the source program.
    pub position: Option<Box<str>>,
    pub is_call: bool,
    /// Whether only one side has it here, and the other has it elsewhere.
    pub is_moved: bool,
    /// Once it has run, how far the stack pointer of the code after is from where it was at the entry, if that is known.
    pub stack_pointer: Option<i64>,
    pub constraints: Vec<Constraint>,
    /// In the order in which they happen.
    pub effects: Vec<Effect>,
}

impl Inst {
    /// Whether only the code after allocation has it.
    pub fn is_inserted(&self) -> bool {
        self.before.is_none()
    }

    /// Whether only the code before allocation has it.
    pub fn is_deleted(&self) -> bool {
        self.after.is_none()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeKind {
    Branch,
    Exception,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub from: BlockId,
    /// The instruction that it leaves from, unless it leaves after the last.
    pub inst: Option<u32>,
    pub to: BlockId,
    pub kind: EdgeKind,
    /// Never holds [`Effect::Leave`].
    pub effects: Vec<Effect>,
}

impl Function {
    pub fn block(&self, block: BlockId) -> &Block {
        &self.blocks[block.index()]
    }

    pub fn edge(&self, edge: EdgeId) -> &Edge {
        &self.edges[edge.index()]
    }

    pub fn block_ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.blocks.len()).map(BlockId::new)
    }

    /// The caller puts the result in the block's exits, or in an [`Effect::Leave`]. [`Self::connect`] does both steps.
    pub fn add_edge(&mut self, edge: Edge) -> EdgeId {
        self.edges.push(edge);
        EdgeId::new(self.edges.len() - 1)
    }

    /// Every instruction with its site, in listing order.
    pub fn insts(&self) -> impl Iterator<Item = (Site, &Inst)> {
        self.block_ids().flat_map(|block| {
            self.block(block).insts.iter().zip(0..).map(move |(inst, index)| (Site::Inst(block, index), inst))
        })
    }

    pub fn effects(&self, site: Site) -> &[Effect] {
        match site {
            Site::Entry => &self.entry,
            Site::Inst(block, inst) => &self.block(block).insts[inst as usize].effects,
            Site::Edge(edge) => &self.edge(edge).effects,
        }
    }

    pub fn effect(&self, point: ProgPoint) -> Option<&Effect> {
        self.effects(point.site).get(point.effect as usize)
    }

    pub fn all_effects(&self) -> impl Iterator<Item = &Effect> {
        let insts = self.blocks.iter().flat_map(|block| &block.insts).flat_map(|inst| &inst.effects);
        self.entry.iter().chain(insts).chain(self.edges.iter().flat_map(|edge| &edge.effects))
    }

    /// Just past a site's last effect.
    pub fn end_of(&self, site: Site) -> ProgPoint {
        ProgPoint { site, effect: self.effects(site).len() as u32 }
    }

    pub fn block_of(&self, site: Site) -> BlockId {
        match site {
            Site::Entry => BlockId(0),
            Site::Inst(block, _) => block,
            Site::Edge(edge) => self.edge(edge).from,
        }
    }

    /// The index of the instruction that stands for a site: for an edge, the instruction that it leaves from.
    pub fn inst_index(&self, site: Site) -> Option<u32> {
        match site {
            Site::Entry => None,
            Site::Inst(_, inst) => Some(inst),
            Site::Edge(edge) => {
                let edge = self.edge(edge);
                edge.inst.or((self.block(edge.from).insts.len() as u32).checked_sub(1))
            }
        }
    }

    pub fn inst(&self, site: Site) -> Option<&Inst> {
        self.inst_index(site).map(|inst| &self.block(self.block_of(site)).insts[inst as usize])
    }

    pub fn line_of(&self, site: Site) -> Line {
        match (self.inst(site), site) {
            (Some(inst), _) => inst.line,
            (None, Site::Entry) => self.line,
            (None, _) => self.block(self.block_of(site)).line,
        }
    }

    pub fn edge_label(&self, edge: EdgeId) -> String {
        format!("{} → {}", self.block(self.edge(edge).from).name, self.block(self.edge(edge).to).name)
    }

    /// `block:instruction`, as messages name a place.
    pub fn label(&self, site: Site) -> String {
        if site == Site::Entry {
            return "the entry".into();
        }
        let block = &self.block(self.block_of(site)).name;
        match self.inst(site) {
            Some(inst) if inst.id.strip_prefix(block.as_str()).is_some_and(|rest| rest.starts_with('#')) => {
                inst.id.to_string()
            }
            // Around a pass, an id names the instruction's own block in its listing.
            Some(inst) if self.pass.is_some() && inst.id.contains('#') => inst.id.to_string(),
            Some(inst) => format!("{block}:{}", inst.id),
            None => block.to_string(),
        }
    }
}
