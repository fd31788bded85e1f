//! The text of `regscope equations`.

use crate::terminal::inert;
use itertools::Itertools;
use regscope_view::listing::{BlockEnd, FunctionListing, Instruction, NamedEquation};
use std::io::{self, BufWriter, Write};

/// Longer instructions push their other side out of line, rather than every row's.
const MAX_COLUMN: usize = 48;

pub fn print(functions: &[FunctionListing]) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for function in functions {
        writeln!(out, "{}: {}", inert(&function.name), function.verdict)?;
        let visits = function.steps.iter().flatten();
        for (iteration, visits) in &visits.chunk_by(|visit| visit.iteration) {
            writeln!(out, "\nIteration {iteration}")?;
            for visit in visits {
                print_block(&mut out, &visit.block, &visit.instructions)?;
            }
        }
        if function.steps.is_some() {
            writeln!(out, "\nFixed point")?;
        }
        let mut rest = &function.instructions[..];
        for block in &function.blocks {
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|instruction| instruction.block == block.name).count());
            print_block(&mut out, block, own)?;
        }
        writeln!(out)?;
    }
    out.flush()
}

fn print_block(out: &mut impl Write, block: &BlockEnd, instructions: &[Instruction]) -> io::Result<()> {
    let side = |text: &Option<String>| inert(text.as_deref().unwrap_or_default());
    let id_width = instructions.iter().map(|instruction| instruction.id.len()).max().unwrap_or(0).min(MAX_COLUMN);
    let width = instructions
        .iter()
        .map(|instruction| side(&instruction.before).chars().count())
        .max()
        .unwrap_or(0)
        .min(MAX_COLUMN);
    let set =
        |equations: &[NamedEquation]| format!("  {:id_width$}    {{{}}}", "", inert(&equations.iter().join(", ")));
    writeln!(out, "{}:", inert(&block.name))?;
    for instruction in instructions {
        writeln!(out, "{}", set(&instruction.equations))?;
        let row = format!(
            "  {:>id_width$}  {:width$} | {}",
            inert(&instruction.id),
            side(&instruction.before),
            side(&instruction.after)
        );
        writeln!(out, "{}", row.trim_end())?;
    }
    writeln!(out, "{}", set(&block.end))
}
