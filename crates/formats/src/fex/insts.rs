//! What every way of lowering a region shares: its blocks and edges, the text of instructions, and its places.

use super::region::{Argument, Block, Class, Era, Node, Region, Register};
use crate::names::Names;
use itertools::Itertools;
use regscope_core::ir::{Assignment, Builder, Bytes, Effect, Function, Inst, Side, Stage, StorageKind};
use smallvec::{SmallVec, smallvec};

/// No node writes part of a register, so every place is taken to be this wide.
/// [`super::machine`] checks the sizes of moves.
pub const WIDTH: u32 = 8;

/// A region's nodes with no effects.
pub fn listing(region: &Region) -> Function {
    let stage = if region.era() == Era::Unallocated { Stage::Unallocated } else { Stage::Opaque };
    let mut function = Function { stage, ..graph(region) };
    for (block, listed) in function.blocks.iter_mut().zip(&region.blocks) {
        let sides = |node| if stage == Stage::Unallocated { (Some(node), None) } else { (None, Some(node)) };
        block.insts = listed.nodes.iter().map(sides).map(|(before, after)| inst(region, before, after)).collect();
    }
    function
}

/// Blocks and edges, with no instructions.
pub fn graph(region: &Region) -> Function {
    let mut builder = builder(region);
    for block in &region.blocks {
        start_block(&mut builder, region, block);
    }
    builder.function
}

pub fn builder(region: &Region) -> Builder {
    Builder::new(Function { name: region.name(), line: region.line, ..Function::default() })
}

/// Starts a block, with its edges.
pub fn start_block(builder: &mut Builder, region: &Region, block: &Block) {
    builder.start_block(region.label(block.id), block.line);
    for &to in block.nodes.iter().flat_map(Node::targets).filter_map(|id| region.block_ids.get(&id)).unique() {
        builder.branch(to, Vec::new());
    }
}

/// One of the two nodes is given.
pub fn inst(region: &Region, before: Option<&Node>, after: Option<&Node>) -> Inst {
    let node = after.or(before).expect("an instruction has a side");
    Inst {
        id: region.label(node.id).into(),
        operation: node.opcode.into(),
        before: before.map(|node| text(region, node, false)),
        after: after.map(|node| text(region, node, true)),
        line: node.line,
        before_line: before.map(|before| before.line).filter(|&line| line != node.line),
        is_call: matches!(node.opcode, "Syscall" | "InlineSyscall"),
        ..Inst::default()
    }
}

fn text(region: &Region, node: &Node, with_registers: bool) -> String {
    let operand = |id, register: Option<Register>| match register.filter(|_| with_registers) {
        Some(register) => register.to_string(),
        None => region.label(id),
    };
    let argument = |argument: &Argument| match *argument {
        Argument::Node(id, register) => Some(operand(id, register)),
        Argument::Register(register) => Some(register.to_string()),
        Argument::Word(word) => (!word.contains(":Tmp:")).then(|| word.into()),
    };
    let result = match node.register {
        Some(guest) if super::guest::is_store(node) => format!("{guest} = "),
        _ if node.has_result => format!("{} = ", operand(node.id, node.register)),
        _ => String::new(),
    };
    format!("{result}{} {}", node.opcode, node.arguments.iter().filter_map(argument).join(", ")).trim_end().into()
}

impl Names {
    /// Two runs for a pair, and none for a class that is no place.
    pub(super) fn fex_register(&mut self, register: Register) -> SmallVec<[Bytes; 2]> {
        let mut place = |register: Register| self.get(&register.to_string(), StorageKind::Register, WIDTH);
        let half = |half| Register { class: Class::Gpr, number: register.number.saturating_mul(2) | half, ..register };
        match register.class {
            Class::Unknown => smallvec![],
            Class::GprPair => smallvec![place(half(0)), place(half(1))],
            _ => smallvec![place(register)],
        }
    }

    /// The slot of a spill or a fill, as wide as `registers` of them.
    pub(super) fn fex_slot(&mut self, node: &Node, registers: usize) -> Option<Bytes> {
        let slot = self.get(&format!("slot{}", node.numbers().next()?), StorageKind::Slot, WIDTH);
        let size = &mut self.spaces[slot.space].size;
        *size = (*size).max(WIDTH * registers as u32);
        Some(Bytes { len: WIDTH * registers as u32, ..slot })
    }
}

pub fn moved(to: &[Bytes], from: &[Bytes]) -> Effect {
    Effect::Copy(Side::After, Assignment::zip(to, from).collect())
}

pub fn renamed(to: Bytes, from: Bytes) -> Effect {
    Effect::Copy(Side::Before, smallvec![Assignment::new(to, from)])
}
