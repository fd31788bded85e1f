//! OxCaml's graphs into effects.

use super::class::Class;
use super::dot::{self, COMMAND, Graph, Kind};
use super::instruction::Instruction;
use super::machine;
use super::operand::{Location, Place, place};
use super::operation::Operation;
use super::outline::{Code, Column, Parsed, listing};
use super::storage::Storage;
use super::target::{Architecture, Target};
use crate::{InputError, Unit, cut};
use itertools::Itertools;
use regscope_core::ir::{Assignment, Builder, Bytes, EdgeKind, Effect, Equation, Function, Inst, Side, Stage};
use regscope_core::{Finding, Fragment, Phrase, Rule, phrase, rule, structure};
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub(super) fn lower(unit: &Unit) -> Result<Function, InputError> {
    if let Some(span) = unit.spans.iter().find(|span| !dot::is_closed(span)) {
        return Ok(cut::truncated(unit, cut::last_line(span).0, "the graph is cut off: it has no closing `}`"));
    }
    let graphs: Vec<Graph> = unit.spans.iter().map(Graph::parse).try_collect()?;
    let (first, last) = (&graphs[0], &graphs[graphs.len() - 1]);
    let columns = (Column::new(first, false), Column::new(last, true));
    let target = choose_target(unit, last, columns.0.texts().chain(columns.1.texts()))?;
    let (before, after) = (columns.0.parse(unit, target.architecture)?, columns.1.parse(unit, target.architecture)?);

    let mut function =
        Function { name: unit.name.clone(), line: last.line, target: Some(target.name.into()), ..Function::default() };
    match (first.kind, last.kind) {
        (Kind::Before, Kind::After) => {
            function.findings = structure::compare(&listing(first, &before), &listing(last, &after))
        }
        (Kind::Before, _) => {
            function.stage = Stage::Unallocated;
            function.findings = structure::check_input(&listing(first, &before));
            match &unit.hint {
                Some(hint) => function.findings.push(cut::finding(first.line, hint)),
                None => function
                    .notes
                    .push("this is the code before allocation: give after.dot with it, or annot.dot instead".into()),
            }
        }
        (Kind::After, _) => {
            let message = "this is the code after allocation, without the code before";
            let help =
                format!("give the function's before.dot with it, or annot.dot instead; `{COMMAND}` writes all three");
            let help = unit.hint.iter().chain([&help]).join("; ");
            function.findings.push(Finding::new(rule::MISSING_LISTING, last.line, message).with_help(help));
        }
        _ => {
            function.findings = structure::check_output(&listing(last, &after));
            function
                .unchecked
                .push("structure: annot.dot does not show the original order; give before.dot and after.dot".into());
        }
    }
    if !function.findings.is_empty() {
        function.stage = Stage::Opaque;
    }
    if function.stage == Stage::Allocated {
        function
            .unchecked
            .push("parameters: no dump lists them, so any pinned register may arrive in its own place".into());
    }
    if unit.target.is_none() && function.stage != Stage::Unallocated {
        function.notes.push(format!("assumed target {}: {}", target.name, target.assumption()));
    }

    let mut lowering = Lowering {
        is_comparable: function.stage == Stage::Allocated,
        builder: Builder::new(function),
        storage: Storage::new(target.architecture),
        target,

        clobbers: FxHashMap::default(),
    };
    lowering.meet_operands(&before, &after);
    let originals: FxHashMap<&str, &Parsed> =
        before.iter().flatten().flatten().map(|parsed| (parsed.id, parsed)).collect();
    let shown = if last.kind == Kind::Before { &before } else { &after };
    for (index, (block, code)) in last.blocks.iter().zip(shown).enumerate() {
        lowering.builder.start_block(format!("L{}", block.label), block.line);
        for (position, parsed) in code.iter().flatten().enumerate() {
            lowering.builder.start_inst(parsed.line);
            let original = if last.kind == Kind::Annotated {
                before[index][position].as_ref()
            } else {
                originals.get(parsed.id).copied()
            };
            let inst = lowering.inst(parsed, original, last.kind != Kind::Before);
            lowering.builder.push(inst);
        }
        for &to in code.iter().flatten().flat_map(|parsed| &parsed.targets).unique() {
            lowering.builder.branch(to, Vec::new());
        }
    }
    let arrives = |location: Location| matches!(location, Location::Register(_) | Location::Passing("par" | "ds", _));
    let entry = vec![Effect::Write(lowering.storage.pinned_in_place(arrives).collect())];
    Ok(Function { entry, spaces: lowering.storage.spaces, ..lowering.builder.function })
}

fn choose_target<'a, 't>(
    unit: &'a Unit,
    graph: &Graph,
    texts: impl Iterator<Item = &'t str>,
) -> Result<Target<'a>, InputError> {
    let (mut is_amd64, mut is_old_dialect) = (false, false);
    for text in texts {
        let code = || text.split('"').step_by(2);
        is_amd64 |= code()
            .flat_map(|code| code.split([' ', '[', '?', '(']))
            .any(|word| word.starts_with("%r") || word.contains("mm") && word.starts_with('%'));
        is_old_dialect |= ["Return", "Raise", "reload retaddr", "prologue", "Call_no_return"]
            .iter()
            .any(|word| text.starts_with(word));
    }
    let (architecture, default) =
        if is_amd64 { (Architecture::Amd64, "amd64") } else { (Architecture::Arm64, "arm64") };
    match unit.target.as_deref().unwrap_or(default) {
        name if name.starts_with(default) => Ok(Target { architecture, name, is_old_dialect }),
        name => {
            Err(unit.error(graph.line, format!("the registers of {} are those of {default}, not {name}", unit.name)))
        }
    }
}

struct Lowering<'a> {
    builder: Builder,
    storage: Storage<'a>,
    target: Target<'a>,
    /// Whether there are two listings of one structure. If not, the instructions' own faults would be echoes.
    is_comparable: bool,

    clobbers: FxHashMap<Class, Arc<[Bytes]>>,
}

impl<'a> Lowering<'a> {
    /// What a call destroys is listed in terms of the registers that the function uses, so those come first.
    fn meet_operands(&mut self, before: &Code<'a>, after: &Code<'a>) {
        let instructions = before.iter().chain(after).flatten().flatten().map(|parsed| &parsed.instruction);
        for operand in instructions.flat_map(|instruction| &instruction.operands) {
            if let Some(place) = operand.place {
                self.storage.location(place, place.width);
            }
            if let Some(variable) = operand.variable.filter(|variable| variable.is_pinned) {
                self.storage.value(variable, *operand);
            }
        }
    }

    /// Reports a fault that leaves the instruction's effects unknown.
    fn give_up(&mut self, rule: Rule, message: Phrase) -> Option<Vec<Effect>> {
        self.builder.report(rule, message);
        None
    }

    fn inst(&mut self, parsed: &Parsed<'a>, original: Option<&Parsed<'a>>, is_allocated: bool) -> Inst {
        let mut inst = Inst {
            id: parsed.id.into(),
            operation: mnemonic(&parsed.instruction).into(),
            before: original.map(|original| original.instruction.shown.clone()),
            after: is_allocated.then(|| parsed.instruction.shown.clone()),
            line: parsed.line,
            before_line: original.map(|original| original.line).filter(|&line| line != parsed.line),
            is_call: is_call(&parsed.instruction),
            ..Inst::default()
        };
        let effects = if self.is_comparable {
            self.effects(parsed, original.map(|original| &original.instruction))
        } else {
            None
        };
        if effects.is_none() && self.builder.function.stage == Stage::Allocated {
            self.builder.function.stage = Stage::Opaque;
        }
        inst.effects = effects.unwrap_or_default();
        if let Some(to) = parsed.handler {
            let bucket = self
                .storage
                .pinned_in_place(|location| location == Location::Register(Target::EXCEPTION_BUCKET))
                .collect();
            let effects = vec![
                Effect::Clobber(self.storage.registers().map(|(_, bytes)| bytes).collect()),
                Effect::Write(bucket),
            ];
            let leave = self.builder.leave(EdgeKind::Exception, to, effects);
            let results = inst.effects.iter().position(|effect| matches!(effect, Effect::Write(_)));
            inst.effects.insert(results.unwrap_or(inst.effects.len()), leave);
        }
        inst
    }

    fn effects(&mut self, parsed: &Parsed<'a>, original: Option<&Instruction<'a>>) -> Option<Vec<Effect>> {
        let instruction = &parsed.instruction;
        let text = || Fragment::code(&instruction.shown);
        let Some(operation) = Operation::recognise(instruction, original) else {
            return self.give_up(rule::NOT_UNDERSTOOD, phrase!["what ", text(), " destroys is not known"]);
        };
        let places: Option<Vec<_>> = instruction
            .operands
            .iter()
            .map(|operand| operand.place.filter(|place| place.location != Location::Unknown))
            .collect();
        let Some(places) = places else {
            return self.give_up(rule::UNALLOCATED, phrase!["an operand of ", text(), " has no location"]);
        };
        self.check_reserved(&places);
        let Some(original) = original else {
            return match (operation.class, &places[..]) {
                (Class::Goto, _) if parsed.handler.is_none() => Some(Vec::new()),
                (Class::Move | Class::Spill, &[to, from]) => {
                    if let Some((rule, message)) = machine::check_move(&instruction.shown, to, from) {
                        self.builder.report(rule, message);
                    }
                    let copy =
                        Assignment::new(self.storage.location(to, from.width), self.storage.location(from, to.width));
                    Some(vec![Effect::Copy(Side::After, [copy].into())])
                }
                _ => self
                    .give_up(rule::ADDED, phrase![text(), " is new, but the allocator may add only moves and jumps"]),
            };
        };
        if original.skeleton != instruction.skeleton || original.operands.len() != places.len() {
            return self.give_up(
                rule::CHANGED,
                phrase![text(), " was ", Fragment::code(&original.shown), " before allocation"],
            );
        }

        let mut pairs = Vec::new();
        for (operand, place) in original.operands.iter().zip(places.iter().copied()) {
            let variable = operand.variable?;
            if variable.is_pinned != operand.place.is_some() {
                let diagnostic = if variable.is_pinned {
                    " is pinned, but to no location"
                } else {
                    " has a location before allocation, but is not pinned"
                };
                return self.give_up(rule::ALREADY_ALLOCATED, phrase![Fragment::code(variable.text), diagnostic]);
            }
            if let Some(pin) = operand.place.filter(|pin| pin.location != place.location) {
                let (value, location) =
                    (Fragment::Value(format!("R[{}]", pin.text)), Fragment::Location(place.text.into()));
                return self.give_up(rule::CONSTRAINT, phrase![value, " is pinned, but is in ", location]);
            }
            if place.width < variable.width {
                let (value, location) = (Fragment::Value(variable.text.into()), Fragment::Location(place.text.into()));
                return self.give_up(rule::CONSTRAINT, phrase![value, " does not fit in ", location]);
            }
            pairs.push(Equation::new(
                self.storage.value(variable, *operand),
                self.storage.location(place, variable.width),
            ));
        }
        for (rule, message) in machine::check(self.target, &operation, original, &places) {
            self.builder.report(rule, message);
        }
        Some(self.original(&operation, instruction, &pairs))
    }

    fn check_reserved(&mut self, places: &[Place<'a>]) {
        let is_reserved = |place: &&Place| match place.location {
            Location::Register(register) => self.target.reserves(register),
            // Only the words that the function passes or receives are its own.
            Location::Passing(..) => !self.storage.is_pinned(place.location),
            Location::Spill(_) | Location::Unknown => false,
        };
        if let Some(place) = places.iter().find(is_reserved) {
            self.builder.report(
                rule::RESERVED,
                phrase![Fragment::Location(place.text.into()), " is reserved, and cannot be allocated"],
            );
        }
    }

    fn original(&mut self, operation: &Operation, instruction: &Instruction, pairs: &[Equation]) -> Vec<Effect> {
        let (results, arguments) = pairs.split_at(instruction.result_count);
        if let (Class::Move, [to], [from]) = (operation.class, results, arguments)
            && to.location.space == from.location.space
        {
            let stays = Assignment::new(to.location, from.location);
            return vec![
                Effect::Copy(Side::Before, [Assignment::new(to.value, from.value)].into()),
                Effect::Copy(Side::After, [stays].into()),
            ];
        }
        let mut effects = arguments.iter().unique().map(|&pair| Effect::Read(pair)).collect_vec();
        if operation.has_hidden_argument {
            effects.extend(self.first_c_argument().map(Effect::Read));
        }
        if operation.hides_address {
            let note = format!("operands: {} prints only the first register of its address", mnemonic(instruction));
            if !self.builder.function.unchecked.contains(&note) {
                self.builder.function.unchecked.push(note);
            }
        }
        let destroyed = self.clobbers.entry(operation.class).or_insert_with(|| {
            self.storage
                .registers()
                .filter(|&(register, _)| self.target.destroys(operation.class, register))
                .map(|(_, bytes)| bytes)
                .chain(self.storage.outgoing().filter(|_| operation.class == Class::Call))
                .collect()
        });
        if !destroyed.is_empty() {
            effects.push(Effect::Clobber(destroyed.clone()));
        }
        effects.extend(Effect::write(results.into()));
        effects
    }

    fn first_c_argument(&mut self) -> Option<Equation> {
        let place = place(
            self.target.architecture,
            if self.target.architecture == Architecture::Amd64 { "%rdi" } else { "x0" },
        )?;
        Some(Equation::new(self.storage.pinned(place, 8), self.storage.location(place, 8)))
    }
}

fn is_call(instruction: &Instruction) -> bool {
    let opcode = instruction.body().split(' ').next().unwrap_or_default();
    matches!(opcode, "call" | "tailcall" | "extcall" | "call_no_return" | "Call_no_return" | "Invalid")
}

/// A short name for what the instruction does.
fn mnemonic(instruction: &Instruction) -> String {
    match instruction.body().split([' ', '[']).collect_vec()[..] {
        ["_"] => "move".into(),
        ["_", operator, ..] => operator.trim_matches(['(', ')']).into(),
        [_, ..] if instruction.body().contains("] :=") || instruction.body().contains("] +:=") => "store".into(),
        [first, ..] if first != "lock" && instruction.body().contains('[') => "load".into(),
        [first, ..]
            if instruction.operands.len() == 1
                && instruction.result_count == 1
                && !first.starts_with(char::is_alphabetic) =>
        {
            format!("const {}", first.trim_matches('"'))
        }
        [first, ..] => first.into(),
        [] => String::new(),
    }
}
