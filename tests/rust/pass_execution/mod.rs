//! Holds the proof of a pass against execution. A program is changed at random, in the ways that passes change code,
//! with no regard for whether the change is right. Whatever is called `valid` must then run as the original does.

mod machine;
mod program;

use crate::llvm_cases::check;
use fastrand::Rng;
use program::{Binary, End, Inst, Program, generate, listing, value};
use regscope::Verdict;
use std::collections::BTreeMap;

const CASES: u64 = 6_000;
const RUNS: u64 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Commute,
    /// A load or a store passes a store.
    SwapAccesses,
    Swap,
    ToAddress,
    MoveToBlock,
    /// An instruction is done again, into another register.
    Repeat,
    Delete,
    Rename,
    /// The two results of one instruction change places, or only its inputs do.
    MixResults,
    InvertBranch,
}

const CHANGES: [(Change, &str); 12] = [
    (Change::Commute, "machine-cse"),
    (Change::Commute, "twoaddressinstruction"),
    (Change::SwapAccesses, "machine-scheduler"),
    (Change::SwapAccesses, "machine-cp"),
    (Change::Swap, "machine-scheduler"),
    (Change::ToAddress, "twoaddressinstruction"),
    (Change::MoveToBlock, "machine-sink"),
    (Change::Repeat, "register-coalescer"),
    (Change::Delete, "machine-cse"),
    (Change::Rename, "register-coalescer"),
    (Change::MixResults, "machine-cse"),
    (Change::InvertBranch, "block-placement"),
];

fn change(program: &mut Program, change: Change, random: &mut Rng) {
    let (block, other_block) = (random.usize(..program.len()), random.usize(..program.len()));
    if let (Change::InvertBranch, End::Branch { is_inverted, taken, other, .. }) = (change, &mut program[block].end) {
        *is_inverted ^= true;
        if random.bool() {
            std::mem::swap(taken, other);
        }
    }
    let insts = &mut program[block].insts;
    let Some(index) = random.choice(0..insts.len()) else { return };
    let next = (index + 1).min(insts.len() - 1);
    let is_access = |inst: Inst| matches!(inst, Inst::Load(..) | Inst::Store(..));
    match (change, insts[index]) {
        (Change::Commute, Inst::Binary(operator, to, left, right)) => {
            insts[index] = Inst::Binary(operator, to, right, left)
        }
        (Change::Commute, Inst::Select { to, compared, other, taken, is_inverted }) => {
            insts[index] = Inst::Select {
                to,
                compared,
                other: taken,
                taken: other,
                is_inverted: is_inverted ^ (random.u8(..4) > 0),
            };
        }
        (Change::SwapAccesses, inst) if is_access(inst) && is_access(insts[next]) => insts.swap(index, next),
        (Change::Swap, _) => insts.swap(index, next),
        (Change::ToAddress, Inst::Binary(_, to, left, right)) => {
            insts[index] = Inst::Binary(Binary::Lea, to, right, left)
        }
        (Change::MoveToBlock, inst) => {
            insts.remove(index);
            let insts = &mut program[other_block].insts;
            insts.insert(random.usize(..=insts.len()), inst);
        }
        (Change::Repeat, inst) => insts.insert(random.usize(index..=insts.len()), inst),
        (Change::Delete, _) => drop(insts.remove(index)),
        (Change::Rename, Inst::Binary(operator, to, left, _)) => {
            insts[index] = Inst::Binary(operator, to, left, value(random))
        }
        (Change::Rename, Inst::Load(_, pointer, offset)) => insts[index] = Inst::Load(value(random), pointer, offset),
        (Change::MixResults, Inst::Wide { low, high, left, right }) => {
            insts[index] = Inst::Wide { low: high, high: low, left, right };
        }
        (Change::MixResults, Inst::Binary(..)) if let Inst::Wide { .. } = insts[next] => insts.swap(index, next),
        _ => {}
    }
}

#[derive(Debug, Default)]
struct Tally {
    proved: u32,
    misbehaved: u32,
    caught: u32,
}

#[test]
fn what_is_proved_runs_as_the_original_does() {
    let mut tallies = BTreeMap::<Change, Tally>::new();
    for seed in 0..CASES {
        let random = &mut Rng::with_seed(seed);
        let before = generate(random);
        let (kind, pass) = CHANGES[seed as usize % CHANGES.len()];
        let mut after = before.clone();
        for _ in 0..40 {
            change(&mut after, kind, random);
            if after != before && random.u8(..3) > 0 {
                break;
            }
        }
        if after == before {
            continue;
        }
        let dump =
            |position: &str, program| format!("# *** IR Dump {position} Pass ({pass}) ***:\n{}", listing(program));
        let log = dump("Before", &before) + &dump("After", &after);
        let report = check(std::slice::from_ref(&log));
        let function = &report.functions[0];
        assert_ne!(function.verdict, Verdict::Malformed, "seed {seed}: {:?}\n{log}", function.findings);

        let may_alias = !function.notes.iter().any(|note| note.contains("alias analysis"));
        // A run may be stopped in a loop, so only what both have done counts.
        let differs = |run| {
            let [before, after] =
                [&before, &after].map(|program| machine::run(program, run, may_alias && run % 2 == 0));
            before.iter().zip(&after).any(|(before, after)| before != after)
        };
        let misbehaves = (0..RUNS).any(differs);
        assert!(
            !misbehaves || function.verdict != Verdict::Valid,
            "seed {seed} is proved, and runs differently:\n{log}"
        );
        let tally = tallies.entry(kind).or_default();
        tally.proved += u32::from(function.verdict == Verdict::Valid);
        tally.misbehaved += u32::from(misbehaves);
        tally.caught += u32::from(misbehaves && function.verdict == Verdict::Invalid);
    }
    println!("{tallies:#?}");
    for (kind, _) in CHANGES {
        let Tally { proved, misbehaved, caught } = tallies[&kind];
        assert!(proved >= 40 && misbehaved >= 40, "{kind:?} is hardly tested: {:?}", tallies[&kind]);
        // A new kind of sum may be a rewrite that is not known, and some passes may not reorder accesses at all.
        let least = match kind {
            Change::ToAddress => 0,
            Change::SwapAccesses => misbehaved / 2,
            _ => misbehaved * 95 / 100,
        };
        assert!(caught >= least, "{kind:?} is too often inconclusive: {:?}", tallies[&kind]);
    }
}

/// These changes are always right, so anything but `valid` is a false alarm or a proof that is too weak.
#[test]
fn commuting_every_commutable_instruction_is_proved() {
    for seed in 0..CASES / 4 {
        let random = &mut Rng::with_seed(seed);
        let before = generate(random);
        let mut after = before.clone();
        for inst in after.iter_mut().flat_map(|block| &mut block.insts) {
            *inst = match *inst {
                Inst::Binary(Binary::Add, to, left, right) if random.bool() => {
                    Inst::Binary(Binary::Lea, to, right, left)
                }
                Inst::Binary(operator, to, left, right) if operator != Binary::Sub => {
                    Inst::Binary(operator, to, right, left)
                }
                Inst::Select { to, compared, other, taken, is_inverted } => {
                    Inst::Select { to, compared, other: taken, taken: other, is_inverted: !is_inverted }
                }
                inst => inst,
            };
        }
        let dump = |position: &str, program| {
            format!("# *** IR Dump {position} Pass (twoaddressinstruction) ***:\n{}", listing(program))
        };
        let log = dump("Before", &before) + &dump("After", &after);
        assert_eq!(check(std::slice::from_ref(&log)).functions[0].verdict, Verdict::Valid, "seed {seed}:\n{log}");
    }
}
