//! Blocks, edges and the text of instructions.

use super::graph::Graph;
use super::listing::{Listing, Mention, Move, Node};
use super::ops::{Input, Type};
use itertools::Itertools;
use regscope_core::ir::{Block, BlockId, Edge, Function, Inst};

/// An instruction for each node, with no effects. The edges are the graph's links, in their order.
pub fn function(listing: &Listing, graph: &Graph) -> Function {
    let mut function = Function { line: listing.line, ..Function::default() };
    let is_allocated = listing.has_registers();
    for (index, nodes) in graph.blocks.iter().enumerate() {
        let first = &listing.nodes[nodes[0]];
        let (name, line) =
            listing.headings.get(&nodes[0]).map_or((first.name(), first.line), |heading| (heading.name, heading.line));
        let insts = graph.nodes(listing, BlockId::new(index)).map(|node| inst(node, is_allocated)).collect();
        function.blocks.push(Block { name: name.into(), line, insts, exits: Vec::new() });
    }
    for link in &graph.links {
        function.connect(Edge::branch(link.from, link.to));
    }
    function
}

fn inst(node: &Node, is_allocated: bool) -> Inst {
    // Once nodes are in order, the control chain says nothing that the drawing does not.
    let is_shown = |&(at, operand): &(usize, &Mention)| {
        let is_data = at < node.input_count() && node.op.is_some_and(|op| op.input(at) == Input::Data);
        !is_allocated || is_data || !(operand.name.starts_with("l_") || operand.name == "null")
    };
    let text = |result: String, operand: &dyn Fn(&Mention) -> String| {
        let operands =
            node.operands.iter().enumerate().filter(is_shown).map(|(_, mention)| operand(mention)).join(", ");
        let result = if is_allocated && node.kind == Type::VOID { String::new() } else { result + " = " };
        if operands.is_empty() {
            format!("{result}{}", node.opcode)
        } else {
            format!("{result}{}({operands})", node.opcode)
        }
    };
    let names = [node.name()].into_iter().chain(node.label.filter(|_| !is_allocated)).join(", ");
    let typed = if is_allocated || node.kind == Type::VOID { names } else { format!("{} {names}", node.kind.name) };
    Inst {
        id: node.name().into(),
        operation: node.opcode.into(),
        before: Some(text(typed, &|operand| operand.name.into())),
        after: is_allocated.then(|| text(place(&node.result, ":store"), &|operand| place(operand, ":load"))),
        line: node.line,
        is_call: matches!(node.opcode, "CALL" | "TAILCALL" | "EXITCALL"),
        remark: node.is_fused().then(|| "fused into the nodes that use it".into()),
        ..Inst::default()
    }
}

pub fn moves(end: &Node, moves: &[Move]) -> Inst {
    let text = |copy: &Move| format!("{} <- {}", place(&copy.to, ""), place(&copy.from, ":load"));
    Inst {
        id: end.name().into(),
        operation: "DESSA".into(),
        after: Some(format!("DESSA {}", moves.iter().map(text).join(", "))),
        line: moves[0].line,
        ..Inst::default()
    }
}

pub fn private_slot(group: &str) -> String {
    format!("slot.{group}")
}

fn place(mention: &Mention, spill: &str) -> String {
    match (mention.register, mention.group) {
        (Some(register), Some(_)) if mention.is_spilled => format!("{register}{spill}"),
        (Some(register), _) => register.into(),
        (None, Some(group)) => private_slot(group),
        (None, None) => mention.name.into(),
    }
}
