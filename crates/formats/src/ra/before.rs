//! Matches a `before` listing with its function. The text has no ids, so instructions match by what they say.

use super::error::{Error, Result};
use super::listing::{block_ids, resolve, show, show_moves};
use super::syntax::{self, Argument, Body, Instruction, Listing, Operand, Statement};
use compact_str::ToCompactString;
use itertools::Itertools;
use regscope_core::ir::{BlockId, Site};
use regscope_core::structure::{self, Role};
use regscope_core::{Finding, Fragment, phrase, rule};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

pub(super) fn check_alone(before: &Listing) -> Result<Vec<Finding>> {
    Ok(structure::check_input(&outline(before, 0)?))
}

pub(super) fn compare(before: &Listing, after: &Listing) -> Result<Vec<Finding>> {
    let old = outline(before, 0)?;
    let mut new = outline(after, old.blocks.iter().map(|block| block.instructions.len()).sum())?;
    let matches = match_up(&old, &new);
    for (&(block, inst), &(old_block, old_inst)) in &matches {
        new.blocks[block].instructions[inst].key = old.blocks[old_block].instructions[old_inst].key.clone();
    }
    let mut findings = structure::compare(&old, &new);

    for (old, new) in before.parameters.iter().zip(&after.parameters).filter(|(old, new)| is_loosened(old, new)) {
        let pinned = old.location.iter().join("");
        let message =
            phrase!["parameter ", Fragment::Value(new.value.to_string()), " must stay in ", Fragment::Location(pinned)];
        findings.push(Finding::new(rule::PARAMETERS, after.line, message).at(Site::Entry));
    }
    for (&(block, inst), &(old_block, old_inst)) in matches.iter().sorted() {
        let (old, new) = (&before.blocks[old_block].statements[old_inst], &after.blocks[block].statements[inst]);
        let (Body::Instruction(old), Body::Instruction(instruction)) = (&old.body, &new.body) else { continue };
        if drops_a_demand(old, instruction) {
            let message = phrase!["a location, constraint or clobber that the before listing states is gone"];
            findings
                .push(Finding::new(rule::CHANGED, new.line, message).at(Site::Inst(BlockId::new(block), inst as u32)));
        }
    }
    Ok(findings)
}

/// A before listing may pin an operand, or constrain it; then the function must too.
fn is_loosened(old: &Operand, new: &Operand) -> bool {
    (old.location.is_some() && old.location != new.location)
        || old.constraints.iter().any(|wanted| !new.constraints.contains(wanted))
}

fn drops_a_demand(old: &Instruction, new: &Instruction) -> bool {
    let arguments = old.arguments.iter().zip(&new.arguments).filter_map(|pair| match pair {
        (Argument::Value(old), Argument::Value(new)) => Some((old, new)),
        _ => None,
    });
    old.clobbers.iter().any(|clobber| !new.clobbers.contains(clobber))
        || old.results.iter().zip(&new.results).chain(arguments).any(|(old, new)| is_loosened(old, new))
}

/// Gives every instruction a key of its own, counting from `first_key`.
fn outline(listing: &Listing, first_key: usize) -> Result<structure::Listing> {
    let ids = block_ids(listing)?;
    let target = |target: &syntax::Target| {
        let arguments = target.arguments.iter().map(ToString::to_string).collect();
        Ok(structure::Target { block: resolve(listing, &ids, target)?, arguments })
    };
    let mut keys = first_key..;
    let mut blocks = Vec::new();
    for block in &listing.blocks {
        let mut instructions = Vec::new();
        for (statement, key) in block.statements.iter().zip(&mut keys) {
            let is_last = instructions.len() + 1 == block.statements.len();
            let successors = if is_last { &block.successors[..] } else { &[] };
            let (text, role, handler) = describe(statement, successors.len())?;
            let targets = successors.iter().chain(handler).map(target).try_collect()?;
            let shape = format!("{text} {}", handler.is_some());
            instructions.push(structure::Instruction {
                key: key.to_compact_string(),
                shape,
                text,
                role,
                line: statement.line,
                targets,
            });
        }
        let ends_in_instruction = matches!(block.statements.last(), Some(Statement { body: Body::Instruction(_), .. }));
        if !ends_in_instruction {
            let message = format!(
                "with a before listing, block `{}` must end in an instruction, such as `jump` or `return`",
                block.name
            );
            return Err(Error(block.line, message));
        }
        let parameters = block.parameters.iter().map(ToString::to_string).collect();
        blocks.push(structure::Block { name: block.name.as_str().into(), parameters, instructions });
    }
    let parameters = listing.parameters.iter().map(|parameter| parameter.value.to_string()).collect();
    Ok(structure::Listing { line: listing.line, parameters, blocks })
}

fn describe<'s, 'a>(
    statement: &'s Statement<'a>,
    successors: usize,
) -> Result<(String, Role, Option<&'s syntax::Target<'a>>)> {
    match &statement.body {
        Body::Instruction(instruction) => {
            let text = show(instruction, |operand| operand.value.to_string());
            let is_jump = text == "jump" && successors == 1 && instruction.raises.is_none();
            Ok((text, if is_jump { Role::Jump } else { Role::Ordinary }, instruction.raises.as_ref()))
        }
        Body::Moves { moves, .. } => Ok((show_moves(moves), Role::Spill, None)),
        Body::Raw(_) => Err(Error(statement.line, "a `!do` line cannot be compared with a before listing".into())),
    }
}

type Position = (usize, usize);

/// For instructions after allocation, the ones before that they are taken to be.
fn match_up(old: &structure::Listing, new: &structure::Listing) -> FxHashMap<Position, Position> {
    type Likeness = fn(&structure::Block, &structure::Instruction) -> Option<(String, String)>;
    let rounds: [Likeness; 3] = [
        |block, instruction| Some((block.name.to_string(), instruction.shape.clone())),
        // Moved to another block, or its block was split or renamed.
        |_, instruction| Some((String::new(), instruction.shape.clone())),
        // Changed in place.
        |block, instruction| (instruction.role == Role::Ordinary).then(|| (block.name.to_string(), String::new())),
    ];
    let positions = |listing: &structure::Listing| {
        let blocks = listing.blocks.iter().enumerate();
        let originals = blocks.flat_map(|(index, block)| {
            block
                .instructions
                .iter()
                .positions(|instruction| instruction.role != Role::Spill)
                .map(move |inst| (index, inst))
        });
        originals.collect_vec()
    };
    let (mut unmatched_old, mut unmatched_new) = (positions(old), positions(new));
    let mut matches = FxHashMap::default();
    for likeness in rounds {
        let key = |listing: &structure::Listing, (block, inst): Position| {
            likeness(&listing.blocks[block], &listing.blocks[block].instructions[inst])
        };
        let mut waiting: FxHashMap<_, VecDeque<Position>> = FxHashMap::default();
        for position in unmatched_old {
            waiting.entry(key(old, position)).or_default().push_back(position);
        }
        unmatched_new.retain(|&position| {
            let found = key(new, position).and_then(|key| waiting.get_mut(&Some(key))?.pop_front());
            matches.extend(found.map(|original| (position, original)));
            found.is_none()
        });
        unmatched_old = waiting.into_values().flatten().sorted().collect();
    }
    matches
}
