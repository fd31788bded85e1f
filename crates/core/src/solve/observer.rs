use super::{ConflictId, Tag, WorkingSet};
use crate::ir::{EdgeId, Equation, ProgPoint};

/// Watches equations pass through a block. The solver itself runs with `()`, which costs nothing.
pub trait Observer {
    /// A read adds an equation.
    fn needed(&mut self, _at: ProgPoint, _equation: Equation) -> Tag {
        0
    }

    /// An equation comes up an edge from the start of its target.
    fn inherited(&mut self, _edge: EdgeId, _equation: Equation) -> Tag {
        0
    }

    /// An effect turns `from` into `to`, which may be one of several.
    fn rewritten(&mut self, tag: Tag, _at: ProgPoint, _from: Equation, _to: Equation) -> Tag {
        tag
    }

    /// An effect makes an equation true, or of no interest.
    fn settled(&mut self, _tag: Tag, _at: ProgPoint, _equation: Equation) {}

    fn broken(&mut self, _tag: Tag, _at: ProgPoint, _id: ConflictId) {}

    /// The junk that a break left has met a value that is defined.
    fn blamed(&mut self, tag: Tag, at: ProgPoint, id: ConflictId) {
        self.broken(tag, at, id);
    }

    /// The set just before instruction `boundary`. The first call is for the block's end, past its last instruction.
    fn reached(&mut self, _boundary: usize, _set: &WorkingSet) {}
}

impl Observer for () {}
