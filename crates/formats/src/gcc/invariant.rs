//! Values that are the same throughout a function: constants, and addresses of symbols and of the frame.
//!
//! GCC deletes their definitions, builds them again in other steps, and moves their offsets about. So each has one form.

use smallvec::SmallVec;
use std::fmt;
use std::rc::Rc;

/// Names of operations nest, and must not double at each step of a chain.
const MAX_NAME: usize = 600;
/// For `fma`, its first two inputs do.
pub const COMMUTATIVE: [&str; 22] = [
    "plus",
    "mult",
    "and",
    "ior",
    "xor",
    "smin",
    "smax",
    "umin",
    "umax",
    "ss_plus",
    "us_plus",
    "ss_mult",
    "us_mult",
    "smul_highpart",
    "umul_highpart",
    "eq",
    "ne",
    "uneq",
    "ltgt",
    "unordered",
    "ordered",
    "fma",
];

/// A sum of multiples of names, and a number. The number is sign-extended from the value's size.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Invariant {
    /// Sorted, and none is taken zero times.
    pub atoms: SmallVec<[(Rc<str>, i128); 1]>,
    pub offset: i128,
}

pub fn sign_extended(number: i128, size: u32) -> i128 {
    let spare = if (1..16).contains(&size) { 128 - 8 * size } else { 0 };
    number << spare >> spare
}

fn zero_extended(number: i128, size: u32) -> i128 {
    if (1..16).contains(&size) { number & ((1 << (8 * size)) - 1) } else { number }
}

impl Invariant {
    pub fn number(offset: i128) -> Self {
        Self { atoms: SmallVec::new(), offset }
    }

    pub fn named(name: &str) -> Self {
        Self { atoms: [(name.into(), 1)].into(), offset: 0 }
    }

    pub fn as_number(&self) -> Option<i128> {
        self.atoms.is_empty().then_some(self.offset)
    }

    /// How far it is from a base, if it has no other part.
    pub fn offset_from(&self, base: &Self) -> Option<i64> {
        (self.atoms == base.atoms).then(|| self.offset.wrapping_sub(base.offset).try_into().ok())?
    }

    pub fn add(&mut self, other: &Self, times: i128) {
        self.offset = self.offset.wrapping_add(other.offset.wrapping_mul(times));
        for (name, count) in &other.atoms {
            let count = count.wrapping_mul(times);
            match self.atoms.binary_search_by(|(known, _)| known.cmp(name)) {
                Ok(index) => self.atoms[index].1 = self.atoms[index].1.wrapping_add(count),
                Err(index) => self.atoms.insert(index, (name.clone(), count)),
            }
        }
        self.atoms.retain(|(_, count)| *count != 0);
    }

    pub fn narrowed(mut self, size: u32) -> Self {
        self.offset = sign_extended(self.offset, size);
        self
    }

    /// The result of an operation that is no sum. Each input comes with its size, which is 0 for a bare constant.
    pub fn of_operation(name: &str, size: u32, inputs: &[(Self, u32)]) -> Option<Self> {
        let numbers: Option<SmallVec<[_; 4]>> =
            inputs.iter().map(|(input, size)| Some((input.as_number()?, *size))).collect();
        let code = name.split(':').next().unwrap_or(name);
        let is_integer = name.ends_with('I') && !name.contains(":V");
        if let Some(number) = numbers.filter(|_| is_integer).and_then(|numbers| fold(code, size, &numbers)) {
            return Some(Self::number(number).narrowed(size));
        }
        let mut inputs: Vec<_> = inputs.iter().map(|(input, _)| input.to_string()).collect();
        if inputs.len() >= 2 && COMMUTATIVE.contains(&code) {
            inputs[..2].sort();
        }
        let text = format!("{name}({})", inputs.join(","));
        (text.len() <= MAX_NAME).then(|| Self::named(&text))
    }
}

/// The operations with which targets build a large constant.
fn fold(code: &str, size: u32, inputs: &[(i128, u32)]) -> Option<i128> {
    let bits = 8 * i128::from(size);
    let shift = |count: i128| (0..bits.min(128)).contains(&count).then_some(count as u32);
    Some(match (code, inputs) {
        ("and", &[(left, _), (right, _)]) => left & right,
        ("ior", &[(left, _), (right, _)]) => left | right,
        ("xor", &[(left, _), (right, _)]) => left ^ right,
        ("not", &[(number, _)]) => !number,
        ("ashiftrt", &[(number, _), (count, _)]) => number >> shift(count)?,
        ("lshiftrt", &[(number, _), (count, _)]) => (zero_extended(number, size) as u128 >> shift(count)?) as i128,
        ("rotate", &[(number, _), (count @ 1.., _)]) => {
            number << shift(count)? | (zero_extended(number, size) as u128 >> shift(bits - count)?) as i128
        }
        ("sign_extend" | "truncate", &[(number, _)]) => number,
        ("zero_extend", &[(number, from @ 1..)]) => zero_extended(number, from),
        ("insert", &[(old, _), (new, _), (width @ 1..=64, _), (position @ 0..=63, _)]) => {
            let mask = ((1 << width) - 1) << position;
            old & !mask | new << position & mask
        }
        _ => return None,
    })
}

impl fmt::Display for Invariant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (name, count)) in self.atoms.iter().enumerate() {
            match count {
                1 if index == 0 => write!(f, "{name}")?,
                1 => write!(f, "+{name}")?,
                _ => write!(f, "{count:+}*{name}")?,
            }
        }
        match self.offset {
            offset if self.atoms.is_empty() => write!(f, "{offset}"),
            0 => Ok(()),
            offset => write!(f, "{offset:+}"),
        }
    }
}
