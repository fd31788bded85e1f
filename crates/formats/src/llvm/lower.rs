//! From a function's one or two listings to the model.

use super::effects::Emitter;
use super::floater::Frame;
use super::form::{self, Fault};
use super::history::{self, Culprit};
use super::instruction::Operand;
use super::listing::{LOG_START, Listing};
use super::pairing::{self, Item, Step};
use super::rows::{self, Builder, Exchange};
use super::storage::Storage;
use super::table::{Table, Target};
use super::{LOG_COMMAND, MIR_COMMAND, dumps, edges, text};
use crate::{InputError, Part, Unit};
use compact_str::format_compact;
use itertools::Itertools;
use regscope_core::model::{Block, BlockId, Effect, Equation, Function, Row, Site, Stage};
use regscope_core::solve::Prober;
use regscope_core::{Cfg, Finding, Verdict, analyse, rule};
use rustc_hash::FxHashSet;

const UNCHECKED: &str = "reserved and callee-saved registers: a dump does not list the first, and the code that saves the second comes later";

pub(super) fn lower(unit: &Unit) -> Result<Function, InputError> {
    let table = unit.target.as_deref().and_then(Target::named).and_then(Target::table);
    let parts = unit.parts.iter().filter(|part| is_listing(part)).collect_vec();
    let listings: Vec<_> = parts.iter().map(|part| read(table, part)).try_collect()?;
    let own = own_listings(unit, table, &listings, parts[0])?;
    let has_dumps = !unit.history.is_empty() || (listings.len() == 2 && listings[0].is_log);
    let is_suspect = |table: &&Table| has_dumps && (!own.findings.is_empty() || history::has_fault(unit, table));
    let culprit = table.filter(is_suspect).and_then(|table| history::first_malformed(unit, table));
    let is_own = |culprit: &Culprit| parts.iter().any(|own| own.first_line == culprit.part.first_line);
    let mut function = match &culprit {
        Some(culprit) if !is_own(culprit) => {
            let listing = read(table, culprit.part)?;
            let stage = if dumps::is_allocated(listing.heading, listing.properties) {
                Stage::Opaque
            } else {
                Stage::Unallocated
            };
            let function = Function {
                name: unit.name.clone(),
                line: listing.line,
                target: unit.target.clone(),
                stage,
                ..Function::default()
            };
            let mut function = alone(unit, function, table, &listing)?;
            function
                .findings
                .extend(table.into_iter().flat_map(|table| form::check(table, &listing)).map(Fault::in_place));
            function
        }
        _ => own,
    };
    if let Some(culprit) = culprit {
        let first = function.findings.iter_mut().find(|finding| finding.line == culprit.line && finding.help.is_none());
        first.into_iter().for_each(|first| first.help = Some(culprit.blame()));
    }
    Ok(function)
}

pub(super) fn is_listing(part: &Part) -> bool {
    part.text().starts_with("name:") || part.text().contains(LOG_START)
}

pub(super) fn read<'a>(table: Option<&Table>, part: &'a Part) -> Result<Listing<'a>, InputError> {
    let mut listing = Listing::parse(part)?;
    drop_foreign_lines(table, &mut listing);
    Ok(listing)
}

fn own_listings(
    unit: &Unit,
    table: Option<&'static Table>,
    listings: &[Listing],
    first: &Part,
) -> Result<Function, InputError> {
    let last = listings.last().expect("a unit has a listing");
    let function =
        Function { name: unit.name.clone(), line: last.line, target: unit.target.clone(), ..Function::default() };
    let command = if last.is_log { LOG_COMMAND } else { MIR_COMMAND };

    let obstacle = match (listings, table) {
        ([before, after], Some(table)) => match difference(table, before, after) {
            None => return paired(unit, function, table, before, after),
            Some(finding) => finding
                .with_help(format!("the listings must be from just before and just after the allocator: {command}")),
        },
        (_, None) => unknown_target(unit, last),
        _ if !(if last.is_log {
            dumps::is_allocated(last.heading, last.properties)
        } else {
            !dumps::has_virtual_registers(first)
        }) =>
        {
            let mut function = alone(unit, Function { stage: Stage::Unallocated, ..function }, table, last)?;
            function.findings.extend(table.into_iter().flat_map(|table| form::check_alone(table, last)));
            function.notes.push(format!(
                "this listing is from before allocation, or during it; to check the allocation, run {command}"
            ));
            return Ok(function);
        }
        _ => {
            let hint = unit.hint.as_ref().map_or(String::new(), |hint| format!("; {hint}"));
            let message = format!("this listing is from after allocation, and names no values{hint}");
            Finding::new(rule::MISSING_LISTING, last.line, message).with_help(format!("run {command}"))
        }
    };
    let mut findings = Vec::new();
    match (listings, table) {
        ([before, after], Some(table)) => {
            findings = pair_faults(table, before, after, |fault, is_after| fault.site().filter(|_| is_after));
        }
        (_, Some(table)) => findings.extend(form::check(table, last).into_iter().map(Fault::in_place)),
        (_, None) => {}
    }
    findings.push(obstacle);
    alone(unit, Function { stage: Stage::Opaque, findings, ..function }, table, last)
}

/// What the allocator is given must be well-formed, and it is to blame if what it makes is not.
fn pair_faults(
    table: &Table,
    before: &Listing,
    after: &Listing,
    site: impl Fn(&Fault, bool) -> Option<Site>,
) -> Vec<Finding> {
    let early = form::check(table, before);
    let is_after = early.is_empty();
    let finding = |fault: Fault| {
        let rule = if is_after { fault.finding.rule.clone().in_output() } else { fault.finding.rule.clone() };
        Finding { site: site(&fault, is_after), rule, ..fault.finding }
    };
    if is_after { form::check(table, after) } else { early }.into_iter().map(finding).collect()
}

/// Another program's words in the middle of a dump can pass for an opcode, but they name no register or block.
fn drop_foreign_lines(table: Option<&Table>, listing: &mut Listing) {
    let Some(table) = table.filter(|_| listing.is_log) else { return };
    let is_code = |operand: &Operand| operand.text().starts_with(['$', '%']);
    for block in &mut listing.blocks {
        block.instructions.retain(|line| line.operands.iter().any(is_code) || table.opcode(line.opcode).is_some());
    }
}

fn unknown_target(unit: &Unit, listing: &Listing) -> Finding {
    let reason = match (unit.parts.iter().find_map(dumps::triple_of), &unit.target) {
        (_, Some(target)) => format!("the tables for {target} could not be loaded"),
        (Some(triple), _) => format!("the target {triple} is not covered"),
        (None, _) => "it is from no target that regscope knows".into(),
    };
    let finding = match listing.blocks[0].instructions.first() {
        Some(first) => rows::not_understood(first.line, first.opcode, &reason).at(Site::Row(BlockId(0), 0)),
        None => rows::not_understood(listing.line, &unit.name, &reason),
    };
    finding.with_help(format!("the targets are {}; --target names one", Target::NAMES.join(", ")))
}

/// What the allocator never changes.
fn difference(table: &Table, before: &Listing, after: &Listing) -> Option<Finding> {
    let differs =
        |line, what: &str| Some(Finding::new(rule::NOT_UNDERSTOOD, line, format!("the two listings differ in {what}")));
    if let Some(&line) = before.garbled.iter().chain(&after.garbled).next() {
        return Some(Finding::new(
            rule::NOT_UNDERSTOOD,
            line,
            "this line is not an instruction; other output may have broken into it",
        ));
    }
    if !after.constants.starts_with(&before.constants) || before.jump_tables != after.jump_tables {
        return differs(after.line, "their constants or jump tables");
    }
    let successors = |listing: &Listing<'_>, index: usize| {
        edges::successors(Some(table), &listing.blocks[index], listing.blocks.get(index + 1))
            .into_iter()
            .map(String::from)
            .sorted()
    };
    for (index, (old, new)) in before.blocks.iter().zip(&after.blocks).enumerate() {
        if old.name != new.name || old.is_landing_pad() != new.is_landing_pad() {
            return differs(new.line, "their blocks");
        }
        if (old.successors.is_none() || old.successors != new.successors)
            && !successors(before, index).eq(successors(after, index))
        {
            return differs(new.line, &format!("the successors of {}", new.name));
        }
        if new.attributes.contains("funclet") {
            return Some(rows::not_understood(new.line, new.name, "Windows funclets are not covered"));
        }
    }
    differs(after.line, "their number of blocks").filter(|_| before.blocks.len() != after.blocks.len())
}

/// One listing, to be looked at.
fn alone(
    unit: &Unit,
    mut function: Function,
    table: Option<&Table>,
    listing: &Listing,
) -> Result<Function, InputError> {
    for block in &listing.blocks {
        let rows = block.instructions.iter().enumerate().map(|(index, instruction)| {
            let text =
                Some(text::compact(instruction, table.and_then(|table| table.opcode(instruction.opcode)), |_| false));
            let (before, after) = if function.stage == Stage::Unallocated { (text, None) } else { (None, text) };
            let position = (!instruction.position.is_empty()).then(|| instruction.position.into());
            let id = format_compact!("{}#{index}", block.name);
            Row {
                id,
                operation: instruction.opcode.into(),
                before,
                after,
                line: instruction.line,
                position,
                ..Row::default()
            }
        });
        function.blocks.push(Block {
            name: block.name.into(),
            line: block.line,
            rows: rows.collect(),
            exits: Vec::new(),
        });
    }
    rows::connect(&mut function, unit, table, listing, |_, index| index, |_| Vec::new())?;
    Ok(function)
}

fn items<'a>(frame: &Frame<'a>, listing: &'a Listing, is_after: bool) -> Vec<Vec<Item<'a>>> {
    let item = |(index, instruction): (usize, &'a super::instruction::Instruction<'a>)| {
        let opcode = frame.table.opcode(instruction.opcode);
        Item {
            instruction,
            index,
            opcode,
            floater: opcode.and_then(|opcode| frame.floater(instruction, opcode, is_after)),
        }
    };
    listing.blocks.iter().map(|block| block.instructions.iter().enumerate().map(item).collect()).collect()
}

fn paired(
    unit: &Unit,
    function: Function,
    table: &'static Table,
    before: &Listing,
    after: &Listing,
) -> Result<Function, InputError> {
    let frame = Frame::new(table, before, after);
    let (old, new) = (items(&frame, before, false), items(&frame, after, true));
    let steps = old.iter().zip(&new).map(|(old, new)| pairing::pair(&frame, old, new)).collect_vec();
    let storage = Storage::new(table, before, &steps);
    let mut builder = Builder::new(function, Emitter::new(&frame, storage), &old);
    after.blocks.iter().zip(&steps).for_each(|(block, steps)| builder.block(block, steps));

    let Builder { mut function, emitter: Emitter { storage, .. }, strays, exchanges, .. } = builder;
    let twins = storage.roots().filter_map(|(_, twin, location)| Some(Equation::new(twin?, location)));
    function.entry = vec![Effect::Write(twins.collect()), Effect::Undefine(storage.virtuals().collect())];
    let row_of = |block: usize, index| {
        steps[block].iter().rposition(|step| step.after.is_some_and(|item| item.index == index)).unwrap_or(0)
    };
    // The unwinder sets a landing pad's registers.
    let arrival = |pad: usize| vec![Effect::Write(storage.twins(&before.blocks[pad].live_ins))];
    rows::connect(&mut function, unit, Some(table), after, row_of, arrival)?;
    function.spaces = storage.spaces;
    function.unchecked.push(UNCHECKED.into());
    let is_guessed = |item: &Item| {
        item.floater.is_some() && item.instruction.operands.iter().any(|operand| frame.is_immutable_argument(operand))
    };
    if before.is_log && !before.fixed_stack.is_empty() && old.iter().flatten().any(is_guessed) {
        function.notes.push(
            "a log does not show which stack arguments are immutable; those that are only loaded were taken to be"
                .into(),
        );
    }

    if function.findings.iter().any(|finding| finding.rule == rule::UNALLOCATED) {
        function.stage = Stage::Opaque;
    } else if function.findings.iter().all(|finding| finding.rule.verdict != Verdict::Inconclusive) {
        choose_orders(&mut function, exchanges);
        let doubt = doubt(&function, strays, window_doubt(before, after));
        function.findings.extend(doubt);
    }
    if function.findings.iter().any(|finding| finding.rule.verdict == Verdict::Inconclusive) {
        // What is not understood may be what makes another rule look broken.
        function.findings.retain(|finding| finding.rule.verdict == Verdict::Inconclusive);
        function.findings = function.findings.into_iter().unique_by(|finding| finding.message.to_string()).collect();
        function.stage = Stage::Opaque;
    }
    let site = |fault: &Fault, is_after: bool| {
        let steps = &steps[fault.block];
        let is_it = |step: &Step| {
            if is_after { step.after } else { step.before }.is_some_and(|item| Some(item.index) == fault.index)
        };
        let row = steps.iter().position(is_it).or(steps.len().checked_sub(1))?;
        Some(Site::Row(BlockId::new(fault.block), row as u32))
    };
    let told: FxHashSet<_> =
        function.findings.iter().filter(|own| own.rule.verdict == Verdict::Invalid).map(|own| own.line).collect();
    let faults = pair_faults(table, before, after, site);
    function.findings.extend(faults.into_iter().filter(|fault| !told.contains(&fault.line)));
    Ok(function)
}

/// Exchanges the inputs of each commutable fold that only works that way round.
fn choose_orders(function: &mut Function, exchanges: Vec<Exchange>) {
    if exchanges.is_empty() {
        return;
    }
    let (cfg, mut prober) = (Cfg::new(function), Prober::new(function));
    for Exchange { last_read, straight, exchanged, effects } in exchanges {
        let mut holds = |equations| prober.holds(function, &cfg, last_read, equations);
        if let (false, Site::Row(block, row)) = (holds(&straight) || !holds(&exchanged), last_read.site) {
            function.blocks[block.index()].rows[row as usize].effects = effects;
        }
    }
}

/// Passes other than the allocator reorder and rewrite code in ways that the equations would take for faults.
fn window_doubt(before: &Listing, after: &Listing) -> Option<Finding> {
    const EARLY: [&str; 4] =
        ["coalescer)", "Before Machine Instruction Scheduler", "Before Two-Address", "rename-independent"];
    const TIMELY: [&str; 3] = ["(virtregrewriter)", "(regallocfast)", "After Stack Slot Coloring"];
    let is_greedy = !after.heading.contains("(regallocfast)");
    let is_early = before.properties.contains("IsSSA")
        || EARLY.iter().any(|pass| before.heading.contains(pass))
        || (is_greedy && before.heading.contains("Two-Address"));
    let is_late = !after.heading.is_empty() && !TIMELY.iter().any(|pass| after.heading.contains(pass));
    let message = "the equations fail, but other passes than the allocator ran between the two listings";
    (is_early || is_late)
        .then(|| Finding::new(rule::NOT_UNDERSTOOD, after.line, message).with_help(format!("run {LOG_COMMAND}")))
}

/// Why the function's faults, if it has any, may not be the allocator's.
fn doubt(function: &Function, strays: Vec<Finding>, window: Option<Finding>) -> Option<Finding> {
    if strays.is_empty() && window.is_none() {
        return None;
    }
    let solution = analyse(function).solution;
    let sites: FxHashSet<_> = solution.breaks().faults().map(|id| solution.breaks().get(id).at.site).collect();
    let harmful = strays.into_iter().find(|stray| stray.site.is_some_and(|site| sites.contains(&site)));
    harmful.or(window.filter(|_| !sites.is_empty()))
}
