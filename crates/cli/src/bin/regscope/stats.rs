//! `stats`, and `compare` of two whole logs: what allocations cost.

use crate::arguments::Input;
use crate::commands::each_chosen;
use crate::terminal::{self, count, print_lines};
use crate::{Finished, Outcome};
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use regscope::{InputError, Verdict};
use regscope_formats::Unit;
use regscope_view::cost::{self, Cost, Count, Moves, weight_text};
use regscope_view::symbols::{demangle, readable};
use serde::Serialize;
use std::collections::VecDeque;

#[derive(Serialize)]
struct FunctionCost {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    verdict: Verdict,
    /// `None` where there is no allocation, or its effects are not known.
    cost: Option<Cost>,
}

#[derive(Serialize)]
pub struct Stats {
    functions: Vec<FunctionCost>,
    total: Moves,
    errors: Vec<InputError>,
}

impl Stats {
    pub fn of(input: &Input, is_detailed: bool) -> Self {
        let measure = |unit: &Unit| {
            let function = unit.lower()?;
            let verdict = regscope_core::verdict(&function);
            let cost = cost::of(unit, function, is_detailed);
            Ok(FunctionCost { name: unit.name.clone(), demangled: demangle(&unit.name), verdict, cost })
        };
        let mut results: Vec<Result<_, InputError>> = Vec::new();
        let mut errors = each_chosen(input, |units| results.par_extend(units.par_iter().map(measure)));
        let functions = results.into_iter().filter_map(|result| result.map_err(|error| errors.push(error)).ok());
        let functions = functions.collect_vec();
        Self { total: total(functions.iter().filter_map(|function| function.cost.as_ref())), functions, errors }
    }

    pub fn has_several(&self) -> bool {
        self.functions.len() > 1
    }

    /// A listing with no allocation is well-formed, and still has not been counted.
    fn outcome(&self) -> Outcome {
        let verdict = |function: &FunctionCost| match function.cost {
            Some(_) => function.verdict,
            None => function.verdict.max(Verdict::Inconclusive),
        };
        Outcome::of(self.functions.iter().map(verdict), &self.errors)
    }

    fn counted(&self) -> impl Iterator<Item = (&FunctionCost, &Cost)> {
        self.functions.iter().filter_map(|function| Some((function, function.cost.as_ref()?)))
    }

    fn uncounted(&self) -> impl Iterator<Item = String> {
        let uncounted = self.functions.iter().filter(|function| function.cost.is_none());
        uncounted.map(|function| format!("not counted: {}, which is {}", readable(&function.name), function.verdict))
    }
}

fn total<'a>(costs: impl Iterator<Item = &'a Cost>) -> Moves {
    let mut total = Moves::default();
    costs.for_each(|cost| total.add(&cost.moves));
    total
}

fn title(function: &FunctionCost) -> String {
    match function.verdict {
        Verdict::Valid => readable(&function.name).into(),
        verdict => format!("{} ({verdict})", readable(&function.name)),
    }
}

fn row(cells: impl IntoIterator<Item = impl std::fmt::Display>, name: &str) -> String {
    format!("{}  {name}", cells.into_iter().map(|cell| format!("{cell:>9}")).join(" "))
}

fn cost_row(moves: &Moves, name: &str) -> String {
    row(moves.counts().map(|it| it.count.to_string()).into_iter().chain([weight_text(moves.weighted())]), name)
}

fn details(cost: &Cost) -> Vec<String> {
    let weighted = |own: Count, noun| format!("{}, weighing {}", count(own.count, noun), weight_text(own.weighted));
    let source = if cost.has_probabilities { "the dump's branch probabilities" } else { "the depth of loops" };
    let mut lines = vec![row(cost.moves.counts().map(|it| weight_text(it.weighted)), &format!("weighted by {source}"))];
    lines.extend(
        cost.loops.iter().map(|it| cost_row(&it.moves, &format!("in the loop at {}, depth {}", it.head, it.depth))),
    );
    lines.push(String::new());
    lines.extend(cost.pressure.iter().map(|it| {
        format!("{} registers: at most {} of {} are needed, first in {}", it.class, it.most, it.used, it.block)
    }));
    for value in &cost.values {
        lines.push(format!(
            "{}: {}; {}",
            value.value,
            weighted(value.spills, "spill"),
            weighted(value.reloads, "reload")
        ));
        lines.extend(value.crowded_at.iter().map(|crowd| {
            let place = if crowd.is_call { "across the call" } else { "at" };
            let live = if crowd.live.is_empty() { "no other value".into() } else { crowd.live.join(" ") };
            format!("  it has no register {place} {}, where they hold {live}", crowd.label)
        }));
    }
    lines
}

pub fn stats(input: &Input, json: bool) -> Finished {
    let stats = Stats::of(input, true);
    terminal::complain(&stats.errors);
    if json {
        return (stats.outcome(), terminal::print(&(terminal::json(&stats) + "\n")));
    }
    let costs = stats.counted().sorted_by(|a, b| b.1.moves.weighted().total_cmp(&a.1.moves.weighted())).collect_vec();
    let mut lines =
        Vec::from_iter(costs.first().map(|_| row(Moves::NAMES.into_iter().chain(["weighted"]), "function")));
    lines.extend(costs.iter().map(|(function, cost)| cost_row(&cost.moves, &title(function))));
    match costs[..] {
        [] => {}
        [(_, only)] => lines.extend(details(only)),
        _ => lines.push(cost_row(&stats.total, &format!("in all, of {}", count(costs.len(), "function")))),
    }
    (stats.outcome(), print_lines(lines.into_iter().chain(stats.uncounted())))
}

fn change_row(old: &Moves, new: &Moves, name: &str) -> String {
    let counts =
        old.counts().into_iter().zip(new.counts()).map(|(old, new)| match new.count as i64 - old.count as i64 {
            0 => "0".into(),
            change => format!("{change:+}"),
        });
    let change = new.weighted() - old.weighted();
    let change = format!("{}{}", if change > 0.0 { "+" } else { "" }, weight_text(change));
    row(counts.chain([weight_text(old.weighted()), weight_text(new.weighted()), change]), name)
}

/// Functions of one name are paired in order.
pub fn compare(old: &Stats, new: &Stats) -> Finished {
    let mut unpaired = IndexMap::<&str, VecDeque<&Cost>>::new();
    new.counted().for_each(|(function, cost)| unpaired.entry(&function.name).or_default().push_back(cost));
    let (mut pairs, mut others) = (Vec::new(), Vec::new());
    for (function, cost) in old.counted() {
        match unpaired.get_mut(&*function.name).and_then(VecDeque::pop_front) {
            Some(other) => pairs.push((readable(&function.name), cost, other)),
            None => others.push(format!("only in the first: {}", readable(&function.name))),
        }
    }
    let added = unpaired.iter().flat_map(|(name, costs)| costs.iter().map(move |_| name));
    others.extend(added.map(|name| format!("only in the second: {}", readable(name))));
    let faulty =
        [old, new].into_iter().flat_map(Stats::counted).filter(|(function, _)| function.verdict != Verdict::Valid);
    others.extend(faulty.map(|(function, _)| format!("not valid: {}", title(function))));

    let change = |(_, old, new): &&(_, &Cost, &Cost)| new.moves.weighted() - old.moves.weighted();
    let changed = pairs.iter().filter(|(_, old, new)| old.moves != new.moves);
    let changed = changed.sorted_by(|a, b| change(b).total_cmp(&change(a))).collect_vec();
    let mut lines = vec![row(Moves::NAMES.into_iter().chain(["first", "second", "change"]), "function")];
    lines.extend(changed.iter().map(|(name, old, new)| change_row(&old.moves, &new.moves, name)));
    let name = format!("in all; {} of {} changed", changed.len(), count(pairs.len(), "function"));
    lines.push(change_row(&total(pairs.iter().map(|pair| pair.1)), &total(pairs.iter().map(|pair| pair.2)), &name));
    let errors = [&old.errors[..], &new.errors].concat();
    terminal::complain(&errors);
    let lines = lines.into_iter().chain(others).chain(old.uncounted()).chain(new.uncounted());
    // As with one function, a comparison has done its job whatever the verdicts.
    let is_partial = old.uncounted().chain(new.uncounted()).next().is_some();
    (Outcome::of(is_partial.then_some(Verdict::Inconclusive).into_iter(), &errors), print_lines(lines))
}
