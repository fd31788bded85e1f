//! Lowers a function, and makes sure that a rejection rests on no guess.

use super::lower::{Lowered, Lowering};
use super::prepare::{POOL, Pair};
use super::rows::Choices;
use regscope_core::ir::{Expression, Function, Line, Stage};
use regscope_core::solve::{Cause, Solution, Term};
use regscope_core::{Finding, Verdict, is_valid, rule, verdict};

/// Rows that may be lowered in all, over the attempts to read doubtful instructions in other ways.
const MAX_ROWS_TRIED: usize = 2_000_000;

enum Search {
    Found(Choices),
    Refuted,
    GaveUp,
}

pub fn lower(pair: &Pair, empty: &Function, with_text: bool) -> Function {
    let lowering = Lowering { pair, prepared: &pair.prepare(false), follows_origins: true, empty, with_text };
    let (mut function, is_rejected) = best_reading(&lowering);
    if let Some(line) = is_rejected.then(|| only_pool_faults(&function)).flatten() {
        let message = "allocation loads a constant from the pool, and the dump does not show what is there";
        function.findings.push(Finding::new(rule::NOT_UNDERSTOOD, line, message));
        function.stage = Stage::Opaque;
        return function;
    }
    if !is_rejected || !lowering.prepared.has_doubt() {
        return function;
    }
    let trusting = Lowering { prepared: &pair.prepare(true), ..lowering };
    match best_reading(&trusting) {
        (_, true) => function,
        (mut function, false) => {
            let doubt = |message| Finding::new(rule::NOT_UNDERSTOOD, function.line, message);
            let callee = "it is right only if a callee leaves registers alone that the ABI lets it change, and the dump does not show that";
            let callee = doubt(callee).with_help("dump the whole file, or compile with -fno-ipa-ra");
            let wide = doubt("it is right only if the bytes that a wide subreg writes beyond its pseudo do not matter");
            function.findings.extend(lowering.prepared.calls.has_doubt.then_some(callee));
            function.findings.extend(lowering.prepared.has_wide_writes.then_some(wide));
            function
        }
    }
}

/// The line of the first fault, if each is a load from the constant pool where the code before has a number.
fn only_pool_faults(function: &Function) -> Option<Line> {
    let solution = Solution::solved(function);
    let (conflicts, terms) = (solution.conflicts(), solution.terms());
    let is_from_pool = |id| {
        let Cause::Miscomputed { sides } = conflicts.get(id).cause else { return false };
        let is_number = matches!(terms.get(sides.value), Some(Term::Computed(Expression::Constant(_))));
        is_number && terms.name(function, sides.location).starts_with(&format!("load(@{}", &POOL[1..]))
    };
    let first = conflicts.faults().next().filter(|_| function.findings.is_empty())?;
    conflicts.faults().all(is_from_pool).then(|| function.line_of(conflicts.get(first).at.site))
}

/// Also gives whether it is rejected, where anything depends on that.
fn best_reading(lowering: &Lowering) -> (Function, bool) {
    let lowered = lowering.lower(&Choices::default());
    let rests_on_origins = lowered.rests_on_origins;
    let (function, is_rejected) = best_order(lowering, lowered);
    if is_rejected
        && rests_on_origins
        && let (other, false) = best_reading(&Lowering { follows_origins: false, ..*lowering })
        && verdict(&other) != Verdict::Invalid
    {
        return (other, false);
    }
    (function, is_rejected)
}

/// Tries the other orders of operands if the first is rejected.
fn best_order(lowering: &Lowering, lowered: Lowered) -> (Function, bool) {
    let Lowered { mut function, doubtful, rests_on_origins } = lowered;
    let is_certain = doubtful.is_empty()
        && !rests_on_origins
        && !lowering.prepared.has_doubt()
        && !lowering.prepared.has_pool_reloads;
    if is_certain || verdict(&function) != Verdict::Invalid {
        return (function, false);
    }
    if doubtful.is_empty() || function.stage == Stage::Opaque {
        return (function, true);
    }
    let mut budget = (MAX_ROWS_TRIED / (1 + function.insts().count())).max(16);
    match search(lowering, &doubtful, &mut budget) {
        Search::Found(choices) => (lowering.lower(&choices).function, false),
        Search::Refuted => (function, true),
        Search::GaveUp => {
            function.stage = Stage::Opaque;
            function.findings.push(Finding::new(
                rule::LIMIT,
                function.line,
                "too many of its instructions may have their operands in either order",
            ));
            (function, false)
        }
    }
}

/// Equations are independent, so each instruction's reading can be tried while the others read nothing.
fn search(lowering: &Lowering, doubtful: &[(u32, usize)], budget: &mut usize) -> Search {
    let mut holds = |tried: &[(u32, usize)], reading: usize| {
        *budget = budget.checked_sub(1)?;
        let mut choices: Choices = doubtful.iter().map(|&(uid, _)| (uid, None)).collect();
        choices.extend(tried.iter().map(|&(uid, _)| (uid, Some(reading))));
        Some(is_valid(&lowering.lower(&choices).function))
    };
    let (mut chosen, mut groups) = (Choices::default(), vec![doubtful, &[]]);
    while let Some(group) = groups.pop() {
        match (holds(group, 0), group) {
            (None, _) => return Search::GaveUp,
            (Some(true), _) => {}
            (Some(false), []) => return Search::Refuted,
            (Some(false), &[(uid, count)]) => {
                match (1..count).map(|reading| (reading, holds(group, reading))).find(|it| it.1 != Some(false)) {
                    Some((reading, Some(_))) => _ = chosen.insert(uid, Some(reading)),
                    Some((_, None)) => return Search::GaveUp,
                    None => return Search::Refuted,
                }
            }
            (Some(false), _) => groups.extend(<[_; 2]>::from(group.split_at(group.len() / 2))),
        }
    }
    Search::Found(chosen)
}
