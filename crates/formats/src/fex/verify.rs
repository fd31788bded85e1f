//! The rules that one listing must obey on its own. Sites are those of [`super::insts::listing`].

use super::region::{Era, Node, Region, Register};
use regscope_core::ir::{BlockId, Site};
use regscope_core::{Cfg, Dominators, Finding, Fragment, phrase, rule};
use rustc_hash::{FxHashMap, FxHashSet};

fn sites<'a>(region: &'a Region) -> impl Iterator<Item = (BlockId, u32, &'a Node<'a>)> {
    let blocks = region.blocks.iter().zip((0..).map(BlockId));
    blocks.flat_map(|(block, id)| block.nodes.iter().zip(0..).map(move |(node, inst)| (id, inst, node)))
}

pub fn check(region: &Region) -> Vec<Finding> {
    let (mut findings, mut homes) = (Vec::new(), FxHashMap::default());
    let name = |id| Fragment::Code(region.label(id));
    for (block, inst, node) in sites(region) {
        if homes.insert(node.id, (block, inst)).is_some() || region.block_ids.contains_key(&node.id) {
            let message = phrase!["two nodes are numbered ", name(node.id)];
            findings.push(Finding::new(rule::DUPLICATE_ID.in_input(), node.line, message).at(Site::Inst(block, inst)));
        }
    }
    // After allocation, a value that does not reach its use is a fault in value flow, and gets a story.
    let dominators =
        (region.era() == Era::Unallocated).then(|| Dominators::new(&Cfg::new(&super::insts::graph(region))));
    for (block, inst, node) in sites(region) {
        let mut report =
            |rule, message| findings.push(Finding::new(rule, node.line, message).at(Site::Inst(block, inst)));
        let expected = [("Jump", 1), ("CondJump", 2)].iter().find(|(opcode, _)| *opcode == node.opcode);
        if expected.is_some_and(|&(_, count)| node.targets().count() != count) {
            report(rule::CONTROL_FLOW, phrase![Fragment::code(node.opcode), " lacks a target"]);
        }
        for target in node.targets().filter(|target| !region.block_ids.contains_key(target)) {
            report(rule::CONTROL_FLOW, phrase!["this jumps to ", name(target), ", which is not a CodeBlock"]);
        }
        let operands = node.arguments.iter().filter_map(|argument| argument.node());
        for id in
            operands.filter(|&id| !region.block_ids.contains_key(&id) && node.targets().all(|target| target != id))
        {
            match (homes.get(&id), &dominators) {
                (None, _) => report(rule::REFERENCE, phrase!["no node is numbered ", name(id)]),
                (Some(&(home, place)), Some(dominators))
                    if region.blocks[home.index()].nodes[place as usize].has_result
                        && (!dominators.dominates(home, block) || (home == block && place >= inst)) =>
                {
                    report(rule::DOMINANCE, phrase![name(id), " is not made on every path to this use"]);
                }
                _ => {}
            }
        }
    }
    findings
}

/// How many of a node's last operands are its results.
pub fn written_operands(opcode: &str) -> Option<usize> {
    match opcode {
        "CPUID" => Some(4),
        "XGetBV" | "LoadContextPair" | "LoadMemPair" | "MemCpy" | "CASPair" | "Div" | "UDiv" | "F64SINCOS"
        | "F80SINCOS" | "PopTwo" => Some(2),
        "Pop" => Some(1),
        "CondJump" | "ExitFunction" | "SpillRegister" | "PushTwo" => Some(0),
        _ => opcode.starts_with("Store").then_some(0),
    }
}

/// Where no value is named, this much can still be checked: only the guest's registers are live into a block.
pub fn unwritten_reads(region: &Region) -> Vec<Finding> {
    let (mut findings, mut registers, mut slots) = (Vec::new(), FxHashSet::<Register>::default(), FxHashSet::default());
    for (block, inst, node) in sites(region) {
        if inst == 0 {
            registers.clear();
            slots.clear();
        }
        let operands: Vec<_> = node.registers().collect();
        // A node that is not known may write any of its operands.
        let written = if node.has_result { 0 } else { written_operands(node.opcode).unwrap_or(operands.len()) };
        let (inputs, outputs) = operands.split_at(operands.len().saturating_sub(written));
        let unwritten = inputs.iter().filter(|input| !input.is_fixed() && registers.insert(**input));
        let mut unwritten: Vec<_> = unwritten.map(Register::to_string).collect();
        match (node.opcode, node.numbers().next()) {
            ("SpillRegister", Some(slot)) => drop(slots.insert(slot)),
            ("FillRegister", Some(slot)) if !slots.contains(&slot) => unwritten.push(format!("slot{slot}")),
            _ => {}
        }
        registers.extend(outputs.iter().chain(&node.register));
        findings.extend(unwritten.into_iter().map(|place| {
            let message = phrase![Fragment::Location(place), " is read, but nothing in this block has written it"];
            Finding::new(rule::UNDEFINED, node.line, message).at(Site::Inst(block, inst))
        }));
    }
    findings
}
