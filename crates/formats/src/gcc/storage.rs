//! Registers as bytes. Before allocation a hard register is a value of the same name.

use super::mode;
use super::rtl::Rtx;
use super::step::{Runs, size_of, slice};
use super::target::Target;
use regscope_core::ir::{Bytes, Side, SpaceId, Spaces, StorageKind};
use rustc_hash::FxHashMap;

const MAX_VARIABLE_NAME: usize = 20;

#[derive(Clone)]
pub struct Storage {
    pub target: &'static Target,
    pub spaces: Spaces,
    hard: [FxHashMap<u32, SpaceId>; 2],
    pseudos: FxHashMap<u32, SpaceId>,
    /// From z14 on, s390x holds a `long double` in one vector register.
    pub has_wide_scalars: bool,
}

pub fn is_pseudo(register: &Rtx) -> bool {
    register.words.len() == 1
}

/// `[orig:88 n ] [88]` gives 88.
pub fn origin(register: &Rtx) -> Option<u32> {
    let last = register.attributes.rsplit_once('[').and_then(|(_, last)| last.strip_suffix(']')?.parse().ok());
    last.or(register.id().filter(|_| is_pseudo(register)))
}

/// As `r88`, or `r88‹n›` where it is a variable of the source.
pub fn pseudo_name(register: &Rtx) -> String {
    let mut words = register.attributes.split(' ').skip(1);
    let is_name = |word: &&str| {
        let is_plain = word.chars().all(|c| c.is_alphanumeric() || c == '_');
        is_plain && word.starts_with(char::is_alphabetic) && word.len() <= MAX_VARIABLE_NAME
    };
    match (words.next().filter(is_name), words.next()) {
        (Some(variable), Some("]")) => format!("r{}‹{variable}›", register.word(0)),
        _ => format!("r{}", register.word(0)),
    }
}

pub fn hard_name(target: &Target, number: u32, in_dump: &str) -> String {
    match target.bank(number) {
        Some(bank) => bank.name(number),
        None if in_dump.is_empty() => format!("reg{number}"),
        None => in_dump.trim_start_matches('%').into(),
    }
}

impl Storage {
    pub fn new(target: &'static Target) -> Self {
        Self {
            target,
            spaces: Spaces::default(),
            hard: Default::default(),
            pseudos: FxHashMap::default(),
            has_wide_scalars: false,
        }
    }

    /// All of a hard register.
    pub fn hard(&mut self, side: Side, number: u32, in_dump: &str) -> Bytes {
        let (target, spaces) = (self.target, &mut self.spaces);
        let space = *self.hard[side as usize].entry(number).or_insert_with(|| {
            let size = target.bank(number).map_or(Target::OTHER_SIZE, |bank| bank.size);
            spaces.add(hard_name(target, number, in_dump), side, StorageKind::Register, size)
        });
        self.spaces.whole(space)
    }

    /// `None` if that side never names it.
    pub fn mentioned(&self, side: Side, number: u32) -> Option<Bytes> {
        self.hard[side as usize].get(&number).map(|&space| self.spaces.whole(space))
    }

    /// The hard registers that the code before names, in order.
    pub fn precoloured(&self) -> Vec<u32> {
        let mut numbers: Vec<_> = self.hard[Side::Before as usize].keys().copied().collect();
        numbers.sort_unstable();
        numbers
    }

    /// The same bytes of the same register, after allocation.
    pub fn location_of(&self, value: Bytes) -> Option<Bytes> {
        let (number, _) = self.hard[Side::Before as usize].iter().find(|(_, space)| **space == value.space)?;
        Some(Bytes { space: self.mentioned(Side::After, *number)?.space, ..value })
    }

    /// Makes room in a pseudo. A `subreg` may be wider than it.
    pub fn pseudo(&mut self, register: &Rtx, size: u32) -> Option<Bytes> {
        let spaces = &mut self.spaces;
        let space = *self.pseudos.entry(register.id()?).or_insert_with(|| spaces.add_value(pseudo_name(register), 0));
        spaces[space].size = spaces[space].size.max(size);
        Some(spaces.whole(space))
    }

    /// Of a `reg`, taken in a mode. Also gives the rest of the registers that it is in.
    pub fn register(&mut self, side: Side, register: &Rtx, mode: &str) -> Option<(Runs, Runs)> {
        let size = mode::size(mode, self.target).filter(|&size| size > 0)?;
        let (mut runs, mut rest) = (Runs::new(), Runs::new());
        let mut add = |whole: Bytes, len: u32| {
            runs.push(whole.slice(0, len));
            if len < whole.len {
                rest.push(whole.slice(len, whole.len - len));
            }
        };
        if is_pseudo(register) {
            add(self.pseudo(register, size)?, size);
            return Some((runs, rest));
        }
        let first = register.id()?;
        let unit = self.bytes_in_each(first, mode)?;
        let count = size.div_ceil(unit);
        for index in 0..count {
            let number = first.checked_add(if self.target.is_big_endian { count - 1 - index } else { index })?;
            let whole = self.hard(side, number, if number == first { register.word(1) } else { "" });
            add(whole, Some(unit.min(size - index * unit)).filter(|&len| len <= whole.len)?);
        }
        if let [run] = runs[..]
            && !rest.is_empty()
        {
            let name = format!("{}:{mode}", self.spaces[run.space].name);
            self.spaces.name_part(run, &name);
        }
        Some((runs, rest))
    }

    /// How many registers a value takes. One whose mode is not known is taken to fill the most that any does.
    pub fn register_count(&self, first: u32, mode: &str) -> u32 {
        const MOST: u32 = 16;
        mode::size(mode, self.target)
            .zip(self.bytes_in_each(first, mode))
            .map_or(MOST, |(size, unit)| size.div_ceil(unit))
    }

    fn bytes_in_each(&self, number: u32, mode: &str) -> Option<u32> {
        let (count, part) = mode::parts(mode, self.target)?;
        let Some(bank) = self.target.bank(number) else { return Some(Target::OTHER_SIZE) };
        let fills = mode.starts_with('V')
            || matches!(mode, "TI" | "KF" | "KC" | "OO" | "XO")
            || (mode == "TF" && self.has_wide_scalars);
        let most = if fills { bank.size } else { bank.scalar_size };
        Some(if bank.splits_parts && count > 1 { part.min(most) } else { most })
    }

    /// Of a `subreg` of a `reg`. A write to it leaves undefined the rest of the words that it touches.
    pub fn subregister(&mut self, side: Side, subreg: &Rtx, inner: &Rtx) -> Option<(Runs, Runs)> {
        let (size, inner_size) = (mode::size(subreg.mode, self.target)?, mode::size(inner.mode, self.target)?);
        if size >= inner_size {
            return self.register(side, inner, subreg.mode);
        }
        let in_memory = subreg.id().filter(|&offset| size > 0 && offset <= inner_size - size)?;
        let start = if self.target.is_big_endian { inner_size - size - in_memory } else { in_memory };
        let (whole, beyond) = self.register(side, inner, inner.mode)?;
        let word = self.target.word;
        let (low, high) = (start / word * word, (start + size).next_multiple_of(word).min(size_of(&whole)));
        let mut rest = slice(&whole, low, start - low);
        rest.extend(slice(&whole, start + size, high - start - size));
        rest.extend(beyond.into_iter().filter(|_| high == inner_size));
        Some((slice(&whole, start, size), rest))
    }
}
