//! An expression as one of the solver's terms, for an instruction that only one listing has.

use super::invariant::Invariant;
use super::step::{Depth, Expr, Memory, Runs, Sum, size_of, slice};
use compact_str::{CompactString, format_compact};
use regscope_core::ir::{Assignment, Bytes, Effect, Equation, Expression, Side, Spaces};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::fmt::Write;

/// A load is a slice of the aligned stretch that it starts in, so that a part of it can be loaded alone.
const STRETCH: i128 = 16;
const SCRATCH_SIZE: u32 = 512;

/// How a place gets its content: a function of some other places.
#[derive(Clone)]
pub struct Term {
    pub function: Expression,
    /// Where the content starts in the function's result.
    pub start: u32,
    /// For an extension, its input and that input's size. A reload may extend what is then read narrowly.
    pub low: Option<(Low, u32)>,
}

#[derive(Clone)]
pub enum Low {
    Place(Runs),
    Term(Box<Term>),
}

/// Terms with the same key may be equal, or one a part of the other.
pub type Key = CompactString;

impl Term {
    pub fn of_invariant(value: &Invariant) -> Self {
        match value.as_number() {
            Some(number) => Self::plain(Expression::Constant(number as u128)),
            None => Self::named(format_compact!("{value}"), SmallVec::new()),
        }
    }

    pub fn named(name: CompactString, inputs: SmallVec<[Bytes; 2]>) -> Self {
        Self::plain(Expression::Apply { name, inputs })
    }

    fn plain(function: Expression) -> Self {
        Self { function, start: 0, low: None }
    }

    pub fn key(&self) -> Key {
        match (&self.function, &self.low) {
            (_, Some((Low::Term(low), _))) => low.key(),
            (Expression::Constant(number), _) => format_compact!("{}", *number as u8),
            (Expression::Apply { name, .. }, _) => name.clone(),
        }
    }

    /// The same function of other places.
    pub fn mapped(&self, map: &impl Fn(Bytes) -> Option<Runs>) -> Option<Self> {
        let all =
            |runs: &[Bytes]| runs.iter().map(|&run| map(run)).collect::<Option<Vec<_>>>().map(|runs| runs.concat());
        let function = match &self.function {
            Expression::Apply { name, inputs } => Expression::Apply { name: name.clone(), inputs: all(inputs)?.into() },
            constant => constant.clone(),
        };
        let low = match &self.low {
            Some((Low::Place(runs), size)) => Some((Low::Place(all(runs)?.into()), *size)),
            Some((Low::Term(term), size)) => Some((Low::Term(Box::new(term.mapped(map)?)), *size)),
            None => None,
        };
        Some(Self { function, start: self.start, low })
    }
}

pub struct Terms {
    /// What stands for the content of memory. It is new after each store and call.
    pub memory: Equation,
    /// The loads that GCC says give the same wherever they are, by their attributes.
    pub lasting: FxHashSet<CompactString>,
    is_big_endian: bool,
    /// For each side, two places in which a term is put together.
    scratch: [[Bytes; 2]; 2],
}

impl Terms {
    pub fn new(spaces: &mut Spaces, lasting: FxHashSet<CompactString>, is_big_endian: bool) -> Self {
        let mut add = |name, side, size| Bytes::new(spaces.add_scratch(name, side, size), 0, size);
        let memory = Equation::new(add("memory", Side::Before, 1), add("memory", Side::After, 1));
        let scratch =
            [Side::Before, Side::After].map(|side| ["result", "loaded"].map(|name| add(name, side, SCRATCH_SIZE)));
        Self { memory, lasting, is_big_endian, scratch }
    }

    pub fn of(&self, side: Side, expr: &Expr) -> Term {
        if let Some(value) = expr.invariant() {
            return Term::of_invariant(&value);
        }
        let (mut name, mut inputs) = (CompactString::default(), SmallVec::new());
        if let Expr::Memory(memory) = expr {
            let start = self.describe_load(side, memory, &mut name, &mut inputs);
            return Term { start, ..Term::named(name, inputs) };
        }
        self.describe(side, expr, &mut name, &mut inputs);
        let low = match (expr, expr.children()) {
            (Expr::Operation(operation), [input])
                if operation.code().ends_with("_extend")
                    && !operation.name.contains(":V")
                    && operation.name.ends_with('I') =>
            {
                let low = input
                    .place()
                    .map_or_else(|| Low::Term(Box::new(self.of(side, input))), |place| Low::Place(place.runs.clone()));
                Some((low, input.size())).filter(|(_, size)| (1..operation.size).contains(size))
            }
            _ => None,
        };
        Term { low, ..Term::named(name, inputs) }
    }

    fn describe_load(
        &self,
        side: Side,
        memory: &Memory,
        name: &mut CompactString,
        inputs: &mut SmallVec<[Bytes; 2]>,
    ) -> u32 {
        let mut address = Sum::of(&memory.address, Depth::Known);
        let offset = address.rest.offset;
        let lowest = if self.is_big_endian { offset.wrapping_add(memory.size.into()).wrapping_neg() } else { offset };
        let start = lowest.rem_euclid(STRETCH);
        address.rest.offset = (lowest - start).wrapping_mul(if self.is_big_endian { -1 } else { 1 });
        name.push('[');
        self.describe_sum(side, &address, name, inputs);
        name.push(']');
        if !memory.is_constant && !self.lasting.contains(&memory.class) {
            inputs.push(if side == Side::Before { self.memory.value } else { self.memory.location });
        }
        start as u32
    }

    fn describe_sum(&self, side: Side, sum: &Sum, name: &mut CompactString, inputs: &mut SmallVec<[Bytes; 2]>) {
        for &(term, times) in &sum.terms {
            self.describe(side, term, name, inputs);
            _ = if times == 1 { write!(name, "+") } else { write!(name, "*{times}+") };
        }
        _ = write!(name, "{}", sum.rest);
    }

    /// Each place is a `_` and its size in the name, and an input.
    fn describe(&self, side: Side, expr: &Expr, name: &mut CompactString, inputs: &mut SmallVec<[Bytes; 2]>) {
        if let Some(value) = expr.invariant() {
            return name.push_str(&value.to_string());
        }
        match expr {
            Expr::Invariant(_) => {}
            Expr::Place(place) => {
                _ = write!(name, "_{}", expr.size());
                inputs.extend_from_slice(&place.runs);
            }
            Expr::Memory(memory) => {
                let start = self.describe_load(side, memory, name, inputs);
                _ = write!(name, "{start}:{}", memory.size);
            }
            Expr::Operation(operation) => {
                _ = write!(name, "{}(", if expr.is_sum() { "sum" } else { &operation.name });
                if expr.is_sum() {
                    self.describe_sum(side, &Sum::of(expr, Depth::Known), name, inputs);
                } else {
                    for (index, input) in operation.inputs.iter().enumerate() {
                        name.push_str(if index > 0 { "," } else { "" });
                        self.describe(side, input, name, inputs);
                    }
                }
                name.push(')');
            }
        }
    }

    /// The effects that put a term in a place.
    pub fn assign(&self, side: Side, to: &[Bytes], term: &Term) -> SmallVec<[Effect; 2]> {
        let compute = |target: Bytes, term: &Term| Effect::Compute(target, Box::new(term.function.clone()));
        let copy = |to: &[Bytes], from: &[Bytes]| Effect::Copy(side, Assignment::zip(to, from).collect());
        let ([result, loaded], size) = (self.scratch[side as usize], size_of(to));
        if let ([to], 0, None) = (to, term.start, &term.low) {
            return [compute(*to, term)].into_iter().collect();
        }
        let mut effects = SmallVec::new();
        let (mut from, low_size) = (Runs::new(), term.low.as_ref().map_or(0, |(_, size)| *size));
        match &term.low {
            Some((Low::Place(runs), _)) => from.extend_from_slice(runs),
            Some((Low::Term(low), _)) => {
                effects.push(compute(loaded.slice(0, low.start + low_size), low));
                from.push(loaded.slice(low.start, low_size));
            }
            None => {}
        }
        effects.push(compute(result.slice(0, (term.start + size).min(SCRATCH_SIZE)), term));
        from.extend(slice(&[result], term.start + low_size, size.saturating_sub(low_size)));
        effects.push(copy(to, &from));
        effects
    }
}
