//! Times regscope and regalloc2's own checker on the same allocations.

use itertools::iproduct;
use regalloc2::Function;
use regalloc2::checker::Checker;
use regscope_bench::fastest;
use regscope_bench::program::{Program, machine};

fn main() {
    println!(
        "| Instructions | Live values | Moves | regalloc2's checker | regscope | Ratio |\n|---|---|---|---|---|---|"
    );
    let (env, mut logarithms) = (machine(), Vec::new());
    for (instructions, live) in iproduct!([100, 1_000, 10_000, 100_000], [20, 60, 200]) {
        let program = Program::new(instructions, live);
        let output = regalloc2::run(&program, &env, &Default::default()).expect("the program can be allocated");
        let theirs = fastest(|| {
            let mut checker = Checker::new(&program, &env);
            checker.prepare(&output);
            checker.run().expect("the allocation is right");
        });
        let ours = fastest(|| {
            assert_eq!(regscope::regalloc2::check(&program, &env, &output).verdict, regscope::Verdict::Valid)
        });
        let ratio = theirs.div_duration_f64(ours);
        println!(
            "| {} | {live} | {} | {theirs:.1?} | {ours:.1?} | {ratio:.1} |",
            program.num_insts(),
            output.edits.len()
        );
        logarithms.push(ratio.ln());
    }
    println!("\nratio {:.1}", (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp());
}
