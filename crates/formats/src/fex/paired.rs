//! From FEX-2506: IR-pre names the values, IR-post the registers, and a node has one number in both.
//!
//! Each guest register is also a value of IR-pre, and a block must end with each such value in its register.

use super::guest::{self, Guest};
use super::insts::{self, WIDTH, moved, renamed};
use super::region::{Argument, COMMAND, Node, Region, Register};
use super::verify::written_operands;
use crate::names::Names;
use itertools::Itertools;
use regscope_core::ir::{Assignment, Bytes, Effect, Equation, Expression, Function, Side, StorageKind};
use regscope_core::{Finding, Fragment, Phrase, Rule, phrase, rule};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

type Pair<'a> = (Option<&'a Node<'a>>, Option<&'a Node<'a>>);
type Diagnostic = (Rule, Phrase);

pub fn lower(before: &Region, after: &Region) -> Function {
    if !before.blocks.iter().map(|block| block.id).eq(after.blocks.iter().map(|block| block.id)) {
        let message = "IR-pre has other blocks than IR-post, so it is not the allocator's input";
        let help = format!("the last IR-pre must be from just before the allocator, as with `{COMMAND}`");
        let findings = vec![Finding::new(rule::NOT_UNDERSTOOD, after.line, message).with_help(help)];
        return Function { findings, ..insts::listing(after) };
    }
    let guest = Guest::infer(before, after, true);
    let shown = after.nodes().flat_map(Node::all_registers);
    let registers = shown.chain(before.nodes().filter_map(|node| guest.register(node))).sorted().dedup().collect_vec();
    let originals = before.nodes().map(|node| (node.id, node)).collect();
    let mut lowering = Lowering { before, guest, names: Names::default(), originals, used: FxHashSet::default() };
    let (fixed, scratch): (Vec<_>, Vec<_>) = registers.into_iter().partition(|register| register.is_fixed());
    let guest_state: SmallVec<_> =
        fixed.into_iter().map(|fixed| Equation::new(lowering.precoloured(fixed), lowering.place(fixed))).collect();
    let fills = after.nodes().filter(|node| node.opcode == "FillRegister");
    let mut scratch = scratch.into_iter().map(|register| lowering.place(register)).collect_vec();
    scratch.extend(fills.filter_map(|fill| lowering.names.fex_slot(fill, 1)).unique());
    // Any block may be an entry point, and allocation starts afresh in each.
    let arrival = [Effect::Write(guest_state.clone()), Effect::Clobber(scratch.into())];
    let mut builder = insts::builder(after);
    builder.function.entry.push(arrival[0].clone());

    for (index, (old, new)) in before.blocks.iter().zip(&after.blocks).enumerate() {
        insts::start_block(&mut builder, after, new);
        let unmerged = unmerge(&old.nodes, &new.nodes);
        let mut is_understood = true;
        for pair in align(&old.nodes, &unmerged) {
            let mut inst = insts::inst(after, pair.0, pair.1);
            builder.start_inst(inst.line);
            match lowering.effects(pair) {
                Ok(effects) => inst.effects = effects,
                Err((rule, message)) => {
                    builder.report(rule, message);
                    is_understood = false;
                }
            }
            builder.push(inst);
        }
        let insts = builder.insts_mut();
        if !is_understood {
            insts.iter_mut().for_each(|inst| inst.effects.clear());
        } else if let Some(exit) = insts.iter_mut().rfind(|inst| inst.operation != "EndBlock" && !inst.is_deleted()) {
            exit.effects.extend(guest_state.iter().copied().map(Effect::Read));
        }
        if index > 0 {
            insts[0].effects.splice(..0, arrival.clone());
        }
    }
    Function { spaces: lowering.names.into_spaces(), ..builder.function }
}

/// It makes no code, so the allocator may move code past it.
fn is_marker(node: &Node) -> bool {
    node.opcode == "GuestOpcode" || node.opcode.starts_with("Inline")
}

/// Splits each `PushTwo` and `PopTwo` that the allocator made into the two nodes of IR-pre that it stands for.
fn unmerge<'a>(before: &[Node<'a>], after: &[Node<'a>]) -> Vec<Node<'a>> {
    let ids = |nodes: &[Node]| nodes.iter().map(|node| node.id).collect::<FxHashSet<_>>();
    let (old, new) = (ids(before), ids(after));
    let mut gone = before.iter().filter(|node| !new.contains(&node.id) && matches!(node.opcode, "Push" | "Pop"));
    let mut nodes = Vec::new();
    for node in after {
        let (size, operands) = (node.arguments.first().copied(), node.registers().collect_vec());
        // A pushed pointer would be read after its update in one form, and before it in the other.
        let (opcode, register, halves) = match (node.opcode, &operands[..]) {
            ("PushTwo", &[second, first, pointer]) if second != pointer => {
                ("Push", Some(pointer), [[first, pointer], [second, pointer]])
            }
            ("PopTwo", &[pointer, first, second]) if first != pointer => {
                ("Pop", None, [[pointer, first], [pointer, second]])
            }
            _ => {
                nodes.push(node.clone());
                continue;
            }
        };
        let sources = (!old.contains(&node.id)).then(|| gone.next_tuple::<(_, _)>()).flatten();
        match sources.filter(|(first, second)| first.opcode == opcode && second.opcode == opcode) {
            Some(sources) => nodes.extend(<[_; 2]>::from(sources).into_iter().zip(halves).map(|(source, half)| {
                let arguments = size.into_iter().chain(half.map(Argument::Register)).collect();
                Node { id: source.id, has_result: register.is_some(), register, opcode, arguments, ..*node }
            })),
            None => nodes.push(node.clone()),
        }
    }
    nodes
}

/// Both lists in order, with the nodes of one number side by side.
fn align<'a>(before: &'a [Node<'a>], after: &'a [Node<'a>]) -> Vec<Pair<'a>> {
    let places: FxHashMap<_, _> = before.iter().enumerate().map(|(index, node)| (node.id, index)).collect();
    let (mut pairs, mut next) = (Vec::new(), 0);
    for node in after {
        match places.get(&node.id) {
            Some(&place) if place >= next => {
                pairs.extend(before[next..place].iter().map(|old| (Some(old), None)));
                pairs.push((Some(&before[place]), Some(node)));
                next = place + 1;
            }
            Some(_) if is_marker(node) => {}
            _ => pairs.push((None, Some(node))),
        }
    }
    pairs.extend(before[next..].iter().map(|old| (Some(old), None)));
    pairs
}

struct Lowering<'a> {
    before: &'a Region<'a>,
    guest: Guest,
    names: Names,
    originals: FxHashMap<u32, &'a Node<'a>>,
    /// The values that some node above has taken as an operand.
    used: FxHashSet<u32>,
}

impl Lowering<'_> {
    fn value(&mut self, id: u32) -> Bytes {
        self.names.value(&self.before.label(id), WIDTH)
    }

    fn precoloured(&mut self, fixed: Register) -> Bytes {
        self.names.value(&fixed.to_string(), WIDTH)
    }

    fn place(&mut self, register: Register) -> Bytes {
        self.names.get(&register.to_string(), StorageKind::Register, WIDTH)
    }

    fn effects(&mut self, (old, new): Pair) -> Result<Vec<Effect>, Diagnostic> {
        let on_values = old.map(|old| self.on_values(old));
        let on_places = new.map(|new| self.on_places(new, old.is_none()));
        let unknown = |node: &Node, what: &str| {
            let message = phrase![Fragment::Code(format!("{} {}", self.before.label(node.id), node.opcode)), what];
            Err((rule::NOT_UNDERSTOOD, phrase![message, ", so this block is not fully checked"]))
        };
        match (old.zip(on_values), new.zip(on_places)) {
            (Some((old, None)), None) => unknown(old, " is gone from IR-post"),
            (None, Some((new, None))) => unknown(new, " is new in IR-post"),
            (Some((old, None)), Some((new, None))) => self.matched(old, new),
            (Some((old, None)), _) | (_, Some((old, None))) => unknown(old, " is another operation in IR-post"),
            (values, places) => {
                let effects = [values, places].into_iter().flatten().flat_map(|(_, effects)| effects);
                Ok(effects.flatten().collect())
            }
        }
    }

    /// The effects of a node of IR-pre that needs no counterpart.
    fn on_values(&mut self, node: &Node) -> Option<Vec<Effect>> {
        let source = node.arguments.first().and_then(|argument| argument.node());
        let effect = match (node.opcode, self.guest.register(node)) {
            _ if is_marker(node) => return Some(Vec::new()),
            (_, Some(fixed)) if guest::is_load(node) => renamed(self.value(node.id), self.precoloured(fixed)),
            (_, Some(fixed)) => renamed(self.precoloured(fixed), self.value(source?)),
            ("RMWHandle" | "Copy", _) => renamed(self.value(node.id), self.value(source?)),
            ("Constant", _) => Effect::Compute(self.value(node.id), constant(node)?),
            (opcode, _) if opcode.starts_with("Allocate") => Effect::Undefine(smallvec![self.value(node.id)]),
            _ => return None,
        };
        Some(vec![effect])
    }

    /// The effects of a node of IR-post that needs no counterpart.
    fn on_places(&mut self, node: &Node, is_new: bool) -> Option<Vec<Effect>> {
        let result = node.register.map(|register| self.place(register));
        let inputs = node.registers().map(|register| self.place(register)).collect_vec();
        let effect = match (node.opcode, self.guest.register(node), &inputs[..]) {
            _ if is_marker(node) => return Some(Vec::new()),
            (_, Some(fixed), []) if guest::is_load(node) => moved(&[result?], &[self.place(fixed)]),
            (_, Some(fixed), [_]) => moved(&[self.place(fixed)], &inputs),
            ("RMWHandle" | "Copy", _, [_]) => moved(&[result?], &inputs),
            ("VMov", _, [_]) if is_new => moved(&[result?], &inputs),
            ("Swap1", _, &[left, right]) => {
                Effect::Copy(Side::After, smallvec![Assignment::new(left, right), Assignment::new(right, left)])
            }
            ("SpillRegister", _, [_]) => moved(&[self.names.fex_slot(node, 1)?], &inputs),
            ("FillRegister", ..) => moved(&[result?], &[self.names.fex_slot(node, 1)?]),
            ("Constant", ..) => Effect::Compute(result?, constant(node)?),
            (opcode, ..) if opcode == "Swap2" || opcode.starts_with("Allocate") => return Some(Vec::new()),
            _ => return None,
        };
        Some(vec![effect])
    }

    fn matched(&mut self, old: &Node, new: &Node) -> Result<Vec<Effect>, Diagnostic> {
        let name = Fragment::Code(format!("{} {}", self.before.label(old.id), old.opcode));
        let rewritten = || {
            (
                rule::NOT_UNDERSTOOD,
                phrase![name.clone(), " is rewritten in IR-post, so this block is not fully checked"],
            )
        };
        if old.opcode != new.opcode || old.arguments.len() != new.arguments.len() {
            return Err(rewritten());
        }
        if !old.targets().eq(new.targets()) {
            return Err((rule::REDIRECTED, phrase![name, " jumps elsewhere than in IR-pre"]));
        }
        let mut operands = Vec::new();
        for (&was, &is) in old.arguments.iter().zip(&new.arguments) {
            let source = was.node().and_then(|id| self.originals.get(&id)).filter(|source| source.has_result);
            match (source.copied(), is.register()) {
                (Some(source), Some(register)) => {
                    operands.push((source, Equation::new(self.value(source.id), self.place(register))))
                }
                (Some(source), None) if was == is => {
                    return Err((
                        rule::UNALLOCATED,
                        phrase![Fragment::Value(self.before.label(source.id)), " has no register"],
                    ));
                }
                _ if was == is => {}
                _ => return Err(rewritten()),
            }
        }
        let (mut effects, mut results) = (Vec::new(), SmallVec::new());
        let first_written = written_operands(old.opcode).map(|count| operands.len().saturating_sub(count));
        for (index, &(source, pair)) in operands.iter().enumerate() {
            let is_fresh = self.used.insert(source.id) && source.opcode.starts_with("Allocate");
            let is_output = !old.has_result && first_written.map_or(is_fresh, |first| index >= first);
            if !is_output {
                effects.push(Effect::Read(pair));
            }
            if is_output || (index == 0 && matches!(old.opcode, "Pop" | "PopTwo")) {
                results.push(pair);
            }
        }
        match (old.has_result, new.register) {
            (true, Some(register)) => results.push(Equation::new(self.value(old.id), self.place(register))),
            (true, None) => {
                return Err((
                    rule::UNALLOCATED,
                    phrase![Fragment::Value(self.before.label(old.id)), " has no register"],
                ));
            }
            (false, Some(_)) => return Err(rewritten()),
            (false, None) => {}
        }
        effects.extend(Effect::write(results));
        Ok(effects)
    }
}

fn constant(node: &Node) -> Option<Box<Expression>> {
    node.numbers().next().map(|number| Box::new(Expression::Constant(number)))
}
