//! Holds the solver's verdicts against execution. `cargo xtask soundness` makes a long run; `docs/trust.md` has the method.

mod generator;
mod interpreter;

use generator::{apply, row};
use interpreter::Machine;
use itertools::{Itertools, iproduct};
use regscope_core::forward::Forward;
use regscope_core::model::*;
use regscope_core::{Finding, Verdict, analyse, reduce, verdict};
use std::collections::BTreeMap;

const PATHS: u64 = 12;
const MAX_EDGES: usize = 10;
/// Seeds that a long run has found a disagreement on.
const ONCE_WRONG: [u64; 3] = [81_887, 128_150, 187_649];

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |number| number.parse().expect("a setting is a number"))
}

/// The verdict, or how it disagrees with execution or with the forward analysis.
fn judge(function: &Function) -> Result<&'static str, String> {
    let analysis = analyse(function);
    let own = analysis.report.verdict;
    if verdict(function) != own {
        return Err("the verdict differs without stories".into());
    }
    for seed in
        0..if own == Verdict::Valid && !function.edges.is_empty() { PATHS } else { u64::from(own == Verdict::Valid) }
    {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(seed), Vec::new());
        let machine = Machine::run(function, None, |edge| {
            let Edge { from, row, .. } = function.edge(edge);
            let is_last = row.is_none() && function.block(*from).exits.last() == Some(&edge);
            let takes = taken.len() < MAX_EDGES && (random.bool() || is_last);
            taken.extend(takes.then_some(edge));
            takes
        });
        if machine.has_misread {
            return Err(format!("it is called valid, but misreads along {taken:?}"));
        }
    }
    for finding in analysis.report.findings.iter().filter(|finding| finding.rule.verdict == Verdict::Invalid) {
        let flow = finding.flow.as_ref().ok_or("a fault has no story")?;
        let mut path = flow.approach.iter().chain(&flow.path).peekable();
        // A story ends at a read, or at a computation that takes the wrong input.
        let watched = flow.effects.last().map(|&read| (read, flow.wanted));
        if !Machine::run(function, watched, |edge| path.next_if_eq(&&edge).is_some()).is_watched_false {
            return Err(format!(
                "`{}` does not happen along {:?} and {:?} to {watched:?}",
                finding.message, flow.approach, flow.path
            ));
        }
    }
    // Numbering values cannot tell that two merged computations are one, or that any content will do on one path.
    let is_exact = !function.all_effects().any(|effect| matches!(effect, Effect::Compute(..) | Effect::Undefine(_)));
    let has_doubts =
        Forward::new(function, &analysis.cfg).map(|mut forward| !forward.doubtful_reads(function).is_empty());
    match (own, has_doubts) {
        (Verdict::Invalid, Some(false)) => Err("the forward analysis finds nothing".into()),
        (Verdict::Valid, Some(true)) if is_exact => Err("the forward analysis has doubts".into()),
        (_, None) => Ok("agrees with execution, but the forward analysis does not settle"),
        _ => Ok(own.as_str()),
    }
}

fn show(function: &Function) -> String {
    let rows = function.rows().map(|(site, row)| format!("{site:?} {:?}", row.effects));
    let text = rows.chain(function.edges.iter().map(|edge| format!("{edge:?}"))).join("\n");
    text.replace("Bytes { space: SpaceId", "").replace(", start: ", "+").replace(", len: ", ":")
}

fn tally(title: &str, cases: impl Iterator<Item = (String, Function)>) {
    let (mut counts, mut smallest) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, String>::new());
    for (name, function) in cases {
        let outcome = judge(&function).unwrap_or_else(|reason| {
            println!("{name}: {reason:.100}");
            let kind = reason.split(['[', '`']).next().unwrap_or_default().to_owned();
            let told = format!("{name}: {reason}\n{}", show(&function));
            let known = smallest.entry(kind).or_insert_with(|| told.clone());
            *known = std::cmp::min_by_key(std::mem::take(known), told, String::len);
            "disagreement"
        });
        *counts.entry(outcome).or_default() += 1;
    }
    println!("{title}: {counts:?}");
    assert!(smallest.is_empty(), "{}", smallest.values().join("\n\n"));
    assert!(counts["valid"] > 0 && counts["invalid"] > 0);
}

#[test]
fn generated_programs_run_as_their_verdicts_say() {
    let first = setting("REGSCOPE_FIRST_SEED", 0);
    let cases = (first..first + setting("REGSCOPE_SEEDS", 400)).chain(ONCE_WRONG).flat_map(|seed| {
        let right = generator::allocated(seed);
        assert_eq!(verdict(&right), Verdict::Valid, "seed {seed}\n{}", show(&right));
        (0..4).map(move |copy| {
            let (mut function, mut random) = (right.clone(), fastrand::Rng::with_seed(4 * seed + copy));
            (0..copy.min(2)).for_each(|_| generator::damage(&mut function, &mut random));
            (format!("seed {seed}, copy {copy}"), function)
        })
    });
    tally("generated", cases);
}

/// Two values and two registers of one byte, and each effect on them.
fn alphabet() -> (Function, Vec<Effect>) {
    let mut function = Function::default();
    let mut add = |name: &str, kind| Bytes::new(function.spaces.add(name, kind, 1), 0, 1);
    let (values, places) =
        (["x", "y"].map(|name| add(name, SpaceKind::Value)), ["a", "b"].map(|name| add(name, SpaceKind::Register)));
    function.entry.push(Effect::Write([0, 1].map(|own| Equation::new(values[own], places[own])).into_iter().collect()));
    let pairs = iproduct!(values, places).map(|(value, location)| Equation { value, location });
    let mut effects = pairs.flat_map(|pair| [Effect::Read(pair), Effect::Write([pair].into())]).collect_vec();
    for ([first, second], copy) in [(values, Effect::Rename as fn(_) -> _), (places, Effect::Move)] {
        let [forth, back] = [Assignment::new(first, second), Assignment::new(second, first)];
        effects.extend([vec![forth], vec![back], vec![forth, back]].map(|copies| copy(copies.into())));
        effects.extend([first, second].map(|target| Effect::Compute(target, Box::new(Expression::Constant(0)))));
        effects.extend([first, second].map(|input| apply(first, "f", &[input])));
    }
    effects.extend(values.map(|value| Effect::Undefine([value].into())));
    effects.extend(places.map(|place| Effect::Destroy([place].into())));
    (function, effects)
}

#[test]
fn all_small_programs_run_as_their_verdicts_say() {
    // The edges between three blocks: a line, a branch round the middle one, and two loops.
    const SHAPES: [&[(u32, u32)]; 4] =
        [&[(0, 1), (1, 2)], &[(0, 1), (0, 2), (1, 2)], &[(0, 1), (1, 1), (1, 2)], &[(0, 1), (1, 2), (2, 0)]];
    let (empty, alphabet) = alphabet();
    let words = (0..setting("REGSCOPE_LENGTH", 3)).map(|_| &alphabet).multi_cartesian_product();
    let words = words.filter(|word| matches!(word.last(), Some(Effect::Read(_))));
    let cases = iproduct!(words, SHAPES).map(|(word, shape)| {
        let mut function = empty.clone();
        for (index, effects) in [&word[..1], &word[1..word.len() - 1], &word[word.len() - 1..]].into_iter().enumerate()
        {
            let rows = effects.iter().map(|&effect| row(vec![effect.clone()])).collect();
            function.blocks.push(Block { name: format!("b{index}").into(), rows, ..Block::default() });
        }
        for &(from, to) in shape {
            let edge =
                Edge { from: BlockId(from), row: None, to: BlockId(to), kind: EdgeKind::Branch, effects: Vec::new() };
            let edge = function.add_edge(edge);
            function.blocks[from as usize].exits.push(edge);
        }
        ("a small program".to_owned(), function)
    });
    tally("enumerated", cases);
}

/// No single read or computation of a reduced case can go, unless the fault changes or another comes in.
#[test]
fn reduced_cases_are_minimal() {
    let faults = |function: &Function| {
        let essence = |finding: Finding| {
            let flow = finding.flow?;
            let ends = [flow.harm, flow.read]
                .map(|site| function.row(site).filter(|_| matches!(site, Site::Row(..))).map(|row| row.id.clone()));
            Some((finding.rule.name, ends, flow.diagnosis.map(|cause| cause.name), flow.copies.is_empty()))
        };
        analyse(function).report.findings.into_iter().map(essence).collect_vec()
    };
    let mut count = 0;
    for seed in 10..70 {
        let mut function = generator::allocated(seed);
        generator::damage(&mut function, &mut fastrand::Rng::with_seed(seed));
        function
            .blocks
            .iter_mut()
            .flat_map(|block| &mut block.rows)
            .zip(0..)
            .for_each(|(row, id)| row.id = format!("{id}").into());
        let Some(first) = analyse(&function).report.findings.into_iter().find(|finding| finding.flow.is_some()) else {
            continue;
        };
        let (wanted, reduced) =
            (faults(&function).into_iter().find(Option::is_some).unwrap(), reduce(&function, &first));
        let own = faults(&reduced);
        assert!(own.contains(&wanted), "seed {seed}");
        for (site, row) in reduced.rows() {
            let Site::Row(block, index) = site else { unreachable!() };
            for effect in row.effects.iter().positions(|effect| matches!(effect, Effect::Read(_) | Effect::Compute(..)))
            {
                let mut smaller = reduced.clone();
                smaller.blocks[block.index()].rows[index as usize].effects.remove(effect);
                let left = faults(&smaller);
                assert!(left.len() > own.len() || !left.contains(&wanted), "seed {seed}\n{}", show(&reduced));
            }
        }
        count += 1;
    }
    assert!(count > 15);
}
