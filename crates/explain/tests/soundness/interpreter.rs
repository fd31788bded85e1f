//! Runs both programs forward, a byte at a time. It shares nothing with the solver but the model's types.

use regscope_core::ir::{BlockId, Bytes, EdgeId, Effect, Equation, Expression, Function, ProgPoint, Site};
use rustc_hash::{FxHashMap, FxHashSet};

type Address = (u32, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Token {
    /// What an address holds before anything writes it.
    Initial(Address),
    /// What the numbered execution of an effect put at an address.
    Fresh(u32, Address),
    Number(u8),
    /// One byte of the result of the numbered application.
    Applied(usize, u32),
    Anything,
}

pub struct Machine<'a> {
    function: &'a Function,
    memory: FxHashMap<Address, Token>,
    applications: Vec<(&'a str, Vec<Token>)>,
    alike: FxHashSet<(usize, usize)>,
    clock: u32,
    pub has_misread: bool,
    watched: Option<(ProgPoint, Equation)>,
    /// Whether the watched equation was false when its point was last reached.
    pub is_watched_false: bool,
}

fn addresses(run: Bytes) -> impl Iterator<Item = Address> {
    (run.start..run.start + run.len).map(move |byte| (run.space.0, byte))
}

impl<'a> Machine<'a> {
    /// Runs from the entry until `take` lets control leave a block by no edge. It is offered each edge in turn.
    pub fn run(
        function: &'a Function,
        watched: Option<(ProgPoint, Equation)>,
        mut take: impl FnMut(EdgeId) -> bool,
    ) -> Self {
        let (memory, alike) = Default::default();
        let mut machine = Self {
            function,
            memory,
            applications: Vec::new(),
            alike,
            clock: 0,
            has_misread: false,
            watched,
            is_watched_false: false,
        };
        function.entry.iter().for_each(|effect| machine.perform(effect));
        let mut block = BlockId(0);
        while let Some(edge) = machine.block(block, &mut take) {
            function.edge(edge).effects.iter().for_each(|effect| machine.perform(effect));
            block = function.edge(edge).to;
        }
        machine
    }

    fn block(&mut self, id: BlockId, take: &mut impl FnMut(EdgeId) -> bool) -> Option<EdgeId> {
        let block = self.function.block(id);
        let points = block.insts.iter().zip(0..).flat_map(|(inst, index)| {
            inst.effects
                .iter()
                .zip(0..)
                .map(move |(effect, number)| (ProgPoint { site: Site::Inst(id, index), effect: number }, effect))
        });
        for (point, effect) in points {
            if let Some((_, equation)) = self.watched.filter(|(watched, _)| *watched == point) {
                self.is_watched_false = !self.holds(equation);
            }
            match effect {
                Effect::Leave(edge) if take(*edge) => return Some(*edge),
                _ => self.perform(effect),
            }
        }
        block.exits.iter().copied().find(|&edge| take(edge))
    }

    fn load(&self, address: Address) -> Token {
        self.memory.get(&address).copied().unwrap_or(Token::Initial(address))
    }

    fn holds(&mut self, Equation { value, location }: Equation) -> bool {
        addresses(value)
            .zip(addresses(location))
            .all(|(value, location)| self.satisfies(self.load(value), self.load(location)))
    }

    fn satisfies(&mut self, wanted: Token, found: Token) -> bool {
        match (wanted, found) {
            (Token::Applied(left, byte), Token::Applied(right, other)) if byte == other => {
                if self.alike.contains(&(left, right)) {
                    return true;
                }
                let [(name, inputs), (other_name, others)] = [left, right].map(|term| self.applications[term].clone());
                let is_alike = (name, inputs.len()) == (other_name, others.len())
                    && inputs.into_iter().zip(others).all(|(wanted, found)| self.satisfies(wanted, found));
                if is_alike {
                    self.alike.insert((left, right));
                }
                is_alike
            }
            _ => wanted == Token::Anything || wanted == found,
        }
    }

    fn perform(&mut self, effect: &'a Effect) {
        self.clock += 1;
        let clock = self.clock;
        let fresh = |address| Token::Fresh(clock, address);
        let mut stores: Vec<(Address, Token)> = Vec::new();
        match effect {
            Effect::Read(pair) => self.has_misread |= !self.holds(*pair),
            Effect::Write(_) | Effect::Scramble(_) => {
                let pairs = match effect {
                    Effect::Write(pairs) => &pairs[..],
                    Effect::Scramble(pairs) => &pairs[..],
                    _ => unreachable!(),
                };
                let mut written = FxHashMap::default();
                for (value, location) in
                    pairs.iter().flat_map(|pair| addresses(pair.value).zip(addresses(pair.location)))
                {
                    stores.push((value, fresh(value)));
                    // Two results in one place leave neither.
                    let held = written.entry(location).or_insert(fresh(value));
                    *held = if *held == fresh(value) { *held } else { fresh(location) };
                }
                stores.extend(written);
            }
            Effect::Clobber(runs) => {
                stores.extend(runs.iter().flat_map(|&run| addresses(run)).map(|address| (address, fresh(address))))
            }
            Effect::Undefine(runs) => {
                stores.extend(runs.iter().flat_map(|&run| addresses(run)).map(|address| (address, Token::Anything)))
            }
            Effect::Copy(_, copies) => {
                let bytes = copies.iter().rev().flat_map(|copy| addresses(copy.to).zip(addresses(copy.from)));
                stores.extend(bytes.map(|(to, from)| (to, self.load(from))));
            }
            Effect::Remat(pair) => {
                stores.extend(addresses(pair.location).zip(addresses(pair.value).map(|address| self.load(address))))
            }
            Effect::Compute(target, expression) => match &**expression {
                Expression::Constant(number) => {
                    stores.extend(addresses(*target).zip(number.to_le_bytes().map(Token::Number)))
                }
                Expression::Apply { name, inputs } => {
                    let inputs =
                        inputs.iter().flat_map(|&run| addresses(run)).map(|address| self.load(address)).collect();
                    self.applications.push((name, inputs));
                    stores.extend(
                        addresses(*target).zip((0..).map(|byte| Token::Applied(self.applications.len() - 1, byte))),
                    );
                }
            },
            Effect::Leave(_) => {}
        }
        self.memory.extend(stores);
    }
}
