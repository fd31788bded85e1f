use super::{Bytes, EdgeId, Equation, Side};
use compact_str::CompactString;
use smallvec::SmallVec;
use std::sync::Arc;

/// All that the solver knows about instructions. `solve::transfer` states the rule for each.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A value is read from a location.
    Read(Equation),
    /// New values are written to locations, all at once.
    Write(SmallVec<[Equation; 1]>),
    /// Locations lose their contents. The list is shared, because calls repeat it.
    Clobber(Arc<[Bytes]>),
    /// Registers that both programs name change in the same unknown way.
    Scramble(Arc<[Equation]>),
    /// One of the two programs makes copies, all at once. Of two copies to one byte, the first counts.
    Copy(Side, SmallVec<[Assignment; 1]>),
    /// The allocator recomputes a value that it names.
    Remat(Equation),
    /// One of the two programs computes something on its own.
    Compute(Bytes, Box<Expression>),
    /// Any content will do for these values from here on.
    Undefine(SmallVec<[Bytes; 1]>),
    /// Control may leave by an edge.
    Leave(EdgeId),
}

/// `to <- from`. Both sides have one length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub to: Bytes,
    pub from: Bytes,
}

impl Assignment {
    /// Cuts the longer side down to the shorter.
    pub fn new(to: Bytes, from: Bytes) -> Self {
        let len = to.len.min(from.len);
        Self { to: to.slice(0, len), from: from.slice(0, len) }
    }

    /// One assignment for each stretch that is unbroken in both lists.
    pub fn zip<'a>(to: &'a [Bytes], from: &'a [Bytes]) -> impl Iterator<Item = Self> + 'a {
        Equation::zip(to, from).map(|pair| Self { to: pair.value, from: pair.location })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    /// Little-endian, and zero from its seventeenth byte on.
    Constant(u128),
    /// A pure function of the bytes of its inputs, taken end to end. Equal names mean the same function.
    Apply { name: CompactString, inputs: SmallVec<[Bytes; 2]> },
}

impl Effect {
    /// The edge that it may leave by.
    pub fn edge(&self) -> Option<EdgeId> {
        if let Self::Leave(edge) = self { Some(*edge) } else { None }
    }

    /// The values and locations that it changes.
    pub fn targets(&self) -> impl Iterator<Item = Bytes> + '_ {
        let (pairs, runs, copies): (&[Equation], &[Bytes], &[Assignment]) = match self {
            Self::Read(_) | Self::Leave(_) => (&[], &[], &[]),
            Self::Write(pairs) => (pairs, &[], &[]),
            Self::Scramble(pairs) => (pairs, &[], &[]),
            Self::Clobber(runs) => (&[], runs, &[]),
            Self::Undefine(runs) => (&[], runs, &[]),
            Self::Copy(_, copies) => (&[], &[], copies),
            Self::Remat(Equation { location: target, .. }) | Self::Compute(target, _) => {
                (&[], std::slice::from_ref(target), &[])
            }
        };
        let sides = pairs.iter().flat_map(|pair| [pair.value, pair.location]);
        sides.chain(runs.iter().copied()).chain(copies.iter().map(|copy| copy.to))
    }

    /// The same, at less cost.
    #[inline]
    pub fn for_each_target(&self, mut visit: impl FnMut(Bytes)) {
        match self {
            Self::Read(_) | Self::Leave(_) => {}
            Self::Write(pairs) => pairs.iter().flat_map(|pair| [pair.value, pair.location]).for_each(visit),
            Self::Copy(_, copies) => copies.iter().for_each(|copy| visit(copy.to)),
            _ => self.targets().for_each(visit),
        }
    }

    /// The values and locations whose contents it takes.
    pub fn inputs(&self) -> impl Iterator<Item = Bytes> + use<> {
        let inputs: SmallVec<[Bytes; 2]> = match self {
            Self::Read(pair) => [pair.value, pair.location].into(),
            Self::Copy(_, copies) => copies.iter().map(|copy| copy.from).collect(),
            Self::Compute(_, expression) => match &**expression {
                Expression::Apply { inputs, .. } => inputs.clone(),
                Expression::Constant(_) => SmallVec::new(),
            },
            _ => SmallVec::new(),
        };
        inputs.into_iter()
    }

    /// Every run of bytes that the effect names, but for those it destroys wholesale.
    pub fn operands(&self) -> SmallVec<[Bytes; 4]> {
        match self {
            Self::Read(pair) | Self::Remat(pair) => [pair.value, pair.location].into_iter().collect(),
            Self::Write(pairs) => pairs.iter().flat_map(|pair| [pair.value, pair.location]).collect(),
            Self::Copy(_, copies) => copies.iter().flat_map(|copy| [copy.to, copy.from]).collect(),
            Self::Compute(target, expression) => match &**expression {
                Expression::Constant(_) => [*target].into_iter().collect(),
                Expression::Apply { inputs, .. } => [*target].into_iter().chain(inputs.iter().copied()).collect(),
            },
            Self::Undefine(values) => values.iter().copied().collect(),
            Self::Clobber(_) | Self::Scramble(_) | Self::Leave(_) => SmallVec::new(),
        }
    }
}
