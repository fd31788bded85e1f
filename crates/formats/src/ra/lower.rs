//! A `.ra` tree into effects.

use super::before;
use super::cut::End;
use super::error::{Error, Result};
use super::listing::{block_ids, constants, resolve, show, show_moves, show_target};
use super::scope::{Place, Scope, extents};
use super::syntax::{
    Argument, Block, Body, Constraint as Written, File, Instruction, Listing, Move, Operand, Statement, Target,
    names_call,
};
use super::tokens::Reference;
use compact_str::ToCompactString;
use itertools::Itertools;
use regscope_core::ir::{self, BlockId, Builder, Bytes, EdgeKind, Effect, Equation, Function, Inst, Side, Stage};
use regscope_core::{Constraint, Fragment, Requirement, phrase, rule};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) fn lower(file: &File, ends: &[End]) -> Result<Function> {
    let listing = file.after.as_ref().or(file.before.as_ref()).expect("a unit has a listing");
    let function = Function { name: listing.name.clone(), line: listing.line, ..Function::default() };
    let mut lowering = Lowering {
        scope: Scope::new(&file.declarations)?,
        listing,
        blocks: block_ids(listing)?,
        constants: constants(listing),
        is_allocated: file.after.is_some(),
        builder: Builder::new(function),
    };
    lowering.body()?;
    lowering.directives()?;
    let mut function = Function { spaces: lowering.scope.into_spaces(), ..lowering.builder.function };
    for (space, extent) in extents(&function).into_iter().enumerate() {
        let space = &mut function.spaces[ir::SpaceId::new(space)];
        if space.side == Side::Before && space.size == 0 {
            space.size = extent;
        }
    }
    let shortened = ends.iter().find_map(|end| end.in_one_of_two(file));
    if let Some(cut) = shortened.as_ref().filter(|_| ends.iter().any(|end| !end.has_line_end)) {
        // What is left of the last line may say anything.
        function.findings.retain(|finding| finding.line != cut.line);
        function.stage = Stage::Opaque;
    }
    let cut = shortened.or_else(|| ends.iter().find_map(|end| end.in_a_line(file)));
    match (&file.before, &file.after) {
        (Some(_), Some(_)) if cut.is_some() => function.unchecked.push("structure: a listing is cut off".into()),
        (Some(before), Some(after)) => drop(function.findings.splice(..0, before::compare(before, after)?)),
        (Some(before), None) => {
            function.stage = Stage::Unallocated;
            function.findings.extend(before::check_alone(before)?);
            function.notes.push(format!("to check an allocation, add `function {}(…)`, with locations", before.name));
        }
        _ => function.unchecked.push("structure: the file has no before listing".into()),
    }
    function.findings.extend(cut);
    // A converted file states findings that its ordinary lines may also give.
    function.findings = function
        .findings
        .into_iter()
        .unique_by(|finding| (finding.site.ok_or(finding.line), finding.message.to_string()))
        .collect();
    function.unchecked = function.unchecked.into_iter().unique().collect();
    Ok(function)
}

pub(super) struct Lowering<'a> {
    pub scope: Scope,
    pub listing: &'a Listing<'a>,
    blocks: FxHashMap<&'a str, BlockId>,
    constants: FxHashMap<&'a str, bool>,
    is_allocated: bool,
    pub builder: Builder,
}

impl Lowering<'_> {
    fn body(&mut self) -> Result<()> {
        let parameters = self.pairs(self.listing.parameters.iter())?;
        self.builder.function.entry.push(Effect::Write(parameters));
        let mut number = 0;
        for block in &self.listing.blocks {
            self.builder.start_block(block.name.as_str(), block.line);
            for statement in &block.statements {
                self.builder.start_inst(statement.line);
                let id = statement.id.as_deref().map_or_else(|| number.to_compact_string(), Into::into);
                let inst = self.inst(statement)?;
                let is_call = statement.is_call.unwrap_or(inst.is_call);
                self.builder.push(Inst { id, line: statement.line, is_call, ..inst });
                number += 1;
            }
            Self::show_successors(block, self.builder.insts_mut());
            for target in &block.successors {
                let (to, effects) = self.edge(target)?;
                self.builder.branch(to, effects);
            }
        }
        Ok(())
    }

    fn show_successors(block: &Block, insts: &mut [Inst]) {
        let is_instruction = matches!(block.statements.last(), Some(Statement { body: Body::Instruction(_), .. }));
        let Some(last) =
            insts.last_mut().filter(|last| is_instruction && block.successors.iter().any(|to| to.line == last.line))
        else {
            return;
        };
        if let Some(text) = &mut last.before {
            *text += &format!(" → {}", block.successors.iter().map(show_target).join(", "));
        }
        if let Some(text) = &mut last.after {
            *text += &format!(" → {}", block.successors.iter().map(|target| &target.name).join(", "));
        }
    }

    /// An edge that leaves from the instruction being lowered.
    pub fn leave(&mut self, kind: EdgeKind, target: &Target) -> Result<Effect> {
        let (to, effects) = self.edge(target)?;
        Ok(self.builder.leave(kind, to, effects))
    }

    /// Where an edge leads, and its effects.
    fn edge(&mut self, target: &Target) -> Result<(BlockId, Vec<Effect>)> {
        let to = resolve(self.listing, &self.blocks, target)?;
        let mut effects = match target.effects.clone() {
            Some(mut tokens) => self.effects(&mut tokens, false)?,
            None => Vec::new(),
        };
        let parameters = &self.listing.blocks[to.index()].parameters;
        if let Some(repeated) = parameters.iter().duplicates_by(|parameter| parameter.to_string()).next() {
            return Err(Error(self.listing.blocks[to.index()].line, format!("two parameters are named `{repeated}`")));
        }
        if !parameters.is_empty() {
            let renames =
                parameters.iter().zip(&target.arguments).map(|(to, from)| self.scope.rename(target.line, to, from));
            effects.push(Effect::Copy(Side::Before, renames.try_collect()?));
        }
        Ok((to, effects))
    }

    fn inst(&mut self, statement: &Statement) -> Result<Inst> {
        match &statement.body {
            Body::Instruction(instruction) => self.instruction(instruction),
            Body::Moves { moves, clobbers } => self.moves(moves, clobbers),
            Body::Raw(tokens) => self.raw_inst(&mut tokens.clone()),
        }
    }

    /// `None` for an operand without a location.
    fn held(&mut self, operand: &Operand) -> Result<Option<(Bytes, Place)>> {
        if operand.location.is_none() && self.is_allocated && self.builder.function.stage != Stage::Opaque {
            self.builder
                .report(rule::UNALLOCATED, phrase![Fragment::Value(operand.value.to_string()), " has no location"]);
            self.builder.function.stage = Stage::Opaque;
        }
        let location = operand.location.as_ref().filter(|_| self.is_allocated);
        location.map(|location| self.scope.held(self.builder.line(), &operand.value, location)).transpose()
    }

    fn pairs<'o>(&mut self, operands: impl Iterator<Item = &'o Operand>) -> Result<SmallVec<[Equation; 1]>> {
        let mut pairs = SmallVec::new();
        for operand in operands {
            if let Some((value, place)) = self.held(operand)? {
                pairs.extend(Equation::zip(&[value], &place));
            }
        }
        Ok(pairs)
    }

    fn clobber(&self, clobbers: &[Reference]) -> Result<Option<Effect>> {
        let locations =
            if self.is_allocated { self.scope.locations(self.builder.line(), clobbers)? } else { Vec::new() };
        Ok(Effect::clobber(locations))
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<Inst> {
        let is_copy = instruction.op == "copy" && self.is_allocated;
        let effects = if is_copy { self.copy(instruction)? } else { self.operation(instruction)? };
        let mut after = show(instruction, show_location);
        if !instruction.clobbers.is_empty() {
            after += &format!(" clobbers {}", instruction.clobbers.iter().join(" "));
        }
        let mut before = show(instruction, |operand| operand.value.to_string());
        if let Some(handler) = &instruction.raises {
            before += &format!(" raises {}", show_target(handler));
        }
        let operation = [instruction.op.as_str()].into_iter().chain(instruction.texts()).join(" ");
        Ok(Inst {
            is_call: names_call(&operation),
            operation: operation.into(),
            before: Some(before),
            after: self.is_allocated.then_some(after),
            constraints: self.constraints(instruction)?,
            effects,
            ..Inst::default()
        })
    }

    fn operation(&mut self, instruction: &Instruction) -> Result<Vec<Effect>> {
        let results = |early: bool| {
            instruction.results.iter().filter(move |result| result.constraints.contains(&Written::Early) == early)
        };

        let mut effects = Vec::from_iter(Effect::write(self.pairs(results(true))?));
        effects.extend(self.pairs(instruction.value_arguments())?.into_iter().map(Effect::Read));
        effects.extend(self.clobber(&instruction.clobbers)?);
        if let Some(handler) = &instruction.raises {
            effects.push(self.leave(EdgeKind::Exception, handler)?);
        }
        effects.extend(Effect::write(self.pairs(results(false))?));
        Ok(effects)
    }

    fn copy(&mut self, instruction: &Instruction) -> Result<Vec<Effect>> {
        let form = || {
            Error(self.builder.line(), "a copy is written `y@r1 = copy x@r0`, and neither clobbers nor raises".into())
        };
        let ([to], [Argument::Value(from)], [], None) =
            (&instruction.results[..], &instruction.arguments[..], &instruction.clobbers[..], &instruction.raises)
        else {
            return Err(form());
        };
        self.pairs([to, from].into_iter())?;
        let mut effects =
            vec![Effect::Copy(Side::Before, [self.scope.rename(self.builder.line(), &to.value, &from.value)?].into())];
        if let Some((to, from)) = to.location.as_ref().zip(from.location.as_ref()) {
            effects.push(Effect::Copy(Side::After, self.scope.moves(self.builder.line(), to, from)?));
        }
        Ok(effects)
    }

    fn constraints(&mut self, instruction: &Instruction) -> Result<Vec<Constraint>> {
        let mut constraints = Vec::new();
        for operand in instruction.results.iter().chain(instruction.value_arguments()) {
            let Some((value, location)) = self.held(operand)? else { continue };
            for written in &operand.constraints {
                let requirement = match written {
                    Written::Early => continue,
                    Written::Register => Requirement::Register,
                    Written::Stack => Requirement::Stack,
                    Written::Fixed(place) => Requirement::Fixed(self.scope.location(self.builder.line(), place)?),
                    Written::Reuse(index) => {
                        let input = instruction.value_arguments().nth(*index as usize);
                        let input = input.ok_or_else(|| {
                            Error(self.builder.line(), format!("there is no value argument {index} to reuse"))
                        })?;
                        let Some((input, place)) = self.held(input)? else { continue };
                        Requirement::Reuse(input, place)
                    }
                };
                constraints.push(Constraint { value, location: location.clone(), requirement });
            }
        }
        Ok(constraints)
    }

    fn moves(&mut self, moves: &[Move], clobbers: &[Reference]) -> Result<Inst> {
        let mut inst = Inst { operation: "move".into(), after: Some(show_moves(moves)), ..Inst::default() };
        if !self.is_allocated {
            return Ok(inst);
        }
        let (mut copies, mut recreations) = (SmallVec::new(), Vec::new());
        let mut written: Vec<(Bytes, &Reference)> = Vec::new();
        for Move { to, from, is_remat } in moves {
            written.extend(self.scope.location(self.builder.line(), to)?.into_iter().map(|run| (run, to)));
            if !is_remat {
                copies.extend(self.scope.moves(self.builder.line(), to, from)?);
                continue;
            }
            inst.operation = "remat".into();
            recreations.extend(self.scope.equations(self.builder.line(), from, to)?.into_iter().map(Effect::Remat));
            if self.constants.get(from.name.as_str()) != Some(&true) {
                let value = Fragment::Value(from.name.clone());
                self.builder.report(
                    rule::ILLEGAL_REMAT,
                    phrase![value, " cannot be recomputed: its only definition must be a const"],
                );
            }
        }
        written.sort_by_key(|&(run, _)| run);
        if let Some((_, (_, location))) = written.iter().tuple_windows().find(|(low, high)| low.0.overlaps(high.0)) {
            self.builder.report(
                rule::ILLEGAL_MOVE,
                phrase!["two moves write ", Fragment::Location(location.to_string()), " at once"],
            );
        }
        inst.effects.extend(Effect::moves(copies));
        inst.effects.extend(self.clobber(clobbers)?);
        inst.effects.extend(recreations);
        if !clobbers.is_empty() {
            inst.after = Some(format!("{} clobbers {}", show_moves(moves), clobbers.iter().join(" ")));
        }
        Ok(inst)
    }
}

/// A register that a pass left alone is written `%3@%3[0..8]`. Its row must read the same on both sides.
fn show_location(operand: &Operand) -> String {
    let value = operand.value.to_string();
    let location = operand.location.as_ref().map(ToString::to_string);
    location.filter(|location| !location.starts_with(&format!("{value}[0.."))).unwrap_or(value)
}
