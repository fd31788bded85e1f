//! Has the real regalloc2 allocate a `.ra` listing that has no locations.
//!
//! regalloc2 wants each value assigned once, and no edge from a fork to a join. So each assignment gets a virtual
//! register of its own, a join takes every live value as a parameter, and such edges get a block.

mod program;

use itertools::Itertools;
use program::Program;
use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};
use regscope_formats::InputError;
use regscope_formats::sketch::{self, Instruction, Sketch, Target};
use regscope_view::Draft;

const REGISTERS: std::ops::RangeInclusive<usize> = 2..=32;

/// The text has the listing before allocation too, so that structure is checked.
pub fn allocate(text: &str, registers: usize) -> Result<Draft, InputError> {
    if !REGISTERS.contains(&registers) {
        return Err(InputError::new(format!("choose from {} to {} registers", REGISTERS.start(), REGISTERS.end())));
    }
    let unit = Draft::of_ra("playground", text.into()).read()?;
    if let Some(finding) = unit.lower()?.findings.first() {
        return Err(InputError::new(finding.message.to_string()));
    }
    let before = Sketch::of(&unit)?;
    let instructions = before.blocks.iter().flat_map(|block| &block.instructions);
    if let Some(word) = instructions.flat_map(Instruction::stray_words).next() {
        let message = format!("`{word}` is read, but nothing assigns it first; if it is text, write `\"{word}\"`");
        return Err(InputError::new(message));
    }
    let mut after = before.clone();
    shape_edges(&mut after);
    let program = Program::new(&after, registers).map_err(InputError::new)?;
    let all = (0..registers).map(|number| PReg::new(number, RegClass::Int)).collect();
    let env = MachineEnv {
        preferred_regs_by_class: [all, PRegSet::empty(), PRegSet::empty()],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let options = regalloc2::RegallocOptions { validate_ssa: true, ..Default::default() };
    let output = regalloc2::run(&program, &env, &options).map_err(|error| match error {
        regalloc2::RegAllocError::TooManyLiveRegs => {
            InputError::new(format!("some instruction needs more than {registers} registers at once"))
        }
        error => InputError::new(format!("regalloc2 refuses this function: {error}")),
    })?;
    program.write_back(&output, &mut after);

    let names = (0..registers).map(|number| format!("r{number}")).join(" ");
    Ok(Draft::of_ra("playground", format!("registers int {names}\n\nfunction {after}\nbefore {before}")))
}

fn jump(name: String, to: Target) -> sketch::Block {
    sketch::Block {
        name,
        instructions: vec![Instruction { op: "jump".into(), ..Instruction::default() }],
        successors: vec![to],
        ..Default::default()
    }
}

/// Gives a block to each edge that has no room for moves: its source's last instruction forks, or has operands.
fn shape_edges(sketch: &mut Sketch) {
    let entry = sketch.blocks[0].name.clone();
    if sketch.blocks.iter().flat_map(|block| &block.successors).any(|to| to.block == entry) {
        sketch.blocks.insert(0, jump(format!("{entry}.start"), Target { block: entry, arguments: Vec::new() }));
    }
    let ways_in = sketch.blocks.iter().flat_map(|block| &block.successors).map(|to| to.block.clone()).counts();
    let mut added = Vec::new();
    for block in &mut sketch.blocks {
        let is_plain = block.successors.len() == 1
            && block
                .instructions
                .last()
                .is_some_and(|last| last.results.is_empty() && last.arguments.iter().all(Result::is_err));
        for (index, to) in block.successors.iter_mut().enumerate().filter(|(_, to)| !is_plain && ways_in[&to.block] > 1)
        {
            let name = format!("{}.edge{index}", block.name);
            added.push(jump(name.clone(), std::mem::replace(to, Target { block: name, arguments: Vec::new() })));
        }
    }
    sketch.blocks.extend(added);
}
