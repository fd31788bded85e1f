//! The two listings, and what the pass between them may do.

use crate::mir::{Instruction, MachineFunction};
use crate::pipeline::Freedom;
use crate::table::PhysReg;
use crate::target::Subtarget;
use regscope_core::ir::Side;
use std::ops::{Index, IndexMut};

pub(super) const SIDES: [Side; 2] = [Side::Before, Side::After];

/// The error says what is not understood.
pub(super) type Understood<T = ()> = Result<T, String>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Both<T> {
    pub before: T,
    pub after: T,
}

impl<T> Both<T> {
    pub fn new(mut make: impl FnMut(Side) -> T) -> Self {
        Self { before: make(Side::Before), after: make(Side::After) }
    }
}

impl<T> Index<Side> for Both<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        if side == Side::Before { &self.before } else { &self.after }
    }
}

impl<T> IndexMut<Side> for Both<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        if side == Side::Before { &mut self.before } else { &mut self.after }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub subtarget: Subtarget,
    pub before: &'a MachineFunction<'a>,
    pub after: &'a MachineFunction<'a>,
    pub freedoms: &'static [Freedom],
}

impl<'a> Pair<'a> {
    /// Whether the pass only schedules.
    pub fn is_permutation(&self) -> bool {
        self.may(Freedom::AsksAliases) && !self.may(Freedom::Rewrites)
    }

    pub fn may(self, freedom: Freedom) -> bool {
        self.freedoms.contains(&freedom)
    }

    pub(super) fn listing(self, side: Side) -> &'a MachineFunction<'a> {
        if side == Side::Before { self.before } else { self.after }
    }

    /// One that the target's description names.
    pub(super) fn register(self, name: &str) -> &'static PhysReg {
        self.subtarget.table.register(name).expect("a target's table has the registers of its description")
    }

    pub(super) fn stack_pointer(self) -> &'static PhysReg {
        self.register(self.subtarget.description.stack_pointer)
    }

    pub(super) fn frame_pointer(self) -> &'static PhysReg {
        self.register(self.subtarget.hooks.frame_pointer(self.after))
    }

    pub(super) fn pointer_size(self) -> u32 {
        self.subtarget.description.pointer_size
    }

    pub(super) fn is_call_frame(self, instruction: &Instruction) -> bool {
        let description = self.subtarget.description;
        description.opens_call_frame(instruction) || description.closes_call_frame(instruction)
    }
}
