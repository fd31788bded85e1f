//! Up to FEX-2505: one listing, in which each operand shows both its value and its register.

use super::guest::{self, Guest};
use super::insts::{self, WIDTH, moved, renamed};
use super::region::{Argument, Class, Node, Region, Register};
use crate::names::Names;
use regscope_core::ir::{Assignment, Builder, Bytes, Effect, Equation, Function, Inst, Side};
use regscope_core::{Fragment, phrase, rule};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A value, and where it is.
type Operand = (Bytes, SmallVec<[Bytes; 2]>);

pub fn lower(region: &Region) -> Function {
    let mut lowering = Lowering {
        region,
        guest: Guest::infer(region, region, false),
        names: Names::default(),
        nodes: region.nodes().map(|node| (node.id, node)).collect(),
        spilled: FxHashMap::default(),
        swapped: None,
        builder: insts::builder(region),
    };
    for block in &region.blocks {
        insts::start_block(&mut lowering.builder, region, block);
        for node in &block.nodes {
            lowering.builder.start_inst(node.line);
            let effects = lowering.effects(node);
            lowering.builder.push(Inst { effects, ..insts::inst(region, Some(node), Some(node)) });
        }
    }
    let mut function = lowering.builder.function;
    function.spaces = lowering.names.into_spaces();
    function.unchecked.push("the program before allocation: this listing is checked against itself, so a use that names the wrong value does not show".into());
    function
}

struct Lowering<'a> {
    region: &'a Region<'a>,
    guest: Guest,
    names: Names,
    nodes: FxHashMap<u32, &'a Node<'a>>,
    /// By slot, the value of the latest spill above.
    spilled: FxHashMap<u128, Bytes>,
    /// The second operand of the latest `Swap1`.
    swapped: Option<Bytes>,
    builder: Builder,
}

impl Lowering<'_> {
    fn operand(&mut self, id: u32, register: Register) -> Operand {
        let size = if register.class == Class::GprPair { 2 * WIDTH } else { WIDTH };
        let value = self.names.value(&self.region.label(id), size);
        if register.class == Class::Unknown {
            let message = phrase![
                Fragment::Value(self.region.label(id)),
                " is in ",
                Fragment::code(register),
                ", which is no register"
            ];
            self.builder.report(rule::UNALLOCATED, message);
        }
        (value, self.names.fex_register(register))
    }

    fn inputs(&mut self, node: &Node) -> Vec<Operand> {
        let mut inputs = Vec::new();
        for argument in &node.arguments {
            match *argument {
                Argument::Node(id, Some(register)) => inputs.push(self.operand(id, register)),
                Argument::Node(id, None) if self.nodes.get(&id).is_some_and(|source| source.has_result) => {
                    self.builder
                        .report(rule::UNALLOCATED, phrase![Fragment::Value(self.region.label(id)), " has no register"]);
                }
                Argument::Register(register) => {
                    self.builder.report(rule::NOT_UNDERSTOOD, phrase![Fragment::code(register), " names no value"]);
                }
                _ => {}
            }
        }
        inputs
    }

    fn effects(&mut self, node: &Node) -> Vec<Effect> {
        let pairs = |(value, places): &Operand| Equation::zip(&[*value], places).collect::<SmallVec<[_; 1]>>();
        let inputs = self.inputs(node);
        let result = node.register.map(|register| self.operand(node.id, register));
        let mut effects: Vec<_> = inputs.iter().flat_map(pairs).map(Effect::Read).collect();
        let slot_number = node.numbers().next().unwrap_or_default();
        match (node.opcode, &inputs[..], &result) {
            ("SpillRegister" | "FillRegister", ..) if node.numbers().next().is_none() => {
                self.builder.report(rule::NOT_UNDERSTOOD, phrase![Fragment::code(node.opcode), " names no slot"])
            }
            ("SpillRegister", [(value, places)], _) => {
                self.spilled.insert(slot_number, *value);
                effects.extend(self.names.fex_slot(node, places.len()).map(|slot| moved(&[slot], places)));
            }
            ("FillRegister", _, Some((value, places))) if !places.is_empty() => {
                // The register on its operand is stale. Late releases print no operand at all.
                effects.clear();
                let original = inputs.first().map(|input| input.0).or(self.spilled.get(&slot_number).copied());
                let original = original.unwrap_or(*value);
                let slot = self.names.fex_slot(node, places.len());
                let fill = |slot| {
                    [Effect::Read(Equation::new(original, slot)), renamed(*value, original), moved(places, &[slot])]
                };
                effects.extend(slot.into_iter().flat_map(fill));
            }
            ("Copy", [(source, from)], Some((value, to))) => {
                effects.extend([renamed(*value, *source), moved(to, from)])
            }
            ("Swap1", [(first, left), (second, right)], Some(result)) => {
                self.swapped = Some(*second);
                let exchange = Assignment::zip(left, right).chain(Assignment::zip(right, left));
                effects.extend([renamed(result.0, *first), Effect::Copy(Side::After, exchange.collect())]);
                effects.extend(pairs(result).into_iter().map(Effect::Read));
            }
            ("Swap2", [], Some(result)) if self.swapped.is_some() => {
                effects.extend(self.swapped.take().map(|second| renamed(result.0, second)));
                effects.extend(pairs(result).into_iter().map(Effect::Read));
            }
            (_, [(_, from)], None) if guest::is_store(node) => match self.guest.register(node) {
                Some(fixed) => effects.push(moved(&self.names.fex_register(fixed), from)),
                None => self.builder.report(rule::NOT_UNDERSTOOD, phrase!["this store's guest register is not known"]),
            },
            (_, _, Some(result)) if !result.1.is_empty() => effects.push(Effect::Write(pairs(result))),
            _ => {}
        }
        effects
    }
}
