//! Holds the solver's verdicts against execution. `cargo xtask soundness` makes a long run; `docs/trust.md` has the
//! method.

mod generator;
mod interpreter;

use generator::{apply, inst};
use interpreter::Machine;
use itertools::{Either, Itertools, iproduct};
use rayon::prelude::*;
use regscope_core::ir::*;
use regscope_core::{Cfg, Finding, Verdict, verdict};
use regscope_explain::forward::Forward;
use regscope_explain::{analyse, reduce};
use regscope_formats::Case;
use std::collections::BTreeMap;

const PATHS: u64 = 12;
const MAX_EDGES: usize = 10;
/// Seeds that a long run has found a disagreement on.
const ONCE_WRONG: [u64; 3] = [81_887, 128_150, 187_649];
/// Shares of all programs. An analysis that gives up agrees with any execution, so it must do that rarely.
const MIN_OF_EACH_VERDICT: f64 = 0.1;
const MAX_INCONCLUSIVE: f64 = 0.002;
const MAX_UNSETTLED: f64 = 0.01;
const UNSETTLED: &str = "agrees with execution, but the forward analysis does not settle";

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |number| number.parse().expect("a setting is a number"))
}

/// The verdict, or how it disagrees with execution or with the forward analysis.
fn judge(function: &Function) -> Result<&'static str, String> {
    let analysis = analyse(function);
    let reported = analysis.report.verdict;
    if verdict(function) != reported {
        return Err("the verdict differs without stories".into());
    }
    for seed in 0..if reported == Verdict::Valid && !function.edges.is_empty() {
        PATHS
    } else {
        u64::from(reported == Verdict::Valid)
    } {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(seed), Vec::new());
        let machine = Machine::run(function, None, |edge| {
            let Edge { from, inst, .. } = function.edge(edge);
            let is_last = inst.is_none() && function.block(*from).exits.last() == Some(&edge);
            let takes = taken.len() < MAX_EDGES && (random.bool() || is_last);
            if takes {
                taken.push(edge);
            }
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
    match (reported, has_doubts) {
        (Verdict::Invalid, Some(false)) => Err("the forward analysis finds nothing".into()),
        (Verdict::Valid, Some(true)) if is_exact => Err("the forward analysis has doubts".into()),
        (Verdict::Valid | Verdict::Invalid, None) => Ok(UNSETTLED),
        _ => Ok(reported.as_str()),
    }
}

fn show(function: &Function) -> String {
    let insts = function.insts().map(|(site, inst)| format!("{site:?} {:?}", inst.effects));
    let text = insts.chain(function.edges.iter().map(|edge| format!("{edge:?}"))).join("\n");
    text.replace("Bytes { space: SpaceId", "").replace(", start: ", "+").replace(", len: ", ":")
}

fn tally(title: &str, cases: impl ParallelIterator<Item = (String, Function)>) {
    let told = |(name, function): (String, Function)| {
        judge(&function).map_err(|reason| {
            println!("{name}: {reason:.100}");
            format!("{name}: {reason}\n{}", show(&function))
        })
    };
    let (outcomes, disagreements): (Vec<_>, Vec<_>) = cases.partition_map(|case| Either::from(told(case)).flip());
    let counts = BTreeMap::from_iter(outcomes.into_iter().counts());
    println!("{title}: {counts:?}, and {} disagreements", disagreements.len());
    if let Some(smallest) = disagreements.iter().min_by_key(|told| told.len()) {
        panic!("{smallest}");
    }
    let total: usize = counts.values().sum();
    let share = |outcome| counts.get(outcome).map_or(0.0, |&count| count as f64 / total as f64);
    assert!(share("valid") > MIN_OF_EACH_VERDICT && share("invalid") > MIN_OF_EACH_VERDICT);
    assert!(share("inconclusive") <= MAX_INCONCLUSIVE, "the solver gives up too often");
    assert!(share(UNSETTLED) <= MAX_UNSETTLED, "the forward analysis gives up too often");
}

#[test]
fn generated_programs_run_as_their_verdicts_say() {
    let first = setting("REGSCOPE_FIRST_SEED", 0);
    let seeds = (first..first + setting("REGSCOPE_SEEDS", 400)).chain(ONCE_WRONG).unique();
    let cases = seeds.par_bridge().flat_map_iter(|seed| {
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

/// What went wrong on seed 138,407, whose program is too large for a short run.
/// `v` is defined only after two trips, and each trip spoils one input of `f`.
#[test]
fn a_story_takes_every_trip_when_one_effect_spoils_a_term_twice() {
    let text = "registers int r0 r1 r2
        function f(a@r0, b@r1)
        entry:
            !do _ _ undefine v[0..8] w[0..8]; compute u = f(a, b) -> loop
        loop:
            !do _ _ rename v[0..8] <- w[0..8], w[0..8] <- u[0..8]; move r1 <- r0; destroy r0 -> loop, done
        done:
            !do _ _ recompute r2 = f(r0, r1)
            use v@r2";
    let case = Case::read(vec![regscope_formats::decode("case.ra", text.as_bytes()).unwrap()], &Default::default());
    assert_eq!(judge(&case.units[0].lower().unwrap()), Ok("invalid"));
}

/// Two values and two registers of one byte, and each effect on them.
fn alphabet() -> (Function, Vec<Effect>) {
    let mut function = Function::default();
    let mut add = |name: &str, side, kind| Bytes::new(function.spaces.add(name, side, kind, 1), 0, 1);
    let (values, places) = (
        ["x", "y"].map(|name| add(name, Side::Before, StorageKind::Virtual)),
        ["a", "b"].map(|name| add(name, Side::After, StorageKind::Register)),
    );
    function
        .entry
        .push(Effect::Write([0, 1].map(|index| Equation::new(values[index], places[index])).into_iter().collect()));
    let pairs = iproduct!(values, places).map(|(value, location)| Equation { value, location });
    let mut effects =
        pairs.flat_map(|pair| [Effect::Read(pair), Effect::Write([pair].into()), Effect::Remat(pair)]).collect_vec();
    for ([first, second], side) in [(values, Side::Before), (places, Side::After)] {
        let copy = |copies| Effect::Copy(side, copies);
        let [forth, back] = [Assignment::new(first, second), Assignment::new(second, first)];
        effects.extend([vec![forth], vec![back], vec![forth, back]].map(|copies| copy(copies.into())));
        effects.extend([first, second].map(|target| Effect::Compute(target, Box::new(Expression::Constant(0)))));
        effects.extend([first, second].map(|input| apply(first, "f", &[input])));
    }
    effects.extend(values.map(|value| Effect::Undefine([value].into())));
    effects.extend(places.map(|place| Effect::Clobber([place].into())));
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
    let cases = iproduct!(words, SHAPES).par_bridge().map(|(word, shape)| {
        let mut function = empty.clone();
        for (index, effects) in [&word[..1], &word[1..word.len() - 1], &word[word.len() - 1..]].into_iter().enumerate()
        {
            let insts = effects.iter().map(|&effect| inst(vec![effect.clone()])).collect();
            function.blocks.push(Block { name: format!("b{index}").into(), insts, ..Block::default() });
        }
        for &(from, to) in shape {
            let edge =
                Edge { from: BlockId(from), inst: None, to: BlockId(to), kind: EdgeKind::Branch, effects: Vec::new() };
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
            let ends = [flow.harm, flow.read].map(|site| match site {
                Site::Entry => "the entry".into(),
                Site::Edge(_) => "an edge".into(),
                Site::Inst(block, inst) => function.block(block).insts[inst as usize].id.clone(),
            });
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
            .flat_map(|block| &mut block.insts)
            .zip(0..)
            .for_each(|(inst, id)| inst.id = format!("{id}").into());
        let Some(first) = analyse(&function).report.findings.into_iter().find(|finding| finding.flow.is_some()) else {
            continue;
        };
        let (wanted, reduced) =
            (faults(&function).into_iter().find(Option::is_some).unwrap(), reduce(&function, &first));
        let remaining = faults(&reduced);
        assert!(remaining.contains(&wanted), "seed {seed}");
        let cfg = Cfg::new(&reduced);
        assert!(reduced.block_ids().all(|block| cfg.is_reachable(block)), "seed {seed}\n{}", show(&reduced));
        for (site, inst) in reduced.insts() {
            let Site::Inst(block, index) = site else { unreachable!() };
            for effect in
                inst.effects.iter().positions(|effect| matches!(effect, Effect::Read(_) | Effect::Compute(..)))
            {
                let mut smaller = reduced.clone();
                smaller.blocks[block.index()].insts[index as usize].effects.remove(effect);
                let left = faults(&smaller);
                assert!(left.len() > remaining.len() || !left.contains(&wanted), "seed {seed}\n{}", show(&reduced));
            }
        }
        count += 1;
    }
    assert!(count > 15);
}
