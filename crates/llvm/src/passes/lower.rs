//! Builds the model's blocks, instructions and edges from the paired points of two listings.

use super::aliasing::{self, Relation};
use super::commuting::Commutables;
use super::emit::Emitter;
use super::folding::Folded;
use super::frames::{Frames, Position, Saves};
use super::meaning::{Describer, Facts};
use super::pair::{Both, Pair, SIDES};
use super::product::{End, Product, Stretch};
use super::rows::{self, Pairing, Step, Steps};
use super::slots::Slots;
use super::storage::Storage;
use super::walk::{Code, Item, Point};
use super::{display, lifetimes, operands, rewrites};
use crate::mir::Instruction;
use crate::pipeline::Freedom;
use crate::place::UpperBytes;
use crate::render;
use crate::table::Flag;
use crate::validate::{Frame, Text};
use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use regscope_core::ir::{BlockId, Builder, Edge, EdgeKind, Effect, Function, Inst, Side};
use regscope_core::{Finding, Fragment, Rule, phrase, rule};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Attempt {
    pub pairing: Pairing,
    pub upper_bytes: UpperBytes,
    pub text: Text,
}

/// A function, and what its verdict rests on.
pub(crate) struct Lowered {
    pub function: Function,
    pub commutables: Commutables,
    /// Whether another choice of [`UpperBytes`] gives another function.
    pub has_partial_copy: bool,
    pub assumes_alias_analysis: bool,
    /// A call that may preserve more than was assumed.
    pub mask_doubt: Option<Finding>,
}

/// All that is the same in each attempt.
pub(crate) struct Prepared<'a> {
    pair: Pair<'a>,
    code: Both<Code<'a>>,
    product: Product<'a>,
    facts: Facts<'a>,
    saves: Saves<'a>,
    /// Findings about single instructions, which get their sites when those are lowered.
    placed: Both<FxHashMap<Position, Vec<Finding>>>,
    assumes_alias_analysis: bool,
}

impl<'a> Prepared<'a> {
    /// The error says what is not understood.
    pub fn new(pair: Pair<'a>) -> Result<Self, String> {
        operands::compare_headers(pair)?;
        let code = Both::new(|side| Code::new(pair, pair.listing(side)));
        let product = Product::new(pair, &code)?;
        let slots = Slots::new(pair);
        let frames = pair.may(Freedom::LaysOutFrame).then(|| Frames::new(pair, &code, &product, &slots)).transpose()?;
        let merged = if pair.may(Freedom::SharesLocals) { lifetimes::merged(pair) } else { FxHashMap::default() };
        let (unaliased, assumes_alias_analysis) = aliasing::sunk_loads(pair, &code.after);

        let mut placed = Both::<FxHashMap<_, Vec<_>>>::default();
        let shared =
            lifetimes::faults(pair, &merged).into_iter().map(|(position, finding)| (Side::Before, position, finding));
        let of_frames = frames.iter().flat_map(|frames| frames.findings(pair, &product));
        for (side, position, finding) in of_frames.chain(shared).chain(operands::faults(pair)) {
            placed[side].entry(position).or_default().push(finding);
        }
        let facts = Facts {
            slots,
            frames,
            memory: Frame::new(pair.subtarget, pair.before, pair.after),
            unaliased,
            merged,
            folded: Folded::new(pair),
        };
        Ok(Self { pair, code, product, facts, saves: Saves::new(pair), placed, assumes_alias_analysis })
    }

    /// Whether unlike anchors or stores may only mean that points were paired wrongly.
    pub fn is_pairing_uncertain(&self) -> bool {
        self.product.is_uncertain
    }

    /// An access of the program before that may hit whatever the pass puts beside its object.
    pub fn overrun(&self) -> Option<&'a Instruction<'a>> {
        self.facts.frames.as_ref()?.overrun(self.pair)
    }

    /// Whether the pass has moved a load of a slot that would be private, but for a second return.
    pub fn reloads_under_setjmp(&self) -> bool {
        let reloads = |side: Side| {
            let blocks = self.pair.listing(side).blocks.iter();
            let is_reload = |load: &&Instruction| load.is(Flag::Loads) && self.facts.slots.is_hidden_in(load);
            blocks.map(move |block| block.instructions.iter().filter(is_reload).count())
        };
        reloads(Side::Before).any(|count| count > 0) && !reloads(Side::Before).eq(reloads(Side::After))
    }

    /// An instruction that the pass seems to have made out of others.
    pub fn rewrite(&self) -> Option<&'a Instruction<'a>> {
        rewrites::find(self.pair, &self.code, &mut self.describer(UpperBytes::Junk, Text::Omitted))
    }

    fn describer(&self, upper_bytes: UpperBytes, text: Text) -> Describer<'a, '_> {
        let mut implied = vec![self.pair.stack_pointer()];
        if self.facts.frames.is_some() {
            implied.extend(self.pair.subtarget.description.link_register.map(|name| self.pair.register(name)));
        }
        let storage = Storage::new(self.pair, &implied, &self.saves.registers, text);
        Describer::new(self.pair, &self.facts, storage, upper_bytes)
    }

    /// `function` has no blocks yet. The error is the first instruction that is not understood.
    pub fn lower(&self, function: Function, attempt: Attempt) -> Result<Lowered, Finding> {
        let mut describer = self.describer(attempt.upper_bytes, attempt.text);
        let mut stretches = Vec::with_capacity(self.product.stretches.len());
        for stretch in &self.product.stretches {
            let mut steps = Steps::default();
            for side in SIDES {
                let meanings = describer
                    .describe_all(side, &stretch.items[side])
                    .map_err(|(item, reason)| not_understood(item, &reason))?;
                steps[side] =
                    stretch.items[side].iter().zip(meanings).map(|(&item, meaning)| Step::new(item, meaning)).collect();
            }
            stretches.push(steps);
        }
        rows::pair_up(self.pair, &mut stretches, attempt.pairing);

        let all = || stretches.iter().flat_map(|steps| steps.before.iter().chain(&steps.after));
        let loads_alone = |step: &Step| !step.is_paired && step.item.instruction.is(Flag::Loads);
        let needs_memory = describer.has_unfolded() || all().any(loads_alone);
        let mut lowering = Lowering {
            prepared: self,
            emitter: Emitter::new(self.pair, describer, self.facts.frames.as_ref(), &self.saves, needs_memory),
            builder: Builder::new(function),
            placed: self.placed.clone(),
            text: attempt.text,
            elsewhere: Both::new(|side| {
                if attempt.text == Text::Rendered { texts(&stretches, side) } else { FxHashSet::default() }
            }),
            names: FxHashMap::default(),
            assumes_alias_analysis: self.assumes_alias_analysis,
        };
        lowering.blocks(stretches)?;
        if let Some((writer, register)) = self.saves.doubt {
            let reason = format!(
                "it changes ${}, which is never saved, and the dump does not show the calling convention",
                register.name
            );
            return Err(Finding::not_understood(writer.line, writer.name, &reason));
        }
        Ok(lowering.finish())
    }
}

fn not_understood(item: Item, reason: &str) -> Finding {
    Finding::not_understood(item.instruction.line, item.instruction.name, reason)
}

fn code(item: Option<Item>) -> Fragment {
    Fragment::code(item.map_or(String::new(), |item| render::compact(item.instruction, |_| false)))
}

fn texts(stretches: &[Steps], side: Side) -> FxHashSet<u64> {
    stretches
        .iter()
        .flat_map(|steps| &steps[side])
        .filter(|step| step.partner.is_none())
        .map(|step| step.text)
        .collect()
}

struct Lowering<'a, 'p> {
    prepared: &'p Prepared<'a>,
    emitter: Emitter<'a, 'p>,
    builder: Builder,
    placed: Both<FxHashMap<Position, Vec<Finding>>>,
    text: Text,
    /// The texts of each side's instructions that have no partner.
    elsewhere: Both<FxHashSet<u64>>,
    /// How many blocks have each name.
    names: FxHashMap<CompactString, u32>,
    assumes_alias_analysis: bool,
}

impl<'a> Lowering<'a, '_> {
    /// A block is a chain of stretches. They stand in the order of the listing after the pass.
    fn blocks(&mut self, mut steps: Vec<Steps<'a>>) -> Result<(), Finding> {
        let stretches = &self.prepared.product.stretches;
        let mut entrances = vec![0; stretches.len()];
        entrances[0] = 2;
        for stretch in stretches {
            for &(to, kind) in &stretch.successors {
                let is_only_way = stretch.successors.len() == 1 && kind == EdgeKind::Branch;
                entrances[to] += if is_only_way { 1 } else { 2 };
            }
        }
        let order = |&index: &usize| (index > 0, position(stretches[index].start.after), index);
        let heads = (0..stretches.len()).filter(|&index| entrances[index] > 1).sorted_by_key(order).collect_vec();
        let ids: FxHashMap<_, _> = heads.iter().enumerate().map(|(id, &head)| (head, BlockId::new(id))).collect();
        for &head in &heads {
            self.start_block(&stretches[head]);
            let mut index = head;
            loop {
                self.stretch(&stretches[index], std::mem::take(&mut steps[index]))?;
                match stretches[index].successors[..] {
                    [(next, _)] if entrances[next] == 1 => index = next,
                    _ => break,
                }
            }
            for &(to, kind) in &stretches[index].successors {
                let effects = if kind == EdgeKind::Exception { self.emitter.unwind() } else { Vec::new() };
                self.builder.function.connect(Edge { kind, effects, ..Edge::branch(ids[&head], ids[&to]) });
            }
        }
        Ok(())
    }

    fn start_block(&mut self, stretch: &Stretch) {
        let pair = self.prepared.pair;
        let (old, new) = (&pair.before.blocks, &pair.after.blocks);
        let (name, line) = match (stretch.start.before, stretch.start.after) {
            (_, Point::Edge { from, to }) => (format_compact!("{}→{}", new[from].name, new[to].name), new[to].line),
            (Point::Edge { from, to }, Point::At { block, .. }) if old[to].name == new[block].name => {
                (format_compact!("{}→{}", old[from].name, old[to].name), new[block].line)
            }
            (_, Point::At { block, .. } | Point::Taken { block, .. } | Point::Round { block }) => {
                (new[block].name.into(), new[block].line)
            }
            (_, Point::Nowhere) => ("unreachable".into(), pair.after.line),
        };
        let count = self.names.entry(name.clone()).or_default();
        *count += 1;
        self.builder.start_block(if *count == 1 { name } else { format_compact!("{name}.{count}") }, line);
    }

    fn stretch(&mut self, stretch: &Stretch<'a>, mut steps: Steps<'a>) -> Result<(), Finding> {
        let pair = self.prepared.pair;
        let is_whole = !matches!(stretch.end, End::Mismatch(_));
        self.check_order(&steps)?;
        for row in rows::interleave(&steps) {
            let items = Both::new(|side| row[side].map(|index| steps[side][index].item));
            let lone = SIDES.into_iter().filter_map(|side| Some((side, &steps[side][row[side]?]))).exactly_one().ok();
            let is_moved = lone
                .is_some_and(|(side, step)| step.partner.is_some() || self.elsewhere[other(side)].contains(&step.text));
            self.start_inst(items);
            let is_lone_store = |side: Side| {
                row[side].is_some_and(|index| steps[side][index].is_store() && !steps[side][index].is_paired)
            };
            match (is_lone_store(Side::Before), is_lone_store(Side::After)) {
                _ if !is_whole => {}
                (true, true) => self.report_change(items, "the store"),
                (true, false) => self.report(rule::LOST, items.before, "the pass deleted the store "),
                (false, true) => self.report(rule::ADDED, items.after, "the pass added the store "),
                (false, false) => {}
            }
            if let (Some(before), Some(after)) = (items.before, items.after)
                && let Some(message) = operands::split_undefined(pair, before.instruction, after.instruction)
            {
                self.builder.report(rule::CONSTRAINT, message);
            }
            let effects = self.emitter.row(self.builder.site(), &mut steps, row);
            self.push(items, effects, is_moved);
        }
        match stretch.end {
            End::Join | End::Unreachable => {}
            End::Fork(branch) => {
                let items = Both { before: Some(branch), after: None };
                self.start_inst(items);
                self.push(items, Vec::new(), false);
            }
            End::Anchors(anchors) => {
                let items = Both::new(|side| Some(anchors[side]));
                self.start_inst(items);
                let effects = self
                    .emitter
                    .anchors(self.builder.site(), anchors)
                    .map_err(|reason| not_understood(anchors.after, &reason))?;
                if effects.is_none() {
                    self.report_change(items, "");
                }
                self.push(items, effects.unwrap_or_default(), false);
            }
            End::Mismatch(items) if items.before.is_none() && items.after.is_none() => {
                return Err(Finding::new(rule::NOT_UNDERSTOOD, pair.after.line, "an endless loop has no counterpart"));
            }
            End::Mismatch(items) => {
                self.start_inst(items);
                match (items.before, items.after) {
                    (Some(_), Some(_)) => self.report_change(items, ""),
                    (Some(_), None) => self.report(rule::LOST, items.before, "on this path the pass lost "),
                    _ => self.report(rule::ADDED, items.after, "on this path the pass added "),
                }
                self.push(items, Vec::new(), false);
            }
        }
        Ok(())
    }

    /// Holds each pair of accesses that changed places against what the dump shows of their addresses.
    fn check_order(&mut self, steps: &Steps<'a>) -> Result<(), Finding> {
        let pair = self.prepared.pair;
        for crossing in aliasing::crossings(pair.subtarget, steps) {
            let (first, second) = (&steps.before[crossing.first], &steps.before[crossing.second]);
            let moved = steps.after[second.partner.expect("only paired accesses cross")].item;
            match crossing.relation {
                Relation::Overlapping => {
                    let message = phrase![
                        code(Some(second.item)),
                        " now comes before ",
                        code(Some(first.item)),
                        ", which accesses the same bytes"
                    ];
                    let finding = Finding::new(rule::REORDERED, moved.instruction.line, message);
                    self.placed.after.entry((moved.block, moved.index)).or_default().push(finding);
                }
                Relation::Unknown if pair.may(Freedom::AsksAliases) => self.assumes_alias_analysis = true,
                _ => {
                    return Err(not_understood(
                        moved,
                        "it passes another access, and nothing shows that the two are apart",
                    ));
                }
            }
        }
        Ok(())
    }

    fn start_inst(&mut self, items: Both<Option<Item>>) {
        self.builder.start_inst(items.after.or(items.before).expect("a row has a side").instruction.line);
        for side in
            SIDES.into_iter().filter(|&side| !self.placed[side].is_empty()).collect::<smallvec::SmallVec<[_; 2]>>()
        {
            let findings = items[side].and_then(|item| self.placed[side].remove(&(item.block, item.index)));
            let (site, line) = (self.builder.site(), self.builder.line());
            self.builder
                .function
                .findings
                .extend(findings.into_iter().flatten().map(|finding| Finding { line, ..finding }.at(site)));
        }
    }

    fn report(&mut self, rule: Rule, item: Option<Item>, words: &str) {
        self.builder.report(rule, phrase![words, code(item)]);
    }

    fn report_change(&mut self, items: Both<Option<Item>>, noun: &str) {
        let address =
            |side: Side| Some(self.prepared.facts.frames.as_ref()?.at(side, items[side]?).addresses.first()?.1);
        if let Some((before, after)) =
            address(Side::Before).zip(address(Side::After)).filter(|(before, after)| before != after)
        {
            let opcode = Fragment::code(items.after.map_or("", |item| item.instruction.name));
            let place = format!(
                " accesses {after}, but its operand is at {before}, where sp is the stack pointer at the entry"
            );
            return self.builder.report(rule::CHANGED, phrase![opcode, place]);
        }
        let noun = if noun.is_empty() { String::new() } else { format!("{noun} ") };
        self.builder.report(
            rule::CHANGED,
            phrase!["on this path the pass put ", code(items.after), " in place of ", noun, code(items.before)],
        );
    }

    fn push(&mut self, items: Both<Option<Item>>, effects: Vec<Effect>, is_moved: bool) {
        let shown = items.after.or(items.before).expect("a row has a side");
        let mut inst = Inst {
            line: shown.instruction.line,
            before_line: items.after.and(items.before).map(|item| item.instruction.line),
            is_call: shown.instruction.is(Flag::Call),
            is_moved,
            effects,
            ..Inst::default()
        };
        if self.text == Text::Rendered {
            display::fill(self.prepared.pair, self.prepared.facts.frames.as_ref(), &mut inst, items);
        }
        self.builder.push(inst);
    }

    fn finish(self) -> Lowered {
        let Self { emitter, builder, placed, assumes_alias_analysis, .. } = self;
        let mut function = builder.function;
        // These are about instructions that have no row.
        if function.findings.is_empty() {
            function.findings.extend(
                placed
                    .before
                    .into_values()
                    .chain(placed.after.into_values())
                    .flatten()
                    .sorted_by_key(|finding| finding.line),
            );
        }
        let has_partial_copy = emitter.describer.has_partial_copy;
        let (commutables, mask_doubt) = emitter.finish(&mut function);
        Lowered { function, commutables, has_partial_copy, assumes_alias_analysis, mask_doubt }
    }
}

fn other(side: Side) -> Side {
    if side == Side::Before { Side::After } else { Side::Before }
}

/// An edge's PHIs stand just ahead of their block.
fn position(point: Point) -> (usize, usize) {
    match point {
        Point::Edge { to, .. } => (to, 0),
        Point::At { block, index } | Point::Taken { block, index } => (block, index + 1),
        Point::Round { block } => (block, usize::MAX),
        Point::Nowhere => (usize::MAX, 0),
    }
}
