//! What `equations --json` prints: fields may only be added.

use itertools::Itertools;
use regscope_core::model::{BlockId, Equation, Function};
use regscope_core::solve::{Solution, Trace};
use regscope_core::{Verdict, analyse};
use serde::Serialize;

#[derive(Debug, Serialize)]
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
pub struct Instruction {
    pub id: String,
    pub block: String,
    pub before: Option<String>,
    pub after: Option<String>,
    pub equations: Vec<NamedEquation>,
}

#[derive(Debug, Serialize)]
pub struct BlockEnd {
    pub name: String,
    pub end: Vec<NamedEquation>,
}

#[derive(Debug, Serialize)]
pub struct VisitListing {
    pub iteration: u32,
    pub block: BlockEnd,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct NamedEquation {
    pub value: String,
    pub location: String,
}

impl std::fmt::Display for NamedEquation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", self.value, self.location)
    }
}

/// The order in which equations are shown everywhere: by location.
pub(crate) fn sort(equations: &mut [Equation]) {
    equations.sort_unstable_by_key(|equation| (equation.location, equation.value));
}

impl FunctionListing {
    pub fn new(function: &Function, with_steps: bool) -> Self {
        let analysis = analyse(function);
        let mut solution = analysis.solution;
        let (mut instructions, mut blocks) = (Vec::new(), Vec::new());
        for block in function.block_ids() {
            let (rows, end) = block_listing(function, &mut solution, block, |_| usize::MAX);
            instructions.extend(rows);
            blocks.push(end);
        }
        let steps = with_steps.then(|| {
            let trace = Trace::new(function, &solution);
            let visits = trace.visits().iter().enumerate().map(|(index, visit)| {
                let (instructions, block) =
                    block_listing(function, &mut solution, visit.block, |block| trace.known(block, index));
                VisitListing { iteration: visit.iteration, block, instructions }
            });
            visits.collect()
        });
        Self { name: function.name.clone(), verdict: analysis.report.verdict, instructions, blocks, steps }
    }
}

fn block_listing(
    function: &Function,
    solution: &mut Solution,
    id: BlockId,
    known: impl Fn(BlockId) -> usize,
) -> (Vec<Instruction>, BlockEnd) {
    let block = function.block(id);
    let sets = solution.sets(function, id, known, 0..=block.rows.len());
    let mut sets = sets.into_iter().map(|mut set| {
        sort(&mut set);
        let named = set.into_iter().map(|equation| solution.terms().names(function, equation));
        named.map(|(value, location)| NamedEquation { value, location }).unique().collect_vec()
    });
    let instructions = block.rows.iter().zip(&mut sets).map(|(row, equations)| Instruction {
        id: row.id.to_string(),
        block: block.name.to_string(),
        before: row.before.clone(),
        after: row.after.clone(),
        equations,
    });
    (instructions.collect(), BlockEnd { name: block.name.to_string(), end: sets.next().unwrap_or_default() })
}
