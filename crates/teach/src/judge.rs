//! Judges answers with the validator itself, so that any right one passes.

use crate::Kind;
use itertools::Itertools;
use regscope_core::Verdict;
use regscope_core::ir::{Effect, Equation, Function, Side, Site, StorageKind};
use regscope_core::solve::Trace;
use regscope_explain::Names;
use regscope_explain::{Analysis, analyse};
use regscope_formats::sketch::Sketch;
use regscope_formats::{InputError, Unit};
use regscope_view::data::Feedback;
use regscope_view::{Draft, Viewer, cost};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Equations(String),
    /// By its id.
    Instruction(String),
    Function(Box<Draft>),
}

fn wrong(lines: impl IntoIterator<Item = String>) -> Feedback {
    Feedback { is_right: false, lines: lines.into_iter().collect() }
}

/// `case` is the exercise's own.
pub fn judge(kind: &Kind, case: &Draft, answer: &Answer) -> Feedback {
    let feedback = case.read().and_then(|unit| match (kind, answer) {
        (Kind::Predict { instruction, visit }, Answer::Equations(text)) => {
            predict(&unit.lower()?, instruction, *visit, text)
        }
        (Kind::Find, Answer::Instruction(id)) => Ok(Viewer::new(&unit, &Default::default())?.accuse(id, None)),
        (Kind::Repair { .. } | Kind::Allocate { .. }, Answer::Function(draft)) => {
            allocation(&unit, &draft.read()?, kind)
        }
        _ => Err(InputError::new("this exercise takes no such answer")),
    });
    feedback.unwrap_or_else(|error| wrong([error.message]))
}

pub(crate) fn missing_visit(case: &Draft, instruction: &str, visit: usize) -> Option<String> {
    case.read().and_then(|unit| predict(&unit.lower()?, instruction, visit, "")).err().map(|error| error.message)
}

fn predict(function: &Function, instruction: &str, visit: usize, text: &str) -> Result<Feedback, InputError> {
    let mut solution = analyse(function).solution;
    let trace = Trace::new(function, &solution);
    let unknown = || InputError::new(format!("the solver makes no visit {visit} to an instruction {instruction}"));
    let Some((site @ Site::Inst(block, index), row)) = function.insts().find(|(_, row)| row.id == instruction) else {
        return Err(unknown());
    };
    let visit = *trace.visits_of(block).get(visit.wrapping_sub(1)).ok_or_else(unknown)?;
    let sets = solution.sets(function, block, |next| trace.known(next, visit), index as usize..=index as usize + 1);
    let names = Names { function, terms: solution.terms() };
    let name = |equation: &Equation| names.equation(*equation).to_string();
    let find = |set: &[Equation], wanted: &str| set.iter().find(|equation| name(equation) == wanted).copied();
    let (above, below, place) = (&sets[0], &sets[1], function.label(site));

    let text = text.split('=').map(str::trim).join("=");
    let given = text
        .split([',', ';', '{', '}', ' ', '\n'])
        .filter(|word| !word.is_empty() && *word != "none")
        .unique()
        .collect_vec();
    if let Some(odd) = given.iter().find(|word| !word.contains('=')) {
        return Ok(wrong([format!("`{odd}` is not an equation. Write them as `x=r0, y=r1`, or write `none`.")]));
    }
    let is_named = |name: &str, side| function.spaces.iter().any(|(_, space)| space.name == name && space.side == side);
    let sides = given.iter().filter_map(|word| word.split_once('='));
    let mut swapped = sides.filter(|&(left, right)| is_named(right, Side::Before) && !is_named(left, Side::Before));
    if let Some((left, right)) = swapped.find(|&(_, right)| !is_named(right, Side::After)) {
        return Ok(wrong([format!(
            "The sides of `{left}={right}` are swapped. The value comes first: `{right}={left}`."
        )]));
    }
    let missing = above.iter().filter(|equation| !given.contains(&&*name(equation))).map(|equation| {
        let reason = match () {
            _ if row.effects.contains(&Effect::Read(*equation)) => {
                format!("{place} reads `{}` from `{}`", names.value(*equation), names.location(*equation))
            }
            _ if below.contains(equation) => format!("it is needed after {place}, which touches neither side of it"),
            _ => format!("{place} copies something that is needed after it, so the need passes to the copy's source"),
        };
        format!("`{}` is missing: {reason}.", name(equation))
    });
    let extra = given.iter().filter(|word| find(above, word).is_none()).map(|word| {
        let changes = |equation: Equation| {
            row.effects
                .iter()
                .find(|effect| {
                    effect.targets().any(|target| target.overlaps(equation.value) || target.overlaps(equation.location))
                })
                .map(|effect| (effect, equation))
        };
        let reason = match find(below, word).and_then(changes) {
            Some((Effect::Write(pairs), equation)) if pairs.contains(&equation) => {
                format!("{place} makes it true, so it is not needed before")
            }
            Some((Effect::Remat(pair), equation)) if *pair == equation => {
                format!("{place} makes it true, so it is not needed before")
            }
            Some((Effect::Copy(_, _), _)) => {
                format!("{place} copies into one side of it, so before {place} it speaks of the copy's source instead")
            }
            Some(_) => format!("{place} breaks it, which is a fault"),
            None => format!("{place} does not read it, and nothing after {place} is yet known to need it"),
        };
        format!("`{word}` is extra: {reason}.")
    });
    let lines = missing.chain(extra).collect_vec();
    Ok(Feedback { is_right: lines.is_empty(), lines })
}

fn is_directive(line: &str) -> bool {
    let line = line.trim_start();
    let statement = line.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(line, |(_, rest)| rest);
    statement.trim_start().starts_with('!')
}

/// The student's function is checked against the exercise's own registers and original program.
fn allocation(case: &Unit, answer: &Unit, kind: &Kind) -> Result<Feedback, InputError> {
    let starts_with = |part: &&regscope_formats::Span, keyword: &str| part.text().trim_start().starts_with(keyword);
    let declarations: String = case
        .spans
        .iter()
        .filter(|part| !starts_with(part, "function") && !starts_with(part, "before"))
        .map(|part| part.text())
        .collect();
    let written = answer
        .spans
        .iter()
        .find(|part| starts_with(part, "function"))
        .ok_or_else(|| InputError::new("Your text has no `function` yet."))?
        .text();
    if written.lines().any(is_directive) {
        return Ok(wrong(["Lines with `!` could claim anything, so they do not count.".into()]));
    }
    let unit = Draft::of_ra("answer", format!("{declarations}\nbefore {}\n{written}", Sketch::of(case)?)).read()?;
    let function = unit.lower()?;
    let kinds = |function: &Function| function.edges.iter().map(|edge| edge.effects.len()).collect_vec();
    let is_renaming = |effect: &Effect| matches!(effect, Effect::Copy(Side::Before, _));
    if !function.edges.iter().flat_map(|edge| &edge.effects).all(is_renaming)
        && kinds(&function) != kinds(&case.lower()?)
    {
        return Ok(wrong(["An edge can do nothing of its own here. Put the move on a line before the jump.".into()]));
    }
    let Analysis { report, solution, .. } = analyse(&function);
    if report.verdict != Verdict::Valid {
        let line = |finding: &regscope_core::Finding| {
            let place = finding.site.map_or(String::new(), |site| format!("At {}, ", function.label(site)));
            let names = Names { function: &function, terms: solution.terms() };
            let need = finding.flow.iter().map(|flow| {
                format!(
                    " So `{}` cannot hold where {} reads it.",
                    names.equation(flow.wanted),
                    function.label(flow.read)
                )
            });
            format!("{place}{}.{}", finding.message, need.format(""))
        };
        return Ok(wrong(report.findings.iter().take(3).map(line)));
    }
    let is_stack = |place: regscope_core::ir::Bytes| {
        matches!(function.spaces[place.space].storage, StorageKind::Slot | StorageKind::Frame)
    };
    let mut spills = 0;
    for (site, effect) in function.insts().flat_map(|(site, row)| row.effects.iter().map(move |effect| (site, effect)))
    {
        let copies = if let Effect::Copy(Side::After, copies) = effect { &copies[..] } else { &[] };
        spills += copies.iter().filter(|copy| is_stack(copy.to)).count();
        if copies.len() > 1 && matches!(kind, Kind::Repair { has_single_moves: true }) {
            return Ok(wrong([format!("{} is a parallel move. Use one move on each line.", function.label(site))]));
        }
        let is_direct =
            matches!(effect, Effect::Read(_) | Effect::Write(_)) && effect.operands().into_iter().any(is_stack);
        if is_direct || copies.iter().any(|copy| is_stack(copy.to) && is_stack(copy.from)) {
            return Ok(wrong([format!(
                "{} uses the stack directly. Here only a move to or from a register can.",
                function.label(site)
            )]));
        }
    }
    let weight = cost::of(&unit, function, false).map_or(0, |cost| cost.moves.weighted() as usize);
    Ok(match *kind {
        Kind::Allocate { spills: most, .. } if spills > most => {
            wrong([format!("It is valid, but it has {spills} spills, and {most} will do.")])
        }
        Kind::Allocate { cost: Some(most), .. } if weight > most => {
            wrong([format!("It is valid, but its moves cost {weight}, and {most} will do.")])
        }
        _ => Feedback { is_right: true, lines: Vec::new() },
    })
}
