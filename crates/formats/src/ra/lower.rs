//! A `.ra` tree into effects.

use super::cut::End;
use super::scope::{Place, Scope, extents};
use super::syntax::{
    Argument, Block, Body, Constraint as Written, File, Instruction, Listing, Move, Operand, Statement, Target,
};
use super::tokens::Reference;
use super::{Error, Result, before};
use compact_str::ToCompactString;
use itertools::Itertools;
use regscope_core::ir::{
    self, BlockId, Bytes, Edge, EdgeId, EdgeKind, Effect, Equation, Function, Inst, Line, Side, Site, Stage,
};
use regscope_core::{Constraint, Finding, Fragment, Phrase, Requirement, Rule, phrase, rule};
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
        function,
        site: Site::Entry,
        line: listing.line,
    };
    lowering.body()?;
    lowering.directives()?;
    let mut function = Function { spaces: lowering.scope.spaces, ..lowering.function };
    function.spaces.precolour_by_name();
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

pub(super) fn block_ids<'a>(listing: &'a Listing) -> Result<FxHashMap<&'a str, BlockId>> {
    let mut ids = FxHashMap::default();
    for (index, block) in listing.blocks.iter().enumerate() {
        if ids.insert(block.name.as_str(), BlockId::new(index)).is_some() {
            return Err(Error(block.line, format!("two blocks are named `{}`", block.name)));
        }
    }
    Ok(ids)
}

pub(super) fn resolve(listing: &Listing, ids: &FxHashMap<&str, BlockId>, target: &Target) -> Result<BlockId> {
    let Target { line, name, arguments, .. } = target;
    let id = *ids
        .get(name.as_str())
        .ok_or_else(|| Error(*line, format!("there is no block `{name}`: it is misspelt, or the file is cut off")))?;
    match listing.blocks[id.index()].parameters.len() {
        count if count == arguments.len() => Ok(id),
        count => Err(Error(*line, format!("block `{name}` takes {count} values, but is given {}", arguments.len()))),
    }
}

/// For each value that is defined, whether its only definition is a `const`.
pub(super) fn constants<'a>(listing: &'a Listing) -> FxHashMap<&'a str, bool> {
    let mut constants = FxHashMap::default();
    let mut define = |value: &'a Reference, is_constant| {
        constants.entry(value.name.as_str()).and_modify(|only| *only = false).or_insert(is_constant);
    };
    listing.parameters.iter().for_each(|parameter| define(&parameter.value, false));
    for block in &listing.blocks {
        block.parameters.iter().for_each(|parameter| define(parameter, false));
        for statement in &block.statements {
            if let Body::Instruction(instruction) = &statement.body {
                let is_constant = instruction.op == "const" && instruction.value_arguments().next().is_none();
                instruction.results.iter().for_each(|result| define(&result.value, is_constant));
            }
        }
    }
    constants
}

/// An instruction as the page shows it, with `side` of each operand.
pub(super) fn show(instruction: &Instruction, side: impl Fn(&Operand) -> String) -> String {
    let results = instruction.results.iter().map(&side).join(", ");
    let argument = |argument: &Argument| match argument {
        Argument::Value(operand) => side(operand),
        Argument::Text(text) => text.split_whitespace().join(" "),
    };
    let assignment = if results.is_empty() { "" } else { " = " };
    let arguments = instruction.arguments.iter().map(argument).join(", ");
    format!("{results}{assignment}{} {arguments}", instruction.op).trim_end().into()
}

pub(super) fn show_moves(moves: &[Move]) -> String {
    moves
        .iter()
        .map(|Move { to, from, is_remat }| format!("{to} ← {}{from}", if *is_remat { "remat " } else { "" }))
        .join(", ")
}

fn show_target(target: &Target) -> String {
    match &target.arguments[..] {
        [] => target.name.clone(),
        arguments => format!("{}({})", target.name, arguments.iter().join(", ")),
    }
}

pub(super) struct Lowering<'a> {
    pub scope: Scope,
    pub listing: &'a Listing<'a>,
    blocks: FxHashMap<&'a str, BlockId>,
    constants: FxHashMap<&'a str, bool>,
    is_allocated: bool,
    pub function: Function,
    site: Site,
    line: Line,
}

impl Lowering<'_> {
    fn report(&mut self, rule: Rule, message: Phrase) {
        self.function.findings.push(Finding::new(rule, self.line, message).at(self.site));
    }

    /// What is lowered next belongs to no instruction.
    pub fn enter(&mut self) {
        self.site = Site::Entry;
    }

    fn body(&mut self) -> Result<()> {
        let parameters = self.pairs(self.listing.parameters.iter())?;
        self.function.entry.push(Effect::Write(parameters));
        let mut number = 0;
        for (id, block) in self.listing.blocks.iter().enumerate().map(|(index, block)| (BlockId::new(index), block)) {
            let mut insts = Vec::new();
            for (statement, inst) in block.statements.iter().zip(0..) {
                (self.site, self.line) = (Site::Inst(id, inst), statement.line);
                let id = statement.id.as_deref().map_or_else(|| number.to_compact_string(), Into::into);
                insts.push(Inst { id, line: statement.line, ..self.inst(statement)? });
                number += 1;
            }
            self.show_successors(block, &mut insts);
            let exits =
                block.successors.iter().map(|target| self.edge(id, None, EdgeKind::Branch, target)).try_collect()?;
            self.function.blocks.push(ir::Block { name: block.name.as_str().into(), line: block.line, insts, exits });
        }
        Ok(())
    }

    fn show_successors(&self, block: &Block, insts: &mut [Inst]) {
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
        let Site::Inst(block, inst) = self.site else {
            return Err(Error(target.line, "only an instruction can leave for a block".into()));
        };
        Ok(Effect::Leave(self.edge(block, Some(inst), kind, target)?))
    }

    fn edge(&mut self, from: BlockId, inst: Option<u32>, kind: EdgeKind, target: &Target) -> Result<EdgeId> {
        let to = resolve(self.listing, &self.blocks, target)?;
        let site = std::mem::replace(&mut self.site, Site::Entry);
        let mut effects = target.effects.clone().map_or(Ok(Vec::new()), |mut tokens| self.effects(&mut tokens))?;
        self.site = site;
        let parameters = &self.listing.blocks[to.index()].parameters;
        if let Some(repeated) = parameters.iter().duplicates_by(|parameter| parameter.to_string()).next() {
            return Err(Error(self.listing.blocks[to.index()].line, format!("two parameters are named `{repeated}`")));
        }
        if !parameters.is_empty() {
            let renames =
                parameters.iter().zip(&target.arguments).map(|(to, from)| self.scope.rename(target.line, to, from));
            effects.push(Effect::Copy(Side::Before, renames.try_collect()?));
        }
        Ok(self.function.add_edge(Edge { from, inst, to, kind, effects }))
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
        if operand.location.is_none() && self.is_allocated && self.function.stage != Stage::Opaque {
            self.report(rule::UNALLOCATED, phrase![Fragment::Value(operand.value.to_string()), " has no location"]);
            self.function.stage = Stage::Opaque;
        }
        let location = operand.location.as_ref().filter(|_| self.is_allocated);
        location.map(|location| self.scope.held(self.line, &operand.value, location)).transpose()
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

    fn destroy(&self, clobbers: &[Reference]) -> Result<Option<Effect>> {
        let locations = if self.is_allocated { self.scope.locations(self.line, clobbers)? } else { Vec::new() };
        Ok((!locations.is_empty()).then(|| Effect::Clobber(locations.into())))
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<Inst> {
        let is_copy = instruction.op == "copy" && self.is_allocated;
        let effects = if is_copy { self.copy(instruction)? } else { self.operation(instruction)? };
        let mut after = show(instruction, |operand| operand.location.as_ref().unwrap_or(&operand.value).to_string());
        if !instruction.clobbers.is_empty() {
            after += &format!(" clobbers {}", instruction.clobbers.iter().join(" "));
        }
        let mut before = show(instruction, |operand| operand.value.to_string());
        if let Some(handler) = &instruction.raises {
            before += &format!(" raises {}", show_target(handler));
        }
        Ok(Inst {
            operation: [instruction.op.as_str()].into_iter().chain(instruction.texts()).join(" ").into(),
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
        let write = |pairs: SmallVec<_>| (!pairs.is_empty()).then_some(Effect::Write(pairs));
        let mut effects = Vec::from_iter(write(self.pairs(results(true))?));
        effects.extend(self.pairs(instruction.value_arguments())?.into_iter().map(Effect::Read));
        effects.extend(self.destroy(&instruction.clobbers)?);
        if let Some(handler) = &instruction.raises {
            effects.push(self.leave(EdgeKind::Exception, handler)?);
        }
        effects.extend(write(self.pairs(results(false))?));
        Ok(effects)
    }

    fn copy(&mut self, instruction: &Instruction) -> Result<Vec<Effect>> {
        let form = || Error(self.line, "a copy is written `y@r1 = copy x@r0`, and neither clobbers nor raises".into());
        let ([to], [Argument::Value(from)], [], None) =
            (&instruction.results[..], &instruction.arguments[..], &instruction.clobbers[..], &instruction.raises)
        else {
            return Err(form());
        };
        self.pairs([to, from].into_iter())?;
        let mut effects =
            vec![Effect::Copy(Side::Before, [self.scope.rename(self.line, &to.value, &from.value)?].into())];
        if let Some((to, from)) = to.location.as_ref().zip(from.location.as_ref()) {
            effects.push(Effect::Copy(Side::After, self.scope.moves(self.line, to, from)?));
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
                    Written::Fixed(place) => Requirement::Fixed(self.scope.location(self.line, place)?),
                    Written::Reuse(index) => {
                        let input = instruction.value_arguments().nth(*index as usize);
                        let input = input
                            .ok_or_else(|| Error(self.line, format!("there is no value argument {index} to reuse")))?;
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
            written.extend(self.scope.location(self.line, to)?.into_iter().map(|run| (run, to)));
            if !is_remat {
                copies.extend(self.scope.moves(self.line, to, from)?);
                continue;
            }
            inst.operation = "remat".into();
            recreations.extend(self.scope.equations(self.line, from, to)?.into_iter().map(Effect::Remat));
            if self.constants.get(from.name.as_str()) != Some(&true) {
                let value = Fragment::Value(from.name.clone());
                self.report(
                    rule::ILLEGAL_REMAT,
                    phrase![value, " cannot be recomputed: its only definition must be a const"],
                );
            }
        }
        written.sort_by_key(|&(run, _)| run);
        if let Some((_, (_, location))) = written.iter().tuple_windows().find(|(low, high)| low.0.overlaps(high.0)) {
            self.report(
                rule::ILLEGAL_MOVE,
                phrase!["two moves write ", Fragment::Location(location.to_string()), " at once"],
            );
        }
        inst.effects.extend((!copies.is_empty()).then_some(Effect::Copy(Side::After, copies)));
        inst.effects.extend(self.destroy(clobbers)?);
        inst.effects.extend(recreations);
        if !clobbers.is_empty() {
            inst.after = Some(format!("{} clobbers {}", show_moves(moves), clobbers.iter().join(" ")));
        }
        Ok(inst)
    }
}
