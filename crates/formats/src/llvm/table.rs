//! A target's registers and opcodes, as LLVM itself gave them. `docs/llvm-tables.md` describes the text.

use super::lore::{self, Kind, Role};
use super::mask::Mask;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock, RwLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    X86,
    AArch64,
    RiscV,
}

static TABLES: [OnceLock<Table>; 3] = [const { OnceLock::new() }; 3];

impl Target {
    pub const ALL: [Self; 3] = [Self::X86, Self::AArch64, Self::RiscV];
    pub const NAMES: [&str; 3] = ["x86-64", "aarch64", "riscv64"];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|target| target.name() == name)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    #[cfg(feature = "tables")]
    pub fn table(self) -> Option<&'static Table> {
        const TEXTS: [&str; 3] = [
            include_str!("../../tables/x86-64.txt"),
            include_str!("../../tables/aarch64.txt"),
            include_str!("../../tables/riscv64.txt"),
        ];
        Some(
            TABLES[self as usize]
                .get_or_init(|| Table::parse(self, TEXTS[self as usize]).expect("the tests read each table")),
        )
    }

    #[cfg(not(feature = "tables"))]
    pub fn table(self) -> Option<&'static Table> {
        TABLES[self as usize].get()
    }
}

/// Supplies a table that [`crate::Unit::missing_table`] named. Returns whether the text was one.
pub fn install_table(name: &str, text: String) -> bool {
    let table = Target::named(name).and_then(|target| Table::parse(target, text.leak()));
    table.map(|table| TABLES[table.target as usize].get_or_init(|| table)).is_some()
}

/// Bytes of a root: a register that no other contains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub root: u16,
    pub start: u32,
    pub size: u32,
}

impl Run {
    pub fn end(self) -> u32 {
        self.start + self.size
    }
}

#[derive(Debug)]
pub(crate) struct Physical {
    pub id: u16,
    pub name: &'static str,
    /// Several for a tuple.
    pub runs: SmallVec<[Run; 1]>,
    /// For a root, the registers inside it, itself included.
    pub inside: Vec<u16>,
    pub role: Role,
    parts: OnceLock<Vec<u16>>,
}

impl Physical {
    pub fn overlaps(&self, other: &Self) -> bool {
        let meet = |(a, b): (&Run, &Run)| a.root == b.root && a.start < b.end() && b.start < a.end();
        self.runs.iter().cartesian_product(&other.runs).any(meet)
    }
}

/// A virtual register of a class is `count` members, end to end.
#[derive(Debug, Default)]
pub(crate) struct Class {
    pub count: u32,
    pub member_size: u32,
    /// Sorted.
    members: Vec<u16>,
    /// Each version's sub-register indexes, as text.
    parts: Vec<&'static str>,
}

impl Class {
    pub fn size(&self) -> u32 {
        self.count * self.member_size
    }

    /// The offset and length of each run of a sub-register index.
    pub fn part(&self, index: &str) -> Option<impl Iterator<Item = (u32, u32)> + use<>> {
        let mut parts = self.parts.iter().flat_map(|parts| parts.split(' '));
        let runs = parts.find_map(|part| part.strip_prefix(index)?.strip_prefix(','))?;
        Some(runs.split(',').filter_map(|run| run.split(':').filter_map(|number| number.parse().ok()).collect_tuple()))
    }

    pub fn contains(&self, register: &Physical) -> bool {
        self.members.binary_search(&register.id).is_ok()
    }

    /// Whether a virtual register of this class may stand where the other is asked for.
    pub fn is_subclass_of(&self, other: &Self) -> bool {
        self.size() >= other.size() && self.members.iter().all(|member| other.members.binary_search(member).is_ok())
    }
}

/// What one version of LLVM says of an opcode.
#[derive(Debug)]
pub(crate) struct Shape {
    /// One bit for each letter.
    flags: u32,
    pub results: usize,
    pub operands: Vec<OperandRule>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct OperandRule {
    /// A class, or `-` for none, `*` for a pointer's, `#` for an immediate, or `@` and the number of a generic type.
    pub class: &'static str,
    pub is_register: bool,
    pub is_early: bool,
    pub tie: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    Loads = b'l' as isize,
    Stores = b's' as isize,
    HasSideEffects = b'e' as isize,
    Call = b'c' as isize,
    Terminator = b't' as isize,
    Barrier = b'b' as isize,
    Rematerialisable = b'r' as isize,
    Commutable = b'm' as isize,
    Branch = b'j' as isize,
    IndirectBranch = b'i' as isize,
    Return = b'x' as isize,
    Variadic = b'v' as isize,
    Generic = b'g' as isize,
}

impl Shape {
    pub fn is(&self, flag: Flag) -> bool {
        self.flags >> (flag as u8 - b'a') & 1 == 1
    }

    pub fn is_pure(&self) -> bool {
        ![Flag::Stores, Flag::HasSideEffects, Flag::Call, Flag::Terminator].into_iter().any(|flag| self.is(flag))
    }
}

/// An x86 opcode that takes an address in place of a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fold {
    pub opcode: &'static str,
    pub operand: usize,
    /// The address stands for both the result and the input that is tied to it.
    pub is_tied: bool,
    pub is_broadcast: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Opcode {
    /// More than one where versions differ.
    pub shapes: SmallVec<[&'static Shape; 2]>,
    folds: &'static str,
    kind: OnceLock<Kind>,
}

impl Opcode {
    /// Whether any version says so.
    pub fn is(&self, flag: Flag) -> bool {
        self.shapes.iter().any(|shape| shape.is(flag))
    }

    pub fn is_always(&self, flag: Flag) -> bool {
        self.shapes.iter().all(|shape| shape.is(flag))
    }

    pub fn is_pure(&self) -> bool {
        self.shapes.iter().any(|shape| shape.is_pure())
    }

    pub fn folds(&self) -> impl Iterator<Item = Fold> + use<> {
        self.folds.split(' ').filter_map(|fold| {
            let (how, opcode) = fold.split_once(':')?;
            let operand = how.trim_start_matches('b').parse().unwrap_or(0);
            Some(Fold { opcode, operand, is_tied: how == "t", is_broadcast: how.starts_with('b') })
        })
    }
}

#[derive(Debug)]
pub(crate) struct Table {
    pub target: Target,
    pub registers: Vec<Physical>,
    ids: FxHashMap<u64, u16>,
    long_ids: FxHashMap<&'static str, u16>,
    classes: FxHashMap<&'static str, Class>,
    /// Each name, with the registers that it preserves in some version.
    pub masks: Vec<(&'static str, &'static str)>,
    opcodes: FxHashMap<&'static str, Opcode>,
    /// By their text in a dump.
    pub read_masks: RwLock<FxHashMap<String, Arc<Mask>>>,
}

impl Table {
    /// Without the `$`.
    pub fn register(&self, name: &str) -> Option<&Physical> {
        self.id(name).map(|id| &self.registers[usize::from(id)])
    }

    /// Every operand is looked up several times, and a name that fits in a number is quicker to hash and compare.
    fn id(&self, name: &str) -> Option<u16> {
        packed(name).map_or_else(|| self.long_ids.get(name), |number| self.ids.get(&number)).copied()
    }

    /// The registers that lie within one, itself included.
    pub fn parts<'t>(&'t self, register: &'t Physical) -> &'t [u16] {
        let is_within = |run: &Run| {
            register.runs.iter().any(|own| own.root == run.root && own.start <= run.start && run.end() <= own.end())
        };
        register.parts.get_or_init(|| {
            self.registers.iter().filter(|part| part.runs.iter().all(is_within)).map(|part| part.id).collect()
        })
    }

    pub fn members(&self, class: &Class) -> impl Iterator<Item = &Physical> {
        class.members.iter().map(|&id| &self.registers[usize::from(id)])
    }

    pub fn classes_of(&self, register: &Physical) -> impl Iterator<Item = &Class> {
        self.classes.values().filter(|class| class.contains(register))
    }

    pub fn class(&self, name: &str) -> Option<&Class> {
        self.classes.get(name)
    }

    pub fn opcode(&self, name: &str) -> Option<&Opcode> {
        self.opcodes.get(name)
    }

    pub fn kind(&self, name: &str, opcode: &Opcode) -> Kind {
        *opcode.kind.get_or_init(|| lore::kind(self.target, name, opcode))
    }

    /// The size of the register that an opcode takes at some position, if it is one register.
    pub fn operand_size(&self, opcode: &Opcode, index: usize) -> Option<u32> {
        let classes = opcode.shapes.iter().filter_map(|shape| self.class(shape.operands.get(index)?.class));
        classes.filter(|class| class.count == 1).map(Class::size).max()
    }

    fn parse(target: Target, text: &'static str) -> Option<Self> {
        let lines = text.lines().filter_map(|line| line.split_once(' ')).collect_vec();
        let names = lines.iter().filter(|(kind, _)| *kind == "register").filter_map(|(_, rest)| rest.split(' ').next());
        let mut table = Self {
            target,
            registers: Vec::new(),
            ids: names.clone().zip(0..).filter_map(|(name, id)| Some((packed(name)?, id))).collect(),
            long_ids: names.zip(0..).filter(|(name, _)| packed(name).is_none()).collect(),
            classes: FxHashMap::default(),
            masks: Vec::new(),
            read_masks: RwLock::default(),
            opcodes: FxHashMap::with_capacity_and_hasher(text.len() / 40, Default::default()),
        };
        for (kind, rest) in lines {
            table.add(kind, rest)?;
        }
        table.settle_roots();
        (!table.opcodes.is_empty()).then_some(table)
    }

    fn add(&mut self, kind: &str, rest: &'static str) -> Option<()> {
        let mut words = rest.split(' ');
        let name = words.next()?;
        let listed = || rest.split_once(" : ").map(|(_, listed)| listed);
        match kind {
            "register" => {
                let run = |run: &str| {
                    let (root, start, size) = run.split(':').collect_tuple()?;
                    Some(Run { root: self.id(root)?, start: start.parse().ok()?, size: size.parse().ok()? })
                };
                let runs = words.map(run).collect::<Option<_>>()?;
                self.registers.push(Physical {
                    id: self.registers.len() as u16,
                    name,
                    runs,
                    inside: Vec::new(),
                    role: Role::Special,
                    parts: OnceLock::new(),
                });
            }
            "class" => {
                let class = self.classes.entry(name).or_default();
                (class.count, class.member_size) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
            }
            "members" => {
                let members = listed()?.split(' ').filter_map(|member| self.id(member)).sorted().collect();
                self.classes.get_mut(name)?.members = members;
            }
            "parts" => {
                let parts = rest.rsplit_once(": ")?;
                for class in parts.1.split(' ') {
                    self.classes.get_mut(class)?.parts.push(parts.0);
                }
            }
            "mask" => self.masks.push((name, rest[name.len()..].trim_start())),
            "fold" => self.opcodes.entry(name).or_default().folds = listed()?,
            "shape" => {
                let rule = |word: &'static str| {
                    let (class, tie) =
                        word.split_once('=').map_or((word, None), |(class, tie)| (class, tie.parse().ok()));
                    let is_register = !class.starts_with(['-', '#', '@']) && !class.contains('?');
                    OperandRule {
                        class: class.trim_end_matches(['!', '?']),
                        is_register,
                        is_early: class.ends_with('!'),
                        tie,
                    }
                };
                let operands = words.take_while(|&word| word != ":").map(rule).collect();
                let flags =
                    name.bytes().filter(u8::is_ascii_lowercase).fold(0, |flags, letter| flags | 1 << (letter - b'a'));
                let results = name.trim_end_matches(char::is_alphabetic).parse().ok()?;
                let shape = &*Box::leak(Box::new(Shape { flags, results, operands }));
                listed()?.split(' ').for_each(|opcode| self.opcodes.entry(opcode).or_default().shapes.push(shape));
            }
            _ => {}
        }
        Some(())
    }

    /// A register that only old versions have may name a root that newer ones put inside a wider register.
    fn settle_roots(&mut self) {
        for id in 0..self.registers.len() {
            let mut runs = self.registers[id].runs.clone();
            for run in &mut runs {
                run.root = self.registers[run.root as usize].runs.first().map_or(run.root, |outer| outer.root);
            }
            if let [run] = runs[..] {
                self.registers[run.root as usize].inside.push(id as u16);
            }
            let root = runs.first().map_or("", |run| self.registers[run.root as usize].name);
            self.registers[id].role = lore::role(self.target, root);
            self.registers[id].runs = runs;
        }
    }
}

fn packed(name: &str) -> Option<u64> {
    (name.len() < 8).then(|| name.bytes().fold(1, |number, byte| number << 8 | u64::from(byte)))
}
