//! Which fixed register a load or a store of guest state means.

use super::region::{Argument, Class, Node, Region, Register};

/// Offsets into the guest's state, as FEX-2405 prints them.
const GPR_OFFSET: u128 = 8;
const FPR_OFFSET: u128 = 0xc0;
const FLAG_OFFSETS: [u128; 2] = [0x2f0, 0x2f8];
const GUEST_REGISTERS: u128 = 16;

#[derive(Clone, Copy)]
pub struct Guest {
    /// The parity flag's register comes after the guest's own, and the auxiliary flag's after that.
    parity: u8,
    vector_stride: u128,
    is_bare: bool,
}

pub fn is_load(node: &Node) -> bool {
    matches!(node.opcode, "LoadRegister" | "LoadPF" | "LoadAF")
}

pub fn is_store(node: &Node) -> bool {
    matches!(node.opcode, "StoreRegister" | "StorePF" | "StoreAF")
}

impl Guest {
    /// The dump names neither the guest's width nor the host's vectors, so the reading that fits it best is taken.
    pub fn infer(accesses: &Region, allocated: &Region, is_bare: bool) -> Self {
        let shown = || allocated.nodes().flat_map(Node::all_registers);
        let fit = |guest: &Self| {
            let meant = |node: &Node| guest.register(node);
            let agrees =
                |node: &&Node| meant(node).is_some() && meant(node) == node.register.or(node.registers().next());
            let mut mentioned: Vec<_> = accesses.nodes().filter_map(meant).collect();
            mentioned.sort_unstable();
            let strays = shown().filter(|register| register.is_fixed() && mentioned.binary_search(register).is_err());
            (strays.count(), std::cmp::Reverse(allocated.nodes().filter(agrees).count()))
        };
        let guest = |(parity, vector_stride)| Self { parity, vector_stride, is_bare };
        [(16, 16), (16, 32), (8, 16), (8, 32)].map(guest).into_iter().min_by_key(fit).unwrap_or(guest((16, 16)))
    }

    /// `None` for any other node, and for an offset that is not understood.
    pub fn register(self, node: &Node) -> Option<Register> {
        if !is_load(node) && !is_store(node) {
            return None;
        }
        if is_store(node) && node.has_result {
            return node.register;
        }
        let is_vector = node.arguments.contains(&Argument::Word("FPR"));
        let in_array = |offset: u128, start: u128, stride: u128| {
            offset
                .checked_sub(start)
                .filter(|rest| rest % stride == 0 && rest / stride < GUEST_REGISTERS)
                .map(|rest| rest / stride)
        };
        let number = match (node.opcode.ends_with("Register"), &node.numbers().collect::<Vec<_>>()[..]) {
            (false, _) => u128::from(self.parity) + u128::from(node.opcode.ends_with("AF")),
            (true, &[index]) => index,
            (true, &[_, offset]) if is_vector => in_array(offset, FPR_OFFSET, self.vector_stride)?,
            (true, &[_, offset]) => match FLAG_OFFSETS.iter().position(|&flag| flag == offset) {
                Some(flag) => u128::from(self.parity) + flag as u128,
                None => in_array(offset, GPR_OFFSET, 8)?,
            },
            _ => return None,
        };
        let class = if is_vector { Class::FprFixed } else { Class::GprFixed };
        Some(Register { class, number: number.try_into().ok()?, is_bare: self.is_bare })
    }
}
