//! What the equations cannot see, found going forward: moves from where nothing was put, and references in slots that
//! the garbage collector was not told of.

use super::constraints::Diagnostic;
use super::sequence::{Instruction, Operand, Place, Sequence};
use super::target::second_home;
use regscope_core::rule;
use rustc_hash::FxHashMap;

/// The slots below this are the frame's fixed part, which the collector knows without a map.
const FIRST_SPILL_SLOT: i32 = super::reserved::JAVASCRIPT_SLOTS;

/// An instruction's index, and the gap if it is not the instruction itself.
pub(super) type Position = (usize, Option<usize>);

#[derive(Clone, Copy, PartialEq)]
struct Held {
    is_reference: bool,
    /// The call whose safepoint left it out.
    stale_since: Option<usize>,
}

/// The places that something has been put in, on some path.
type State<'a> = FxHashMap<Place<'a>, Held>;

pub(super) fn check(sequence: &Sequence) -> Vec<(Position, Diagnostic)> {
    let mut ends: Vec<State> = vec![State::default(); sequence.blocks.len()];
    let constants = sequence
        .instructions
        .iter()
        .flat_map(|instruction| &instruction.outputs)
        .filter(|output| matches!(output, Operand::Constant(_)));
    let constants: rustc_hash::FxHashSet<_> = constants.filter_map(|constant| constant.vreg()).collect();
    let has_safepoints = sequence.instructions.iter().any(|instruction| instruction.safepoint.is_some());
    let stale_count =
        |ends: &[State]| ends.iter().flat_map(State::values).filter(|held| held.stale_since.is_some()).count();
    loop {
        let (mut diagnostics, known) = (Vec::new(), stale_count(&ends));
        for (index, block) in sequence.blocks.iter().enumerate() {
            let mut state = State::default();
            for (&place, &held) in block.predecessors.iter().filter(|&&from| from < index).flat_map(|&from| &ends[from])
            {
                let merged = state.entry(place).or_insert(held);
                merged.stale_since = merged.stale_since.or(held.stale_since);
            }
            // A back edge can make a slot stale, but is too late to fill one.
            for (place, held) in block.predecessors.iter().filter(|&&from| from >= index).flat_map(|&from| &ends[from])
            {
                state.entry(*place).and_modify(|merged| merged.stale_since = merged.stale_since.or(held.stale_since));
            }
            for number in block.code.clone() {
                let mut walk = Walk { state: &mut state, diagnostics: &mut diagnostics, position: (number, None) };
                walk.instruction(&sequence.instructions[number], index == 0, |vreg| constants.contains(&vreg));
            }
            ends[index] = state;
        }
        if !has_safepoints || stale_count(&ends) <= known {
            return diagnostics;
        }
    }
}

struct Walk<'w, 'a> {
    state: &'w mut State<'a>,
    diagnostics: &'w mut Vec<(Position, Diagnostic)>,
    position: Position,
}

impl<'a> Walk<'_, 'a> {
    fn complain(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push((self.position, diagnostic));
    }

    fn read(&mut self, operand: Operand) {
        let Some(location) = operand.location().filter(|location| location.is_reference()) else { return };
        if let Some(call) = self.state.get(&location.place).and_then(|held| held.stale_since) {
            let message = format!(
                "{operand} holds a reference that the safepoint of instruction {call} leaves out, so its object may have moved"
            );
            self.complain((rule::STALE_REFERENCE, message));
        }
    }

    fn write(&mut self, operand: Operand<'a>) {
        self.state.extend(
            operand
                .location()
                .map(|location| (location.place, Held { is_reference: location.is_reference(), stale_since: None })),
        );
    }

    fn instruction(&mut self, instruction: &Instruction<'a>, is_in_entry: bool, is_constant: impl Fn(i32) -> bool) {
        for (index, gap) in instruction.gaps.iter().enumerate() {
            self.position.1 = Some(index);
            let moves = || gap.iter().filter(|step| !step.is_redundant());
            for source in moves().map(|step| step.from) {
                let is_defined = source.location().map_or(source.vreg().is_some_and(&is_constant), |location| {
                    self.state.contains_key(&location.place)
                });
                if !is_defined {
                    self.complain((
                        rule::UNDEFINED_SOURCE,
                        format!("a move reads {source}, which holds nothing on any path"),
                    ));
                }
                self.read(source);
            }
            moves().for_each(|step| self.write(step.to));
        }
        self.position.1 = None;
        instruction.inputs.iter().for_each(|&input| self.read(input));
        instruction.temps.iter().filter_map(|temp| temp.location()).for_each(|temp| _ = self.state.remove(&temp.place));
        if instruction.is_call() {
            self.state.retain(|place, _| matches!(place, Place::Slot(_)));
        }
        if let Some(listed) = &instruction.safepoint {
            self.safepoint(listed);
        }
        instruction.outputs.iter().for_each(|&output| self.write(output));
        if let Some(slot) = second_home(instruction, is_in_entry) {
            self.write(Operand::Allocated(slot));
        }
    }

    fn safepoint(&mut self, listed: &[i32]) {
        for (place, held) in self.state.iter_mut() {
            if let Place::Slot(slot @ FIRST_SPILL_SLOT..) = place {
                let is_left_out = held.is_reference && !listed.contains(slot);
                held.stale_since = held.stale_since.or(Some(self.position.0)).filter(|_| is_left_out);
            }
        }
        for slot in listed.iter().filter(|&&slot| slot >= FIRST_SPILL_SLOT) {
            if !self.state.contains_key(&Place::Slot(*slot)) {
                self.complain((
                    rule::SAFEPOINT,
                    format!("the safepoint lists stack:{slot}, which holds nothing on any path"),
                ));
            }
        }
    }
}
