//! An instruction as the proof sees it: what it sets, from which places, constants and memory.

use super::invariant::Invariant;
use compact_str::CompactString;
use regscope_core::ir::Bytes;
use smallvec::SmallVec;
use std::rc::Rc;
use std::sync::Arc;

/// From the least significant byte up, whatever the target's byte order.
pub type Runs = SmallVec<[Bytes; 1]>;

pub fn size_of(runs: &[Bytes]) -> u32 {
    runs.iter().map(|run| run.len).sum()
}

pub fn slice(runs: &[Bytes], mut offset: u32, mut size: u32) -> Runs {
    let mut part = Runs::new();
    for run in runs {
        let start = offset.min(run.len);
        let len = size.min(run.len - start);
        if len > 0 {
            part.push(run.slice(start, len));
        }
        (offset, size) = (offset - start, size - len);
    }
    part
}

pub fn overlap(left: &[Bytes], right: &[Bytes]) -> bool {
    left.iter().any(|run| right.iter().any(|other| run.overlaps(*other)))
}

/// A register, a part or a group of registers, or a slot.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub runs: Runs,
    /// What it holds there on every path, if that is an invariant.
    pub known: Option<Invariant>,
    /// The pseudo that GCC says it stands for. That proves nothing, and only orders guesses.
    pub origin: Option<u32>,
    /// In an instruction that is being paired: the row at whose start it is read.
    pub row: usize,
    /// And a guess at what it then holds.
    pub content: u32,
    /// And how a reload has just computed that.
    pub reloaded: Option<Rc<Expr>>,
}

#[derive(Clone, Debug)]
pub struct Memory {
    pub address: Expr,
    pub size: u32,
    /// Where its RTL is, which tells it from every other.
    pub node: usize,
    /// GCC's attributes, which a copy of the access keeps.
    pub class: CompactString,
    pub is_volatile: bool,
    pub is_constant: bool,
    pub known: Option<Invariant>,
}

#[derive(Clone, Debug)]
pub struct Operation {
    /// Its code, its mode, and whatever else it has that is no operand.
    pub name: CompactString,
    pub size: u32,
    pub inputs: Vec<Expr>,
    /// False if it may do more than compute, or give another result the next time.
    pub is_pure: bool,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Place(Place),
    Invariant(Invariant),
    Memory(Box<Memory>),
    Operation(Operation),
}

/// A sum of multiples of expressions, and an invariant.
#[derive(Default)]
pub struct Sum<'e> {
    pub terms: SmallVec<[(&'e Expr, i128); 2]>,
    pub rest: Invariant,
}

/// How far the operands of a sum are looked into.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    AsWritten,
    /// A place that holds an invariant stands for it.
    Known,
    /// And one that a reload has just computed stands for that.
    Reloaded,
}

impl Operation {
    pub fn code(&self) -> &str {
        self.name.split(':').next().unwrap_or_default()
    }

    fn is_linear(&self) -> bool {
        Sum::factors(self, |index| self.inputs[index].invariant()).is_some()
    }
}

impl Expr {
    pub fn operation(name: impl Into<CompactString>, size: u32, inputs: Vec<Self>) -> Self {
        Self::Operation(Operation { name: name.into(), size, inputs, is_pure: true })
    }

    /// 0 for a constant, which fits any.
    pub fn size(&self) -> u32 {
        match self {
            Self::Place(place) => size_of(&place.runs),
            Self::Invariant(_) => 0,
            Self::Memory(memory) => memory.size,
            Self::Operation(operation) => operation.size,
        }
    }

    pub fn place(&self) -> Option<&Place> {
        if let Self::Place(place) = self { Some(place) } else { None }
    }

    pub fn is_sum(&self) -> bool {
        matches!(self, Self::Operation(operation) if operation.is_linear())
    }

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Place(_) | Self::Invariant(_) => &[],
            Self::Memory(memory) => std::slice::from_ref(&memory.address),
            Self::Operation(operation) => &operation.inputs,
        }
    }

    pub fn any(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    pub fn for_each(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.children().iter().for_each(|child| child.for_each(visit));
    }

    /// The inner ones first.
    pub fn change_each(&mut self, change: &mut impl FnMut(&mut Self)) {
        match self {
            Self::Place(_) | Self::Invariant(_) => {}
            Self::Memory(memory) => memory.address.change_each(change),
            Self::Operation(operation) => operation.inputs.iter_mut().for_each(|input| input.change_each(change)),
        }
        change(self);
    }

    pub fn is_pure(&self) -> bool {
        !self.any(&mut |part| matches!(part, Self::Operation(operation) if !operation.is_pure))
    }

    pub fn invariant(&self) -> Option<Invariant> {
        let operation = match self {
            Self::Place(place) => return place.known.clone(),
            Self::Invariant(invariant) => return Some(invariant.clone()),
            Self::Memory(memory) => return memory.known.clone(),
            Self::Operation(operation) => Some(operation).filter(|operation| operation.is_pure)?,
        };
        let inputs = operation.inputs.iter().map(|input| Some((input.invariant()?, input.size())));
        let inputs: SmallVec<[_; 2]> = inputs.collect::<Option<_>>()?;
        let value = match Sum::factors(operation, |index| Some(inputs.get(index)?.0.clone())) {
            Some(factors) => {
                let mut sum = factors.1;
                inputs.iter().zip(factors.0).for_each(|((input, _), times)| sum.add(input, times));
                sum
            }
            None => Invariant::of_operation(&operation.name, operation.size, &inputs)?,
        };
        Some(value.narrowed(operation.size))
    }
}

impl<'e> Sum<'e> {
    /// How many times a linear operation takes each input, and what it adds besides.
    fn factors(operation: &Operation, value: impl Fn(usize) -> Option<Invariant>) -> Option<([i128; 2], Invariant)> {
        let number = |index| value(index)?.as_number();
        if !operation.name.ends_with('I') || operation.name.contains(":V") || operation.name.contains(":negated") {
            return None;
        }
        let factors = match (operation.code(), operation.inputs.len()) {
            ("plus", 2) => [1, 1],
            ("minus", 2) => [1, -1],
            ("neg", 1) => [-1, 0],
            ("mult", 2) => number(1).map(|times| [times, 0]).or_else(|| Some([0, number(0)?]))?,
            ("ashift", 2) => [1 << number(1).filter(|count| (0..64).contains(count))?, 0],
            // It adds what `high` leaves out.
            ("lo_sum", 2) => {
                let mut less_high = Invariant::default();
                less_high.add(&Invariant::of_operation("high", 0, &[(value(1)?, 0)])?, -1);
                return Some(([1, 1], less_high));
            }
            _ => return None,
        };
        Some((factors, Invariant::default()))
    }

    pub fn of(expr: &'e Expr, depth: Depth) -> Self {
        let mut sum = Self::default();
        sum.add(expr, 1, depth);
        sum.rest = sum.rest.narrowed(expr.size());
        sum
    }

    fn add(&mut self, expr: &'e Expr, times: i128, depth: Depth) {
        let is_looked_into = depth > Depth::AsWritten || !expr.any(&mut |part| part.place().is_some());
        if let Some(invariant) = is_looked_into.then(|| expr.invariant()).flatten() {
            return self.rest.add(&invariant, times);
        }
        match expr {
            _ if times == 0 => {}
            Expr::Place(Place { reloaded: Some(reloaded), .. }) if depth == Depth::Reloaded && reloaded.is_sum() => {
                self.add(reloaded, times, depth);
            }
            Expr::Operation(operation) => match Self::factors(operation, |index| operation.inputs[index].invariant()) {
                Some((factors, rest)) => {
                    self.rest.add(&rest, times);
                    for (input, factor) in operation.inputs.iter().zip(factors) {
                        self.add(input, times.wrapping_mul(factor), depth);
                    }
                }
                None => self.terms.push((expr, times)),
            },
            _ => self.terms.push((expr, times)),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Destination {
    /// With the bytes beside it that the write leaves undefined.
    Place(Place, Runs),
    Memory(Box<Memory>),
    /// A register that is taken to have one value throughout, by its number.
    Pinned(u32),
    Nowhere,
}

impl Destination {
    pub fn runs(&self) -> &[Bytes] {
        if let Self::Place(place, _) = self { &place.runs } else { &[] }
    }

    /// All that it leaves changed.
    pub fn reach(&self) -> Runs {
        if let Self::Place(place, rest) = self { place.runs.iter().chain(rest).copied().collect() } else { Runs::new() }
    }

    pub fn memory(&self) -> Option<&Memory> {
        if let Self::Memory(memory) = self { Some(memory) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Set {
    pub to: Destination,
    pub from: Expr,
    /// What it sets, if that is an invariant.
    pub value: Option<Invariant>,
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The registers that it takes, as the dump lists them.
    pub arguments: Vec<Runs>,
    /// A register that gets what another held before, as `memset` returns its first argument.
    pub returns_argument: Option<(Runs, Runs)>,
    /// The registers of this side that it changes, in the order of their numbers.
    pub destroys: Arc<[Bytes]>,
    /// Whether that is less than the ABI allows.
    pub is_sparing: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub sets: SmallVec<[Set; 1]>,
    /// The sets that an address makes on the side, as `post_inc` does.
    pub increments: Vec<Set>,
    pub clobbers: Vec<Destination>,
    /// What else it reads: a condition, a callee, a volatile operation.
    pub uses: Vec<Expr>,
    pub call: Option<Box<Call>>,
    /// A `use` or a `clobber` on its own, which makes no code.
    pub is_marker: bool,
    /// Before allocation, what a note says that its result equals, and whether that holds throughout.
    pub note: Option<(Expr, bool)>,
    /// What could not be read of it.
    pub trouble: Option<String>,
}

impl Step {
    pub fn stores(&self) -> usize {
        self.sets.iter().filter(|set| set.to.memory().is_some()).count()
    }

    /// Whether it does more than set places and store.
    pub fn has_side_effects(&self) -> bool {
        let reads = self.sets.iter().map(|set| &set.from).chain(&self.uses);
        self.call.is_some() || !reads.into_iter().all(Expr::is_pure)
    }

    pub fn has_asm(&self) -> bool {
        self.sets
            .iter()
            .any(|set| matches!(&set.from, Expr::Operation(operation) if operation.code() == "asm_operands"))
    }

    pub fn destinations(&self) -> impl Iterator<Item = &Destination> {
        self.sets.iter().chain(&self.increments).map(|set| &set.to).chain(&self.clobbers)
    }

    /// With the addresses of its destinations.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let addresses = self.destinations().filter_map(|to| Some(&to.memory()?.address));
        self.sets.iter().chain(&self.increments).map(|set| &set.from).chain(&self.uses).chain(addresses)
    }

    pub fn outer_expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        fn address(to: &mut Destination) -> Option<&mut Expr> {
            if let Destination::Memory(memory) = to { Some(&mut memory.address) } else { None }
        }
        let sets = self.sets.iter_mut().chain(&mut self.increments);
        let of_sets = sets.flat_map(|set| [Some(&mut set.from), address(&mut set.to)]).flatten();
        let note = self.note.iter_mut().map(|(note, _)| note);
        of_sets.chain(self.clobbers.iter_mut().filter_map(address)).chain(&mut self.uses).chain(note)
    }

    pub fn change_expressions(&mut self, change: &mut impl FnMut(&mut Expr)) {
        self.outer_expressions_mut().for_each(|expr| expr.change_each(change));
    }

    /// Each access, with whether it writes.
    pub fn for_each_memory(&self, mut visit: impl FnMut(&Memory, bool)) {
        self.destinations().filter_map(Destination::memory).for_each(|memory| visit(memory, true));
        for expr in self.expressions() {
            expr.for_each(&mut |part| {
                if let Expr::Memory(memory) = part {
                    visit(memory, false);
                }
            });
        }
    }
}
