//! What `equations --json` prints: fields may only be added.

use itertools::Itertools;
use regscope_core::Verdict;
use regscope_core::ir::{BlockId, Equation, Function};
use regscope_core::solve::{Observer, Solution, Trace, Visit, WorkingSet};
use regscope_explain::{Names, analyse};
use regscope_formats::InputError;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::Serialize;
use std::ops::RangeInclusive;

/// The sets of a long block are recomputed this many at a time.
const SETS_AT_ONCE: usize = 512;
const MAX_EQUATIONS_DRAWN: usize = 1_000_000;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct FunctionListing {
    pub name: String,
    pub verdict: Verdict,
    /// Each with the fixed point's set just before it.
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<BlockEnd>,
    /// Every visit of the solver, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<VisitListing>>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct Instruction {
    pub id: String,
    pub block: String,
    pub before: Option<String>,
    pub after: Option<String>,
    pub equations: Vec<NamedEquation>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct BlockEnd {
    pub name: String,
    pub end: Vec<NamedEquation>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct VisitListing {
    pub iteration: u32,
    pub block: BlockEnd,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct NamedEquation {
    pub value: String,
    pub location: String,
    /// The location as text shows it, where that must be told from a value of the same name.
    #[serde(skip)]
    primed: Option<String>,
}

impl std::fmt::Display for NamedEquation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", self.value, self.primed.as_ref().unwrap_or(&self.location))
    }
}

/// The order in which equations are shown everywhere: by location.
pub(crate) fn sort(equations: &mut [Equation]) {
    equations.sort_unstable_by_key(|equation| (equation.location, equation.value));
}

/// Sorted, and without those that a wider one implies.
pub(crate) fn tidy(equations: &mut Vec<Equation>) {
    // The slices of one equation have the same spaces, and the same distance between their starts.
    let line =
        |it: &Equation| (it.location.space, it.value.space, i64::from(it.location.start) - i64::from(it.value.start));
    equations.sort_unstable_by_key(|it| (line(it), it.location.start, std::cmp::Reverse(it.location.len)));
    equations.dedup_by(|later, earlier| earlier.contains(*later));
    sort(equations);
}

impl FunctionListing {
    pub fn new(function: &Function, with_steps: bool) -> Self {
        let mut lister = Lister::new(function);
        let (mut instructions, mut blocks) = (Vec::new(), Vec::new());
        for block in function.block_ids() {
            instructions.extend(lister.instructions(block, None));
            blocks.push(lister.end(block, None));
        }
        let steps = with_steps.then(|| {
            let visits = lister.visits().into_iter().enumerate().map(|(index, visit)| VisitListing {
                iteration: visit.iteration,
                block: lister.end(visit.block, Some(index)),
                instructions: lister.instructions(visit.block, Some(index)).collect(),
            });
            visits.collect()
        });
        Self { name: function.name.clone(), verdict: lister.verdict, instructions, blocks, steps }
    }
}

/// Makes a listing a piece at a time. The whole grows as the instructions times the live values.
pub struct Lister<'a> {
    pub function: &'a Function,
    pub verdict: Verdict,
    solution: Solution,
    trace: Trace,
}

impl<'a> Lister<'a> {
    pub fn new(function: &'a Function) -> Self {
        let analysis = analyse(function);
        Self::of_solved(function, analysis.report.verdict, analysis.solution)
    }

    pub(crate) fn of_solved(function: &'a Function, verdict: Verdict, solution: Solution) -> Self {
        Self { function, verdict, trace: Trace::new(function, &solution), solution }
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.trace.visits().to_vec()
    }

    /// With the sets of one visit, or else of the fixed point.
    pub fn instructions(&mut self, id: BlockId, visit: Option<usize>) -> impl Iterator<Item = Instruction> {
        let block = self.function.block(id);
        let mut sets = Vec::new().into_iter();
        block.insts.iter().enumerate().map(move |(index, row)| {
            if sets.as_slice().is_empty() {
                sets = self.sets(id, visit, index..=block.insts.len().min(index + SETS_AT_ONCE) - 1).into_iter();
            }
            Instruction {
                id: row.id.to_string(),
                block: block.name.to_string(),
                before: row.before.clone(),
                after: row.after.clone(),
                equations: self.named(sets.next().unwrap_or_default()),
            }
        })
    }

    pub fn end(&mut self, id: BlockId, visit: Option<usize>) -> BlockEnd {
        let block = self.function.block(id);
        let set = self.sets(id, visit, block.insts.len()..=block.insts.len()).concat();
        BlockEnd { name: block.name.to_string(), end: self.named(set) }
    }

    fn sets(&mut self, block: BlockId, visit: Option<usize>, boundaries: RangeInclusive<usize>) -> Vec<Vec<Equation>> {
        let known = |block| visit.map_or(usize::MAX, |visit| self.trace.known(block, visit));
        self.solution.sets(self.function, block, known, boundaries)
    }

    fn named(&self, mut set: Vec<Equation>) -> Vec<NamedEquation> {
        sort(&mut set);
        let (function, terms) = (self.function, self.solution.terms());
        let name = |equation| {
            let (value, location) = terms.names(function, equation);
            let primed = function.pass.is_some().then(|| Names { function, terms }.sides(equation).1);
            NamedEquation { value, location, primed }
        };
        let named = set.into_iter().map(name).collect_vec();
        let mut seen = FxHashSet::with_capacity_and_hasher(named.len(), FxBuildHasher);
        if named.iter().all(|equation| seen.insert(equation)) {
            return named;
        }
        // Slices of one equation may have the same names.
        named.into_iter().unique().collect()
    }
}

/// Refuses a picture of these blocks, with every set in it, that would be too large to make or to open.
pub(crate) fn check_drawable(
    function: &Function,
    solution: &mut Solution,
    blocks: impl Iterator<Item = BlockId>,
) -> Result<(), InputError> {
    struct Count(usize);
    impl Observer for Count {
        fn reached(&mut self, _: usize, set: &WorkingSet) {
            if self.0 <= MAX_EQUATIONS_DRAWN {
                self.0 += set.iter().count();
            }
        }
    }
    if solution.visits().is_empty() {
        return Ok(());
    }
    let mut count = Count(0);
    for block in blocks {
        solution.replay(function, block, |_| usize::MAX, &mut count);
        if count.0 > MAX_EQUATIONS_DRAWN {
            let message =
                format!("the graph of {} has more than the limit of {MAX_EQUATIONS_DRAWN} equations", function.name);
            let help = "`regscope equations` lists them all, and `regscope open` draws only what is on screen";
            return Err(InputError::new(message).with_help(help));
        }
    }
    Ok(())
}
