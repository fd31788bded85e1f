//! Memory operands, as `(volatile load (s32) from %ir.p, align 2)`.

use super::syntax::{leading_number, operand_end};

/// What one memory operand says, or what all of an instruction's say together.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MemFlags {
    pub loads: bool,
    pub stores: bool,
    /// Volatile or atomic.
    pub is_ordered: bool,
    /// Marked invariant, or from the constant pool, the GOT or a jump table.
    pub is_constant: bool,
}

impl MemFlags {
    pub(super) fn of_all(list: &str) -> Self {
        let flags = MemOperand::parse_all(list).map(|operand| operand.flags);
        let both = |left: Self, right: Self| Self {
            loads: left.loads || right.loads,
            stores: left.stores || right.stores,
            is_ordered: left.is_ordered || right.is_ordered,
            is_constant: left.is_constant && right.is_constant,
        };
        flags.reduce(both).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MemOperand<'a> {
    pub flags: MemFlags,
    /// The low-level type that is accessed, or nothing if it is unknown.
    pub low_level_type: &'a str,
    /// The pointer, and what follows it.
    rest: &'a str,
}

impl<'a> MemOperand<'a> {
    /// `list` is what follows an instruction's `::`.
    pub(super) fn parse_all(mut list: &'a str) -> impl Iterator<Item = Self> + Clone {
        std::iter::from_fn(move || {
            let mut operand = Self::parse(list.trim_ascii_start().strip_prefix('(')?);
            // Nearly every instruction has one, and a second would open another bracket.
            if memchr::memchr(b'(', operand.rest.as_bytes()).is_none() {
                list = "";
                return Some(operand);
            }
            let (text, later) = list.split_at(operand_end(list.as_bytes()));
            operand = Self::parse(text.trim_ascii_start().strip_prefix('(')?);
            list = later.strip_prefix(',').unwrap_or("");
            Some(operand)
        })
    }

    /// Only the words ahead of the pointer are flags: the pointer's name is the user's.
    fn parse(text: &'a str) -> Self {
        let mut operand = Self { rest: text, ..Self::default() };
        let next_word = |operand: &mut Self, last: u8| {
            let end = operand.rest.bytes().position(|byte| byte == last || byte == b')' || byte == b',');
            let (word, rest) = operand.rest.split_at(end.unwrap_or(operand.rest.len()));
            operand.rest = rest.strip_prefix(')').filter(|_| word.contains('(')).unwrap_or(rest).trim_ascii_start();
            word
        };
        loop {
            let last = if operand.rest.starts_with('(') { b')' } else { b' ' };
            match next_word(&mut operand, last) {
                "" => return operand,
                "load" => operand.flags.loads = true,
                "store" => operand.flags.stores = true,
                "invariant" => operand.flags.is_constant = true,
                "volatile" | "monotonic" | "acquire" | "release" | "acq_rel" | "seq_cst" => {
                    operand.flags.is_ordered = true;
                }
                "from" | "into" | "on" => break,
                word => operand.low_level_type = word.strip_prefix('(').unwrap_or(operand.low_level_type),
            }
        }
        if !operand.rest.starts_with(['%', '@']) {
            operand.flags.is_constant |=
                matches!(next_word(&mut operand, b' '), "constant-pool" | "got" | "jump-table");
        }
        operand
    }

    /// The value or stack object that it is in, as `%ir.p` or `@table`, and its offset there.
    pub fn pointer(&self) -> Option<(&'a str, i64)> {
        let text = &self.rest[..operand_end(self.rest.as_bytes())];
        let text = Some(text.trim_ascii_end().trim_end_matches(')')).filter(|text| text.starts_with(['%', '@']))?;
        let split =
            |sign: &str| text.rsplit_once(sign).and_then(|(base, offset)| Some((base, offset.parse::<u32>().ok()?)));
        Some(match (split(" + "), split(" - ")) {
            (Some((base, offset)), _) => (base, offset.into()),
            (_, Some((base, offset))) => (base, -i64::from(offset)),
            _ => (text, 0),
        })
    }

    pub fn address_space(&self) -> u32 {
        self.rest.rsplit_once(", addrspace ").and_then(|(_, space)| leading_number(space)).unwrap_or(0)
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
        let MemFlags { loads, is_ordered, is_constant, .. } = plain.flags;
        assert_eq!((loads, is_ordered, is_constant, plain.width(8)), (true, false, false, Some(8)));
        assert_eq!((constant.flags.is_constant, constant.width(8), constant.address_space()), (true, Some(16), 1));
    }

    #[test]
    fn the_flags_of_an_instruction_are_those_of_all_its_accesses() {
        let flags = MemFlags::of_all(r#" (load (s64) from got), (store syncscope("agent") seq_cst (s8))"#);
        assert_eq!((flags.loads, flags.stores, flags.is_ordered, flags.is_constant), (true, true, true, false));
        assert!(MemFlags::of_all(" (load (s64) from constant-pool, align 4)").is_constant);
    }
}
