//! Names instructions from Cranelift's `emitting` lines, for display only.
//!
//! Cold blocks are emitted last and nothing marks them. So we find every way to deal the blocks into a hot run and a
//! cold run that agrees with the branches' labels, and keep an opcode only where all of them agree.

use super::program::{Action, Block, Item};
use itertools::Itertools;

const MAX_STATES: usize = 2_000_000;

fn labels(text: &str) -> Vec<usize> {
    let numbers = text.split("MachLabel(").skip(1).chain(text.split("label").skip(1));
    let numbers = numbers.filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
    // An instruction that only takes a label's address is no branch.
    numbers.filter(|_| !text.to_lowercase().replace('_', "").contains("labeladdress")).sorted().dedup().collect()
}

fn opcodes<'b, 'a>(block: &'b mut Block<'a>) -> impl Iterator<Item = &'b mut &'a str> {
    block.items.iter_mut().filter_map(
        |Item { action, .. }| if let Action::Instruction { opcode, .. } = action { Some(opcode) } else { None },
    )
}

pub(super) fn assign<'a>(blocks: &mut [Block<'a>], emitted: &[&'a str]) {
    let lengths = blocks.iter_mut().map(|block| opcodes(block).count()).collect_vec();
    if lengths.iter().sum::<usize>() != emitted.len() {
        return;
    }
    let labels = emitted.iter().map(|text| labels(text)).collect_vec();
    let fits = |block: usize, start: usize| {
        let successors = &blocks[block].successors;
        let (last, body) = labels.get(start..start + lengths[block])?.split_last()?;
        // x86-64's jump table shows no labels.
        let is_its_branch = last.iter().all(|label| successors.iter().any(|to| to.block == *label))
            && (last.is_empty() == successors.is_empty() || successors.len() > 1);
        (is_its_branch && body.iter().all(Vec::is_empty)).then_some(())
    };
    let Some(starts) = possible_starts(&lengths, |block, start| fits(block, start).is_some()) else { return };
    for (block, starts) in blocks.iter_mut().zip(starts) {
        for (index, opcode) in opcodes(block).enumerate() {
            let names = starts.iter().map(|start| emitted[start + index].split([' ', '(']).next().unwrap_or_default());
            *opcode = names.dedup().exactly_one().unwrap_or(opcode);
        }
    }
}

/// For each block, where its lines may start. `None` if there are too many ways to try.
fn possible_starts(lengths: &[usize], fits: impl Fn(usize, usize) -> bool) -> Option<Vec<Vec<usize>>> {
    let (mut starts, mut states) = (vec![Vec::new(); lengths.len()], 0);
    for first_cold in lengths[0]..=lengths.iter().sum() {
        // A step places a block, and goes from one count of hot lines to another.
        let (mut steps, mut hot_counts, mut placed) = (Vec::<Vec<[usize; 3]>>::new(), vec![0], 0);
        for (block, &length) in lengths.iter().enumerate() {
            let choices =
                hot_counts.iter().flat_map(|&hot| [[hot, hot, hot + length], [hot, first_cold + placed - hot, hot]]);
            steps.push(
                choices.filter(|&[_, start, hot]| (1..=first_cold).contains(&hot) && fits(block, start)).collect(),
            );
            (hot_counts, placed) = (steps[block].iter().map(|step| step[2]).unique().collect(), placed + length);
            states += 1 + hot_counts.len();
            if hot_counts.is_empty() || states > MAX_STATES {
                break;
            }
        }
        hot_counts.retain(|&hot| hot == first_cold && steps.len() == lengths.len());
        for (block, steps) in steps.iter().enumerate().rev() {
            let taken = steps.iter().filter(|step| hot_counts.contains(&step[2])).collect_vec();
            starts[block].extend(taken.iter().map(|step| step[1]));
            hot_counts = taken.iter().map(|step| step[0]).collect();
        }
    }
    (states <= MAX_STATES).then_some(starts)
}
