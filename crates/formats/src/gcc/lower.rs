//! From a pair of listings to blocks of effects.

use super::asm::Asm;
use super::calls::Damage;
use super::guess::Guess;
use super::listing::{Insn, Kind};
use super::paired;
use super::prepare::{Pair, Prepared};
use super::product::{self, Block, Code, Row};
use super::render::Renderer;
use super::rows::{Choices, Rows};
use super::step::{Expr, Runs, Set, Step};
use super::storage;
use super::terms::Terms;
use compact_str::{CompactString, ToCompactString, format_compact};
use itertools::Itertools;
use regscope_core::ir::{BlockId, Builder, EdgeKind, Effect, Equation, Function, Inst, Side, Site, Stage, StorageKind};
use regscope_core::{Finding, rule};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

pub struct Lowered {
    pub function: Function,
    /// The instructions that can be read in several ways, by their UIDs, with how many.
    pub doubtful: Vec<(u32, usize)>,
    /// Whether a result was left opaque only because what is computed again is said to be for another pseudo.
    pub rests_on_origins: bool,
}

#[derive(Clone, Copy)]
pub struct Lowering<'l> {
    pub pair: &'l Pair<'l>,
    pub prepared: &'l Prepared,
    /// Whether to go by the pseudo that GCC says a register stands for. That keeps terms few, but it may name a copy.
    pub follows_origins: bool,
    /// With its name and its line.
    pub empty: &'l Function,
    pub with_text: bool,
}

impl Lowering<'_> {
    fn code(&self, side: Side) -> Code<'_> {
        let index = side as usize;
        Code { listing: &self.pair.listings[index], flow: &self.pair.flows[index], steps: &self.prepared.steps[index] }
    }

    fn insn(&self, side: Side, index: Option<usize>) -> Option<(&Insn<'_>, &Step)> {
        let code = self.code(side);
        index.map(|index| (&code.listing.insns[index], &code.steps[index]))
    }

    pub fn lower(&self, choices: &Choices) -> Lowered {
        let blocks = match product::pair(self.code(Side::Before), self.code(Side::After)) {
            Ok(blocks) => blocks,
            Err(finding) => {
                return Lowered { function: self.after_alone(finding), doubtful: Vec::new(), rests_on_origins: false };
            }
        };
        let mut rows = self.start(choices);
        let mut guesses = vec![None; blocks.len()];
        guesses[0] = Some(Rc::new(self.enter(&mut rows)));
        let mut names = FxHashMap::default();
        for (index, block) in blocks.iter().enumerate() {
            rows.guess = guesses[index].take().map(Rc::unwrap_or_clone).unwrap_or_default();
            self.start_block(&mut rows, block, &mut names);
            self.block(&mut rows, block);
            let guess = Rc::new(std::mem::take(&mut rows.guess));
            for &next in block.exits.iter().chain(&block.abnormal).filter(|&&next| next > index) {
                guesses[next].get_or_insert_with(|| guess.clone());
            }
        }
        self.finish(rows)
    }

    fn start<'c>(&self, choices: &'c Choices) -> Rows<'c> {
        let mut storage = self.prepared.storage.clone();
        let lasting = self.prepared.steps[0].iter().filter_map(|step| match &step.note {
            Some((Expr::Memory(memory), true)) => Some(memory.class.clone()),
            _ => None,
        });
        let terms = Terms::new(&mut storage.spaces, lasting.collect(), storage.target.is_big_endian);
        Rows {
            builder: Builder::new(self.empty.clone()),
            storage,
            terms,
            effects: Vec::new(),
            guess: Guess::default(),
            reloads: Vec::new(),
            owed: Vec::new(),
            homes: self.homes(),
            definitions: Vec::new(),
            recomputed: FxHashMap::default(),
            untaken: Vec::new(),
            choices,
            doubtful: Vec::new(),
            uid: 0,
        }
    }

    /// From GCC 13 on, a pseudo that lives across a pure call may be saved to where it was loaded from. No note says so.
    fn homes(&self) -> FxHashSet<CompactString> {
        let (mut homes, mut loaded) = (FxHashSet::default(), Vec::new());
        for (insn, step) in self.pair.listings[0].insns.iter().zip(&self.prepared.steps[0]) {
            match &step.sets[..] {
                _ if insn.is_pure_call() => homes.extend(loaded.drain(..).cloned()),
                _ if insn.kind == Kind::Call => loaded.clear(),
                [Set { from: Expr::Memory(memory), .. }] => loaded.push(&memory.class),
                _ => {}
            }
        }
        homes
    }

    fn enter(&self, rows: &mut Rows) -> Guess {
        let storage = &rows.storage;
        let in_place = |number| {
            Some(Equation::new(storage.mentioned(Side::Before, number)?, storage.mentioned(Side::After, number)?))
        };
        let arriving = storage
            .precoloured()
            .into_iter()
            .filter_map(in_place)
            .chain(self.prepared.frame.parameters)
            .chain([rows.terms.memory]);
        let is_pseudo = |space: &regscope_core::ir::Space| {
            space.side == Side::Before && space.storage == StorageKind::Virtual && !space.is_scratch
        };
        let pseudos: Runs = storage
            .spaces
            .iter()
            .filter(|(_, space)| is_pseudo(space))
            .map(|(id, _)| storage.spaces.whole(id))
            .collect();
        rows.emit(Effect::Write(arriving.collect()));
        rows.lose(Side::Before, &pseudos);
        // Each parameter in memory has a content of its own.
        if let Some(Equation { value, location }) = self.prepared.frame.parameters {
            for &(start, len, _) in &rows.storage.spaces[value.space].parts {
                rows.guess.write(&[value.slice(start, len), location.slice(start, len)]);
            }
        }
        rows.builder.function.entry = std::mem::take(&mut rows.effects);
        std::mem::take(&mut rows.guess)
    }

    fn start_block(&self, rows: &mut Rows, block: &Block, names: &mut FxHashMap<String, usize>) {
        let listed = &self.pair.listings[1].blocks;
        let name = match (listed.get(block.origin), block.is_edge) {
            (Some(listed), false) => format!("bb{}", listed.number),
            (Some(listed), true) => format!("to_bb{}", listed.number),
            (None, _) => "exit".into(),
        };
        let count = *names.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let line = listed[block.origin.min(listed.len() - 1)].line;
        rows.builder.start_block(if count == 1 { name } else { format!("{name}.{count}") }, line);
    }

    fn block(&self, rows: &mut Rows, block: &Block) {
        for (index, &row) in block.rows.iter().enumerate() {
            self.row(rows, row, if index + 1 == block.rows.len() { &block.abnormal } else { &[] });
        }
        rows.settle_debts();
        rows.forget_reloads();
        if block.returns {
            self.leave(rows);
        }
        for &next in &block.exits {
            rows.builder.branch(BlockId::new(next), Vec::new());
        }
    }

    /// The result must still be in its registers at the very end.
    fn leave(&self, rows: &mut Rows) {
        let markers = self.prepared.steps[0].iter().filter(|step| step.is_marker).flat_map(|step| &step.uses);
        let at_exit: FxHashSet<_> = self.pair.listings[0]
            .registers("exit block uses")
            .filter_map(|it| rows.storage.mentioned(Side::Before, it))
            .map(|it| it.space)
            .collect();
        let results =
            markers.filter_map(Expr::place).flat_map(|place| &place.runs).filter(|run| at_exit.contains(&run.space));
        let results = results.copied().unique().collect_vec();
        let line = rows.builder.function.blocks.last().map_or(self.empty.line, |block| block.line);
        rows.builder.start_inst(line);
        rows.read_in_place(&results);
        let names = results.iter().map(|&run| &rows.storage.spaces[run.space].name).join(", ");
        let (text, effects) =
            (Some(format!("return {names}").trim_end().to_owned()), std::mem::take(&mut rows.effects));
        rows.builder.push(Inst {
            id: "end".into(),
            operation: "return".into(),
            before: text.clone(),
            after: text,
            line,
            effects,
            ..Inst::default()
        });
    }

    fn row(&self, rows: &mut Rows, row: Row, abnormal: &[usize]) {
        let (before, after) = (self.insn(Side::Before, row.before), self.insn(Side::After, row.after));
        let Some((shown, _)) = after.or(before) else { return };
        rows.builder.start_inst(shown.line);
        rows.uid = shown.uid;
        if before.is_some() {
            rows.settle_debts();
        }
        let trouble = before.into_iter().chain(after).find_map(|(_, step)| step.trouble.as_ref());
        let mut midway =
            if shown.kind == Kind::Call { self.prepared.calls.damage(shown.uid).effects() } else { Vec::new() };
        for &next in abnormal {
            let unwinding =
                Damage::new(&rows.storage, self.pair.target.exception_data.clone().map(|number| (number, 0)));
            let is_in_full = before.is_some_and(|(_, step)| step.call.as_ref().is_some_and(|call| !call.is_sparing));
            let mut effects = if is_in_full { Vec::new() } else { self.prepared.calls.by_the_abi.effects() };
            effects.extend(unwinding.effects());
            midway.push(rows.builder.leave(EdgeKind::Exception, BlockId::new(next), effects));
        }
        match (trouble, before, after) {
            (Some(trouble), ..) => {
                rows.not_understood(trouble);
                rows.effects.append(&mut midway);
            }
            (_, _, Some((insn, step))) if !step.is_marker && has_pseudo(insn) => {
                rows.builder.report(rule::UNALLOCATED, format!("insn {} still has a pseudo", insn.uid));
                rows.effects.append(&mut midway);
            }
            (None, Some((old, before)), Some((new, after))) => {
                let (is_inverted, stack_pointer) = (product::is_inverted(old, new), self.prepared.stack_pointer);
                rows.paired(paired::Pair { before, after, is_inverted, asm: Asm::of(new), midway, stack_pointer });
            }
            (None, Some((_, step)), None) => rows.alone(Side::Before, step),
            (None, None, Some((_, step))) => rows.alone(Side::After, step),
            (None, None, None) => {}
        }
        for (_, slot) in self.prepared.frame.clashes.iter().filter(|(index, _)| Some(*index) == row.before) {
            rows.builder.report(
                rule::FRAME,
                format!(
                    "insn {} uses memory of the program's at {slot}, where allocation has put a spill slot",
                    shown.uid
                ),
            );
        }
        let inst = Inst {
            effects: std::mem::take(&mut rows.effects),
            ..self.shown(before.map(|it| it.0), after.map(|it| it.0))
        };
        rows.builder.push(inst);
    }

    fn shown(&self, before: Option<&Insn>, after: Option<&Insn>) -> Inst {
        let Some(insn) = after.or(before) else { return Inst::default() };
        let renderer = Renderer { target: self.pair.target, slots: &self.prepared.frame.names };
        let text = |insn: &Insn| if self.with_text { renderer.insn(insn) } else { String::new() };
        Inst {
            id: insn.uid.to_compact_string(),
            operation: Some(insn.name().trim_start_matches('*'))
                .filter(|name| !name.is_empty())
                .unwrap_or(insn.pattern().code)
                .into(),
            before: before.map(text),
            after: after.map(text),
            line: insn.line,
            before_line: before.filter(|_| after.is_some()).map(|insn| insn.line),
            position: self
                .with_text
                .then(|| before.into_iter().chain(after).find_map(Insn::position))
                .flatten()
                .map(Into::into),
            is_call: insn.kind == Kind::Call,
            ..Inst::default()
        }
    }

    /// Where the listings do not pair up, the one after allocation is shown by itself.
    fn after_alone(&self, finding: Finding) -> Function {
        let (Code { listing, flow, .. }, mut builder) = (self.code(Side::After), Builder::new(self.empty.clone()));
        for (index, block) in listing.blocks.iter().enumerate() {
            builder.start_block(format_compact!("bb{}", block.number), block.line);
            for insn in &listing.insns[block.insns.clone()] {
                builder.push(self.shown(None, Some(insn)));
            }
            for next in flow.successors(index).unique().filter(|&next| next < listing.blocks.len()) {
                builder.branch(BlockId::new(next), Vec::new());
            }
        }
        let site = builder.function.insts().find(|(_, inst)| inst.line == finding.line).map(|(site, _)| site);
        Function { stage: Stage::Opaque, findings: vec![Finding { site, ..finding }], ..builder.function }
    }

    fn finish(&self, mut rows: Rows) -> Lowered {
        let mut function = rows.builder.function;
        let mut rests_on_origins = false;
        for definition in &rows.definitions {
            let Some(origins) = rows.recomputed.get(&definition.sides[1].1.key()) else { continue };
            let is_for_it =
                |origin: &Option<u32>| origin.zip(definition.origin).is_none_or(|(left, right)| left == right);
            if self.follows_origins && !origins.iter().any(is_for_it) {
                rests_on_origins = true;
                continue;
            }
            let Site::Inst(block, index) = definition.site else { continue };
            let effects = &mut function.blocks[block.index()].insts[index as usize].effects;
            let Some(at) = effects.iter().position(|effect| matches!(effect, Effect::Write(_))) else { continue };
            let [(values, old), (locations, new)] = &definition.sides;
            // What the write reached beyond the result is still lost.
            let beyond = effects[at].targets().filter_map(|reached| {
                let last = locations.last().filter(|last| last.overlaps(reached) && last.end() < reached.end())?;
                Some(reached.slice(last.len, reached.len - last.len))
            });
            let lost = Effect::clobber(beyond.collect());
            let computed = rows.terms.assign(Side::Before, values, old).into_iter().chain(rows.terms.assign(
                Side::After,
                locations,
                new,
            ));
            effects.splice(at..=at, computed.chain(lost));
        }
        function.spaces = std::mem::take(&mut rows.storage.spaces);
        // A reader's finding leaves the effects incomplete, and the solver would blame what is not at fault.
        let is_whole = |finding: &Finding| finding.rule == rule::CONSTRAINT;
        if !function.findings.iter().all(is_whole) {
            function.stage = Stage::Opaque;
        }
        Lowered { function, doubtful: rows.doubtful.into_iter().unique().collect(), rests_on_origins }
    }
}

fn has_pseudo(insn: &Insn) -> bool {
    let mut found = false;
    insn.pattern().walk(&mut |rtx| found |= rtx.code == "reg" && storage::is_pseudo(rtx));
    found
}
