//! The solver with every shortcut taken, and with none, on generated programs.

use crate::generator;
use regscope_core::ir::{Equation, Function, ProgPoint};
use regscope_core::solve::{Shortcuts, Solution};
use std::collections::BTreeSet;

/// Terms are numbered in the order in which they are met, so they are left out.
struct Outcome {
    starts: Vec<BTreeSet<Equation>>,
    faults: BTreeSet<ProgPoint>,
}

fn solve(function: &Function, shortcuts: Shortcuts) -> Option<Outcome> {
    let solution = Solution::of(function, shortcuts).ok()?;
    let start = |block| solution.start(block).filter(|&equation| solution.terms().is_plain(equation)).collect();
    let faults = solution.conflicts().faults().map(|id| solution.conflicts().get(id).at).collect();
    Some(Outcome { starts: function.block_ids().map(start).collect(), faults })
}

#[test]
fn shortcuts_change_no_set_and_no_verdict() {
    const SEEDS: u64 = 300;
    let (mut right, mut wrong) = (0, 0);
    for seed in 0..SEEDS {
        let mut function = generator::allocated(seed);
        for _ in 0..seed % 3 {
            generator::damage(&mut function, &mut fastrand::Rng::with_seed(seed));
        }
        let Some(plain) = solve(&function, Shortcuts::Never) else { continue };
        for shortcuts in [Shortcuts::WhereTheyPay, Shortcuts::Always] {
            let quick = solve(&function, shortcuts).expect("a shortcut adds no work");
            assert_eq!(quick.starts, plain.starts, "seed {seed}, {shortcuts:?}");
            assert_eq!(quick.faults.is_empty(), plain.faults.is_empty(), "seed {seed}, {shortcuts:?}");
            assert!(quick.faults.is_subset(&plain.faults), "seed {seed}, {shortcuts:?}");
        }
        *(if plain.faults.is_empty() { &mut right } else { &mut wrong }) += 1;
    }
    assert!(right > SEEDS / 4 && wrong > SEEDS / 4, "{right} right, {wrong} wrong");
}
