use itertools::Itertools;
use regscope_core::ir::{Equation, Function};
use regscope_core::solve::{Action, Solution, Trace};
use regscope_explain::analyse;
use regscope_explain::{Names, account, why};

/// Each step, and then why each equation that a step adds is there.
pub fn all(function: &Function) -> Vec<String> {
    let name =
        |solution: &Solution, equation| Names { function, terms: solution.terms() }.equation(equation).to_string();
    let mut solution = analyse(function).solution;
    let trace = Trace::new(function, &solution);
    let (mut lines, mut added) = (Vec::new(), Vec::<Equation>::new());
    for number in 0..trace.step_count() {
        let step = trace.step(number);
        assert_eq!(trace.number(step.visit, step.action), number);
        if step.action == Action::Join {
            let waiting = trace.worklist(step.visit).map(|visit| &function.block(visit.block).name).join(" ");
            lines.push(format!("iteration {}, waiting: [{waiting}]", trace.visits()[step.visit].iteration));
        }
        let told = account(function, &mut solution, &trace, step);
        let changes = [("+", &told.added), ("-", &told.removed), ("!", &told.broken)].map(|(sign, equations)| {
            equations.iter().map(|&equation| format!(" {sign}{}", name(&solution, equation))).join("")
        });
        lines.push(format!("  {number}. {}: {}{}", told.title, told.sentence, changes.concat()));
        added.extend(told.added);
    }
    let faults = solution.conflicts().faults().map(|id| trace.step_of_conflict(function, &solution, id)).collect_vec();
    lines.push(format!("faults at steps {faults:?}"));
    for equation in added.into_iter().unique() {
        let why = why(function, &mut solution, &trace, |_, candidate| candidate == equation);
        let reads =
            why.reads.iter().map(|&(site, read)| format!("{} at {}", name(&solution, read), function.label(site)));
        lines.push(format!(
            "{} changes at steps {:?}, for {}",
            name(&solution, equation),
            why.changes,
            reads.format(", ")
        ));
    }
    lines
}
