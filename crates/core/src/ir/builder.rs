//! How a reader puts a function together: block by block, and instruction by instruction.

use super::{Assignment, Block, BlockId, Bytes, Edge, EdgeKind, Effect, Equation, Function, Inst, Line, Side, Site};
use crate::{Finding, Phrase, Rule};
use compact_str::CompactString;
use smallvec::SmallVec;

/// Appends to a function, and keeps the place that findings and edges belong to.
pub struct Builder {
    pub function: Function,
    site: Site,
    line: Line,
}

impl Builder {
    /// Starts at the entry.
    pub fn new(function: Function) -> Self {
        Self { site: Site::Entry, line: function.line, function }
    }

    pub fn site(&self) -> Site {
        self.site
    }

    pub fn line(&self) -> Line {
        self.line
    }

    pub fn start_block(&mut self, name: impl Into<CompactString>, line: Line) {
        self.function.blocks.push(Block { name: name.into(), line, ..Block::default() });
    }

    fn current_block(&self) -> BlockId {
        BlockId::new(self.function.blocks.len().checked_sub(1).expect("a block has been started"))
    }

    fn next_index(&self) -> u32 {
        self.function.block(self.current_block()).insts.len() as u32
    }

    /// The instructions of the current block so far.
    pub fn insts_mut(&mut self) -> &mut Vec<Inst> {
        let block = self.current_block();
        &mut self.function.blocks[block.index()].insts
    }

    /// Findings now belong to the instruction that is pushed next.
    #[inline]
    pub fn start_inst(&mut self, line: Line) {
        self.site = Site::Inst(self.current_block(), self.next_index());
        self.line = line;
    }

    pub fn push(&mut self, inst: Inst) {
        self.insts_mut().push(inst);
    }

    pub fn report(&mut self, rule: Rule, message: impl Into<Phrase>) {
        self.function.findings.push(Finding::new(rule, self.line, message).at(self.site));
    }

    /// Adds an edge from the end of the current block.
    pub fn branch(&mut self, to: BlockId, effects: Vec<Effect>) {
        self.function.connect(Edge { effects, ..Edge::branch(self.current_block(), to) });
    }

    /// Adds an edge from inside the instruction that is pushed next. The result goes among that instruction's effects.
    #[must_use]
    pub fn leave(&mut self, kind: EdgeKind, to: BlockId, effects: Vec<Effect>) -> Effect {
        let edge = Edge { from: self.current_block(), inst: Some(self.next_index()), to, kind, effects };
        Effect::Leave(self.function.add_edge(edge))
    }
}

impl Function {
    /// Adds an edge to a block whose instructions are there already: as an exit, or as its instruction's last effect.
    pub fn connect(&mut self, edge: Edge) {
        let (from, inst) = (edge.from, edge.inst);
        let id = self.add_edge(edge);
        let block = &mut self.blocks[from.index()];
        match inst {
            Some(inst) => block.insts[inst as usize].effects.push(Effect::Leave(id)),
            None => block.exits.push(id),
        }
    }
}

impl Edge {
    /// An edge from the end of a block, with no effects.
    pub fn branch(from: BlockId, to: BlockId) -> Self {
        Self { from, inst: None, to, kind: EdgeKind::Branch, effects: Vec::new() }
    }
}

/// Each gives `None` for an empty list, so that an instruction holds no effect that does nothing.
impl Effect {
    /// What an edge does for its target's phis, each given as its result and its input on this edge.
    pub fn phi_copies(phis: impl IntoIterator<Item = (Bytes, Bytes)>) -> Option<Self> {
        let copies: SmallVec<_> = phis.into_iter().map(|(result, input)| Assignment::new(result, input)).collect();
        (!copies.is_empty()).then_some(Self::Copy(Side::Before, copies))
    }

    /// A parallel move between locations.
    pub fn moves(copies: SmallVec<[Assignment; 1]>) -> Option<Self> {
        (!copies.is_empty()).then_some(Self::Copy(Side::After, copies))
    }

    pub fn write(results: SmallVec<[Equation; 1]>) -> Option<Self> {
        (!results.is_empty()).then_some(Self::Write(results))
    }

    pub fn clobber(locations: Vec<Bytes>) -> Option<Self> {
        (!locations.is_empty()).then(|| Self::Clobber(locations.into()))
    }
}
