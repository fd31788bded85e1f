//! regalloc2's own generator and both of its allocators, beside its own checker.
//! `REGSCOPE_SEEDS` sets how many functions each allocator gets.

use arbitrary::Unstructured;
use regalloc2::checker::Checker;
use regalloc2::fuzzing::func::{Func, Options, machine_env};
use regalloc2::{
    Algorithm, Allocation, Block, Edit, Function, InstOrEdit, MachineEnv, OperandKind, OperandPos, Output, RegClass,
    RegallocOptions, SpillSlot,
};
use regscope::{FunctionReport, Verdict};
use std::collections::{BTreeMap, HashMap};

const DAMAGES: usize = 8;

fn allocation(seed: u64, algorithm: Algorithm) -> Option<(Func, Output)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let bytes: Vec<_> = std::iter::repeat_with(|| random.u8(..)).take(20_000).collect();
    // What each allocator's own fuzz target turns on.
    let is_ion = matches!(algorithm, Algorithm::Ion);
    let options = Options {
        reused_inputs: true,
        fixed_regs: true,
        fixed_nonallocatable: true,
        clobbers: true,
        callsite_ish_constraints: true,
        fixed_def_clobbers: is_ion,
        reftypes: is_ion,
        cold_blocks: is_ion,
        num_blocks: 1..=12,
        ..Options::DEFAULT
    };
    let function = Func::arbitrary_with_options(&mut Unstructured::new(&bytes), &options)
        .ok()
        .filter(|function| function.expected_fail().is_none())?;
    let output =
        regalloc2::run(&function, &machine_env(), &RegallocOptions { algorithm, ..Default::default() }).unwrap();
    Some((function, output))
}

fn damage(output: &mut Output, random: &mut fastrand::Rng) {
    let other = match random.u8(..4) {
        0 => Allocation::stack(SpillSlot::new(random.usize(..=output.num_spillslots))),
        _ => random.choice(&output.allocs).copied().unwrap_or(Allocation::none()),
    };
    let (edit, operand) = (random.choice(0..output.edits.len()), random.choice(0..output.allocs.len()));
    match (random.u8(..5), edit, operand) {
        (0, Some(edit), _) => _ = output.edits.remove(edit),
        (1, Some(edit @ 1..), _) => {
            let (above, below) = output.edits.split_at_mut(edit);
            std::mem::swap(&mut above[edit - 1].1, &mut below[0].1);
        }
        (side @ (2 | 3), Some(edit), _) => {
            let Edit::Move { from, to } = &mut output.edits[edit].1;
            *(if side == 2 { from } else { to }) = other;
        }
        (.., Some(operand)) => output.allocs[operand] = other,
        _ => {}
    }
}

fn is_accepted_by_checker(function: &Func, env: &MachineEnv, output: &Output) -> bool {
    let mut checker = Checker::new(function, env);
    checker.prepare(output);
    checker.run().is_ok()
}

/// Runs a walk from the entry on numbers, a slot's worth at a time, and says whether some read gets the wrong one.
fn misreads(function: &Func, output: &Output, mut next: impl FnMut(Block) -> Option<usize>) -> bool {
    let cells = |place: Allocation, class: RegClass| -> Vec<(Option<Allocation>, usize)> {
        match place.as_stack() {
            Some(slot) => (0..function.spillslot_size(class)).map(|offset| (None, slot.index() + offset)).collect(),
            None => (0..function.spillslot_size(place.as_reg().unwrap().class()))
                .map(|offset| (Some(place), offset))
                .collect(),
        }
    };
    let (mut memory, mut values, mut clock) = (HashMap::new(), HashMap::new(), 0);
    let mut block = function.entry_block();
    loop {
        for item in output.block_insts_and_edits(function, block) {
            let inst = match item {
                InstOrEdit::Inst(inst) => inst,
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    let class = from.as_reg().or(to.as_reg()).map_or(RegClass::Int, |register| register.class());
                    let contents: Vec<_> =
                        cells(from, class).iter().map(|cell| memory.get(cell).copied().flatten()).collect();
                    memory.extend(cells(to, class).into_iter().zip(contents));
                    continue;
                }
            };
            let operands = || {
                function
                    .inst_operands(inst)
                    .iter()
                    .zip(output.inst_allocs(inst))
                    .filter(|(operand, _)| operand.as_fixed_nonallocatable().is_none())
            };
            for position in [OperandPos::Early, OperandPos::Late] {
                let of_kind =
                    |kind| operands().filter(move |(operand, _)| (operand.pos(), operand.kind()) == (position, kind));
                for (def, &place) in of_kind(OperandKind::Def) {
                    clock += 100;
                    values.insert(def.vreg(), clock);
                    memory.extend(cells(place, def.class()).into_iter().zip((clock..).map(Some)));
                }
                for clobber in function.inst_clobbers(inst).into_iter().filter(|_| position == OperandPos::Late) {
                    memory
                        .extend(cells(Allocation::reg(clobber), clobber.class()).into_iter().map(|cell| (cell, None)));
                }
                for (read, &place) in of_kind(OperandKind::Use) {
                    if !cells(place, read.class())
                        .iter()
                        .zip(values[&read.vreg()]..)
                        .all(|(cell, wanted)| memory.get(cell) == Some(&Some(wanted)))
                    {
                        return true;
                    }
                }
            }
        }
        let Some(index) = next(block) else { return false };
        let to = function.block_succs(block)[index];
        let passed: Vec<_> = function
            .branch_blockparams(block, function.block_insns(block).last(), index)
            .iter()
            .map(|argument| values[argument])
            .collect();
        values.extend(function.block_params(to).iter().copied().zip(passed));
        block = to;
    }
}

/// The generator has one such register, which only its `fixed_nonallocatable` operands name.
fn uses_unallocatable(function: &Func, output: &Output) -> bool {
    let operands = || {
        let instructions = (0..function.num_insts()).map(regalloc2::Inst::new);
        instructions.flat_map(|inst| function.inst_operands(inst).iter().zip(output.inst_allocs(inst)))
    };
    let is_reserved = |place: Allocation| {
        operands()
            .any(|(operand, _)| operand.as_fixed_nonallocatable().is_some_and(|fixed| place.as_reg() == Some(fixed)))
    };
    operands().any(|(operand, &place)| operand.as_fixed_nonallocatable().is_none() && is_reserved(place))
        || output.edits.iter().any(|(_, Edit::Move { to, .. })| is_reserved(*to))
}

/// Why we are right to reject what regalloc2's checker accepts.
fn justification(function: &Func, output: &Output, report: &FunctionReport) -> Option<&'static str> {
    let mut random = fastrand::Rng::with_seed(0);
    let goes_wrong = (0..3000).any(|_| {
        let mut steps = 0..40;
        misreads(function, output, |block| steps.next().and(random.choice(0..function.block_succs(block).len())))
    });
    let has_reuse = |finding: &regscope::Finding| {
        let inst = finding
            .place
            .instruction
            .as_ref()
            .and_then(|id| id.strip_prefix("inst")?.parse().ok())
            .map(regalloc2::Inst::new);
        inst.is_some_and(|inst| {
            function
                .inst_operands(inst)
                .iter()
                .any(|operand| matches!(operand.constraint(), regalloc2::OperandConstraint::Reuse(_)))
        })
    };
    let says = |words: &str| report.findings.iter().any(|finding| finding.message.contains(words));
    match () {
        _ if goes_wrong => Some("a run reads a wrong value"),
        // A register of another class cannot be encoded in the instruction, or moved by one.
        _ if says("different classes") || says(" class, but is in ") => Some("a register is of the wrong class"),
        _ if report.findings.iter().any(|finding| finding.rule == "reserved")
            && uses_unallocatable(function, output) =>
        {
            Some("a register is not allocatable")
        }
        // Its checker skips an instruction's late operands if one of them reuses an input.
        _ if report.findings.iter().any(|finding| finding.message.contains(" must be in ") && has_reuse(finding)) => {
            Some("a constraint is broken")
        }
        // An instruction cannot write two results to one place, though neither is read.
        _ if says("are both written to") => Some("two results share a location"),
        _ => None,
    }
}

#[test]
fn we_accept_what_it_allocates_and_reject_all_that_its_checker_does() {
    let seeds: u64 = std::env::var("REGSCOPE_SEEDS").map_or(20, |count| count.parse().unwrap());
    let (env, mut counts) = (machine_env(), BTreeMap::<&str, usize>::new());
    for (seed, algorithm) in (0..seeds).flat_map(|seed| [(seed, Algorithm::Ion), (seed, Algorithm::Fastalloc)]) {
        let Some((function, output)) = allocation(seed, algorithm) else { continue };
        let report = regscope::regalloc2::check(&function, &env, &output);
        assert_eq!(report.verdict, Verdict::Valid, "seed {seed}, {algorithm:?}: {:?}", report.findings.first());
        *counts.entry("undamaged").or_default() += 1;
        let mut random = fastrand::Rng::with_seed(seed);
        for round in 0..DAMAGES {
            let mut damaged = output.clone();
            damage(&mut damaged, &mut random);
            let report = regscope::regalloc2::check(&function, &env, &damaged);
            let context = || {
                format!(
                    "seed {seed}, {algorithm:?}, round {round}: {:?}",
                    report.findings.first().map(|finding| &finding.message)
                )
            };
            let outcome = match (is_accepted_by_checker(&function, &env, &damaged), report.verdict) {
                (true, Verdict::Valid) => "both accept",
                (false, Verdict::Invalid) => "both reject",
                (true, Verdict::Invalid) => justification(&function, &damaged, &report)
                    .unwrap_or_else(|| panic!("only we reject: {}", context())),
                (_, verdict) => panic!("we say {verdict}: {}", context()),
            };
            *counts.entry(outcome).or_default() += 1;
        }
    }
    println!("{counts:#?}");
    assert!(
        counts["undamaged"] > seeds as usize
            && counts["both reject"] > counts["undamaged"]
            && counts["both accept"] > 0
    );
}

#[test]
fn a_link_to_a_failing_allocation_opens_with_the_same_findings() {
    let (function, mut output) =
        (0..).filter_map(|seed| allocation(seed, Algorithm::Ion)).find(|(_, output)| output.edits.len() > 5).unwrap();
    output.edits.clear();
    let report = regscope::regalloc2::check(&function, &machine_env(), &output);
    let link = regscope::regalloc2::link(&function, &machine_env(), &output, "https://example.org/");
    assert_eq!(report.verdict, Verdict::Invalid);
    assert_eq!(
        crate::support::essence(&crate::support::only_function(crate::support::check(&link))),
        crate::support::essence(&report)
    );
}

#[test]
fn a_register_that_the_machine_does_not_list_is_reserved() {
    let (function, output) = (0..).find_map(|seed| allocation(seed, Algorithm::Ion)).unwrap();
    let mut env = machine_env();
    env.preferred_regs_by_class = Default::default();
    let report = regscope::regalloc2::check(&function, &env, &output);
    assert!(report.findings.iter().any(|finding| finding.rule == "reserved"), "{:?}", report.findings);
}
