//! Random programs with every effect of the model, allocated rightly, and then damaged.

use fastrand::Rng;
use itertools::Itertools;
use regscope_core::ir::Side;
use regscope_core::ir::*;

/// Where each value is.
type Homes = Vec<Bytes>;

struct Generator {
    random: Rng,
    function: Function,
    values: Vec<Bytes>,
    /// A constant that the allocator may recreate, for its own sake or for that of a copy.
    constant: Bytes,
    places: Vec<SpaceId>,
    has_terms: bool,
}

pub fn inst(effects: Vec<Effect>) -> Inst {
    Inst { effects, ..Inst::default() }
}

pub fn apply(target: Bytes, name: &str, inputs: &[Bytes]) -> Effect {
    Effect::Compute(target, Box::new(Expression::Apply { name: name.into(), inputs: inputs.into() }))
}

/// One in 200 has many values and a long block, which the solver takes shortcuts through.
pub fn allocated(seed: u64) -> Function {
    let (mut random, mut function) = (Rng::with_seed(seed), Function::default());
    let (count, longest) = if seed % 200 == 7 { (36, 50) } else { (random.usize(2..6), 7) };
    let mut add = |name: String, kind, size| {
        let side = if kind == StorageKind::Virtual { Side::Before } else { Side::After };
        Bytes::new(function.spaces.add(name, side, kind, size), 0, size)
    };
    let values =
        (0..count).map(|value| add(format!("v{value}"), StorageKind::Virtual, 1 << random.u32(..3))).collect_vec();
    let constant = add("k".into(), StorageKind::Virtual, 2);
    let mut places = (0..3).map(|register| add(format!("r{register}"), StorageKind::Register, 4).space).collect_vec();
    places.push(add("stack".into(), StorageKind::Frame, 16 + 10 * count as u32).space);
    let has_terms = random.bool();
    let mut generator = Generator { random, function, values, constant, places, has_terms };
    generator.blocks(longest);
    generator.function
}

impl Generator {
    fn free(&mut self, len: u32, taken: &[Bytes]) -> Bytes {
        loop {
            let space = self.places[self.random.usize(..self.places.len())];
            let place = Bytes::new(space, self.random.u32(..=self.function.spaces[space].size - len), len);
            if taken.iter().all(|other| !other.overlaps(place)) {
                return place;
            }
        }
    }

    fn homes(&mut self) -> Homes {
        let mut homes = Homes::new();
        for value in self.values.clone() {
            homes.push(self.free(value.len, &homes));
        }
        homes
    }

    fn pairs(&self, homes: &Homes) -> impl Iterator<Item = Equation> {
        self.values.iter().zip(homes).map(|(&value, &location)| Equation { value, location })
    }

    /// Each block leads to the next, so all are reached. Other edges go anywhere, which makes irreducible loops.
    fn blocks(&mut self, longest: usize) {
        let starts = (0..self.random.usize(1..6)).map(|_| self.homes()).collect_vec();
        self.function.entry.push(Effect::Write(self.pairs(&starts[0]).collect()));
        for (index, start) in starts.iter().enumerate() {
            let (mut homes, mut insts) = (start.clone(), Vec::new());
            for _ in 0..self.random.usize(..longest) {
                let mut effects = self.instruction(&mut homes);
                if self.random.u8(..12) == 0 {
                    let to = self.random.usize(..starts.len());
                    effects.push(Effect::Leave(self.edge((index, Some(insts.len() as u32)), &homes, to, &starts[to])));
                }
                insts.push(inst(effects));
            }
            let next = (index + 1 < starts.len()).then_some(index + 1);
            let others = (0..self.random.usize(..3)).map(|_| self.random.usize(..starts.len())).collect_vec();
            let exits =
                next.into_iter().chain(others).map(|to| self.edge((index, None), &homes, to, &starts[to])).collect();
            insts.push(inst(self.pairs(&homes).take(if next.is_none() { 2 } else { 0 }).map(Effect::Read).collect()));
            self.function.blocks.push(Block { name: format!("b{index}").into(), insts, exits, ..Block::default() });
        }
    }

    /// Each value is given that of another of its size, as a block parameter is.
    fn edge(&mut self, (from, inst): (usize, Option<u32>), homes: &Homes, to: usize, start: &Homes) -> EdgeId {
        let values = &self.values;
        let mut source = |index: usize| {
            let other = self.random.usize(..values.len());
            if values[other].len == values[index].len { other } else { index }
        };
        let sources = (0..values.len()).map(&mut source).collect_vec();
        let copies = |to: &[Bytes], from: &[Bytes]| {
            to.iter().zip(&sources).map(|(&to, &index)| Assignment { to, from: from[index] }).collect()
        };
        let effects =
            vec![Effect::Copy(Side::Before, copies(values, values)), Effect::Copy(Side::After, copies(start, homes))];
        let kind = if inst.is_some() { EdgeKind::Exception } else { EdgeKind::Branch };
        self.function.add_edge(Edge { from: BlockId::new(from), inst, to: BlockId::new(to), kind, effects })
    }

    /// The constant is read, or is copied to a value whose place then gets it afresh.
    fn recreation(&mut self, held: Equation, free: Bytes) -> Vec<Effect> {
        let (elsewhere, in_place) = (Equation::new(self.constant, free), Equation::new(self.constant, held.location));
        let copy = Effect::Copy(Side::Before, [Assignment::new(held.value, self.constant)].into());
        match self.random.u8(..4) {
            0 => vec![Effect::Remat(elsewhere), Effect::Read(elsewhere)],
            1 => vec![Effect::Remat(in_place), copy],
            2 => vec![copy, Effect::Remat(in_place)],
            _ => vec![copy, Effect::Remat(in_place), Effect::Write([elsewhere].into())],
        }
    }

    fn instruction(&mut self, homes: &mut Homes) -> Vec<Effect> {
        let [chosen, other] = [(); 2].map(|()| self.random.usize(..homes.len()));
        let (value, old) = (self.values[chosen], homes[chosen]);
        let (input, new) =
            (Equation { value: self.values[other], location: homes[other] }, self.free(value.len, homes));
        let (start, byte) = (self.random.u32(..value.len), Equation { value, location: old });
        let (effects, home) = match self.random.u8(..if self.has_terms { 12 } else { 8 }) {
            0 | 1 => (vec![Effect::Read(input), Effect::Write([Equation { value, location: new }].into())], new),
            2 => (vec![Effect::Copy(Side::After, [Assignment::new(new, old)].into())], new),
            3 => (vec![Effect::Read(byte.slice(start, 1)), Effect::Write([byte.slice(0, start + 1)].into())], old),
            4 => (vec![Effect::Clobber([new].into()), Effect::Scramble([input].into())], old),
            5 => (self.recreation(byte, new), old),
            6 | 7 => {
                let [rename, copy] =
                    [(value, input.value), (old, input.location)].map(|(to, from)| [Assignment::new(to, from)].into());
                (vec![Effect::Copy(Side::Before, rename), Effect::Copy(Side::After, copy)], old)
            }
            8 => (vec![Effect::Undefine([value].into())], new),
            9 => {
                let number = self.random.u128(..3);
                ([value, new].map(|target| Effect::Compute(target, Box::new(Expression::Constant(number)))).into(), new)
            }
            _ => {
                let name = ["f", "g"][self.random.usize(..2)];
                (
                    vec![
                        apply(new, name, &[input.location]),
                        Effect::Clobber([old].into()),
                        apply(value, name, &[input.value]),
                    ],
                    new,
                )
            }
        };
        homes[chosen] = home;
        effects
    }
}

/// Drops an effect, exchanges two, or moves or shortens one of its locations.
pub fn damage(function: &mut Function, random: &mut Rng) {
    let Function { blocks, edges, spaces, .. } = function;
    let places =
        spaces.iter().filter(|(_, space)| space.side == Side::After).map(|(id, space)| (id, space.size)).collect_vec();
    let insts = blocks.iter_mut().flat_map(|block| &mut block.insts).map(|inst| &mut inst.effects);
    let lists =
        insts.chain(edges.iter_mut().map(|edge| &mut edge.effects)).filter(|list| !list.is_empty()).collect_vec();
    let Some(effects) = random.choice(lists) else { return };
    let (at, way) = (random.usize(..effects.len()), random.u8(..6));
    let mut elsewhere = |place: &mut Bytes| {
        let (space, size) = places[random.usize(..places.len())];
        *place = Bytes::new(space, random.u32(..=size - place.len), place.len);
    };
    match (&mut effects[at], way) {
        (Effect::Leave(_), _) => {}
        (_, 0) => drop(effects.remove(at)),
        (_, 1) => effects.swap(at, at.saturating_sub(1)),
        (Effect::Read(pair) | Effect::Remat(pair), _) => elsewhere(&mut pair.location),
        (Effect::Write(pairs), _) => elsewhere(&mut pairs[0].location),
        (Effect::Copy(Side::After, copies), 2) => copies[0] = Assignment::new(copies[0].to.slice(0, 1), copies[0].from),
        (Effect::Copy(Side::After, copies), 3) => elsewhere(&mut copies[0].to),
        (Effect::Copy(Side::After, copies), _) => {
            copies.iter_mut().take(usize::from(way) - 3).for_each(|copy| elsewhere(&mut copy.from))
        }
        (Effect::Compute(target, _), _) if !spaces.is_value(*target) => elsewhere(target),
        _ => {
            let mut place = Bytes::new(SpaceId(0), 0, 2);
            elsewhere(&mut place);
            effects.insert(at, Effect::Clobber([place].into()));
        }
    }
}
