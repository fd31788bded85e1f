//! Memory operands, as `(volatile load (s32) from %ir.p, align 2)`.

use super::syntax::{leading_number, operand_end};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MemOperand<'a> {
    pub loads: bool,
    pub stores: bool,
    /// Volatile or atomic.
    pub is_ordered: bool,
    /// Marked invariant, or from the constant pool, the GOT or a jump table.
    pub is_constant: bool,
    /// The low-level type that is accessed, or nothing if it is unknown.
    pub low_level_type: &'a str,
    pub address_space: u32,
}

impl<'a> MemOperand<'a> {
    /// `list` is what follows an instruction's `::`.
    pub(super) fn parse_all(mut list: &'a str) -> impl Iterator<Item = Self> + Clone {
        std::iter::from_fn(move || {
            let (text, rest) = list.split_at(operand_end(list.as_bytes()));
            list = rest.strip_prefix(',').unwrap_or("");
            let text = text.trim_ascii().strip_prefix('(')?;
            Some(Self::parse(text.strip_suffix(')').unwrap_or(text)))
        })
    }

    /// Only the words ahead of the pointer are flags: the pointer's name is the user's.
    fn parse(text: &'a str) -> Self {
        let mut operand = Self::default();
        let separator =
            [" from ", " into ", " on "].iter().filter_map(|word| Some((text.find(word)?, word.len()))).min();
        let (flags, pointer) = separator.map_or((text, ""), |(start, len)| (&text[..start], &text[start + len..]));
        for word in flags.split(' ') {
            match word {
                "load" => operand.loads = true,
                "store" => operand.stores = true,
                "invariant" => operand.is_constant = true,
                "volatile" | "monotonic" | "acquire" | "release" | "acq_rel" | "seq_cst" => operand.is_ordered = true,
                _ => {}
            }
        }
        let base = pointer.split([' ', ',']).next();
        operand.is_constant |= matches!(base, Some("constant-pool" | "got" | "jump-table"));
        if let Some((_, rest)) = flags.split_once(" (") {
            operand.low_level_type = rest.split(')').next().unwrap_or("");
        }
        if let Some((_, space)) = text.rsplit_once(", addrspace ") {
            operand.address_space = leading_number(space).unwrap_or(0);
        }
        operand
    }

    /// How many bytes it accesses, if that is no more than a register holds.
    pub fn width(&self, pointer_size: u32) -> Option<u32> {
        let whole = self.low_level_type.trim_matches(['<', '>']);
        let (count, element) = whole.split_once(" x ").unwrap_or(("1", whole));
        let bits = if element.starts_with('p') { 8 * pointer_size } else { element.get(1..)?.parse().ok()? };
        Some(count.parse::<u32>().ok()?.checked_mul(bits)? / 8).filter(|width| (1..=64).contains(width))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_a_pointer_is_no_flag() {
        let list = r#"(load (s64) from %ir."volatile invariant x, from got"), (dereferenceable invariant load (<4 x s32>) from @t, addrspace 1)"#;
        let [plain, constant] = MemOperand::parse_all(list).collect::<Vec<_>>()[..] else { panic!() };
        assert_eq!((plain.loads, plain.is_ordered, plain.is_constant, plain.width(8)), (true, false, false, Some(8)));
        assert_eq!((constant.is_constant, constant.width(8), constant.address_space), (true, Some(16), 1));
    }
}
